//! Waits for the verdict on a rollout.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::job::observe::{Cluster, RolloutWatcher};
use crate::job::rollout::{Failure, Findings, Health, Progress, Source, Verdict};
use crate::nomad::{Client, Error, Job, JobKey, WaitError};

/// How long tasks that no deployment watches must keep running. A client reports a crash well within this.
const MIN_HEALTHY_TIME: Duration = Duration::from_secs(1);

/// The pause after the client has given up on a passing fault.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub timeout: Duration,
    /// The job is secret, so no message may quote its values.
    pub secret: bool,
}

/// How a wait ended. Each [`Failure`] reads as the rest of a sentence about the job, and holds the last progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Healthy(Health),
    Failed(Failure),
    /// The wait ended before Nomad's verdict: it timed out, was cancelled, or could not look.
    NotSeen(Failure),
}

impl Outcome {
    pub fn into_result(self) -> Result<Health, Box<Failure>> {
        match self {
            Self::Healthy(health) => Ok(health),
            Self::Failed(failure) | Self::NotSeen(failure) => Err(Box::new(failure)),
        }
    }
}

/// Waits until the version that `job` is has succeeded or failed. `progress` gets each new status line.
///
/// It ends at once on the deadline and on cancellation. Until then it outlasts every fault that may pass.
pub async fn wait(
    nomad: &Client,
    cluster: &Cluster,
    key: &JobKey,
    job: &Job,
    options: Options,
    progress: impl FnMut(&str) + Send,
) -> Outcome {
    if job.shape().is_parent() {
        return Outcome::Healthy(Health::default());
    }
    let mut waiter = Waiter {
        watcher: RolloutWatcher::new(nomad, cluster, key, job, options.secret),
        report: progress,
        last: Progress { line: "not seen yet".to_owned(), ..Progress::default() },
        fault: None,
        started: None,
        stuck: None,
        news: None,
    };
    // The deadline and Ctrl-C cut off any read, so they end the wait even while Nomad is silent.
    match nomad.await_until(Instant::now() + options.timeout, waiter.run()).await {
        Ok(Ok(outcome)) => outcome,
        Err(WaitError::TimedOut) => waiter.timed_out(),
        Err(WaitError::Cancelled) | Ok(Err(Error::Cancelled)) => waiter.cancelled(),
        Ok(Err(error)) => {
            let findings = Findings { hints: error.hint().into_iter().collect(), ..Findings::default() };
            Outcome::NotSeen(Failure { summary: format!("cannot be watched: {error}"), findings })
        }
    }
}

struct Waiter<'a, F> {
    watcher: RolloutWatcher<'a>,
    report: F,
    last: Progress,
    /// Why Nomad cannot be read at present.
    fault: Option<Error>,
    /// Since when the verdict has been [`Verdict::Started`].
    started: Option<Instant>,
    /// Since when the rollout has been stuck, and how many allocations were done by then.
    stuck: Option<(Instant, u64)>,
    /// Where the next news will show, and how long to wait for it.
    news: Option<(Source, Duration)>,
}

impl<F: FnMut(&str)> Waiter<'_, F> {
    async fn run(&mut self) -> Result<Outcome, Error> {
        loop {
            match self.step().await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => {}
                Err(error) if error.is_transient() => {
                    (self.report)(&format!("{}; {error}", self.last.line));
                    self.fault = Some(error);
                    sleep(RETRY_PAUSE).await;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for news, and judges it.
    async fn step(&mut self) -> Result<Option<Outcome>, Error> {
        let Some(verdict) = self.watcher.next(self.news.take()).await? else { return Ok(None) };
        let has_recovered = self.fault.take().is_some();
        let (source, limit) = match verdict {
            Verdict::Healthy(health) => return Ok(Some(Outcome::Healthy(health))),
            // A job that is gone may have succeeded, and been collected while Nomad could not be read.
            Verdict::Failed(failure) if !self.watcher.has_job() => return Ok(Some(Outcome::NotSeen(failure))),
            Verdict::Failed(failure) => return Ok(Some(Outcome::Failed(failure))),
            Verdict::Started(health) => {
                match MIN_HEALTHY_TIME.checked_sub(self.started.get_or_insert_with(Instant::now).elapsed()) {
                    Some(left) => (Source::Allocations, left),
                    None => return Ok(Some(Outcome::Healthy(health))),
                }
            }
            Verdict::Going(progress) => {
                if has_recovered || progress.line != self.last.line {
                    (self.report)(&progress.line);
                }
                (self.last, self.started) = (progress, None);
                match self.time_left() {
                    Some(left) => (self.last.source, left),
                    None => {
                        return Ok(Some(Outcome::Failed(
                            self.ended("made no progress within its `progress_deadline`"),
                        )));
                    }
                }
            }
        };
        self.news = Some((source, limit));
        Ok(None)
    }

    /// A rescheduled allocation doesn't reset the timeout. Only a newly healthy one does.
    fn time_left(&mut self) -> Option<Duration> {
        self.stuck = self.stuck.filter(|(_, done)| self.last.done <= *done);
        let Some(deadline) = self.last.progress_deadline else { return Some(Duration::MAX) };
        let (since, _) = self.stuck.get_or_insert((Instant::now(), self.last.done));
        deadline.checked_sub(since.elapsed())
    }

    fn timed_out(&self) -> Outcome {
        let mut failure = self.ended("was not ready in time");
        failure.findings.hints.push("run again to go on waiting, or allow more time with `customTimeouts`".to_owned());
        Outcome::NotSeen(failure)
    }

    fn cancelled(&self) -> Outcome {
        let mut failure = self.ended("was not ready when the run was cancelled");
        failure.findings.hints.push("Nomad goes on with the rollout; run again to wait for it".to_owned());
        Outcome::NotSeen(failure)
    }

    fn ended(&self, what: &str) -> Failure {
        let mut failure = self.last.clone().ended(what);
        failure.findings.causes.extend(self.fault.iter().map(|error| format!("the last look failed: {error}")));
        failure
    }
}
