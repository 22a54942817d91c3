//! Node pools.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    lookup::{checksum_id, existing},
    shape::{each, rewrite},
};
use crate::{
    nomad::Request,
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
    units::GoDuration,
};

/// Looks up a node pool.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNodePool {
    /// The pool's name.
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    /// What the pool is for.
    description: String,
    /// Its labels.
    meta: BTreeMap<String, String>,
    /// How long the identities of its nodes are valid. Unset before Nomad 1.11.
    node_identity_ttl: Option<GoDuration>,
    /// Where its scheduler differs from the region's. At most one element.
    #[schemars(extend("nomad" = "SchedulerConfiguration"))]
    scheduler_configs: Vec<Scheduler>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Scheduler {
    /// `binpack` or `spread`, or empty for the region's setting.
    scheduler_algorithm: String,
    /// `enabled` or `disabled`, or empty for the region's setting.
    #[schemars(extend("nomad" = "MemoryOversubscriptionEnabled"))]
    memory_oversubscription: String,
}

fn reshape(pool: &mut Value) {
    if let Some(scheduler) = pool.get_mut("SchedulerConfiguration") {
        rewrite(scheduler, "MemoryOversubscriptionEnabled", |flag| {
            flag.as_bool().map(|is_on| if is_on { "enabled" } else { "disabled" }).into()
        });
    }
}

impl Function for GetNodePool {
    const TOKEN: &str = "nomad:index/getNodePool:getNodePool";
    type Output = Pool;

    async fn call(&self, cx: &Context) -> Answer<Pool> {
        let name = &self.name;
        let request = Request::get(["node", "pool", name]).needs("node_pool:read");
        let mut pool = existing(cx, request, format!("node pool `{name}`")).await?;
        reshape(&mut pool);
        found(name, from_nomad(&pool)?)
    }
}

/// Lists the node pools that the token may read.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNodePools {
    /// Keeps the pools whose name starts with this.
    prefix: Option<String>,
    /// Keeps the pools that match this expression in Nomad's filter language, such as `Meta.team == "shop"`.
    filter: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pools {
    /// The pools, by name.
    node_pools: Vec<ListedPool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ListedPool {
    /// The pool's name.
    name: String,
    #[serde(flatten)]
    pool: Pool,
}

impl Function for GetNodePools {
    const TOKEN: &str = "nomad:index/getNodePools:getNodePools";
    type Output = Pools;

    async fn call(&self, cx: &Context) -> Answer<Pools> {
        let (prefix, filter) = (self.prefix.as_deref(), self.filter.as_deref());
        let request = Request::get(["node", "pools"]).query_opt("prefix", prefix).query_opt("filter", filter);
        let mut listed = cx.nomad.list(request).await?;
        listed.iter_mut().for_each(reshape);
        found(checksum_id(&[prefix, filter]), Pools { node_pools: each(listed)? })
    }
}
