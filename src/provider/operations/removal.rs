//! Deletes an object that tasks may still be leaving.

use std::time::Duration;

use crate::{
    error::{Error, Result},
    nomad::{self, Condition, Request, WaitError},
    provider::Context,
};

/// Long enough for a stopped job's `shutdown_delay` and `kill_timeout`. `customTimeouts.delete` takes its place.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Nomad refuses to delete a namespace, a node pool or a volume until the tasks that use it have exited, and a job
/// that the same run has just stopped takes a while to get there.
pub async fn remove_once_idle(cx: &Context, request: Request) -> Result<()> {
    once_idle(cx, || async { Ok(cx.nomad.remove(request.clone()).await?) }).await
}

/// Repeats a delete for as long as it fails with [`nomad::Error::InUse`].
pub async fn once_idle<F>(cx: &Context, delete: impl Fn() -> F + Send) -> Result<()>
where
    F: Future<Output = Result<()>> + Send,
{
    let mut removal = Removal { cx, delete, refusal: None };
    match cx.nomad.await_condition(&mut removal, cx.timeout.unwrap_or(TIMEOUT)).await {
        Ok(()) => Ok(()),
        Err(WaitError::TimedOut) => Err(removal.refusal.unwrap_or_else(|| Error::new("it is still in use"))),
        Err(WaitError::Cancelled) => Err(nomad::Error::Cancelled.into()),
        Err(WaitError::CannotLook(error)) => Err(error),
    }
}

struct Removal<'a, D> {
    cx: &'a Context,
    delete: D,
    /// What last kept the object from being deleted.
    refusal: Option<Error>,
}

impl<D, F> Condition for Removal<'_, D>
where
    D: Fn() -> F + Send,
    F: Future<Output = Result<()>> + Send,
{
    type Output = ();
    type Error = Error;

    async fn check(&mut self) -> Result<Option<()>> {
        match (self.delete)().await {
            Err(error) if matches!(error.nomad(), Some(nomad::Error::InUse(_))) => {
                self.refusal = Some(error);
                self.cx.progress("waiting for what still uses it to stop");
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
