//! Stops and purges a job without harm to the server.
//!
//! Nomad 1.11.3 crashes if a job is purged while its scheduler is placing allocations for it. The evaluations of one
//! job run one at a time, and those that see it stopped place nothing. So a purge is safe after a stop whose own
//! evaluation has ended, whatever dying allocations and reschedule timers set off afterwards.

use std::time::{Duration, Instant};

use serde::{Deserialize, de::DeserializeOwned};

use super::observe::list;
use crate::nomad::JobKey;
use crate::nomad::{self, Client, Error, Request};
use crate::nomad::{Allocation, Evaluation};

/// An evaluation takes milliseconds, unless the scheduler is paused or far behind.
const PATIENCE: Duration = Duration::from_secs(120);
/// Nomad's default for the longest `kill_timeout`. The tasks on a node that is down never report their end.
const LONGEST_EXIT: Duration = Duration::from_secs(30);
const BLOCK: Duration = Duration::from_secs(5);
const PACE: Duration = Duration::from_millis(20);

/// Waits until none of the job's evaluations is queued or running. One that Nomad holds back for later, such as the
/// timer of a reschedule delay, doesn't count: it may be an hour away, and stopping the job doesn't cancel it.
pub async fn settle(nomad: &Client, key: &JobKey) -> Result<(), Error> {
    let is_due = |each: &Evaluation| each.job_id == key.id && each.is_due();
    let evaluations = list_until_none(nomad, Request::read_job(key, Some("evaluations")), is_due, PATIENCE).await?;
    if evaluations.iter().any(is_due) { Err(Error::Unscheduled) } else { Ok(()) }
}

/// Follows a list until none of its items `is_awaited`, or `patience` has run out. Returns it as it was last seen.
async fn list_until_none<T: DeserializeOwned>(
    nomad: &Client,
    mut request: Request,
    is_awaited: impl Fn(&T) -> bool,
    patience: Duration,
) -> Result<Vec<T>, Error> {
    let began = Instant::now();
    loop {
        let (items, index) = list(nomad, request.clone()).await?;
        if !items.iter().any(&is_awaited) || began.elapsed() > patience {
            return Ok(items);
        }
        nomad.pause(PACE).await?;
        request = request.blocking(index, BLOCK);
    }
}

/// Stops a job, and with `purge` removes it. A job that is stopped already gets no new version, and one that is gone is
/// no error, so this can be repeated after any failure. The tasks may outlive the call by their `kill_timeout`.
pub async fn stop(nomad: &Client, key: &JobKey, purge: bool) -> Result<(), Error> {
    let Some(job) = nomad.job(key).await? else { return Ok(()) };
    let delete = Request::delete(["job", key.id.as_str()]).at(key).needs("submit-job");
    if !job.is_stopped() {
        deregister(nomad, key, delete.clone().once()).await?;
    }
    if purge {
        settle(nomad, key).await?;
        nomad.remove(delete.query("purge", true)).await?;
    }
    // The evaluation of a stop goes to the service scheduler, whatever the job's type, and would place the allocations
    // of a job that is registered next under this ID. But the job is stopped, whether or not we see that end.
    match settle(nomad, key).await {
        Err(Error::Unscheduled | Error::Cancelled) => Ok(()),
        other => other,
    }
}

/// Gives the tasks of a purged job time to end, before one of another `kind` takes its ID.
///
/// Older servers, such as 1.6, keep such allocations, and evaluate the ID with the old type's scheduler as each one ends.
/// If the new job is there by then, that evaluation fails again and again.
pub async fn outlast_predecessor(nomad: &Client, key: &JobKey, kind: &str) -> Result<(), Error> {
    let is_old = |each: &Allocation| each.job_type != kind;
    let lingers = |each: &Allocation| is_old(each) && !each.has_ended();
    let allocations =
        list_until_none(nomad, Request::read_job(key, Some("allocations")), lingers, LONGEST_EXIT).await?;
    if allocations.iter().any(is_old) { settle(nomad, key).await } else { Ok(()) }
}

/// Each stop makes a version, even of a stopped job, so a lost reply means looking.
async fn deregister(nomad: &Client, key: &JobKey, request: Request) -> Result<(), Error> {
    let mut pauses = nomad::pauses();
    loop {
        let error = match nomad.remove(request.clone()).await {
            Err(error) if error.is_uncertain() => error,
            outcome => return outcome,
        };
        nomad.pause(pauses.next().ok_or(error)?).await?;
        if nomad.job(key).await?.is_none_or(|job| job.is_stopped()) {
            return Ok(());
        }
    }
}

/// Clears the way for a namespace to be deleted, if all that is left in it are jobs that have ended or were stopped.
///
/// A job that was stopped during a reschedule delay stays `pending` until the delay is over, up to an hour later, and
/// Nomad refuses to delete its namespace until then. Only a purge ends that, and the record would be of no use anyway.
pub async fn purge_lingering(nomad: &Client, namespace: &str) -> Result<(), Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed {
        #[serde(rename = "ID")]
        id: String,
        status: String,
        stop: bool,
    }
    let mut jobs: Vec<Listed> = nomad.list(Request::get(["jobs"]).namespace(namespace).needs("list-jobs")).await?;
    jobs.retain(|job| job.status != "dead");
    if jobs.iter().all(|job| job.stop) {
        for job in jobs.into_iter().filter(|job| job.status == "pending") {
            stop(nomad, &JobKey { region: None, namespace: namespace.to_owned(), id: job.id }, true).await?;
        }
    }
    Ok(())
}
