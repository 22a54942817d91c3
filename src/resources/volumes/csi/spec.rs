//! A CSI volume with the fields of all four resource types, and its form in Nomad's API.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::parts::{Capacity, Common, Health, Map, Topologies, Topology, TopologyRequest, csi, yes};
use crate::{
    error::{Error, Result},
    property::Object,
    resources::volumes::{
        address::Address,
        capability::{self, CSI_ACCESS_MODES, Capability},
        capacity::validate_range,
    },
    schema::{from_nomad, keep_newer_fields, to_nomad},
    units::Size,
};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    #[serde(flatten)]
    pub common: Common,
    #[serde(default)]
    pub external_id: String,
    pub snapshot_id: Option<String>,
    pub clone_id: Option<String>,
    pub context: Option<Map>,
    #[serde(default)]
    #[schemars(extend("nomad" = "RequestedCapabilities"))]
    pub capabilities: BTreeSet<Capability>,
    #[schemars(extend("nomad" = ""))]
    pub access_mode: Option<String>,
    #[schemars(extend("nomad" = ""))]
    pub attachment_mode: Option<String>,
    #[schemars(extend("nomad" = ""))]
    pub capacity_min: Option<Size>,
    #[schemars(extend("nomad" = ""))]
    pub capacity_max: Option<Size>,
    #[schemars(extend("nomad" = ""))]
    pub topology_request: Option<TopologyRequest>,
    #[serde(default = "yes")]
    #[schemars(extend("nomad" = ""))]
    pub deregister_on_destroy: bool,
    #[serde(default = "csi", rename = "type")]
    #[schemars(extend("nomad" = ""))]
    pub kind: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub health: Health,
    #[serde(flatten)]
    pub sizes: Capacity,
    /// The storage system's own ID of the volume.
    #[serde(default)]
    pub external_id: String,
    /// What the plugin has noted about the storage, to find and mount it.
    #[serde(default)]
    pub context: Map,
}

/// The fields in which Nomad reports on a volume, and which no write sets.
const STATUS: &[&str] = &[
    "AccessMode",
    "Allocations",
    "AttachmentMode",
    "Capacity",
    "ControllerRequired",
    "ControllersExpected",
    "ControllersHealthy",
    "NodesExpected",
    "NodesHealthy",
    "PastClaims",
    "Provider",
    "ProviderVersion",
    "ReadAllocs",
    "ReadClaims",
    "ResourceExhausted",
    "Schedulable",
    "Topologies",
    "WriteAllocs",
    "WriteClaims",
];

/// The least and the greatest size in bytes. 0 asks for nothing.
pub type Range = (u64, u64);

/// A topology request as Nomad has it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Placement {
    #[schemars(extend("nomad" = "RequestedTopologies.Required"))]
    required: Option<Vec<Topology<true>>>,
    #[schemars(extend("nomad" = "RequestedTopologies.Preferred"))]
    pub preferred: Option<Vec<Topology<true>>>,
}

/// A volume as Nomad has it now.
pub struct Live {
    pub spec: Spec,
    pub status: Status,
    pub document: Value,
}

impl Spec {
    pub fn new(common: Common) -> Self {
        Self {
            common,
            external_id: String::new(),
            snapshot_id: None,
            clone_id: None,
            context: None,
            capabilities: BTreeSet::new(),
            access_mode: None,
            attachment_mode: None,
            capacity_min: None,
            capacity_max: None,
            topology_request: None,
            deregister_on_destroy: true,
            kind: csi(),
        }
    }

    pub fn address(&self) -> Address<'_> {
        Address { id: &self.common.volume_id, namespace: &self.common.namespace }
    }

    /// `capabilities`, or the one that the two deprecated inputs spell.
    pub fn all_capabilities(&self) -> BTreeSet<Capability> {
        match (self.access_mode.clone(), self.attachment_mode.clone()) {
            (Some(access_mode), Some(attachment_mode)) => [Capability { access_mode, attachment_mode }].into(),
            _ => self.capabilities.clone(),
        }
    }

    pub fn placement(&self) -> Placement {
        let list = |side: &Option<Topologies<true>>| side.clone().map(|it| it.topologies).filter(|it| !it.is_empty());
        let placement =
            |it: &TopologyRequest| Placement { required: list(&it.required), preferred: list(&it.preferred) };
        self.topology_request.as_ref().map(placement).unwrap_or_default()
    }

    pub fn validate(&self) -> Result<()> {
        let refuse = |cause: &str, hint: &str| Err(Error::new(cause).hint(hint));
        if self.common.volume_id.is_empty() || self.common.volume_id.contains('/') {
            return refuse("`volumeId` is empty or has a slash, and Nomad could not look it up", "choose another ID");
        }
        if self.common.plugin_id.is_empty() {
            return refuse("`pluginId` is empty", "use an ID that `nomad plugin status` lists");
        }
        if self.kind != csi() {
            return refuse("`type` can only be `csi`", "use `DynamicHostVolume` for a host volume");
        }
        if self.snapshot_id.is_some() && self.clone_id.is_some() {
            return refuse("`snapshotId` and `cloneId` can't be used together", "remove one of them");
        }
        match (&self.access_mode, &self.attachment_mode) {
            (None, None) => {}
            (Some(_), Some(_)) if self.capabilities.is_empty() => {}
            _ => {
                let cause = "`accessMode` and `attachmentMode` go together, and can't be used with `capabilities`";
                return refuse(cause, "move both into an entry of `capabilities`");
            }
        }
        self.common.validate_write_only()?;
        capability::validate(self.all_capabilities().iter(), CSI_ACCESS_MODES)?;
        validate_range(self.capacity_min.as_ref(), self.capacity_max.as_ref())
    }

    /// The volume to send.
    pub fn document(&self, (min, max): Range) -> Object {
        let mut document = to_nomad(&Self { capabilities: self.all_capabilities(), ..self.clone() });
        document.extend(to_nomad(&self.placement()));
        document.extend([("RequestedCapacityMin".into(), min.into()), ("RequestedCapacityMax".into(), max.into())]);
        document
    }
}

impl Placement {
    pub fn is_empty(&self) -> bool {
        self.required.is_none() && self.preferred.is_none()
    }

    /// Only preferences have an order.
    pub fn requires_the_same(&self, other: &Self) -> bool {
        let set = |placement: &Self| placement.required.iter().flatten().cloned().collect::<BTreeSet<_>>();
        set(self) == set(other)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.requires_the_same(other) && self.preferred == other.preferred
    }

    fn into_request(self) -> Option<TopologyRequest> {
        let side = |list: Option<Vec<_>>| list.filter(|it| !it.is_empty()).map(|topologies| Topologies { topologies });
        let (required, preferred) = (side(self.required), side(self.preferred));
        (required.is_some() || preferred.is_some()).then_some(TopologyRequest { required, preferred })
    }
}

impl Live {
    pub fn parse(document: Value) -> Result<Self> {
        let (mut spec, status): (Spec, Status) = (from_nomad(&document)?, from_nomad(&document)?);
        let size = |bytes: u64| (bytes > 0).then(|| Size::exact(bytes));
        spec.capacity_min = size(status.sizes.capacity_min_bytes);
        spec.capacity_max = size(status.sizes.capacity_max_bytes);
        spec.topology_request = from_nomad::<Placement>(&document)?.into_request();
        spec.common.secrets = None;
        Ok(Self { spec, status, document })
    }

    pub fn range(&self) -> Range {
        (self.status.sizes.capacity_min_bytes, self.status.sizes.capacity_max_bytes)
    }

    /// Whether an allocation has a claim on it. One that has stopped keeps its claim until the volume is detached.
    pub fn is_claimed(&self) -> bool {
        let has_any = |key| self.document.get(key).and_then(Value::as_object).is_some_and(|claims| !claims.is_empty());
        has_any("ReadAllocs") || has_any("WriteAllocs")
    }

    /// Puts what can't change into an update as Nomad has it, since another order or a gap would be refused, and adds
    /// the fields that we don't know.
    pub fn pin(&self, update: &mut Object) {
        for key in ["Name", "PluginID", "ExternalID", "SnapshotID", "CloneID", "Parameters", "RequestedTopologies"] {
            update.retain(|other, _| !other.eq_ignore_ascii_case(key));
            update.extend(self.document.get(key).map(|value| (key.to_owned(), value.clone())));
        }
        keep_newer_fields::<Spec>(update, &self.document, STATUS);
    }
}
