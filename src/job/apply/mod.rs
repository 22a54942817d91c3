//! Follows a job in the cluster: waits for its rollout, starts it anew, and stops it.
//!
//! What is seen here is judged in [`crate::job::rollout`]. A function that takes a [`Job`](crate::nomad::Job) wants one that
//! was read from Nomad, as it takes the region, the version and the indexes from it.

mod observe;
mod restart;
mod stop;
mod wait;

pub use observe::{auto_revert, look};
pub use restart::{Restarted, restart};
pub use stop::{outlast_predecessor, purge_lingering, settle, stop};
pub use wait::{Options, Outcome, wait};
