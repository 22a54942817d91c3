//! Deletes an object that tasks may still be leaving.

use std::time::Duration;

use crate::{
    error::Result,
    nomad::{self, Condition, Request, WaitError},
    provider::Context,
};

/// Long enough for a stopped job's `shutdown_delay` and `kill_timeout`. `customTimeouts.delete` takes its place.
const PATIENCE: Duration = Duration::from_secs(120);

/// Nomad refuses to delete a namespace, a node pool or a volume until the tasks that use it have exited, and a job
/// that the same run has just stopped takes a while to get there.
pub async fn remove_once_idle(cx: &Context, request: Request) -> Result<()> {
    let mut removal = Removal { cx, request, refusal: String::new() };
    let outcome = cx.nomad.await_condition(&mut removal, cx.timeout.unwrap_or(PATIENCE)).await;
    Ok(outcome.map_err(|ending| match ending {
        WaitError::TimedOut => nomad::Error::InUse(removal.refusal),
        WaitError::Cancelled => nomad::Error::Cancelled,
        WaitError::CannotLook(error) => error,
    })?)
}

struct Removal<'a> {
    cx: &'a Context,
    request: Request,
    /// What last kept the object from being deleted.
    refusal: String,
}

impl Condition for Removal<'_> {
    type Output = ();
    type Error = nomad::Error;

    async fn check(&mut self) -> Result<Option<()>, nomad::Error> {
        match self.cx.nomad.remove(self.request.clone()).await {
            Err(nomad::Error::InUse(refusal)) => {
                self.refusal = refusal;
                self.cx.progress("waiting for what still uses it to stop");
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
