//! `JobDispatch`. [`crate::job::dispatch`] has its rules.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    job::{
        apply::Outcome,
        dispatch::{self, Action, Past, Status},
        observe,
        rollout::Verdict,
    },
    nomad::{self, JobKey, default_namespace},
    property::{Object, Properties},
    provider::{self, Context, Diff, Identity, Previewed, Resource, State, Stored, Written, operations::RolloutWait},
    schema,
};

/// The inputs that say what to run. A change to any of them is a new dispatch.
const ARGUMENTS: [&str; 5] = ["jobId", "namespace", "meta", "payload", "triggers"];

/// Runs a parameterized job once, as `nomad job dispatch` does, and waits for its end.
///
/// It runs again when an input other than `detach` changes, when it is replaced, and after a run that failed. Deleting it
/// undoes nothing, and it cannot be imported.
///
/// ```yaml
/// resources:
///   seeder:
///     type: nomad:Job
///     properties:
///       jobspec: |
///         job "seed" {
///           type = "batch"
///           parameterized {
///             meta_required = ["dataset"]
///           }
///           group "seed" {
///             task "load" {
///               driver = "raw_exec"
///               config {
///                 command = "/bin/sh"
///                 args    = ["-c", "echo loading $$NOMAD_META_dataset"]
///               }
///             }
///           }
///         }
///   seed:
///     type: nomad:JobDispatch
///     properties:
///       jobId: ${seeder.name}
///       meta:
///         dataset: countries
/// outputs:
///   child: ${seed.dispatchedJobId}
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobDispatch {
    /// The ID of the parameterized job, which is the `name` output of its `Job`.
    job_id: String,
    /// The job's namespace.
    #[serde(default = "default_namespace")]
    namespace: String,
    /// Values for the keys in the job's `meta_required` and `meta_optional`.
    #[serde(default)]
    meta: BTreeMap<String, String>,
    /// Text of up to 16 KiB, which a task receives as the file that its `dispatch_payload` block names.
    #[serde(default)]
    payload: String,
    /// Any values. They are not sent to Nomad, and the job runs again when they change.
    triggers: Option<Value>,
    /// Returns as soon as Nomad has accepted the dispatch, and does not wait for the job to end.
    #[serde(default)]
    detach: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("volatile" = true))]
pub struct Child {
    /// The ID of the job that Nomad made for this run, such as `seed/dispatch-1767225600-3f2a9c1e`.
    dispatched_job_id: String,
    /// `complete` or `failed`; `pending` if the wait ended before the job did; `detached` if nobody waits for it.
    status: String,
}

impl Child {
    fn new(id: &str, status: Status) -> Self {
        Self { dispatched_job_id: id.to_owned(), status: status.name().to_owned() }
    }
}

impl Resource for JobDispatch {
    const TOKEN: &str = "nomad:index/jobDispatch:JobDispatch";
    const NOUN: &str = "dispatch";
    const SECRET_SOURCES: &[&str] = &["jobId"];
    type Outputs = Child;

    fn intended(&self, cx: &Context) -> Identity {
        Self::identity(cx.name(), self, &Child::default())
    }

    fn validate(&self) -> Result<()> {
        if self.job_id.is_empty() {
            return Err(Error::new("`jobId` is empty").hint("use the `name` output of the parameterized `Job`"));
        }
        Ok(())
    }

    async fn check(&self, _: &Context, _: Option<&Self>, _: &mut Properties) -> Result<()> {
        dispatch::check_payload_size(&self.payload)
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, mut diff: Diff) -> Result<Diff> {
        let is_settled = self.plan(cx, Some(stored)) == Action::Keep(Status::named(&stored.outputs.status));
        if !cx.is_refresh && !is_settled {
            diff.update_whole();
        }
        Ok(diff)
    }

    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        let last = stored.map_or("", |stored| &stored.outputs.dispatched_job_id);
        let checked = match self.plan(cx, stored) {
            Action::Keep(status) => return Ok(schema::encode(&Child::new(last, status))),
            Action::Dispatch => {
                cx.replaced.iter().for_each(|_| cx.info("it is being replaced, so the job will be dispatched again"));
                self.preview_arguments(cx).await
            }
            Action::Retry => {
                cx.info("the last run failed, so the job will be dispatched again");
                self.preview_arguments(cx).await
            }
            Action::Await => {
                let found = self.unfinished_child(cx, last).await;
                found.map(|_| cx.info("nobody has seen the last run end, so it will be waited for, and not repeated"))
            }
        };
        match checked {
            // The same stack may be what builds the cluster, and a token for previews may lack the right.
            Err(error) if error.nomad().is_some() => {}
            other => other?,
        }
        Ok(Object::new())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, _: Option<&Value>) -> Result<Written<Self>> {
        let id = stored.map_or(cx.name(), |stored| &stored.id);
        let state = |child: &str, status| State::new(id, self.clone(), Child::new(child, status));
        let last = stored.map(|stored| stored.outputs.dispatched_job_id.as_str());
        let child = match self.plan(cx, stored) {
            Action::Keep(status) => return Ok(Written::State(state(last.unwrap_or_default(), status))),
            Action::Await => last.unwrap_or_default().to_owned(),
            Action::Dispatch | Action::Retry => {
                self.dispatch(cx, last).await.map_err(|error| self.cannot_dispatch(error))?
            }
        };
        if self.detach {
            return Ok(Written::State(state(&child, Status::Detached)));
        }
        // The child exists, so from here on every outcome goes into the state.
        let (status, error) = match self.wait(cx, &child).await {
            Ok(()) => return Ok(Written::State(state(&child, Status::Complete))),
            Err(ending) => ending,
        };
        Ok(Written::Failed(state(&child, status), error.during(format_args!("run {}", self.key_of(&child)))))
    }

    /// Nothing that happens to the child is drift. A refresh only saves an ending that nobody has seen yet, before Nomad
    /// collects the child.
    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let Some(Stored { inputs, outputs, .. }) = stored.filter(|_| cx.is_refresh) else {
            return Err(Error::new("a dispatch cannot be imported or looked up").hint("read its child with `getJob`"));
        };
        let (child, mut status) = (&outputs.dispatched_job_id, Status::named(&outputs.status));
        let key = inputs.key_of(child);
        if status == Status::Pending
            && let Some(job) = cx.nomad.job(&key).await?.map(dispatch::as_run)
        {
            match observe::look(&cx.nomad, &key, &job, true).await? {
                Verdict::Healthy(_) => status = Status::Complete,
                // A child that was collected during the look is judged a failure too, but shows no cause.
                Verdict::Failed(failure) if !failure.findings.causes.is_empty() => status = Status::Failed,
                _ => {}
            }
        }
        Ok(Some(State::new(id, inputs.clone(), Child::new(child, status))))
    }

    async fn delete(_: &Context, _: &Stored<Self>) -> Result<()> {
        Ok(())
    }
}

impl JobDispatch {
    fn plan(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Action {
        let is_known = !ARGUMENTS.iter().any(|input| cx.is_unknown(input));
        let last = stored.filter(|stored| is_known && stored.inputs.arguments() == self.arguments());
        dispatch::plan(last.map(|stored| Status::named(&stored.outputs.status)), self.detach)
    }

    /// In the form that the state keeps them in, which has no nulls.
    fn arguments(&self) -> Value {
        let mut inputs = schema::encode(self);
        ARGUMENTS.into_iter().map(|name| inputs.remove(name).unwrap_or_default()).collect()
    }

    fn key_of(&self, id: &str) -> JobKey {
        JobKey { region: None, namespace: self.namespace.clone(), id: id.to_owned() }
    }

    fn cannot_dispatch(&self, error: Error) -> Error {
        error.during(format_args!("dispatch {}", self.key_of(&self.job_id)))
    }

    /// Holds the arguments against the job as it will be by the time of the dispatch, where that is known.
    async fn preview_arguments(&self, cx: &Context) -> Result<()> {
        if cx.is_unknown("jobId") || cx.is_unknown("namespace") {
            return Ok(());
        }
        let key = self.key_of(&self.job_id);
        let parent = match cx.run.job(&key).and_then(|job| job.previewed) {
            Some(Previewed::Known(job)) => Some(job),
            Some(Previewed::Unknown) => None,
            None => cx.nomad.job(&key).await?,
        };
        // A job that is missing or stopped may yet be registered by a resource whose jobspec is not known.
        if parent.as_ref().is_some_and(nomad::Job::is_stopped) {
            cx.warn(format_args!("{key} is stopped, so the dispatch will fail unless this run starts it"));
            return Ok(());
        }
        let (meta, payload) =
            ((!cx.is_unknown("meta")).then_some(&self.meta), (!cx.is_unknown("payload")).then_some(&*self.payload));
        let checked = parent.map_or(Ok(()), |parent| dispatch::check_arguments(&parent, meta, payload));
        checked.map_err(|error| self.cannot_dispatch(error))
    }

    /// Returns the child's ID. `last` is the child that the state knows.
    async fn dispatch(&self, cx: &Context, last: Option<&str>) -> Result<String> {
        let replaced = cx.replaced.as_ref().map(|it| provider::load::<Self>(&it.entry)).transpose()?;
        let replaced = replaced.as_ref().map(|stored| stored.outputs.dispatched_job_id.as_str());
        let is_late = cx.replaced.as_ref().is_some_and(|it| it.is_late);
        let past = match cx.record(|record| record.id.clone()).filter(|_| is_late) {
            // Only a Create that took the old resource's child for a killed run's has left anything to do.
            Some(created) if replaced != Some(&created) => return Ok(created),
            Some(_) => replaced.map(Past::Stored),
            None => last.map(Past::Stored).or(replaced.map(Past::Replaced)),
        };
        let key = self.key_of(&self.job_id);
        let versions = match cx.nomad.job_versions(&key, 0).await {
            // With `detach`, the right to dispatch is enough.
            Err(nomad::Error::Forbidden { .. }) if self.detach => Vec::new(),
            versions => {
                let versions = versions?;
                self.check_parent(versions.iter().max_by_key(|job| job.version()))?;
                versions
            }
        };
        let newest = match past {
            Some(_) => None,
            None => match cx.nomad.newest_child(&key, &dispatch::series(cx.urn())).await {
                // The token alone still tells a killed run, for as long as the parent's last stop is in its history.
                Err(nomad::Error::Forbidden { .. }) => None,
                newest => newest?,
            },
        };
        let unknown = Past::Unknown { newest: newest.as_ref(), last_start: dispatch::last_start(&versions) };
        let token = dispatch::token(cx.urn(), &self.arguments(), past.unwrap_or(unknown));
        let reply = cx.nomad.dispatch_job(&key, &self.meta, &self.payload, &token).await?;
        if reply.evaluation_id.is_empty() && !versions.iter().any(|job| job.shape().periodic) {
            cx.info(
                "Nomad has this very dispatch already, from an earlier attempt, so this step does not repeat it; to run \
                 the job again, change `triggers`",
            );
        } else if is_late {
            cx.info(
                "the replacement became known only at its last step, which has dispatched the job again, so \
                 `dispatchedJobId` still names the run before; `deleteBeforeReplace` makes it known in time",
            );
        }
        if last.is_none() {
            cx.record(|record| (record.has_adopted, record.id) = (true, Some(reply.job_id.clone())));
        }
        Ok(reply.job_id)
    }

    fn check_parent(&self, parent: Option<&nomad::Job>) -> Result<()> {
        match parent {
            None => Err(Error::new("there is no such job").hint(
                "check `jobId` and `namespace`; if this stack declares the job, pass its `name` and `namespace` outputs",
            )),
            Some(job) if job.is_stopped() => {
                Err(Error::new("it is stopped").hint("start it first; `rerunIfDead` on its `Job` does that"))
            }
            Some(job) => dispatch::check_arguments(job, Some(&self.meta), Some(&self.payload)),
        }
    }

    /// The child whose end nobody has seen.
    async fn unfinished_child(&self, cx: &Context, child: &str) -> Result<nomad::Job> {
        cx.nomad.job(&self.key_of(child)).await?.map(dispatch::as_run).ok_or_else(|| {
            Error::new("Nomad no longer has it, and nobody saw how it ended")
                .hint("change `triggers` to run it again, or set `detach: true` to go on without knowing")
                .during(format_args!("run {}", self.key_of(child)))
        })
    }

    /// On failure, also returns the status to store.
    async fn wait(&self, cx: &Context, child: &str) -> Result<(), (Status, Error)> {
        let job = self.unfinished_child(cx, child).await.map_err(|error| (Status::Pending, error))?;
        let has_secret_input = ["jobId", "meta", "payload"].iter().any(|input| cx.is_secret(input));
        let key = self.key_of(child);
        let wait = RolloutWait::on_behalf_of(cx, &key, &self.key_of(&self.job_id), has_secret_input);
        let (status, failure) = match wait.until_verdict(&job).await {
            Outcome::Healthy(_) => return Ok(()),
            Outcome::Failed(failure) => (Status::Failed, failure),
            Outcome::NotSeen(failure) => (Status::Pending, failure),
        };
        Err((status, Error::new(format_args!("it {failure}"))))
    }
}
