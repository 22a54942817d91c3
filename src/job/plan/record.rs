//! What a refresh, or a write that has failed, leaves in the state.

use std::sync::Arc;

use super::{Action, Cause, LastApplied, Need, Note, Plan, Planner, Proof, Source, Writes};
use crate::nomad::Job;

/// What the Read of a refresh stores.
#[derive(Debug)]
pub enum Reading {
    /// The job list shows that the stored outputs are current.
    Current,
    Found(Arc<Job>, Option<Proof>),
    /// The job is gone, and stays in the state. The note would be lost otherwise, as the state gets the new address.
    Gone {
        drops_match: bool,
        note: Option<Note>,
    },
    Forget,
    /// Someone else's job must not get into the state, where a later run would take it for ours.
    Foreign,
}

impl Planner<'_> {
    pub fn read(&self, last: &LastApplied) -> Result<Reading, Need> {
        let (key, state) = (&last.key, &last.state);
        if !self.observed.live.contains_key(key) {
            let listed = self.observed.stub.ok_or_else(|| Need::Stub(key.clone()))?;
            let is_current = matches!(self.source, Source::AsLastRun(digest) if *digest == state.cache.digest);
            if is_current && !last.reads_allocations && state.cache.has_read(listed) {
                return Ok(Reading::Current);
            }
        }
        let live = self.live(key)?;
        let (proof, notes) = match self.observed.is_unparsable {
            _ if live.map_or(Ok(false), |live| self.is_taken_over(last, key, live))? => return Ok(Reading::Foreign),
            true if self.has_new_address(last) => return Ok(Reading::Foreign),
            true => (None, Vec::new()),
            false => match self.update(last)? {
                Plan { action: Action::Forget, .. } => return Ok(Reading::Forget),
                plan if plan.causes.contains(&Cause::Cluster) => return Ok(Reading::Foreign),
                plan => (plan.proof, plan.notes),
            },
        };
        Ok(match live {
            Some(live) => Reading::Found(Arc::clone(live), proof),
            None => Reading::Gone {
                // The outputs still say where it was last seen, which must not pass for a match.
                drops_match: state.is_unfinished() && !state.one_shot,
                note: notes.into_iter().find(|note| matches!(note, Note::NeverRanHere)),
            },
        })
    }
}

impl Plan {
    /// Whether the job goes into the state although the step has failed. A one-shot that may have been started does, or
    /// the next run could start it again once Nomad has collected it.
    pub fn is_stored_after(&self, writes: Writes, is_update: bool) -> bool {
        let is_one_shot = self.action.write().is_some_and(|write| write.job().shape().is_one_shot());
        writes == Writes::Made || (writes == Writes::Unconfirmed && is_update && self.waits && is_one_shot)
    }

    /// Whether the stored deployment is not this job's any more, so that nothing must be promoted by its ID.
    pub fn outdates_deployment(&self) -> bool {
        self.action.write().is_some() || self.causes.contains(&Cause::Rollout)
    }
}
