//! What a run leaves standing, and should say so. None of it is a change.

use super::{LastApplied, Need, Note, Planner, Step};
use crate::{
    job::{diff::DesiredJob, model::tree::Tree},
    nomad::{Job, JobKey, JobStatus, JobStub},
};

impl Planner<'_> {
    /// For a job that is left as it is. `live` is at hand if it has moved, and otherwise the state describes it.
    pub(super) fn standing(&self, last: &LastApplied, stub: JobStub, live: Option<&Job>) -> Result<Vec<Note>, Need> {
        let mut notes = Vec::new();
        if !self.policy.explains || self.policy.step == Step::Refresh || stub.is_stopped {
            return Ok(notes);
        }
        if last.has_canaries {
            let awaited = self.canaries(last)?.iter().find(|it| it.awaits_promotion());
            notes.extend(awaited.map(|it| Note::AwaitsPromotion(it.id.clone())));
        }
        let has_instances = live.map_or(last.has_instances, |live| live.groups().any(|it| it.int("Count") > Some(0)));
        let is_idle = match (last.kind.as_str(), stub.running.or(self.observed.running.flatten())) {
            _ if self.policy.detach || !has_instances => false,
            ("service" | "system", Some(running)) => running == 0,
            ("service", None) => stub.status != JobStatus::Running,
            // Nomad calls a system job `running` whatever becomes of its allocations.
            ("system", None) if self.observed.running.is_none() => return Err(Need::Running(last.key.clone())),
            _ => false,
        };
        notes.extend(is_idle.then_some(Note::NothingRuns));
        Ok(notes)
    }

    /// Stopping a periodic or parameterized job leaves its children alone.
    pub(super) fn running_children(&self, key: &JobKey, live: &Job) -> Result<Option<Note>, Need> {
        if !live.shape().is_parent() {
            return Ok(None);
        }
        let children = self.observed.children.as_ref().ok_or_else(|| Need::Children(key.clone()))?;
        Ok((!children.is_empty()).then(|| Note::ChildrenRun(children.clone())))
    }

    /// For a job that is about to be written.
    pub(super) fn outdated_children(&self, key: &JobKey, live: &Job) -> Result<Option<Note>, Need> {
        if !(self.policy.explains
            && self.policy.step != Step::Refresh
            && live.shape().periodic
            && live.shape().parameterized)
        {
            return Ok(None);
        }
        let children = self.observed.children.as_ref().ok_or_else(|| Need::Children(key.clone()))?;
        Ok((!children.is_empty()).then(|| Note::ChildrenStayOld(children.clone())))
    }

    /// A job that moves is a new job, so the counts that others have set for the old one are lost.
    pub(super) fn lost_counts(&self, desired: &DesiredJob, old: Option<&Job>) -> Vec<Note> {
        let ignores = |group: &str| self.policy.rules.ignores_count_of(group);
        let lost = desired.job().groups().filter_map(|group| {
            let name = group.text("Name");
            let was = old?.groups().find(|old| old.text("Name") == name)?;
            let is_shared = was.at("Scaling").flag("Enabled") || ignores(name);
            let count = group.int("Count").or(group.at("Scaling").int("Min")).unwrap_or(1);
            was.int("Count")
                .filter(|was| is_shared && *was != count)
                .map(|was| Note::CountStartsAgain(name.into(), was))
        });
        lost.collect()
    }
}
