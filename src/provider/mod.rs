//! The provider as the engine sees it, free of gRPC: its configuration, and the calls about resources and functions.

mod calls;
mod catalog;
pub mod config;
mod context;
mod drift;
mod driver;
mod environment;
mod function;
mod guard;
mod identity;
pub mod limits;
mod list;
pub mod log;
pub mod mapping;
mod no_output;
pub mod operations;
mod options;
mod plan;
mod reference;
mod resource;
pub mod review;
mod run;
mod session;
mod terraform;
mod withheld;

pub use calls::{CheckCall, DiffCall, Entry, Naming, Saved, WriteCall};
pub use catalog::Catalog;
pub use context::Context;
pub use drift::{Drift, List, Stamp, WhenGone, digest};
pub use driver::{ResourceHandler, load, resource};
pub use environment::connect_from_environment;
pub use function::{Answer, Found, Function, FunctionHandler, found, function};
pub use identity::{Identity, Scope};
pub use list::{ListCall, Page};
pub use options::Options;
pub use plan::Objection;
pub use reference::Reference;
pub use resource::{Diff, NoOutputs, Resource, State, Stored, Written};
pub use run::{DeclaredJob, Previewed, Run};
pub use session::Session;

use crate::{
    error::{Error, Result},
    schema::Problem,
};

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::new(problem)
    }
}

/// One error that names all the problems, if there are any.
pub fn problems(found: Vec<Problem>) -> Result<()> {
    if found.is_empty() {
        return Ok(());
    }
    Err(Error::new(found.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n")))
}
