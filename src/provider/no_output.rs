//! Keeps an input that is marked `noOutput` from being stored twice.
//!
//! The driver takes the inputs of the last write from the outputs. So the copy goes only where the stored inputs have
//! the same value, which after a failed update they may not, and it is put back when the state is read.

use serde_json::Value;

use crate::{
    property::{Properties, root_key},
    schema::Record,
};

/// The hidden output that names the input.
const MARK: &str = "__inInputs";

/// `inputs` are those that the engine will store.
pub(super) fn leave_out(record: &Record, outputs: &mut Properties, inputs: &Properties) {
    for (name, _) in record.fields.iter().filter(|(_, field)| field.no_output) {
        if outputs.values.get(name).is_some_and(|copy| inputs.values.get(name) == Some(copy)) {
            outputs.remove(name);
            outputs.values.insert(MARK.into(), name.as_str().into());
        }
    }
}

pub(super) fn put_back(outputs: &mut Properties, inputs: &Properties) {
    let Some(Value::String(name)) = outputs.remove(MARK) else { return };
    outputs.secrets.extend(inputs.secrets.iter().filter(|path| root_key(path) == Some(&name)).cloned());
    outputs.values.extend(inputs.values.get(&name).map(|value| (name, value.clone())));
}
