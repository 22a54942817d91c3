//! Gets a jobspec's job: reads the files that it names, and has Nomad parse it.

mod disk;
mod failure;
mod fileset;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::job::diff::importable;
use crate::job::jobspec::limits::{self, Limit};
use crate::nomad;
use crate::nomad::Job;
use crate::{
    job::jobspec::{self, Answers, Cause, Content, Digests, Form, Jobspec, Need, Prepared, Query, Request},
    nomad::Submission,
};
use disk::Disk;
pub use disk::{base_dir, var_files};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The jobspec is wrong, and trying again will not help.
    #[error(transparent)]
    Jobspec(#[from] jobspec::Error),
    /// Nomad could not be asked, so nothing is known of the jobspec.
    #[error(transparent)]
    Cluster(#[from] nomad::Error),
}

/// A jobspec's job. Cheap to clone but for the job.
#[derive(Clone)]
pub struct Parsed {
    /// Nomad's canonical parse, or for [`Form::ApiJson`] the document as it was written.
    pub job: Job,
    /// The variable files, and what else the job has read.
    pub files: Digests,
    jobspec: Jobspec,
    request: Option<Arc<Request>>,
}

impl fmt::Debug for Parsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parsed").field("form", &self.form()).finish_non_exhaustive()
    }
}

impl Parsed {
    pub fn form(&self) -> Form {
        self.jobspec.form()
    }

    /// See [`Jobspec::submission`].
    pub fn submission(&self) -> Option<Submission> {
        self.jobspec.submission(|| importable(&self.job))
    }

    /// Parses the same text and files again, in one request (none for API JSON).
    ///
    /// Values from `uuidv4()` and `bcrypt()` come out differently. Unless `canonical`, what is not set stays null.
    pub async fn again(&self, nomad: &nomad::Client, canonical: bool) -> Result<Job, Error> {
        let (Some(request), Content::Hcl(prepared)) = (&self.request, self.jobspec.content()) else {
            return Ok(self.job.clone());
        };
        let job = send(nomad, &self.jobspec, request, canonical).await?;
        let mut job = job.map_err(|reply| prepared.explain(request, &reply, &[], &Answers::new()))?;
        self.jobspec.place(&mut job)?;
        Ok(job)
    }
}

/// Takes no request for API JSON, one for HCL, and a few more if paths are computed.
///
/// Relative paths start at `folder`.
pub async fn parse(nomad: &nomad::Client, jobspec: &Jobspec, folder: &Path) -> Result<Parsed, Error> {
    let prepared = match jobspec.content() {
        Content::Hcl(prepared) => prepared,
        Content::Document(job) => {
            return Ok(Parsed { job: Job::clone(job), files: Digests::new(), jobspec: jobspec.clone(), request: None });
        }
    };
    let mut disk = Disk::new(folder);
    let mut needs = prepared.known_needs().to_vec();
    answer(&mut disk, prepared, &needs)?;
    let probed = probe(nomad, jobspec, prepared, &mut disk).await?;
    needs.extend(probed.iter().flatten().cloned());

    // A probe fails on a fault in the jobspec, which only the jobspec's own parse reports on the right line.
    let request = prepared.request(disk.answers());
    let job = send(nomad, jobspec, &request, true).await?;
    let mut job = job.map_err(|reply| prepared.explain(&request, &reply, &needs, disk.answers()))?;
    jobspec.place(&mut job)?;
    probed
        .map_err(|reply| prepared.error(Cause::Rejected { summary: PROBE_FAILED.to_owned(), detail: reply }, None))?;
    let files = digests(jobspec, &disk, needs.iter().map(|need| &need.query));
    Ok(Parsed { job, files, jobspec: jobspec.clone(), request: Some(Arc::new(request)) })
}

const PROBE_FAILED: &str = "Nomad could not work out the paths that are given to file functions";

/// What [`parse`] would give as [`Parsed::files`], with no request. `None` if only a parse can tell.
///
/// Pass `last`, the digests of an earlier parse, only if the text and the variables are the same as then. While all of
/// those still hold, computed paths come out the same too.
pub fn file_digests(
    jobspec: &Jobspec,
    folder: &Path,
    last: Option<&Digests>,
) -> Result<Option<Digests>, jobspec::Error> {
    let Content::Hcl(prepared) = jobspec.content() else { return Ok(Some(Digests::new())) };
    let mut disk = Disk::new(folder);
    answer(&mut disk, prepared, prepared.known_needs())?;
    let known = prepared.known_needs().iter().map(|need| &need.query);
    if !prepared.computes_paths() {
        return Ok(Some(digests(jobspec, &disk, known)));
    }
    let Some(last) = last else { return Ok(None) };
    let queries: Vec<Query> = last.keys().filter_map(|query| Query::parse(query)).collect();
    let unchanged =
        queries.iter().all(|query| disk.ask(query).is_ok()) && digests(jobspec, &disk, known.chain(&queries)) == *last;
    Ok(unchanged.then(|| last.clone()))
}

fn digests<'a>(jobspec: &Jobspec, disk: &Disk, queries: impl Iterator<Item = &'a Query>) -> Digests {
    disk.digests(queries).into_iter().chain(jobspec.var_file_digests()).collect()
}

/// Returns whether any query was new.
fn answer(disk: &mut Disk, prepared: &Prepared, needs: &[Need]) -> Result<bool, jobspec::Error> {
    let before = disk.answers().len();
    for Need { query, lines } in needs {
        let past = |limit| prepared.error(Cause::FileLimit { query: query.clone(), limit }, Some(*lines.start()));
        disk.ask(query).map_err(past)?;
    }
    Ok(disk.answers().len() > before)
}

/// Asks Nomad for the computed paths until it names no new one. The inner error is its refusal.
async fn probe(
    nomad: &nomad::Client,
    jobspec: &Jobspec,
    prepared: &Prepared,
    disk: &mut Disk,
) -> Result<Result<Vec<Need>, String>, Error> {
    if !prepared.computes_paths() {
        return Ok(Ok(Vec::new()));
    }
    for _ in 0..limits::ROUNDS {
        let probed = match send(nomad, jobspec, &prepared.probe(disk.answers()), false).await? {
            Ok(probed) => probed,
            Err(reply) => return Ok(Err(reply)),
        };
        let garbled = || nomad::Error::Garbled("it is not the job that was sent to be parsed".to_owned());
        let needs = prepared.probed_needs(&probed).ok_or_else(garbled)?;
        if !answer(disk, prepared, &needs)? {
            return Ok(Ok(needs));
        }
    }
    Err(prepared.error(Cause::Limit(Limit::Rounds), None).into())
}

/// The inner error is Nomad's refusal of the text, which may quote it.
async fn send(
    nomad: &nomad::Client,
    jobspec: &Jobspec,
    request: &Request,
    canonical: bool,
) -> Result<Result<Job, String>, Error> {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Body<'a> {
        #[serde(rename = "JobHCL")]
        text: &'a str,
        variables: &'a str,
        canonicalize: bool,
    }
    let body = Body { text: &request.text, variables: &request.variables, canonicalize: canonical };
    // The namespace only says where the token's right is looked for, and `*` takes it from any.
    let namespace = jobspec.namespace().unwrap_or("*");
    let request = nomad::Request::put(["jobs", "parse"], &body).namespace(namespace).needs("parse-job");
    match nomad.json::<Job>(request).await {
        Ok(job) if !job.0.contains_key("ID") => Err(nomad::Error::Garbled("it is not a job".to_owned()).into()),
        Ok(job) => Ok(Ok(job)),
        Err(nomad::Error::Rejected { status: 400, message }) => Ok(Err(message)),
        Err(nomad::Error::TooDeep) => Err(jobspec::Error::from(Limit::JobDepth).into()),
        Err(error) => Err(error.into()),
    }
}
