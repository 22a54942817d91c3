//! Nomad's job document: its identity, its fields, and what a server does to a job on the way in.

pub(crate) mod defaults;
mod document;
mod fields;
mod key;
pub(crate) mod normal;
mod releases;
pub(crate) mod schema;
pub(crate) mod spelling;
pub(crate) mod tree;

pub use document::{BOOKKEEPING, Job, Shape};
pub use key::{DEFAULT_NAMESPACE, JobKey};
pub use releases::Dropped;
