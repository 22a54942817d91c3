//! Answers "has this job moved?" for a large stack from one list request.
//!
//! The engine calls Diff for one resource at a time, so a round trip in each would cost seconds. The list only ever
//! confirms that nothing has happened: a job that is missing from it, or that has moved, is read by itself.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use serde::Deserialize;
use tokio::sync::Mutex;

use crate::nomad::{Client, Error, JobKey, JobStub, Request, or_default};

/// A stack with no more jobs than this reads each by itself, however many others the cluster has.
const FEW: usize = 3;

/// A run that waits for rollouts goes on for long, and must not judge its later jobs by an old list.
const SHELF_LIFE: Duration = Duration::from_secs(30);

/// Past this, reading the jobs one by one is the better bet.
const PATIENCE: Duration = Duration::from_secs(10);

/// A list answers each of these once for a job. Whoever asks a second time expects news.
#[derive(Clone, Copy)]
pub enum Purpose {
    Refresh,
    Diff,
}

#[derive(Default)]
struct JobLists(Mutex<HashMap<Option<String>, Region>>);

#[derive(Default)]
struct Region {
    first_asked: HashSet<JobKey>,
    fetched: Option<Instant>,
    /// By namespace and ID.
    jobs: HashMap<(String, String), Listed>,
}

struct Listed {
    for_refresh: Option<JobStub>,
    for_diff: Option<JobStub>,
}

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
    create_index: u64,
    job_modify_index: u64,
    submit_time: u64,
    modify_index: u64,
    pub stop: bool,
    pub status: String,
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

    /// `None` says nothing about the job: the stack may be small, or the token unable to list it.
    pub async fn listed_job(&self, key: &JobKey, purpose: Purpose) -> Option<JobStub> {
        let lists = self.cache::<JobLists>();
        let mut regions = lists.0.lock().await;
        let region = regions.entry(key.region.clone()).or_default();
        if region.fetched.is_none() && (region.first_asked.len() < FEW || region.first_asked.contains(key)) {
            region.first_asked.insert(key.clone());
            return None;
        }
        if region.fetched.is_none_or(|fetched| fetched.elapsed() > SHELF_LIFE) && !self.has_given_up() {
            region.jobs = self.fetch_list(key.region.as_deref()).await;
            region.fetched = Some(Instant::now());
        }
        let listed = region.jobs.get_mut(&(key.namespace.clone(), key.id.clone()))?;
        match purpose {
            Purpose::Refresh => listed.for_refresh.take(),
            Purpose::Diff => listed.for_diff.take(),
        }
    }

    /// The listed jobs in the namespace and region of `near` that pass `keep`, and that no Diff has asked about.
    pub async fn unasked_jobs(&self, near: &JobKey, keep: impl Fn(&JobStub) -> bool) -> Vec<(JobKey, JobStub)> {
        let lists = self.cache::<JobLists>();
        let regions = lists.0.lock().await;
        let Some(region) = regions.get(&near.region) else { return Vec::new() };
        let unasked = region.jobs.iter().filter_map(|((namespace, id), listed)| {
            let stub = listed.for_diff.filter(|stub| *namespace == near.namespace && keep(stub))?;
            Some((JobKey { id: id.clone(), ..near.clone() }, stub))
        });
        unasked.filter(|(key, _)| !region.first_asked.contains(key)).collect()
    }

    /// How many of a job's allocations run or are starting.
    pub async fn running_allocations(&self, key: &JobKey) -> Result<u64, Error> {
        Ok(self.json::<Summary>(Request::read_job(key, Some("summary"))).await?.running())
    }

    /// Empty if it fails. It is dropped before a client could give up on it, since a slow list is no sign of an outage.
    async fn fetch_list(&self, region: Option<&str>) -> HashMap<(String, String), Listed> {
        let request = Request::get(["jobs"]).namespace("*").region(region).query("filter", r#"ParentID == """#);
        let stubs = tokio::time::timeout(PATIENCE.min(self.timeout()), self.patient().list::<ListedJob>(request)).await;
        let entry = |job: ListedJob| {
            let stub = Some(JobStub {
                job_modify_index: job.job_modify_index,
                submit_time: job.submit_time,
                create_index: job.create_index,
                modify_index: job.modify_index,
                is_stopped: job.stop,
                is_dead: job.status == "dead",
                is_running: job.status == "running",
                running: job.job_summary.as_ref().map(Summary::running),
            });
            ((job.namespace, job.id), Listed { for_refresh: stub, for_diff: stub })
        };
        stubs.into_iter().flatten().flatten().map(entry).collect()
    }
}
