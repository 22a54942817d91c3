//! Quantities that have several spellings, and are compared by value.

mod duration;
mod time;

pub use duration::GoDuration;
pub use time::{go_time, whole_seconds};
