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

/// All the waits of one step share its timeout, which counts from here.
pub struct RolloutWait<'a> {
    cx: &'a Context,
    key: &'a JobKey,
    secret: bool,
    started: Instant,
}

impl<'a> RolloutWait<'a> {
    pub fn new(cx: &'a Context, key: &'a JobKey, secret: bool) -> Self {
        Self { cx, key, secret, started: Instant::now() }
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
        }
        outcome
    }

    pub async fn until_healthy(&self, job: &Job) -> Result<Health> {
        self.until_verdict(job).await.into_result().map_err(|failure| Error::new(format_args!("it {failure}")))
    }
}
