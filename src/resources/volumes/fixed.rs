//! What Nomad can't change in a volume that exists.
//!
//! It refuses some such changes and passes over others without a word. Replacing the volume instead would lose its data,
//! so both become an error, in the preview already.

use crate::{
    error::{Error, Result},
    provider::Context,
};

/// The inputs in which the program differs from the live volume, out of pairs of an input and whether it is the same.
pub fn differing<'a>(cx: &Context, inputs: &[(&'a str, bool)]) -> Vec<&'a str> {
    let differs = |(key, is_same): &&(&str, bool)| !is_same && !cx.ignores(key) && !cx.is_unknown(key);
    inputs.iter().filter(differs).map(|(key, _)| *key).collect()
}

pub fn refuse_update(keys: &[&str], loses_data: bool) -> Result<()> {
    let Some(first) = keys.first() else { return Ok(()) };
    let price = if loses_data { ", which deletes its data" } else { "" };
    Err(Error::new(format_args!("Nomad can't change {} in a volume that exists", list(keys))).hint(format_args!(
        "give `{first}` the value that `nomad volume status -json` shows, or add it to `ignoreChanges`; with \
         `replaceOnChanges: [{first}]` Pulumi replaces the volume{price}"
    )))
}

/// For a volume that has gone right after a write. Making an empty one in its place is for the user to decide.
pub fn gone() -> Error {
    Error::new("it no longer exists").hint("run `pulumi up --refresh` to make it anew")
}

pub fn in_use() -> Error {
    Error::new("Nomad doesn't make this change while the volume is in use")
        .hint("change the program to match, or stop the jobs that use the volume and run again")
}

pub fn list(keys: &[&str]) -> String {
    keys.iter().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(" and ")
}
