//! What the state says of a job.

use super::{Job, Outputs, memo::Memo};
use crate::{
    nomad::{DEFAULT_NAMESPACE, JobKey, JobStub},
    provider::{Identity, Resource, Scope, Stored},
};

pub trait StoredJob {
    fn key(&self) -> JobKey;
    fn memo(&self) -> Memo;
    /// The inputs that gave the job of the last run.
    fn last_run(&self) -> &Job;
    /// The job as the last write or refresh saw it.
    fn glance(&self) -> JobStub;
}

impl StoredJob for Stored<Job> {
    fn key(&self) -> JobKey {
        key(&self.id, &self.outputs)
    }

    fn memo(&self) -> Memo {
        Memo::parse(self.outputs.memo.as_deref())
    }

    fn last_run(&self) -> &Job {
        if self.memo().failed { &self.inputs } else { &self.declared }
    }

    fn glance(&self) -> JobStub {
        let outputs = &self.outputs;
        JobStub {
            job_modify_index: outputs.modify_index.parse().unwrap_or(0),
            submit_time: outputs.submit_time.parse().unwrap_or(0),
            modify_index: 0,
            is_stopped: outputs.stop,
            is_dead: outputs.status == "dead",
        }
    }
}

pub fn key(id: &str, outputs: &Outputs) -> JobKey {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let namespace = given(&outputs.namespace).unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned());
    JobKey { region: given(&outputs.region), namespace, id: id.to_owned() }
}

pub fn identity(key: JobKey) -> Identity {
    Identity { noun: Job::NOUN.into(), name: key.id, namespace: Some(key.namespace), scope: Scope::Region(key.region) }
}
