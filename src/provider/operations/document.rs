//! Reading and writing the documents that Nomad keeps for simple objects.

use std::time::Duration;

use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{self, Request, WaitError, poll},
    provider::{Context, Resource, State},
    schema::from_nomad,
    units::is_uuid,
};

/// The state of an object whose inputs and outputs are all in one document.
pub async fn fetch_state<R: Resource>(cx: &Context, id: &str, request: Request) -> Result<Option<State<R>>> {
    let Some(live) = cx.nomad.find::<Value>(request).await? else {
        return Ok(None);
    };
    let mut inputs: R = from_nomad(&live)?;
    inputs.settle();
    Ok(Some(State::new(id, inputs, from_nomad(&live)?).stamped(&live)))
}

/// The document of an object that is about to be updated, and whose ID the server chose. An update can't give a
/// resource another ID, so it can't make the object anew.
pub async fn fetch_existing(cx: &Context, request: Request) -> Result<Value> {
    cx.nomad.find(request).await?.ok_or_else(|| {
        Error::new("it has been deleted outside Pulumi, or has expired")
            .hint("run `pulumi up --refresh`, which creates it anew with another ID")
    })
}

/// Refuses an ID that Nomad can't have given out, which it would report as missing or as forbidden.
pub fn expect_uuid(id: &str, listing: &str) -> Result<()> {
    if is_uuid(id) {
        return Ok(());
    }
    Err(Error::new("its ID must be a UUID").hint(format_args!("`{listing}` shows the IDs")))
}

/// Repeats `attempt`, which reads an object and writes it on condition that it is unchanged, while another writer wins.
pub async fn check_and_set<F>(cx: &Context, attempt: impl Fn() -> F + Sync) -> Result<()>
where
    F: Future<Output = Result<()>> + Send,
{
    const TIMEOUT: Duration = Duration::from_secs(20);
    let mut win = poll(|| async {
        match attempt().await {
            Err(error) if matches!(error.nomad(), Some(nomad::Error::Conflict)) => Ok(None),
            outcome => outcome.map(Some),
        }
    });
    cx.nomad.await_condition(&mut win, TIMEOUT).await.map_err(|ending| match ending {
        WaitError::TimedOut => nomad::Error::Conflict.into(),
        WaitError::Cancelled => nomad::Error::Cancelled.into(),
        WaitError::CannotLook(error) => error,
    })
}
