//! What has become of the canaries that the last run left to be promoted.
//!
//! The job's `deploymentId` names their deployment. Once that has failed or was cancelled, nothing can be promoted by
//! it, so the job needs an update even if it equals the program.

use super::{LastApplied, Need, Planner, Step};
use crate::nomad::Deployment;

impl<'a> Planner<'a> {
    pub(super) fn canaries(&self, last: &LastApplied) -> Result<&'a [Deployment], Need> {
        self.observed.canaries.as_deref().ok_or_else(|| Need::Canaries(last.key.clone()))
    }

    pub(super) fn is_release_given_up(&self, last: &LastApplied, program_changed: bool) -> Result<bool, Need> {
        if !last.left_canaries || self.policy.detach || self.policy.step == Step::Refresh {
            return Ok(false);
        }
        let is_stored = |it: &&Deployment| it.id == last.deployment_id;
        if !program_changed {
            if self.policy.rules.ignores_modify_index() {
                return Ok(false);
            }
            if let Some(deployment) = self.canaries(last)?.iter().find(is_stored) {
                return Ok(!deployment.is_active());
            }
            if !self.has_never_been_stable(last)? {
                return Ok(false);
            }
        }
        // The next run may come long after Nomad has collected the deployment.
        let all = self.observed.deployments.as_ref().ok_or_else(|| Need::Deployments(last.key.clone()))?;
        Ok(all.iter().find(is_stored).is_none_or(|it| !it.is_active() && !it.is_successful()))
    }

    /// A successful deployment marks its version as stable, which moves the job's `ModifyIndex`. So the job list tells,
    /// with no further request, that the canaries' version is still live and has not succeeded.
    fn has_never_been_stable(&self, last: &LastApplied) -> Result<bool, Need> {
        let Some(index) = last.state.canaries_at else { return Ok(false) };
        Ok(self.stub(&last.key)?.is_some_and(|live| (live.job_modify_index, live.modify_index) == (index, index)))
    }
}
