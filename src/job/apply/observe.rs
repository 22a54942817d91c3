//! Reads what a verdict needs.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use crate::nomad::{Client, Error, Request};
use crate::nomad::{Job, JobKey};
use crate::{
    job::rollout::{self, AutoRevert, Observation, Source, Verdict},
    nomad::{Deployment, Evaluation},
};

/// Looks share the client's connections with writes, and may take half of them however many jobs are waiting.
static LOOKS: Semaphore = Semaphore::const_new(6);

/// How a job stands now: healthy, still going, or given up on. That holds after garbage collection too, when a failure
/// shows only in the allocations that are missing.
pub async fn look(nomad: &Client, job: &Job, secret: bool) -> Result<Verdict, Error> {
    let mut observer = Observer::new(nomad, job, secret);
    loop {
        if let Some(verdict) = observer.look().await? {
            return Ok(verdict);
        }
    }
}

/// Whether Nomad reverted the version of `live` whose `JobModifyIndex` is `written`: see [`rollout::auto_revert`].
pub async fn auto_revert(nomad: &Client, live: &Job, written: Option<u64>) -> Result<Option<AutoRevert>, Error> {
    let (deployments, _) = list::<Deployment>(nomad, Request::read_job(&key_of(live), Some("deployments"))).await?;
    Ok(rollout::auto_revert(live, &deployments, written))
}

/// Keeps the last look at a job, to tell when there is something new.
pub(super) struct Observer<'a> {
    nomad: &'a Client,
    written: &'a Job,
    key: JobKey,
    secret: bool,
    seen: Observation,
    evaluations_index: u64,
    deployments_index: u64,
    allocations_index: u64,
}

impl<'a> Observer<'a> {
    pub fn new(nomad: &'a Client, written: &'a Job, secret: bool) -> Self {
        let (key, seen) = (key_of(written), Observation::default());
        Self { nomad, written, key, secret, seen, evaluations_index: 0, deployments_index: 0, allocations_index: 0 }
    }

    /// The verdict, or `None` if the scheduler acted between two reads and what looks like a failure may not be one.
    pub async fn look(&mut self) -> Result<Option<Verdict>, Error> {
        let _turn = LOOKS.acquire().await;
        let (nomad, key) = (self.nomad, &self.key);
        let (evaluations, evaluations_index) = list(nomad, Request::read_job(key, Some("evaluations"))).await?;
        let (deployments, deployments_index) = list(nomad, Request::read_job(key, Some("deployments"))).await?;
        let (allocations, allocations_index) = list(nomad, Request::read_job(key, Some("allocations"))).await?;
        // Every write to a job makes an evaluation, so the job, which is the largest read, is rarely needed.
        let job = match self.seen.job.take().filter(|_| evaluations == self.seen.evaluations) {
            Some(job) => Some(job),
            None => nomad.job(key).await?,
        };
        self.seen = Observation { evaluations, deployments, allocations, job };
        (self.evaluations_index, self.deployments_index, self.allocations_index) =
            (evaluations_index, deployments_index, allocations_index);

        let verdict = rollout::judge(self.written, &self.seen, self.secret);
        if matches!(verdict, Verdict::Failed(_)) {
            let (evaluations, _) = list::<Evaluation>(nomad, Request::read_job(key, Some("evaluations"))).await?;
            let is_ours = |each: &&Evaluation| each.job_id == key.id;
            let is_certain = evaluations.iter().filter(is_ours).eq(self.seen.evaluations.iter().filter(is_ours));
            return Ok(is_certain.then_some(verdict));
        }
        Ok(Some(verdict))
    }

    /// Whether `source` differs from the last look, after one blocking query of at most `wait`.
    pub async fn has_news(&mut self, source: Source, wait: Duration) -> Result<bool, Error> {
        let Self { nomad, key, seen, evaluations_index, deployments_index, allocations_index, .. } = self;
        let of = |part| Request::read_job(key, Some(part));
        match source {
            Source::Evaluations => differs(nomad, of("evaluations"), &seen.evaluations, evaluations_index, wait).await,
            Source::Deployments => differs(nomad, of("deployments"), &seen.deployments, deployments_index, wait).await,
            Source::Allocations => differs(nomad, of("allocations"), &seen.allocations, allocations_index, wait).await,
        }
    }
}

/// The index is that of the whole table and moves with other jobs too, so only the contents tell.
async fn differs<T: DeserializeOwned + PartialEq>(
    nomad: &Client,
    request: Request,
    known: &[T],
    index: &mut u64,
    wait: Duration,
) -> Result<bool, Error> {
    let (now, next) = list::<T>(nomad, request.blocking(*index, wait)).await?;
    *index = next;
    Ok(now != known)
}

/// A list and its index. A job that doesn't exist has empty lists.
pub(super) async fn list<T: DeserializeOwned>(nomad: &Client, request: Request) -> Result<(Vec<T>, u64), Error> {
    let (items, index) = nomad.indexed::<Option<Vec<T>>>(request).await?;
    Ok((items.unwrap_or_default(), index))
}

pub(super) fn key_of(live: &Job) -> JobKey {
    JobKey {
        region: live.region().map(str::to_owned),
        namespace: live.namespace().to_owned(),
        id: live.id().to_owned(),
    }
}
