//! The calls about one job.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::nomad::{Allocation, Client, Error, Job, JobKey, Request, Submission, Submitted};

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

/// What goes with a job when it is planned or registered. No `Debug`: it holds tokens.
#[derive(Clone, Copy, Default)]
pub struct RegisterOptions<'a> {
    pub policy_override: bool,
    /// Servers before 1.10 take a Consul and a Vault token with the job, and store neither.
    pub consul_token: Option<&'a str>,
    pub vault_token: Option<&'a str>,
}

/// The body of a plan and of a register. It borrows the job, which may be large.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Body<'a> {
    job: BTreeMap<&'a str, Cow<'a, Value>>,
    policy_override: bool,
    #[serde(flatten)]
    rest: Value,
}

impl<'a> RegisterOptions<'a> {
    fn body(&self, job: &'a Job, rest: Value) -> Body<'a> {
        let mut job: BTreeMap<_, _> = job.0.iter().map(|(name, value)| (name.as_str(), Cow::Borrowed(value))).collect();
        for (field, token) in [("ConsulToken", self.consul_token), ("VaultToken", self.vault_token)] {
            job.extend(token.map(|token| (field, Cow::Owned(token.into()))));
        }
        Body { job, policy_override: self.policy_override, rest }
    }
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

    /// The versions whose `JobModifyIndex` is `since` or later, and the newest in any case.
    pub async fn job_versions(&self, key: &JobKey, since: u64) -> Result<Vec<Job>, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct History {
            versions: Option<Vec<Packed>>,
        }
        /// A version and its index. As text it takes a tenth of the memory, and most versions are not wanted.
        #[derive(Deserialize)]
        #[serde(try_from = "Job")]
        struct Packed(u64, Vec<u8>);
        impl TryFrom<Job> for Packed {
            type Error = serde_json::Error;
            fn try_from(job: Job) -> Result<Self, Self::Error> {
                Ok(Self(job.modify_index(), serde_json::to_vec(&job)?))
            }
        }
        let history = self.find::<History>(Request::read_job(key, Some("versions"))).await?;
        let versions = history.and_then(|history| history.versions).unwrap_or_default();
        let since = versions.iter().map(|version| version.0).max().unwrap_or(0).min(since);
        let unpack = |Packed(_, text)| serde_json::from_slice(&text).map_err(|_| Error::Garbled("it is no job".into()));
        versions.into_iter().filter(|version| version.0 >= since).map(unpack).collect()
    }

    pub async fn job_submission(&self, key: &JobKey, version: u64) -> Result<Option<Submitted>, Error> {
        self.find(Request::read_job(key, Some("submission")).query("version", version)).await
    }

    /// Newest first, finished ones included.
    pub async fn job_allocation_ids(&self, key: &JobKey) -> Result<Vec<String>, Error> {
        let mut allocations = self.list::<Allocation>(Request::read_job(key, Some("allocations"))).await?;
        allocations.sort_by(|a, b| (b.create_index, &a.id).cmp(&(a.create_index, &b.id)));
        Ok(allocations.into_iter().map(|allocation| allocation.id).collect())
    }

    pub async fn plan_job<T: DeserializeOwned>(
        &self,
        key: &JobKey,
        job: &Job,
        options: &RegisterOptions<'_>,
    ) -> Result<T, Error> {
        let request = Request::put(["job", &key.id, "plan"], &options.body(job, json!({ "Diff": true })));
        self.json(request.at(key).needs("submit-job")).await
    }

    /// Registers a job if its `JobModifyIndex` is still `index`, or with 0 if there is none. It is [sent once](Request::once).
    ///
    /// `job` has the live values that are to stay. Nomad's `PreserveCounts` would keep a count outside its bounds too.
    pub async fn register_job(
        &self,
        key: &JobKey,
        job: &Job,
        submission: Option<&Submission>,
        options: &RegisterOptions<'_>,
        index: u64,
    ) -> Result<Registered, Error> {
        let rest = json!({
            "Submission": submission,
            "EnforceIndex": true,
            "JobModifyIndex": index,
        });
        self.json(Request::put(["jobs"], &options.body(job, rest)).at(key).needs("submit-job").once()).await
    }

    /// Makes a new version from `version`, if the job is still at `current`. It is [sent once](Request::once).
    pub async fn revert_job(&self, key: &JobKey, version: u64, current: u64) -> Result<(), Error> {
        let body = json!({ "JobID": key.id, "JobVersion": version, "EnforcePriorVersion": current });
        let request = Request::put(["job", &key.id, "revert"], &body).at(key).needs("submit-job").once();
        self.json::<Registered>(request).await.map(drop)
    }

    /// Makes a new version of `live` that changes nothing. It is [sent once](Request::once).
    pub async fn scale_to_same_count(&self, key: &JobKey, live: &Job) -> Result<(), Error> {
        let Some(group) = live.groups().next() else { return Ok(()) };
        let body = json!({
            "Target": { "Group": group.get("Name") },
            "Count": group.get("Count"),
            "Message": "run again by Pulumi",
            "JobModifyIndex": live.modify_index(),
        });
        let request = Request::put(["job", &key.id, "scale"], &body).at(key).needs("submit-job").once();
        self.json::<Registered>(request).await.map(drop)
    }

    /// Marks the failed allocations to be replaced without their delay. The mark outlasts a failed deployment, which
    /// replaces nothing, so the next version finds it.
    pub async fn force_reschedule(&self, key: &JobKey) -> Result<(), Error> {
        let body = json!({ "JobID": key.id, "EvalOptions": { "ForceReschedule": true } });
        let request = Request::put(["job", &key.id, "evaluate"], &body).at(key).needs("submit-job");
        self.json::<Registered>(request).await.map(drop)
    }

    /// It is [sent once](Request::once).
    pub async fn stop_job(&self, key: &JobKey, live: &Job) -> Result<(), Error> {
        self.remove(deregister(key, live).once()).await
    }

    pub async fn purge_job(&self, key: &JobKey, live: &Job) -> Result<(), Error> {
        self.remove(deregister(key, live).query("purge", true)).await
    }
}

/// A multiregion job stops in all of its regions only if the request says so.
fn deregister(key: &JobKey, live: &Job) -> Request {
    let request = Request::delete(["job", key.id.as_str()]).at(key).needs("submit-job");
    if live.regions().is_empty() { request } else { request.query("global", true) }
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
