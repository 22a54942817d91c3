//! Values as the Pulumi engine sends them.

mod ignored;
mod path;
mod properties;
pub mod show;

pub use ignored::Ignored;
pub use path::{Path, PathError, Step, root_key};
pub use properties::{Object, Properties};
