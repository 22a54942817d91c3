//! Between protobuf messages and our own types.

use std::time::Duration;

use prost::Message;
use prost_types::{Any, ListValue, Struct, value::Kind};
use serde_json::Value;
use tonic::{Code, Status};

use super::pb::{
    self, check_request::autonaming_options::Mode, diff_response::DiffChanges, property_diff::Kind as DiffKind,
};
use crate::{
    error::Error,
    property::{Object, Properties},
    provider::{Diff, Entry, Naming, Page, Saved},
    schema::ChangeKind,
};

/// Decodes a serialised `google.protobuf.Struct` as the service does. The fuzzer comes in here.
pub fn decode_properties(bytes: &[u8]) -> Option<Properties> {
    Struct::decode(bytes).ok().map(|message| properties(Some(message)))
}

pub(super) fn properties(message: Option<Struct>) -> Properties {
    Properties::from_wire(object(message.unwrap_or_default()))
}

pub(super) fn message(properties: Properties) -> Option<Struct> {
    Some(structure(properties.into_wire()))
}

pub(super) fn entry(id: String, inputs: Option<Struct>, outputs: Option<Struct>) -> Entry {
    Entry::stored(id, properties(inputs), properties(outputs))
}

/// `None` is a page that can't be known yet.
pub(super) fn list_responses(page: Option<Page>) -> impl Iterator<Item = pb::ListResponse> {
    use pb::list_response::{Computed, Continuation, Response, Result};
    let computed = page.is_none().then_some(Response::Computed(Computed {}));
    let Page { objects, next } = page.unwrap_or_default();
    let results = objects.into_iter().map(|object| Response::Result(Result { id: object.id, name: object.name }));
    let continuation = next.map(|continuation_token| Response::Continuation(Continuation { continuation_token }));
    let responses = computed.into_iter().chain(results).chain(continuation);
    responses.map(|response| pb::ListResponse { response: Some(response) })
}

fn object(message: Struct) -> Object {
    message.fields.into_iter().map(|(key, value)| (key, json(value))).collect()
}

fn json(value: prost_types::Value) -> Value {
    match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        // Every number is a double on the wire, and serde takes only integers for integer fields.
        Some(Kind::NumberValue(number)) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            (number as i64).into()
        }
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(json).collect(),
        Some(Kind::StructValue(message)) => object(message).into(),
    }
}

fn structure(object: Object) -> Struct {
    Struct { fields: object.into_iter().map(|(key, value)| (key, protobuf(value))).collect() }
}

fn protobuf(value: Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(flag),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
        Value::String(text) => Kind::StringValue(text),
        Value::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(protobuf).collect() }),
        Value::Object(members) => Kind::StructValue(structure(members)),
    };
    prost_types::Value { kind: Some(kind) }
}

pub(super) fn timeout(seconds: f64) -> Option<Duration> {
    // A year is as good as for ever, and can be added to any instant.
    const LONGEST: f64 = 365.0 * 86_400.0;
    (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(LONGEST)))
}

pub(super) fn naming(options: Option<pb::check_request::AutonamingOptions>, seed: Vec<u8>) -> Naming {
    match options {
        Some(options) if options.mode() == Mode::Disable => Naming::Disabled,
        Some(options) if !options.proposed_name.is_empty() => Naming::Proposed(options.proposed_name),
        _ => Naming::Suffix(seed),
    }
}

pub(super) fn check_response(checked: Result<Properties, Error>) -> pb::CheckResponse {
    match checked {
        Ok(inputs) => pb::CheckResponse { inputs: message(inputs), failures: Vec::new() },
        // A failure that names its property makes the CLI print the whole value, be it a jobspec or a secret.
        Err(error) => {
            let failure = pb::CheckFailure { property: String::new(), reason: literal(&error) };
            pb::CheckResponse { inputs: None, failures: vec![failure] }
        }
    }
}

pub(super) fn diff_response(diff: &Diff) -> pb::DiffResponse {
    let mut response = pb::DiffResponse {
        changes: if diff.changes.is_empty() { DiffChanges::DiffNone } else { DiffChanges::DiffSome }.into(),
        delete_before_replace: diff.delete_first,
        has_detailed_diff: true,
        ..Default::default()
    };
    // A change of the object as a whole names no property, so that no `replaceOnChanges` can match it.
    for change in diff.changes.iter().filter(|change| !change.path.0.is_empty()) {
        let kind = match (change.kind, change.replace) {
            (ChangeKind::Add, false) => DiffKind::Add,
            (ChangeKind::Add, true) => DiffKind::AddReplace,
            (ChangeKind::Delete, false) => DiffKind::Delete,
            (ChangeKind::Delete, true) => DiffKind::DeleteReplace,
            (ChangeKind::Update, false) => DiffKind::Update,
            (ChangeKind::Update, true) => DiffKind::UpdateReplace,
        };
        let input_diff = diff.without_output.iter().any(|input| input == change.key());
        response.detailed_diff.insert(change.path.to_string(), pb::PropertyDiff { kind: kind.into(), input_diff });
        response.diffs.push(change.key().to_owned());
        response.replaces.extend(change.replace.then(|| change.key().to_owned()));
    }
    for keys in [&mut response.diffs, &mut response.replaces] {
        keys.sort_unstable();
        keys.dedup();
    }
    response
}

/// The ID and the outputs of a write, or the status that makes the engine store them although the step has failed.
pub(super) fn saved(saved: Saved) -> Result<(String, Option<Struct>), Status> {
    let Saved { id, outputs, failure } = saved;
    let Some(failure) = failure else {
        return Ok((id, message(outputs)));
    };
    let reason = literal(&failure);
    let detail = pb::ErrorResourceInitFailed { id, properties: message(outputs), reasons: vec![reason], inputs: None };
    let detail =
        Any { type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(), value: detail.encode_to_vec() };
    // The engine discards the details unless their code is the status's own.
    let summary = "the object was written, but the step failed";
    let details = tonic_types::Status { code: Code::Unknown as i32, message: summary.into(), details: vec![detail] };
    Err(Status::with_details(Code::Unknown, summary, details.encode_to_vec().into()))
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        Self::unknown(literal(&error))
    }
}

/// Text that the CLI shows as it is. `<{%` would begin a colour directive, so a zero-width space goes into it.
pub(super) fn literal(text: &impl ToString) -> String {
    text.to_string().replace("<{%", "<\u{200b}{%")
}
