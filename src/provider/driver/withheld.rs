//! Keeps write-only inputs out of the state.
//!
//! The engine stores the inputs that Check returns, and hands the same ones to every later call. So Check leaves the
//! write-only ones here, in the process that those calls come to.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use crate::{
    property::{Object, Properties},
    schema::Record,
};

/// By URN.
#[derive(Default)]
pub(super) struct Withheld(Mutex<HashMap<String, Object>>);

impl Withheld {
    /// An input that is unknown stays where it is, since a preview stores nothing.
    pub fn take_from(&self, urn: &str, record: &Record, inputs: &mut Properties) {
        let mut taken = Object::new();
        for (name, _) in record.public().filter(|(_, field)| field.write_only) {
            if !inputs.is_unknown(name) {
                taken.extend(inputs.remove(name).map(|value| (name.to_owned(), value)));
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
        whole
            .values
            .extend(self.0.lock().unwrap_or_else(PoisonError::into_inner).get(urn).cloned().unwrap_or_default());
        whole
    }
}
