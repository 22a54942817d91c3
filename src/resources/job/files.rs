//! The hidden input `__files`: what can't be worked out again once the files that a jobspec read have changed.
//!
//! It is an input because a run with no change stores inputs and nothing else.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Job, source};
use crate::{
    error::Result,
    jobspec::{Digests, Jobspec, Query},
    parser,
    plan::{Declared, Program},
    provider::Context,
};

pub const KEY: &str = "__files";

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Files {
    /// By call, such as `file("app.conf")`.
    pub digests: Digests,
    /// The job's [`Declared`], as JSON text: the engine's time grows with the number of values in the state.
    declared: String,
}

impl Files {
    /// Takes no request unless the text, a variable or a file has changed.
    pub async fn gather(cx: &Context, jobspec: &Jobspec, job: &Job, last: Option<&Job>) -> Result<Self> {
        let last_files = last.and_then(|last| last.files.as_ref());
        let same_text = last_files.filter(|_| last.is_some_and(|last| job.has_text_of(last)));
        let on_disk = parser::file_digests(jobspec, &source::folder(), same_text.map(|files| &files.digests))?;
        if let Some(unchanged) = same_text.filter(|files| on_disk.as_ref() == Some(&files.digests)) {
            return Ok(unchanged.clone());
        }
        match parser::parse(&cx.nomad, jobspec, &source::folder()).await {
            Ok(parsed) => {
                let declared = serde_json::to_string(&Program::from_hcl(parsed.job).declared()).unwrap_or_default();
                Ok(Self { digests: parsed.files, declared })
            }
            Err(parser::Error::Jobspec(error)) => Err(error.into()),
            // Diff will say that the cluster can't be read. Until it can, the last run's keys are the best there are.
            Err(parser::Error::Cluster(_)) => {
                Ok(Self { digests: on_disk.unwrap_or_default(), ..last_files.cloned().unwrap_or_default() })
            }
        }
    }

    pub fn declared(&self) -> Declared {
        serde_json::from_str(&self.declared).unwrap_or_default()
    }
}

impl Job {
    pub(super) fn file_digests(&self) -> &Digests {
        static NONE: Digests = Digests::new();
        self.files.as_ref().map_or(&NONE, |files| &files.digests)
    }

    /// The paths that both runs read, and that have changed in between.
    pub(super) fn files_edited_since(&self, last: &Self) -> Vec<String> {
        let is_edited =
            |(call, digest): &(&String, &String)| last.file_digests().get(*call).is_some_and(|was| was != *digest);
        let path = |(call, _): (&String, _)| Query::parse(call).map(|query| query.path);
        self.file_digests().iter().filter(is_edited).filter_map(path).collect()
    }
}
