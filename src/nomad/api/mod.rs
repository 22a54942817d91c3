//! Typed calls, one file for each family of endpoints. They are methods of [`Client`](super::Client).

mod allocations;
mod cluster;
mod deployments;
mod dispatch;
mod job_list;
mod job_rollouts;
mod jobs;

pub use cluster::Fingerprint;
pub use job_list::ListedJob;
pub use job_rollouts::{Blocking, Indexed, OfJob};
pub use jobs::{RegisterOptions, routed_ending};
