//! The resource types, one file each.

pub mod creation;
pub(crate) mod job;
pub(crate) mod namespace;
mod removal;

use crate::provider::{ResourceHandler, resource};

pub fn all() -> Vec<Box<dyn ResourceHandler>> {
    vec![
        // Sorted by token.
        resource::<job::Job>(),
        resource::<namespace::Namespace>(),
    ]
}
