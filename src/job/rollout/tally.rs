//! Counts how far each group of one job version has come.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::observation::Observation;
use crate::job::model::tree::Tree;
use crate::nomad::{
    Allocation, AllocationStatus, Deployment, Evaluation, EvaluationStatus, GroupDeployment, Job, Placement, TaskEvent,
    TaskState,
};

/// One version of a job, and what was seen of it.
pub(super) struct Rollout<'a> {
    pub job: &'a Job,
    /// No text may quote a value of the job.
    pub secret: bool,
    /// Batch or sysbatch: an allocation is done when it has ended well.
    pub runs_once: bool,
    /// System or sysbatch: the nodes decide how many allocations there are.
    pub per_node: bool,
    pub deployment: Option<&'a Deployment>,
    /// The evaluations that can have seen this version.
    pub evaluations: Vec<&'a Evaluation>,
    /// The groups that should run something.
    pub groups: Vec<Group<'a>>,
}

pub(super) struct Group<'a> {
    pub name: &'a str,
    pub wanted: u64,
    /// Running with all tasks started or, in a job that runs once, complete.
    pub done: u64,
    /// Those of `done` that a deployment has found healthy.
    pub healthy: u64,
    pub canaries: u64,
    pub healthy_canaries: u64,
    /// Placed, and neither done nor ended.
    pub underway: u64,
    /// Failed, and to be replaced after a delay.
    pub retrying: u64,
    /// Those that failed, are unhealthy or keep restarting, newest first.
    pub troubled: Vec<&'a Allocation>,
    pub unplaced: Option<&'a Placement>,
    pub deployment: Option<&'a GroupDeployment>,
    pub progress_deadline: Option<Duration>,
}

impl<'a> Rollout<'a> {
    pub fn new(job: &'a Job, seen: &'a Observation, secret: bool) -> Self {
        let kind = job.shape().kind;
        let is_ours = |each: &&Evaluation| {
            each.job_id == job.id() && each.modify_index >= job.modify_index() && !each.is_stray(&kind)
        };
        let mut rollout = Self {
            job,
            secret,
            runs_once: matches!(kind.as_str(), "batch" | "sysbatch"),
            per_node: matches!(kind.as_str(), "system" | "sysbatch"),
            deployment: seen.deployment_of(job),
            evaluations: seen.evaluations.iter().filter(is_ours).collect(),
            groups: Vec::new(),
        };
        rollout.groups = job.groups().filter(|spec| count(spec) > 0).map(|spec| rollout.tally(spec, seen)).collect();
        rollout
    }

    /// Whether the scheduler has yet to act. Reschedule timers don't count: each speaks for its own allocations only.
    pub fn is_scheduling(&self) -> bool {
        self.evaluations.iter().any(|each| each.is_pending() && !each.is_reschedule_timer())
    }

    /// Whether the scheduler has dealt with this version, and has nothing queued.
    pub fn was_tried(&self) -> bool {
        !self.evaluations.is_empty() && !self.is_scheduling()
    }

    pub fn is_blocked(&self) -> bool {
        self.evaluations.iter().any(|each| each.status == EvaluationStatus::Blocked)
    }

    fn tally(&self, spec: &'a Value, seen: &'a Observation) -> Group<'a> {
        let name = spec.text("Name");
        let all: Vec<_> = seen.allocations.iter().filter(|each| each.task_group == name).collect();
        let is_ours = |each: &Allocation| each.job_version == self.job.version();
        let holders = self.holders(&all);
        let ours: Vec<_> = holders.iter().copied().filter(|each| is_ours(each)).collect();
        let done: Vec<_> = ours.iter().copied().filter(|each| self.is_done(each, spec)).collect();
        let is_healthy = |each: &Allocation| each.deployment_status.healthy == Some(true);
        let is_canary = |each: &Allocation| each.deployment_status.canary && !each.has_ended();

        // A service's failed allocation keeps its place through later versions, until Nomad reschedules it.
        let inherits = !self.runs_once && !self.per_node;
        let is_inherited = |each: &Allocation| inherits && each.has_failed() && each.holds_a_place();
        let relevant: Vec<_> = all.iter().copied().filter(|each| is_ours(each) || is_inherited(each)).collect();
        let is_retrying = |each: &Allocation| {
            each.next_allocation.is_empty()
                && seen.evaluations.iter().any(|timer| timer.id == each.followup_eval_id && timer.is_pending())
        };
        let mut troubled: Vec<_> = relevant.iter().copied().filter(|each| self.is_troubled(each, spec)).collect();
        troubled.sort_by_key(|each| std::cmp::Reverse(each.create_index));

        let deployment = self.deployment.and_then(|each| each.task_groups.get(name)?.as_ref());
        let wanted = if self.per_node {
            let outdated = tally(&holders, |each| !is_ours(each) && !each.has_ended());
            let to_come = if self.is_scheduling() || self.deployment.is_some_and(Deployment::is_active) {
                outdated
            } else {
                // Left alone for good, as on a node that is not eligible.
                0
            };
            (ours.len() as u64 + to_come).max(1)
        } else {
            count(spec)
        };
        let nanos = spec.pointer("/Update/ProgressDeadline").and_then(Value::as_u64);
        Group {
            name,
            wanted,
            done: done.len() as u64,
            healthy: tally(&done, is_healthy),
            canaries: tally(&ours, is_canary),
            healthy_canaries: tally(&done, |each| is_canary(each) && is_healthy(each)),
            underway: tally(&ours, |each| !each.has_ended() && !self.is_done(each, spec)),
            retrying: tally(&relevant, is_retrying),
            troubled,
            unplaced: self.unplaced(name, ours.len() as u64, wanted),
            deployment,
            progress_deadline: nanos.filter(|nanos| *nanos > 0).map(Duration::from_nanos),
        }
    }

    /// The allocations that stand for the group's instances. Older servers don't link a node's to its successor.
    fn holders(&self, all: &[&'a Allocation]) -> Vec<&'a Allocation> {
        let mut holders: Vec<_> = all.iter().copied().filter(|each| each.holds_a_place()).collect();
        if !self.per_node {
            return holders;
        }
        holders.sort_by_key(|each| each.create_index);
        let newest: BTreeMap<_, _> = holders.into_iter().map(|each| (&each.node_id, each)).collect();
        newest.into_values().collect()
    }

    fn is_done(&self, allocation: &Allocation, spec: &Value) -> bool {
        if self.runs_once {
            return allocation.client_status == AllocationStatus::Complete && !allocation.was_cut_off();
        }
        // An allocation is `running` as soon as any task is, be it only one that prepares for the others.
        let is_late =
            |task: &str| spec.named("Tasks", task).is_none_or(|it| it.at("Lifecycle").text("Hook") != "poststop");
        let is_down =
            |(task, state): (&String, &TaskState)| state.failed || (state.state == "pending" && is_late(task));
        allocation.client_status == AllocationStatus::Running && !allocation.task_states.iter().any(is_down)
    }

    fn is_troubled(&self, allocation: &Allocation, spec: &Value) -> bool {
        let is_struggling = || allocation.task_states.values().any(|task| cause(task).is_some());
        allocation.has_failed()
            || allocation.deployment_status.healthy == Some(false)
            || (allocation.holds_a_place() && !self.is_done(allocation, spec) && is_struggling())
    }

    /// Why some of a group's allocations have no node, if that is still so.
    fn unplaced(&self, group: &str, placed: u64, wanted: u64) -> Option<&'a Placement> {
        let is_blocked = self.is_blocked();
        // A system job may run on some nodes and wait for room on others.
        if placed >= wanted && !(self.per_node && is_blocked) {
            return None;
        }
        let attempts = self.evaluations.iter().filter(|each| !each.unplaced.is_empty());
        let placement = attempts.max_by_key(|each| each.modify_index)?.unplaced.get(group)?;
        (is_blocked || (self.per_node && placed == 0)).then_some(placement)
    }
}

impl Group<'_> {
    pub fn is_done(&self) -> bool {
        self.done >= self.wanted && self.unplaced.is_none()
    }

    /// Whether what is placed, or due to be replaced, can still make up the number.
    pub fn can_finish(&self) -> bool {
        self.done + self.underway + self.retrying >= self.wanted
    }

    /// How many healthy canaries the deployment needs before it can be promoted.
    pub fn canaries_wanted(&self) -> u64 {
        let unpromoted = self.deployment.filter(|state| !state.promoted);
        unpromoted.map_or(0, |state| state.desired_canaries.try_into().unwrap_or(0))
    }
}

/// The event that tells why a task is failing. The last one rarely does: `Policy allows no restarts`.
pub(super) fn cause(task: &TaskState) -> Option<&TaskEvent> {
    let (mut cause, mut symptom, mut was_told_to_stop) = (None, None, false);
    for event in &task.events {
        match event.kind.as_str() {
            "Started" => (symptom, was_told_to_stop) = (None, false),
            "Killing" if event.fails_task && cause.is_none() => (cause, was_told_to_stop) = (Some(event), true),
            "Killing" => was_told_to_stop = true,
            // From a failing check, or from a template that changed.
            "Restart Signaled" => (symptom, was_told_to_stop) = (Some(event), true),
            "Terminated" if was_told_to_stop => {}
            // A service's task must not end at all, and is restarted if it does.
            "Terminated" if event.exit_code != 0 || task.failed || task.restarts > 0 => cause = Some(event),
            "Driver Failure"
            | "Failed Validation"
            | "Setup Failure"
            | "Failed Artifact Download"
            | "Task hook failed"
            | "Disk Resources Exceeded" => cause = Some(event),
            "Template" if event.display_message.starts_with("Missing") => symptom = Some(event),
            "Alloc Unhealthy" => symptom = symptom.or(Some(event)),
            _ if event.fails_task => symptom = symptom.or(Some(event)),
            _ => {}
        }
    }
    cause.or(symptom)
}

pub(super) fn count(spec: &Value) -> u64 {
    spec.get("Count").and_then(Value::as_u64).unwrap_or(0)
}

fn tally(allocations: &[&Allocation], test: impl Fn(&Allocation) -> bool) -> u64 {
    allocations.iter().filter(|each| test(each)).count() as u64
}
