//! Deletes an object that tasks may still be leaving.

use std::{sync::Mutex, time::Duration};

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    provider::Context,
    sync::lock,
};

/// Long enough for a stopped job's `shutdown_delay` and `kill_timeout`. `customTimeouts.delete` takes its place.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Nomad refuses to delete a namespace, a node pool or a volume until the tasks that use it have exited, and a job
/// that the same run has just stopped takes a while to get there.
pub async fn remove_once_idle(cx: &Context, request: Request) -> Result<()> {
    once_idle(cx, || async { Ok(cx.nomad.remove(request.clone()).await?) }).await
}

/// Repeats a delete for as long as it fails with [`nomad::Error::InUse`].
pub async fn once_idle<F: Future<Output = Result<()>>>(cx: &Context, delete: impl Fn() -> F) -> Result<()> {
    let last_refusal = Mutex::new(Error::new("it is still in use"));
    let is_deleted = || async {
        match delete().await {
            Err(error) if matches!(error.nomad(), Some(nomad::Error::InUse(_))) => {
                *lock(&last_refusal) = error;
                cx.progress("waiting for what still uses it to stop");
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    };
    let deleted = cx.nomad.await_condition(is_deleted, cx.timeout.unwrap_or(TIMEOUT)).await?;
    deleted.map_err(|ending| ending.into_error(lock(&last_refusal).clone()))
}
