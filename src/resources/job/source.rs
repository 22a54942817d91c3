//! From a job's inputs to the job that they describe.

use std::path::PathBuf;

use super::{Job, stored::StoredJob};
use crate::{
    error::{Error, Result},
    job::{
        diff::{Declared, DesiredJob, IgnoreRules, RESTART_KEY, restart_token},
        jobspec::{self, Digests, Form, Jobspec, Origin, Source},
        observe::{Parse, parser},
        plan::{Outline, Parsed, Previous},
        spec::{Spec, job_paths},
        state,
    },
    nomad,
    property::{Path, Step},
    provider::{Context, Stored},
};

/// The inputs that make up the job. The others say how to treat it.
pub const SOURCES: [&str; 4] = ["jobspec", SPEC, "hcl2", "namespace"];
pub const SPEC: &str = "spec";

pub fn is_unknown(cx: &Context) -> bool {
    SOURCES.iter().any(|input| cx.is_unknown(input))
}

/// The engine starts the plugin in the program's directory.
fn program_dir() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

/// The inputs of this run, and the state that holds those of the last.
pub struct Sources<'a> {
    pub cx: &'a Context,
    pub inputs: &'a Job,
    pub stored: Option<&'a Stored<Job>>,
}

impl Parse for Sources<'_> {
    async fn parse(&self) -> Result<Parsed> {
        let Self { cx, inputs, stored } = *self;
        let Some(stored) = stored else { return inputs.desired(cx, false).await };
        let last = stored.last_run();
        let is_edited = !inputs.has_source_of(last) || !inputs.has_source_of(&stored.declared);
        let (parsed, previous) = tokio::join!(inputs.desired(cx, is_edited), inputs.previous(cx, last));
        let mut parsed = parsed?;
        parsed.previous = previous?;
        if stored.state().is_unfinished() {
            parsed.desired = parsed.desired.with_settled(declared(inputs.previous(cx, &stored.declared).await?));
        }
        Ok(parsed)
    }
}

impl Job {
    pub(super) fn read_jobspec(&self, cx: &Context) -> Result<Jobspec, jobspec::Error> {
        let origin = if self.spec.is_some() { Origin::Spec } else { Origin::Jobspec };
        Jobspec::read(&Source {
            text: self.spec.as_ref().map_or_else(|| self.jobspec.clone(), Spec::to_hcl),
            json: self.json == Some(true),
            vars: self.vars().clone(),
            var_files: parser::var_files(self.var_files(), &program_dir())?,
            allow_fs: self.allows_fs(),
            namespace: self.namespace.clone(),
            origin,
            secret: SOURCES.iter().any(|input| cx.is_secret(input)),
        })
    }

    /// Where the relative paths of file functions start.
    pub(super) fn folder(&self) -> Result<PathBuf, jobspec::Error> {
        self.base_dir().map_or_else(|| Ok(program_dir()), |base_dir| parser::base_dir(base_dir, &program_dir()))
    }

    /// A program that ignores `jobspec` or `spec` leaves the whole job to others, so their changes are no drift.
    pub(super) fn rules(&self, ignore: &[String]) -> IgnoreRules {
        let in_job = |path: &String| match path.as_str() {
            "jobspec" | SPEC => "modifyIndex".to_owned(),
            _ => in_job(path).unwrap_or_else(|| path.clone()),
        };
        let paths: Vec<String> = ignore.iter().map(in_job).collect();
        IgnoreRules::new(&paths)
            .preserving_counts(self.preserve_counts)
            .preserving_resources(self.preserves_resources())
    }

    /// What the text says of where the job goes, without asking Nomad.
    pub(super) fn outline(&self, cx: &Context) -> Result<Outline> {
        let jobspec = self.read_jobspec(cx)?;
        Ok(Outline { id: jobspec.id().map(str::to_owned), namespace: jobspec.namespace().map(str::to_owned) })
    }

    /// A digest of everything that decides the job, its place and which of its fields are its own.
    pub(super) fn digest(&self, cx: &Context, files: &Digests) -> String {
        let mut rest =
            serde_json::json!([self.vars(), self.allows_fs(), files, self.preserve_counts, cx.nomad.region()]);
        // A job with none of the inputs below keeps the digest that earlier releases stored.
        if self.preserves_resources() {
            rest = serde_json::json!([rest, "preserveResources"]);
        }
        if self.spec.is_none() && self.namespace.is_none() && self.base_dir().is_none() && self.var_files().is_empty() {
            return state::digest(&rest, &self.jobspec);
        }
        let rest = serde_json::json!([rest, self.spec, self.namespace, self.var_files(), self.base_dir()]);
        state::digest(&rest, &self.jobspec)
    }

    /// The program's job. `is_edited` asks for what only a comparison with another run's job needs.
    async fn desired(&self, cx: &Context, is_edited: bool) -> Result<Parsed> {
        let jobspec = self.read_jobspec(cx)?;
        let mut parsed = parser::parse(&cx.nomad, &jobspec, &self.folder()?).await?;
        let submission = parsed.submission();
        let mut desired = self.take_job(&mut parsed);
        if let Some(ending) = nomad::routed_ending(desired.job().id()) {
            return Err(Error::new(format_args!(
                "Nomad can neither read nor delete a job whose ID ends in `/{ending}`"
            ))
            .hint("give the job another ID"));
        }
        if restart_token(desired.job()).is_some() {
            return Err(Error::new(format_args!("the meta key `{RESTART_KEY}` is the provider's own"))
                .hint("take it out of the job, and use `restartTriggers` to restart the job"));
        }
        if jobspec.calls_files() && !self.allows_fs() && !cx.is_refresh {
            cx.warn_once(format_args!(
                "job `{}` calls a file function, but `hcl2.allowFs` is not set, so the call fails and its fallback is \
                 used\n\nhint: set `hcl2.allowFs` to true to let the jobspec read this machine's files",
                desired.job().id()
            ));
        }
        if jobspec.is_volatile() {
            desired = desired.with_second_parse(&parsed.again(&cx.nomad, true).await?);
        }
        if is_edited && desired.needs_plain_parse() {
            desired = desired.with_plain_parse(&parsed.again(&cx.nomad, false).await?);
        }
        Ok(Parsed { desired, previous: Previous::None, submission, files: parsed.files })
    }

    /// The job that the inputs of an earlier run gave.
    async fn previous(&self, cx: &Context, last: &Self) -> Result<Previous> {
        // The engine can hold every input back but the files.
        if self.has_source_of(last) || self.has_job_of(last) || cx.ignore_changes.iter().any(|path| path == "*") {
            return Ok(Previous::Same);
        }
        let summary = || last.files.as_ref().map_or(Previous::None, |files| Previous::Summary(files.declared()));
        if self.has_text_of(last) {
            return Ok(summary());
        }
        match async { parser::parse(&cx.nomad, &last.read_jobspec(cx)?, &last.folder()?).await }.await {
            Ok(mut then) if last.imported == Some(true) => Ok(Previous::Imported(Box::new(last.take_job(&mut then)))),
            Ok(mut then) if last.files.as_ref().is_none_or(|files| files.digests == then.files) => {
                Ok(Previous::Other(Box::new(last.take_job(&mut then))))
            }
            // A newer Nomad may refuse what an older one took, and the program must be able to move on from it.
            Ok(_) | Err(parser::Error::Jobspec(_)) => Ok(summary()),
            Err(parser::Error::Cluster(error)) => Err(error.into()),
        }
    }

    fn take_job(&self, parsed: &mut parser::Parsed) -> DesiredJob {
        let job = std::mem::take(&mut parsed.job);
        let job = if parsed.form() == Form::ApiJson { DesiredJob::from_json(job) } else { DesiredJob::from_hcl(job) };
        if self.spec.is_some() || self.keeps_order == Some(true) { job.unordered() } else { job }
    }
}

/// The place in the job that a path into `spec` names, if it names exactly one.
fn in_job(path: &str) -> Option<String> {
    let path: Path = path.parse().ok()?;
    let steps = path.0.strip_prefix(&[SPEC.into()])?;
    let wildcards = |steps: &[Step]| steps.iter().filter(|step| **step == Step::Any).count();
    let [only] = <[Path; 1]>::try_from(job_paths(steps)).ok()?;
    (wildcards(&only.0) == wildcards(steps) && !only.0.is_empty()).then(|| only.to_string())
}

/// The meta keys and counts of an earlier run, unless they are the program's own or not known.
fn declared(previous: Previous) -> Option<Declared> {
    match previous {
        Previous::Other(job) => Some(job.declared()),
        Previous::Summary(declared) => Some(declared),
        Previous::Same | Previous::Imported(_) | Previous::None => None,
    }
}

impl From<jobspec::Error> for Error {
    fn from(error: jobspec::Error) -> Self {
        Self::new(error.message).hint(error.hint)
    }
}

impl From<parser::Error> for Error {
    fn from(error: parser::Error) -> Self {
        match error {
            parser::Error::Jobspec(error) => error.into(),
            parser::Error::Cluster(error) => error.into(),
        }
    }
}
