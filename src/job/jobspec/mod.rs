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
pub mod respell;
mod sketch;
mod source;
mod submission;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod var_file;
pub mod verbatim;

use std::fmt;
use std::sync::Arc;

use crate::nomad::{Job, Submission};
pub use error::{Cause, Error, Origin};
use error::{Flaw, Reporter};
pub use files::{Answer, Answers, Digests, Function, Need, Query};
pub use glob::{Glob, Step};
pub use json::StrayField;
use limits::Limit;
pub use prepared::Prepared;
pub use request::Request;
pub use sketch::{JobSketch, Sketch};
pub use source::Source;
pub use submission::submitted_vars;
pub use var_file::VarFile;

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
    source: Arc<Source>,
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
        let reporter =
            Reporter { text: text::clean(&source.text), secret: source.secret, origin: source.origin.clone() };
        let (form, content) = read_content(source, reporter)?;
        let jobspec = Self { form, content, source: Arc::new(source.clone()) };
        jobspec.check_namespace(jobspec.prepared().and_then(|prepared| prepared.namespace.as_deref()))?;
        Ok(jobspec)
    }

    /// Puts Nomad's parse of the text into the namespace that the program gives. It refuses a job that nests too deeply
    /// to be read back, which the text doesn't show: labels and functions add levels too.
    pub fn place(&self, parsed: &mut Job) -> Result<(), Error> {
        if parsed.0.values().any(|value| limits::nests_deeper(value, limits::DEPTH - 1)) {
            return Err(Limit::JobDepth.into());
        }
        self.check_namespace(Some(parsed.namespace()))?;
        parsed.0.extend(self.source.namespace.clone().map(|given| ("Namespace".to_owned(), given.into())));
        Ok(())
    }

    /// `found` is what the text comes to, if that is known.
    fn check_namespace(&self, found: Option<&str>) -> Result<(), Error> {
        let (Some(prepared), Some(given)) = (self.prepared(), &self.source.namespace) else { return Ok(()) };
        agree(found.filter(|_| prepared.names_namespace), given).map_err(|cause| prepared.error(cause, None))
    }

    pub fn var_file_digests(&self) -> Digests {
        VarFile::digests(&self.source.var_files)
    }

    /// The fields of an API JSON job that Nomad would drop. In HCL it refuses such a field.
    pub fn stray_fields(&self) -> Vec<StrayField> {
        match &self.content {
            Content::Document(job) => json::stray_fields(job),
            Content::Hcl(_) => Vec::new(),
        }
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
            Content::Hcl(prepared) => self.source.namespace.as_deref().or(prepared.namespace.as_deref()),
        }
    }

    /// The job's ID. `None` if only Nomad can work it out.
    pub fn id(&self) -> Option<&str> {
        match &self.content {
            Content::Document(job) => Some(job.id()),
            Content::Hcl(prepared) => prepared.id.as_deref(),
        }
    }

    /// `None` for a secret source, because any token that can read the job can read this. Where Nomad could not parse the
    /// source again, it is written from the `importable` form of the job.
    pub fn submission(&self, importable: impl FnOnce() -> Job) -> Option<Submission> {
        let own = match &self.content {
            _ if self.source.secret => return None,
            Content::Document(job) => Some(submission::of_json(&text::clean(&self.source.text), job)),
            Content::Hcl(_) if self.form == Form::HclJson => None,
            Content::Hcl(prepared) => submission::of_hcl(prepared, self.source.namespace.as_deref()),
        };
        Some(own.unwrap_or_else(|| submission::of_job(&importable())))
    }

    fn prepared(&self) -> Option<&Prepared> {
        match &self.content {
            Content::Document(_) => None,
            Content::Hcl(prepared) => Some(prepared),
        }
    }
}

fn read_content(source: &Source, reporter: Reporter) -> Result<(Form, Content), Error> {
    let hcl = |reporter, root: Option<&json::Node>| {
        let from_files = source.var_files.iter().map(|file| file.assignments(source.secret));
        let from_files = from_files.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect();
        Prepared::new(source, from_files, reporter, root).map(|prepared| Content::Hcl(Arc::new(prepared)))
    };
    let start = reporter.text.trim_start();
    if start.is_empty() {
        return Err(reporter.error(Cause::Empty.into()));
    }
    if text::looks_like_utf16(start) {
        return Err(reporter.error(Cause::Utf16.into()));
    }
    if !text::is_json(start) {
        if source.json {
            return Err(reporter.error(Cause::NotJson.into()));
        }
        return Ok((Form::Hcl, hcl(reporter, None)?));
    }
    let reporter = Reporter { origin: Origin::Jobspec, ..reporter };
    let report = |flaw: Flaw| reporter.error(flaw);
    let root = json::parse(&reporter.text).map_err(report)?;
    if json::is_hcl(&root) {
        return Ok((Form::HclJson, hcl(reporter, Some(&root))?));
    }
    let mut job = json::api_job(&reporter.text).map_err(report)?;
    if let Some(given) = &source.namespace {
        agree(job.text("Namespace"), given).map_err(|cause| report(cause.into()))?;
        job.0.insert("Namespace".into(), given.as_str().into());
    }
    Ok((Form::ApiJson, Content::Document(Arc::new(job))))
}

/// A job that names a namespace must name the one that the input gives.
fn agree(named: Option<&str>, given: &str) -> Result<(), Cause> {
    let other = named.filter(|named| *named != given);
    other.map_or(Ok(()), |named| Err(Cause::OtherNamespace { named: named.to_owned(), given: given.to_owned() }))
}
