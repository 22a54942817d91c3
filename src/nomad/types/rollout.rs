//! What Nomad reports about a job's rollout, cut down to the fields that a verdict reads.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{AllocationStatus, DeploymentStatus, EvaluationStatus, Job, or_default};

/// A run of the scheduler for one job.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Evaluation {
    #[serde(rename = "ID")]
    pub id: String,
    /// Nomad 1.9.7 also lists the evaluations of every job whose ID begins with the one asked for.
    #[serde(rename = "JobID")]
    pub job_id: String,
    /// The type of job whose scheduler runs it.
    #[serde(rename = "Type")]
    pub kind: String,
    pub triggered_by: String,
    pub status: EvaluationStatus,
    pub create_index: u64,
    pub modify_index: u64,
    /// Nanoseconds for which Nomad holds it back: the next step of a rolling update, or a scheduler's second try.
    pub wait: i64,
    /// When a failed allocation's reschedule delay ends.
    pub wait_until: Option<String>,
    #[serde(rename = "FailedTGAllocs", deserialize_with = "or_default")]
    pub unplaced: BTreeMap<String, Placement>,
}

impl Evaluation {
    /// Whether it is queued or running now. One that is held back is `pending` too, for up to an hour.
    pub fn is_due(&self) -> bool {
        self.is_pending() && self.wait == 0 && !self.is_reschedule_timer()
    }

    pub fn is_pending(&self) -> bool {
        self.status == EvaluationStatus::Pending
    }

    pub fn is_reschedule_timer(&self) -> bool {
        self.wait_until.as_ref().is_some_and(|time| !time.starts_with("0001-"))
    }

    /// Whether it was meant for a purged job of another type that had the same ID. It fails on ours, and follows itself
    /// up without end. The type alone doesn't tell, since Nomad gives some evaluations to the service scheduler anyway.
    pub fn is_stray(&self, kind: &str) -> bool {
        self.kind != kind && matches!(self.triggered_by.as_str(), "job-deregister" | "failed-follow-up")
    }

    /// Whether it comes from a register, a stop or a scale after this version of the job.
    pub fn is_of_a_write_after(&self, job: &Job) -> bool {
        self.create_index > job.modify_index()
            && matches!(self.triggered_by.as_str(), "job-register" | "job-deregister" | "job-scaling")
    }
}

/// Why the scheduler found no node for a group.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Placement {
    coalesced_failures: u64,
    pub nodes_evaluated: u64,
    pub nodes_filtered: u64,
    #[serde(deserialize_with = "or_default")]
    pub constraint_filtered: BTreeMap<String, u64>,
    #[serde(deserialize_with = "or_default")]
    pub dimension_exhausted: BTreeMap<String, u64>,
    #[serde(deserialize_with = "or_default")]
    pub quota_exhausted: Vec<String>,
}

impl Placement {
    /// How many allocations have no node. Nomad reports one failure, and how many more were like it.
    pub fn count(&self) -> u64 {
        self.coalesced_failures.saturating_add(1)
    }
}

/// Nomad's own watch over the rollout of one job version.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Deployment {
    #[serde(rename = "ID")]
    pub id: String,
    pub namespace: String,
    #[serde(rename = "JobID")]
    pub job_id: String,
    pub status: DeploymentStatus,
    pub status_description: String,
    pub job_version: u64,
    pub job_create_index: u64,
    pub job_spec_modify_index: u64,
    pub create_index: u64,
    /// Moves when an allocation turns out unhealthy, too.
    pub modify_index: u64,
    /// A system job's group that fits no node is null.
    #[serde(deserialize_with = "or_default")]
    pub task_groups: BTreeMap<String, Option<GroupDeployment>>,
}

impl Deployment {
    /// Whether it will not go on until someone promotes its canaries.
    pub fn awaits_promotion(&self) -> bool {
        let mut unpromoted = self.task_groups.values().flatten().filter(|it| it.desired_canaries > 0 && !it.promoted);
        self.status == DeploymentStatus::Running && unpromoted.any(|group| !group.auto_promote)
    }

    pub fn has_failed(&self) -> bool {
        self.status == DeploymentStatus::Failed
    }

    pub fn is_successful(&self) -> bool {
        self.status == DeploymentStatus::Successful
    }

    pub fn is_active(&self) -> bool {
        !matches!(self.status, DeploymentStatus::Successful | DeploymentStatus::Failed | DeploymentStatus::Cancelled)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct GroupDeployment {
    pub desired_total: i64,
    pub desired_canaries: i64,
    pub healthy_allocs: i64,
    pub promoted: bool,
    pub auto_promote: bool,
}

/// One instance of a task group.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Allocation {
    #[serde(rename = "ID")]
    pub id: String,
    /// Such as `shop.web[0]`.
    pub name: String,
    #[serde(rename = "NodeID")]
    pub node_id: String,
    #[serde(rename = "JobID")]
    pub job_id: String,
    pub task_group: String,
    pub job_type: String,
    /// An update in place moves this on, in unchanged groups too, but only while the allocation lives.
    pub job_version: u64,
    pub desired_status: String,
    pub client_status: AllocationStatus,
    pub client_description: String,
    #[serde(rename = "FollowupEvalID")]
    pub followup_eval_id: String,
    pub next_allocation: String,
    pub create_index: u64,
    #[serde(deserialize_with = "or_default")]
    pub deployment_status: AllocationHealth,
    #[serde(deserialize_with = "or_default")]
    pub task_states: BTreeMap<String, TaskState>,
}

impl Allocation {
    /// Whether it still stands for one of its group's instances: the scheduler has neither stopped nor replaced it.
    pub fn holds_a_place(&self) -> bool {
        self.desired_status == "run" && self.next_allocation.is_empty()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.client_status, AllocationStatus::Failed | AllocationStatus::Lost) || self.was_cut_off()
    }

    /// Whether its group's `max_run_duration` ended it. Nomad calls that `complete`, and says the rest in prose alone.
    pub fn was_cut_off(&self) -> bool {
        self.client_status == AllocationStatus::Complete
            && self.client_description.contains("exceeded max_run_duration")
    }

    pub fn has_ended(&self) -> bool {
        self.has_failed() || self.client_status == AllocationStatus::Complete
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct AllocationHealth {
    pub healthy: Option<bool>,
    pub canary: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TaskState {
    pub state: String,
    pub failed: bool,
    pub restarts: u64,
    #[serde(deserialize_with = "or_default")]
    pub events: Vec<TaskEvent>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TaskEvent {
    #[serde(rename = "Type")]
    pub kind: String,
    pub display_message: String,
    pub exit_code: i64,
    pub signal: i64,
    pub fails_task: bool,
}

/// The last result of a health check that Nomad runs itself.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct CheckResult {
    pub service: String,
    pub check: String,
    /// `readiness` for a check that a deployment ignores, and `healthiness` otherwise.
    pub mode: String,
    /// `success`, `failure` or `pending`.
    pub status: String,
    /// The status of an HTTP check's response, or 0.
    pub status_code: u16,
    pub output: String,
}
