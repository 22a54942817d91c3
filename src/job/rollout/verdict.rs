//! What can be said of a rollout.

use std::fmt;
use std::time::Duration;

use crate::nomad::DeploymentStatus;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Healthy(Health),
    /// Everything runs, but no deployment vouches for it. A task that crashes at once looks like this for a moment,
    /// so it is healthy only if it lasts.
    Started(Health),
    /// Nomad is still at work on it.
    Going(Progress),
    /// Nomad has given up, and nothing more will happen unless someone acts.
    Failed(Failure),
}

impl Verdict {
    /// Whether another try takes a restart, and not only more waiting.
    pub fn needs_restart(&self) -> bool {
        match self {
            Self::Healthy(_) | Self::Started(_) => false,
            Self::Going(progress) => progress.is_delayed,
            Self::Failed(_) => true,
        }
    }
}

/// A success.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    pub deployment: Option<DeploymentRef>,
    /// Something that the user should be told, such as that canaries await promotion.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeploymentRef {
    pub id: String,
    pub status: DeploymentStatus,
}

/// A rollout under way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// For the status line: `web: 2/3 healthy, 1 canary`.
    pub line: String,
    /// How many allocations are healthy or complete.
    pub done: u64,
    /// Set while the rollout is in trouble that Nomad would never end: a group without room, or one that fails outside
    /// a deployment. It is the group's `progress_deadline`, the time to wait for `done` to rise.
    pub progress_deadline: Option<Duration>,
    /// A service outside any deployment has nothing to hope for but the end of a reschedule delay, up to an hour away.
    pub is_delayed: bool,
    /// Where the next news will show.
    pub source: Source,
    pub findings: Findings,
}

impl Progress {
    /// The failure of a wait that ends here. `what` continues a sentence whose subject is the job.
    pub fn ended(self, what: &str) -> Failure {
        Failure { summary: format!("{what} ({})", self.line), findings: self.findings }
    }
}

/// One of a job's lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    Evaluations,
    Deployments,
    Allocations,
}

/// What has gone wrong so far. For a secret job it quotes none of the job's values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    pub deployment: Option<DeploymentRef>,
    /// Task events and exhausted resources, one a line.
    pub causes: Vec<String>,
    /// The tasks that the causes name, whose logs may tell more.
    pub tasks: Vec<TaskRef>,
    /// Next steps.
    pub hints: Vec<String>,
}

/// One task of one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskRef {
    pub allocation: String,
    pub task: String,
}

impl fmt::Display for TaskRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task `{}` in allocation {}", self.task, self.allocation.get(..8).unwrap_or(&self.allocation))
    }
}

/// Why a rollout is no success. It reads as the rest of a sentence about the job: `format!("{key} {failure}")`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub summary: String,
    pub findings: Findings,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        self.findings.causes.iter().try_for_each(|cause| write!(f, "\n  {cause}"))?;
        if !self.findings.hints.is_empty() {
            f.write_str("\n")?;
        }
        self.findings.hints.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}
