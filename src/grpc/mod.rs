//! The wire: Pulumi's provider protocol. The generated types go no further than this module.

mod convert;
mod engine;
mod instance;
mod process;
mod service;

pub use convert::decode_properties;
pub use process::serve;

#[allow(clippy::all, clippy::restriction, reason = "generated")]
mod pb {
    tonic::include_proto!("pulumirpc");
}
