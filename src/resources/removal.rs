//! Deletes an object that tasks may still be leaving.

use std::time::{Duration, Instant};

use crate::{
    error::Result,
    nomad::{self, Request},
    provider::Context,
};

/// Long enough for a stopped job's `shutdown_delay` and `kill_timeout`. `customTimeouts.delete` takes its place.
const PATIENCE: Duration = Duration::from_secs(120);
const INTERVAL: Duration = Duration::from_millis(500);

/// Nomad refuses to delete a namespace, a node pool or a volume until the tasks that use it have exited, and a job
/// that the same run has just stopped takes a while to get there.
pub async fn remove_once_idle(cx: &Context, request: Request) -> Result<()> {
    let started = Instant::now();
    loop {
        match cx.nomad.remove(request.clone()).await {
            Err(nomad::Error::InUse(_)) if started.elapsed() < cx.timeout.unwrap_or(PATIENCE) => {
                cx.progress("waiting for what still uses it to stop");
                cx.nomad.pause(INTERVAL).await?;
            }
            outcome => return Ok(outcome?),
        }
    }
}
