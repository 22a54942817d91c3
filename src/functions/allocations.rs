//! What the scheduler has made of jobs: allocations and deployments.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    lookup::{IdPrefix, address_id, checksum_id, in_ambient_namespace, newest_first},
    shape::{each, string_maps},
};
use crate::{
    nomad::Request,
    provider::{Answer, Context, Function, found},
};

/// Lists allocations, finished ones included.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAllocations {
    /// Keeps the allocations whose ID starts with this.
    prefix: Option<String>,
    /// Keeps the allocations that match this expression in Nomad's filter language, such as `JobID == "web"`.
    filter: Option<String>,
    /// The namespace to look in, or `*` for all. Defaults to `NOMAD_NAMESPACE`, and then to `default`.
    namespace: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Allocations {
    /// The allocations, newest first.
    allocations: Vec<Allocation>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Allocation {
    /// The allocation's ID.
    id: String,
    /// The allocation's name, as in `web.main[0]`.
    name: String,
    /// The job's namespace.
    namespace: String,
    /// The job's ID.
    job_id: String,
    /// The job's type.
    job_type: String,
    /// The version of the job that the allocation runs.
    job_version: u64,
    /// The name of the task group.
    task_group: String,
    /// The ID of the node that it is placed on.
    node_id: String,
    /// The name of that node.
    node_name: String,
    /// The evaluation that placed it.
    eval_id: String,
    /// The evaluation that will reschedule it, if any.
    followup_eval_id: String,
    /// The allocation that took its place, if any.
    next_allocation: String,
    /// The allocation that it had to make room for, if any.
    preempted_by_allocation: String,
    /// What the servers want: `run`, `stop` or `evict`.
    desired_status: String,
    /// What the node reports, such as `running` or `failed`.
    client_status: String,
    /// The Raft index of its creation.
    create_index: u64,
    /// The Raft index of its last change.
    modify_index: u64,
    /// When it was created, in nanoseconds since 1970. Pulumi's numbers round off the last digits.
    create_time: i64,
    /// When it last changed, in the same form.
    modify_time: i64,
}

impl Function for GetAllocations {
    const TOKEN: &str = "nomad:index/getAllocations:getAllocations";
    type Output = Allocations;

    async fn call(&self, cx: &Context) -> Answer<Allocations> {
        let prefix = IdPrefix::new(self.prefix.as_deref())?;
        let request = in_ambient_namespace(cx, Request::get(["allocations"]).needs("read-job"))
            .query_opt("namespace", self.namespace.as_deref())
            .query_opt("filter", self.filter.as_deref())
            // The tasks' events are most of a reply, and no part of the result.
            .query("task_states", false);
        let mut listed = newest_first(cx, prefix.narrow(request)).await?;
        prefix.retain(&mut listed, "ID");
        found(
            checksum_id(&[self.prefix.as_deref(), self.filter.as_deref()]),
            Allocations { allocations: each(listed)? },
        )
    }
}

/// Lists the deployments in the namespace that `NOMAD_NAMESPACE` names, or else in `default`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetDeployments {}

#[derive(Serialize, JsonSchema)]
pub struct Deployments {
    /// The deployments, newest first, each with the keys `ID`, `JobID`, `JobVersion`, `Status` and `StatusDescription`.
    deployments: Vec<BTreeMap<String, String>>,
}

impl Function for GetDeployments {
    const TOKEN: &str = "nomad:index/getDeployments:getDeployments";
    type Output = Deployments;

    async fn call(&self, cx: &Context) -> Answer<Deployments> {
        let listed =
            newest_first(cx, in_ambient_namespace(cx, Request::get(["deployments"]).needs("read-job"))).await?;
        let fields = ["ID", "JobID", "JobVersion", "Status", "StatusDescription"].map(|name| (name, name));
        found(address_id(cx, "/deployments"), Deployments { deployments: string_maps(&listed, &fields) })
    }
}
