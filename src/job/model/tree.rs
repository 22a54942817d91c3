//! Reading and editing a JSON tree of any shape. What isn't there reads as empty, as it does in Go.

use serde_json::{Map, Value};

use crate::units::is_zero;

pub trait Tree {
    fn at(&self, field: &str) -> &Value;
    fn has(&self, field: &str) -> bool;
    fn text(&self, field: &str) -> &str;
    fn flag(&self, field: &str) -> bool;
    fn int(&self, field: &str) -> Option<i64>;
    fn items(&self, field: &str) -> &[Value];
    /// The element of a list that has this `Name`.
    fn named(&self, list: &str, name: &str) -> Option<&Value>;

    fn items_mut(&mut self, field: &str) -> &mut [Value];
    fn list_mut(&mut self, field: &str) -> Option<&mut Vec<Value>>;
    /// The object in a field, if it holds one.
    fn block_mut(&mut self, field: &str) -> Option<&mut Value>;
    /// A field to write to. It starts as null if it was absent.
    fn slot(&mut self, field: &str) -> &mut Value;
    fn set(&mut self, field: &str, value: impl Into<Value>);
    fn unset(&mut self, field: &str) -> Option<Value>;
    fn push(&mut self, list: &str, value: Value);
    /// Sets a field that is absent or null.
    fn fill(&mut self, field: &str, value: impl Into<Value>);
    /// Sets a field that is absent, null, or Go's zero value.
    fn fill_zero(&mut self, field: &str, value: impl Into<Value>);
    /// Fills each field that is absent or null from another object.
    fn fill_from(&mut self, defaults: &Value);
    /// Removes a field if it holds this value.
    fn unset_if(&mut self, field: &str, value: impl Into<Value>);
}

impl Tree for Value {
    fn at(&self, field: &str) -> &Value {
        self.get(field).unwrap_or(&Value::Null)
    }

    fn has(&self, field: &str) -> bool {
        !self.at(field).is_null()
    }

    fn text(&self, field: &str) -> &str {
        self.at(field).as_str().unwrap_or_default()
    }

    fn flag(&self, field: &str) -> bool {
        self.at(field).as_bool().unwrap_or_default()
    }

    fn int(&self, field: &str) -> Option<i64> {
        self.at(field).as_i64()
    }

    fn items(&self, field: &str) -> &[Value] {
        self.at(field).as_array().map(Vec::as_slice).unwrap_or_default()
    }

    fn named(&self, list: &str, name: &str) -> Option<&Value> {
        self.items(list).iter().find(|item| item.text("Name") == name)
    }

    fn items_mut(&mut self, field: &str) -> &mut [Value] {
        self.list_mut(field).map(Vec::as_mut_slice).unwrap_or_default()
    }

    fn list_mut(&mut self, field: &str) -> Option<&mut Vec<Value>> {
        self.get_mut(field)?.as_array_mut()
    }

    fn block_mut(&mut self, field: &str) -> Option<&mut Value> {
        self.get_mut(field).filter(|value| value.is_object())
    }

    fn slot(&mut self, field: &str) -> &mut Value {
        if !self.is_object() {
            *self = Value::Object(Map::new());
        }
        match self {
            Value::Object(members) => members.entry(field).or_insert(Value::Null),
            other => other,
        }
    }

    fn set(&mut self, field: &str, value: impl Into<Value>) {
        *self.slot(field) = value.into();
    }

    fn unset(&mut self, field: &str) -> Option<Value> {
        self.as_object_mut()?.remove(field)
    }

    fn push(&mut self, list: &str, value: Value) {
        match self.list_mut(list) {
            Some(items) => items.push(value),
            None => self.set(list, vec![value]),
        }
    }

    fn fill(&mut self, field: &str, value: impl Into<Value>) {
        if !self.has(field) {
            self.set(field, value);
        }
    }

    fn fill_zero(&mut self, field: &str, value: impl Into<Value>) {
        if is_zero(self.at(field)) {
            self.set(field, value);
        }
    }

    fn fill_from(&mut self, defaults: &Value) {
        for (field, value) in defaults.as_object().into_iter().flatten() {
            self.fill(field, value.clone());
        }
    }

    fn unset_if(&mut self, field: &str, value: impl Into<Value>) {
        if *self.at(field) == value.into() {
            self.unset(field);
        }
    }
}
