//! What the state says of a job.

use super::{Job, Outputs};
use crate::{
    job::state::JobState,
    nomad::{JobKey, JobStub},
    provider::{Identity, Resource, Scope, Stored},
};

pub trait StoredJob {
    fn key(&self) -> JobKey;
    fn state(&self) -> JobState;
    /// The inputs that gave the job of the last run.
    fn last_run(&self) -> &Job;
    /// The job as the last write or refresh saw it.
    fn stub(&self) -> JobStub;
}

impl StoredJob for Stored<Job> {
    fn key(&self) -> JobKey {
        self.outputs.key(&self.id)
    }

    fn state(&self) -> JobState {
        JobState::parse(self.outputs.memo.as_deref())
    }

    fn last_run(&self) -> &Job {
        if self.state().is_unfinished() { &self.inputs } else { &self.declared }
    }

    fn stub(&self) -> JobStub {
        let outputs = &self.outputs;
        JobStub {
            job_modify_index: outputs.modify_index.parse().unwrap_or(0),
            submit_time: outputs.submit_time.parse().unwrap_or(0),
            create_index: outputs.create_index,
            modify_index: 0,
            is_stopped: outputs.stop,
            status: outputs.status.as_str().into(),
            running: None,
        }
    }
}

/// A multiregion job is one job in all of its regions.
pub fn identity(id: &str, outputs: &Outputs) -> Identity {
    let JobKey { region, namespace, id } = outputs.key(id);
    let is_multiregion = JobState::parse(outputs.memo.as_deref()).multiregion;
    let scope = if is_multiregion { Scope::Federation } else { Scope::Region(region) };
    Identity { noun: Job::NOUN.into(), name: id, namespace: Some(namespace), scope }
}
