//! Typed calls, one file for each family of endpoints. They are methods of [`Client`](super::Client).

mod allocations;
mod cluster;
mod deployments;
mod dispatch;
mod job_list;
mod jobs;

pub use cluster::Fingerprint;
pub use job_list::{JobStub, Purpose};
pub use jobs::{Registration, routed_ending};
