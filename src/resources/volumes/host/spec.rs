//! A dynamic host volume with the fields of both resource types, and its form in Nomad's API.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::default_namespace,
    property::Object,
    resources::volumes::{
        capability::{self, Capability, HOST_ACCESS_MODES},
        capacity::validate_range,
    },
    schema::{from_nomad, to_nomad},
    units::{Size, is_uuid},
};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Common {
    /// The name by which jobs ask for the volume. Volumes on different nodes may share it. Made up from the resource's
    /// name when left out.
    #[schemars(extend("autoName" = true))]
    pub name: String,
    /// The namespace of the volume, and of the jobs that use it. It can't be changed.
    #[serde(default = "default_namespace")]
    pub namespace: String,
    /// The ways in which jobs may use the volume. Their order doesn't matter.
    #[schemars(extend("nomad" = "RequestedCapabilities"))]
    pub capabilities: Vec<Capability>,
    /// Settings that Nomad keeps with the volume and passes to its plugin, such as `mode` for `mkdir`.
    pub parameters: Option<BTreeMap<String, String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Constraint {
    /// The node's attribute, such as `${attr.kernel.name}`.
    #[schemars(extend("nomad" = "LTarget"))]
    attribute: String,
    /// How the two are compared, as in a job's `constraint` block. `=` when left out.
    #[serde(default = "equals")]
    #[schemars(extend("nomad" = "Operand"))]
    operator: String,
    /// What the attribute is compared with.
    #[serde(default)]
    #[schemars(extend("nomad" = "RTarget"))]
    value: String,
}

fn equals() -> String {
    "=".into()
}

// The outputs of both types.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// `pending` until the node reports the volume, then `ready`, and `unavailable` while the node is down.
    #[schemars(extend("volatile" = true))]
    pub state: String,
    /// The volume's size in bytes, or 0 if Nomad doesn't know it.
    #[schemars(extend("volatile" = true))]
    pub capacity_bytes: u64,
    /// The least size that the plugin was asked for, in bytes.
    #[schemars(extend("volatile" = true, "nomad" = "RequestedCapacityMinBytes"))]
    capacity_min_bytes: u64,
    /// The greatest size that the plugin was asked for, in bytes.
    #[schemars(extend("volatile" = true, "nomad" = "RequestedCapacityMaxBytes"))]
    capacity_max_bytes: u64,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    #[serde(flatten)]
    pub common: Common,
    #[serde(default)]
    pub plugin_id: String,
    pub node_id: Option<String>,
    pub node_pool: Option<String>,
    #[serde(default)]
    pub host_path: String,
    #[serde(default)]
    pub constraints: Vec<Constraint>,
    #[schemars(extend("nomad" = ""))]
    pub capacity: Option<Size>,
    #[schemars(extend("nomad" = ""))]
    pub capacity_min: Option<Size>,
    #[schemars(extend("nomad" = ""))]
    pub capacity_max: Option<Size>,
}

/// The inputs that are sizes. Every `[_; 3]` of sizes or bytes is in this order.
pub const SIZES: [&str; 3] = ["capacity", "capacityMin", "capacityMax"];
const SIZES_IN_NOMAD: [&str; 3] = ["CapacityBytes", "RequestedCapacityMinBytes", "RequestedCapacityMaxBytes"];

/// A volume as Nomad has it now. Its sizes are in `usage` alone.
#[derive(Clone)]
pub struct Live {
    pub spec: Spec,
    pub usage: Usage,
    /// Null for a volume that has been written and not yet read.
    pub document: Value,
}

impl Live {
    pub fn parse(document: &Value) -> Result<Self> {
        Ok(Self { spec: from_nomad(document)?, usage: from_nomad(document)?, document: document.clone() })
    }

    /// A volume as it should be right after a write.
    pub fn pending(spec: Spec, bytes: [u64; 3]) -> Self {
        Self { spec, usage: Usage::pending(bytes), document: Value::Null }
    }

    pub fn id(&self) -> &str {
        self.document.get("ID").and_then(Value::as_str).unwrap_or_default()
    }

    /// Whether Nomad knows of an allocation that uses it.
    pub fn is_claimed(&self) -> bool {
        self.document.get("Allocations").and_then(Value::as_array).is_some_and(|claims| !claims.is_empty())
    }
}

impl Usage {
    fn pending([capacity_bytes, capacity_min_bytes, capacity_max_bytes]: [u64; 3]) -> Self {
        Self { state: "pending".into(), capacity_bytes, capacity_min_bytes, capacity_max_bytes }
    }

    pub fn bytes(&self) -> [u64; 3] {
        [self.capacity_bytes, self.capacity_min_bytes, self.capacity_max_bytes]
    }
}

impl Spec {
    pub fn sizes(&self) -> [Option<&Size>; 3] {
        [&self.capacity, &self.capacity_min, &self.capacity_max].map(Option::as_ref)
    }

    pub fn has_capabilities_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.common.capabilities, &other.common.capabilities);
        is_subset(ours, theirs) && is_subset(theirs, ours)
    }

    /// Whether a node that was chosen for `other` is sure to meet our constraints too.
    pub fn is_placed_by(&self, other: &Self) -> bool {
        is_subset(&self.constraints, &other.constraints)
    }

    pub fn validate(&self) -> Result<()> {
        if self.node_id.as_deref().is_some_and(|id| !is_uuid(id)) {
            return Err(Error::new("`nodeId` is not the full ID of a node")
                .hint("copy it from `nomad node status -verbose`, or look it up with `getNodes`"));
        }
        capability::validate(self.common.capabilities.iter(), HOST_ACCESS_MODES)?;
        validate_range(self.capacity_min.as_ref(), self.capacity_max.as_ref())
    }

    /// The volume to send.
    pub fn document(&self, bytes: [u64; 3]) -> Object {
        let mut document = to_nomad(self);
        document.extend(SIZES_IN_NOMAD.into_iter().zip(bytes).map(|(key, bytes)| (key.to_owned(), bytes.into())));
        document
    }
}

fn is_subset<T: PartialEq>(some: &[T], all: &[T]) -> bool {
    some.iter().all(|item| all.contains(item))
}
