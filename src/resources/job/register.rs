//! Writes a job with check-and-set, and makes good the races that Nomad's check lets through.

use std::time::{Duration, Instant};

use super::{
    compare::Comparer,
    source::{self, Previous},
};
use crate::{
    error::{Error, Result},
    job::{
        apply,
        diff::{Race, check_race, find_written, nomad_warnings},
    },
    nomad,
};

/// The most that a write waits for one that may have crossed it.
const LONGEST_SETTLING: Duration = Duration::from_secs(1);

pub enum CasResult {
    /// With the `JobModifyIndex` of the reply.
    Landed(u64),
    /// The reply was lost, and the job has moved since, but no version that Nomad still has is ours.
    Unsure,
    /// Another writer came first, and nothing was written.
    Beaten,
}

impl Comparer<'_> {
    /// Registers `job` over the version at `index`. If a reply is lost, it looks before it writes again: an identical
    /// register can make a version, and a version reruns a batch job.
    pub async fn register(&self, job: &nomad::Job, index: u64) -> Result<CasResult> {
        let (nomad, job) = (&self.cx.nomad, self.with_tokens(job));
        let (mut pauses, mut may_have_landed) = (nomad::pauses(), false);
        loop {
            let sent = Instant::now();
            let error = match nomad.register_job(&self.key, &self.registration(&job), index).await {
                Ok(reply) => {
                    self.pass_on(&reply.warnings);
                    // A write that passed the index check together with ours may still be in Raft's queue, and so not
                    // yet in the history. Our own write shows how long that takes. A cancelled run goes on at once.
                    if index != 0 {
                        let _ = nomad.pause((2 * sent.elapsed()).min(LONGEST_SETTLING)).await;
                    }
                    return Ok(CasResult::Landed(reply.job_modify_index));
                }
                Err(nomad::Error::Conflict) => {
                    return if may_have_landed { self.look_for(&job, index).await } else { Ok(CasResult::Beaten) };
                }
                Err(error) if error.is_uncertain() => error,
                Err(error) if may_have_landed && error.is_transient() => return Err(unclear(error)),
                Err(error) => return Err(error.into()),
            };
            may_have_landed = true;
            // A cancelled run still looks, so that a job which did land reaches the state.
            let may_go_on = match pauses.next() {
                Some(pause) => nomad.pause(pause).await.is_ok(),
                None => false,
            };
            if nomad.job(&self.key).await.map_err(unclear)?.map_or(0, |live| live.modify_index()) != index {
                return self.look_for(&job, index).await;
            }
            if !may_go_on {
                return Err(error.into());
            }
        }
    }

    /// A write whose reply was lost may have crossed another like any other, so it has to be found in the history.
    async fn look_for(&self, job: &nomad::Job, index: u64) -> Result<CasResult> {
        let versions = self.cx.nomad.job_versions(&self.key).await.map_err(unclear)?;
        Ok(find_written(job, index, &versions).map_or(CasResult::Unsure, |ours| CasResult::Landed(ours.modify_index())))
    }

    /// Looks in the version history for a write that crossed ours, and merges the two. `read` is the job that ours was
    /// made from. Returns the version that holds the program's job, if the history still has it.
    pub async fn mend_races(&self, mut read: Option<nomad::Job>, mut written: u64) -> Result<Option<nomad::Job>> {
        // Nomad keeps six versions, and a busy job may push out the ones that matter while a repair is being beaten.
        let mut versions: Vec<nomad::Job> = Vec::new();
        for pause in nomad::pauses() {
            let kept = self.cx.nomad.job_versions(&self.key).await?;
            versions.retain(|seen| kept.iter().all(|version| version.modify_index() != seen.modify_index()));
            versions.extend(kept);
            let Race::MergeAgain { from, current } = check_race(read.as_ref(), written, &versions) else {
                return Ok(versions.into_iter().find(|version| version.modify_index() == written));
            };
            let merged = self.decide(Some(&from));
            if !merged.would_alter(&current) {
                return Ok(Some(current));
            }
            // If this loses too, the history has more to tell, and is judged from the same starting point.
            match self.register(&merged.job, current.modify_index()).await? {
                CasResult::Landed(index) => (read, written) = (Some(current), index),
                CasResult::Beaten | CasResult::Unsure => self.cx.nomad.pause(pause).await?,
            }
        }
        Err(Error::new(
            "its write crossed another, and other writers kept coming before the one that would merge the two",
        )
        .hint("pause whatever else writes this job, look in `nomad job history -p` for what was undone, and run again"))
    }

    /// Runs a job anew that has finished, or that Nomad has given up on. `None` if another writer came first.
    pub async fn restart(&self, live: &nomad::Job, job: &nomad::Job) -> Result<Option<nomad::Job>> {
        let register = |index| async move {
            match self.register(job, index).await? {
                CasResult::Landed(written) if index == live.modify_index() => {
                    self.mend_races(Some(live.clone()), written).await.map(drop)
                }
                // After a purge, or a version of our own making, there was nothing of anyone else's to read.
                CasResult::Landed(_) => Ok(()),
                CasResult::Unsure if self.is_live().await? => Ok(()),
                CasResult::Unsure | CasResult::Beaten => Err(Error::from(nomad::Error::Conflict)),
            }
        };
        match apply::restart(&self.cx.nomad, live, register).await {
            Ok(restarted) => {
                restarted.warning.iter().for_each(|warning| self.cx.warn(format_args!("{} {warning}", self.key)));
                Ok(Some(restarted.job))
            }
            Err(error) if matches!(error.nomad(), Some(nomad::Error::Conflict)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the cluster holds the program's job, whoever wrote it.
    async fn is_live(&self) -> Result<bool> {
        let live = self.cx.nomad.job(&self.key).await?;
        Ok(live.is_some_and(|live| self.decide(Some(&live)).changes.is_empty()))
    }

    /// Before an update, Diff has shown the same warnings from the plan.
    fn pass_on(&self, warnings: &str) {
        if matches!(self.previous, Previous::None) {
            for warning in nomad_warnings(warnings, source::is_secret(self.cx)) {
                self.cx.warn(format_args!("{}: {warning}", self.key));
            }
        }
    }
}

/// The reply to a register was lost, and then so was the cluster.
fn unclear(cause: nomad::Error) -> Error {
    Error::from(cause).hint(
        "it is unclear whether Nomad has registered it; once the cluster is back, run the same program again, which \
         finds out and writes nothing twice",
    )
}

pub fn outrun() -> Error {
    Error::new("other writers kept changing it, every time before our write went through")
        .hint("pause whatever else writes this job, and run again")
}
