//! A wait that ends: at a deadline, or when the run is cancelled.

use std::time::{Duration, Instant};

use crate::{
    error::{Error, Result},
    provider::Context,
};

/// Long enough for a plugin's image to be pulled, or a cloud disk to detach. `customTimeouts` takes its place.
const PATIENCE: Duration = Duration::from_secs(600);
const INTERVAL: Duration = Duration::from_millis(500);

pub struct Wait<'a> {
    cx: &'a Context,
    started: Instant,
    goal: String,
    hint: String,
    is_announced: bool,
}

impl<'a> Wait<'a> {
    /// `goal` completes "waiting for", and `hint` says where to look if it never comes.
    pub fn new(cx: &'a Context, goal: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cx, started: Instant::now(), goal: goal.into(), hint: hint.into(), is_announced: false }
    }

    /// Pauses until it is time to look again.
    pub async fn pause(&mut self) -> Result<()> {
        let Self { cx, goal, hint, .. } = self;
        let patience = cx.timeout.unwrap_or(PATIENCE);
        if self.started.elapsed() >= patience {
            return Err(Error::new(format_args!("gave up after {patience:?} of waiting for {goal}"))
                .hint(format_args!("{hint}; `customTimeouts` allows more time")));
        }
        if !std::mem::replace(&mut self.is_announced, true) {
            cx.progress(format_args!("waiting for {goal}"));
        }
        Ok(cx.nomad.pause(INTERVAL).await?)
    }
}
