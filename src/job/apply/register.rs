//! Writes a job with check-and-set, and makes good the races that Nomad's check lets through.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use crate::{
    error::{Error, Result},
    job::{
        diff::{Race, check_race, find_written, first_claim},
        plan::{Merger, Refusal, Writes},
    },
    nomad::{self, Client, Job, JobKey, RegisterOptions, Submission},
};

/// The most that a write waits for one that may have crossed it.
const LONGEST_SETTLING: Duration = Duration::from_secs(1);

/// Every register of a job takes this path, with the same options and tokens.
pub struct Registrar<'a> {
    pub(super) nomad: &'a Client,
    pub(super) key: &'a JobKey,
    options: RegisterOptions<'a>,
    submission: Option<Submission>,
    pub(super) merger: &'a Merger,
    pub(super) writes: Writes,
    pub(super) nomad_warnings: String,
    pub(super) warning: Option<String>,
}

pub enum CasResult<T> {
    Landed(T),
    /// The reply was lost, and the job has moved since, but no version that Nomad still has is ours.
    Unsure,
    /// Another writer came first, and nothing was written.
    Lost,
}

pub struct Landed {
    /// The version that holds the program's job, or the newest if the history doesn't show which that is.
    pub version: Arc<Job>,
    /// The newest version.
    pub live: Arc<Job>,
    /// Whether `version` is the very job that the plan gave.
    pub is_as_sent: bool,
}

impl<'a> Registrar<'a> {
    pub fn new(
        nomad: &'a Client,
        key: &'a JobKey,
        options: RegisterOptions<'a>,
        merger: &'a Merger,
        submission: Option<Submission>,
    ) -> Self {
        Self {
            nomad,
            key,
            options,
            submission,
            merger,
            writes: Writes::None,
            nomad_warnings: String::new(),
            warning: None,
        }
    }

    /// Registers `job` over the version that was `read`, and mends whatever that write has crossed.
    pub(super) async fn write(&mut self, job: &Job, read: Option<&Job>, yields: bool) -> Result<CasResult<Landed>> {
        Ok(match self.register(job, read.map_or(0, Job::modify_index)).await? {
            CasResult::Landed(index) => CasResult::Landed(self.mend_races(read, index, yields).await?),
            CasResult::Unsure => CasResult::Unsure,
            CasResult::Lost => CasResult::Lost,
        })
    }

    /// Registers `job` over the version at `index`, and gives the `JobModifyIndex` of the reply. If a reply is lost, it
    /// looks before it writes again: an identical register can make a version, and a version reruns a batch job.
    pub(super) async fn register(&mut self, job: &Job, index: u64) -> Result<CasResult<u64>> {
        let (nomad, key, options, submission) = (self.nomad, self.key, &self.options, &self.submission);
        let send = || async {
            let sent = Instant::now();
            let reply = nomad.register_job(key, job, submission.as_ref(), options, index).await?;
            // A write that passed the index check together with ours may still be in Raft's queue, and so not yet in
            // the history. Our own write shows how long that takes. A cancelled run goes on at once.
            if index != 0 {
                let _ = nomad.pause((2 * sent.elapsed()).min(LONGEST_SETTLING)).await;
            }
            Ok((Some(reply.job_modify_index), reply.warnings))
        };
        // A write whose reply was lost may have crossed another like any other, so it has to be found in the history.
        let was_reply_lost = AtomicBool::new(false);
        let look = || async {
            was_reply_lost.store(true, Ordering::Relaxed);
            if nomad.job(key).await?.map_or(0, |live| live.modify_index()) == index {
                return Ok(None);
            }
            let versions = nomad.job_versions(key, index).await?;
            Ok(Some((find_written(job, index, &versions).map(Job::modify_index), String::new())))
        };
        match nomad.write_once(send, look).await {
            Ok((Some(index), warnings)) => {
                (self.writes, self.nomad_warnings) = (Writes::Made, warnings);
                Ok(CasResult::Landed(index))
            }
            Ok((None, _)) => Ok(CasResult::Unsure),
            // The writer that came first may be our own first request, which was slow.
            Err(nomad::Error::Conflict) if was_reply_lost.into_inner() => Ok(CasResult::Unsure),
            Err(nomad::Error::Conflict) => Ok(CasResult::Lost),
            Err(nomad::Error::Unconfirmed(cause)) => {
                if self.writes == Writes::None {
                    self.writes = Writes::Unconfirmed;
                }
                Err(Error::from(*cause).hint(
                    "it is unclear whether Nomad has registered it; once the cluster is back, run the same program \
                     again, which finds out and writes nothing twice",
                ))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Looks in the version history for a write that crossed ours, and merges the two. `read` is the job that ours was
    /// made from.
    async fn mend_races(&mut self, read: Option<&Job>, mut written: u64, yields: bool) -> Result<Landed> {
        // Nomad keeps six versions, and a busy job may push out the ones that matter while a repair is being beaten.
        let mut versions: Vec<Job> = Vec::new();
        let mut repaired: Option<Job> = None;
        for pause in nomad::pauses() {
            let kept = self.nomad.job_versions(self.key, read.map_or(0, Job::modify_index).saturating_add(1)).await?;
            versions.retain(|seen| kept.iter().all(|version| version.modify_index() != seen.modify_index()));
            versions.extend(kept);
            let first = first_claim(read, written, &versions).filter(|_| yields && repaired.is_none());
            if let Some(first) = first.filter(|first| !self.merger.merge(Some(first)).changes.is_empty()) {
                return Err(self.give_way(first, written).await);
            }
            let Race::MergeAgain { from, current } = check_race(repaired.as_ref().or(read), written, &versions) else {
                return settled(versions, written, repaired.is_none());
            };
            let merged = self.merger.merge(Some(&from));
            if !merged.would_alter(&current) {
                let current = Arc::new(current);
                return Ok(Landed { version: Arc::clone(&current), live: current, is_as_sent: false });
            }
            // If this loses too, the history has more to tell, and is judged from the same starting point.
            match self.register(&merged.job, current.modify_index()).await? {
                CasResult::Landed(index) => (repaired, written) = (Some(current), index),
                CasResult::Lost | CasResult::Unsure => self.nomad.pause(pause).await?,
            }
        }
        Err(Error::new(
            "its write crossed another, and other writers kept coming before the one that would merge the two",
        )
        .hint("pause whatever else writes this job, look in `nomad job history -p` for what was undone, and run again"))
    }

    /// Another stack created a different job under the ID a moment before ours went through. Puts that job back, and
    /// returns the refusal that Create would have given. A later writer has seen the same, and does the same.
    async fn give_way(&mut self, first: &Job, written: u64) -> Error {
        self.writes = Writes::None;
        let (nomad, key) = (self.nomad, self.key);
        let restore = async {
            let Some(ours) = nomad.job(key).await?.filter(|live| live.modify_index() == written) else { return Ok(()) };
            let has_moved =
                || async { Ok(nomad.job(key).await?.is_none_or(|it| it.modify_index() != written).then_some(())) };
            nomad.write_once(|| nomad.revert_job(key, first.version(), ours.version()), has_moved).await
        };
        match restore.await {
            Ok(()) | Err(nomad::Error::Conflict) => Refusal::Taken.to_error(key),
            Err(error) => Error::new(format_args!(
                "someone else created a job with that ID at the same moment, and ours has overwritten it: {error}"
            ))
            .hint(format_args!(
                "put it back with `nomad job revert -namespace={} {} {}`",
                key.namespace,
                key.id,
                first.version()
            )),
        }
    }
}

fn settled(versions: Vec<Job>, written: u64, is_first_write: bool) -> Result<Landed> {
    let versions: Vec<Arc<Job>> = versions.into_iter().map(Arc::new).collect();
    let live = versions.iter().max_by_key(|version| version.modify_index());
    let live = live.ok_or_else(|| Error::new("it was purged right after it was registered").hint("run again"))?;
    let ours = versions.iter().find(|version| version.modify_index() == written);
    let version = Arc::clone(ours.unwrap_or(live));
    Ok(Landed { version, live: Arc::clone(live), is_as_sent: is_first_write && ours.is_some() })
}
