//! The lists that tell how a job's rollout stands.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::nomad::{Allocation, Client, Deployment, Error, Evaluation, JobKey, Request};

/// A list, and the index from which a blocking query goes on.
pub struct Indexed<T> {
    pub items: Vec<T>,
    pub index: u64,
}

/// Holds the reply back until the list's index has passed `index`, for at most `wait`.
#[derive(Clone, Copy)]
pub struct Blocking {
    pub index: u64,
    pub wait: Duration,
}

/// An object that belongs to a job, and that Nomad lists for a whole namespace too.
pub trait OfJob: DeserializeOwned + Send + Sync + 'static {
    const LIST: &str;
    fn job_id(&self) -> &str;
}

impl OfJob for Evaluation {
    const LIST: &str = "evaluations";
    fn job_id(&self) -> &str {
        &self.job_id
    }
}

impl OfJob for Deployment {
    const LIST: &str = "deployments";
    fn job_id(&self) -> &str {
        &self.job_id
    }
}

impl OfJob for Allocation {
    const LIST: &str = "allocations";
    fn job_id(&self) -> &str {
        &self.job_id
    }
}

impl Client {
    /// The objects of every job in the namespace and region of `at`.
    pub async fn namespace_list<T: OfJob>(&self, at: &JobKey, blocking: Option<Blocking>) -> Result<Indexed<T>, Error> {
        self.indexed_list(Request::get([T::LIST]).at(at).needs("read-job"), blocking).await
    }

    /// Those of every namespace. Empty if it fails.
    pub async fn unsuccessful_deployments(&self, region: Option<&str>) -> Vec<Deployment> {
        let request = Request::get(["deployments"]).region(region).namespace("*");
        self.list_or_nothing(request.query("filter", r#"Status != "successful""#)).await
    }

    pub async fn job_list<T: OfJob>(&self, key: &JobKey, blocking: Option<Blocking>) -> Result<Indexed<T>, Error> {
        self.indexed_list(Request::read_job(key, Some(T::LIST)), blocking).await
    }

    /// A job that doesn't exist has empty lists.
    async fn indexed_list<T: OfJob>(&self, request: Request, blocking: Option<Blocking>) -> Result<Indexed<T>, Error> {
        let request = match blocking {
            Some(Blocking { index, wait }) => request.blocking(index, wait),
            None => request,
        };
        let (items, index) = self.indexed::<Option<Vec<T>>>(request).await?;
        Ok(Indexed { items: items.unwrap_or_default(), index })
    }
}
