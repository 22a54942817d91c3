//! What a program says of a job.

use std::collections::BTreeMap;
use std::fmt;

use super::error::Origin;
use super::var_file::VarFile;

/// The inputs of a job that decide what it is.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Source {
    pub text: String,
    /// The program says that the text is JSON. JSON is recognised without this too.
    pub json: bool,
    /// Values as `nomad job run -var` takes them. API JSON has no variables, and ignores these.
    pub vars: BTreeMap<String, String>,
    /// Weaker than `vars`, and each weaker than the next.
    pub var_files: Vec<VarFile>,
    pub allow_fs: bool,
    /// The namespace for a job that names none.
    pub namespace: Option<String>,
    pub origin: Origin,
    /// The text or a variable is secret: errors quote neither, and there is no Submission.
    pub secret: bool,
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("bytes", &self.text.len()).finish_non_exhaustive()
    }
}
