//! Values as the Pulumi engine sends them.

mod path;
mod properties;
pub mod show;

pub use path::{Path, PathError, Step};
pub use properties::{Object, Properties, root_key};
