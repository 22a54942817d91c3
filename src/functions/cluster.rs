//! The cluster as a whole: its regions, its datacenters and its scheduler.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lookup::address_id;
use crate::{
    job::model::tree::Tree,
    nomad::Request,
    provider::{Answer, Context, Function, found},
    resources::scheduler_config::SchedulerConfig,
    schema::from_nomad,
};

/// Lists the regions of the federation.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetRegions {}

#[derive(Serialize, JsonSchema)]
pub struct Regions {
    /// The regions' names, sorted.
    regions: BTreeSet<String>,
}

impl Function for GetRegions {
    const TOKEN: &str = "nomad:index/getRegions:getRegions";
    type Output = Regions;

    async fn call(&self, cx: &Context) -> Answer<Regions> {
        found(address_id(cx, "/regions"), Regions { regions: cx.nomad.regions().await?.into_iter().collect() })
    }
}

/// Lists the datacenters that the region's nodes are in.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetDatacenters {
    /// Keeps the datacenters whose name starts with this.
    prefix: Option<String>,
    /// Leaves out a datacenter whose nodes are all down.
    #[serde(default)]
    ignore_down_nodes: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Datacenters {
    /// The datacenters' names, sorted.
    datacenters: BTreeSet<String>,
}

impl Function for GetDatacenters {
    const TOKEN: &str = "nomad:index/getDatacenters:getDatacenters";
    type Output = Datacenters;

    async fn call(&self, cx: &Context) -> Answer<Datacenters> {
        let nodes: Vec<Value> = cx.nomad.list(Request::get(["nodes"]).needs("node:read")).await?;
        let counted = nodes.iter().filter(|node| !(self.ignore_down_nodes && node.text("Status") == "down"));
        let prefix = self.prefix.as_deref().unwrap_or_default();
        let names = counted.map(|node| node.text("Datacenter")).filter(|name| name.starts_with(prefix));
        found("nomad-datacenters", Datacenters { datacenters: names.map(str::to_owned).collect() })
    }
}

/// Reads the configuration of the region's scheduler.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetSchedulerPolicy {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scheduler {
    /// `binpack` or `spread`.
    scheduler_algorithm: String,
    /// Whether a task may use more memory than it reserves.
    memory_oversubscription_enabled: bool,
    /// Which schedulers may evict allocations of a lower priority: `batch_scheduler_enabled`,
    /// `service_scheduler_enabled`, `sysbatch_scheduler_enabled` and `system_scheduler_enabled`.
    preemption_config: BTreeMap<String, bool>,
}

impl Function for GetSchedulerPolicy {
    const TOKEN: &str = "nomad:index/getSchedulerPolicy:getSchedulerPolicy";
    type Output = Scheduler;

    async fn call(&self, cx: &Context) -> Answer<Scheduler> {
        let live = SchedulerConfig::fetch(cx, "").await?;
        let preemption_config = live.inputs.preemption_config;
        found("nomad-scheduler-policy", Scheduler { preemption_config, ..from_nomad(&live.document)? })
    }
}
