//! Keeps write-only inputs out of the state.
//!
//! The engine stores the inputs that Check returns, and hands the same ones to every later call. So Check leaves the
//! write-only ones here, in the process that those calls come to.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use serde_json::Value;

use super::ignore::covers;
use crate::{
    property::{Object, Path, Properties, Step},
    schema::{Record, Type},
};

/// By URN.
#[derive(Default)]
pub(super) struct Withheld(Mutex<HashMap<String, Vec<(Path, Value)>>>);

impl Withheld {
    /// An input that is unknown stays where it is, since a preview stores nothing.
    pub fn take_from(&self, urn: &str, record: &Record, inputs: &mut Properties) {
        let mut taken = Vec::new();
        for path in write_only(record, &Path::default()) {
            if !inputs.unknowns.iter().any(|unknown| covers(&path, unknown)) {
                taken.extend(remove(inputs, &path).map(|value| (path, value)));
            }
        }
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if taken.is_empty() {
            all.remove(urn)
        } else {
            all.insert(urn.to_owned(), taken)
        };
    }

    pub fn restore(&self, urn: &str, inputs: &Properties) -> Properties {
        let mut whole = inputs.clone();
        for (path, value) in self.0.lock().unwrap_or_else(PoisonError::into_inner).get(urn).into_iter().flatten() {
            if let Some((block, name)) = block_of(&mut whole.values, path) {
                block.insert(name.to_owned(), value.clone());
            }
        }
        whole
    }
}

/// Takes every write-only input out of the properties.
pub(super) fn strip(record: &Record, properties: &mut Properties) {
    for path in write_only(record, &Path::default()) {
        remove(properties, &path);
    }
}

/// The write-only inputs, in blocks too.
fn write_only(record: &Record, parent: &Path) -> Vec<Path> {
    let mut paths = Vec::new();
    for (name, field) in &record.fields {
        match &field.kind {
            _ if field.write_only => paths.push(parent.join(name.as_str())),
            Type::Record(block) => paths.extend(write_only(block, &parent.join(name.as_str()))),
            _ => {}
        }
    }
    paths
}

fn remove(properties: &mut Properties, path: &Path) -> Option<Value> {
    properties.secrets.retain(|secret| !covers(path, secret));
    properties.unknowns.retain(|unknown| !covers(path, unknown));
    block_of(&mut properties.values, path).and_then(|(block, name)| block.remove(name))
}

/// The object that holds the place, and the place's name in it.
fn block_of<'a>(values: &'a mut Object, path: &'a Path) -> Option<(&'a mut Object, &'a str)> {
    let mut names =
        path.0.iter().filter_map(|step| if let Step::Key(name) = step { Some(name.as_str()) } else { None });
    let last = names.next_back()?;
    Some((names.try_fold(values, |block, name| block.get_mut(name)?.as_object_mut())?, last))
}
