//! The reply of `POST /v1/job/:id/plan` with `Diff: true`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::nomad::{Placement, or_default};

/// What Nomad would do if it were given a job.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct DryRun {
    /// That of the live job which the plan was made against.
    pub(super) job_modify_index: u64,
    pub(super) diff: Option<Node>,
    #[serde(deserialize_with = "or_default")]
    pub(super) annotations: Annotations,
    #[serde(rename = "FailedTGAllocs", deserialize_with = "or_default")]
    pub(super) unplaced: BTreeMap<String, Placement>,
    #[serde(deserialize_with = "or_default")]
    pub(super) warnings: String,
}

/// The job, a group, a task, a block or a field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Node {
    /// `None`, `Added`, `Deleted` or `Edited`.
    #[serde(rename = "Type")]
    pub verdict: String,
    pub name: String,
    pub old: String,
    pub new: String,
    #[serde(deserialize_with = "or_default")]
    pub fields: Vec<Node>,
    #[serde(deserialize_with = "or_default")]
    pub objects: Vec<Node>,
    /// The job's groups, or a group's tasks.
    #[serde(rename = "TaskGroups", alias = "Tasks", deserialize_with = "or_default")]
    pub parts: Vec<Node>,
}

impl Node {
    pub fn is_changed(&self) -> bool {
        self.verdict != "None"
    }

    pub fn part(&self, name: &str) -> Option<&Self> {
        self.parts.iter().find(|part| part.name == name)
    }

    /// The fields and blocks that change, at this level.
    pub fn changed_members(&self) -> impl Iterator<Item = &Self> {
        self.fields.iter().chain(&self.objects).filter(|member| member.is_changed())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Annotations {
    #[serde(rename = "DesiredTGUpdates", deserialize_with = "or_default")]
    pub groups: BTreeMap<String, Updates>,
}

/// What the scheduler's first pass would do to a group's allocations.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Updates {
    pub place: u64,
    pub stop: u64,
    pub migrate: u64,
    pub canary: u64,
    pub ignore: u64,
    pub in_place_update: u64,
    pub destructive_update: u64,
    pub preemptions: u64,
}

impl Updates {
    pub fn leaves_none(&self) -> bool {
        [self.place, self.migrate, self.canary, self.ignore, self.in_place_update, self.destructive_update] == [0; 6]
    }
}
