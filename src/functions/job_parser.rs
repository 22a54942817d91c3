//! Nomad's jobspec parser.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::shape::go_json;
use crate::{
    error::Error,
    job::jobspec::{self, verbatim},
    nomad::{self, Request},
    provider::{Answer, Context, Function, found},
};

/// Has Nomad turn a jobspec into the JSON of its API. Nothing is registered, and file functions are not available.
///
/// The result's `id` is the job's ID. The result is secret if an argument is.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetJobParser {
    /// The jobspec, in HCL.
    hcl: String,
    /// Fills in Nomad's defaults for what the jobspec leaves out.
    #[serde(default)]
    canonicalize: bool,
    /// Values for the jobspec's variables, as the text of a variable file.
    #[serde(default)]
    variables: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Parsed {
    /// The job as compact JSON with sorted keys. A `Job` takes it as its `jobspec`.
    json: String,
}

impl Function for GetJobParser {
    const TOKEN: &str = "nomad:index/getJobParser:getJobParser";
    type Output = Parsed;

    async fn call(&self, cx: &Context) -> Answer<Parsed> {
        let invalid = |error: jobspec::Error| Error::new(error.message).hint(error.hint);
        let secret = cx.is_secret("hcl") || cx.is_secret("variables");
        verbatim::check(&self.hcl, &self.variables, secret).map_err(invalid)?;

        let body = json!({ "JobHCL": self.hcl, "Variables": self.variables, "Canonicalize": self.canonicalize });
        // The namespace has no effect on the result. With `*`, the right to parse in any one namespace is enough.
        let request = Request::put(["jobs", "parse"], &body).namespace("*").needs("parse-job");
        let job: Value = cx.nomad.json(request).await.map_err(|error| match error {
            nomad::Error::Rejected { message, .. } => invalid(verbatim::explain(&message, secret)),
            other => other.into(),
        })?;
        let id = job.get("ID").and_then(Value::as_str).ok_or(nomad::Error::Garbled("it is not a job".into()))?;
        found(id.to_owned(), Parsed { json: go_json(job) })
    }
}
