//! The request log: one line per attempt, with no header and no body.

use std::{
    fs::{File, OpenOptions},
    io::Write,
    path::Path,
    time::Instant,
};

use super::Error;

pub(super) struct Trace(File);

impl Trace {
    pub fn open(path: &Path) -> Result<Self, Error> {
        OpenOptions::new().create(true).append(true).open(path).map(Self).map_err(|error| Error::Setup {
            cause: format!("cannot open the request log {}: {error}", path.display()),
            hint: "point PULUMI_NOMAD_LOG at a file that can be written, or unset it",
        })
    }

    pub fn begin<'a>(&'a self, method: &'a str, target: &'a str) -> Line<'a> {
        Line { file: &self.0, method, target, started: Instant::now(), outcome: None }
    }
}

/// It is written when dropped, so a request that is cut off by a deadline or by Ctrl-C has its line too.
pub(super) struct Line<'a> {
    file: &'a File,
    method: &'a str,
    target: &'a str,
    started: Instant,
    outcome: Option<String>,
}

impl Line<'_> {
    pub fn end(mut self, outcome: String) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        let (now, took, process) = (jiff::Timestamp::now(), self.started.elapsed(), std::process::id());
        let outcome = self.outcome.as_deref().unwrap_or("(abandoned)");
        let line = format!("{now:.3} [{process}] {} {} {outcome} {took:.1?}\n", self.method, self.target);
        // One append per line keeps the lines of several processes apart. A full disk is no reason to fail a deployment.
        let _ = self.file.write_all(line.as_bytes());
    }
}
