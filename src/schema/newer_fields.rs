//! Carries the fields that we don't know through a write.
//!
//! Nomad replaces a whole object with the document that it is sent. A newer Nomad has fields that no input stands for,
//! and to leave one out would erase it, along with any restriction that it holds.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    model::{Field, Record, Type},
    wire::{to_nomad, wire_name},
};
use crate::{property::Object, units::is_zero};

/// What the server keeps by itself, in objects of any type.
const BOOKKEEPING: [&str; 7] =
    ["CreateIndex", "CreateTime", "Hash", "ModifyIndex", "ModifyTime", "RulesJSON", "SecretID"];

/// The document that writes `value` over the `live` one, if there is one.
pub fn document_over<T: Serialize + JsonSchema>(value: &T, live: Option<&Value>) -> Object {
    let mut document = to_nomad(value);
    live.inspect(|live| keep_newer_fields::<T>(&mut document, live, &[]));
    document
}

/// Adds to `document` what `live` has and `T` has no field for, at every depth. `status` names the fields at the top
/// that only report on the object.
pub fn keep_newer_fields<T: JsonSchema>(document: &mut Object, live: &Value, status: &[&str]) {
    let mut live = live.as_object().cloned().unwrap_or_default();
    live.retain(|name, _| !status.contains(&name.as_str()));
    in_record(&Record::of::<T>(), document, &live);
}

fn in_record(record: &Record, ours: &mut Object, live: &Object) {
    for (name, value) in live {
        let spelling = ours.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned();
        let field = record.public().find(|(input, field)| wire_name(input, field).eq_ignore_ascii_case(name));
        match (field.map(|(_, field)| &field.kind), spelling.and_then(|key| ours.get_mut(&key))) {
            (Some(kind), Some(member)) => in_value(kind, member, value),
            (Some(Type::Record(block)), None) => {
                let kept = remains_of(block, value);
                ours.extend((!kept.is_empty()).then(|| (name.clone(), kept.into())));
            }
            // Nomad answers with this word in place of a secret, so there is nothing to send back.
            (None, None) if !value.is_null() && value != "redacted" && !BOOKKEEPING.contains(&name.as_str()) => {
                ours.insert(name.clone(), value.clone());
            }
            _ => {}
        }
    }
}

fn in_value(kind: &Type, ours: &mut Value, live: &Value) {
    match (kind, ours, live) {
        (Type::Record(record), Value::Object(ours), Value::Object(live)) => in_record(record, ours, live),
        (Type::List(item) | Type::Set(item), Value::Array(ours), Value::Array(live)) => {
            let Type::Record(record) = &**item else { return };
            for ours in ours.iter_mut().filter_map(Value::as_object_mut) {
                let mut entries = live.iter().filter_map(Value::as_object);
                if let Some(live) = entries.find(|live| name_of(record, live) == name_of(record, ours)) {
                    in_record(record, ours, live);
                }
            }
        }
        _ => {}
    }
}

/// What stays of a block that the program leaves out. That is nothing if the block means something just by being there.
fn remains_of(block: &Record, live: &Value) -> Object {
    let mut kept = Object::new();
    let is_neutral = |field: &Field| !field.required && !field.computed && field.default.as_ref().is_none_or(is_zero);
    if let Some(live) = live.as_object().filter(|_| block.fields.values().all(is_neutral)) {
        in_record(block, &mut kept, live);
    }
    kept.retain(|_, value| !is_zero(value));
    kept
}

/// An entry of a list is known by its required texts, such as a limit's region.
fn name_of(record: &Record, entry: &Object) -> Vec<Option<Value>> {
    let names = record.public().filter(|(_, field)| field.required && matches!(field.kind, Type::String));
    let member =
        |name: String| entry.iter().find(|(key, _)| key.eq_ignore_ascii_case(&name)).map(|(_, value)| value.clone());
    names.map(|(input, field)| member(wire_name(input, field))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Sample {
        job_id: Option<String>,
        limits: Vec<Limit>,
        options: Option<Options>,
        limit: Option<Limit>,
    }

    #[derive(Serialize, JsonSchema)]
    struct Limit {
        region: String,
    }

    #[derive(Serialize, JsonSchema)]
    struct Options {
        mode: Option<String>,
    }

    #[test]
    fn only_what_has_no_input_is_carried_over() {
        let sample = Sample { job_id: None, limits: vec![Limit { region: "west".into() }], options: None, limit: None };
        let live = json!({
            "JobID": "dropped", "Newer": false, "NewerSecret": "redacted", "Hash": "abc", "ModifyIndex": 7,
            "Limits": [{ "Region": "east", "Newer": 1 }, { "Region": "west", "Newer": 2, "Hash": "abc" }],
            "Options": { "Mode": "dropped", "Newer": 3, "Unset": 0 },
            "Limit": { "Region": "dropped", "Newer": 4 },
        });
        let want = json!({ "Newer": false, "Limits": [{ "Region": "west", "Newer": 2 }], "Options": { "Newer": 3 } });
        assert_eq!(Value::from(document_over(&sample, Some(&live))), want);
    }
}
