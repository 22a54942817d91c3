//! What a file is, as far as its text tells before any variable has a value.

use std::collections::BTreeSet;

use super::error::{Cause, Error, Flaw, Origin, Reporter};
use super::syntax::calls::Calls;
use super::syntax::outline::Body;
use super::syntax::resolve::{Locals, Resolver};
use super::syntax::scan;
use super::syntax::variables::Variables;
use super::{json, text, var_file};

pub enum Sketch {
    Job(JobSketch),
    /// It could be a variable file, and sets these variables.
    Values(BTreeSet<String>),
    Other,
}

#[derive(Default)]
pub struct JobSketch {
    /// The job's ID, or the label of its block if the ID is computed.
    pub id: String,
    pub names_namespace: bool,
    /// `None` also if it is computed.
    pub namespace: Option<String>,
    pub variables: BTreeSet<String>,
    pub calls_files: bool,
}

impl Sketch {
    pub fn of(text: &str) -> Result<Self, Error> {
        let reporter = Reporter { text: text::clean(text) + "\n", secret: false, origin: Origin::Jobspec };
        if let Some(job) = job_in(&reporter.text).map_err(|flaw| reporter.error(flaw))? {
            return Ok(Self::Job(job));
        }
        let names = var_file::entries(&reporter.text).into_iter().flatten().map(|entry| entry.name);
        Ok(Some(BTreeSet::from_iter(names)).filter(|names| !names.is_empty()).map_or(Self::Other, Self::Values))
    }
}

fn job_in(text: &str) -> Result<Option<JobSketch>, Flaw> {
    if text::looks_like_utf16(text) {
        return Err(Cause::Utf16.into());
    }
    if !text::is_json(text) {
        return job_in_hcl(text);
    }
    let root = json::parse(text)?;
    if json::is_hcl(&root) {
        return job_in_hcl(&json::Native::of(text, &root, false)?.text);
    }
    Ok(json::api_job(text).ok().filter(|job| job.0.contains_key("TaskGroups")).map(|job| {
        let namespace = job.text("Namespace").map(str::to_owned);
        JobSketch { id: job.id().to_owned(), names_namespace: namespace.is_some(), namespace, ..JobSketch::default() }
    }))
}

fn job_in_hcl(text: &str) -> Result<Option<JobSketch>, Flaw> {
    let tokens = scan::body(text)?;
    let file = Body::parse(text, &tokens)?;
    let Some(job) = file.blocks_of("job").next() else { return Ok(None) };
    // With no variables and no locals, it resolves only literals.
    let empty = Body::default();
    let resolver =
        Resolver { text, variables: &Variables::declared_in(text, &empty), values: &[], locals: &Locals::new() };
    let literal = |name| resolver.string(job.body.attribute(name)?).filter(|value| !value.is_empty());
    Ok(literal("id").or_else(|| job.label.clone()).map(|id| JobSketch {
        id,
        names_namespace: job.body.attribute("namespace").is_some(),
        namespace: literal("namespace"),
        variables: Variables::declared_in(text, &file).declared.into_keys().map(str::to_owned).collect(),
        calls_files: !Calls::in_file(text, &file).files.is_empty(),
    }))
}
