//! The documents that Nomad's API takes and gives. They are plain data, so pure code may use them.

mod job;
mod key;
mod rollout;
mod status;
mod submission;

pub use job::*;
pub use key::*;
pub use rollout::*;
use serde::{Deserialize, Deserializer};
pub use status::*;
pub use submission::*;

/// For `deserialize_with`: Go writes an empty list or map as null.
pub fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
