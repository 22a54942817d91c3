//! Writes that must not be made twice.

use super::{Client, Error, pauses};

impl Client {
    /// Sends a write, and if its reply is lost, looks before it sends it again.
    ///
    /// `send` makes one attempt, with a request that is marked [`once`](super::Request::once). `look` returns the
    /// write's result if the cluster shows that it has been made, and `None` if it has not. If `look` fails too, the
    /// error is [`Error::Unconfirmed`].
    pub async fn write_once<T, S, L>(&self, send: impl Fn() -> S, look: impl Fn() -> L) -> Result<T, Error>
    where
        S: Future<Output = Result<T, Error>>,
        L: Future<Output = Result<Option<T>, Error>>,
    {
        let mut pauses = pauses();
        let mut is_repeat = false;
        loop {
            let error = match send().await {
                // A repeat may be refused because an earlier attempt has arrived late.
                Err(error) if error.is_uncertain() || is_repeat => error,
                outcome => return outcome,
            };
            // The pause lets a write that is still under way land. A cancelled run skips the pause but still looks,
            // so that what did land reaches the state.
            let may_repeat = match pauses.next().filter(|_| error.is_uncertain() && error.is_transient()) {
                Some(pause) => self.pause(pause).await.is_ok(),
                None => false,
            };
            match look().await.map_err(|cause| Error::Unconfirmed(Box::new(cause)))? {
                Some(result) => return Ok(result),
                None if may_repeat => is_repeat = true,
                None => return Err(error),
            }
        }
    }
}
