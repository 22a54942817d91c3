//! What tells one job from another within a cluster.

use std::fmt;

/// The namespace of everything that names none.
pub const DEFAULT_NAMESPACE: &str = "default";

/// For `#[serde(default)]`.
pub fn default_namespace() -> String {
    DEFAULT_NAMESPACE.to_owned()
}

/// Where a job lives. The parts travel together so that no request can forget one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct JobKey {
    /// `None` is the region of the agent that we talk to.
    pub region: Option<String>,
    pub namespace: String,
    pub id: String,
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job `{}` in namespace `{}`", self.id, self.namespace)
    }
}
