//! The engine's side of the wire, for [`Plugin`](super::Plugin): JSON as protobuf, and a service that collects logs.

use std::sync::{Arc, Mutex};

use prost_types::{ListValue, Struct, value::Kind};
use serde_json::{Value, json};
use tonic::{Request, Response, Status};

/// The generated messages and stubs.
pub mod pulumirpc {
    tonic::include_proto!("pulumirpc");
}

/// How the engine writes a value that a preview does not know yet.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/// How the engine writes a secret.
pub fn secret(value: impl Into<Value>) -> Value {
    json!({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value.into() })
}

/// A message that the plugin sent to the engine.
#[derive(Clone, Debug)]
pub struct Log {
    /// `DEBUG`, `INFO`, `WARNING` or `ERROR`.
    pub severity: &'static str,
    pub message: String,
    pub urn: String,
    pub ephemeral: bool,
}

#[derive(Clone, Default)]
pub(super) struct Engine(pub Arc<Mutex<Vec<Log>>>);

#[tonic::async_trait]
impl pulumirpc::engine_server::Engine for Engine {
    async fn log(&self, request: Request<pulumirpc::LogRequest>) -> Result<Response<()>, Status> {
        let request = request.into_inner();
        let severity = request.severity().as_str_name();
        let log = Log { severity, message: request.message, urn: request.urn, ephemeral: request.ephemeral };
        self.0.lock().unwrap().push(log);
        Ok(Response::new(()))
    }
}

/// An object as a property bag. Anything else is none.
pub(super) fn to_struct(value: &Value) -> Option<Struct> {
    Some(Struct { fields: value.as_object()?.iter().map(|(key, value)| (key.clone(), to_proto(value))).collect() })
}

/// A property bag as an object. Whole numbers come back as integers, so that they equal those in `json!`.
pub(super) fn from_struct(bag: Option<Struct>) -> Value {
    bag.unwrap_or_default().fields.into_iter().map(|(key, value)| (key, from_proto(value))).collect()
}

fn to_proto(value: &Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap()),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Array(items) => Kind::ListValue(ListValue { values: items.iter().map(to_proto).collect() }),
        Value::Object(_) => Kind::StructValue(to_struct(value).unwrap()),
    };
    prost_types::Value { kind: Some(kind) }
}

fn from_proto(value: prost_types::Value) -> Value {
    match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        Some(Kind::NumberValue(number)) if number as i64 as f64 == number => (number as i64).into(),
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(from_proto).collect(),
        Some(Kind::StructValue(bag)) => from_struct(Some(bag)),
    }
}
