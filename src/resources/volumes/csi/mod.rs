//! CSI volumes.

mod api;
mod history;
mod kinds;
mod parts;
mod spec;
mod write_only;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use self::kinds::{CsiVolume, CsiVolumeRegistration, ExternalVolume, Volume};
use self::{
    history::History,
    parts::Common,
    spec::{Live, Range, Spec, Status},
};
use super::{WHEN_STORAGE_IS_GONE, address::Address, capacity::refuse_shrinking, fixed, recast, warn_of_data_loss};
use crate::{
    error::{Error, Result},
    nomad,
    property::{Object, Properties},
    provider::{Context, Diff, Drift, List, Namesake, Resource, State, Stored, WhenGone, Written},
    schema::{Change, ChangeKind},
    units::{Size, size::rounded},
};

/// What sets one of the four resource types apart. Its fields are some of [`Spec`]'s, and its outputs some of [`Status`]'s.
pub trait Kind: Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static {
    const TOKEN: &'static str;
    /// Whether it creates and destroys the storage, or only tells Nomad of it.
    const OWNS_STORAGE: bool;
    /// Whether its outputs give sizes rounded and in bytes, or as the program spelled them.
    const ROUNDS_SIZES: bool;
    type Outputs: Serialize + DeserializeOwned + JsonSchema + Default + Clone + Send + Sync;

    fn common(&self) -> &Common;
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Csi<K>(K);

impl<K: Kind> Resource for Csi<K> {
    const TOKEN: &str = K::TOKEN;
    const NOUN: &str = "CSI volume";
    const DRIFT: Option<Drift> = Some(Drift {
        list: Some(List { query: &[("type", "csi"), ("namespace", "*")], ..List::new(&["volumes"], "ID") }),
        when_gone: if K::OWNS_STORAGE { WHEN_STORAGE_IS_GONE } else { WhenGone::Rewrite },
        namesake: Namesake::Spare("it now stands for other storage, or someone else has registered it"),
    });
    type Outputs = K::Outputs;

    fn key(&self) -> Option<&str> {
        Some(&self.0.common().volume_id)
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.0.common().namespace)
    }

    /// A plugin that is asked for a name which it has already gives the old storage, not a new one.
    fn collides_with(&self, old: &Self) -> bool {
        let (ours, theirs) = (self.0.common(), old.0.common());
        (self.key(), self.namespace()) == (old.key(), old.namespace())
            || (K::OWNS_STORAGE && (&ours.name, &ours.plugin_id) == (&theirs.name, &theirs.plugin_id))
    }

    fn validate(&self) -> Result<()> {
        recast::<Spec>(self)?.validate()
    }

    async fn check(&self, cx: &Context, declared: Option<&Self>, _: &mut Properties) -> Result<()> {
        let common = self.0.common();
        let is_written =
            declared.is_some_and(|old| old.0.common().write_only_versions() == common.write_only_versions());
        if !is_written && !cx.is_unknown("secretsWo") && !cx.is_unknown("mountOptions") {
            common.with_write_only()?;
        }
        Ok(())
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, mut diff: Diff) -> Result<Diff> {
        let (history, spec) = (Self::history(stored)?, recast(self)?);
        history.refine(cx, &spec, &mut diff);
        // The state keeps these only while the program states them, so stating one anew may be no news to Nomad.
        let is_restated = |change: &Change| {
            change.replace && change.kind == ChangeKind::Add && history::RESTATED.contains(&change.key())
        };
        if diff.changes.iter().any(is_restated) {
            // If Nomad can't be asked, the update will ask, and refuse what it can't do.
            let live = api::fetch(cx, history.stored.address()).await.ok().flatten();
            let differing = live.map(|live| history::unreachable(cx, &spec, &live, Some(&history), K::OWNS_STORAGE));
            for change in diff.changes.iter_mut().filter(|change| is_restated(change)) {
                change.replace = differing.iter().flatten().any(|key| *key == change.key());
            }
        }
        if K::OWNS_STORAGE {
            warn_of_data_loss(cx, &diff);
        }
        Ok(diff)
    }

    async fn observe(&self, cx: &Context, stored: &Stored<Self>) -> Result<Option<State<Self>>> {
        let history = Self::history(stored)?;
        let Some(live) = api::fetch(cx, history.stored.address()).await? else { return Ok(None) };
        let (spec, mut observed) = history.observe(&live);
        observed.extend(history.status.health.observed);
        Ok(Some(Self::state(&spec, live.status, observed)?.stamped(&live.document)))
    }

    async fn obstacle(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Option<Error> {
        let (spec, history): (Spec, _) = (recast(self).ok()?, stored.map(Self::history).transpose().ok()?);
        if let Err(error) = spec.common.with_write_only() {
            return Some(error);
        }
        let live = api::fetch(cx, spec.address()).await.ok()??;
        if let Err(error) = Self::admit(cx, &spec, history.as_ref(), &live) {
            return Some(error);
        }
        let ([_, gives_flags], has_flags) = (spec.common.hidden_values(), history::has_mount_flags(&live.spec));
        let fs_type = |spec: &Spec| spec.common.mount_options.clone().and_then(|options| options.fs_type);
        let is_remounted = gives_flags != has_flags || fs_type(&spec) != fs_type(&live.spec);
        if stored.is_some() && has_flags && !gives_flags {
            let cause = "a write would clear `mountOptions.mountFlags`, which Nomad has and doesn't reveal";
            return Some(Error::new(cause).hint("put them in the program"));
        }
        (is_remounted && live.is_claimed()).then(fixed::in_use)
    }

    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        let (spec, history): (Spec, _) = (recast(self)?, stored.map(Self::history).transpose()?);
        if history.is_some()
            && let Ok(Some(live)) = api::fetch(cx, spec.address()).await
        {
            Self::admit(cx, &spec, history.as_ref(), &live)
                .map_err(|error| error.during(format_args!("update {} `{}`", Self::NOUN, spec.common.volume_id)))?;
        }
        let sizes = [("capacityMin", spec.capacity_min), ("capacityMax", spec.capacity_max)].into_iter();
        let known = sizes.filter(|(key, _)| K::ROUNDS_SIZES && !cx.is_unknown(key));
        Ok(known.filter_map(|(key, size)| Some((key.to_owned(), rounded(size?.bytes()).into()))).collect())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Written<Self>> {
        let (spec, history): (Spec, _) = (recast(self)?, stored.map(Self::history).transpose()?);
        let live = api::fetch(cx, spec.address()).await?;
        let range = match (&live, &history) {
            (Some(live), _) => Self::admit(cx, &spec, history.as_ref(), live)?,
            (None, Some(_)) if K::OWNS_STORAGE => return Err(fixed::gone()),
            (None, _) => typed_range(&spec),
        };
        // `deregisterOnDestroy` must be settable while the plugin is down.
        if !live.as_ref().is_some_and(|live| is_current(&spec, range, history.as_ref(), live)) {
            let mut whole = spec.clone();
            whole.common = spec.common.with_write_only()?;
            let mut document = whole.document(range);
            live.inspect(|live| live.pin(&mut document));
            api::put(cx, &spec, document, K::OWNS_STORAGE).await?;
        }
        // An ignored input still has the value that was observed.
        let observed = history.into_iter().flat_map(|old| old.status.health.observed).filter(|key| cx.ignores(key));
        Self::read_back(cx, spec, range, observed.collect()).await
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        if let Some(stored) = stored.filter(|_| cx.is_refresh) {
            return stored.inputs.observe(cx, stored).await;
        }
        let at = Address::parse(id, stored.and_then(|stored| stored.inputs.namespace()))?;
        let live = api::fetch(cx, at).await?.ok_or_else(|| at.missing())?;
        if history::has_mount_flags(&live.spec) {
            cx.warn(
                "Nomad doesn't reveal this volume's `mountOptions.mountFlags`, nor any `secrets`\n\n\
                 hint: put them in the program, or its next update clears them",
            );
        }
        let (spec, observed) = history::import(&live);
        Ok(Some(Self::state(&spec, live.status, observed)?.stamped(&live.document)))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        let History { stored: spec, declared, status, .. } = Self::history(stored)?;
        if !declared.deregister_on_destroy {
            return Ok(());
        }
        let Some(live) = api::fetch(cx, spec.address()).await? else { return Ok(()) };
        let is_same_storage = match [&spec.external_id, &status.external_id].into_iter().find(|id| !id.is_empty()) {
            Some(id) => *id == live.spec.external_id,
            None => spec.common.name == live.spec.common.name,
        };
        if !is_same_storage || spec.common.plugin_id != live.spec.common.plugin_id {
            cx.warn(format_args!("volume `{}` stays in place, because it now stands for other storage", stored.id));
            return Ok(());
        }
        if K::OWNS_STORAGE { api::destroy(cx, &spec, live).await } else { api::deregister(cx, spec.address()).await }
    }
}

impl<K: Kind> Csi<K> {
    fn history(stored: &Stored<Self>) -> Result<History> {
        let (spec, status): (Spec, Status) = (recast(&stored.inputs)?, recast(&stored.outputs)?);
        let in_bytes = (status.sizes.capacity_min_bytes, status.sizes.capacity_max_bytes);
        // The official plugin stored no bytes before 2.1.0, and the sizes as they were typed.
        let range = if K::ROUNDS_SIZES && in_bytes != (0, 0) { in_bytes } else { typed_range(&spec) };
        Ok(History { stored: spec, declared: recast(&stored.declared)?, status, range })
    }

    /// Refuses what Nomad can't do to the live volume, and returns the sizes to ask for.
    fn admit(cx: &Context, spec: &Spec, history: Option<&History>, live: &Live) -> Result<Range> {
        let keys = history::unreachable(cx, spec, live, history, K::OWNS_STORAGE);
        if history.is_none() && !keys.is_empty() {
            return Err(Error::new(format_args!(
                "a volume with that ID exists, and differs in {}",
                fixed::list(&keys)
            ))
            .hint("choose another `volumeId`, or import it; if the resource was renamed, give it an alias"));
        }
        fixed::refuse_update(&keys, K::OWNS_STORAGE)?;

        let (min, max) = history.map_or_else(|| typed_range(spec), |history| history.range_for(spec));
        let (live_min, live_max) = live.range();
        let settle = |key, size: &Option<Size>, asked, live| {
            let is_live = cx.ignores(key) || size.as_ref().is_some_and(|size| size.comes_to(live));
            if is_live { live } else { asked }
        };
        let range = (
            settle("capacityMin", &spec.capacity_min, min, live_min),
            settle("capacityMax", &spec.capacity_max, max, live_max),
        );
        if range != live.range() && !cx.is_unknown("capacityMax") {
            refuse_shrinking(range.1, live.status.sizes.capacity)?;
        }
        Ok(range)
    }

    /// The volume exists by now, so it goes into the state whatever happens.
    async fn read_back(cx: &Context, spec: Spec, range: Range, mut observed: Vec<String>) -> Result<Written<Self>> {
        let live = match api::fetch(cx, spec.address()).await.and_then(|live| live.ok_or_else(fixed::gone)) {
            Ok(live) => live,
            Err(error) => {
                let mut status = Status::default();
                (status.sizes.capacity_min_bytes, status.sizes.capacity_max_bytes) = range;
                return Ok(Written::Failed(Self::state(&spec, status, observed)?, error));
            }
        };
        let (capacity, is_size_ignored) = (live.status.sizes.capacity, range != (0, 0) && range != live.range());
        let (spec, drifted) = History::written(&spec, range).observe(&live);
        observed.extend(drifted);
        let state = Self::state(&spec, live.status, observed)?.stamped(&live.document);
        if is_size_ignored {
            let error = nomad::Error::TooOld { release: "1.6.3".into(), sign: "has ignored the new size".into() };
            return Ok(Written::Failed(state, error.into()));
        }
        if (1..range.0).contains(&capacity) {
            cx.warn(format_args!("the plugin has given the volume {}, less than `capacityMin`", Size::exact(capacity)));
        }
        Ok(Written::State(state))
    }

    fn state(spec: &Spec, mut status: Status, observed: Vec<String>) -> Result<State<Self>> {
        status.health.observed = observed.into_iter().collect();
        status.sizes.capacity_min = spec.capacity_min.as_ref().map(|_| rounded(status.sizes.capacity_min_bytes));
        status.sizes.capacity_max = spec.capacity_max.as_ref().map(|_| rounded(status.sizes.capacity_max_bytes));
        Ok(State::new(&spec.common.volume_id, recast(spec)?, recast(&status)?))
    }
}

/// Whether the live volume is known to be what the program says. Only the state can vouch for what Nomad hides.
fn is_current(spec: &Spec, range: Range, history: Option<&History>, live: &Live) -> bool {
    let (now, _) = match history {
        Some(history) => history.observe(live),
        None if spec.common.hidden_values() == [false; 2] && !history::has_mount_flags(&live.spec) => {
            History::written(spec, range).observe(live)
        }
        None => return false,
    };
    // A plugin chooses the external ID of the storage that it creates.
    let document = |spec: &Spec, range| {
        let mut document = spec.document(range);
        document.remove("ExternalId");
        document
    };
    now.common.write_only_versions() == spec.common.write_only_versions()
        && document(&now, live.range()) == document(spec, range)
}

fn typed_range(spec: &Spec) -> Range {
    let bytes = |size: &Option<Size>| size.as_ref().map_or(0, Size::bytes);
    (bytes(&spec.capacity_min), bytes(&spec.capacity_max))
}
