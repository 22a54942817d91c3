//! Reads the documents that Nomad keeps for simple objects.

use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::Request,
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

/// Refuses an ID that Nomad can't have given out, which it would report as missing or as forbidden.
pub fn expect_uuid(id: &str, listing: &str) -> Result<()> {
    if is_uuid(id) {
        return Ok(());
    }
    Err(Error::new("its ID must be a UUID").hint(format_args!("`{listing}` shows the IDs")))
}
