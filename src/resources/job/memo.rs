//! The hidden output `__memo`, which lets Diff clear an unchanged job without parsing it.
//!
//! Apart from `failed` and `cut_short` it is a cache and not a truth: without it, as in the official plugin's state,
//! or with one that doesn't fit, the full comparison runs. It is apart from the output `modifyIndex`, which any refresh
//! moves.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Job;
use crate::{
    job::{diff::IgnoreRules, hcl::Digests},
    nomad::JobStub,
    provider::Context,
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    /// The `JobModifyIndex` at which the live job last matched the program, or 0.
    pub index: u64,
    /// That version's `SubmitTime`, since another cluster may be at the same index.
    submitted: u64,
    /// The `ModifyIndex` at which the other outputs were read.
    read_at: u64,
    /// Of what it matched.
    digest: String,
    /// The paths that were ignored when it matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub one_shot: bool,
    /// The last step wrote the job and then failed. The engine has kept the inputs from before it, so the job of the
    /// last run is the one in the outputs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// That failure was a wait which ended before Nomad's verdict, so the job may well have succeeded since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
}

impl Memo {
    /// It is stored as one string, because the engine's time grows with the number of values.
    pub fn parse(text: Option<&str>) -> Self {
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn print(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    /// Records that `live` matches the job that `inputs` and `files` give, outside the `ignored` paths.
    pub fn record(&mut self, cx: &Context, inputs: &Job, files: &Digests, ignored: &[String], live: JobStub) {
        self.digest = digest(cx, inputs, files);
        (self.index, self.submitted) = (live.job_modify_index, live.submit_time);
        // A match is a match of content, so it doesn't lapse when `modifyIndex` is taken off the list.
        let is_path = |path: &&String| !IgnoreRules::new(&[path]).ignores_modify_index();
        self.ignored = ignored.iter().filter(is_path).cloned().collect();
    }

    pub fn record_read(&mut self, live: JobStub) {
        self.read_at = live.modify_index;
    }

    /// Whether it was made for the job that these inputs give.
    pub fn is_about(&self, cx: &Context, inputs: &Job) -> bool {
        self.digest == digest(cx, inputs, inputs.file_digests())
    }

    /// Whether every path that was ignored then still is.
    pub fn holds_under(&self, ignored: &[String]) -> bool {
        self.ignored.iter().all(|path| ignored.contains(path))
    }

    /// Whether the live job still is the version that matched.
    pub fn is_at(&self, live: JobStub) -> bool {
        self.index != 0 && (self.index, self.submitted) == (live.job_modify_index, live.submit_time)
    }

    /// Whether reading the job would give the outputs that are stored.
    pub fn has_read(&self, live: JobStub) -> bool {
        self.is_at(live) && self.read_at == live.modify_index
    }
}

/// Of everything that decides the job, its place and which counts are its own.
fn digest(cx: &Context, inputs: &Job, files: &Digests) -> String {
    let rest = json!([inputs.vars(), inputs.allows_fs(), files, inputs.preserve_counts, cx.nomad.region()]);
    hash(&rest, &inputs.jobspec)
}

/// `text` is apart from `value` only to spare a long jobspec the escaping.
pub fn hash(value: &Value, text: &str) -> String {
    let hash = Sha256::new().chain_update(value.to_string()).chain_update(text).finalize();
    hash.iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
