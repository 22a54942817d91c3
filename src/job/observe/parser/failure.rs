//! Why a file function has no value.

use std::io;

use crate::job::jobspec::{Error, limits::Limit};

pub enum Failure {
    /// As in the CLI, `try` and `can` catch this.
    Call(String),
    /// The CLI would have had a value, so no fallback may stand in for it.
    Limit(Limit),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => "there is no such file".into(),
            _ => Self::Call(error.to_string()),
        }
    }
}

impl From<&str> for Failure {
    fn from(reason: &str) -> Self {
        Self::Call(reason.to_owned())
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl Failure {
    pub fn of(self, subject: &str, advice: &str) -> Error {
        let reason = match self {
            Self::Call(reason) => reason,
            Self::Limit(limit) => limit.to_string(),
        };
        let hint = format!("{advice}; a relative path starts at the folder that the Pulumi program runs in");
        Error { message: format!("cannot read {subject}: {reason}"), hint }
    }
}
