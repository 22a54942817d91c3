//! A jobspec as the program gives it, and all that can be done with it short of asking Nomad or the disk.
//!
//! Nomad's parse endpoint is the authority on HCL. This module does what the endpoint can't: it refuses text that
//! would exhaust the agent's stack, gives variables the meaning that `-var` does, and turns calls of file functions
//! into lookups in tables. [`crate::job::observe::parser`] fills the tables and sends the requests.

mod diagnostics;
mod error;
mod files;
mod glob;
mod json;
pub mod limits;
pub mod paths;
mod prepared;
mod request;
pub mod spec;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
pub mod verbatim;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::nomad::{Job, Submission};
pub use error::{Cause, Error};
use error::{Flaw, Reporter};
pub use files::{Answer, Answers, Digests, Function, Need, Query};
pub use glob::{Glob, Step};
use limits::Limit;
pub use prepared::Prepared;
pub use request::Request;

/// The inputs of a job that decide what it is.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Source {
    pub text: String,
    /// The program says that the text is JSON. JSON is recognised without this too.
    pub json: bool,
    /// Values as `nomad job run -var` takes them. API JSON has no variables, and ignores these.
    pub vars: BTreeMap<String, String>,
    pub allow_fs: bool,
    /// The program asked for HCL1. The text is read as HCL2 all the same, and an error says so.
    pub hcl1: bool,
    /// The text or a variable is secret: errors quote neither, and there is no [`Submission`].
    pub secret: bool,
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("bytes", &self.text.len()).finish_non_exhaustive()
    }
}

/// The language that a jobspec is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Hcl,
    /// HCL's JSON syntax: `{"job": {"web": {…}}}`.
    HclJson,
    /// The document that Nomad's API takes, bare or wrapped in `{"Job": …}`. It has no canonical parse.
    ApiJson,
}

/// What there is to do to get a jobspec's job.
#[derive(Clone)]
pub enum Content {
    /// Nothing: this is the job.
    Document(Arc<Job>),
    /// Nomad has to parse it.
    Hcl(Arc<Prepared>),
}

/// A jobspec that is within the limits and whose variables fit. Cheap to clone.
#[derive(Clone)]
pub struct Jobspec {
    form: Form,
    content: Content,
    submission: Option<Arc<Submission>>,
}

impl fmt::Debug for Jobspec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jobspec").field("form", &self.form).finish_non_exhaustive()
    }
}

impl Jobspec {
    /// Checks a source in time linear in its size.
    ///
    /// It fails on text past a limit or whose blocks and brackets don't fit together, on a value for an undeclared
    /// variable, and on a variable with no value. Every other fault is Nomad's to find.
    pub fn read(source: &Source) -> Result<Self, Error> {
        if source.text.len() > limits::TEXT_BYTES {
            return Err(Error::from(Limit::Text));
        }
        let reporter = Reporter { text: text::clean(&source.text), secret: source.secret, hcl1: source.hcl1 };
        let (form, content) = read_content(source, reporter)?;
        Ok(Self { form, content, submission: submission(source, form).map(Arc::new) })
    }

    pub fn form(&self) -> Form {
        self.form
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Whether the text calls `uuidv4()` or `bcrypt()`, so that two parses may differ.
    pub fn is_volatile(&self) -> bool {
        self.prepared().is_some_and(|prepared| prepared.volatile)
    }

    /// Whether the text calls a file function, allowed or not.
    pub fn calls_files(&self) -> bool {
        self.prepared().is_some_and(|prepared| prepared.calls_files)
    }

    /// The job's namespace, which is `default` if it names none. `None` if only Nomad can work it out.
    pub fn namespace(&self) -> Option<&str> {
        match &self.content {
            Content::Document(job) => Some(job.namespace()),
            Content::Hcl(prepared) => prepared.namespace.as_deref(),
        }
    }

    /// The job's ID. `None` if only Nomad can work it out.
    pub fn id(&self) -> Option<&str> {
        match &self.content {
            Content::Document(job) => Some(job.id()),
            Content::Hcl(prepared) => prepared.id.as_deref(),
        }
    }

    /// `None` for a secret source, because any token that can read the job can read this.
    pub fn submission(&self) -> Option<&Submission> {
        self.submission.as_deref()
    }

    fn prepared(&self) -> Option<&Prepared> {
        match &self.content {
            Content::Document(_) => None,
            Content::Hcl(prepared) => Some(prepared),
        }
    }
}

fn read_content(source: &Source, reporter: Reporter) -> Result<(Form, Content), Error> {
    let hcl = |prepared| Content::Hcl(Arc::new(prepared));
    let start = reporter.text.trim_start();
    if start.is_empty() {
        return Err(reporter.error(Cause::Empty.into()));
    }
    if start.chars().take(8).filter(|&c| c == '\0').count() > 2 {
        return Err(reporter.error(Cause::Utf16.into()));
    }
    if !start.starts_with(['{', '[']) {
        if source.json {
            return Err(reporter.error(Cause::NotJson.into()));
        }
        return Ok((Form::Hcl, hcl(Prepared::from_native(source, reporter)?)));
    }
    let reporter = Reporter { hcl1: false, ..reporter };
    let report = |flaw: Flaw| reporter.error(flaw);
    let root = json::parse(&reporter.text).map_err(report)?;
    if json::is_hcl(&root) {
        return Ok((Form::HclJson, hcl(Prepared::from_json(source, reporter, &root)?)));
    }
    Ok((Form::ApiJson, Content::Document(Arc::new(json::api_job(&reporter.text).map_err(report)?))))
}

/// `nomad job start` parses the source by its format, and Go reads no JSON that starts with a byte order mark.
fn submission(source: &Source, form: Form) -> Option<Submission> {
    if source.secret {
        return None;
    }
    let json = || source.text.trim_start_matches(text::BYTE_ORDER_MARK).trim_start().to_owned();
    let (source, format, variable_flags) = match form {
        Form::Hcl => (source.text.clone(), "hcl2", source.vars.clone()),
        Form::HclJson => (json(), "hcl2", source.vars.clone()),
        Form::ApiJson => (json(), "json", BTreeMap::new()),
    };
    Some(Submission { source, format, variable_flags })
}
