//! The source of a job, as it goes to Nomad and as it comes back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The source that Nomad keeps beside a job version, for its UI and for `nomad job start`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Submission {
    pub source: String,
    pub format: &'static str,
    pub variable_flags: BTreeMap<String, String>,
    /// The text of a variable file.
    pub variables: String,
}

impl Submission {
    /// The bytes that count towards Nomad's limit.
    pub fn size(&self) -> usize {
        let flags = self.variable_flags.iter().map(|(name, value)| name.len() + value.len());
        self.source.len() + self.variables.len() + flags.sum::<usize>()
    }
}

/// The source that Nomad keeps beside a version. Nomad copies it forward, so it may not describe that version.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Submitted {
    pub source: String,
    pub format: String,
    pub variable_flags: Option<BTreeMap<String, String>>,
    pub variables: String,
}
