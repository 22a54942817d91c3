//! The calls about one job.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::nomad::{Client, Error, Job, JobKey, Request, Submission, Submitted};

/// Nomad routes a URL that ends in one of these to another handler, even if the ending is part of the job's ID.
const ROUTED_ENDINGS: [&str; 19] = [
    "action",
    "actions",
    "allocations",
    "deployment",
    "deployments",
    "dispatch",
    "dispatch/payload",
    "evaluate",
    "evaluations",
    "periodic/force",
    "plan",
    "revert",
    "scale",
    "services",
    "stable",
    "submission",
    "summary",
    "tag",
    "versions",
];

/// The ending that would make a job with this ID impossible to read or delete.
pub fn routed_ending(id: &str) -> Option<&'static str> {
    ROUTED_ENDINGS.into_iter().find(|ending| id.strip_suffix(ending).is_some_and(|rest| rest.ends_with('/')))
}

/// A job to plan or to register, and what goes with it.
pub struct Registration<'a> {
    pub job: &'a Job,
    pub submission: Option<&'a Submission>,
    pub policy_override: bool,
    pub preserve_counts: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Registered {
    /// Not to be trusted if the register changed nothing.
    pub job_modify_index: u64,
    #[serde(default)]
    pub warnings: String,
}

impl Request {
    /// Aims a request at a job's namespace and region.
    pub fn at(self, key: &JobKey) -> Self {
        self.namespace(&key.namespace).region(key.region.as_deref())
    }

    /// Reads a job, or with `part` something that belongs to it, such as its `versions`.
    pub fn read_job(key: &JobKey, part: Option<&str>) -> Self {
        Self::get(["job", key.id.as_str()].into_iter().chain(part)).at(key).needs("read-job")
    }
}

impl Client {
    pub async fn job(&self, key: &JobKey) -> Result<Option<Job>, Error> {
        match self.find::<Job>(Request::read_job(key, None)).await? {
            Some(job) if job.id() != key.id => Err(Error::Garbled("it is not the job that was asked for".into())),
            found => Ok(found),
        }
    }

    pub async fn job_versions(&self, key: &JobKey) -> Result<Vec<Job>, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct History {
            versions: Option<Vec<Job>>,
        }
        let history = self.find::<History>(Request::read_job(key, Some("versions"))).await?;
        Ok(history.and_then(|history| history.versions).unwrap_or_default())
    }

    pub async fn job_submission(&self, key: &JobKey, version: u64) -> Result<Option<Submitted>, Error> {
        self.find(Request::read_job(key, Some("submission")).query("version", version)).await
    }

    /// Newest first, finished ones included.
    pub async fn job_allocation_ids(&self, key: &JobKey) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Allocation {
            #[serde(rename = "ID")]
            id: String,
            create_index: u64,
        }
        let mut allocations = self.list::<Allocation>(Request::read_job(key, Some("allocations"))).await?;
        allocations.sort_by(|a, b| (b.create_index, &a.id).cmp(&(a.create_index, &b.id)));
        Ok(allocations.into_iter().map(|allocation| allocation.id).collect())
    }

    pub async fn plan_job<T: DeserializeOwned>(&self, key: &JobKey, what: &Registration<'_>) -> Result<T, Error> {
        let body = json!({ "Job": what.job, "Diff": true, "PolicyOverride": what.policy_override });
        self.json(Request::put(["job", &key.id, "plan"], &body).at(key).needs("submit-job")).await
    }

    /// Registers a job if its `JobModifyIndex` is still `index`, or with 0 if there is none. It is [sent once](Request::once).
    pub async fn register_job(&self, key: &JobKey, what: &Registration<'_>, index: u64) -> Result<Registered, Error> {
        let body: Value = json!({
            "Job": what.job,
            "Submission": what.submission,
            "EnforceIndex": true,
            "JobModifyIndex": index,
            "PolicyOverride": what.policy_override,
            "PreserveCounts": what.preserve_counts,
        });
        self.json(Request::put(["jobs"], &body).at(key).needs("submit-job").once()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_last_segment_is_routed() {
        for (id, ending) in [
            ("team/plan", Some("plan")),
            ("a/periodic/force", Some("periodic/force")),
            ("floorplan", None),
            ("plan/a", None),
        ] {
            assert_eq!(routed_ending(id), ending, "{id}");
        }
    }
}
