//! Recognises that Nomad rolled a job back.

use std::fmt;

use crate::nomad::{Deployment, Job};

/// A failed deployment with `auto_revert`, after which Nomad put an earlier version back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AutoRevert {
    pub failed_version: u64,
    pub restored_version: u64,
}

impl fmt::Display for AutoRevert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { failed_version, restored_version } = self;
        write!(f, "the deployment of version {failed_version} failed, and Nomad reverted to version {restored_version}")
    }
}

/// Whether Nomad reverted the version whose `JobModifyIndex` is `written`. Where that index is not known, whether the
/// live version is itself such a revert. Garbage collection removes the evidence in time.
pub fn auto_revert(live: &Job, deployments: &[Deployment], written: Option<u64>) -> Option<AutoRevert> {
    let is_ours = |each: &&Deployment| match written {
        Some(index) => each.job_spec_modify_index == index,
        None => live.version().checked_sub(1) == Some(each.job_version),
    };
    deployments.iter().filter(is_ours).filter(|each| each.has_failed()).find_map(|each| {
        // Nomad says so in prose alone.
        let (_, version) = each.status_description.split_once(" - rolling back to job version ")?;
        Some(AutoRevert { failed_version: each.job_version, restored_version: version.trim().parse().ok()? })
    })
}
