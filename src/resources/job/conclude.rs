//! What follows a write: mend races, wait if asked to, and put the job into the state whatever came of that.

use std::time::{Duration, Instant};

use super::{Job, Outputs, compare::Comparer, report, source, stored::StoredJob};
use crate::{
    error::{Error, Result},
    job::apply,
    nomad::{self, JobStub},
    provider::{State, Stored, Written},
    schema,
};

/// How long a rollout may take unless `customTimeouts` says otherwise. It is the official plugin's five minutes for the
/// evaluation and five for the deployment, and Nomad's own default `progress_deadline` with time for its verdict.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60 + 30);

pub enum Outcome {
    /// Nothing was written. `None` is a job that is gone and may stay so.
    Left(Option<nomad::Job>),
    /// `job` was registered over `read`, and the reply gave `index`.
    Registered { job: nomad::Job, read: Option<nomad::Job>, index: u64 },
    /// The live job after a write of ours.
    Wrote(nomad::Job),
}

pub async fn conclude(comparer: &Comparer<'_>, stored: Option<&Stored<Job>>, outcome: Outcome) -> Written<Job> {
    let outputs = stored.map(|stored| stored.outputs.clone()).unwrap_or_default();
    let memo = stored.map(StoredJob::memo).unwrap_or_default();
    let mut ending = Ending { comparer, outputs, memo };
    ending.memo.cut_short = false;
    let failure = ending.run(stored, outcome).await.err();

    let Ending { mut outputs, mut memo, .. } = ending;
    memo.failed = failure.is_some();
    memo.one_shot = comparer.wanted.program.job().shape().is_one_shot();
    outputs.memo = memo.print();
    let state = State::new(&comparer.key.id, comparer.inputs.clone(), outputs);
    match failure {
        Some(error) => Written::Failed(
            state,
            report::concealed(comparer.cx, error).during(format_args!("deploy {}", comparer.key)),
        ),
        None => Written::State(state),
    }
}

/// Holds what is known so far, so that a failure at any point leaves a true state.
struct Ending<'a> {
    comparer: &'a Comparer<'a>,
    outputs: Outputs,
    memo: super::memo::Memo,
}

impl Ending<'_> {
    async fn run(&mut self, stored: Option<&Stored<Job>>, outcome: Outcome) -> Result<()> {
        let Comparer { cx, inputs, key, .. } = self.comparer;
        let (ours, is_awaited) = match outcome {
            Outcome::Left(None) => return Ok(()),
            Outcome::Left(Some(live)) => {
                let is_awaited = !live.is_stopped() && stored.is_none_or(|stored| !only_sets_options(inputs, stored));
                self.remember_if_matching(&live);
                self.observe(&live).await?;
                (live, is_awaited)
            }
            Outcome::Wrote(live) => {
                self.remember_if_matching(&live);
                self.observe(&live).await?;
                (live, true)
            }
            Outcome::Registered { job, read, index } => (self.read_back(&job, read, index).await?, true),
        };
        if let Some(crate::job::model::Dropped { field, release }) =
            self.comparer.wanted.program.job().dropped_from(&ours)
        {
            return Err(nomad::Error::TooOld { release: release.into(), sign: format!("has ignored `{field}`") }.into());
        }
        if inputs.detach || !is_awaited {
            return Ok(());
        }

        let deadline = Instant::now() + cx.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let options = apply::Options { deadline, secret: source::is_secret(cx) };
        let outcome = apply::wait(&cx.nomad, &ours, options, |line| cx.progress(line)).await;
        let is_verdict = matches!(outcome, apply::Outcome::Healthy(_) | apply::Outcome::Failed(_));
        self.memo.cut_short = !is_verdict;
        let verdict = outcome.into_result();
        let deployment =
            verdict.as_ref().map_or_else(|failure| &failure.findings.deployment, |health| &health.deployment);
        (self.outputs.deployment_id, self.outputs.deployment_status) =
            deployment.clone().map(|deployment| (deployment.id, deployment.status)).unwrap_or_default();
        // The status and the allocations have moved on. The outputs from before the wait will do if this fails.
        if is_verdict && let Ok(Some(live)) = cx.nomad.brief().job(key).await {
            let _ = self.observe(&live).await;
        }
        let health = verdict.map_err(|failure| Error::new(format_args!("it {failure}")))?;
        health.note.iter().for_each(|note| cx.info(format_args!("{key}: {note}")));
        Ok(())
    }

    /// Returns the version to wait for.
    async fn read_back(&mut self, job: &nomad::Job, read: Option<nomad::Job>, index: u64) -> Result<nomad::Job> {
        let Comparer { cx, key, .. } = self.comparer;
        // If the cluster fails from here on, this is enough to find the job again.
        self.outputs.namespace.clone_from(&key.namespace);
        self.outputs.name.clone_from(&key.id);
        self.outputs.kind = job.shape().kind;
        self.outputs.region = key.region.clone().unwrap_or_default();

        let ours = self.comparer.mend_races(read, index).await?;
        let live = cx.nomad.job(key).await?;
        let live = live.ok_or_else(|| Error::new("it was purged right after it was registered").hint("run again"))?;
        match &ours {
            Some(ours) => self.remember(ours),
            None => self.remember_if_matching(&live),
        }
        self.observe(&live).await?;
        Ok(ours.unwrap_or(live))
    }

    async fn observe(&mut self, live: &nomad::Job) -> Result<()> {
        let Comparer { cx, inputs, .. } = self.comparer;
        self.outputs.update(live)?;
        self.memo.record_read(live.into());
        self.outputs.read_allocations(cx, inputs).await
    }

    fn remember_if_matching(&mut self, live: &nomad::Job) {
        if self.comparer.decide(Some(live)).changes.is_empty() {
            self.remember(live);
        }
    }

    fn remember(&mut self, version: &nomad::Job) {
        let Comparer { cx, inputs, wanted, .. } = self.comparer;
        self.memo.record(cx, inputs, &wanted.parsed.files, &cx.ignore_changes, JobStub::from(version));
    }
}

/// Whether this update is only there to store an input such as `detach`, so that no rollout is ours to wait for.
/// The engine also calls Update with nothing changed, to retry a step that failed under the official plugin.
fn only_sets_options(inputs: &Job, stored: &Stored<Job>) -> bool {
    let options = |job: &Job| {
        let job = Job { jobspec: String::new(), json: None, hcl2: None, files: None, imported: None, ..job.clone() };
        schema::encode(&job)
    };
    !stored.memo().failed && inputs.has_source_of(&stored.declared) && options(inputs) != options(&stored.inputs)
}
