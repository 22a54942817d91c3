//! Quantities that have several spellings, and are compared by value.

mod duration;
pub mod size;
mod time;

pub use duration::GoDuration;
use serde_json::Value;
pub use size::Size;
pub use time::{ago, go_time, whole_seconds};

/// Whether the text has the form of a whole ID that Nomad has given out.
pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|it| it == '-' || it.is_ascii_hexdigit())
}

/// Whether Go would hold this value in a field that nobody set.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}
