//! The six volume resources. What matters most is what must not happen to the data.

mod csi;
mod csi_changes;
mod faults;
mod host;
mod host_data;
mod write_only;

use serde_json::{Value, json};

use crate::support::{Agent, Csi, Failure, Plugin, State, unique};

const CREATED: &str = "nomad:index/csiVolume:CsiVolume";
const REGISTERED: &str = "nomad:index/csiVolumeRegistration:CsiVolumeRegistration";
const OLD_CREATED: &str = "nomad:index/externalVolume:ExternalVolume";
const OLD_REGISTERED: &str = "nomad:index/volume:Volume";
const HOST: &str = "nomad:index/dynamicHostVolume:DynamicHostVolume";
const HOST_REGISTERED: &str = "nomad:index/dynamicHostVolumeRegistration:DynamicHostVolumeRegistration";

fn writer() -> Value {
    json!({ "accessMode": "single-node-writer", "attachmentMode": "file-system" })
}

fn reader() -> Value {
    json!({ "accessMode": "single-node-reader-only", "attachmentMode": "file-system" })
}

/// `base` with the members of `more` on top. A null takes one out.
fn with(base: &Value, more: Value) -> Value {
    let mut members = base.as_object().unwrap().clone();
    members.extend(more.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    members.into()
}

/// The least inputs of a CSI volume that has `id` for a name too.
fn csi_volume(csi: &Csi, id: &str) -> Value {
    json!({ "volumeId": id, "name": id, "pluginId": csi.id, "capabilities": [writer()] })
}

fn host_volume(name: &str) -> Value {
    json!({ "name": name, "pluginId": "mkdir", "capabilities": [writer()] })
}

fn disk(name: &str) -> String {
    format!("disk-{name}")
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn node_id(nomad: &Agent) -> String {
    text(&nomad.list("/v1/nodes")[0]["ID"])
}

fn host_volumes_named(nomad: &Agent, name: &str) -> Vec<Value> {
    nomad.list(&format!("/v1/volumes?type=host&prefix={name}"))
}

/// What a preview would do: `same`, `update` or `replace`.
#[track_caller]
fn plan(plugin: &Plugin, state: &State, inputs: &Value) -> &'static str {
    match plugin.diff(state, inputs, &[]).unwrap() {
        diff if diff.replaces => "replace",
        diff if diff.changes => "update",
        _ => "same",
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Failure>, reason: &str) {
    let message = outcome.expect_err(reason).message;
    assert!(message.contains(reason), "expected `{reason}` in: {message}");
}
