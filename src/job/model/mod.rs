//! The fields of Nomad's job document, and what a server does to a job on the way in.

pub(crate) mod defaults;
mod fields;
mod kind;
pub(crate) mod normal;
mod releases;
pub(crate) mod schema;
pub(crate) mod spelling;
pub(crate) mod strings;
pub(crate) mod tree;

pub use releases::Dropped;
