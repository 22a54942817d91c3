//! How long a volume is waited for, and what the user reads meanwhile.

use std::{sync::Once, time::Duration};

use crate::{
    error::{Error, Result},
    nomad::{self, WaitError, poll},
    provider::Context,
};

/// Long enough for a plugin's image to be pulled, or a cloud disk to detach. `customTimeouts` takes its place.
const PATIENCE: Duration = Duration::from_secs(600);

/// Waits until `check` has a result. `goal` completes "waiting for", and `hint` says where to look if it never comes.
pub async fn wait_for<T, F>(cx: &Context, goal: &str, hint: &str, check: impl Fn() -> F + Sync) -> Result<T>
where
    F: Future<Output = Result<Option<T>>> + Send,
{
    let (patience, announcement) = (cx.timeout.unwrap_or(PATIENCE), Once::new());
    let mut condition = poll(|| async {
        let result = check().await?;
        if result.is_none() {
            announcement.call_once(|| cx.progress(format_args!("waiting for {goal}")));
        }
        Ok(result)
    });
    cx.nomad.await_condition(&mut condition, patience).await.map_err(|ending| match ending {
        WaitError::TimedOut => Error::new(format_args!("gave up after {patience:?} of waiting for {goal}"))
            .hint(format_args!("{hint}; `customTimeouts` allows more time")),
        WaitError::Cancelled => nomad::Error::Cancelled.into(),
        WaitError::CannotLook(error) => error,
    })
}
