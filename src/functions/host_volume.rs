//! Dynamic host volumes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::existing;
use crate::{
    nomad::{Request, default_namespace},
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
    units::size,
};

/// Looks up a dynamic host volume. Needs Nomad 1.10.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetDynamicHostVolume {
    /// The volume's ID.
    id: String,
    /// The volume's namespace.
    #[serde(default = "default_namespace")]
    namespace: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostVolume {
    /// The name by which jobs ask for the volume.
    name: String,
    /// The plugin that made it. Empty for a volume that was registered.
    plugin_id: String,
    /// The node that it is on.
    node_id: String,
    /// That node's pool.
    node_pool: String,
    /// Where it is on the node.
    host_path: String,
    /// `pending`, `ready` or `unavailable`.
    state: String,
    /// Its size in bytes, or 0 if the plugin reports none.
    capacity_bytes: u64,
    /// The smallest size that was asked for, in bytes.
    #[schemars(extend("nomad" = "RequestedCapacityMinBytes"))]
    capacity_min_bytes: u64,
    /// The largest size that was asked for, in bytes.
    #[schemars(extend("nomad" = "RequestedCapacityMaxBytes"))]
    capacity_max_bytes: u64,
    /// `capacityBytes` rounded, as in `1.0 GiB`. Unset for 0.
    capacity: Option<String>,
    /// `capacityMinBytes` in the same form.
    capacity_min: Option<String>,
    /// `capacityMaxBytes` in the same form.
    capacity_max: Option<String>,
    /// The ways in which jobs may mount it.
    #[schemars(extend("nomad" = "RequestedCapabilities"))]
    capabilities: Vec<Capability>,
    /// What its node had to meet.
    constraints: Vec<Constraint>,
    /// What was passed to the plugin.
    parameters: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Capability {
    /// How many allocations may read and write at once, such as `single-node-writer`.
    access_mode: String,
    /// `file-system` or `block-device`.
    attachment_mode: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Constraint {
    /// The node's attribute.
    #[schemars(extend("nomad" = "LTarget"))]
    attribute: String,
    /// How the two are compared.
    #[schemars(extend("nomad" = "Operand"))]
    operator: String,
    /// What the attribute is compared with.
    #[schemars(extend("nomad" = "RTarget"))]
    value: String,
}

impl Function for GetDynamicHostVolume {
    const TOKEN: &str = "nomad:index/getDynamicHostVolume:getDynamicHostVolume";
    type Output = HostVolume;

    async fn call(&self, cx: &Context) -> Answer<HostVolume> {
        let Self { id, namespace } = self;
        let request = Request::get(["volume", "host", id]).namespace(namespace).since("1.10").needs("host-volume-read");
        let live = existing(cx, request, format!("dynamic host volume `{id}` in namespace `{namespace}`")).await?;
        let mut volume: HostVolume = from_nomad(&live)?;
        let rounded = |bytes: u64| (bytes > 0).then(|| size::rounded(bytes));
        volume.capacity = rounded(volume.capacity_bytes);
        volume.capacity_min = rounded(volume.capacity_min_bytes);
        volume.capacity_max = rounded(volume.capacity_max_bytes);
        found(id, volume)
    }
}
