//! From a job's inputs to the job that they describe.

use std::path::PathBuf;

use super::Job;
use crate::{
    error::{Error, Result},
    job::{
        diff::{Declared, DesiredJob, IgnoreRules, Last},
        hcl::{self, Form, Jobspec, Source},
        observe::parser::{self, Parsed},
    },
    nomad::{self, JobKey},
    provider::Context,
};

/// The inputs that make up the job. The others say how to treat it.
pub const SOURCES: [&str; 2] = ["jobspec", "hcl2"];

/// In a job, this name stands for whichever region the agent is in.
const ANY_REGION: &str = "global";

pub fn is_secret(cx: &Context) -> bool {
    SOURCES.iter().any(|input| cx.is_secret(input))
}

pub fn is_unknown(cx: &Context) -> bool {
    SOURCES.iter().any(|input| cx.is_unknown(input))
}

/// The engine starts the plugin in the program's directory.
pub fn folder() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

/// The program's job.
pub struct Wanted {
    pub program: DesiredJob,
    pub parsed: Parsed,
}

/// The job of the last run.
pub enum Previous {
    Same,
    Other(Box<DesiredJob>),
    /// What an import found. No program has declared its meta, so it stands in only for a job that has gone since.
    Imported(Box<DesiredJob>),
    /// Its files have changed since.
    Summary(Declared),
    None,
}

impl Job {
    pub(super) fn read_jobspec(&self, cx: &Context) -> Result<Jobspec, hcl::Error> {
        Jobspec::read(&Source {
            text: self.jobspec.clone(),
            json: self.json == Some(true),
            vars: self.vars().clone(),
            allow_fs: self.allows_fs(),
            hcl1: self.hcl1 == Some(true),
            secret: is_secret(cx),
        })
    }

    /// A program that ignores `jobspec` leaves the whole job to others, so their changes are no drift.
    pub(super) fn rules(&self, ignore: &[String]) -> IgnoreRules {
        let implied = ignore.iter().any(|path| path == "jobspec").then_some("modifyIndex");
        let paths: Vec<&str> = ignore.iter().map(String::as_str).chain(implied).collect();
        IgnoreRules::new(&paths).preserving_counts(self.preserve_counts)
    }

    async fn parse(&self, cx: &Context) -> Result<(Jobspec, Wanted), parser::Error> {
        let jobspec = self.read_jobspec(cx)?;
        let parsed = parser::parse(&cx.nomad, &jobspec, &folder()).await?;
        let job = parsed.job.clone();
        let program =
            if parsed.form() == Form::ApiJson { DesiredJob::from_json(job) } else { DesiredJob::from_hcl(job) };
        Ok((jobspec, Wanted { program, parsed }))
    }
}

impl Wanted {
    /// `is_edited` asks for what only a comparison with another run's job needs.
    pub async fn load(cx: &Context, job: &Job, is_edited: bool) -> Result<Self> {
        let (jobspec, Self { mut program, parsed }) = job.parse(cx).await?;
        if let Some(ending) = nomad::routed_ending(program.job().id()) {
            return Err(Error::new(format_args!(
                "Nomad can neither read nor delete a job whose ID ends in `/{ending}`"
            ))
            .hint("give the job another ID"));
        }
        if jobspec.calls_files() && !job.allows_fs() && !cx.is_refresh {
            cx.warn_once(format_args!(
                "job `{}` calls a file function, but `hcl2.allowFs` is not set, so the call fails and its fallback is \
                 used\n\nhint: set `hcl2.allowFs` to true to let the jobspec read this machine's files",
                program.job().id()
            ));
        }
        if jobspec.is_volatile() {
            program = program.with_second_parse(&parsed.again(&cx.nomad, true).await?);
        }
        if is_edited && program.needs_plain_parse() {
            program = program.with_plain_parse(&parsed.again(&cx.nomad, false).await?);
        }
        Ok(Self { program, parsed })
    }

    /// Where the job goes. The provider's region beats the job's own, as it does in Nomad.
    pub fn key(&self, cx: &Context) -> JobKey {
        let job = self.program.job();
        let region = cx.nomad.region().or(named_region(&self.program)).map(str::to_owned);
        JobKey { region, namespace: job.namespace().to_owned(), id: job.id().to_owned() }
    }
}

pub fn named_region(program: &DesiredJob) -> Option<&str> {
    program.job().region().filter(|region| *region != ANY_REGION)
}

impl Previous {
    pub async fn load(cx: &Context, job: &Job, last: &Job) -> Result<Self> {
        // The engine can hold every input back but the files.
        if job.has_source_of(last) || job.has_job_of(last) || cx.ignore_changes.iter().any(|path| path == "*") {
            return Ok(Self::Same);
        }
        let summary = || last.files.as_ref().map_or(Self::None, |files| Self::Summary(files.declared()));
        if job.has_text_of(last) {
            return Ok(summary());
        }
        match last.parse(cx).await {
            Ok((_, then)) if last.imported == Some(true) => Ok(Self::Imported(Box::new(then.program))),
            Ok((_, then)) if last.files.as_ref().is_none_or(|files| files.digests == then.parsed.files) => {
                Ok(Self::Other(Box::new(then.program)))
            }
            // A newer Nomad may refuse what an older one took, and the program must be able to move on from it.
            Ok(_) | Err(parser::Error::Jobspec(_)) => Ok(summary()),
            Err(parser::Error::Cluster(error)) => Err(error.into()),
        }
    }

    pub fn last<'a>(&'a self, wanted: &'a Wanted) -> Last<'a> {
        match self {
            Self::Same => Last::Job(&wanted.program),
            Self::Other(program) => Last::Job(program),
            Self::Summary(declared) => Last::Declared(declared),
            Self::Imported(_) | Self::None => Last::None,
        }
    }

    /// Its meta keys and counts, unless they are the program's own or not known.
    pub fn declared(self) -> Option<Declared> {
        match self {
            Self::Other(program) => Some(program.declared()),
            Self::Summary(declared) => Some(declared),
            Self::Same | Self::Imported(_) | Self::None => None,
        }
    }
}

impl From<hcl::Error> for Error {
    fn from(error: hcl::Error) -> Self {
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
