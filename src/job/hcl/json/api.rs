//! The document that Nomad's API takes.

use serde_json::Value;

use crate::job::hcl::error::{Cause, Flaw};
use crate::{job::model::spelling, nomad::Job};

/// The job in a document, which may wrap it in `{"Job": …}`, with its fields spelled as Nomad spells them.
pub fn api_job(text: &str) -> Result<Job, Flaw> {
    let mut document: Value = serde_json::from_str(text).map_err(|error| super::tree::invalid(text, &error))?;
    let mut members = document.as_object_mut().into_iter().flatten();
    let wrapped = members.find(|(key, job)| key.eq_ignore_ascii_case("job") && job.is_object());
    let mut job = wrapped.map(|(_, job)| job.take()).unwrap_or(document);
    spelling::respell(&mut job);
    let job = if let Value::Object(fields) = job { Job(fields) } else { Job::default() };
    if job.id().is_empty() { Err(Cause::NoJob.into()) } else { Ok(job) }
}
