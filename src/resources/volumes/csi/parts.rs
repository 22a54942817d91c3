//! The groups of inputs and outputs that the CSI resource types are made of.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{nomad::default_namespace, resources::volumes::capability::Capability};

pub type Map = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Common {
    /// The ID by which jobs ask for the volume. Unique in its namespace.
    #[schemars(extend("replace" = true, "nomad" = "ID"))]
    pub volume_id: String,
    /// The namespace of the volume, and of the jobs that use it.
    #[serde(default = "default_namespace")]
    #[schemars(extend("replace" = true))]
    pub namespace: String,
    /// The volume's name, from which a plugin names the storage that it creates. Made up from the resource's name when
    /// left out. It can't be changed.
    #[schemars(extend("autoName" = true))]
    pub name: String,
    /// The ID of the CSI plugin that manages the storage. Pulumi waits for it to be healthy.
    #[schemars(extend("replace" = true))]
    pub plugin_id: String,
    /// Settings for the plugin, which its documentation lists. They can't be changed.
    pub parameters: Option<Map>,
    /// Credentials for the plugin. Nomad never gives them back, so drift in them is not seen.
    #[schemars(extend("secret" = true))]
    pub secrets: Option<Map>,
    /// Like `secrets`, but they stay out of the state. A change to them alone is not written until `secretsWoVersion`
    /// changes. Nomad clears secrets that an update leaves out, so any other update sends them too.
    #[schemars(extend("secret" = true, "writeOnly" = true, "nomad" = ""))]
    pub secrets_wo: Option<Map>,
    /// A number from 1 up that goes with `secretsWo`. Change it to have `secretsWo` written again.
    #[schemars(extend("nomad" = ""))]
    pub secrets_wo_version: Option<u64>,
    /// How a `file-system` volume is mounted, unless a job says otherwise. They can't be changed while it is in use.
    pub mount_options: Option<MountOptions>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MountOptions {
    /// The type of file system, such as `ext4`.
    pub fs_type: Option<String>,
    /// Options for `mount`, such as `noatime`. Nomad tells only whether there are any.
    pub mount_flags: Option<Vec<String>>,
    /// Like `mountFlags`, but they stay out of the state. A change to them alone is not written until
    /// `mountFlagsWoVersion` changes. Nomad clears flags that an update leaves out, so any other update sends them too.
    #[schemars(extend("secret" = true, "writeOnly" = true, "nomad" = ""))]
    pub mount_flags_wo: Option<Vec<String>>,
    /// A number from 1 up that goes with `mountFlagsWo`. Change it to have `mountFlagsWo` written again.
    #[schemars(extend("nomad" = ""))]
    pub mount_flags_wo_version: Option<u64>,
}

// The inputs of a volume whose storage Nomad creates.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewStorage {
    /// The ways in which jobs may use the volume. Their order doesn't matter.
    #[schemars(extend("replace" = true))]
    pub capabilities: BTreeSet<Capability>,
    /// The storage system's ID of a snapshot to fill the new volume from. Can't be used with `cloneId`. Removing it
    /// later changes nothing.
    #[schemars(extend("replace" = true))]
    pub snapshot_id: Option<String>,
    /// The storage system's ID of a volume to copy into the new one. Can't be used with `snapshotId`. Removing it later
    /// changes nothing.
    #[schemars(extend("replace" = true))]
    pub clone_id: Option<String>,
    /// Where the storage is to be made.
    #[schemars(extend("replace" = true))]
    pub topology_request: Option<TopologyRequest>,
}

// The inputs of a volume whose storage exists already.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExistingStorage<const MARKED: bool> {
    /// The storage system's own ID of the volume.
    #[schemars(extend("replace" = true))]
    pub external_id: String,
    /// The ways in which jobs may use the volume. Nomad needs at least one. Their order doesn't matter.
    pub capabilities: Option<BTreeSet<Capability>>,
    /// What the plugin needs to know to find and mount the storage. It can be changed, but not emptied.
    pub context: Option<Map>,
    /// Where the storage is.
    #[schemars(extend("replace" = true))]
    pub topology_request: Option<KnownTopology<MARKED>>,
    /// Whether deleting the resource takes the volume out of Nomad. The storage stays either way.
    #[serde(default = "yes")]
    pub deregister_on_destroy: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Legacy {
    /// The kind of volume, which can only be `csi`.
    #[serde(default = "csi", rename = "type")]
    #[schemars(extend("replace" = true))]
    pub kind: String,
}

pub fn yes() -> bool {
    true
}

pub fn csi() -> String {
    "csi".into()
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct TopologyRequest {
    /// The volume must be reachable from at least one of these.
    #[schemars(extend("replace" = true))]
    pub required: Option<Topologies<true>>,
    /// The places to try first, best first.
    #[schemars(extend("replace" = true))]
    pub preferred: Option<Topologies<true>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct KnownTopology<const MARKED: bool> {
    /// The places from which the volume is reachable.
    #[schemars(extend("replace" = true))]
    pub required: Option<Topologies<MARKED>>,
}

// `MARKED` is for the schema alone: some types repeat on `segments` the mark that the fields above it have.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Topologies<const MARKED: bool> {
    /// The places.
    #[schemars(extend("replace" = true))]
    pub topologies: Vec<Topology<MARKED>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Topology<const MARKED: bool> {
    /// A place in the plugin's terms, such as `zone: eu-1a`.
    #[schemars(extend("replace" = MARKED))]
    pub segments: Map,
}

// The outputs of every CSI volume.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Health {
    /// Whether the plugin needs a controller.
    controller_required: bool,
    /// How many controllers the plugin should have.
    #[schemars(extend("volatile" = true))]
    controllers_expected: u64,
    /// How many of them are healthy.
    #[schemars(extend("volatile" = true))]
    controllers_healthy: u64,
    /// How many nodes should run the plugin.
    #[schemars(extend("volatile" = true))]
    nodes_expected: u64,
    /// On how many of them it is healthy.
    #[schemars(extend("volatile" = true))]
    nodes_healthy: u64,
    /// The name that the plugin gives itself.
    #[schemars(extend("nomad" = "Provider"))]
    plugin_provider: String,
    /// The plugin's version.
    #[schemars(extend("volatile" = true, "nomad" = "ProviderVersion"))]
    plugin_provider_version: String,
    /// Whether a job that uses the volume can be placed now.
    #[schemars(extend("volatile" = true))]
    schedulable: bool,
    /// The places from which the volume is reachable.
    topologies: Vec<Place>,
    /// The inputs whose stored value came from an import or from drift, and not from the program.
    #[serde(rename = "__observed", skip_serializing_if = "BTreeSet::is_empty")]
    pub observed: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Place {
    /// A place in the plugin's terms.
    segments: Map,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Capacity {
    /// The size of the storage in bytes, or 0 if Nomad doesn't know it.
    #[schemars(extend("volatile" = true))]
    pub capacity: u64,
    /// `capacityMin` in bytes.
    #[schemars(extend("volatile" = true, "nomad" = "RequestedCapacityMin"))]
    pub capacity_min_bytes: u64,
    /// `capacityMax` in bytes.
    #[schemars(extend("volatile" = true, "nomad" = "RequestedCapacityMax"))]
    pub capacity_max_bytes: u64,
    /// These two are rounded, and take the place of the inputs in the outputs.
    #[schemars(skip)]
    pub capacity_min: Option<String>,
    #[schemars(skip)]
    pub capacity_max: Option<String>,
}
