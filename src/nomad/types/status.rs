//! Nomad's statuses. A newer server may add one, so each has a variant for the unknown.

use std::fmt;

use serde::{Deserialize, Serialize, de::value::StrDeserializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    Pending,
    Running,
    /// All of its allocations have ended, whether or not someone stopped it.
    Dead,
    #[default]
    #[serde(other)]
    Other,
}

impl From<&str> for JobStatus {
    fn from(text: &str) -> Self {
        Self::deserialize(StrDeserializer::<serde::de::value::Error>::new(text)).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvaluationStatus {
    Pending,
    /// It will run again when the cluster has more room.
    Blocked,
    Complete,
    Failed,
    Canceled,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeploymentStatus {
    #[default]
    Pending,
    Running,
    Paused,
    Successful,
    Failed,
    Cancelled,
    /// It keeps its text, since outputs show it.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for DeploymentStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What its node says of an allocation. The `unknown` of a node that is cut off counts as `Other`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AllocationStatus {
    Pending,
    Running,
    Complete,
    Failed,
    Lost,
    #[default]
    #[serde(other)]
    Other,
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_status_of_a_newer_nomad_is_no_error() {
        assert_eq!([JobStatus::from("dead"), "asleep".into()], [JobStatus::Dead, JobStatus::Other]);
        assert_eq!(from_value::<EvaluationStatus>(json!("asleep")).unwrap(), EvaluationStatus::Other);
        assert_eq!(from_value::<AllocationStatus>(json!("unknown")).unwrap(), AllocationStatus::Other);
        for text in ["successful", "unblocking"] {
            assert_eq!(from_value::<DeploymentStatus>(json!(text)).unwrap().to_string(), text);
        }
    }
}
