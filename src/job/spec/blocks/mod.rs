//! Every block and attribute of the jobspec language, up to Nomad 2.0, and the `config` of the common drivers.
//!
//! The package schema, the checks, the HCL and the way back from a live job all follow from these tables.

mod connect;
mod containers;
mod gateway;
mod group;
mod job;
mod network;
mod placement;
mod processes;
mod service;
mod task;
mod workload;

pub use containers::{DOCKER, PODMAN};
pub use job::{JOB, PERIODIC};
pub use network::NETWORK;
pub use processes::JAVA;
pub use task::TASK;
pub use workload::SCALING;

/// The table of a driver's `config`, if we know the driver.
pub fn driver_config(driver: &str) -> Option<&'static super::shape::Block> {
    let typed = TASK.field_for_hcl(driver).filter(|field| field.is_driver).and_then(|field| field.kind.block());
    typed.or((driver == "qemu").then_some(&processes::QEMU))
}
