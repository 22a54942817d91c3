//! The one message that says how an object will change.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    property::{
        Object, Path, Properties, Step,
        show::{ChangedValue, Detail, printable},
    },
    provider::{Context, Identity},
    schema::{self, Change, Record},
    units::is_zero,
};

pub(super) struct Report<'a> {
    record: &'a Record,
    /// What messages call the object.
    pub subject: String,
    secrets: BTreeSet<Path>,
}

impl<'a> Report<'a> {
    /// No value is printed for a place that is secret in one of `marked`, or that the type declares secret.
    pub fn new(cx: &Context, record: &'a Record, object: &Identity, marked: &[&Properties]) -> Self {
        let mut all = Properties::default();
        marked.iter().for_each(|properties| all.inherit_secrets(properties));
        let names = [Some(&object.name), object.namespace.as_ref()];
        let mut secret_texts = marked.iter().flat_map(|properties| {
            properties.secret_texts(|key| record.fields.get(key).is_some_and(|field| !field.secret))
        });
        let subject = match &object.namespace {
            // A reader knows an object with a random ID by the resource's name.
            _ if object.name.is_empty()
                || crate::units::is_uuid(&object.name)
                || secret_texts.any(|text| names.iter().flatten().any(|name| text.trim_matches('/') == *name)) =>
            {
                format!("{} {}", object.noun, cx.name())
            }
            Some(namespace) => format!("{} {} (namespace {namespace})", object.noun, object.name),
            None => format!("{} {}", object.noun, object.name),
        };
        Self { record, subject: printable(&subject), secrets: all.secrets }
    }

    /// A line or more for each change from `old` to `new`, each indented and with a line break before it.
    pub fn lines(&self, changes: &[Change], old: &Object, new: &Object, is_outside: impl Fn(&Path) -> bool) -> String {
        let mut secrets = self.secrets.clone();
        for values in [old, new] {
            let mut marked = Properties::from(values.clone());
            schema::mark_secrets(self.record, &mut marked);
            secrets.append(&mut marked.secrets);
        }
        let is_secret = |path: &Path| secrets.iter().any(|secret| secret.overlaps(path));

        let mut text = String::new();
        for path in changes.iter().flat_map(|change| leaves(&change.path, old, new)) {
            let change =
                ChangedValue { path: &path, old: at(old, &path), new: at(new, &path), is_outside: is_outside(&path) };
            if change.old != change.new {
                let lines = change.lines(if is_secret(&path) { Detail::PathAlone } else { Detail::Values });
                text.extend(lines.iter().map(|line| format!("\n  {}", printable(line))));
            }
        }
        text
    }
}

/// The path itself, or if a whole map or block comes or goes there, the paths of what is set in it.
fn leaves(path: &Path, old: &Object, new: &Object) -> Vec<Path> {
    let ((Some(Value::Object(members)), None) | (None, Some(Value::Object(members)))) = (at(old, path), at(new, path))
    else {
        return vec![path.clone()];
    };
    let set: Vec<_> =
        members.iter().filter(|(_, member)| !is_zero(member)).map(|(key, _)| path.join(key.as_str())).collect();
    if set.is_empty() { vec![path.clone()] } else { set.iter().flat_map(|path| leaves(path, old, new)).collect() }
}

pub(super) fn at<'a>(values: &'a Object, path: &Path) -> Option<&'a Value> {
    let (Step::Key(first), rest) = path.0.split_first()? else { return None };
    rest.iter().try_fold(values.get(first)?, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
        Step::Any => None,
    })
}
