//! Brings properties into the shape that their type describes, and moves them into and out of that type.

use std::{collections::BTreeSet, fmt};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Record, Type};
use crate::{
    property::{Object, Path, Properties, Step},
    units::is_zero,
};

/// Lists the inputs that Check filled in. The official plugin writes it into every object, plain maps included.
pub const DEFAULTS: &str = "__defaults";

/// Something wrong with one property.
#[derive(Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: Path,
    pub reason: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.0.is_empty() { f.write_str(&self.reason) } else { write!(f, "`{}` {}", self.path, self.reason) }
    }
}

/// Holds a program's inputs against their type. Drops nulls, and respells a scalar that has another type than the one
/// asked for, such as a number among strings. No problem quotes a value.
pub fn check(record: &Record, inputs: &mut Properties) -> Vec<Problem> {
    let mut walk = Walk { unknowns: &inputs.unknowns, lenient: false, problems: Vec::new() };
    walk.record(record, &mut inputs.values, &Path::default());
    walk.problems
}

/// Decodes values that have passed [`check`]. The problem may quote a value.
pub fn decode<T: DeserializeOwned>(values: Object) -> Result<T, Problem> {
    serde_path_to_error::deserialize(Value::Object(values)).map_err(|error| Problem {
        path: error.path().to_string().parse().unwrap_or_default(),
        reason: format!("is invalid: {}", error.inner()),
    })
}

/// Decodes what is in a state file, whichever release of whichever plugin wrote it: foreign keys are dropped, null and
/// empty text count as absent, and a required field that is missing gets its type's zero.
pub fn decode_stored<T: DeserializeOwned>(record: &Record, stored: &Object) -> Result<T, Problem> {
    let known = stored.iter().filter(|(key, _)| record.fields.contains_key(*key));
    let mut values = known.map(|(key, value)| (key.clone(), value.clone())).collect();
    Walk { unknowns: &BTreeSet::new(), lenient: true, problems: Vec::new() }.record(
        record,
        &mut values,
        &Path::default(),
    );
    decode(values)
}

/// The properties of a typed value, without its nulls.
pub fn encode(value: &impl Serialize) -> Object {
    fn prune(value: &mut Value) {
        match value {
            Value::Object(members) => members.retain(|_, member| {
                prune(member);
                !member.is_null()
            }),
            Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    // Only a map whose keys aren't text fails to serialise, and a property has none.
    let mut value = serde_json::to_value(value).unwrap_or_default();
    prune(&mut value);
    match value {
        Value::Object(members) => members,
        _ => Object::new(),
    }
}

/// Takes out, at every depth, what a program could leave out to the same effect.
pub fn drop_defaults(record: &Record, values: &mut Object) {
    values.retain(|name, value| {
        let Some(field) = record.fields.get(name) else { return false };
        match (&field.kind, &mut *value) {
            (Type::Record(record), Value::Object(inner)) => drop_defaults(record, inner),
            (Type::List(item) | Type::Set(item), Value::Array(items)) => {
                if let Type::Record(record) = &**item {
                    items.iter_mut().filter_map(Value::as_object_mut).for_each(|inner| drop_defaults(record, inner));
                }
            }
            _ => {}
        }
        let is_implied = match (&field.default, &field.kind) {
            (Some(default), _) => default == value,
            // A block that is there brings its defaults with it.
            (None, Type::Record(record))
                if record.fields.values().filter_map(|it| it.default.as_ref()).any(|it| !is_zero(it)) =>
            {
                false
            }
            (None, _) => is_zero(value),
        };
        field.required || field.auto_name || !is_implied
    });
}

/// Marks every value whose field is declared secret.
pub fn mark_secrets(record: &Record, properties: &mut Properties) {
    fn in_record(record: &Record, values: &Object, path: &Path, found: &mut BTreeSet<Path>) {
        for (name, field) in &record.fields {
            match values.get(name) {
                Some(_) if field.secret => drop(found.insert(path.join(name.as_str()))),
                Some(value) => in_value(&field.kind, value, &path.join(name.as_str()), found),
                None => {}
            }
        }
    }
    fn in_value(kind: &Type, value: &Value, path: &Path, found: &mut BTreeSet<Path>) {
        match (kind, value) {
            (Type::Record(record), Value::Object(values)) => in_record(record, values, path, found),
            (Type::List(kind) | Type::Set(kind), Value::Array(items)) => {
                items.iter().enumerate().for_each(|(index, item)| in_value(kind, item, &path.join(index), found));
            }
            _ => {}
        }
    }
    in_record(record, &properties.values, &Path::default(), &mut properties.secrets);
}

struct Walk<'a> {
    unknowns: &'a BTreeSet<Path>,
    lenient: bool,
    problems: Vec<Problem>,
}

impl Walk<'_> {
    fn record(&mut self, record: &Record, values: &mut Object, path: &Path) {
        values.retain(|name, value| {
            let path = self.enter(path, name.as_str());
            let Some(field) = record.fields.get(name) else {
                if !self.lenient && name != DEFAULTS && !value.is_null() {
                    self.problem(&path, not_an_input(name, record));
                }
                return false;
            };
            let is_unset = !field.required && value.as_str() == Some("");
            if !is_unset && !field.choices.is_empty() && !value.is_null() && !field.choices.contains(value) {
                let choices: Vec<_> = field.choices.iter().filter_map(Value::as_str).collect();
                self.problem(&path, format!("must be one of `{}`", choices.join("`, `")));
            }
            !is_unset && self.value(&field.kind, value, &path)
        });
        for (name, field) in &record.fields {
            if values.contains_key(name) {
                continue;
            }
            if self.lenient && (field.required || field.auto_name) {
                values.insert(name.clone(), self.zero(&field.kind));
            } else if field.required {
                self.problem(&path.join(name.as_str()), "is required".into());
            }
        }
    }

    /// Returns whether to keep the value.
    fn value(&mut self, kind: &Type, value: &mut Value, path: &Path) -> bool {
        match (kind, &mut *value) {
            (_, Value::Null) => return self.unknowns.contains(path),
            (Type::Any | Type::Named(_), _) => {}
            (Type::Record(record), Value::Object(values)) => self.record(record, values, path),
            (Type::Map(kind), Value::Object(values)) => values.retain(|key, value| {
                let is_bookkeeping = key == DEFAULTS && value.is_array();
                !is_bookkeeping && self.value(kind, value, &self.enter(path, key.as_str()))
            }),
            (Type::List(kind) | Type::Set(kind), Value::Array(items)) => {
                // Marks are kept by position, so a null among a program's items is refused and not dropped.
                let mut index = 0;
                items.retain_mut(|item| {
                    let path = self.enter(path, index);
                    index += 1;
                    if item.is_null() && !self.unknowns.contains(&path) {
                        self.problem(&path, "must not be null".into());
                    }
                    self.value(kind, item, &path)
                });
            }
            _ => match respell(kind, value) {
                Ok(Some(respelled)) => *value = respelled,
                Ok(None) => {}
                Err(wanted) => {
                    self.problem(path, format!("must be {wanted}"));
                    return !self.lenient;
                }
            },
        }
        true
    }

    fn zero(&mut self, kind: &Type) -> Value {
        match kind {
            Type::Any | Type::Named(_) => Value::Null,
            Type::Boolean => false.into(),
            Type::Integer | Type::Number => 0.into(),
            Type::String => "".into(),
            Type::List(_) | Type::Set(_) => Value::Array(Vec::new()),
            Type::Map(_) => Object::new().into(),
            Type::Record(record) => {
                let mut values = Object::new();
                self.record(record, &mut values, &Path::default());
                values.into()
            }
        }
    }

    /// A lenient walk reports nothing and has no unknowns, so it spares itself the paths.
    fn enter(&self, path: &Path, step: impl Into<Step>) -> Path {
        if self.lenient { Path::default() } else { path.join(step) }
    }

    fn problem(&mut self, path: &Path, reason: String) {
        self.problems.push(Problem { path: path.clone(), reason });
    }
}

/// A scalar as the type that is asked for: `None` if it is that already, and the type's name if it can't be.
pub fn respell(kind: &Type, value: &Value) -> Result<Option<Value>, &'static str> {
    let parsed = || value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    match kind {
        Type::String if value.is_string() => Ok(None),
        Type::String if value.is_number() || value.is_boolean() => Ok(Some(value.to_string().into())),
        Type::String => Err("a string"),
        Type::Boolean if value.is_boolean() => Ok(None),
        Type::Boolean => parsed().filter(Value::is_boolean).map(Some).ok_or("true or false"),
        Type::Integer if value.is_i64() || value.is_u64() => Ok(None),
        Type::Integer => parsed().filter(Value::is_i64).map(Some).ok_or("a whole number"),
        Type::Number if value.is_number() => Ok(None),
        Type::Number => parsed().filter(Value::is_number).map(Some).ok_or("a number"),
        Type::List(_) | Type::Set(_) => Err("a list"),
        Type::Map(_) | Type::Record(_) | Type::Named(_) | Type::Any => Err("an object"),
    }
}

fn not_an_input(name: &str, record: &Record) -> String {
    match nearest(name, record.public().map(|(other, _)| other)) {
        Some(nearest) => format!("is not a known property; did you mean `{nearest}`?"),
        None => "is not a known property; remove it".to_owned(),
    }
}

/// The candidate that is most like a name, if it is near enough to be what was meant.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    candidates.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|nearest| likeness(nearest) > 0.8)
}
