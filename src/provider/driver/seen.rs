//! What the state remembers of where and when an object was last read, and of whether it is the stack's own.

use serde::{Deserialize, Serialize};

use crate::provider::{Context, Entry, Identity, Stamp, digest, plan};

/// The hidden output that holds a [`Seen`].
pub(super) const KEY: &str = "__seen";

/// The hidden output of an object that Create found equal, with no proof that it is the stack's.
pub(super) const BORROWED: &str = "__borrowed";

/// The hidden input in which Check notes the address, for the types that go by a name. A run with no change stores inputs
/// and no outputs, so this is all that an object from an older state has until it is written or refreshed.
pub(super) const ADDRESS: &str = "__address";

#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    pub address: String,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// The entry of `object`, as the plan takes it.
pub(super) fn stored(cx: &Context, entry: &Entry, object: Identity) -> plan::Stored {
    let seen = entry.outputs.values.get(KEY).and_then(|seen| Seen::deserialize(seen).ok());
    let (here, last_run) = (address(cx), entry.inputs.values.get(ADDRESS).and_then(|address| address.as_str()));
    plan::Stored {
        object,
        has_new_address: seen.as_ref().map(|seen| seen.address.as_str()).or(last_run).is_some_and(|it| it != here),
        has_run_here: last_run == Some(&here),
        stamp: seen.map(|seen| seen.stamp),
        is_borrowed: entry.outputs.values.contains_key(BORROWED),
    }
}

/// A digest of the provider's address and region, since either may be secret.
pub(super) fn address(cx: &Context) -> String {
    digest(&format!("{}{}", cx.nomad.address(), cx.nomad.region().unwrap_or_default()))
}
