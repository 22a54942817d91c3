//! The request log: one line per attempt, with no header and no body.

use std::{
    fs::{File, OpenOptions},
    io::Write,
    path::Path,
    time::Duration,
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

    pub fn record(&self, method: &str, target: &str, outcome: &str, took: Duration) {
        let now = jiff::Timestamp::now();
        let line = format!("{now:.3} [{}] {method} {target} {outcome} {took:.1?}\n", std::process::id());
        // One append per line keeps the lines of several processes apart. A full disk is no reason to fail a deployment.
        let _ = (&self.0).write_all(line.as_bytes());
    }
}
