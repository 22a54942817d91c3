//! `QuoteSpecification`, as the official package spells a quota specification.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::namespace::clear_quota;
use crate::{
    error::Result,
    nomad::Request,
    property::Object,
    provider::{Context, Drift, List, NoOutputs, Resource, State, Stored, Written, operations::fetch_state},
    schema::document_over,
};

/// A quota specification, which caps what the jobs of a namespace may use. Needs Nomad Enterprise.
///
/// An amount of zero, or one that is left out, means no cap, and a negative one allows none. Deleting the quota takes
/// it off the namespaces that have it. Import it by its name.
///
/// ```yaml
/// resources:
///   small:
///     type: nomad:QuoteSpecification
///     properties:
///       name: small
///       limits:
///         - region: global
///           regionLimit:
///             cpu: 2400
///             memoryMb: 4096
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Quota {
    /// The quota's name. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true, "replace" = true))]
    name: String,
    /// What the quota is for.
    #[serde(default)]
    description: String,
    /// The caps, one entry for each region, in any order.
    limits: BTreeSet<Limit>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Limit {
    /// The region that the caps hold in.
    region: String,
    /// The caps.
    region_limit: RegionLimit,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RegionLimit {
    #[serde(flatten)]
    amounts: Amounts,
    /// Caps for single node pools.
    #[serde(default)]
    #[schemars(extend("since" = "1.11.2"))]
    node_pools: Vec<PoolLimit>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PoolLimit {
    /// The node pool that the caps hold in.
    node_pool: String,
    #[serde(flatten)]
    amounts: Amounts,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Amounts {
    /// Processor time, in MHz.
    cpu: i64,
    /// Whole cores.
    #[schemars(extend("since" = "1.8.2"))]
    cores: i64,
    /// Reserved memory, in MB.
    memory_mb: i64,
    /// Memory with oversubscription, in MB.
    memory_max_mb: i64,
    /// Devices, such as graphics cards.
    #[schemars(extend("since" = "1.9"))]
    devices: Vec<Device>,
    /// Space for variables and host volumes.
    #[schemars(extend("since" = "1.10"))]
    storage: Option<Storage>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
struct Device {
    /// The kind of device, as a job's `device` block names it.
    name: String,
    /// How many of them.
    #[serde(default)]
    count: u64,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Storage {
    /// The size of all variables together, in MB.
    variables_mb: i64,
    /// The size of all dynamic host volumes together, in MB.
    host_volumes_mb: i64,
}

impl Resource for Quota {
    const TOKEN: &str = "nomad:index/quoteSpecification:QuoteSpecification";
    const NOUN: &str = "quota";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_name(List::new(&["quotas"], "Name")));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    async fn write(&self, cx: &Context, _: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let quota = document_over(self, live);
        cx.nomad.send(Request::put(["quota"], &quota).needs("quota:write")).await?;
        Ok(Written::Id(self.name.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        fetch_state(cx, id, Request::get(["quota", id]).needs("quota:read")).await
    }

    /// Nomad won't delete a quota that a namespace has.
    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        if Self::read(cx, &stored.id, None).await?.is_none() {
            return Ok(());
        }
        for namespace in cx.nomad.list::<Object>(Request::get(["namespaces"])).await? {
            if namespace.get("Quota").is_some_and(|quota| *quota == *stored.id) {
                clear_quota(cx, namespace).await?;
            }
        }
        Ok(cx.nomad.remove(Request::delete(["quota", &stored.id]).needs("quota:write")).await?)
    }
}
