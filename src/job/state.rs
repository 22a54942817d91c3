//! What is stored about a job between runs, in the hidden output `__memo`.
//!
//! The [`SyncCache`] only saves work: without it, as in the official plugin's state, the full comparison runs. The rest
//! records what happened, and can't be worked out again.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::nomad::JobStub;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobState {
    #[serde(flatten)]
    pub cache: SyncCache,
    #[serde(flatten)]
    pub rollout: LastRollout,
    /// Whether the job runs once. After Nomad has collected it, nothing else says so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub one_shot: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub multiregion: bool,
    /// An earlier version held a secret, and a revert may bring it back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub had_secret: bool,
    /// Create found the job equal to the program's, and nothing showed that this stack had written it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub borrowed: bool,
    /// The meta keys that updates have removed, newest first. A revert or a restored snapshot may bring one back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed_meta: Vec<RemovedMeta>,
    /// The job's restart token after the last Create or Update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_token: Option<String>,
    /// The `JobModifyIndex` of the version whose canaries the last wait left to be promoted, unless it was stable already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canaries_at: Option<u64>,
    /// A digest of the provider's address when the job was last written or read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

/// A meta key's path, and a digest of the value that it had. Without one, it stands for any value.
pub type RemovedMeta = (String, Option<String>);

/// The version of the live job that was last shown to match the program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncCache {
    /// That version's `JobModifyIndex`, or 0.
    pub index: u64,
    /// Its `SubmitTime`, since another cluster may be at the same index.
    pub submitted: u64,
    /// The `ModifyIndex` at which the job's outputs were read.
    pub read_at: u64,
    /// A digest of the source that it matched.
    pub digest: String,
    /// The ignore paths without which it would not have matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// Its [`Fingerprint`](super::diff::Fingerprint), which tells what a later version has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Whether it has no value of an earlier version's. Stored only for a job that has had a secret.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_verbatim: bool,
}

/// How the last step that wrote or awaited the job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredRollout", into = "StoredRollout")]
pub enum LastRollout {
    /// The job succeeded, or nobody asked to wait for it.
    #[default]
    Succeeded,
    /// Nomad's verdict was a failure.
    Failed,
    /// The step failed before any verdict, so the job may well have succeeded.
    NotSeen,
}

/// `2.6.1+rs.001` set `failed` alone after a failed look too, so only `verdictSeen` proves a failed rollout.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredRollout {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    failed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    verdict_seen: bool,
}

impl From<StoredRollout> for LastRollout {
    fn from(stored: StoredRollout) -> Self {
        match (stored.failed, stored.verdict_seen) {
            (false, _) => Self::Succeeded,
            (true, true) => Self::Failed,
            (true, false) => Self::NotSeen,
        }
    }
}

impl From<LastRollout> for StoredRollout {
    fn from(rollout: LastRollout) -> Self {
        Self { failed: rollout != LastRollout::Succeeded, verdict_seen: rollout == LastRollout::Failed }
    }
}

impl JobState {
    /// It is stored as one string, because the engine's time grows with the number of values. A string that can't be read
    /// may have told of a failure, of a secret, or that the job is borrowed.
    pub fn parse(text: Option<&str>) -> Self {
        let unreadable =
            |_| Self { rollout: LastRollout::NotSeen, had_secret: true, borrowed: true, ..Self::default() };
        text.map(|text| serde_json::from_str(text).unwrap_or_else(unreadable)).unwrap_or_default()
    }

    /// Keeps the newest, so that the state stays small.
    pub fn add_removed(&mut self, mut removed: Vec<RemovedMeta>) {
        const MOST: usize = 32;
        self.removed_meta.retain(|earlier| earlier.1.is_some() && !removed.contains(earlier));
        removed.append(&mut self.removed_meta);
        removed.truncate(MOST);
        self.removed_meta = removed;
    }

    pub fn print(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    /// Whether the last step wrote the job and then failed. The engine has then kept the inputs from before that step,
    /// and the job of the last run is the one in the outputs.
    pub fn is_unfinished(&self) -> bool {
        self.rollout != LastRollout::Succeeded
    }
}

impl SyncCache {
    /// True if the cached match was made for this source, and the ignore paths that it needed are still set.
    pub fn applies_to(&self, digest: &str, ignored: &[String]) -> bool {
        self.digest == digest && self.ignored.iter().all(|path| ignored.contains(path))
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

/// A short digest. `text` is apart from `value` only to spare a long jobspec the escaping.
pub fn digest(value: &Value, text: &str) -> String {
    let hash = Sha256::new().chain_update(value.to_string()).chain_update(text).finalize();
    hash.iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::{LastRollout::*, *};

    #[test]
    fn a_failure_from_the_first_release_is_no_verdict() {
        for (text, want) in [
            (r#"{"index":7,"submitted":1766000000123456789,"readAt":9,"digest":"d"}"#, Succeeded),
            (r#"{"index":7,"submitted":1766000000123456789,"failed":true}"#, NotSeen),
            (r#"{"index":7,"submitted":1766000000123456789,"failed":true,"cutShort":true}"#, NotSeen),
        ] {
            let state = JobState::parse(Some(text));
            assert_eq!((state.rollout, state.cache.index, state.cache.submitted), (want, 7, 1_766_000_000_123_456_789));
        }
    }

    #[test]
    fn a_record_that_cannot_be_read_is_never_a_success() {
        for text in ["", "{\"failed\":tr", r#"{"failed":"yes"}"#, "null"] {
            assert_eq!(JobState::parse(Some(text)).rollout, NotSeen, "{text}");
        }
        assert_eq!(JobState::parse(None).rollout, Succeeded);
    }

    #[test]
    fn every_rollout_is_read_back_as_it_was_stored() {
        for rollout in [Succeeded, Failed, NotSeen] {
            let state = JobState { rollout, one_shot: true, address: Some("a".into()), ..JobState::default() };
            assert_eq!(JobState::parse(state.print().as_deref()), state);
        }
    }
}
