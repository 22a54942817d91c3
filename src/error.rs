//! The error that a user reads: what we were doing, what went wrong, and what to do next.

use std::fmt;

use crate::{nomad, schema::Misfit};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    action: Option<String>,
    cause: String,
    hint: Option<String>,
    source: Option<nomad::Error>,
}

impl Error {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Parts { action: None, cause: cause.to_string(), hint: None, source: None }))
    }

    /// Sets the next step, in place of any earlier one.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// Says what we were doing, as in "register job `web`", unless a caller nearer to the cause has said so.
    #[must_use]
    pub fn during(mut self, action: impl fmt::Display) -> Self {
        self.0.action.get_or_insert_with(|| action.to_string());
        self
    }

    /// Rewrites the cause, to take out what the user must not see.
    #[must_use]
    pub fn redact(mut self, rewrite: impl FnOnce(String) -> String) -> Self {
        self.0.cause = rewrite(self.0.cause);
        self
    }

    /// Rewrites the action, the cause and the hint alike.
    #[must_use]
    pub fn rewrite(mut self, rewrite: impl Fn(String) -> String) -> Self {
        (self.0.action, self.0.hint) = (self.0.action.map(&rewrite), self.0.hint.map(&rewrite));
        self.redact(rewrite)
    }

    /// The failed request behind this error, if there was one.
    pub fn nomad(&self) -> Option<&nomad::Error> {
        self.0.source.as_ref()
    }
}

impl From<nomad::Error> for Error {
    fn from(error: nomad::Error) -> Self {
        Self(Box::new(Parts { action: None, cause: error.to_string(), hint: error.hint(), source: Some(error) }))
    }
}

impl From<Misfit> for nomad::Error {
    fn from(misfit: Misfit) -> Self {
        Self::Garbled(misfit.to_string())
    }
}

impl From<Misfit> for Error {
    fn from(misfit: Misfit) -> Self {
        nomad::Error::from(misfit).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(action) = &self.0.action {
            write!(f, "cannot {action}: ")?;
        }
        f.write_str(&self.0.cause)?;
        self.0.hint.iter().try_for_each(|hint| write!(f, "\n\nhint: {hint}"))
    }
}

impl std::error::Error for Error {}
