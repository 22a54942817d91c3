//! Finds what a server was too old to keep. Nomad passes over a field that it doesn't know without a word.

use serde_json::Value;

use super::{Record, Type};
use crate::{
    property::{Object, Path},
    units::is_zero,
};

/// The first field with the mark `since` that was written and didn't come back, and the release that it needs.
pub fn dropped<'a>(record: &'a Record, written: &Object, read: &Object) -> Option<(Path, &'a str)> {
    in_record(record, written, Some(read), &Path::default())
}

fn in_record<'a>(record: &'a Record, written: &Object, read: Option<&Object>, path: &Path) -> Option<(Path, &'a str)> {
    record.fields.iter().find_map(|(name, field)| {
        let written = written.get(name).filter(|value| !is_blank(value) && Some(*value) != field.default.as_ref())?;
        let read = read.and_then(|read| read.get(name)).filter(|value| Some(*value) != field.default.as_ref());
        let path = path.join(name.as_str());
        match &field.since {
            Some(release) if read.is_none_or(is_blank) => Some((path, release.as_str())),
            _ => in_value(&field.kind, written, read, &path),
        }
    })
}

fn in_value<'a>(kind: &'a Type, written: &Value, read: Option<&Value>, path: &Path) -> Option<(Path, &'a str)> {
    match (kind, written) {
        (Type::Record(record), Value::Object(written)) => {
            in_record(record, written, read.and_then(Value::as_object), path)
        }
        (Type::List(kind) | Type::Set(kind), Value::Array(items)) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| in_value(kind, item, read.and_then(|read| read.get(index)), &path.join(index))),
        _ => None,
    }
}

fn is_blank(value: &Value) -> bool {
    value.as_object().map_or_else(|| is_zero(value), |members| members.values().all(is_blank))
}
