//! Quantities that have several spellings, and are compared by value.

mod duration;
pub mod size;
mod time;
mod uuid;
mod zero;

pub use duration::GoDuration;
pub use size::Size;
pub use time::{ago, go_time, whole_seconds};
pub use uuid::is_uuid;
pub use zero::is_zero;
