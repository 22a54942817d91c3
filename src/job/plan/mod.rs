//! The one decision about a job's life.
//!
//! [`Planner::plan`] says whether to create, adopt, update, move, replace, rerun, refuse, wait or stop. Diff and the previews
//! print its answer. Create, Update and Delete carry it out, and a refresh stores what it has proved. Where it lacks a
//! fact it returns a [`Need`], and [`observe`](super::observe) fetches that fact and calls it again.

mod canaries;
mod create;
mod facts;
mod identity;
mod mark;
mod note;
mod outcome;
mod outside;
mod owner;
mod record;
mod restart;
mod situation;
mod standing;
#[cfg(test)]
mod tests;
mod trigger;
mod update;

use std::sync::Arc;

pub use facts::{
    Against, Attempt, Comparison, DryRunOutcome, LastApplied, Live, Merger, Need, Observed, Outline, Parsed, Policy,
    Previous, Restart, Source, Step, Trigger, Writes,
};
pub use mark::{Mark, Stack};
pub use note::{Note, Placement, Refusal};
pub use outcome::{Action, Cause, Order, Plan, Proof, Write};
pub use record::Reading;
pub use restart::{Remedy, remedies};
pub use trigger::FORCED;

use crate::{
    job::{
        diff::{Decision, IgnoreRules},
        rollout::Verdict,
    },
    nomad::{DEFAULT_NAMESPACE, Job, JobKey},
};

/// Decides about one job, from what is known so far.
pub struct Planner<'a> {
    pub source: &'a Source,
    pub observed: &'a Observed,
    pub policy: &'a Policy,
}

impl<'a> Planner<'a> {
    pub fn plan(&self, last: Option<&LastApplied>) -> Result<Plan, Need> {
        let mut plan = match (last, self.policy.step) {
            _ if *self.source == Source::Unknown || self.observed.offline.is_some() => self.by_inputs(last),
            (None, _) => self.create()?,
            (Some(last), Step::Recreate | Step::PreviewRecreate) => self.recreate(last)?,
            (Some(last), Step::Delete) => self.delete(last)?,
            (Some(last), Step::Deploy | Step::Retry | Step::Refresh) => self.update(last)?,
        }
        .purging_a_sysbatch_job();
        let is_namesake =
            |last: &&LastApplied| (&last.key.id, &last.key.namespace) == (&plan.key.id, &plan.key.namespace);
        if let Some(last) = last.filter(is_namesake).filter(|_| !plan.causes.contains(&Cause::Cluster)) {
            plan.is_stored_job = true;
            if last.state.borrowed {
                plan = self.respecting_lender(last, plan)?;
            }
        }
        if let Some(last) = last {
            plan = self.unless_undoing(last, plan)?;
        }
        plan = self.telling_of_restart(plan);
        if *self.source == Source::WithStandIns {
            plan = without_certainty(plan);
        }
        // Only an update can clear a failure from the state, even if all that it does is to accept the job.
        if self.policy.step != Step::Refresh && last.is_some_and(|last| last.state.is_unfinished()) {
            plan = plan.because(Cause::Rollout);
        }
        Ok(plan)
    }

    /// All that can be said without the program's job, or without the cluster.
    fn by_inputs(&self, last: Option<&LastApplied>) -> Plan {
        let Outline { id, namespace } = self.observed.offline.clone().unwrap_or_default();
        let Some(last) = last else {
            let namespace = namespace.unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned());
            return Plan::new(JobKey { region: None, namespace, id: id.unwrap_or_default() }, Action::Undecided);
        };
        let old = last.key.clone();
        let key = JobKey { id: id.unwrap_or(old.id), namespace: namespace.unwrap_or(old.namespace), ..old };
        match self.source {
            Source::AsLastRun(_) => Plan::new(last.key.clone(), Action::Undecided),
            _ if key == last.key => Plan::new(key, Action::Undecided).because(Cause::Edit),
            _ => {
                let action = if self.leaves_behind(last, &key) { Action::Undecided } else { Action::Replace };
                let note = self.move_note(last, &key, last.state.borrowed);
                Plan::new(key, action).because(Cause::Edit).noting([note])
            }
        }
    }

    fn parsed(&self, read_too: Option<&JobKey>) -> Result<&'a Arc<Parsed>, Need> {
        self.observed.parsed.as_ref().ok_or_else(|| Need::Parsed(read_too.cloned()))
    }

    fn live(&self, key: &JobKey) -> Result<Option<&'a Arc<Job>>, Need> {
        match self.observed.live.get(key) {
            Some(Live::Found(job)) => Ok(Some(job)),
            Some(Live::Gone) => Ok(None),
            Some(Live::NoRegion) | None => Err(Need::Live(key.clone())),
        }
    }

    fn rollout(&self, key: &JobKey, live: &Arc<Job>) -> Result<&'a Verdict, Need> {
        self.observed.rollout.as_ref().ok_or_else(|| Need::Rollout(key.clone(), Arc::clone(live)))
    }

    fn history(&self, key: &JobKey) -> Result<&'a [Job], Need> {
        self.observed.history.as_deref().ok_or_else(|| Need::History(key.clone()))
    }

    fn merger(&self, parsed: &Arc<Parsed>, is_first_run: bool) -> Merger {
        Merger { parsed: Arc::clone(parsed), rules: self.policy.rules.clone(), is_first_run, restart: None }
    }

    /// The local comparison, as corrected by a dry run if there has been one.
    fn compare(&self, merger: &Merger, live: Option<&Arc<Job>>) -> &'a Arc<Comparison> {
        let compare = || Arc::new(Comparison { decision: merger.merge(live.map(Arc::as_ref)), dry_run: None });
        self.observed.cell(against(live)).get_or_init(compare)
    }

    /// Asks for a dry run, but only where one can alter the comparison or say what the write will do.
    fn dry_run(&self, key: &JobKey, comparison: &Comparison, live: Option<&Arc<Job>>) -> Result<(), Need> {
        // After a lost race the changes have been checked once, and another dry run would only give the rival time.
        let is_checked = self.observed.attempt == Attempt::Lost && !comparison.decision.changes.is_empty();
        let is_useful = comparison.decision.needs_dry_run() && (live.is_some() || self.policy.explains);
        if comparison.dry_run.is_none() && is_useful && !is_checked {
            return Err(Need::DryRun(key.clone(), against(live)));
        }
        Ok(())
    }

    /// `Some` if the comparison has left no doubt that the live job matches the program.
    fn proof(&self, comparison: &Comparison) -> Option<Proof> {
        comparison.decision.proves_match().then(|| Proof::of(&comparison.decision, &self.policy.ignore_changes))
    }
}

impl Proof {
    /// For the job that `decision` has found or is about to write.
    pub fn of(decision: &Decision, ignore_changes: &[String]) -> Self {
        Self { is_verbatim: !decision.keeps_values, ignored: relied_on(ignore_changes, decision.keeps_ignored) }
    }
}

/// A match is a match of content, so it doesn't lapse when `modifyIndex` is taken off the list.
fn relied_on(ignore_changes: &[String], keeps_ignored: bool) -> Vec<String> {
    let is_path = |path: &&String| !IgnoreRules::new(&[path]).ignores_modify_index();
    ignore_changes.iter().filter(|_| keeps_ignored).filter(is_path).cloned().collect()
}

/// Keeps what holds whatever the unknown values turn out to be. A dry run may be true of their stand-ins alone.
fn without_certainty(mut plan: Plan) -> Plan {
    plan.notes.retain(|note| !matches!(note, Note::Rejected(_) | Note::StaysStopped | Note::NotHealthyYet));
    let refusal = match plan.action {
        Action::Replace | Action::Refuse(Refusal::MayNotStop) => return plan,
        Action::Refuse(refusal) if !matches!(refusal, Refusal::Rejected(_)) => Some(Note::MayBeRefused(refusal)),
        _ => None,
    };
    let undecided = Plan { changes: plan.changes, ..Plan::new(plan.key, Action::Undecided) };
    undecided.because(Cause::Edit).noting(plan.notes).noting(refusal)
}

fn against(live: Option<&Arc<Job>>) -> Against {
    if live.is_some() { Against::Live } else { Against::Nothing }
}

/// The note for a dry run that Nomad has rejected.
fn rejection(comparison: &Comparison) -> Option<Note> {
    match &comparison.dry_run {
        Some(DryRunOutcome::Rejected(error)) => Some(Note::Rejected(error.clone())),
        _ => None,
    }
}
