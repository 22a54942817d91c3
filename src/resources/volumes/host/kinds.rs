//! `DynamicHostVolume` and `DynamicHostVolumeRegistration`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::spec::{Common, Constraint, Spec, Usage};
use crate::units::{Size, size::rounded};

/// What sets one of the two resource types apart. Its inputs and outputs are some of the fields of [`Spec`] and [`Usage`].
pub trait Kind:
    Into<Spec> + From<Spec> + Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static
{
    const TOKEN: &'static str;
    /// Whether a plugin creates and destroys the data, or Nomad is only told of it.
    const OWNS_STORAGE: bool;
    type Outputs: Serialize + DeserializeOwned + JsonSchema + Default + Clone + Send + Sync;

    fn common(&self) -> &Common;
    fn node_id(&self) -> Option<&str>;
    fn outputs(spec: &Spec, usage: Usage) -> Self::Outputs;
    fn usage(outputs: &Self::Outputs) -> &Usage;
}

/// A volume on one node's own disk, which a host volume plugin creates. Needs Nomad 1.10.
///
/// Pulumi waits until the volume is ready. Deleting or replacing the resource **destroys its data**, once no allocation
/// uses it. Import it as `<volume ID>@<namespace>`.
///
/// ```yaml
/// resources:
///   cache:
///     type: nomad:DynamicHostVolume
///     properties:
///       name: cache
///       pluginId: mkdir
///       capabilities:
///         - accessMode: single-node-writer
///           attachmentMode: file-system
///       constraints:
///         - attribute: $${attr.kernel.name}
///           value: linux
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DynamicHostVolume {
    #[serde(flatten)]
    common: Common,
    /// The host volume plugin that makes the volume, such as the built-in `mkdir`. A change is made in place: the new
    /// plugin is asked to create the volume, and Nomad moves no data.
    plugin_id: String,
    /// The full ID of the node to make the volume on. Nomad chooses one when this is left out.
    #[schemars(extend("computed" = true, "replace" = true))]
    node_id: Option<String>,
    /// The node pool in which Nomad chooses a node. It can't be changed.
    #[schemars(extend("computed" = true))]
    node_pool: Option<String>,
    /// What the node must meet. They count only when the volume is made, so none can be added later.
    constraints: Option<Vec<Constraint>>,
    /// The least size, such as `10GiB`. Raising it asks the plugin to grow the volume. Nomad wants `capacityMax` with it.
    capacity_min: Option<Size>,
    /// The greatest size. It can't go below the size that the volume has.
    capacity_max: Option<Size>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Created {
    #[serde(flatten)]
    usage: Usage,
    /// `capacityBytes` rounded, as in `9.3 GiB`. Empty if the plugin reports no size.
    #[schemars(extend("volatile" = true))]
    capacity: String,
    /// Where the volume is on its node.
    #[schemars(extend("volatile" = true))]
    host_path: String,
}

impl Kind for DynamicHostVolume {
    const TOKEN: &str = "nomad:index/dynamicHostVolume:DynamicHostVolume";
    const OWNS_STORAGE: bool = true;
    type Outputs = Created;

    fn common(&self) -> &Common {
        &self.common
    }

    fn node_id(&self) -> Option<&str> {
        self.node_id.as_deref()
    }

    fn outputs(spec: &Spec, usage: Usage) -> Created {
        let capacity = if usage.capacity_bytes > 0 { rounded(usage.capacity_bytes) } else { String::new() };
        Created { usage, capacity, host_path: spec.host_path.clone() }
    }

    fn usage(outputs: &Created) -> &Usage {
        &outputs.usage
    }
}

impl From<DynamicHostVolume> for Spec {
    fn from(it: DynamicHostVolume) -> Self {
        let DynamicHostVolume { common, plugin_id, node_id, node_pool, constraints, capacity_min, capacity_max } = it;
        let constraints = constraints.unwrap_or_default();
        Self { common, plugin_id, node_id, node_pool, constraints, capacity_min, capacity_max, ..Self::default() }
    }
}

impl From<Spec> for DynamicHostVolume {
    fn from(spec: Spec) -> Self {
        let Spec { common, plugin_id, node_id, node_pool, constraints, capacity_min, capacity_max, .. } = spec;
        Self { common, plugin_id, node_id, node_pool, constraints: Some(constraints), capacity_min, capacity_max }
    }
}

/// A host volume for a directory or a device that a node has already. Needs Nomad 1.10.
///
/// Pulumi waits until the volume is ready. Deleting the resource leaves the data as it is. Import it as
/// `<volume ID>@<namespace>`.
///
/// ```yaml
/// resources:
///   media:
///     type: nomad:DynamicHostVolumeRegistration
///     properties:
///       name: media
///       nodeId: 5f0c2b1e-8a47-4d39-b6e2-7c91d03a4f58
///       hostPath: /srv/media
///       capacity: 2TB
///       capabilities:
///         - accessMode: single-node-multi-writer
///           attachmentMode: file-system
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DynamicHostVolumeRegistration {
    #[serde(flatten)]
    common: Common,
    /// The full ID of the node that has the path. It can't be changed.
    node_id: String,
    /// The path on that node. It must exist.
    host_path: String,
    /// The size to record for the volume, such as `2TB`. Nomad doesn't enforce it.
    capacity: Option<Size>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Registered {
    #[serde(flatten)]
    usage: Usage,
    /// What the node had to meet. A registration has none.
    #[schemars(extend("inputType" = true))]
    constraints: Vec<Constraint>,
    /// The pool of the volume's node.
    node_pool: String,
    /// The plugin that made the volume. Empty for a registration.
    plugin_id: String,
}

impl Kind for DynamicHostVolumeRegistration {
    const TOKEN: &str = "nomad:index/dynamicHostVolumeRegistration:DynamicHostVolumeRegistration";
    const OWNS_STORAGE: bool = false;
    type Outputs = Registered;

    fn common(&self) -> &Common {
        &self.common
    }

    fn node_id(&self) -> Option<&str> {
        Some(&self.node_id)
    }

    fn outputs(spec: &Spec, usage: Usage) -> Registered {
        let Spec { constraints, node_pool, plugin_id, .. } = spec.clone();
        Registered { usage, constraints, node_pool: node_pool.unwrap_or_default(), plugin_id }
    }

    fn usage(outputs: &Registered) -> &Usage {
        &outputs.usage
    }
}

impl From<DynamicHostVolumeRegistration> for Spec {
    fn from(
        DynamicHostVolumeRegistration { common, node_id, host_path, capacity }: DynamicHostVolumeRegistration,
    ) -> Self {
        Self { common, node_id: Some(node_id), host_path, capacity, ..Self::default() }
    }
}

impl From<Spec> for DynamicHostVolumeRegistration {
    fn from(Spec { common, node_id, host_path, capacity, .. }: Spec) -> Self {
        Self { common, node_id: node_id.unwrap_or_default(), host_path, capacity }
    }
}
