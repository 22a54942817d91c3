//! Writes inputs and whole programs in the languages of Pulumi, for `init` and `convert`.
//!
//! Pulumi's own generators are Go libraries, and those for TypeScript and Python change some strings.

mod language;
mod program;
mod value;

pub use language::{Language, NOTHING};
pub use program::{Program, Resource};
pub use value::{Printer, Source};
