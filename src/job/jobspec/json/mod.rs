//! Jobspecs in JSON: the document of Nomad's API, and HCL's JSON syntax.

mod api;
mod native;
mod tree;

pub use api::{StrayField, api_job, stray_fields};
pub use native::{Native, is_hcl};
pub use tree::{Node, Value, parse};
