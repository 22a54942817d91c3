//! What a plan says.

use std::sync::Arc;

use super::{
    facts::{Comparison, Merger},
    note::{Note, Refusal},
};
use crate::{
    job::diff::Change,
    nomad::{Job, JobKey},
};

pub struct Plan {
    /// The job that the action is about.
    pub key: JobKey,
    pub action: Action,
    /// Whether the step ends only once Nomad has given its verdict on the job.
    pub waits: bool,
    /// Why the engine has to take a step. Empty if the job is no change.
    pub causes: Vec<Cause>,
    /// The fields that the action changes in the live job.
    pub changes: Vec<Change>,
    pub notes: Vec<Note>,
    /// The live job that the plan was made against, if it was read and is there.
    pub live: Option<Arc<Job>>,
    /// Set if the live job has been shown to match the program.
    pub proof: Option<Proof>,
    /// Whether this is the job in the state, so that what is stored about it still holds.
    pub is_stored_job: bool,
    /// Whether the job goes into the state as one that the stack must neither write nor delete.
    pub is_borrowed: bool,
    /// How the engine must order a replacement, also one that the program forces.
    pub order: Order,
}

pub enum Action {
    /// Write nothing.
    Keep,
    /// Write nothing, and take the live job into the state.
    Adopt,
    Register(Write),
    /// Make Nomad run a job again that has finished, or that it has given up on.
    Restart(Write),
    /// Purge a job that is over, then register.
    PurgeAndRegister(Write),
    /// Have the engine create a new resource, and delete this one.
    Replace,
    Stop,
    /// Stop the job unless it is stopped, and remove it.
    Purge,
    /// Drop a job that is gone from the state.
    Forget,
    /// The job is unknown or the cluster can't be read, so what to write is decided later.
    Undecided,
    Refuse(Refusal),
}

#[derive(Clone)]
pub struct Write {
    pub comparison: Arc<Comparison>,
    /// For merging again, if the write turns out to have crossed another.
    pub merger: Merger,
    /// Whether the job belongs to whoever registered it first, so that this write must give way to an earlier one.
    pub yields: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The program's job has changed.
    Edit,
    /// The program's job has a new ID, namespace, region or type, and can't replace the old one.
    Identity,
    Drift,
    /// There is a rollout to wait for, or a failed one to settle.
    Rollout,
    Region,
    /// Another job has the ID, in another cluster or because another stack has taken it.
    Cluster,
    /// A borrowed job becomes the stack's own.
    Ownership,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    CreateFirst,
    DeleteFirst,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    /// The ignore paths without which the job would not match.
    pub ignored: Vec<String>,
    /// Whether the job holds nothing but the program's values and others' counts.
    pub is_verbatim: bool,
}

impl Plan {
    pub(super) fn new(key: JobKey, action: Action) -> Self {
        Self {
            key,
            action,
            waits: false,
            causes: Vec::new(),
            changes: Vec::new(),
            notes: Vec::new(),
            live: None,
            proof: None,
            is_stored_job: false,
            is_borrowed: false,
            order: Order::CreateFirst,
        }
    }

    pub(super) fn because(mut self, cause: Cause) -> Self {
        if !self.causes.contains(&cause) {
            self.causes.push(cause);
        }
        self
    }

    pub(super) fn noting(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl Action {
    /// Whether the live job is written, by this step or by the replacement that it asks for.
    pub fn changes_job(&self) -> bool {
        self.write().is_some() || matches!(self, Self::Replace)
    }

    pub fn write(&self) -> Option<&Write> {
        match self {
            Self::Register(write) | Self::Restart(write) | Self::PurgeAndRegister(write) => Some(write),
            _ => None,
        }
    }
}

impl Write {
    pub fn job(&self) -> &Job {
        &self.comparison.decision.job
    }

    pub(super) fn changes(&self) -> &[Change] {
        &self.comparison.decision.changes
    }
}
