//! Limits that every Nomad has, so that a preview can refuse what only a write would have shown.

use crate::error::{Error, Result};

pub fn at_most(bytes: usize, input: &str, text: &str) -> Result<()> {
    if text.len() > bytes {
        return Err(Error::new(format_args!("`{input}` is longer than {bytes} bytes, which is Nomad's limit"))
            .hint("shorten it"));
    }
    Ok(())
}

/// Nomad's rule for a `name`, and for the `description` beside it. `signs` are allowed besides letters and digits.
pub fn named(name: &str, signs: &str, description: &str) -> Result<()> {
    if !name.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it)) {
        return Err(Error::new("`name` has a character that Nomad doesn't allow in it")
            .hint(format_args!("set `name` to one with only letters, digits and `{signs}`")));
    }
    at_most(128, "name", name).and(at_most(256, "description", description))
}
