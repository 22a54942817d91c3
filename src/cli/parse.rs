//! What `init` and `convert` both need to know of jobs.

use std::path::Path;

use crate::{
    job::{
        diff::DesiredJob,
        jobspec::{Form, Jobspec},
        observe::parser,
    },
    nomad::{Client, DEFAULT_NAMESPACE, JobKey},
};

pub const JOB: &str = "nomad:index/job:Job";

/// The relative paths of file functions start at `folder`.
pub async fn desired(nomad: &Client, jobspec: &Jobspec, folder: &Path) -> Result<DesiredJob, parser::Error> {
    let mut parsed = parser::parse(nomad, jobspec, folder).await?;
    let job = std::mem::take(&mut parsed.job);
    Ok(match jobspec.form() {
        Form::ApiJson => DesiredJob::from_json(job),
        _ if jobspec.is_volatile() => DesiredJob::from_hcl(job).with_second_parse(&parsed.again(nomad, true).await?),
        _ => DesiredJob::from_hcl(job),
    })
}

/// The job that an import ID such as `web@shop` names.
pub fn key(id: &str) -> JobKey {
    let (id, namespace) = id.rsplit_once('@').unwrap_or((id, DEFAULT_NAMESPACE));
    JobKey { region: None, namespace: namespace.into(), id: id.into() }
}
