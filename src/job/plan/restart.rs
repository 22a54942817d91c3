//! What makes Nomad run a job again that it has finished or given up on.
//!
//! Registering the same job again does next to nothing, and a changed meta key would restart healthy tasks too.
//!
//! | Type | Runs again after |
//! | --- | --- |
//! | batch | a new version, which a scale to the same count makes |
//! | sysbatch | a purge: a new version reruns only the groups whose tasks changed |
//! | service | a forced reschedule of its failed allocations, and a new version if its deployment failed |
//! | system | any evaluation, and a new version if its deployment failed |

use serde_json::{Value, json};

use super::{Action, Note, Plan};
use crate::{
    job::{diff::Change, model::tree::Tree, rollout::Observation},
    nomad::{Deployment, Job},
};

/// A step that follows the register of an [`Action::Restart`].
#[derive(Debug)]
pub enum Remedy {
    /// A failed allocation keeps its place through every version that leaves its tasks alone, until it is rescheduled.
    Reschedule,
    /// The same, for a group whose policy forbids it: by way of this job, which differs only in that policy.
    RescheduleThrough(Job),
    NewVersion,
}

impl Plan {
    pub(super) fn purging_a_sysbatch_job(self) -> Self {
        match self.action {
            // A new token changes every task.
            Action::Restart(ref write) if write.changes().iter().any(Change::is_restart) => self,
            Action::Restart(write) if write.job().shape().kind == "sysbatch" => {
                Self { action: Action::PurgeAndRegister(write), ..self }.noting([Note::PurgesLastRun])
            }
            _ => self,
        }
    }
}

/// What is left to do once the register has made `job` of the version `before`. `None` asks for `seen`: the job's
/// deployments and allocations, after the scheduler has dealt with that register.
pub fn remedies(before: &Job, job: &Job, seen: Option<&Observation>) -> Option<Vec<Remedy>> {
    let (kind, is_same_version) = (job.shape().kind, job.version() == before.version());
    if kind.ends_with("batch") {
        return Some(Vec::from_iter(is_same_version.then_some(Remedy::NewVersion)));
    }
    let seen = seen?;
    let has_failed = |group: &&Value| {
        let mut allocations = seen.allocations.iter().filter(|each| each.task_group == group.text("Name"));
        kind == "service" && allocations.any(|each| each.has_failed() && each.holds_a_place())
    };
    let failed: Vec<&Value> = job.groups().filter(has_failed).collect();
    if !failed.iter().all(|group| reschedules(group)) {
        return Some(vec![Remedy::RescheduleThrough(with_rescheduling(job))]);
    }
    let needs_version = is_same_version && seen.deployment_of(job).is_some_and(Deployment::has_failed);
    let reschedule = (!failed.is_empty()).then_some(Remedy::Reschedule);
    Some(reschedule.into_iter().chain(needs_version.then_some(Remedy::NewVersion)).collect())
}

/// Nomad applies such a change in place, so no task restarts.
fn with_rescheduling(job: &Job) -> Job {
    const HOUR: u64 = 3_600_000_000_000;
    let policy = json!({
        "Attempts": 1, "Interval": 2 * HOUR, "Delay": HOUR, "DelayFunction": "constant", "Unlimited": false,
    });
    let mut job = job.clone();
    job.groups_mut().filter(|group| !reschedules(group)).for_each(|it| it.set("ReschedulePolicy", policy.clone()));
    job
}

fn reschedules(group: &Value) -> bool {
    let policy = group.at("ReschedulePolicy");
    policy.flag("Unlimited") || policy.int("Attempts") > Some(0)
}
