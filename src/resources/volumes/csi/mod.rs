//! CSI volumes.

mod api;
mod convert;
mod history;
mod kinds;
mod parts;
mod spec;
mod write_only;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::kinds::{CsiVolume, CsiVolumeRegistration, ExternalVolume, Volume};
use self::{
    history::History,
    kinds::Kind,
    spec::{Live, Range, Spec, Status},
};
use super::{WHEN_STORAGE_IS_GONE, address::Address, capacity::refuse_shrinking, fixed, warn_of_data_loss};
use crate::{
    error::{Error, Result},
    nomad,
    property::{Object, Properties},
    provider::{Context, Diff, Drift, List, Objection, Resource, State, Stored, WhenGone, Written},
    schema::{Change, ChangeKind},
    units::{Size, size::rounded},
};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Csi<K>(K);

impl<K: Kind> Resource for Csi<K> {
    const TOKEN: &str = K::TOKEN;
    const NOUN: &str = "CSI volume";
    const DRIFT: Option<Drift> = Some(Drift {
        list: Some(List { query: &[("type", "csi"), ("namespace", "*")], ..List::new(&["volumes"], "ID") }),
        when_gone: if K::OWNS_STORAGE { WHEN_STORAGE_IS_GONE } else { WhenGone::Rewrite },
        has_random_id: false,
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
        self.spec().validate()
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

    fn refine(&self, cx: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        Self::history(stored).refine(cx, &self.spec(), diff);
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, mut diff: Diff) -> Result<Diff> {
        let (history, spec) = (Self::history(stored), self.spec());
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
        let history = Self::history(stored);
        let Some(live) = api::fetch(cx, history.stored.address()).await? else { return Ok(None) };
        let (spec, mut observed) = history.observe(&live);
        observed.extend(history.status.health.observed);
        Ok(Some(Self::state(&spec, live.status, observed).stamped(&live.document)))
    }

    async fn preflight(
        &self,
        cx: &Context,
        stored: Option<&Stored<Self>>,
        live: Option<&Value>,
    ) -> Result<Option<Objection>> {
        let (spec, history) = (self.spec(), stored.map(Self::history));
        let live = live.cloned().map(Live::parse).transpose()?;
        match live.as_ref().map(|live| (Self::admit(cx, &spec, history.as_ref(), live), live)) {
            Some((Err(refusal), _)) => return Ok(Some(Objection::Forbids(refusal))),
            Some((Ok(range), live)) if is_current(&spec, range, history.as_ref(), live) => return Ok(None),
            _ if ["secrets", "secretsWo", "mountOptions"].iter().any(|key| cx.is_unknown(key)) => return Ok(None),
            _ => {}
        }
        let loss = || live.as_ref().and_then(|live| history::hidden_loss(&spec, history.as_ref(), live));
        let mount =
            |spec: &Spec| (spec.common.hidden_values()[1], spec.common.mount_options.clone().and_then(|it| it.fs_type));
        let is_in_use = live.as_ref().is_some_and(|live| live.is_claimed() && mount(&spec) != mount(&live.spec));
        let refusal = spec.common.with_write_only().err().or_else(loss).map(Objection::Forbids);
        Ok(refusal.or_else(|| is_in_use.then(|| Objection::MayFail(fixed::in_use()))))
    }

    async fn preview(&self, cx: &Context, _: Option<&Stored<Self>>) -> Result<Object> {
        let spec = self.spec();
        let sizes = [("capacityMin", spec.capacity_min), ("capacityMax", spec.capacity_max)].into_iter();
        let known = sizes.filter(|(key, _)| K::ROUNDS_SIZES && !cx.is_unknown(key));
        Ok(known.filter_map(|(key, size)| Some((key.to_owned(), rounded(size?.bytes()).into()))).collect())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let (spec, history) = (self.spec(), stored.map(Self::history));
        let live = live.cloned().map(Live::parse).transpose()?;
        let range =
            live.as_ref().map_or(Ok(typed_range(&spec)), |live| Self::admit(cx, &spec, history.as_ref(), live))?;
        let hides_secrets = live.is_some() && history::may_hide_secrets(&spec, history.as_ref());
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
        let observed = observed.chain(hides_secrets.then(|| history::SECRETS.to_owned()));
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
                 hint: put them in the program; until then the volume is not written",
            );
        }
        let (spec, observed) = history::import(&live);
        Ok(Some(Self::state(&spec, live.status, observed).stamped(&live.document)))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        let History { stored: spec, declared, status, .. } = Self::history(stored);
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
    fn spec(&self) -> Spec {
        self.0.clone().into()
    }

    fn history(stored: &Stored<Self>) -> History {
        let (spec, status): (Spec, Status) = (stored.inputs.spec(), stored.outputs.clone().into());
        let in_bytes = (status.sizes.capacity_min_bytes, status.sizes.capacity_max_bytes);
        // The official plugin stored no bytes before 2.1.0, and the sizes as they were typed.
        let range = if K::ROUNDS_SIZES && in_bytes != (0, 0) { in_bytes } else { typed_range(&spec) };
        History { stored: spec, declared: stored.declared.spec(), status, range }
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
                return Ok(Written::Failed(Self::state(&spec, status, observed), error));
            }
        };
        let (capacity, is_size_ignored) = (live.status.sizes.capacity, range != (0, 0) && range != live.range());
        let (spec, drifted) = History::written(&spec, range).observe(&live);
        observed.extend(drifted);
        let state = Self::state(&spec, live.status, observed).stamped(&live.document);
        if is_size_ignored {
            let error = nomad::Error::TooOld { release: "1.6.3".into(), sign: "has ignored the new size".into() };
            return Ok(Written::Failed(state, error.into()));
        }
        if (1..range.0).contains(&capacity) {
            cx.warn(format_args!("the plugin has given the volume {}, less than `capacityMin`", Size::exact(capacity)));
        }
        Ok(Written::State(state))
    }

    fn state(spec: &Spec, mut status: Status, observed: Vec<String>) -> State<Self> {
        status.health.observed = observed.into_iter().collect();
        status.sizes.capacity_min = spec.capacity_min.as_ref().map(|_| rounded(status.sizes.capacity_min_bytes));
        status.sizes.capacity_max = spec.capacity_max.as_ref().map(|_| rounded(status.sizes.capacity_max_bytes));
        State::new(&spec.common.volume_id, Self(spec.clone().into()), status.into())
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
