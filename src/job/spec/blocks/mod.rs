//! Every block and attribute of the jobspec language, up to Nomad 2.0.
//!
//! The package schema, the checks, the HCL and the way back from a live job all follow from these tables.

mod connect;
mod gateway;
mod group;
mod job;
mod network;
mod placement;
mod service;
mod task;
mod workload;

pub use job::{JOB, PERIODIC};
pub use network::NETWORK;
pub use placement::AFFINITY;
pub use task::TASK;
pub use workload::SCALING;
