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
        if program_changed {
            // The old program may come back long after Nomad has collected the deployment.
            let all = self.observed.deployments.as_ref().ok_or_else(|| Need::Deployments(last.key.clone()))?;
            return Ok(all.iter().find(is_stored).is_none_or(|it| !it.is_active() && !it.is_successful()));
        }
        Ok(!self.policy.rules.ignores_modify_index()
            && self.canaries(last)?.iter().find(is_stored).is_some_and(|it| !it.is_active()))
    }
}
