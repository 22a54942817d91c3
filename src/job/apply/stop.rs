//! Stops and purges a job without harm to the server.
//!
//! Nomad 1.11.3 crashes if a job is purged while its scheduler is placing allocations for it. The evaluations of one
//! job run one at a time, and those that see it stopped place nothing. So a purge is safe after a stop whose own
//! evaluation has ended, whatever dying allocations and reschedule timers set off afterwards.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::nomad::{
    Allocation, AllocationStatus, Blocking, Client, Error, Evaluation, Job, JobKey, JobStatus, OfJob, WaitError,
};

/// An evaluation takes milliseconds, unless the scheduler is paused or far behind.
const SCHEDULING_TIMEOUT: Duration = Duration::from_secs(120);
/// Nomad's default for the longest `kill_timeout`. The tasks on a node that is down never report their end.
const LONGEST_EXIT: Duration = Duration::from_secs(30);
const BLOCK: Duration = Duration::from_secs(5);
const PACE: Duration = Duration::from_millis(20);

/// Waits until none of the job's evaluations is queued or running. One that Nomad holds back for later, such as the
/// timer of a reschedule delay, doesn't count: it may be an hour away, and stopping the job doesn't cancel it.
pub(super) async fn settle(nomad: &Client, key: &JobKey) -> Result<(), Error> {
    let is_due = |each: &Evaluation| each.job_id == key.id && each.is_due();
    until_none(nomad, key, is_due, SCHEDULING_TIMEOUT).await?.map(drop).ok_or(Error::Unscheduled)
}

/// Follows one of the job's lists until none of its items `is_awaited`, and returns it. `None` if `timeout` has run out
/// first.
async fn until_none<T: OfJob>(
    nomad: &Client,
    key: &JobKey,
    is_awaited: impl Fn(&T) -> bool,
    timeout: Duration,
) -> Result<Option<Vec<T>>, Error> {
    let mut seen = nomad.job_list(key, None).await?;
    let deadline = Instant::now() + timeout;
    while seen.items.iter().any(&is_awaited) {
        let blocking = Some(Blocking { index: seen.index, wait: BLOCK });
        let news = async {
            sleep(PACE).await;
            nomad.job_list(key, blocking).await
        };
        match nomad.await_until(deadline, news).await {
            Ok(list) => seen = list?,
            Err(WaitError::TimedOut) => return Ok(None),
            Err(WaitError::Cancelled) => return Err(Error::Cancelled),
        }
    }
    Ok(Some(seen.items))
}

/// Stops a job that has just been read. One that is stopped already gets no new version, so this can be repeated after
/// any failure. The tasks may outlive the call by their `kill_timeout`.
pub async fn stop(nomad: &Client, key: &JobKey, job: &Job) -> Result<(), Error> {
    deregister(nomad, key, job).await?;
    settle_if_possible(nomad, key).await
}

/// Stops a job that has just been read, and removes it. Returns false, and leaves it, if someone else has written it in
/// between.
pub async fn purge(nomad: &Client, key: &JobKey, job: &Job) -> Result<bool, Error> {
    deregister(nomad, key, job).await?;
    settle(nomad, key).await?;
    match nomad.job(key).await? {
        Some(now) if !now.is_stop_of(job) => return Ok(false),
        Some(_) => nomad.purge_job(key, job).await?,
        None => {}
    }
    settle_if_possible(nomad, key).await.map(|()| true)
}

/// Each stop makes a version, even of a stopped job.
async fn deregister(nomad: &Client, key: &JobKey, job: &Job) -> Result<(), Error> {
    let is_stopped = || async { Ok(nomad.job(key).await?.is_none_or(|job| job.is_stopped()).then_some(())) };
    if job.is_stopped() { Ok(()) } else { nomad.write_once(|| nomad.stop_job(key, job), is_stopped).await }
}

/// The evaluation of a stop goes to the service scheduler, whatever the job's type, and would place the allocations of a
/// job that is registered next under this ID. But the job is stopped, whether or not we see that end.
async fn settle_if_possible(nomad: &Client, key: &JobKey) -> Result<(), Error> {
    match settle(nomad, key).await {
        Err(Error::Unscheduled | Error::Cancelled) => Ok(()),
        other => other,
    }
}

/// Waits until the tasks of a stopped job have exited, and returns whether they have. Allocations that are meant to run
/// belong to a job that someone has registered since, and a node that is cut off may never tell, so neither counts.
pub async fn await_exit(nomad: &Client, key: &JobKey, timeout: Duration) -> Result<bool, Error> {
    settle(nomad, key).await?;
    let is_exiting = |each: &Allocation| {
        matches!(each.client_status, AllocationStatus::Pending | AllocationStatus::Running) && !each.holds_a_place()
    };
    Ok(until_none(nomad, key, is_exiting, timeout).await?.is_some())
}

/// Gives the tasks of a purged job time to end, before one of another `kind` takes its ID. Returns whether Nomad still
/// has allocations of the same kind.
///
/// Older servers, such as 1.6, keep such allocations, and evaluate the ID with the old type's scheduler as each one ends.
/// If the new job is there by then, that evaluation fails again and again.
pub(super) async fn outlast_predecessor(nomad: &Client, key: &JobKey, kind: &str) -> Result<bool, Error> {
    let is_old = |each: &Allocation| each.job_type != kind;
    let lingers = |each: &Allocation| is_old(each) && !each.has_ended();
    let left = until_none(nomad, key, lingers, LONGEST_EXIT).await?;
    if left.as_ref().is_none_or(|allocations| allocations.iter().any(is_old)) {
        settle(nomad, key).await?;
    }
    Ok(!left.iter().flatten().all(is_old))
}

/// Clears the way for a namespace to be deleted, if all that is left in it are jobs that have ended or were stopped.
///
/// A job that was stopped during a reschedule delay stays `pending` until the delay is over, up to an hour later, and
/// Nomad refuses to delete its namespace until then. Only a purge ends that, and the record would be of no use anyway.
pub async fn purge_lingering(nomad: &Client, namespace: &str) -> Result<(), Error> {
    let mut jobs = nomad.jobs_in(namespace, None, "").await?;
    jobs.retain(|job| job.status != JobStatus::Dead);
    if jobs.iter().all(|job| job.stop) {
        for job in jobs.into_iter().filter(|job| job.status == JobStatus::Pending) {
            let key = JobKey { region: None, namespace: namespace.to_owned(), id: job.id };
            if let Some(job) = nomad.job(&key).await?.filter(Job::is_stopped) {
                purge(nomad, &key, &job).await?;
            }
        }
    }
    Ok(())
}
