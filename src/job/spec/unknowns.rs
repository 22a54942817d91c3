//! A spec of which a preview knows only a part.

use std::ptr;

use serde_json::Value;

use super::{
    Spec,
    blocks::{JOB, TASK},
    shape::{Block, Field, Kind},
};
use crate::property::{Object, Path};

/// These say which job it is, and what Nomad's defaults are for all the rest.
const FUNDAMENTAL: [&str; 6] = ["id", "namespace", "region", "type", "periodic", "parameterized"];

const UNKNOWN: &str = "[unknown]";

impl Spec {
    /// A spec that Nomad can parse, and the places where it only stands in for an unknown value. `None` if too little
    /// is known to compare the rest.
    ///
    /// The stand-in is the value of the `last` run where there is one, so that whatever Nomad derives from it stays the same.
    pub fn with_stand_ins(&self, last: Option<&Self>) -> Option<(Self, Vec<Path>)> {
        if FUNDAMENTAL.iter().any(|name| self.value.get(name).is_some_and(Value::is_null)) || self.value.is_null() {
            return None;
        }
        let (mut value, mut unknown) = (self.value.clone(), Vec::new());
        fill(Some(Kind::Block(&JOB)), &mut value, last.map(Self::value), &Path::default(), &mut unknown);
        Some((Self::new(value), unknown))
    }
}

/// `kind` is `None` within a driver's `config`.
fn fill(kind: Option<Kind>, value: &mut Value, last: Option<&Value>, path: &Path, unknown: &mut Vec<Path>) {
    let inner = |key: &str| match kind? {
        Kind::Block(block) => block.field(key).map(|field| field.kind),
        Kind::Repeated(block) | Kind::Labelled(block, _) => Some(Kind::Block(block)),
        Kind::List(item) | Kind::Map(item, _) => Some(*item),
        _ => None,
    };
    match value {
        Value::Null => {
            *value = last.cloned().unwrap_or_else(|| stand_in(kind.unwrap_or(Kind::Text)));
            unknown.push(path.clone());
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                fill(inner(""), item, last.and_then(|last| last.get(index)), &path.join(index), unknown);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                fill(inner(key), member, last.and_then(|last| last.get(key)), &path.join(key.as_str()), unknown);
            }
        }
        _ => {}
    }
}

fn stand_in(kind: Kind) -> Value {
    match kind {
        Kind::Text => UNKNOWN.into(),
        Kind::Integer(least, _) => least.max(1).into(),
        Kind::Flag => false.into(),
        Kind::Duration => "1s".into(),
        Kind::List(_) | Kind::Repeated(_) => Value::Array(Vec::new()),
        Kind::Map(..) | Kind::Free | Kind::Labelled(..) => Object::new().into(),
        Kind::Block(block) => least_of(block),
    }
}

/// Nomad's parser also asks for the `max` of a group's scaling, and a task needs some driver.
fn least_of(block: &Block) -> Value {
    let also = if ptr::eq(block, &TASK) { "driver" } else { "max" };
    let is_needed = |field: &&Field| field.is_required || field.name == also;
    block.fields.iter().filter(is_needed).map(|field| (field.name, stand_in(field.kind))).collect()
}
