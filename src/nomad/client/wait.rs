//! How every wait ends: for a rollout, for the scheduler, for a volume, and for tasks to leave what is being deleted.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::{Client, Error};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Why a wait ended with no result. Neither says that the result will never come.
#[derive(Debug)]
pub enum WaitError {
    TimedOut,
    Cancelled,
}

impl WaitError {
    /// For a caller to which both are failures. `timed_out` says what it has waited for.
    pub fn into_error<E: From<Error>>(self, timed_out: E) -> E {
        match self {
            Self::TimedOut => timed_out,
            Self::Cancelled => Error::Cancelled.into(),
        }
    }
}

impl Client {
    /// Awaits `news`, which the deadline and a cancelled run cut off.
    pub async fn await_until<T>(&self, deadline: Instant, news: impl Future<Output = T>) -> Result<T, WaitError> {
        tokio::select! {
            biased;
            () = self.cancelled() => Err(WaitError::Cancelled),
            () = sleep_until(deadline) => Err(WaitError::TimedOut),
            news = news => Ok(news),
        }
    }

    /// Calls `check` twice a second until it has a result, and at least once. A check is never cut off, so it may write.
    /// The outer error is that of a check.
    pub async fn await_condition<T, E, F: Future<Output = Result<Option<T>, E>>>(
        &self,
        check: impl Fn() -> F,
        timeout: Duration,
    ) -> Result<Result<T, WaitError>, E> {
        let deadline = Instant::now() + timeout;
        loop {
            if let Some(result) = check().await? {
                return Ok(Ok(result));
            }
            if let Err(ending) = self.await_until(deadline, sleep(POLL_INTERVAL)).await {
                return Ok(Err(ending));
            }
        }
    }
}
