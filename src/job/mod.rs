//! Nomad's job document and its identity.

mod document;
mod key;

pub use document::{Job, Shape};
pub use key::{DEFAULT_NAMESPACE, JobKey};
