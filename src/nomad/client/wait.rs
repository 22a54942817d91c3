//! The one wait: for a rollout, for the scheduler, for a volume, and for tasks to leave what is being deleted.

use std::time::Duration;

use super::Client;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Something in the cluster that can be waited for.
pub trait Condition: Send {
    type Output;
    type Error;

    /// The result, or `None` if it has not come yet. A check is never cut off, so it may write.
    fn check(&mut self) -> impl Future<Output = Result<Option<Self::Output>, Self::Error>> + Send;

    /// Returns when it is worth checking again. The deadline and a cancelled run cut this off.
    fn await_news(&mut self) -> impl Future<Output = Result<(), Self::Error>> + Send {
        async {
            tokio::time::sleep(POLL_INTERVAL).await;
            Ok(())
        }
    }
}

/// Why a wait ended with no result. None of these says that the condition will never hold.
#[derive(Debug)]
pub enum WaitError<E> {
    TimedOut,
    Cancelled,
    CannotLook(E),
}

impl Client {
    /// Waits until `condition` has a result, for at most `timeout`. It checks at least once.
    pub async fn await_condition<C: Condition>(
        &self,
        condition: &mut C,
        timeout: Duration,
    ) -> Result<C::Output, WaitError<C::Error>> {
        let mut deadline = std::pin::pin!(tokio::time::sleep(timeout));
        loop {
            if let Some(output) = condition.check().await.map_err(WaitError::CannotLook)? {
                return Ok(output);
            }
            tokio::select! {
                biased;
                () = self.cancelled() => return Err(WaitError::Cancelled),
                () = &mut deadline => return Err(WaitError::TimedOut),
                news = condition.await_news() => news.map_err(WaitError::CannotLook)?,
            }
        }
    }
}

/// The condition that calls `check` twice a second.
pub fn poll<T, E, F>(check: impl FnMut() -> F + Send) -> impl Condition<Output = T, Error = E>
where
    F: Future<Output = Result<Option<T>, E>> + Send,
{
    Polled(check)
}

struct Polled<C>(C);

impl<T, E, F, C> Condition for Polled<C>
where
    C: FnMut() -> F + Send,
    F: Future<Output = Result<Option<T>, E>> + Send,
{
    type Output = T;
    type Error = E;

    fn check(&mut self) -> impl Future<Output = Result<Option<T>, E>> + Send {
        (self.0)()
    }
}
