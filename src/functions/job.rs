//! Jobs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lookup::absent;
use crate::{
    nomad::{JobKey, default_namespace},
    provider::{Answer, Context, Function, found},
    resources::job::outputs::{Constraint, PeriodicConfig, TaskGroup, UpdateStrategy, with_volume_lists},
    schema::from_nomad,
    version::Release,
};

/// Older SDKs declare `submitTime` as an integer, and refuse text. It is the one type that a release of the official
/// package has changed in a way that an SDK can't take.
const SUBMIT_TIME_AS_TEXT: Release = Release([2, 6, 0]);

/// Looks up a job, stopped or not.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetJob {
    /// The job's ID.
    job_id: String,
    /// The job's namespace.
    #[serde(default = "default_namespace")]
    namespace: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// The job's name, which may differ from its ID.
    name: String,
    /// The region that the job is in.
    region: String,
    /// `service`, `batch`, `system` or `sysbatch`.
    r#type: String,
    /// `pending`, `running` or `dead`.
    status: String,
    /// Nomad's remark on the status.
    status_description: String,
    /// Whether the job has been stopped.
    stop: bool,
    /// Whether this version has been deployed with success.
    stable: bool,
    /// The job that launched or dispatched this one.
    parent_id: String,
    /// The job's version, counted from 0.
    version: u64,
    /// When this version was registered, in nanoseconds since 1970, in decimal.
    #[schemars(with = "String")]
    submit_time: Value,
    /// The Raft index at which the job was first registered.
    create_index: u64,
    /// The Raft index at which this version was registered.
    job_modify_index: u64,
    /// The Raft index of the last change, a change of status included.
    modify_index: u64,
    /// The job's scheduling priority.
    priority: i64,
    /// Whether the scheduler places all allocations together or none.
    all_at_once: bool,
    /// The datacenters that the job may run in, in the jobspec's order.
    datacenters: Vec<String>,
    /// The constraints on the whole job.
    constraints: Vec<Constraint>,
    /// The job's `update` block. Nomad keeps only `stagger` and `maxParallel` here, and the rest in each group.
    #[schemars(extend("nomad" = "Update"))]
    update_strategies: Vec<UpdateStrategy>,
    /// The job's `periodic` block, if it has one.
    #[schemars(extend("nomad" = "Periodic"))]
    periodic_configs: Vec<PeriodicConfig>,
    /// The job's groups.
    task_groups: Vec<TaskGroup>,
}

impl Function for GetJob {
    const TOKEN: &str = "nomad:index/getJob:getJob";
    type Output = Job;

    async fn call(&self, cx: &Context) -> Answer<Job> {
        let key = JobKey { region: None, namespace: self.namespace.clone(), id: self.job_id.clone() };
        let live = cx.nomad.job(&key).await?.ok_or_else(|| absent(&key))?;
        let mut job: Job = from_nomad(&with_volume_lists(&live))?;
        if cx.options.sdk.is_some_and(|sdk| sdk < SUBMIT_TIME_AS_TEXT) {
            job.submit_time = live.number("SubmitTime").into();
        }
        found(key.id, job)
    }
}
