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

use serde_json::{Value, json};

use super::observe::{key_of, list, look};
use super::stop::{settle, stop};
use crate::nomad::{self, Client, Error, Request};
use crate::nomad::{Job, JobKey};
use crate::{
    job::rollout::{self, Verdict},
    nomad::Allocation,
};

#[derive(Clone, Debug)]
pub struct Restarted {
    /// The live job afterwards, to wait for.
    pub job: Job,
    /// Set if Nomad did not run it after all, as the rest of a sentence about the job.
    pub warning: Option<String>,
}

/// Leaves Nomad holding the program's job and running it anew, whether or not that differs from `live`. The healthy
/// allocations of a service or system job keep running.
///
/// `register` writes the program's job with the index to enforce, 0 after a purge. It must write even if nothing
/// differs, and may be called twice.
pub async fn restart<F, E>(nomad: &Client, live: &Job, register: impl Fn(u64) -> F) -> Result<Restarted, E>
where
    F: Future<Output = Result<(), E>>,
    E: From<Error>,
{
    let (key, kind) = (key_of(live), live.shape().kind);
    if kind == "sysbatch" {
        stop(nomad, &key, true).await?;
        let leftovers = allocations(nomad, &key).await?;
        register(0).await?;
        let warning = if leftovers.is_empty() { None } else { warn_unless_placed(nomad, &key).await? };
        return Ok(Restarted { job: fetch(nomad, &key).await?, warning });
    }

    register(live.modify_index()).await?;
    let job = fetch(nomad, &key).await?;
    let is_new_version = job.version() != live.version();
    if kind == "service" {
        // A new version may replace the failed allocations by itself.
        settle(nomad, &key).await?;
        let stranded = rollout::stranded_groups(&job, &allocations(nomad, &key).await?);
        if stranded.iter().any(|(_, reschedules)| !reschedules) {
            let interim = allow_rescheduling(nomad, &key, &job).await?;
            let forced = force_reschedule(nomad, &key).await;
            register(interim.modify_index()).await?;
            forced?;
            return Ok(Restarted { job: fetch(nomad, &key).await?, warning: None });
        }
        if !stranded.is_empty() {
            force_reschedule(nomad, &key).await?;
        }
    }
    let needs_version = !is_new_version && (kind == "batch" || has_failed_deployment(nomad, &job).await?);
    let job = if needs_version { make_version(nomad, &key, job).await? } else { job };
    Ok(Restarted { job, warning: None })
}

async fn has_failed_deployment(nomad: &Client, job: &Job) -> Result<bool, Error> {
    Ok(match look(nomad, job, true).await? {
        Verdict::Failed(failure) => failure.findings.deployment.is_some_and(|each| each.status == "failed"),
        _ => false,
    })
}

/// Scales a group to the count that it has. A second scale would run a batch job twice, so a lost reply means looking.
async fn make_version(nomad: &Client, key: &JobKey, job: Job) -> Result<Job, Error> {
    let groups = job.0.get("TaskGroups").and_then(Value::as_array);
    let Some(group) = groups.and_then(|groups| groups.first()) else { return Ok(job) };
    let body = json!({
        "Target": { "Group": group.get("Name") },
        "Count": group.get("Count"),
        "Message": "run again by Pulumi",
        "JobModifyIndex": job.modify_index(),
    });
    write_once(nomad, key, &job, Request::put(["job", key.id.as_str(), "scale"], &body)).await
}

/// Registers a version that differs only in that its failed allocations can be rescheduled.
async fn allow_rescheduling(nomad: &Client, key: &JobKey, job: &Job) -> Result<Job, Error> {
    let body = json!({
        "Job": rollout::with_rescheduling(job),
        "EnforceIndex": true,
        "JobModifyIndex": job.modify_index(),
    });
    write_once(nomad, key, job, Request::put(["jobs"], &body)).await
}

/// Sends a write that makes one new version of `job`, and returns that.
async fn write_once(nomad: &Client, key: &JobKey, job: &Job, request: Request) -> Result<Job, Error> {
    let request = request.at(key).needs("submit-job").once();
    let (mut pauses, mut is_repeat) = (nomad::pauses(), false);
    loop {
        let error = match nomad.send(request.clone()).await {
            Ok(_) => return fetch(nomad, key).await,
            // A repeat may lose to an attempt that arrived late.
            Err(error) if error.is_uncertain() || (is_repeat && matches!(error, Error::Conflict)) => error,
            Err(error) => return Err(error),
        };
        nomad.pause(pauses.next().ok_or(error)?).await?;
        let now = fetch(nomad, key).await?;
        if now.version() != job.version() {
            return Ok(now);
        }
        is_repeat = true;
    }
}

/// Marks the failed allocations to be replaced without their delay. The mark outlasts a failed deployment, which
/// replaces nothing, so the next version finds it.
async fn force_reschedule(nomad: &Client, key: &JobKey) -> Result<(), Error> {
    let body = json!({ "JobID": key.id, "EvalOptions": { "ForceReschedule": true } });
    let request = Request::put(["job", key.id.as_str(), "evaluate"], &body);
    nomad.send(request.at(key).needs("submit-job")).await.map(drop)
}

/// Older servers, such as 1.6, keep a purged job's allocations, and take them for runs of the next job with that ID.
async fn warn_unless_placed(nomad: &Client, key: &JobKey) -> Result<Option<String>, Error> {
    const WARNING: &str = "did not run again: this version of Nomad remembers the last run until it is garbage \
                           collected; run `nomad system gc` first, or change one of the job's tasks";
    settle(nomad, key).await?;
    Ok(allocations(nomad, key).await?.is_empty().then(|| WARNING.to_owned()))
}

async fn fetch(nomad: &Client, key: &JobKey) -> Result<Job, Error> {
    nomad.json(Request::read_job(key, None)).await
}

async fn allocations(nomad: &Client, key: &JobKey) -> Result<Vec<Allocation>, Error> {
    Ok(list(nomad, Request::read_job(key, Some("allocations"))).await?.0)
}
