//! The verdict on one version of a job.

use serde_json::Value;

use super::observation::Observation;
use super::tally::{Group, Rollout, count};
use super::verdict::{Failure, Health, Progress, Source, Verdict};
use crate::nomad::{BOOKKEEPING, Deployment, DeploymentStatus, Job};

/// Judges the version of a job that `written` is. With `secret`, no text quotes a value of the job.
///
/// A later version that differs only in its counts is still our job, so the verdict follows it. Any other later
/// version ends the rollout, as a failure unless ours had succeeded by then.
pub fn judge(written: &Job, seen: &Observation, secret: bool) -> Verdict {
    if written.shape().is_parent() {
        return Verdict::Healthy(Health::default());
    }
    let ours = Rollout::new(written, seen, secret);
    let Some(live) = seen.job.as_ref().filter(|live| live.number("CreateIndex") == written.number("CreateIndex"))
    else {
        let summary = "was removed from Nomad before its rollout ended".to_owned();
        return Verdict::Failed(Failure { summary, ..Failure::default() });
    };
    if live.version() == written.version() && !live.is_stopped() {
        return ours.verdict();
    }
    if let Some(verdict) = ours.verdict_before_it_was_replaced() {
        return verdict;
    }
    if live.is_stopped() {
        return ours.failed("was stopped before its rollout ended");
    }
    if !is_rescaled(written, live) {
        let (old, new) = (written.version(), live.version());
        return ours.failed(&format!("was changed by someone else: version {new} replaced our version {old} too soon"));
    }
    let successor = Rollout::new(live, seen, secret);
    // A scale writes the job first and its evaluation afterwards.
    if successor.evaluations.iter().all(|each| each.create_index < live.modify_index()) {
        return successor.going(Source::Evaluations);
    }
    successor.verdict()
}

impl Rollout<'_> {
    /// The verdict on the live version.
    fn verdict(&self) -> Verdict {
        match self.deployment {
            Some(deployment) if deployment.is_active() => self.during(deployment),
            Some(deployment) if !deployment.is_successful() => self.deployment_failed(deployment),
            // A successful deployment leaves out what Nomad did not try: a failed allocation that it won't replace
            // yet, a group without health checking, a node without room.
            _ => self.by_allocations(),
        }
    }

    fn verdict_before_it_was_replaced(&self) -> Option<Verdict> {
        let Rollout { deployment, groups, runs_once, .. } = self;
        let Some(deployment) = deployment else {
            let has_run = *runs_once && !groups.is_empty() && groups.iter().all(Group::is_done);
            return has_run.then(|| Verdict::Healthy(self.health(None)));
        };
        if deployment.has_failed() {
            return Some(self.deployment_failed(deployment));
        }
        // The allocations have moved on, so only the deployment can tell.
        let is_covered = |group: &Group| {
            let healthy = group.deployment.map_or(0, |state| state.healthy_allocs);
            u64::try_from(healthy).is_ok_and(|healthy| healthy >= group.wanted)
        };
        (deployment.is_successful() && groups.iter().all(is_covered)).then(|| Verdict::Healthy(self.health(None)))
    }

    fn during(&self, deployment: &Deployment) -> Verdict {
        let groups = &self.groups;
        let is_manual =
            |group: &Group| group.canaries_wanted() > 0 && group.deployment.is_some_and(|s| !s.auto_promote);
        let is_ready = |group: &Group| match group.canaries_wanted() {
            0 if group.deployment.is_some() => group.healthy >= group.wanted,
            0 => group.is_done(),
            wanted => group.healthy_canaries >= wanted,
        };
        if deployment.status == DeploymentStatus::Running && groups.iter().any(is_manual) && groups.iter().all(is_ready)
        {
            return Verdict::Healthy(self.health(Some(self.promotion(deployment))));
        }
        self.going(Source::Deployments)
    }

    fn by_allocations(&self) -> Verdict {
        let is_done = self.groups.iter().all(Group::is_done);
        let is_vouched_for = |group: &Group| group.deployment.is_some() && group.healthy >= group.wanted;
        let is_proven = self.runs_once || self.groups.iter().all(is_vouched_for);
        // Where the job states its numbers, and they are reached, no evaluation can take that back.
        let is_final = is_done && is_proven && !self.per_node && !self.groups.is_empty();
        if self.is_scheduling() && !is_final {
            return self.going(Source::Evaluations);
        }
        if is_done {
            let health = self.health(None);
            return if is_proven { Verdict::Healthy(health) } else { Verdict::Started(health) };
        }
        match self.groups.iter().find(|group| !self.has_hope(group)) {
            Some(group) => self.failed(self.shortfall(group)),
            None if self.groups.iter().all(|group| group.underway == 0) => self.going(Source::Evaluations),
            None => self.going(Source::Allocations),
        }
    }

    fn has_hope(&self, group: &Group) -> bool {
        // A blocked evaluation places what is missing, and says nothing of allocations that failed elsewhere.
        let names_no_group = self.groups.iter().all(|each| each.unplaced.is_none());
        let awaits_room = self.is_blocked() && (group.unplaced.is_some() || names_no_group);
        // The scheduler ran and had no node to try. A node that joins gets the system jobs, but not the sysbatch jobs.
        let awaits_a_node = self.per_node
            && !self.runs_once
            && !self.evaluations.is_empty()
            && group.troubled.is_empty()
            && group.unplaced.is_none();
        group.can_finish() || awaits_room || awaits_a_node
    }

    fn going(&self, source: Source) -> Verdict {
        let groups = &self.groups;
        let is_watched = self.deployment.is_some_and(Deployment::is_active);
        let was_tried = self.was_tried();
        let is_stuck = |group: &&Group| {
            let is_idle = !group.is_done() && group.underway == 0 && was_tried;
            group.unplaced.is_some() || (!is_watched && !group.is_done() && (is_idle || !group.troubled.is_empty()))
        };
        Verdict::Going(Progress {
            line: self.line(),
            done: groups.iter().map(|group| if is_watched { group.healthy } else { group.done }).sum(),
            progress_deadline: groups.iter().filter(is_stuck).filter_map(|group| group.progress_deadline).min(),
            is_delayed: !is_watched
                && !self.runs_once
                && groups.iter().any(|group| group.retrying > 0 && !group.is_done()),
            source: if self.is_scheduling() { Source::Evaluations } else { source },
            findings: self.findings(),
        })
    }

    fn deployment_failed(&self, deployment: &Deployment) -> Verdict {
        self.failed(&format!("did not become healthy: {}", deployment.status_description))
    }

    fn failed(&self, summary: &str) -> Verdict {
        Verdict::Failed(Failure { summary: summary.to_owned(), findings: self.findings() })
    }

    fn health(&self, note: Option<String>) -> Health {
        Health { deployment: self.deployment_ref(), note }
    }
}

/// Whether `later` runs the same tasks as `written`, and has left each of them an instance to prove itself with.
fn is_rescaled(written: &Job, later: &Job) -> bool {
    let keeps_instances = written.groups().zip(later.groups()).all(|(old, new)| count(old) == 0 || count(new) > 0);
    keeps_instances && without_counts(written) == without_counts(later)
}

fn without_counts(job: &Job) -> Job {
    let mut job = job.clone();
    job.0.retain(|field, _| !BOOKKEEPING.contains(&field.as_str()));
    for group in job.groups_mut().filter_map(Value::as_object_mut) {
        group.retain(|field, _| field != "Count" && field != "Scaling");
    }
    job
}
