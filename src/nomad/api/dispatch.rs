//! Dispatching a parameterized job.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;

use super::job_list::ListedJob;
use crate::nomad::{Client, Error, Job, JobKey, Request};

#[derive(Deserialize)]
pub struct Dispatched {
    #[serde(rename = "DispatchedJobID")]
    pub job_id: String,
    /// Empty if Nomad knew the token, and so started nothing. A child that is periodic has no evaluation either.
    #[serde(rename = "EvalID", default)]
    pub evaluation_id: String,
}

impl Client {
    /// Starts a child of `parent`, unless one that was started with the same `token` still exists. That makes the
    /// request safe to send again after a lost reply.
    pub async fn dispatch_job(
        &self,
        parent: &JobKey,
        meta: &BTreeMap<String, String>,
        payload: &str,
        token: &str,
    ) -> Result<Dispatched, Error> {
        let body = json!({ "Meta": meta, "Payload": BASE64_STANDARD.encode(payload) });
        let request = Request::put(["job", &parent.id, "dispatch"], &body).query("idempotency_token", token);
        let request = request.at(parent).needs("dispatch-job");
        match self.json(request.clone().once()).await {
            Err(error) if error.is_uncertain() && error.is_transient() => {}
            outcome => return outcome,
        }
        // Of two requests that overlap, Nomad drops the later one's child, and names it in its reply all the same. A
        // request that comes after both is told of the child that exists.
        let repeated: Dispatched = self.json(request.clone()).await?;
        Ok(Dispatched { job_id: self.json::<Dispatched>(request).await?.job_id, ..repeated })
    }

    /// The newest child of `parent` whose idempotency token has `part` in it.
    pub async fn newest_child(&self, parent: &JobKey, part: &str) -> Result<Option<Job>, Error> {
        let request = Request::get(["jobs"]).at(parent).query("prefix", format!("{}/", parent.id));
        let request = request.query("filter", format!("DispatchIdempotencyToken contains {part:?}"));
        let children = self.list::<ListedJob>(request.needs("list-jobs")).await?.into_iter();
        match children.filter(|child| child.parent_id == parent.id).max_by_key(|child| child.create_index) {
            Some(child) => self.job(&JobKey { id: child.id, ..parent.clone() }).await,
            None => Ok(None),
        }
    }
}
