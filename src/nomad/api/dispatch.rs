//! Dispatching a parameterized job.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;

use crate::nomad::{Client, Error, JobKey, Request};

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
        self.json(request.at(parent).needs("dispatch-job")).await
    }
}
