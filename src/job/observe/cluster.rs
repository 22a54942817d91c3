//! What a run has learned about a cluster's jobs, which the calls about all of them share.

use std::collections::HashMap;

use tokio::sync::Mutex;

use super::{ahead::ReadAhead, shared_watch::SharedWatches};
use crate::{
    list_cache::{ListCache, Purpose},
    nomad::{Client, Deployment, Job, JobKey, JobStub},
};

type Region = Option<String>;

#[derive(Default)]
pub struct Cluster {
    jobs: ListCache<Region, JobKey, JobStub>,
    /// The deployments that had not succeeded when this process first asked.
    deployments: Mutex<HashMap<Region, Vec<Deployment>>>,
    ahead: ReadAhead,
    pub(super) watches: SharedWatches,
}

impl Cluster {
    /// `None` says nothing about the job: the stack may be small, or the token unable to list it.
    pub async fn listed_job(&self, nomad: &Client, key: &JobKey, purpose: Purpose) -> Option<JobStub> {
        let fetch = nomad.job_stubs(key.region.as_deref());
        self.jobs.entry((key.region.clone(), key.clone()), purpose, true, fetch).await
    }

    /// A job that the list shows as `listed`, if it was read ahead. `matched_at` is the index in its state.
    pub(super) async fn read_ahead(
        &self,
        nomad: &Client,
        key: &JobKey,
        listed: JobStub,
        matched_at: u64,
    ) -> Option<Job> {
        let has_moved = |other: &JobKey, stub: &JobStub| {
            other.namespace == key.namespace && stub.job_modify_index > matched_at.max(stub.create_index)
        };
        self.ahead.job(nomad, key, listed, self.jobs.unasked(&key.region, has_moved).await).await
    }

    /// The job's deployments that have not succeeded. One request serves all jobs, and if it fails there are none.
    pub(super) async fn unsuccessful_deployments(&self, nomad: &Client, key: &JobKey) -> Vec<Deployment> {
        let mut regions = self.deployments.lock().await;
        if !regions.contains_key(&key.region) {
            regions.insert(key.region.clone(), nomad.unsuccessful_deployments(key.region.as_deref()).await);
        }
        let all = regions.get(&key.region).into_iter().flatten();
        all.filter(|it| it.job_id == key.id && it.namespace == key.namespace).cloned().collect()
    }
}
