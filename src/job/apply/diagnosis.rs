//! Adds to a failure what only the nodes know: the output of failing checks, and the tasks' last log lines.
//!
//! A node may be down, and a token may lack a right. Neither changes the verdict, so no error leaves this file.

use std::{convert::Infallible, time::Duration};

use futures_util::future::join_all;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    job::rollout::{Findings, TaskRef, evidence},
    nomad::{Allocation, Client, Error, Job, JobKey},
};

/// How long the nodes may take to answer after the verdict.
const NODE_TIMEOUT: Duration = Duration::from_secs(10);

/// How many allocations are asked for their checks, and how many tasks for their logs.
const MOST_ASKED: usize = 3;

/// The pauses between looks at the checks during a wait. They start at the first and double up to the second.
const PAUSES: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

/// However many jobs wait, only this many look at their checks at a time.
static WATCHERS: Semaphore = Semaphore::const_new(2);

pub struct Diagnosis<'a> {
    nomad: &'a Client,
    job: &'a Job,
    key: &'a JobKey,
    secret: bool,
    log_lines: usize,
    /// The checks that failed at the last look that found any results.
    failing_checks: Vec<String>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(nomad: &'a Client, key: &'a JobKey, job: &'a Job, secret: bool, log_lines: usize) -> Self {
        Self { nomad, job, key, secret, log_lines, failing_checks: Vec::new() }
    }

    /// Looks at the checks now and then, for as long as it is polled. A node forgets their results when it stops an
    /// allocation, which `auto_revert` makes it do right after the verdict.
    pub async fn watch(&mut self) -> Infallible {
        if !evidence::has_nomad_checks(self.job) {
            return std::future::pending().await;
        }
        let (mut pause, longest) = PAUSES;
        loop {
            sleep(pause).await;
            pause = longest.min(pause * 2);
            let _turn = WATCHERS.acquire().await;
            let deadline = Instant::now() + NODE_TIMEOUT;
            let allocations = self.allocations(deadline).await;
            self.look_at_checks(&allocations, deadline).await;
        }
    }

    pub async fn add_to(mut self, findings: &mut Findings) {
        let deadline = Instant::now() + NODE_TIMEOUT;
        let has_checks = evidence::has_nomad_checks(self.job);
        let wants_a_task = self.log_lines > 0 && findings.tasks.is_empty();
        let allocations = if has_checks || wants_a_task { self.allocations(deadline).await } else { Vec::new() };
        if wants_a_task {
            // Nothing has failed, as when the time ran out, so the tasks that still run may tell what holds them up.
            findings
                .tasks
                .extend(evidence::unproven(self.job, &allocations).into_iter().take(1).flat_map(running_tasks));
        }
        if has_checks {
            self.look_at_checks(&allocations, deadline).await;
            findings.causes.append(&mut self.failing_checks);
        }
        if findings.tasks.is_empty() {
            return;
        }
        match (self.log_lines, self.secret) {
            (0, true) => {}
            (_, true) => findings.causes.push("the logs are not quoted, as the job is secret".to_owned()),
            (0, false) => findings.hints.push(
                "set `nomad:failureLogLines` (or PULUMI_NOMAD_FAILURE_LOG_LINES) to have the last lines of the logs quoted here"
                    .to_owned(),
            ),
            (_, false) => self.quote_logs(findings, Instant::now() + NODE_TIMEOUT).await,
        }
    }

    async fn allocations(&self, deadline: Instant) -> Vec<Allocation> {
        let listed = timeout_at(deadline, self.nomad.job_list(self.key, None)).await;
        listed.ok().and_then(Result::ok).map(|listed| listed.items).unwrap_or_default()
    }

    async fn look_at_checks(&mut self, allocations: &[Allocation], deadline: Instant) {
        let asked: Vec<_> = evidence::unproven(self.job, allocations).into_iter().take(MOST_ASKED).collect();
        let asking = asked.iter().map(|each| timeout_at(deadline, self.nomad.allocation_checks(self.key, &each.id)));
        let answers = join_all(asking.collect::<Vec<_>>()).await;
        let mut results = Vec::new();
        for (allocation, answer) in asked.into_iter().zip(answers) {
            let checks = answer.ok().and_then(Result::ok).unwrap_or_default();
            results
                .extend(checks.into_iter().filter(|check| check.status != "pending").map(|check| (allocation, check)));
        }
        // With no result, the last ones still explain an allocation that turned out unhealthy, and nothing else.
        let is_unhealthy =
            |each: &Allocation| each.job_version == self.job.version() && each.deployment_status.healthy == Some(false);
        if !results.is_empty() || !(allocations.is_empty() || allocations.iter().any(is_unhealthy)) {
            self.failing_checks = evidence::failing_checks(&results, self.secret);
        }
    }

    async fn quote_logs(&self, findings: &mut Findings, deadline: Instant) {
        let tasks: Vec<_> = findings.tasks.iter().take(MOST_ASKED).collect();
        let asking = tasks.iter().map(|task| timeout_at(deadline, self.logs_of(task)));
        for (task, answer) in tasks.iter().zip(join_all(asking.collect::<Vec<_>>()).await) {
            match answer {
                Ok(Ok(quotes)) if quotes.is_empty() => findings.causes.push(format!("{task} has logged nothing")),
                Ok(Ok(quotes)) => findings.causes.extend(quotes),
                Ok(Err(error @ Error::Forbidden { .. })) => {
                    findings.causes.push(format!("the logs cannot be read: {error}"));
                    findings.hints.extend(error.hint());
                    break;
                }
                Ok(Err(error)) => findings.causes.push(format!("the logs of {task} cannot be read: {error}")),
                Err(_) => findings.causes.push(format!("the logs of {task} cannot be read: its node does not answer")),
            }
        }
    }

    /// A heading and the last lines, for each stream that has any.
    async fn logs_of(&self, task: &TaskRef) -> Result<Vec<String>, Error> {
        let bytes = evidence::log_bytes(self.log_lines);
        let mut quotes = Vec::new();
        for stream in ["stdout", "stderr"] {
            let tail = self.nomad.task_log_tail(self.key, &task.allocation, &task.task, stream, bytes).await?;
            let lines = evidence::last_lines(&tail, self.log_lines);
            quotes.extend((!lines.is_empty()).then(|| format!("{stream} of {task}:")));
            quotes.extend(lines.iter().map(|line| format!("  | {line}")));
        }
        Ok(quotes)
    }
}

fn running_tasks(allocation: &Allocation) -> Vec<TaskRef> {
    let running = allocation.task_states.iter().filter(|(_, state)| state.state == "running");
    running.map(|(task, _)| TaskRef { allocation: allocation.id.clone(), task: task.clone() }).collect()
}
