//! Whether a job that keeps its identity is written, once its content has been compared.

use crate::nomad::{JobStatus, JobStub};

/// Where a job stands in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    /// Running, about to, or with nothing to run.
    Active,
    /// All allocations have ended, and `Stop` is false.
    Dead,
    Stopped,
    Gone,
    /// Gone, and stopped when it was last seen. Nomad collects stopped jobs.
    GoneAfterStop,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Situation {
    pub presence: Presence,
    /// A batch or sysbatch job that is neither periodic nor parameterized.
    pub is_one_shot: bool,
    /// Whether the program's job differs from the last run's, outside ignored paths.
    pub program_changed: bool,
    /// Whether the live job differs in a field that the program owns.
    pub differs: bool,
    /// `detach` is false, and the last wait failed.
    pub wait_failed: bool,
    pub rerun_if_dead: bool,
    pub ignores_modify_index: bool,
}

/// The rule that a situation falls under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    UpToDate,
    StaysStopped,
    /// It differs, but changes made outside Pulumi are no drift.
    Tolerated,
    Register,
    /// A one-shot that has finished runs again.
    Rerun,
    /// A job whose wait failed is looked at again, and started anew if Nomad has given up on it.
    Retry,
}

impl Presence {
    pub fn of(live: Option<JobStub>, last_seen: JobStub) -> Self {
        match live {
            Some(live) if live.is_stopped => Self::Stopped,
            Some(live) if live.status == JobStatus::Dead => Self::Dead,
            Some(_) => Self::Active,
            None if last_seen.is_stopped => Self::GoneAfterStop,
            None => Self::Gone,
        }
    }
}

impl Situation {
    /// The first arm that fits decides.
    pub fn rule(self) -> Rule {
        use Presence::{Dead, Gone, GoneAfterStop, Stopped};
        let is_wanted_again = self.program_changed || self.rerun_if_dead;
        match self.presence {
            _ if self.wait_failed => Rule::Retry,
            // One that has finished as the new program has it was run by hand, or by an update that was killed.
            Dead if self.is_one_shot && (self.rerun_if_dead || (self.program_changed && self.differs)) => Rule::Rerun,
            Stopped if self.is_one_shot && is_wanted_again => Rule::Rerun,
            Stopped | Gone | GoneAfterStop if is_wanted_again => Rule::Register,
            Dead | Gone | GoneAfterStop if self.is_one_shot => Rule::UpToDate,
            Stopped | GoneAfterStop => Rule::StaysStopped,
            Gone => Rule::Register,
            _ if !self.differs => Rule::UpToDate,
            _ if self.ignores_modify_index && !self.program_changed => Rule::Tolerated,
            _ => Rule::Register,
        }
    }

    /// Whether a difference in the live job would lead to a step.
    pub fn heeds_differences(self) -> bool {
        matches!(Self { differs: true, ..self }.rule(), Rule::Register | Rule::Rerun | Rule::Retry)
    }
}
