//! Dynamic host volumes.

mod api;
mod claims;
mod kinds;
mod namesakes;
mod spec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use self::kinds::{DynamicHostVolume, DynamicHostVolumeRegistration};
use self::spec::{Common, Live, SIZES, Spec, Usage};
use super::{
    WHEN_STORAGE_IS_GONE,
    address::Address,
    capacity::{Kept, refuse_shrinking},
    dismiss_if_same, fixed, recast, warn_of_data_loss,
};
use crate::{
    error::{Error, Result},
    property::Object,
    provider::{Context, Diff, Drift, Identity, List, Namesake, Resource, Scope, State, Stored, WhenGone, Written},
    schema::{encode, keep_newer_fields},
    units::{is_uuid, size::rounded},
};

/// What sets one of the two resource types apart. Its inputs and outputs are some of the fields of [`Spec`] and [`Usage`].
pub trait Kind: Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static {
    const TOKEN: &'static str;
    /// Whether a plugin creates and destroys the data, or Nomad is only told of it.
    const OWNS_STORAGE: bool;
    type Outputs: Serialize + DeserializeOwned + JsonSchema + Default + Clone + Send + Sync;

    fn common(&self) -> &Common;
    fn node_id(&self) -> Option<&str>;
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Host<K>(K);

/// What the state remembers of a volume.
struct History {
    stored: Spec,
    declared: Spec,
    bytes: [u64; 3],
}

impl<K: Kind> Resource for Host<K> {
    const TOKEN: &str = K::TOKEN;
    const NOUN: &str = "host volume";
    const DRIFT: Option<Drift> = Some(Drift {
        list: Some(List { query: &[("type", "host"), ("namespace", "*")], ..List::new(&["volumes"], "ID") }),
        when_gone: if K::OWNS_STORAGE { WHEN_STORAGE_IS_GONE } else { WhenGone::Replace },
        namesake: Namesake::Impossible,
    });
    type Outputs = K::Outputs;

    /// A node takes one volume of a name, whatever the namespace.
    fn collides_with(&self, old: &Self) -> bool {
        self.0.common().name == old.0.common().name && self.0.node_id().is_none_or(|node| old.0.node_id() == Some(node))
    }

    fn identity(id: &str, _: &Self, _: &K::Outputs) -> Identity {
        Identity { noun: Self::NOUN.into(), name: id.into(), namespace: None, scope: Scope::Region(None) }
    }

    fn validate(&self) -> Result<()> {
        recast::<Spec>(self)?.validate()
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, mut diff: Diff) -> Result<Diff> {
        let (new, history): (Spec, _) = (recast(self)?, History::of(stored)?);
        for ((key, size), kept) in SIZES.into_iter().zip(new.sizes()).zip(history.sizes()) {
            kept.compare(cx, &mut diff, key, size);
        }
        dismiss_if_same(cx, &mut diff, &["capabilities"], new.has_capabilities_of(&history.stored));
        dismiss_if_same(cx, &mut diff, &["constraints"], new.is_placed_by(&history.stored));
        warn_of_data_loss(cx, &diff);
        Ok(diff)
    }

    async fn observe(&self, cx: &Context, stored: &Stored<Self>) -> Result<Option<State<Self>>> {
        let (live, history) = (api::fetch(cx, Self::address(stored)).await?, History::of(stored)?);
        live.map(|live| Self::state(&stored.id, live, Some(&history))).transpose()
    }

    async fn obstacle(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Option<Error> {
        let spec: Spec = recast(self).ok()?;
        let Some(stored) = stored else { return namesakes::obstacle(cx, &spec).await.ok()? };
        let live = api::fetch(cx, Self::address(stored)).await.ok()??;
        Self::admit(cx, &spec, &History::of(stored).ok()?, &live)
            .err()
            .or_else(|| live.is_claimed().then(fixed::in_use))
    }

    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        if let Some(stored) = stored
            && let Ok(Some(live)) = api::fetch(cx, Self::address(stored)).await
        {
            Self::admit(cx, &recast(self)?, &History::of(stored)?, &live)
                .map_err(|error| error.during(format_args!("update {} `{}`", Self::NOUN, cx.name())))?;
        }
        Ok(Object::new())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Written<Self>> {
        let spec: Spec = recast(self)?;
        let (id, mut seen) = match stored {
            Some(stored) => (stored.id.clone(), Self::update(cx, &spec, stored).await?),
            None => {
                let bytes = spec.sizes().map(|size| Kept::default().request(size));
                namesakes::obstacle(cx, &spec).await?.map_or(Ok(()), Err)?;
                let id = api::add(cx, &spec, spec.document(bytes), K::OWNS_STORAGE).await?;
                cx.record(|record| record.id = Some(id.clone()));
                (id, Live::pending(spec.clone(), bytes))
            }
        };
        let written = History { stored: spec.clone(), declared: spec, bytes: seen.usage.bytes() };
        let namespace = seen.spec.common.namespace.clone();
        let readiness = api::wait_until_ready(cx, Address { id: &id, namespace: &namespace }, &mut seen).await;
        let state = Self::state(&id, seen, Some(&written))?;
        Ok(match readiness {
            Ok(()) => Written::State(state),
            Err(error) => Written::Failed(state, error),
        })
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        if let Some(stored) = stored.filter(|_| cx.is_refresh) {
            return stored.inputs.observe(cx, stored).await;
        }
        let at = Address::parse(id, stored.map(|stored| Self::address(stored).namespace))?;
        // Nomad takes any other text for a fault of its own.
        let live = if is_uuid(at.id) { api::fetch(cx, at).await? } else { None };
        Self::state(at.id, live.ok_or_else(|| at.missing())?, None).map(Some)
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        let at = Self::address(stored);
        let Some(live) = api::fetch(cx, at).await? else { return Ok(()) };
        if !K::OWNS_STORAGE && !live.spec.plugin_id.is_empty() {
            return Err(Error::new(format_args!(
                "plugin `{}` made it, and would delete its data",
                live.spec.plugin_id
            ))
            .hint("to keep the volume, run `pulumi state delete`; to be rid of it, `nomad volume delete -type host`"));
        }
        api::delete(cx, at, &live.spec).await
    }
}

impl<K: Kind> Host<K> {
    fn address(stored: &Stored<Self>) -> Address<'_> {
        Address { id: &stored.id, namespace: &stored.inputs.0.common().namespace }
    }

    /// Returns the volume as it should be by now.
    async fn update(cx: &Context, spec: &Spec, stored: &Stored<Self>) -> Result<Live> {
        let at = Self::address(stored);
        let live = api::fetch(cx, at).await?.ok_or_else(fixed::gone)?;
        let bytes = Self::admit(cx, spec, &History::of(stored)?, &live)?;

        let mut wanted = live.spec.clone();
        wanted.common.name.clone_from(&spec.common.name);
        wanted.common.parameters = spec.common.parameters.clone().filter(|parameters| !parameters.is_empty());
        if !spec.has_capabilities_of(&wanted) {
            wanted.common.capabilities.clone_from(&spec.common.capabilities);
        }
        if !K::OWNS_STORAGE {
            wanted.host_path.clone_from(&spec.host_path);
        }
        // Nomad refuses even an update that changes nothing while the volume is in use.
        if wanted.document(bytes) != live.spec.document(live.usage.bytes()) {
            let mut document = wanted.document(bytes);
            keep_newer_fields::<Spec>(&mut document, &live.document, &["Allocations", "State"]);
            api::update(cx, at, document, K::OWNS_STORAGE).await?;
        }
        Ok(Live::pending(wanted, bytes))
    }

    /// Refuses what Nomad can't do to the live volume, and returns the sizes to ask for.
    fn admit(cx: &Context, new: &Spec, history: &History, live: &Live) -> Result<[u64; 3]> {
        let now = &live.spec;
        let inputs = [
            ("namespace", new.common.namespace == now.common.namespace),
            ("nodeId", new.node_id.is_none() || new.node_id == now.node_id),
            ("nodePool", new.node_pool.is_none() || new.node_pool == now.node_pool),
            ("constraints", new.is_placed_by(now)),
            // Nomad would take this one, and leave the data behind with the old plugin.
            ("pluginId", !K::OWNS_STORAGE || new.plugin_id == now.plugin_id),
        ];
        fixed::refuse_update(&fixed::differing(cx, &inputs), K::OWNS_STORAGE)?;

        let mut bytes = live.usage.bytes();
        for (((key, size), kept), bytes) in SIZES.into_iter().zip(new.sizes()).zip(history.sizes()).zip(&mut bytes) {
            // A plugin decides the capacity within a range, and a registration states it.
            let is_input = (key == "capacity") != K::OWNS_STORAGE;
            if is_input && !cx.ignores(key) && !cx.is_unknown(key) {
                *bytes = kept.request(size);
            }
        }
        let [.., max] = bytes;
        if bytes != live.usage.bytes() {
            refuse_shrinking(max, live.usage.capacity_bytes)?;
        }
        Ok(bytes)
    }

    /// The live volume, in the program's spellings wherever they still hold.
    fn state(id: &str, Live { mut spec, usage, document }: Live, history: Option<&History>) -> Result<State<Self>> {
        let [capacity, min, max] = history.map(History::sizes).unwrap_or_default();
        let [capacity_bytes, min_bytes, max_bytes] = usage.bytes();
        spec.capacity = capacity.spell(capacity_bytes);
        (spec.capacity_min, spec.capacity_max) = (min.spell(min_bytes), max.spell(max_bytes));
        if let Some(History { stored, .. }) = history.filter(|history| spec.has_capabilities_of(&history.stored)) {
            spec.common.capabilities.clone_from(&stored.common.capabilities);
        }

        let mut outputs = encode(&spec);
        outputs.extend(encode(&usage));
        outputs
            .insert("capacity".into(), if capacity_bytes > 0 { rounded(capacity_bytes) } else { String::new() }.into());
        Ok(State::new(id, recast(&spec)?, recast(&outputs)?).stamped(&document))
    }
}

impl History {
    fn of<K: Kind>(stored: &Stored<Host<K>>) -> Result<Self> {
        let bytes = recast::<Usage>(&stored.outputs)?.bytes();
        Ok(Self { stored: recast(&stored.inputs)?, declared: recast(&stored.declared)?, bytes })
    }

    fn sizes(&self) -> [Kept<'_>; 3] {
        let mut all = [Kept::default(); 3];
        let parts = self.declared.sizes().into_iter().zip(self.stored.sizes()).zip(self.bytes);
        for (kept, ((declared, stored), bytes)) in all.iter_mut().zip(parts) {
            *kept = Kept { declared, stored, bytes };
        }
        all
    }
}
