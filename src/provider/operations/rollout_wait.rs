//! The wait for a job, as every resource that has one does it: with its timeout, its status line and its diagnosis.

use std::time::{Duration, Instant};

use crate::{
    error::{Error, Result},
    job::{
        apply::{self, Diagnosis, Outcome},
        rollout::Health,
    },
    nomad::{Job, JobKey},
    provider::Context,
};

/// How long a rollout may take unless `customTimeouts` says otherwise. It is the official plugin's five minutes for the
/// evaluation and five for the deployment, and Nomad's own default `progress_deadline` with time for its verdict.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60 + 30);

const UNDECLARED: &str = "the job counts as secret, because this provider has not come to its `Job` in this run; \
                          `nomad alloc status` and `nomad alloc logs` show the rest";

/// All the waits of one step share its timeout, which counts from here.
pub struct RolloutWait<'a> {
    cx: &'a Context,
    key: &'a JobKey,
    secret: bool,
    /// Whether it counts as secret only because nothing says that it is not.
    is_undeclared: bool,
    started: Instant,
}

impl<'a> RolloutWait<'a> {
    pub fn new(cx: &'a Context, key: &'a JobKey, secret: bool) -> Self {
        Self { cx, key, secret, is_undeclared: false, started: Instant::now() }
    }

    /// For a resource that runs the tasks of `declared`, which is another resource's job. Only that resource knows
    /// whether the job holds a secret, and under `--target` or with another provider this process never sees it.
    pub fn on_behalf_of(cx: &'a Context, key: &'a JobKey, declared: &JobKey, has_secret_input: bool) -> Self {
        let has_secret = cx.run.job(declared).map(|job| job.has_secret);
        let wait = Self::new(cx, key, has_secret_input || has_secret != Some(false));
        Self { is_undeclared: has_secret.is_none() && !has_secret_input, ..wait }
    }

    pub fn time_left(&self) -> Duration {
        self.cx.timeout.unwrap_or(DEFAULT_TIMEOUT).saturating_sub(self.started.elapsed())
    }

    /// Waits for the version that `job` is.
    pub async fn until_verdict(&self, job: &Job) -> Outcome {
        let Self { cx, key, secret, .. } = *self;
        let log_lines = cx.options.failure_log_lines.and_then(|count| count.try_into().ok()).unwrap_or(0);
        let mut diagnosis = Diagnosis::new(&cx.nomad, key, job, secret, log_lines);
        let options = apply::Options { timeout: self.time_left(), secret };
        let mut outcome = tokio::select! {
            outcome = apply::wait(&cx.nomad, &cx.run.jobs, key, job, options, |line| cx.progress(line)) => outcome,
            never = diagnosis.watch() => match never {},
        };
        if let Outcome::Failed(failure) | Outcome::NotSeen(failure) = &mut outcome {
            tokio::select! {
                biased;
                () = cx.nomad.cancelled() => {}
                () = diagnosis.add_to(&mut failure.findings) => {}
            }
            failure.findings.hints.extend(self.is_undeclared.then(|| UNDECLARED.to_owned()));
        }
        outcome
    }

    pub async fn until_healthy(&self, job: &Job) -> Result<Health> {
        self.until_verdict(job).await.into_result().map_err(|failure| Error::new(format_args!("it {failure}")))
    }
}
