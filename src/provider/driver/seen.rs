//! What the state remembers of where and when an object was last read, and whether a live one is still that object.

use serde::{Deserialize, Serialize};

use super::Driver;
use crate::{
    error::Result,
    provider::{Context, Entry, Namesake, Resource, Stamp, State, Stored, digest},
};

/// The hidden output that holds a [`Seen`].
pub(super) const KEY: &str = "__seen";

/// The hidden input in which Check notes the address, for the types that hold data. A run with no change stores inputs
/// and no outputs, so this is all that an object from an older state has until it is written or refreshed.
pub(super) const ADDRESS: &str = "__address";

#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    /// A digest of the provider's address and region, since either may be secret.
    address: String,
    #[serde(flatten)]
    pub stamp: Option<Stamp>,
}

/// How a live object stands to the one of the same name that the state knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kinship {
    Same,
    /// It was made anew at the same address. It counts as the resource's, but is deleted only if it equals the state.
    Likely,
    /// It is at another address, and the state has no stamp, or only an index that two young clusters may well share.
    /// It counts as the resource's only if it equals the state.
    Unproven,
    /// Another object, at another address.
    Stranger,
}

impl Seen {
    pub fn new(cx: &Context, stamp: Stamp) -> Self {
        Self { address: address(cx), stamp: Some(stamp) }
    }

    /// `None` for state that the official plugin or an early release wrote.
    pub fn of(entry: &Entry) -> Option<Self> {
        let checked = || Some(Self { address: entry.inputs.values.get(ADDRESS)?.as_str()?.to_owned(), stamp: None });
        entry.outputs.values.get(KEY).and_then(|seen| Self::deserialize(seen).ok()).or_else(checked)
    }

    /// Whether the provider has another address by now, which may or may not lead to another cluster.
    pub fn is_elsewhere(&self, cx: &Context) -> bool {
        self.address != address(cx)
    }

    fn kinship(&self, cx: &Context, live: Option<&Stamp>) -> Kinship {
        match self.stamp.as_ref().zip(live) {
            Some((known, live)) => kinship(known, live, self.is_elsewhere(cx)),
            None if self.is_elsewhere(cx) => Kinship::Unproven,
            None => Kinship::Same,
        }
    }
}

impl<R: Resource> Driver<R> {
    /// Whether the object that has the resource's name now is someone else's.
    pub(super) async fn is_stranger(
        &self,
        cx: &Context,
        old: &Entry,
        stored: &Stored<R>,
        live: &State<R>,
    ) -> Result<bool> {
        match Self::kinship(cx, old, live) {
            Kinship::Same | Kinship::Likely => Ok(false),
            Kinship::Unproven => self.has_changed(cx, stored, live).await,
            Kinship::Stranger => Ok(true),
        }
    }

    /// Whether that object is the resource's surely enough to delete it.
    pub(super) async fn may_delete(
        &self,
        cx: &Context,
        old: &Entry,
        stored: &Stored<R>,
        live: &State<R>,
    ) -> Result<bool> {
        match Self::kinship(cx, old, live) {
            Kinship::Same => Ok(true),
            Kinship::Likely | Kinship::Unproven => Ok(!self.has_changed(cx, stored, live).await?),
            Kinship::Stranger => Ok(false),
        }
    }

    fn kinship(cx: &Context, old: &Entry, live: &State<R>) -> Kinship {
        let has_namesakes = R::DRIFT.is_some_and(|drift| !matches!(drift.namesake, Namesake::Impossible));
        let has_run_here = old.inputs.values.get(ADDRESS).is_some_and(|last| *last == address(cx));
        match Seen::of(old)
            .filter(|_| has_namesakes)
            .map_or(Kinship::Same, |seen| seen.kinship(cx, live.stamp.as_ref()))
        {
            // A run with no change has accepted the object here, and could not say so in the outputs.
            Kinship::Unproven if has_run_here => Kinship::Likely,
            kinship => kinship,
        }
    }

    async fn has_changed(&self, cx: &Context, stored: &Stored<R>, live: &State<R>) -> Result<bool> {
        Ok(!self.difference(cx, &stored.declared, &stored.with_live(live)).await?.changes.is_empty())
    }
}

pub(super) fn address(cx: &Context) -> String {
    digest(&format!("{}{}", cx.nomad.address(), cx.nomad.region().unwrap_or_default()))
}

fn kinship(known: &Stamp, live: &Stamp, is_elsewhere: bool) -> Kinship {
    let is_alike = match (&known.create_time, &live.create_time) {
        (Some(known), Some(live)) if known == live => return Kinship::Same,
        (Some(_), Some(_)) => false,
        _ => known.create_index == live.create_index,
    };
    match (is_alike, is_elsewhere) {
        (true, false) => Kinship::Same,
        (false, false) => Kinship::Likely,
        (true, true) => Kinship::Unproven,
        (false, true) => Kinship::Stranger,
    }
}

#[cfg(test)]
mod tests {
    use super::{Kinship::*, *};

    #[test]
    fn only_the_time_of_creation_proves_an_object_across_addresses() {
        let stamp = |(create_index, time): (u64, Option<&str>)| Stamp {
            create_index,
            create_time: time.map(Into::into),
            revision: String::new(),
        };
        for (known, live, here, elsewhere) in [
            ((7, Some("noon")), (7, Some("noon")), Same, Same),
            ((7, Some("noon")), (9, Some("noon")), Same, Same),
            ((7, Some("noon")), (7, Some("dusk")), Likely, Stranger),
            ((7, None), (7, None), Same, Unproven),
            ((7, None), (7, Some("noon")), Same, Unproven),
            ((7, None), (9, None), Likely, Stranger),
        ] {
            let found = [false, true].map(|is_elsewhere| kinship(&stamp(known), &stamp(live), is_elsewhere));
            assert_eq!(found, [here, elsewhere], "{known:?} and {live:?}");
        }
    }
}
