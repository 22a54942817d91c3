//! Translates between our types and Nomad's documents, so that a resource needs no second struct for the wire.
//!
//! A field goes by its own name with a capital, and is found in a reply in any case: `jobId` meets `JobID`. The mark
//! `nomad` gives another name, or a dotted path to one, or `""` for a field that Nomad doesn't have.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Field, Record, Type, decode_stored, encode};
use crate::{property::Object, units::GoDuration};

/// A reply that doesn't fit the type. It names the field and not the value, which may be secret.
#[derive(Debug, thiserror::Error)]
#[error("it has an unexpected value for `{0}`")]
pub struct Misfit(String);

/// The document to send. A field that is `None` is left out.
pub fn to_nomad<T: Serialize + JsonSchema>(value: &T) -> Object {
    write_record(&Record::of::<T>(), encode(value))
}

/// Reads the fields of `T` from a reply, and passes over the rest.
pub fn from_nomad<T: DeserializeOwned + JsonSchema>(document: &Value) -> Result<T, Misfit> {
    let record = Record::of::<T>();
    decode_stored(&record, &read_record(&record, document)).map_err(|problem| Misfit(problem.path.to_string()))
}

pub(super) fn wire_name(name: &str, field: &Field) -> String {
    field.nomad.clone().unwrap_or_else(|| capitalized(name))
}

pub fn capitalized(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

pub fn snake_case(name: &str) -> String {
    let parted = |letter: char| letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter]);
    name.chars().flat_map(parted).collect::<String>().trim_start_matches('_').to_ascii_lowercase()
}

pub fn singular(name: &str) -> String {
    name.strip_suffix("ies")
        .map_or_else(|| name.strip_suffix('s').unwrap_or(name).to_owned(), |stem| format!("{stem}y"))
}

fn write_record(record: &Record, mut values: Object) -> Object {
    let mut document = Object::new();
    for (name, field) in record.public() {
        let (path, Some(value)) = (wire_name(name, field), values.remove(name)) else { continue };
        let length = value.as_str().filter(|_| field.nanoseconds).and_then(|text| text.parse::<GoDuration>().ok());
        if !path.is_empty() {
            insert(
                &mut document,
                &path,
                length.map_or_else(|| write_value(&field.kind, value), |length| length.0.into()),
            );
        }
    }
    document
}

fn insert(document: &mut Object, path: &str, value: Value) {
    match path.split_once('.') {
        None => drop(document.insert(path.to_owned(), value)),
        Some((outer, rest)) => {
            if let Value::Object(inner) = document.entry(outer).or_insert_with(|| Object::new().into()) {
                insert(inner, rest, value);
            }
        }
    }
}

fn write_value(kind: &Type, value: Value) -> Value {
    match (kind, value) {
        (Type::Record(record), Value::Object(values)) => write_record(record, values).into(),
        (Type::List(item) | Type::Set(item), Value::Array(items)) => {
            items.into_iter().map(|it| write_value(item, it)).collect()
        }
        (_, other) => other,
    }
}

fn read_record(record: &Record, document: &Value) -> Object {
    let read = |(name, field): (&str, &Field)| {
        let found = wire_name(name, field).split('.').try_fold(document, member)?;
        let length = found.as_i64().filter(|_| field.is_duration).map(|count| GoDuration(count).to_string());
        Some((name.to_owned(), length.map_or_else(|| read_value(&field.kind, found), Value::from)))
    };
    record.public().filter_map(read).collect()
}

fn member<'a>(document: &'a Value, name: &str) -> Option<&'a Value> {
    let members = document.as_object()?;
    members.get(name).or_else(|| members.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value))
}

fn read_value(kind: &Type, value: &Value) -> Value {
    match (kind, value) {
        (Type::Record(record), Value::Object(_)) => read_record(record, value).into(),
        (Type::List(item) | Type::Set(item), Value::Array(items)) => {
            items.iter().map(|it| read_value(item, it)).collect()
        }
        // Pulumi's form of an optional block is sometimes a list of at most one.
        (Type::List(item), Value::Object(_)) => vec![read_value(item, value)].into(),
        _ => value.clone(),
    }
}
