//! Holds a program and the live volume against what the state remembers.

use super::{
    parts::{Map, MountOptions},
    spec::{Live, Range, Spec, Status},
};
use crate::{
    error::Error,
    property::Object,
    provider::{Context, Diff},
    resources::volumes::{capacity::Kept, dismiss_if_same, fixed},
    schema::{self, Record, encode},
    units::is_zero,
};

/// Inputs that Nomad can't clear. Unless the program has had one, it is Nomad's business.
const UNCLEARABLE: [&str; 5] = ["capacityMax", "capacityMin", "context", "parameters", "topologyRequest"];
/// Inputs that only say where the first content came from.
const ORIGINS: [&str; 2] = ["cloneId", "snapshotId"];
/// Inputs that replace a volume, and that a program may leave out and bring back.
pub const RESTATED: [&str; 3] = ["cloneId", "snapshotId", "topologyRequest"];

/// Among the observed inputs, this says that the volume may have secrets which the program has never given.
pub const SECRETS: &str = "secrets";

/// What the state remembers of a volume.
pub struct History {
    pub stored: Spec,
    pub declared: Spec,
    pub status: Status,
    /// The sizes that Nomad was last seen to have been asked for.
    pub range: Range,
}

impl History {
    /// The history of a volume that has just been written.
    pub fn written(spec: &Spec, range: Range) -> Self {
        Self { stored: spec.clone(), declared: spec.clone(), status: Status::default(), range }
    }

    fn sizes(&self) -> (Kept<'_>, Kept<'_>) {
        let Self { stored, declared, range: (min, max), .. } = self;
        (
            Kept { declared: declared.capacity_min.as_ref(), stored: stored.capacity_min.as_ref(), bytes: *min },
            Kept { declared: declared.capacity_max.as_ref(), stored: stored.capacity_max.as_ref(), bytes: *max },
        )
    }

    pub fn range_for(&self, new: &Spec) -> Range {
        let (min, max) = self.sizes();
        (min.request(new.capacity_min.as_ref()), max.request(new.capacity_max.as_ref()))
    }

    /// Whether the program's last run set the input.
    fn owned(&self, key: &str) -> bool {
        has(&encode(&self.declared), key) && !self.status.health.observed.contains(key)
    }

    /// Corrects the generic diff, so that only an edit of the program can replace the volume.
    pub fn refine(&self, cx: &Context, new: &Spec, diff: &mut Diff) {
        let (min, max) = self.sizes();
        min.compare(cx, diff, "capacityMin", new.capacity_min.as_ref());
        max.compare(cx, diff, "capacityMax", new.capacity_max.as_ref());
        let modes = ["capabilities", "accessMode", "attachmentMode"];
        dismiss_if_same(cx, diff, &modes, new.all_capabilities() == self.stored.all_capabilities());
        dismiss_if_same(cx, diff, &["topologyRequest"], new.placement().is_same(&self.stored.placement()));

        let inputs = encode(new);
        for key in UNCLEARABLE.into_iter().filter(|key| !self.owned(key)).chain(ORIGINS) {
            dismiss_if_same(cx, diff, &[key], !has(&inputs, key));
        }
        for change in &mut diff.changes {
            change.replace &= !self.status.health.observed.contains(change.key());
        }
    }

    /// The volume as the state should hold it now, and the inputs in which Nomad has left the program.
    pub fn observe(&self, live: &Live) -> (Spec, Vec<String>) {
        let (old, now) = (&self.stored, &live.spec);
        let mut spec = old.clone();
        spec.common.name.clone_from(&now.common.name);
        spec.common.plugin_id.clone_from(&now.common.plugin_id);
        spec.external_id.clone_from(&now.external_id);
        if now.capabilities != old.all_capabilities() {
            // The two deprecated inputs can spell one capability, and no more.
            let only = now.capabilities.first().filter(|_| old.access_mode.is_some() && now.capabilities.len() == 1);
            spec.access_mode = only.map(|only| only.access_mode.clone());
            spec.attachment_mode = only.map(|only| only.attachment_mode.clone());
            spec.capabilities = only.map_or_else(|| now.capabilities.clone(), |_| Default::default());
        }
        spec.common.mount_options = mount_options(old, now);

        if !is_unset(&old.common.parameters) {
            spec.common.parameters.clone_from(&now.common.parameters);
        }
        if !is_unset(&old.context) {
            spec.context.clone_from(&now.context);
        }
        if !old.placement().is_empty() && !old.placement().is_same(&now.placement()) {
            spec.topology_request.clone_from(&now.topology_request);
        }
        let ((min, max), (min_bytes, max_bytes)) = (self.sizes(), live.range());
        spec.capacity_min = min.stored.and_then(|_| min.spell(min_bytes));
        spec.capacity_max = max.stored.and_then(|_| max.spell(max_bytes));

        // Sizes go by their bytes, since they may have been respelled just now.
        let changes = schema::compare(&Record::of::<Spec>(), &encode(old), &encode(&spec));
        let has_moved = |key: &&str| match *key {
            "capacityMin" => min_bytes != min.bytes,
            "capacityMax" => max_bytes != max.bytes,
            _ => true,
        };
        (spec, changes.iter().map(schema::Change::key).filter(has_moved).map(str::to_owned).collect())
    }
}

/// The inputs in which `new` asks of the live volume what Nomad can't do.
pub fn unreachable(
    cx: &Context,
    new: &Spec,
    live: &Live,
    history: Option<&History>,
    owns_storage: bool,
) -> Vec<&'static str> {
    let now = &live.spec;
    let is_cleared = |key, new: &Option<Map>, now: &Option<Map>| {
        is_unset(new) && !is_unset(now) && history.is_some_and(|history| history.owned(key))
    };
    let (parameters, live_parameters) = (&new.common.parameters, &now.common.parameters);
    let (placement, live_placement) = (new.placement(), now.placement());
    // A registration has no input for preferences.
    let is_placed_alike = placement.requires_the_same(&live_placement)
        && (!owns_storage || placement.preferred == live_placement.preferred);
    fixed::differing(
        cx,
        &[
            ("name", new.common.name == now.common.name),
            ("pluginId", new.common.plugin_id == now.common.plugin_id),
            ("externalId", owns_storage || new.external_id == now.external_id),
            ("snapshotId", new.snapshot_id.is_none() || new.snapshot_id == now.snapshot_id),
            ("cloneId", new.clone_id.is_none() || new.clone_id == now.clone_id),
            ("topologyRequest", placement.is_empty() || is_placed_alike),
            ("parameters", is_unset(parameters) || parameters == live_parameters),
            ("parameters", !is_cleared("parameters", parameters, live_parameters)),
            ("context", !is_cleared("context", &new.context, &now.context)),
        ],
    )
}

/// An imported volume, and the inputs that the program has had no say in: all but those in the import's ID.
pub fn import(live: &Live) -> (Spec, Vec<String>) {
    let mut spec = live.spec.clone();
    spec.common.mount_options = spec
        .common
        .mount_options
        .and_then(|live| only_if_set(MountOptions { fs_type: live.fs_type, ..Default::default() }));
    let keys = UNCLEARABLE.into_iter().chain(ORIGINS).chain(["capabilities", "externalId", "pluginId", SECRETS]);
    (spec, keys.map(str::to_owned).collect())
}

/// Whether the volume was there before the stack took it, and the program is silent on its secrets.
pub fn may_hide_secrets(new: &Spec, history: Option<&History>) -> bool {
    // `2.6.1+rs.002` marked an import by `cloneId` among others, and nothing else ever marks that input.
    let was_found =
        |history: &History| [SECRETS, "cloneId"].iter().any(|key| history.status.health.observed.contains(*key));
    new.common.secrets.is_none() && new.common.secrets_wo_version.is_none() && history.is_none_or(was_found)
}

/// Why a write would clear something that Nomad doesn't reveal, and that the program has never had.
pub fn hidden_loss(new: &Spec, history: Option<&History>, live: &Live) -> Option<Error> {
    let states_flags = |spec: &Spec| {
        spec.common
            .mount_options
            .as_ref()
            .is_some_and(|it| it.mount_flags.is_some() || it.mount_flags_wo_version.is_some())
    };
    if has_mount_flags(&live.spec) && !states_flags(new) && !history.is_some_and(|it| states_flags(&it.declared)) {
        let cause = "a write would clear `mountOptions.mountFlags`, which Nomad has and doesn't reveal";
        return Some(Error::new(cause).hint("put them in the program, or set `mountFlags: []` to clear them"));
    }
    may_hide_secrets(new, history).then(|| {
        Error::new("a write would clear any `secrets` that the volume had before this stack took it, and Nomad doesn't reveal them")
            .hint("put them in the program, or set `secrets: {}` if it has none")
    })
}

pub fn has_mount_flags(spec: &Spec) -> bool {
    spec.common.mount_options.iter().flat_map(|options| &options.mount_flags).any(|flags| !flags.is_empty())
}

/// Nomad hides the flags, so the stored ones stand for as long as it has any.
fn mount_options(old: &Spec, now: &Spec) -> Option<MountOptions> {
    let fs_type = now.common.mount_options.clone().and_then(|options| options.fs_type);
    let flags = old.common.mount_options.clone().filter(|_| has_mount_flags(now)).unwrap_or_default();
    only_if_set(MountOptions { fs_type, ..flags })
}

fn only_if_set(options: MountOptions) -> Option<MountOptions> {
    (!encode(&options).is_empty()).then_some(options)
}

fn has(inputs: &Object, key: &str) -> bool {
    inputs.get(key).is_some_and(|value| !is_zero(value))
}

fn is_unset(map: &Option<Map>) -> bool {
    map.as_ref().is_none_or(Map::is_empty)
}
