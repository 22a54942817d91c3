//! Dynamic host volumes.

mod api;
mod claims;
mod kinds;
mod namesakes;
mod node;
mod spec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::kinds::{DynamicHostVolume, DynamicHostVolumeRegistration};
use self::{
    kinds::Kind,
    spec::{Live, SIZES, Spec},
};
use super::{
    WHEN_STORAGE_IS_GONE,
    address::Address,
    capacity::{Kept, refuse_shrinking},
    dismiss_if_same, fixed, warn_of_data_loss,
};
use crate::{
    error::{Error, Result},
    property::Object,
    provider::{
        Context, Diff, Drift, Identity, List, Objection, Reference, Resource, Scope, State, Stored, WhenGone, Written,
    },
    schema::{self, keep_newer_fields},
    units::is_uuid,
};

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
    const DRIFT: Option<Drift> = Some(Drift::by_id(
        List { query: &[("type", "host"), ("namespace", "*")], ..List::new(&["volumes"], "ID") },
        if K::OWNS_STORAGE { WHEN_STORAGE_IS_GONE } else { WhenGone::Replace },
    ));
    type Outputs = K::Outputs;

    /// A node takes one volume of a name, whatever the namespace.
    fn collides_with(&self, old: &Self) -> bool {
        self.0.common().name == old.0.common().name && self.0.node_id().is_none_or(|node| old.0.node_id() == Some(node))
    }

    fn identity(id: &str, _: &Self, _: &K::Outputs) -> Identity {
        Identity { noun: Self::NOUN.into(), name: id.into(), namespace: None, scope: Scope::Region(None) }
    }

    fn validate(&self) -> Result<()> {
        self.spec().validate()
    }

    fn references(&self) -> Vec<Reference<'_>> {
        vec![Reference::namespace(&self.0.common().namespace)]
    }

    fn refine(&self, cx: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        let (new, history) = (self.spec(), History::of(stored));
        for ((key, size), kept) in SIZES.into_iter().zip(new.sizes()).zip(history.sizes()) {
            kept.compare(cx, diff, key, size);
        }
        dismiss_if_same(cx, diff, &["capabilities"], new.has_capabilities_of(&history.stored));
        dismiss_if_same(cx, diff, &["constraints"], new.is_placed_by(&history.stored));
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, diff: Diff) -> Result<Diff> {
        warn_of_data_loss(cx, &diff);
        if let Some(node) = stored.inputs.0.node_id() {
            node::warn_if_gone(cx, node).await;
        }
        Ok(diff)
    }

    async fn observe(&self, cx: &Context, stored: &Stored<Self>) -> Result<Option<State<Self>>> {
        let live = api::fetch(cx, Self::address(stored)).await?;
        Ok(live.map(|live| Self::state(&stored.id, live, Some(&History::of(stored)))))
    }

    /// Only on a given node does a name mean one volume.
    async fn find(&self, cx: &Context) -> Result<Option<State<Self>>> {
        if self.0.node_id().is_none() {
            return Ok(None);
        }
        let Some(id) = api::namesakes(cx, &self.spec()).await?.pop() else { return Ok(None) };
        self.observe(cx, &Stored::written(id, self, K::Outputs::default())).await
    }

    async fn preflight(
        &self,
        cx: &Context,
        stored: Option<&Stored<Self>>,
        live: Option<&Value>,
    ) -> Result<Option<Objection>> {
        let Some(live) = live.map(Live::parse).transpose()? else {
            return Ok(namesakes::refusal(cx, &self.spec()).await?.map(Objection::Forbids));
        };
        let refusal = Self::admit(cx, &self.spec(), stored.map(History::of), &live).err().map(Objection::Forbids);
        if K::OWNS_STORAGE && refusal.is_none() && self.spec().plugin_id != live.spec.plugin_id {
            cx.warn_once(format_args!(
                "a new plugin is asked to create `{}`, and Nomad neither moves nor deletes the data that plugin `{}` holds",
                cx.name(),
                live.spec.plugin_id
            ));
        }
        Ok(refusal.or_else(|| live.is_claimed().then(|| Objection::MayFail(fixed::in_use()))))
    }

    /// Only another plugin gives the volume another path.
    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        let keeps_plugin = |it: &&Stored<Self>| it.inputs.spec().plugin_id == self.spec().plugin_id;
        let stored = stored.filter(keeps_plugin).filter(|_| !cx.is_unknown("pluginId"));
        let outputs = stored.map(|stored| schema::encode(&stored.outputs)).unwrap_or_default();
        Ok(outputs.into_iter().filter(|(name, _)| name == "hostPath").collect())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let spec = self.spec();
        let (id, mut seen) = match live.map(Live::parse).transpose()? {
            Some(live) => (live.id().to_owned(), Self::update(cx, &spec, stored, &live).await?),
            None => {
                let bytes = spec.sizes().map(|size| Kept::default().request(size));
                let id = api::add(cx, &spec, spec.document(bytes), K::OWNS_STORAGE).await?;
                cx.record(|record| record.id = Some(id.clone()));
                (id, Live::pending(spec.clone(), bytes))
            }
        };
        let written = History { stored: spec.clone(), declared: spec, bytes: seen.usage.bytes() };
        let namespace = seen.spec.common.namespace.clone();
        let readiness = api::wait_until_ready(cx, Address { id: &id, namespace: &namespace }, &mut seen).await;
        let state = Self::state(&id, seen, Some(&written));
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
        Ok(Some(Self::state(at.id, live.ok_or_else(|| at.missing())?, None)))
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
    fn spec(&self) -> Spec {
        self.0.clone().into()
    }

    fn address(stored: &Stored<Self>) -> Address<'_> {
        Address { id: &stored.id, namespace: &stored.inputs.0.common().namespace }
    }

    /// Returns the volume as it should be by now.
    async fn update(cx: &Context, spec: &Spec, stored: Option<&Stored<Self>>, live: &Live) -> Result<Live> {
        let at = Address { id: live.id(), namespace: &live.spec.common.namespace };
        let bytes = Self::admit(cx, spec, stored.map(History::of), live)?;

        let mut wanted = live.spec.clone();
        wanted.common.name.clone_from(&spec.common.name);
        wanted.common.parameters = spec.common.parameters.clone().filter(|parameters| !parameters.is_empty());
        if !spec.has_capabilities_of(&wanted) {
            wanted.common.capabilities.clone_from(&spec.common.capabilities);
        }
        if K::OWNS_STORAGE {
            wanted.plugin_id.clone_from(&spec.plugin_id);
        } else {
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
    fn admit(cx: &Context, new: &Spec, history: Option<History>, live: &Live) -> Result<[u64; 3]> {
        let now = &live.spec;
        let inputs = [
            ("namespace", new.common.namespace == now.common.namespace),
            ("nodeId", new.node_id.is_none() || new.node_id == now.node_id),
            ("nodePool", new.node_pool.is_none() || new.node_pool == now.node_pool),
            ("constraints", new.is_placed_by(now)),
        ];
        fixed::refuse_update(&fixed::differing(cx, &inputs), K::OWNS_STORAGE)?;
        // The new plugin may start with an empty volume, so it takes an edit to the program, and drift is not enough.
        let is_edited = history.as_ref().is_some_and(|history| history.declared.plugin_id != new.plugin_id);
        if K::OWNS_STORAGE && new.plugin_id != now.plugin_id && !is_edited && !cx.is_unknown("pluginId") {
            return Err(Error::new(format_args!(
                "plugin `{}` has the volume, and its data would stay behind",
                now.plugin_id
            ))
            .hint("give `pluginId` that value and run `pulumi up`; a later edit to it moves the volume"));
        }

        let mut bytes = live.usage.bytes();
        let kept = history.as_ref().map(History::sizes).unwrap_or_default();
        for (((key, size), kept), bytes) in SIZES.into_iter().zip(new.sizes()).zip(kept).zip(&mut bytes) {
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
    fn state(id: &str, Live { mut spec, usage, document }: Live, history: Option<&History>) -> State<Self> {
        let [capacity, min, max] = history.map(History::sizes).unwrap_or_default();
        let [capacity_bytes, min_bytes, max_bytes] = usage.bytes();
        spec.capacity = capacity.spell(capacity_bytes);
        (spec.capacity_min, spec.capacity_max) = (min.spell(min_bytes), max.spell(max_bytes));
        if let Some(History { stored, .. }) = history.filter(|history| spec.has_capabilities_of(&history.stored)) {
            spec.common.capabilities.clone_from(&stored.common.capabilities);
        }
        let outputs = K::outputs(&spec, usage);
        State::new(id, Self(spec.into()), outputs).stamped(&document)
    }
}

impl History {
    fn of<K: Kind>(stored: &Stored<Host<K>>) -> Self {
        Self {
            stored: stored.inputs.spec(),
            declared: stored.declared.spec(),
            bytes: K::usage(&stored.outputs).bytes(),
        }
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
