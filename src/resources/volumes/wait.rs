//! How long a volume is waited for, and what the user reads meanwhile.

use std::{sync::Once, time::Duration};

use crate::{
    error::{Error, Result},
    provider::Context,
};

/// Long enough for a plugin's image to be pulled, or a cloud disk to detach. `customTimeouts` takes its place.
const PATIENCE: Duration = Duration::from_secs(600);

/// Waits until `check` has a result. `goal` completes "waiting for", and `hint` says where to look if it never comes.
pub async fn wait_for<T, F>(cx: &Context, goal: &str, hint: &str, check: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    let (patience, announcement) = (cx.timeout.unwrap_or(PATIENCE), Once::new());
    let condition = || async {
        let result = check().await;
        if let Ok(None) = result {
            announcement.call_once(|| cx.progress(format_args!("waiting for {goal}")));
        }
        result
    };
    let gave_up = Error::new(format_args!("gave up after {patience:?} of waiting for {goal}"))
        .hint(format_args!("{hint}; `customTimeouts` allows more time"));
    cx.nomad.await_condition(condition, patience).await?.map_err(|ending| ending.into_error(gave_up))
}
