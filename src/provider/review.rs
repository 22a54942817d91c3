//! The inputs that Check adds for those who review a run: a saved plan, and a policy pack.
//!
//! The engine holds a saved plan against a resource's checked inputs, and against nothing that Diff says. It leaves out
//! every input whose name starts with `_`. So what else a write depends on has to be an input with a plain name, and
//! the engine's refusal prints that name and its value. None of these inputs is ever a change by itself.

use serde_json::{Value, json};

use super::{Entry, digest};
use crate::{
    outside::Outside,
    property::{Path, Properties, show::some_of},
};

const CHANGED_OUTSIDE: &str = "changedOutsidePulumi";
pub const FILES_READ: &str = "filesRead";
pub const PARSED_JOB: &str = "parsedJob";

/// The hidden output with the `ignoreChanges` of the last update. The engine gives Check no such list.
const IGNORED: &str = "__ignored";

/// The hidden input in which a refresh notes what it has found changed, as digests of the paths. It copies the live
/// values into the state, where they would pass for the last run's.
const REFRESHED: &str = "__refreshed";

const ADDED: [&str; 4] = [CHANGED_OUTSIDE, FILES_READ, PARSED_JOB, REFRESHED];

pub(super) fn is_added(input: &str) -> bool {
    ADDED.contains(&input)
}

pub(super) fn strip(inputs: &mut Properties) {
    ADDED.iter().for_each(|name| drop(inputs.remove(name)));
}

pub(super) fn add_outside(inputs: &mut Properties, outside: &Outside) {
    if !outside.fields.is_empty() {
        let value = json!({ "fields": some_of(outside.names()), "digest": digest(&json!(outside.fields).to_string()) });
        inputs.values.insert(CHANGED_OUTSIDE.into(), value);
        inputs.secrets.extend(outside.is_secret.then(|| Path(vec![CHANGED_OUTSIDE.into(), "digest".into()])));
    }
}

pub(super) fn ignored(entry: &Entry) -> Vec<String> {
    texts(&entry.outputs, IGNORED).map(str::to_owned).collect()
}

pub(super) fn store_ignored(outputs: &mut Properties, paths: &[String]) {
    outputs.remove(IGNORED);
    outputs.values.extend((!paths.is_empty()).then(|| (IGNORED.into(), paths.into())));
}

pub(super) fn note_refreshed(inputs: &mut Properties, path: &Path) {
    if !is_refreshed(inputs, path) {
        let all = texts(inputs, REFRESHED).map(str::to_owned).chain([digest(&path.to_string())]).collect();
        inputs.values.insert(REFRESHED.into(), all);
    }
}

/// Whether the stored value at this place is one that a refresh has found there.
pub(super) fn is_refreshed(inputs: &Properties, path: &Path) -> bool {
    let above = || (1..=path.0.len()).map(|length| Path(path.0.iter().take(length).cloned().collect()));
    texts(inputs, REFRESHED).any(|noted| above().any(|place| digest(&place.to_string()) == noted))
}

fn texts<'a>(properties: &'a Properties, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    properties.values.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
