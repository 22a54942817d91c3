//! Values as the Pulumi engine sends them.

mod path;

pub use path::{Path, PathError, Step};
