//! Reads what a verdict needs.

use std::time::Duration;

use tokio::{sync::Semaphore, time::Instant};

use crate::{
    job::rollout::{self, Observation, Source, Verdict},
    nomad::{Blocking, Client, Error, Evaluation, Indexed, Job, JobKey, OfJob},
};

/// Looks share the client's connections with writes, and may take half of them however many jobs are waiting.
static LOOKS: Semaphore = Semaphore::const_new(6);

/// How long a look waits for the scheduler, which takes milliseconds unless it is paused or far behind.
const SCHEDULING: Duration = Duration::from_secs(5);
const PACE: Duration = Duration::from_millis(100);

/// How a job stands now: healthy, still going, or given up on. That holds after garbage collection too, when a failure
/// shows only in the allocations that are missing.
///
/// Any change to a node queues an evaluation of the jobs on it, and until that has run even a job that Nomad has given
/// up on seems to be going. So the look waits for it.
pub async fn look(nomad: &Client, key: &JobKey, job: &Job, secret: bool) -> Result<Verdict, Error> {
    let mut looker = Looker::new(nomad, key, job, secret);
    let deadline = Instant::now() + SCHEDULING;
    loop {
        let Some(verdict) = looker.look().await? else { continue };
        let is_queued = looker.seen.evaluations.iter().any(|each| each.job_id == key.id && each.is_due());
        if !(is_queued && matches!(verdict, Verdict::Going(_))) {
            return Ok(verdict);
        }
        loop {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(verdict) };
            nomad.pause(PACE).await?;
            if looker.has_news(Source::Evaluations, left).await? {
                break;
            }
        }
    }
}

/// Keeps the last look at a job, to tell when there is something new.
pub(super) struct Looker<'a> {
    nomad: &'a Client,
    written: &'a Job,
    key: &'a JobKey,
    secret: bool,
    seen: Observation,
    evaluations_index: u64,
    deployments_index: u64,
    allocations_index: u64,
}

impl<'a> Looker<'a> {
    pub fn new(nomad: &'a Client, key: &'a JobKey, written: &'a Job, secret: bool) -> Self {
        let seen = Observation::default();
        Self { nomad, written, key, secret, seen, evaluations_index: 0, deployments_index: 0, allocations_index: 0 }
    }

    /// The verdict, or `None` if the scheduler acted between two reads and what looks like a failure may not be one.
    pub async fn look(&mut self) -> Result<Option<Verdict>, Error> {
        let _turn = LOOKS.acquire().await;
        let (nomad, key) = (self.nomad, self.key);
        let Indexed { items: evaluations, index: evaluations_index } = nomad.job_list(key, None).await?;
        let Indexed { items: deployments, index: deployments_index } = nomad.job_list(key, None).await?;
        let Indexed { items: allocations, index: allocations_index } = nomad.job_list(key, None).await?;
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
            let evaluations: Vec<Evaluation> = nomad.job_list(key, None).await?.items;
            let is_ours = |each: &&Evaluation| each.job_id == key.id;
            let is_certain = evaluations.iter().filter(is_ours).eq(self.seen.evaluations.iter().filter(is_ours));
            return Ok(is_certain.then_some(verdict));
        }
        Ok(Some(verdict))
    }

    pub fn seen(&self) -> &Observation {
        &self.seen
    }

    /// Whether `source` differs from the last look, after one blocking query of at most `wait`.
    pub async fn has_news(&mut self, source: Source, wait: Duration) -> Result<bool, Error> {
        let Self { nomad, key, seen, evaluations_index, deployments_index, allocations_index, .. } = self;
        match source {
            Source::Evaluations => differs(nomad, key, &seen.evaluations, evaluations_index, wait).await,
            Source::Deployments => differs(nomad, key, &seen.deployments, deployments_index, wait).await,
            Source::Allocations => differs(nomad, key, &seen.allocations, allocations_index, wait).await,
        }
    }
}

/// The index is that of the whole table and moves with other jobs too, so only the contents tell.
async fn differs<T>(nomad: &Client, key: &JobKey, known: &[T], index: &mut u64, wait: Duration) -> Result<bool, Error>
where
    T: OfJob + PartialEq,
{
    let now = nomad.job_list::<T>(key, Some(Blocking { index: *index, wait })).await?;
    *index = now.index;
    Ok(now.items != known)
}
