//! What tells one object from all others.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub noun: String,
    pub name: String,
    pub namespace: Option<String>,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Federation,
    /// `None` is the provider's region.
    Region(Option<String>),
}

impl Identity {
    /// The name of an object that a failed write was for, if the write never got as far as knowing which.
    pub const UNKNOWN: &str = "";
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.noun, self.name)?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in namespace `{namespace}`"))
    }
}

/// A resource's name in the program. A URN reads `urn:pulumi:stack::project::type::name`.
pub fn name_in(urn: &str) -> &str {
    urn.splitn(4, "::").last().unwrap_or_default()
}
