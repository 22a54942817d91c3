//! What is left to do for a deployment that is to be promoted.

use std::collections::BTreeSet;

use super::explain::{quote, short};
use crate::job::model::tree::Tree;
use crate::nomad::{Deployment, Job, JobKey};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Promotion {
    /// The canaries of these groups have yet to be promoted.
    Pending(Vec<String>),
    /// Nothing is left to promote, and the rollout goes on.
    RollingOut,
    Successful,
    Failed,
    /// A newer version or a stop of the job has ended the deployment.
    Cancelled,
}

impl Promotion {
    /// Where `deployment` stands for the groups in `only`, or for all groups if that is empty.
    pub fn of(deployment: &Deployment, only: &BTreeSet<String>) -> Self {
        if deployment.is_successful() {
            return Self::Successful;
        }
        if !deployment.is_active() {
            return if deployment.has_failed() { Self::Failed } else { Self::Cancelled };
        }
        let asked_for = deployment.task_groups.iter().filter(|(name, _)| only.is_empty() || only.contains(*name));
        let pending: Vec<String> = asked_for
            .filter(|(_, state)| state.as_ref().is_some_and(|state| state.desired_canaries > 0 && !state.promoted))
            .map(|(name, _)| name.clone())
            .collect();
        if pending.is_empty() { Self::RollingOut } else { Self::Pending(pending) }
    }
}

/// The names of the job's groups. A deployment lists only those that it changes.
pub fn group_names(job: &Job) -> Vec<&str> {
    job.groups().map(|group| group.text("Name")).collect()
}

/// The command with which a person promotes the groups in `only`, or all groups if that is empty.
pub fn promote_command(job: &JobKey, deployment: &str, only: &BTreeSet<String>) -> String {
    let region = job.region.iter().map(|region| ("region", region));
    let flags =
        [("namespace", &job.namespace)].into_iter().chain(region).chain(only.iter().map(|group| ("group", group)));
    let flags: String = flags.map(|(name, value)| format!("-{name}={} ", quote(value))).collect();
    format!("nomad deployment promote {flags}{}", short(deployment))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_unpromoted_canaries_of_an_active_deployment_are_pending() {
        let pending = |names: &[&str]| Promotion::Pending(names.iter().map(|name| (*name).to_owned()).collect());
        let groups = json!({
            "api": { "DesiredCanaries": 1 },
            "done": { "DesiredCanaries": 1, "Promoted": true },
            "nowhere": null,
            "plain": { "DesiredCanaries": 0 },
            "web": { "DesiredCanaries": 2 },
        });
        for (status, only, want) in [
            ("running", &[][..], pending(&["api", "web"])),
            ("paused", &["web", "plain"], pending(&["web"])),
            ("running", &["done", "plain", "nowhere", "unchanged"], Promotion::RollingOut),
            ("successful", &[], Promotion::Successful),
            ("failed", &[], Promotion::Failed),
            ("cancelled", &["done"], Promotion::Cancelled),
        ] {
            let deployment = serde_json::from_value(json!({ "Status": status, "TaskGroups": groups })).unwrap();
            let names = only.iter().map(|name| (*name).to_owned()).collect();
            assert_eq!(Promotion::of(&deployment, &names), want, "{status} {only:?}");
        }
    }
}
