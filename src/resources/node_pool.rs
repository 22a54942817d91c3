//! `NodePool`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    nomad::Request,
    provider::{
        Context, Drift, List, NoOutputs, Resource, State, Stored, Written, limits,
        operations::{fetch_state, remove_once_idle},
    },
    schema::{document_over, from_nomad},
    units::GoDuration,
};

const SINCE: &str = "1.6";

/// A node pool: a set of clients that jobs can be confined to.
///
/// Deleting it waits up to two minutes for its nodes and jobs to go. Import it by its name.
///
/// ```yaml
/// resources:
///   gpu:
///     type: nomad:NodePool
///     properties:
///       name: gpu
///       description: Machines with a graphics card
///       meta:
///         owner: research
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodePool {
    /// The pool's name: up to 128 letters, digits, dashes and underscores. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true, "replace" = true))]
    name: String,
    /// What the pool is for, in up to 256 bytes.
    #[serde(default)]
    description: String,
    /// Labels of your own.
    #[serde(default)]
    meta: BTreeMap<String, String>,
    /// How long the identities of the pool's nodes last, such as `12h`. When left out it stays as it is, at first `24h`.
    #[schemars(extend("computed" = true, "since" = "1.11"))]
    node_identity_ttl: Option<GoDuration>,
    /// Settings that take the place of the cluster's scheduler configuration in this pool. Needs Nomad Enterprise.
    #[schemars(extend("nomad" = "SchedulerConfiguration"))]
    scheduler_config: Option<Scheduling>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scheduling {
    /// `binpack` or `spread`. The cluster's setting holds when this is left out.
    #[serde(default)]
    #[schemars(extend("choices" = ["binpack", "spread"]))]
    scheduler_algorithm: String,
    /// Whether tasks may use more memory than they reserve: `enabled` or `disabled`. The cluster's setting holds when this is left out.
    #[serde(default)]
    #[schemars(extend("choices" = ["enabled", "disabled"], "nomad" = "MemoryOversubscriptionEnabled"))]
    memory_oversubscription: String,
}

impl Resource for NodePool {
    const TOKEN: &str = "nomad:index/nodePool:NodePool";
    const NOUN: &str = "node pool";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_name(List::new(&["node", "pools"], "Name")));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn settle(&mut self) {
        self.node_identity_ttl.take_if(|ttl| ttl.0 == 0);
        // Nomad has a boolean here.
        if let Some(Scheduling { memory_oversubscription: switch, .. }) = &mut self.scheduler_config
            && let Ok(is_on) = switch.parse()
        {
            *switch = if is_on { "enabled" } else { "disabled" }.into();
        }
    }

    fn validate(&self) -> Result<()> {
        if self.name == "all" {
            return Err(
                Error::new("the node pool `all` is built in, and can't be changed").hint("choose another `name`")
            );
        }
        limits::named(&self.name, "-_", &self.description)
    }

    fn is_vacant(live: &State<Self>) -> bool {
        live.id == "default"
    }

    async fn write(&self, cx: &Context, _: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let kept = live.map(from_nomad::<Self>).transpose()?.and_then(|live| live.node_identity_ttl);
        let node_identity_ttl = self.node_identity_ttl.or(kept);
        let mut pool = Value::from(document_over(&Self { node_identity_ttl, ..self.clone() }, live));
        if let Some(switch) = pool.pointer_mut("/SchedulerConfiguration/MemoryOversubscriptionEnabled") {
            *switch = json!((*switch != "").then(|| *switch == "enabled"));
        }
        cx.nomad.send(Request::put(["node", "pools"], &pool).needs("node_pool:write").since(SINCE)).await?;
        Ok(Written::Id(self.name.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        fetch_state(cx, id, Request::get(["node", "pool", id]).needs("node_pool:read").since(SINCE)).await
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        remove_once_idle(cx, Request::delete(["node", "pool", &stored.id]).needs("node_pool:delete")).await
    }
}
