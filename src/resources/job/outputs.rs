//! The outputs of `Job`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Job;
use crate::{
    error::Result,
    job::model::schema::compact,
    nomad::{self, DEFAULT_NAMESPACE, JobKey},
    provider::Context,
    schema::from_nomad,
    units::GoDuration,
};

/// An update may change any of them, so its preview says which ones it knows.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("volatile" = true))]
pub struct Outputs {
    /// The job's ID.
    #[schemars(extend("nomad" = "ID"))]
    pub(super) name: String,
    /// The namespace that the job is in.
    pub(super) namespace: String,
    /// The region that the job is in.
    pub(super) region: String,
    /// `service`, `batch`, `system` or `sysbatch`.
    #[serde(rename = "type")]
    pub(super) kind: String,
    /// `pending`, `running` or `dead`, when the job was last read.
    pub(super) status: String,
    /// Nomad's remark on the status.
    status_description: String,
    /// Whether the job has been stopped.
    pub(super) stop: bool,
    /// Whether this version has been deployed with success.
    stable: bool,
    /// The job that launched or dispatched this one.
    parent_id: String,
    /// The job's `JobModifyIndex`, in decimal. It moves with every new version.
    #[schemars(extend("nomad" = "JobModifyIndex"))]
    pub(super) modify_index: String,
    /// The Raft index at which the job was first registered.
    pub(super) create_index: u64,
    /// When this version was registered, in nanoseconds since 1970, in decimal.
    pub(super) submit_time: String,
    /// The job's version, counted from 0.
    pub(super) version: u64,
    /// The job's scheduling priority.
    priority: i64,
    /// Whether the scheduler places all allocations together or none.
    all_at_once: bool,
    /// The datacenters that the job may run in, sorted.
    datacenters: BTreeSet<String>,
    /// The constraints on the whole job.
    constraints: Vec<Constraint>,
    /// The job's `update` block. Nomad keeps only `stagger` and `maxParallel` here, and the rest in each group.
    #[schemars(extend("nomad" = "Update"))]
    update_strategies: Vec<UpdateStrategy>,
    /// The job's `periodic` block, if it has one.
    #[schemars(extend("nomad" = "Periodic"))]
    pub(super) periodic_configs: Vec<PeriodicConfig>,
    /// The job's groups.
    task_groups: Vec<TaskGroup>,
    /// The IDs of the job's allocations, newest first. Empty unless `readAllocationIds` is set.
    #[schemars(extend("nomad" = "", "deprecated" = "Use `getAllocations`, which gives the allocations as they are now."))]
    allocation_ids: Vec<String>,
    /// The deployment that the last update waited for. Empty if it had none, or if `detach` was true.
    #[schemars(extend("nomad" = ""))]
    pub(super) deployment_id: String,
    /// The status of that deployment when the wait ended.
    #[schemars(extend("nomad" = ""))]
    pub(super) deployment_status: String,
    #[serde(rename = "__memo")]
    pub(super) memo: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Constraint {
    /// The attribute that is tested.
    ltarget: String,
    /// The comparison.
    operand: String,
    /// The value that the attribute is held against.
    rtarget: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateStrategy {
    /// The pause between sets of allocations that are moved off a draining node.
    stagger: GoDuration,
    /// How many allocations are updated at once.
    max_parallel: i64,
    /// What health is judged by: `checks`, `task_states` or `manual`.
    health_check: String,
    /// How long an allocation must be well before it counts as healthy.
    min_healthy_time: GoDuration,
    /// How long an allocation has to become healthy.
    healthy_deadline: GoDuration,
    /// Whether a failed deployment brings the last stable version back.
    auto_revert: bool,
    /// How many canaries a new version begins with.
    canary: i64,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PeriodicConfig {
    /// Whether the job is launched on its schedule.
    enabled: bool,
    /// The `cron` expression. Empty for a job that uses `crons`.
    spec: String,
    /// The kind of the expression.
    spec_type: String,
    /// Whether a launch is skipped while the one before it still runs.
    prohibit_overlap: bool,
    /// The time zone of the schedule.
    timezone: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskGroup {
    /// The group's name.
    name: String,
    /// How many instances of the group run.
    count: i64,
    /// The group's meta.
    meta: BTreeMap<String, String>,
    /// The group's `update` block, if it has one.
    #[schemars(extend("nomad" = "Update"))]
    update_strategies: Vec<UpdateStrategy>,
    /// The group's tasks, with any sidecars that Nomad has added.
    tasks: Vec<Task>,
    /// The volumes that the group asks for, sorted by name.
    volumes: Vec<Volume>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Task {
    /// The task's name.
    name: String,
    /// The driver that runs the task.
    driver: String,
    /// The task's meta.
    meta: BTreeMap<String, String>,
    /// Where the task mounts its group's volumes.
    volume_mounts: Vec<VolumeMount>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct VolumeMount {
    /// The name of the group's volume.
    volume: String,
    /// The path inside the task.
    destination: String,
    /// Whether the task can only read it.
    read_only: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    /// The volume's name within the group.
    name: String,
    /// `host` or `csi`.
    #[serde(rename = "type")]
    kind: String,
    /// Whether the group can only read it.
    read_only: bool,
    /// The name of the host volume, or the ID of the CSI volume.
    source: String,
}

/// A job in the form that the types here are read from: each group's volumes, a map in Nomad, become a sorted list.
pub fn with_volume_lists(job: &nomad::Job) -> Value {
    let mut job = compact(&job.0);
    let groups = job.get_mut("TaskGroups").and_then(Value::as_array_mut).into_iter().flatten();
    for volumes in groups.filter_map(|group| group.get_mut("Volumes")) {
        if let Value::Object(by_name) = volumes.take() {
            *volumes = by_name.into_values().collect();
        }
    }
    job
}

impl Outputs {
    /// The outputs that repeat text of the job.
    pub(super) const CONTENT: [&str; 4] = ["constraints", "datacenters", "periodicConfigs", "taskGroups"];

    pub(super) fn key(&self, id: &str) -> JobKey {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let namespace = given(&self.namespace).unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned());
        JobKey { region: given(&self.region), namespace, id: id.to_owned() }
    }

    /// Takes from the live job all that it tells.
    pub(super) fn update(&mut self, key: &JobKey, live: &nomad::Job) -> Result<()> {
        let read = from_nomad(&with_volume_lists(live))?;
        let Self { allocation_ids, deployment_id, deployment_status, memo, .. } = std::mem::take(self);
        *self = Self { allocation_ids, deployment_id, deployment_status, memo, ..read };
        // A multiregion job may say `global`, and has to be found again where it was read.
        if let Some(region) = key.region.as_ref().filter(|_| !live.regions().is_empty()) {
            self.region.clone_from(region);
        }
        Ok(())
    }

    pub(super) fn has_instances(&self) -> bool {
        self.task_groups.iter().any(|group| group.count > 0)
    }

    pub(super) fn has_canaries(&self) -> bool {
        self.task_groups.iter().flat_map(|group| &group.update_strategies).any(|update| update.canary > 0)
    }

    pub(super) async fn read_allocations(&mut self, cx: &Context, inputs: &Job) -> Result<()> {
        self.allocation_ids = match inputs.read_allocation_ids {
            true => cx.nomad.job_allocation_ids(&self.key(&self.name)).await?,
            false => Vec::new(),
        };
        Ok(())
    }
}
