//! The lists of jobs.

use std::collections::HashMap;

use serde::Deserialize;

use crate::nomad::{Client, Error, JobKey, JobStatus, JobStub, Request, or_default};

/// An entry of `/v1/jobs`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ListedJob {
    #[serde(rename = "ID")]
    pub id: String,
    #[serde(rename = "ParentID", default)]
    pub parent_id: String,
    namespace: String,
    #[serde(default)]
    pub create_index: u64,
    job_modify_index: u64,
    submit_time: u64,
    modify_index: u64,
    pub stop: bool,
    pub status: JobStatus,
    job_summary: Option<Summary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Summary {
    /// By group.
    #[serde(deserialize_with = "or_default")]
    summary: HashMap<String, Counts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Counts {
    running: u64,
    starting: u64,
}

impl Summary {
    fn running(&self) -> u64 {
        self.summary.values().fold(0, |sum, group| sum.saturating_add(group.running).saturating_add(group.starting))
    }
}

impl Client {
    /// The jobs of a namespace whose IDs begin with `prefix`, children included.
    pub async fn jobs_in(&self, namespace: &str, region: Option<&str>, prefix: &str) -> Result<Vec<ListedJob>, Error> {
        let request = Request::get(["jobs"]).namespace(namespace).region(region).query_opt("prefix", Some(prefix));
        self.list(request.needs("list-jobs")).await
    }

    /// All jobs of a namespace. Empty if it fails.
    pub async fn jobs_or_nothing(&self, namespace: &str) -> Vec<ListedJob> {
        self.list_or_nothing(Request::get(["jobs"]).namespace(namespace)).await
    }

    /// How many of a job's allocations run or are starting.
    pub async fn running_allocations(&self, key: &JobKey) -> Result<u64, Error> {
        Ok(self.json::<Summary>(Request::read_job(key, Some("summary"))).await?.running())
    }

    /// The jobs of every namespace, without children. Empty if it fails.
    pub async fn job_stubs(&self, region: Option<&str>) -> Vec<(JobKey, JobStub)> {
        let request = Request::get(["jobs"]).namespace("*").region(region).query("filter", r#"ParentID == """#);
        let entry = |job: ListedJob| {
            let stub = JobStub {
                job_modify_index: job.job_modify_index,
                submit_time: job.submit_time,
                create_index: job.create_index,
                modify_index: job.modify_index,
                is_stopped: job.stop,
                status: job.status,
                running: job.job_summary.as_ref().map(Summary::running),
            };
            (JobKey { region: region.map(str::to_owned), namespace: job.namespace, id: job.id }, stub)
        };
        self.list_or_nothing(request).await.into_iter().map(entry).collect()
    }
}
