//! The hidden input `__files`: what can't be worked out again once the files that a jobspec read have changed.
//!
//! It is an input because a run with no change stores inputs and nothing else.

use std::collections::BTreeSet;

use serde_json::json;

use super::inputs::{Files, Job};
use crate::{
    error::Result,
    job::{
        diff::{Declared, DesiredJob},
        jobspec::{Jobspec, Query, VarFile},
        observe::parser,
        state,
    },
    provider::Context,
};

pub const KEY: &str = "__files";

impl Files {
    /// Takes no request unless the text, a variable or a file has changed.
    pub async fn gather(cx: &Context, jobspec: &Jobspec, job: &Job, last: Option<&Job>) -> Result<Self> {
        let last_files = last.and_then(|last| last.files.as_ref());
        let same_text = last_files.filter(|files| !files.partial && last.is_some_and(|last| job.has_text_of(last)));
        let on_disk = parser::file_digests(jobspec, &job.folder()?, same_text.map(|files| &files.digests))?;
        if let Some(unchanged) = same_text.filter(|files| on_disk.as_ref() == Some(&files.digests)) {
            return Ok(unchanged.clone());
        }
        match parser::parse(&cx.nomad, jobspec, &job.folder()?).await {
            Ok(parsed) => {
                let job = if jobspec.is_volatile() { String::new() } else { state::digest(&json!(parsed.job), "") };
                let declared = serde_json::to_string(&DesiredJob::from_hcl(parsed.job).declared()).unwrap_or_default();
                Ok(Self { digests: parsed.files, declared, job, partial: false })
            }
            Err(parser::Error::Jobspec(error)) => Err(error.into()),
            // Diff will say that the cluster can't be read. Until it can, the last run's keys are the best there are.
            Err(parser::Error::Cluster(_)) => Ok(Self {
                digests: on_disk.unwrap_or_default(),
                job: String::new(),
                partial: true,
                ..last_files.cloned().unwrap_or_default()
            }),
        }
    }

    pub fn declared(&self) -> Declared {
        serde_json::from_str(&self.declared).unwrap_or_default()
    }
}

impl Job {
    /// Whether both runs read files and came to the very same job, wherever the files were.
    pub(super) fn has_job_of(&self, last: &Self) -> bool {
        matches!((&self.files, &last.files), (Some(now), Some(then)) if !now.job.is_empty() && now.job == then.job)
    }

    /// In words, each call that both runs made and whose answer has changed in between.
    pub(super) fn file_edits_since(&self, last: &Self) -> Vec<String> {
        let edit = |(call, now): (&String, &String)| {
            let was = last.file_digests().get(call).filter(|was| *was != now)?;
            let var_file = || Some(format!("variable file {:?} has changed", VarFile::path_in(call)?));
            Query::parse(call).map(|query| query.describe_change(was, now)).or_else(var_file)
        };
        let edits: BTreeSet<String> = self.file_digests().iter().filter_map(edit).collect();
        edits.into_iter().collect()
    }
}
