//! The plan for a job that the state doesn't know. It takes over nobody's job.

use std::sync::Arc;

use super::{
    Action, Attempt, Cause, LastApplied, Merger, Need, Note, Parsed, Plan, Planner, Refusal, Restart, Step, Trigger,
    Write, identity::new_key, rejection,
};
use crate::nomad::{Job, JobKey};

impl Planner<'_> {
    pub(super) fn create(&self) -> Result<Plan, Need> {
        let parsed = self.parsed(None)?;
        let key = new_key(&parsed.desired, self.policy);
        self.claim(parsed, &key, self.live(&key)?, false)
    }

    /// The Create of a replacement, which may find the job of the resource that it replaces.
    pub(super) fn recreate(&self, last: &LastApplied) -> Result<Plan, Need> {
        let parsed = self.parsed(None)?;
        let key = new_key(&parsed.desired, self.policy);
        let live = self.live(&key)?;
        let Some(old) = live.filter(|_| last.is_at(&key)) else { return self.claim(parsed, &key, live, false) };
        if self.is_foreign(last, &key, old)? {
            return Ok(self.claim(parsed, &key, live, false)?.because(Cause::Cluster));
        }
        let (shape, is_forced) = (parsed.desired.job().shape(), self.policy.trigger.is_forced());
        // Only a Diff can ask for the delete to come first.
        let is_stopped_first = last.deregister_on_destroy && !is_forced && !self.is_borrowed(last, &key, old)?;
        if self.policy.step == Step::PreviewRecreate && is_stopped_first && self.is_ours(last, &key, old)? {
            // Diff has told of a change of type.
            let note = (old.shape() == shape).then_some(Note::StopsAndStarts { runs_again: shape.is_one_shot() });
            return Ok(Plan::new(key, Action::Undecided).noting(note));
        }
        if old.is_stopped() || (old.is_over() && !is_forced) || old.shape() != shape {
            return self.claim(parsed, &key, live, true);
        }
        let merger = Merger { restart: self.restart(last, &key, Some(old))?, ..self.merger(parsed, false) };
        let mut plan = self.overwrite(merger, &key, old)?;
        if is_forced {
            plan.changes.iter_mut().for_each(|change| change.is_secret |= last.state.had_secret);
            let is_late = matches!(self.policy.trigger, Trigger::Forced { is_late: true, .. });
            let was_borrowed = is_late && self.marked_by(&key, old)?.is_none();
            return Ok(plan.noting(was_borrowed.then_some(Note::OwnAfterAll)));
        }
        // Diff has listed the changes.
        plan.changes.clear();
        Ok(plan.noting([Note::TakesOverFromPredecessor]))
    }

    /// Registers if the ID is free, or its job is over. A job that equals the program's is adopted if it is known to be
    /// this stack's, which is also how a killed run recovers, and borrowed otherwise.
    pub(super) fn claim(
        &self,
        parsed: &Arc<Parsed>,
        key: &JobKey,
        live: Option<&Arc<Job>>,
        is_own: bool,
    ) -> Result<Plan, Need> {
        let merger = self.merger(parsed, true);
        let Some(live) = live else { return self.register_fresh(merger, key, None, Action::Register) };
        let is_granted = is_own || self.policy.adopt_existing || live.is_stopped();
        let is_own = match if is_granted { None } else { self.marked_by(key, live)? } {
            Some(stack) if stack != self.policy.stack => {
                return Ok(Plan::new(key.clone(), Action::Refuse(Refusal::OtherStack(stack))));
            }
            mark => mark.is_some() || is_granted || self.observed.attempt == Attempt::MayHaveLanded,
        };
        let shape = live.shape();
        let is_same_shape = shape == parsed.desired.job().shape();
        let is_over = live.is_over();
        if is_same_shape && !live.is_stopped() {
            let plan = self.overwrite(merger.clone(), key, live)?;
            match plan.action {
                Action::Adopt if is_own => return Ok(plan.noting([Note::Adopts])),
                Action::Adopt => return Ok(Plan { is_borrowed: true, ..plan }.noting([Note::Borrows])),
                _ if self.policy.adopt_existing && !is_over => return Ok(plan.noting([Note::Overwrites])),
                _ => {}
            }
        }
        let (action, note): (fn(Write) -> Action, _) = match (is_over, is_same_shape) {
            (false, _) => return Ok(Plan::new(key.clone(), Action::Refuse(Refusal::Taken))),
            (true, false) => (Action::PurgeAndRegister, Note::PurgesOtherType),
            (true, true) if shape.is_one_shot() => (Action::Restart, Note::RunsAgain),
            (true, true) => (Action::Register, Note::Starts),
        };
        Ok(self.register_fresh(merger, key, Some(live), action)?.noting([note]))
    }

    /// Writes the program's own values, and keeps nothing of a job that is over.
    fn register_fresh(
        &self,
        merger: Merger,
        key: &JobKey,
        live: Option<&Arc<Job>>,
        action: fn(Write) -> Action,
    ) -> Result<Plan, Need> {
        let restart = self.policy.token.clone().map(|token| Restart { token: Some(token), is_edit: false });
        let merger = Merger { restart, ..merger };
        let comparison = self.compare(&merger, None);
        self.dry_run(key, comparison, None)?;
        let write = Write { comparison: Arc::clone(comparison), merger, yields: !self.policy.adopt_existing };
        let plan = Plan { waits: !self.policy.detach, live: live.cloned(), ..Plan::new(key.clone(), action(write)) };
        Ok(plan.noting(rejection(comparison)))
    }

    /// Adopts a live job that matches the program, and updates one that doesn't.
    fn overwrite(&self, merger: Merger, key: &JobKey, live: &Arc<Job>) -> Result<Plan, Need> {
        let comparison = self.compare(&merger, Some(live));
        self.dry_run(key, comparison, Some(live))?;
        let changes = comparison.decision.changes.clone();
        let action = if changes.is_empty() {
            Action::Adopt
        } else {
            Action::Register(Write { comparison: Arc::clone(comparison), merger, yields: false })
        };
        let (waits, live, proof) = (!self.policy.detach, Some(Arc::clone(live)), self.proof(comparison));
        Ok(Plan { waits, changes, live, proof, ..Plan::new(key.clone(), action) }.noting(rejection(comparison)))
    }
}
