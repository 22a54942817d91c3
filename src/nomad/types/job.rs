//! A job as Nomad's API writes it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{DEFAULT_NAMESPACE, JobStatus};

/// What `nomad job inspect` prints that is no part of a job. Nomad would overlook all of it but the tag.
pub const BOOKKEEPING: [&str; 10] = [
    "CreateIndex",
    "JobModifyIndex",
    "ModifyIndex",
    "NomadTokenID",
    "Stable",
    "Status",
    "StatusDescription",
    "SubmitTime",
    "Version",
    "VersionTag",
];

/// A job, kept as a JSON tree so that no field is lost, whichever Nomad version it comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Job(pub Map<String, Value>);

/// What Nomad refuses to change in a job that it holds, stopped or not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `service`, `batch`, `system` or `sysbatch`.
    pub kind: String,
    pub periodic: bool,
    pub parameterized: bool,
}

impl Shape {
    /// Whether a job of this shape runs once and is then done.
    pub fn is_one_shot(&self) -> bool {
        matches!(self.kind.as_str(), "batch" | "sysbatch") && !self.is_parent()
    }

    /// Whether a job of this shape runs nothing itself, and only launches children.
    pub fn is_parent(&self) -> bool {
        self.periodic || self.parameterized
    }
}

impl Job {
    pub fn id(&self) -> &str {
        self.text("ID").unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.text("Namespace").unwrap_or(DEFAULT_NAMESPACE)
    }

    /// In a program's job, `global` stands for whichever region the agent is in.
    pub fn region(&self) -> Option<&str> {
        self.text("Region")
    }

    /// The regions that a multiregion job lists, in order. Empty for any other job.
    pub fn regions(&self) -> Vec<&str> {
        let regions = self.0.get("Multiregion").and_then(|block| block.get("Regions")?.as_array());
        regions.into_iter().flatten().filter_map(|region| region.get("Name")?.as_str()).collect()
    }

    pub fn shape(&self) -> Shape {
        let has = |field| self.0.get(field).is_some_and(Value::is_object);
        Shape {
            kind: self.text("Type").unwrap_or("service").to_owned(),
            periodic: has("Periodic"),
            parameterized: has("ParameterizedJob"),
        }
    }

    /// `JobModifyIndex`, which moves with every new version and which check-and-set compares.
    pub fn modify_index(&self) -> u64 {
        self.number("JobModifyIndex")
    }

    pub fn version(&self) -> u64 {
        self.number("Version")
    }

    /// Whether someone stopped the job. A finished batch job and a service with no instances are dead, not stopped.
    pub fn is_stopped(&self) -> bool {
        self.0.get("Stop").and_then(Value::as_bool).unwrap_or(false)
    }

    pub fn is_stable(&self) -> bool {
        self.0.get("Stable").and_then(Value::as_bool).unwrap_or(false)
    }

    pub fn status(&self) -> JobStatus {
        self.text("Status").unwrap_or_default().into()
    }

    /// Whether it has been stopped or has run to its end, so that its ID may be taken.
    pub fn is_over(&self) -> bool {
        self.is_stopped() || (self.shape().is_one_shot() && self.status() == JobStatus::Dead)
    }

    /// Whether this is the job `before` and has been stopped, with no other write since.
    pub fn is_stop_of(&self, before: &Self) -> bool {
        self.is_stopped()
            && self.number("CreateIndex") == before.number("CreateIndex")
            && self.version().checked_sub(before.version()) == Some(u64::from(!before.is_stopped()))
    }

    pub fn groups(&self) -> impl Iterator<Item = &Value> {
        self.0.get("TaskGroups").and_then(Value::as_array).into_iter().flatten()
    }

    pub fn groups_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.get_mut("TaskGroups").and_then(Value::as_array_mut).into_iter().flatten()
    }

    /// A top-level string, unless it is absent, null or empty.
    pub fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field).and_then(Value::as_str).filter(|text| !text.is_empty())
    }

    /// A top-level whole number, or 0.
    pub fn number(&self, field: &str) -> u64 {
        self.0.get(field).and_then(Value::as_u64).unwrap_or(0)
    }
}

/// What changes in a job whenever anything does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobStub {
    pub job_modify_index: u64,
    pub submit_time: u64,
    pub create_index: u64,
    /// Moves with the status and with stability too.
    pub modify_index: u64,
    pub is_stopped: bool,
    pub status: JobStatus,
    /// How many allocations run or are starting. Only the job list says.
    pub running: Option<u64>,
}

impl From<&Job> for JobStub {
    fn from(job: &Job) -> Self {
        Self {
            job_modify_index: job.modify_index(),
            create_index: job.number("CreateIndex"),
            submit_time: job.number("SubmitTime"),
            modify_index: job.number("ModifyIndex"),
            is_stopped: job.is_stopped(),
            status: job.status(),
            running: None,
        }
    }
}
