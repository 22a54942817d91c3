//! A restart with no change to the job: by `restartTriggers`, or by a replacement that the user has forced.

use super::{Action, Cause, LastApplied, Need, Note, Plan, Planner, Restart, Trigger, identity::new_key, note::Reason};
use crate::{
    job::diff::{Change, Origin, restart_token},
    nomad::{Job, JobKey},
};

/// How the token of a forced replacement begins. The state may not know such a token, so it is never drift.
pub const FORCED: &str = "replaced-";

impl Planner<'_> {
    /// The token that the job in the state is to get. `None` leaves it the one that it has.
    pub(super) fn restart(
        &self,
        last: &LastApplied,
        key: &JobKey,
        live: Option<&Job>,
    ) -> Result<Option<Restart>, Need> {
        let (token, is_edit) = match (&self.policy.trigger, live) {
            (Trigger::Forced { token, .. }, _) => (Some(token.clone()), true),
            (Trigger::Changed, _) => (self.policy.token.clone(), true),
            (_, None) => (self.policy.token.clone(), false),
            (_, Some(live)) if self.is_restart_undone(last, key, live)? => (last.state.restart_token.clone(), false),
            _ => return Ok(None),
        };
        Ok(Some(Restart { token, is_edit }))
    }

    /// After a revert, allocations from before the restart may still run. But whoever registers the job without the key,
    /// as `nomad job run` does, replaces them all.
    pub(super) fn is_restart_undone(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<bool, Need> {
        let Some(stored) = last.state.restart_token.as_deref().filter(|_| !last.state.borrowed) else {
            return Ok(false);
        };
        Ok(match restart_token(live) {
            Some(token) if token == stored => false,
            _ if last.state.is_unfinished() => true,
            _ if self.policy.token.is_none() => false,
            Some(token) if !token.starts_with(FORCED) => true,
            _ => self.revert(last, key, live)?.is_some(),
        })
    }

    /// The fields in which others have changed the job that a replacement is to restart.
    pub fn drifted_paths(&self, last: &LastApplied) -> Result<Vec<String>, Need> {
        let (key, parsed) = (&last.key, self.parsed(Some(&last.key))?);
        let live = if last.is_at(&new_key(&parsed.desired, self.policy)) { self.live(key)? } else { None };
        let changes = match live {
            Some(live) if !self.is_foreign(last, key, live)? => self.merger(parsed, false).merge(Some(live)).changes,
            _ => Vec::new(),
        };
        let drift = changes.iter().filter(|change| change.origin == Origin::Outside && !change.is_stop());
        Ok(drift.map(|change| change.path.to_string()).collect())
    }

    /// Says why the job restarts, in place of listing the key as a field.
    pub(super) fn telling_of_restart(&self, mut plan: Plan) -> Plan {
        plan.changes.retain(|change| !change.is_restart());
        let reason = match self.policy.trigger {
            Trigger::Unknown => {
                let action = if matches!(plan.action, Action::Keep) { Action::Undecided } else { plan.action };
                return Plan { action, ..plan }.because(Cause::Edit).noting([Note::MayRestart]);
            }
            Trigger::Forced { .. } => Reason::Replaced,
            Trigger::Changed => Reason::Triggers,
            Trigger::Same => Reason::Undone,
        };
        let write = plan.action.write().filter(|write| write.changes().iter().any(Change::is_restart));
        let note = write.map(|write| Note::Restarts(reason, write.job().shape()));
        plan.noting(note)
    }
}
