//! One field that an update would change.

use serde_json::Value;

use super::compare::{Difference, Nature};
use super::place::{Hop, Place};
use crate::job::model::schema::{Kind, camel_case, prune};
use crate::property::Path;
use crate::units::{GoDuration, is_zero};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// In the form that `ignoreChanges` takes.
    pub path: Path,
    /// The live value as a user reads it, with durations as text. `None` if it is unset.
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub origin: Origin,
    /// When a change from outside came, if the job's history has been read.
    pub since: Option<Since>,
    /// Either value may be a secret, so only the path is shown.
    pub is_secret: bool,
    pub(super) place: Place,
    /// A list's elements change places, and the values are their labels.
    pub(super) reorders: bool,
}

/// What has made the live value differ from the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program's own edit, or nothing that is known.
    Program,
    /// The live value is not the one that the last run asked for.
    Outside,
    /// Nomad put it back after a failed deployment.
    Revert,
}

/// The version that brought a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Since {
    pub version: u64,
    /// It is the oldest that Nomad still has, so one before it may have.
    pub or_earlier: bool,
    /// Such as `2 hours ago`.
    pub age: String,
}

impl Change {
    /// Whether all that it does is to start a stopped job.
    pub fn is_stop(&self) -> bool {
        self.place.is_field("Stop")
    }

    /// Whether it is to a count or a meta key, which others may own until the program states it.
    pub fn is_shared(&self) -> bool {
        self.place.count_of().is_some() || self.place.meta_key().is_some()
    }

    pub(super) fn new(difference: Difference, origin: Origin) -> Self {
        let Difference { place, kind, old, new, nature, .. } = difference;
        let is_field = matches!(place.0.last(), Some(Hop::Field(_)));
        let show = |value: Option<Value>| if is_field { field(value, kind) } else { Some(readable(value?, kind)) };
        Self { old: show(old), new: show(new), origin, reorders: nature == Nature::Order, ..Self::at(place) }
    }

    /// An edit of the program's, with no values to show.
    pub(super) fn at(place: Place) -> Self {
        let (path, origin) = (place.path(), Origin::Program);
        Self { path, old: None, new: None, origin, since: None, is_secret: false, place, reorders: false }
    }
}

/// A field reads as unset if it is empty, but as `0` or `false` if it is a number or a flag.
fn field(value: Option<Value>, kind: Kind) -> Option<Value> {
    let is_optional = matches!(kind, Kind::Optional(_));
    let is_set = |value: &Value| value.is_number() || value.is_boolean() || !is_zero(value) || is_optional;
    value.filter(|value| !value.is_null() && is_set(value)).map(|value| readable(value, kind))
}

fn readable(mut value: Value, kind: Kind) -> Value {
    prune(&mut value, kind);
    respell(value, kind)
}

fn respell(value: Value, kind: Kind) -> Value {
    match (value, kind.required()) {
        (Value::Object(members), Kind::Block(_)) => {
            members.into_iter().map(|(name, member)| (camel_case(&name), respell(member, kind.member(&name)))).collect()
        }
        (Value::Object(members), Kind::Map(kind)) => members.into_iter().map(|(k, v)| (k, respell(v, *kind))).collect(),
        (Value::Array(items), Kind::List(kind, _)) => items.into_iter().map(|item| respell(item, *kind)).collect(),
        (value, Kind::Duration) => {
            value.as_i64().map_or(value, |nanoseconds| GoDuration(nanoseconds).to_string().into())
        }
        (value, _) => value,
    }
}
