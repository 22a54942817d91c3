//! Judges a rollout from what was observed of it.
//!
//! [`judge`] turns one [`Observation`] of a job into a [`Verdict`]. It has no clock: where time matters, the verdict
//! says so ([`Verdict::Started`], [`Progress::progress_deadline`]) and the wait keeps the time.

pub mod evidence;
mod explain;
mod judge;
mod observation;
mod promotion;
mod revert;
mod tally;
mod verdict;

pub use judge::judge;
pub use observation::Observation;
pub use promotion::{Promotion, group_names, promote_command};
pub use revert::{AutoRevert, auto_revert};
pub use verdict::{DeploymentRef, Failure, Findings, Health, Progress, Source, TaskRef, Verdict};

#[cfg(test)]
mod tests;
