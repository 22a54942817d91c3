//! A resource's inputs or outputs: plain JSON, with the secret and unknown marks lifted off and kept by path.

use std::{borrow::Cow, collections::BTreeSet};

use serde_json::{Map, Value};

use super::path::{Path, Step, root_key};

pub type Object = Map<String, Value>;

/// The key that marks an object as one of Pulumi's special values, and its value for a secret.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

/// An unknown of any type is sent as this string. The others stand for a bool, number, array, object, asset and archive.
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const TYPED_UNKNOWNS: [&str; 6] = [
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

/// Has no `Debug` outside tests, since `values` holds secrets in clear.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub struct Properties {
    /// Null stands where a value is unknown.
    pub values: Object,
    pub secrets: BTreeSet<Path>,
    pub unknowns: BTreeSet<Path>,
}

impl From<Object> for Properties {
    fn from(values: Object) -> Self {
        Self { values, ..Self::default() }
    }
}

impl Properties {
    pub fn from_wire(mut wire: Object) -> Self {
        let mut marks = Self::default();
        for (key, value) in &mut wire {
            marks.lift(value, &mut top(key));
        }
        Self { values: wire, ..marks }
    }

    /// Puts the marks back. One whose place no longer exists is dropped with it.
    pub fn into_wire(self) -> Object {
        let mut root = Value::Object(self.values);
        for path in &self.unknowns {
            if let Some(value) = locate(&mut root, path) {
                *value = UNKNOWN.into();
            }
        }
        // In reverse order a path comes before its parent, whose wrapper would hide it.
        for path in self.secrets.iter().rev() {
            if let Some(value) = locate(&mut root, path) {
                *value = Object::from_iter([(SIGNATURE.into(), SECRET.into()), ("value".into(), value.take())]).into();
            }
        }
        match root {
            Value::Object(wire) => wire,
            _ => Object::new(),
        }
    }

    fn lift(&mut self, value: &mut Value, path: &mut Path) {
        while value.get(SIGNATURE).is_some_and(|signature| signature == SECRET) {
            self.secrets.insert(path.clone());
            *value = value.get_mut("value").map(Value::take).unwrap_or_default();
        }
        let mut descend = |step: Step, child: &mut Value| {
            path.0.push(step);
            self.lift(child, path);
            path.0.pop();
        };
        match value {
            Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| descend(index.into(), item)),
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| descend(key.as_str().into(), member)),
            Value::String(text) if text == UNKNOWN || TYPED_UNKNOWNS.contains(&text.as_str()) => {
                self.unknowns.insert(path.clone());
                *value = Value::Null;
            }
            _ => {}
        }
    }

    /// Whether the property, or anything in it, is secret.
    pub fn is_secret(&self, key: &str) -> bool {
        self.secrets.iter().any(|path| root_key(path) == Some(key))
    }

    /// Whether the property, or anything in it, is unknown.
    pub fn is_unknown(&self, key: &str) -> bool {
        self.unknown_keys().any(|unknown| unknown == key)
    }

    pub fn unknown_keys(&self) -> impl Iterator<Item = &str> {
        self.unknowns.iter().filter_map(root_key)
    }

    pub fn mark_secret(&mut self, key: &str) {
        self.secrets.retain(|path| root_key(path) != Some(key));
        self.secrets.insert(top(key));
    }

    pub fn set_unknown(&mut self, key: &str) {
        self.values.insert(key.to_owned(), Value::Null);
        self.unknowns.insert(top(key));
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.secrets.retain(|path| root_key(path) != Some(key));
        self.unknowns.retain(|path| root_key(path) != Some(key));
        self.values.remove(key)
    }

    /// Makes secret here what is secret in `source`. A list that holds a secret becomes secret as a whole, because its
    /// items may have moved.
    pub fn inherit_secrets(&mut self, source: &Self) {
        let above_lists =
            |path: &Path| Path(path.0.iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect());
        self.secrets.extend(source.secrets.iter().map(above_lists));
    }

    /// Every string inside a secret, in the properties whose names are wanted.
    pub fn secret_texts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&str> {
        self.secret_values(is_wanted).into_iter().filter_map(Value::as_str).collect()
    }

    /// Those strings, and also the keys and numbers inside a secret.
    pub fn secret_parts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let parts = |value: &Value| match value {
            Value::String(text) => vec![text.clone()],
            Value::Number(number) => vec![number.to_string()],
            Value::Object(members) => members.keys().cloned().collect(),
            _ => Vec::new(),
        };
        self.secret_values(is_wanted).into_iter().flat_map(parts).collect()
    }

    /// Each secret of some versions of the same properties, with its value.
    pub fn secrets_of(versions: &[&Self]) -> Vec<(Path, Value)> {
        let all = versions.iter().flat_map(|it| it.secrets.iter().filter_map(|path| Some((path, it.get(path)?))));
        all.map(|(path, value)| (path.clone(), value.clone())).collect()
    }

    /// In outputs, Pulumi makes a whole list secret if one item is. This takes that mark off each list for which one of
    /// the other `versions` says which items are secret.
    pub fn without_list_marks(&self, versions: &[&Self]) -> Cow<'_, Self> {
        let is_coarse = |path: &Path| {
            let is_within = |mark: &Path| mark.0.len() > path.0.len() && mark.0.starts_with(&path.0);
            let Some(list) = self.get(path).filter(|value| value.is_array()) else { return false };
            versions.iter().any(|other| other.secrets.iter().any(is_within) && other.get(path) == Some(list))
        };
        let mut finer = Cow::Borrowed(self);
        for path in self.secrets.iter().filter(|path| is_coarse(path)) {
            finer.to_mut().secrets.remove(path);
        }
        finer
    }

    fn secret_values(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&Value> {
        let wanted = self.secrets.iter().filter(|path| root_key(path).is_some_and(&is_wanted));
        let mut pending: Vec<&Value> = wanted.filter_map(|path| self.get(path)).collect();
        let mut all = Vec::new();
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values()),
                _ => {}
            }
            all.push(value);
        }
        all
    }

    fn get(&self, path: &Path) -> Option<&Value> {
        path.find_in(&self.values)
    }
}

fn top(key: &str) -> Path {
    Path(vec![key.into()])
}

fn locate<'a>(root: &'a mut Value, path: &Path) -> Option<&'a mut Value> {
    path.0.iter().try_fold(root, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(index),
        Step::Any => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn secret(value: Value) -> Value {
        json!({ SIGNATURE: SECRET, "value": value })
    }

    fn object(value: Value) -> Object {
        value.as_object().unwrap().clone()
    }

    fn wire_value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), Just(UNKNOWN.into()), "[a-c]".prop_map(Value::from)];
        leaf.prop_recursive(4, 24, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map("a|b|value", inner.clone(), 0..3).prop_map(|map| json!(map)),
                inner.prop_map(|value| if value.get(SIGNATURE).is_some() { value } else { secret(value) }),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn marks_come_off_and_go_back_on(a in wire_value(), b in wire_value()) {
            let wire = object(json!({ "a": a, "b": b }));
            let properties = Properties::from_wire(wire.clone());
            let plain = json!(properties.values).to_string();
            prop_assert!(!plain.contains(SIGNATURE) && !plain.contains(UNKNOWN));
            prop_assert_eq!(properties.into_wire(), wire);
        }
    }

    #[test]
    fn a_secret_item_makes_the_whole_list_secret_in_outputs() {
        let wire = json!({ "list": ["a", secret("b".into())], "map": { "k": secret("v".into()), "open": "o" } });
        let inputs = Properties::from_wire(object(wire));
        assert_eq!(inputs.secret_texts(|_| true), ["v", "b"]);

        let mut outputs = Properties::from(object(json!({ "list": ["b", "a"], "map": { "k": "v", "open": "o" } })));
        outputs.inherit_secrets(&inputs);
        let want = json!({ "list": secret(json!(["b", "a"])), "map": { "k": secret("v".into()), "open": "o" } });
        assert_eq!(outputs.into_wire(), object(want));
    }
}
