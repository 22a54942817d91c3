//! Keeps write-only inputs out of the state.
//!
//! The engine stores the inputs that Check returns, and hands the same ones to every later call. So Check leaves the
//! write-only ones in the run, in the process that those calls come to.

use serde_json::Value;

use crate::{
    property::{Object, Path, Properties, Step},
    schema::{Record, Type},
};

/// One resource's write-only inputs.
#[derive(Default)]
pub(super) struct Withheld(Vec<(Path, Value)>);

impl Withheld {
    /// An input that is unknown stays where it is, since a preview stores nothing.
    pub fn take_from(record: &Record, inputs: &mut Properties) -> Self {
        let mut taken = Vec::new();
        for path in write_only(record, &Path::default()) {
            if !inputs.unknowns.iter().any(|unknown| path.covers(unknown)) {
                taken.extend(remove(inputs, &path).map(|value| (path, value)));
            }
        }
        Self(taken)
    }

    /// Puts them back, as secrets, so that they stay out of errors too.
    pub fn restore(&self, inputs: &mut Properties) {
        for (path, value) in &self.0 {
            if let Some((block, name)) = block_of(&mut inputs.values, path) {
                block.insert(name.to_owned(), value.clone());
                inputs.secrets.insert(path.clone());
            }
        }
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
    properties.secrets.retain(|secret| !path.covers(secret));
    properties.unknowns.retain(|unknown| !path.covers(unknown));
    block_of(&mut properties.values, path).and_then(|(block, name)| block.remove(name))
}

/// The object that holds the place, and the place's name in it.
fn block_of<'a>(values: &'a mut Object, path: &'a Path) -> Option<(&'a mut Object, &'a str)> {
    let mut names =
        path.0.iter().filter_map(|step| if let Step::Key(name) = step { Some(name.as_str()) } else { None });
    let last = names.next_back()?;
    Some((names.try_fold(values, |block, name| block.get_mut(name)?.as_object_mut())?, last))
}
