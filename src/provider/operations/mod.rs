//! The steps that several resource types take in the same way.

mod creation;
mod document;
mod removal;
mod rollout_wait;

pub use creation::{create_in_turn, create_once, ids_where};
pub use document::{expect_uuid, fetch_state};
pub use removal::{once_idle, remove_once_idle};
pub use rollout_wait::RolloutWait;
