//! The engine's calls about a resource, free of their wire form.

use std::time::Duration;

use super::no_output;
use crate::{error::Error, property::Properties};

pub struct CheckCall {
    pub urn: String,
    /// Empty for a new resource and for a replacement. It has no ID, and from an older engine no outputs.
    pub old: Entry,
    pub inputs: Properties,
    pub naming: Naming,
}

/// How a name that the program left out comes about.
pub enum Naming {
    /// The resource's name and a suffix drawn from the engine's seed.
    Suffix(Vec<u8>),
    /// The stack's auto-naming pattern gave this.
    Proposed(String),
    Disabled,
}

/// One resource's entry in the state.
#[derive(Clone, Default)]
pub struct Entry {
    pub id: String,
    pub inputs: Properties,
    pub outputs: Properties,
}

impl Entry {
    /// As the engine has stored it.
    pub fn stored(id: String, inputs: Properties, mut outputs: Properties) -> Self {
        no_output::put_back(&mut outputs, &inputs);
        Self { id, inputs, outputs }
    }
}

pub struct DiffCall {
    pub urn: String,
    pub old: Entry,
    pub inputs: Properties,
    pub ignore_changes: Vec<String>,
}

/// A Create, or with `old` an Update.
#[derive(Clone)]
pub struct WriteCall {
    pub urn: String,
    pub old: Option<Entry>,
    pub inputs: Properties,
    pub ignore_changes: Vec<String>,
    pub timeout: Option<Duration>,
    pub is_preview: bool,
}

/// What a write leaves in the state.
pub struct Saved {
    /// Empty in the preview of a Create.
    pub id: String,
    pub outputs: Properties,
    /// Set if the step failed although the object exists.
    pub failure: Option<Error>,
}
