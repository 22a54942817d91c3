//! Whose a job is: this stack's, another's, or borrowed.

use super::{
    Action, Attempt, Cause, LastApplied, Need, Note, Plan, Planner, Refusal, Stack, Step, Trigger, mark::Mark,
};
use crate::nomad::{Job, JobKey, Submission};

/// The default of Nomad's `job_max_source_size`. A larger Submission is discarded.
const LARGEST_SUBMISSION: usize = 1_000_000;

const NO_SOURCE: &str = "# Pulumi has stored no source for this version, because it is secret or too large.\n";

impl Planner<'_> {
    /// What goes to Nomad beside the job that `plan` writes.
    ///
    /// A version that brings no Submission gets that of version 0, and Nomad's UI would start that old job in its place.
    /// A comment prevents that, but then the UI can't start the job at all, so it is sent only where it is needed.
    pub fn submission(&self, plan: &Plan) -> Result<Option<Submission>, Need> {
        let before = plan.live.as_ref().filter(|_| !matches!(plan.action, Action::PurgeAndRegister(_)));
        let version = before.map_or(0, |live| live.version().saturating_add(1));
        let mark = Mark { by: self.policy.stack.clone(), version };
        let own = self.parsed(None)?.submission.clone().map(|submission| mark.add_to(submission));
        let is_kept = own.as_ref().is_some_and(|submission| submission.size() <= LARGEST_SUBMISSION);
        // The Create has stored a job with no mark as borrowed, and only a mark can still correct that.
        let needs_mark = matches!(self.policy.trigger, Trigger::Forced { is_late: true, .. });
        if is_kept || before.is_none() || (!needs_mark && self.variables(&plan.key, 0)?.is_none()) {
            return Ok(own);
        }
        Ok(Some(mark.add_to(Submission { source: NO_SOURCE.into(), format: "hcl2", ..Submission::default() })))
    }

    fn variables(&self, key: &JobKey, version: u64) -> Result<Option<&str>, Need> {
        let known = self.observed.submissions.get(&(key.clone(), version));
        known.map(Option::as_deref).ok_or_else(|| Need::Submission(key.clone(), version))
    }

    fn mark_on(&self, key: &JobKey, version: u64) -> Result<Option<Mark>, Need> {
        Ok(self.variables(key, version)?.and_then(Mark::find))
    }

    /// The stack that last wrote the job.
    ///
    /// `nomad job run` sends no mark, so earlier versions count, back to a stop. A register with no Submission gets the
    /// mark of version 0, which therefore counts only if no other is found.
    pub(super) fn marked_by(&self, key: &JobKey, live: &Job) -> Result<Option<Stack>, Need> {
        let mut inherited = None;
        for version in (0..=live.version()).rev() {
            let counts = |job: &Job| job.version() == version && (inherited.is_some() || !job.is_stopped());
            if version < live.version() && !self.history(key)?.iter().any(counts) {
                break;
            }
            match self.mark_on(key, version)? {
                Some(mark) if mark.version > 0 => return Ok(Some(mark.by)),
                mark => inherited = inherited.or(mark),
            }
        }
        Ok(inherited.map(|mark| mark.by))
    }

    /// Whether the job in the state was stopped or removed, and another stack has created its own under the ID.
    /// Another's mark alone proves nothing, since an imported job has one.
    pub(super) fn is_taken_over(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<bool, Need> {
        let is_recreated = ![0, live.number("CreateIndex")].contains(&last.seen.create_index);
        if !is_recreated && live.version() <= last.version.saturating_add(u64::from(!last.seen.is_stopped)) {
            return Ok(false);
        }
        let mark = self.mark_on(key, live.version())?.filter(|mark| mark.by != self.policy.stack);
        let Some(mark) = mark.filter(|mark| is_recreated || mark.version > last.version) else { return Ok(false) };
        let history = self.history(key)?;
        let has_run = |version| history.iter().any(|job| job.version() == version && !job.is_stopped());
        Ok(is_recreated || !(last.version..mark.version).all(has_run))
    }

    /// A job that has come by this stack's mark is its own, whatever the state says.
    pub(super) fn is_borrowed(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<bool, Need> {
        Ok(last.state.borrowed && self.marked_by(key, live)?.as_ref() != Some(&self.policy.stack))
    }

    fn is_written_by_this_step(&self, plan: &Plan) -> bool {
        self.observed.attempt == Attempt::MayHaveLanded && !plan.action.changes_job()
    }

    /// Corrects the plan for a job that the state has as borrowed. One that is gone becomes the stack's own when it is
    /// registered again.
    pub(super) fn respecting_lender(&self, last: &LastApplied, plan: Plan) -> Result<Plan, Need> {
        if matches!(self.policy.step, Step::Refresh | Step::Delete) || self.is_written_by_this_step(&plan) {
            return Ok(plan);
        }
        let adopts = self.policy.adopt_existing;
        Ok(match (&plan.action, &plan.live) {
            (Action::Keep, _) if adopts => plan.because(Cause::Ownership).noting([Note::BecomesOwn]),
            (Action::Keep | Action::Adopt, _) => Plan { is_borrowed: !adopts, ..plan },
            // A change of type begins with a delete, which would leave the job running.
            (action, Some(live)) if action.changes_job() && self.is_borrowed(last, &plan.key, live)? => {
                let only_restarts = action.write().is_some_and(|it| matches!(it.changes(), [one] if one.is_restart()));
                let refusal = if only_restarts { Refusal::RestartOfBorrowed } else { Refusal::Borrowed };
                let refusal = Plan::new(plan.key.clone(), Action::Refuse(refusal));
                match action {
                    Action::Replace => refusal.because(Cause::Identity),
                    _ if adopts => plan.noting([Note::BecomesOwn]),
                    _ => Plan { changes: plan.changes, causes: plan.causes, ..refusal },
                }
            }
            _ => plan,
        })
    }
}
