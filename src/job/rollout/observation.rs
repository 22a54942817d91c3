//! What a verdict is made from.

use serde::Deserialize;

use crate::nomad::{Allocation, Deployment, Evaluation, Job};

/// One look at a job.
///
/// Nomad has no single read for this, so the parts must be read **in the order of these fields**. Then an evaluation
/// that is no longer pending has left its marks on the rest, and a deployment cancelled by a newer version comes with
/// that version. A failure is certain only if the evaluations are still the same after the last read.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Observation {
    pub evaluations: Vec<Evaluation>,
    pub deployments: Vec<Deployment>,
    pub allocations: Vec<Allocation>,
    pub job: Option<Job>,
}

impl Observation {
    /// The deployment of this very version of the job. An evaluation's `DeploymentID` may name that of another.
    pub fn deployment_of(&self, job: &Job) -> Option<&Deployment> {
        let created = job.number("CreateIndex");
        let ours = |each: &&Deployment| each.job_version == job.version() && each.job_create_index == created;
        self.deployments.iter().filter(ours).max_by_key(|each| each.create_index)
    }
}
