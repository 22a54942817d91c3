//! Makes Nomad run a job again that it has finished or given up on.
//!
//! Registering the same job again does next to nothing, and a changed meta key would restart healthy tasks and show as
//! drift. What works depends on the job's type:
//!
//! | Type | Runs again after |
//! | --- | --- |
//! | batch | a new version, which a scale to the same count makes |
//! | sysbatch | a purge: a new version reruns only the groups whose tasks changed |
//! | service | a forced reschedule of its failed allocations, and a new version if its deployment failed |
//! | system | any evaluation, and a new version if its deployment failed |

use std::sync::Arc;

use super::{
    register::{CasResult, Landed, Registrar},
    stop::{settle, stop},
};
use crate::{
    error::Result,
    job::{
        observe::look,
        plan::Write,
        rollout::{self, Verdict},
    },
    nomad::{self, Job},
};

impl Registrar<'_> {
    /// Leaves Nomad holding the job of `write` and running it anew, whether or not that differs from `live`. The healthy
    /// allocations of a service or system job keep running.
    pub(super) async fn restart(&mut self, live: &Job, write: &Write) -> Result<CasResult<Landed>> {
        let (nomad, key, kind) = (self.nomad, self.key, live.shape().kind);
        if kind == "sysbatch" {
            return self.purge_and_run(write).await;
        }
        let job = match self.write(write.job(), Some(live), write.yields).await? {
            CasResult::Landed(landed) => landed.live,
            CasResult::Unsure => match self.fetch().await? {
                // A register that changed nothing is in no history, but the job is the program's, whoever wrote it.
                job if self.merger.merge(Some(&job)).changes.is_empty() => Arc::new(job),
                _ => return Ok(CasResult::Lost),
            },
            CasResult::Lost => return Ok(CasResult::Lost),
        };
        if kind == "service" {
            // A new version may replace the failed allocations by itself.
            settle(nomad, key).await?;
            let stranded = rollout::stranded_groups(&job, &nomad.job_allocations(key, None).await?.items);
            if stranded.iter().any(|(_, reschedules)| !reschedules) {
                return self.reschedule_against_policy(&job, write).await;
            }
            if !stranded.is_empty() {
                nomad.force_reschedule(key).await?;
            }
        }
        let is_same_version = job.version() == live.version();
        let needs_version = is_same_version && (kind == "batch" || self.has_failed_deployment(&job).await?);
        let version = if needs_version { self.make_version(job).await } else { Ok(job) };
        match version {
            Ok(job) => Ok(CasResult::Landed(Landed { version: Arc::clone(&job), live: job, is_as_sent: false })),
            Err(nomad::Error::Conflict) => Ok(CasResult::Lost),
            Err(error) => Err(error.into()),
        }
    }

    /// Older servers, such as 1.6, keep a purged job's allocations, and take them for runs of the next job with that ID.
    async fn purge_and_run(&mut self, write: &Write) -> Result<CasResult<Landed>> {
        const WARNING: &str = "did not run again: this version of Nomad remembers the last run until it is garbage \
                               collected; run `nomad system gc` first, or change one of the job's tasks";
        let (nomad, key) = (self.nomad, self.key);
        stop(nomad, key, true).await?;
        let leftovers = nomad.job_allocations(key, None).await?.items;
        let written = self.write(write.job(), None, write.yields).await?;
        if !leftovers.is_empty() {
            settle(nomad, key).await?;
            self.warning = nomad.job_allocations(key, None).await?.items.is_empty().then(|| WARNING.to_owned());
        }
        Ok(written)
    }

    /// Goes by way of a version that differs only in that its failed allocations can be rescheduled.
    async fn reschedule_against_policy(&mut self, job: &Job, write: &Write) -> Result<CasResult<Landed>> {
        let CasResult::Landed(_) = self.register(&rollout::with_rescheduling(job), job.modify_index()).await? else {
            return Ok(CasResult::Lost);
        };
        let interim = self.fetch().await?;
        let forced = self.nomad.force_reschedule(self.key).await;
        let written = self.write(write.job(), Some(&interim), false).await?;
        forced?;
        Ok(written)
    }

    async fn has_failed_deployment(&self, job: &Job) -> Result<bool, nomad::Error> {
        Ok(match look(self.nomad, self.key, job, true).await? {
            Verdict::Failed(failure) => failure.findings.deployment.is_some_and(|each| each.status == nomad::DeploymentStatus::Failed),
            _ => false,
        })
    }

    /// Scales a group to the count that it has. A second scale would run a batch job twice.
    async fn make_version(&self, job: Arc<Job>) -> Result<Arc<Job>, nomad::Error> {
        let is_scaled = || async { Ok((self.fetch().await?.version() != job.version()).then_some(())) };
        self.nomad.write_once(|| self.nomad.scale_to_same_count(self.key, &job), is_scaled).await?;
        self.fetch().await.map(Arc::new)
    }

    async fn fetch(&self) -> Result<Job, nomad::Error> {
        self.nomad.job(self.key).await?.ok_or_else(|| nomad::Error::NotFound("the job has been purged".into()))
    }
}
