//! A job as typed data: the input `spec`.
//!
//! It becomes HCL, and from there on it is a jobspec like any other. [`blocks`] declares its shape.

mod arrange;
mod blocks;
mod check;
mod driver_faults;
mod from_document;
mod from_job;
mod one_spelling;
mod paths;
mod shape;
#[cfg(test)]
mod tests;
mod to_hcl;
mod typed_driver;
mod types;
mod unknowns;

use std::{borrow::Cow, collections::BTreeMap};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::property::{Object, Path};
pub use arrange::arrange_like;
pub use check::check;
pub use driver_faults::{DriverFault, UNKNOWN, driver_faults, driver_warning};
pub use from_document::Inexpressible;
pub use one_spelling::{in_one_spelling, place_in_one_spelling};
pub use paths::job_paths;
pub use types::{TYPE_NAME, types};

/// A `spec` that has passed [`check`]. In a preview, null stands where a value is unknown.
///
/// It has no `Debug`, since it holds secrets in clear.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Spec {
    value: Value,
    /// The position of each labelled block, if the spec comes from a job. The keys of a map have no order.
    #[serde(skip)]
    positions: BTreeMap<Path, usize>,
    /// For each driver `config`, the members that only HCL can hold. Empty but for [`Self::hcl_for`].
    #[serde(skip)]
    literals: BTreeMap<Path, Object>,
}

impl Spec {
    pub fn new(value: Value) -> Self {
        Self { value, positions: BTreeMap::new(), literals: BTreeMap::new() }
    }

    pub fn value(&self) -> &Value {
        &self.value
    }
}

impl JsonSchema for Spec {
    fn schema_name() -> Cow<'static, str> {
        TYPE_NAME.into()
    }

    /// Only the name, so that no run pays for the tables unless it has a typed job.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object", "named": TYPE_NAME })
    }
}
