//! Makes Nomad run a job again, by the [`remedies`] that the plan gives.

use std::sync::Arc;

use super::{
    register::{CasResult, Landed, Registrar},
    stop::{outlast_predecessor, purge, settle},
};
use crate::{
    error::Result,
    job::{
        plan::{Remedy, Write, remedies},
        rollout::Observation,
    },
    nomad::{self, Allocation, Job},
};

impl Registrar<'_> {
    /// Leaves Nomad holding the job of `write` and running it anew, whether or not that differs from `live`. The healthy
    /// allocations of a service or system job keep running.
    pub(super) async fn restart(&mut self, live: &Job, write: &Write) -> Result<CasResult<Landed>> {
        let (nomad, key) = (self.nomad, self.key);
        let mut job = match self.write(write.job(), Some(live), write.yields).await? {
            CasResult::Landed(landed) => landed.live,
            CasResult::Unsure => match self.fetch().await? {
                // A register that changed nothing is in no history, but the job is the program's, whoever wrote it.
                job if self.merger.merge(Some(&job)).changes.is_empty() => Arc::new(job),
                _ => return Ok(CasResult::Lost),
            },
            CasResult::Lost => return Ok(CasResult::Lost),
        };
        let mut steps = remedies(live, &job, None);
        if steps.is_none() {
            settle(nomad, key).await?;
            let deployments = nomad.job_list(key, None).await?.items;
            let allocations = nomad.job_list(key, None).await?.items;
            steps = remedies(live, &job, Some(&Observation { deployments, allocations, ..Observation::default() }));
        }
        for remedy in steps.into_iter().flatten() {
            match remedy {
                Remedy::Reschedule => nomad.force_reschedule(key).await?,
                Remedy::RescheduleThrough(interim) => return self.reschedule_through(&interim, write).await,
                Remedy::NewVersion => match self.make_version(&job).await {
                    Err(nomad::Error::Conflict) => return Ok(CasResult::Lost),
                    made => job = Arc::new(made?),
                },
            }
        }
        Ok(CasResult::Landed(Landed { version: Arc::clone(&job), live: job, is_as_sent: false }))
    }

    /// Older servers, such as 1.6, keep a purged job's allocations, and take them for runs of the next job with that ID.
    pub(super) async fn purge_and_register(&mut self, live: &Job, write: &Write) -> Result<CasResult<Landed>> {
        const WARNING: &str = "did not run again: this version of Nomad remembers the last run until it is garbage \
                               collected; run `nomad system gc` first, or change one of the job's tasks";
        let (nomad, key) = (self.nomad, self.key);
        if !purge(nomad, key, live).await? {
            return Ok(CasResult::Lost);
        }
        let has_earlier_runs = outlast_predecessor(nomad, key, &write.job().shape().kind).await?;
        let written = self.write(write.job(), None, write.yields).await?;
        if has_earlier_runs && write.job().shape().is_one_shot() {
            settle(nomad, key).await?;
            let allocations: Vec<Allocation> = nomad.job_list(key, None).await?.items;
            self.warning = allocations.is_empty().then(|| WARNING.to_owned());
        }
        Ok(written)
    }

    async fn reschedule_through(&mut self, interim: &Job, write: &Write) -> Result<CasResult<Landed>> {
        let CasResult::Landed(_) = self.register(interim, interim.modify_index()).await? else {
            return Ok(CasResult::Lost);
        };
        let interim = self.fetch().await?;
        let forced = self.nomad.force_reschedule(self.key).await;
        let written = self.write(write.job(), Some(&interim), false).await?;
        forced?;
        Ok(written)
    }

    /// Scales a group to the count that it has. A second scale would run a batch job twice.
    async fn make_version(&self, job: &Job) -> Result<Job, nomad::Error> {
        let is_scaled = || async { Ok((self.fetch().await?.version() != job.version()).then_some(())) };
        self.nomad.write_once(|| self.nomad.scale_to_same_count(self.key, job), is_scaled).await?;
        self.fetch().await
    }

    async fn fetch(&self) -> Result<Job, nomad::Error> {
        self.nomad.job(self.key).await?.ok_or_else(|| nomad::Error::NotFound("the job has been purged".into()))
    }
}
