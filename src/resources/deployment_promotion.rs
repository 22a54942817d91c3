//! `DeploymentPromotion`.
//!
//! A step that fails stores nothing, so the next run starts over. That is safe because each stage looks before it acts.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::join;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    error::{Error, Result},
    job::rollout::{Promotion, group_names, promote_command},
    nomad::{self, Client, Deployment, DeploymentStatus, Job, JobKey, WaitError},
    property::Object,
    provider::{Context, Identity, Resource, State, Stored, Written, operations::RolloutWait},
    schema,
    units::is_uuid,
};

/// Promotes the canaries of a job's deployment, and waits until the rest of the rollout is healthy.
///
/// Whatever it depends on is the gate: while a smoke test fails, nothing is promoted. A deployment with nothing to
/// promote, such as a job's first, is a success. Deleting this resource undoes nothing, and it cannot be imported.
///
/// ```yaml
/// resources:
///   web:
///     type: nomad:Job
///     properties:
///       detach: false
///       jobspec: |
///         job "canaries" {
///           update {
///             canary           = 1
///             min_healthy_time = "1s"
///           }
///           group "web" {
///             task "app" {
///               driver = "raw_exec"
///               config {
///                 command = "/bin/sleep"
///                 args    = ["3600"]
///               }
///             }
///           }
///         }
///   promotion:
///     type: nomad:DeploymentPromotion
///     properties:
///       deploymentId: ${web.deploymentId}
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeploymentPromotion {
    /// The `deploymentId` output of a `Job` that has `detach: false`.
    deployment_id: String,
    /// The groups to promote. All of them, if this is left out.
    #[serde(default)]
    groups: BTreeSet<String>,
    /// Promotes nothing, and waits for a person to do it.
    #[serde(default)]
    manual: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("volatile" = true))]
pub struct Promoted {
    /// The deployment's status when the wait ended: `successful`, `running` if other groups still await promotion,
    /// or `cancelled` if the job was stopped first.
    /// Empty if the job had no deployment.
    status: String,
}

impl Resource for DeploymentPromotion {
    const TOKEN: &str = "nomad:index/deploymentPromotion:DeploymentPromotion";
    const NOUN: &str = "promotion";
    type Outputs = Promoted;

    fn intended(&self, cx: &Context) -> Identity {
        Self::identity(cx.name(), self, &Promoted::default())
    }

    fn validate(&self) -> Result<()> {
        if self.deployment_id.is_empty() || is_uuid(&self.deployment_id) {
            return Ok(());
        }
        Err(Error::new("`deploymentId` is not a UUID").hint("use the `deploymentId` output of the `Job`"))
    }

    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        if cx.is_unknown("deploymentId") || cx.is_unknown("groups") {
            return Ok(Object::new());
        }
        if let Some(outputs) = self.without_looking(cx, stored) {
            return Ok(schema::encode(&outputs));
        }
        match self.find(cx).await {
            Ok(target) if target.is_stopped => target.warn_of_stop(cx),
            Ok(Target { key, deployment, .. }) => match Promotion::of(&deployment, &self.groups) {
                Promotion::Pending(groups) if self.manual => {
                    cx.info(format_args!("{key}: the run will wait for a person to promote {}", listed(&groups)));
                }
                Promotion::Pending(groups) => cx.info(format_args!("{key}: {} will be promoted", listed(&groups))),
                Promotion::Failed | Promotion::Cancelled => return Err(ended(&key, &deployment)),
                Promotion::RollingOut | Promotion::Successful => {}
            },
            // The same stack may be what builds the cluster, and a token for previews may lack the right.
            Err(error) if error.nomad().is_some() => {}
            Err(error) => return Err(error),
        }
        Ok(Object::new())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, _: Option<&Value>) -> Result<Written<Self>> {
        let outputs = match self.without_looking(cx, stored) {
            Some(outputs) => outputs,
            None => {
                let target = self.find(cx).await?;
                let status = self.promote(cx, &target).await.map_err(|error| cannot_promote(&target.key, error))?;
                Promoted { status }
            }
        };
        Ok(Written::State(State::new(stored.map_or(cx.name(), |stored| &stored.id), self.clone(), outputs)))
    }

    /// A promotion has happened, whatever becomes of the deployment, so a refresh has nothing to ask.
    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let stored = stored.filter(|_| cx.is_refresh).ok_or_else(|| {
            Error::new("a promotion cannot be imported or looked up")
                .hint("declare it; a deployment that has succeeded already is left as it is")
        })?;
        Ok(Some(State::new(id, stored.inputs.clone(), stored.outputs.clone())))
    }

    async fn delete(_: &Context, _: &Stored<Self>) -> Result<()> {
        Ok(())
    }
}

/// A deployment, and the version of the job that it rolls out if Nomad still keeps that.
struct Target {
    key: JobKey,
    deployment: Deployment,
    job: Option<Job>,
    /// The job has been stopped, and the deployment had not succeeded by then.
    is_stopped: bool,
}

impl Target {
    /// The `Job` leaves a stopped job as it is, so an error here would fail every run until someone starts it.
    fn warn_of_stop(&self, cx: &Context) {
        cx.warn(format_args!("{} has been stopped, so nothing is promoted", self.key));
    }
}

impl DeploymentPromotion {
    /// The outputs, if there is no deployment or the state says that it has succeeded. Nomad may have collected it since.
    fn without_looking(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Option<Promoted> {
        if self.deployment_id.is_empty() {
            cx.warn(
                "`deploymentId` is empty, so nothing is promoted\n\n\
                 hint: a `Job` has one only if it sets `detach: false`, and Nomad has made a deployment for it",
            );
            return Some(Promoted::default());
        }
        let is_done = |stored: &&Stored<Self>| {
            stored.inputs.deployment_id == self.deployment_id && stored.outputs.status == "successful"
        };
        stored.filter(is_done).map(|stored| stored.outputs.clone())
    }

    async fn find(&self, cx: &Context) -> Result<Target> {
        let id = &self.deployment_id;
        let key = cx.nomad.job_of_deployment(id).await?.ok_or_else(|| {
            Error::new(format_args!("Nomad has no deployment `{id}` that the token may read")).hint(
                "the token needs `read-job` on the job's namespace; if Nomad has collected the deployment, deploy a new \
                 version of the job",
            )
        })?;
        let deployment = cx.nomad.deployment(&key, id).await?;
        let is_deployed = |job: &Job| {
            (job.version(), job.number("CreateIndex")) == (deployment.job_version, deployment.job_create_index)
        };
        let versions = cx.nomad.job_versions(&key, 0).await?;
        let is_stopped =
            !deployment.is_successful() && versions.iter().max_by_key(|job| job.version()).is_some_and(Job::is_stopped);
        let job = versions.into_iter().find(is_deployed);
        if let Some(known) = job.as_ref().map(group_names)
            && let Some(unknown) = self.groups.iter().find(|group| !known.contains(&group.as_str()))
        {
            let error = Error::new(format_args!("it has no group `{unknown}`"));
            return Err(cannot_promote(
                &key,
                error.hint(format_args!("set `groups` to some of `{}`", known.join("`, `"))),
            ));
        }
        Ok(Target { key, deployment, job, is_stopped })
    }

    /// Returns the deployment's status in the end.
    async fn promote(&self, cx: &Context, target: &Target) -> Result<String> {
        let Target { key, deployment, job, is_stopped } = target;
        if *is_stopped {
            target.warn_of_stop(cx);
            return Ok(DeploymentStatus::Cancelled.to_string());
        }
        let job = match (Promotion::of(deployment, &self.groups), job) {
            (Promotion::Successful, _) => return Ok(deployment.status.to_string()),
            (Promotion::Cancelled, _) | (_, None) => return Err(ended(key, deployment)),
            // The wait finds a failed deployment at its first look, and says why it failed.
            (_, Some(job)) => job,
        };
        let wait = RolloutWait::on_behalf_of(cx, key, key, cx.is_secret("deploymentId"));
        // Nomad refuses to promote a canary that is not healthy yet.
        wait.until_healthy(job).await?;
        let deployment = cx.nomad.deployment(key, &self.deployment_id).await?;
        let mut promotion = Awaited { nomad: &cx.nomad, key, groups: &self.groups, seen: deployment };
        match Promotion::of(&promotion.seen, &self.groups) {
            Promotion::Pending(groups) if self.manual => promotion.await_person(cx, &groups, wait.time_left()).await?,
            Promotion::Pending(groups) => promotion.send(&groups).await?,
            _ => {}
        }
        let health = wait.until_healthy(job).await?;
        health.note.iter().for_each(|note| cx.info(format_args!("{key}: {note}")));
        Ok(health.deployment.map(|deployment| deployment.status.to_string()).unwrap_or_default())
    }
}

/// The condition that none of `groups` awaits promotion any more. A deployment that has ended meets it too.
struct Awaited<'a> {
    nomad: &'a Client,
    key: &'a JobKey,
    groups: &'a BTreeSet<String>,
    seen: Deployment,
}

impl Awaited<'_> {
    fn is_met(&self, deployment: &Deployment) -> bool {
        !matches!(Promotion::of(deployment, self.groups), Promotion::Pending(_))
    }

    async fn send(&self, groups: &[String]) -> Result<(), nomad::Error> {
        let (nomad, key, id) = (self.nomad, self.key, &self.seen.id);
        let look = || async { Ok(self.is_met(&nomad.deployment(key, id).await?).then_some(())) };
        match nomad.write_once(|| nomad.promote_deployment(key, id, groups), look).await {
            // Someone else may have promoted or ended it since we looked, and Nomad refuses a deployment that has ended.
            Err(error @ (nomad::Error::Rejected { .. } | nomad::Error::Server { .. })) => look().await?.ok_or(error),
            outcome => outcome,
        }
    }

    async fn await_person(&mut self, cx: &Context, groups: &[String], timeout: Duration) -> Result<()> {
        let command = promote_command(self.key, &self.seen.id, self.groups);
        cx.progress(format_args!("waiting for a person to promote {}: `{command}`", listed(groups)));
        let deadline = Instant::now() + timeout;
        let cause = loop {
            match self.nomad.deployment(self.key, &self.seen.id).await {
                Ok(deployment) => self.seen = deployment,
                // A person may take long, and a lost leader in the meantime is no reason to give up.
                Err(error) if error.is_transient() => {}
                Err(error) => return Err(error.into()),
            }
            if self.is_met(&self.seen) {
                return Ok(());
            }
            let change = self.nomad.await_deployment_change(self.key, &self.seen, Duration::from_secs(60));
            // The pause keeps a query that returns at once from becoming a busy loop. The next read reports any error.
            match self.nomad.await_until(deadline, join(change, sleep(Duration::from_millis(500)))).await {
                Ok(_) => {}
                Err(WaitError::TimedOut) => break "nobody promoted its canaries in time",
                Err(WaitError::Cancelled) => break "its canaries still awaited promotion when the run was cancelled",
            }
        };
        Err(Error::new(cause)
            .hint(format_args!("promote them with `{command}` and run again; `customTimeouts` allows more time")))
    }
}

fn listed(groups: &[String]) -> String {
    format!("{} `{}`", if groups.len() == 1 { "group" } else { "groups" }, groups.join("`, `"))
}

fn cannot_promote(key: &JobKey, error: Error) -> Error {
    error.during(format_args!("promote {key}"))
}

fn ended(key: &JobKey, deployment: &Deployment) -> Error {
    let Deployment { job_version, status_description, .. } = deployment;
    let error = Error::new(format_args!("the deployment of version {job_version} has ended: {status_description}"));
    cannot_promote(
        key,
        error.hint("put the old program back to give the release up, or change the job to start a new one"),
    )
}
