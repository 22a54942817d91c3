//! The calls about one deployment.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::nomad::{Client, Deployment, Error, JobKey, Request};

/// The two fields of a deployment that name its job.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Owner {
    namespace: String,
    #[serde(rename = "JobID")]
    job_id: String,
}

impl Client {
    /// The job that a deployment belongs to. It is looked for in every namespace that the token may read, and in every
    /// region unless the provider names one.
    pub async fn job_of_deployment(&self, id: &str) -> Result<Option<JobKey>, Error> {
        let look_in = async |region: Option<String>| {
            let request = Request::get(["deployment", id]).namespace("*").region(region.as_deref()).needs("read-job");
            let owner = self.find::<Owner>(request).await?;
            Ok::<_, Error>(owner.map(|owner| JobKey { region, namespace: owner.namespace, id: owner.job_id }))
        };
        let at_home = look_in(None).await?;
        if at_home.is_some() || self.region().is_some() {
            return Ok(at_home);
        }
        for region in self.regions().await? {
            match look_in(Some(region)).await {
                Ok(None) | Err(Error::NoRegion(_) | Error::Forbidden { .. }) => {}
                other => return other,
            }
        }
        Ok(None)
    }

    pub async fn deployment(&self, job: &JobKey, id: &str) -> Result<Deployment, Error> {
        self.json(read(job, id)).await
    }

    /// Returns once the deployment has changed since it was read as `seen`, or after `wait`. It may return early.
    pub async fn await_deployment_change(&self, job: &JobKey, seen: &Deployment, wait: Duration) -> Result<(), Error> {
        self.send(read(job, &seen.id).blocking(seen.modify_index, wait)).await.map(drop)
    }

    /// Promotes the canaries of these groups. It is [sent once](Request::once).
    pub async fn promote_deployment(&self, job: &JobKey, id: &str, groups: &[String]) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Promoted {
            #[serde(rename = "DeploymentModifyIndex")]
            _index: u64,
        }
        let body = json!({ "DeploymentID": id, "Groups": groups });
        let request = Request::put(["deployment", "promote", id], &body).at(job).needs("submit-job").once();
        self.json::<Promoted>(request).await.map(drop)
    }
}

fn read(job: &JobKey, id: &str) -> Request {
    Request::get(["deployment", id]).at(job).needs("read-job")
}
