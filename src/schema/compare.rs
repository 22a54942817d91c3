//! The generic diff: which inputs differ, going by their type.

use serde_json::Value;

use super::{Record, Type};
use crate::{
    property::{Object, Path, root_key},
    units::is_zero,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: Path,
    pub kind: ChangeKind,
    pub replace: bool,
}

impl Change {
    /// The property that the change is in.
    pub fn key(&self) -> &str {
        root_key(&self.path).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Add,
    Delete,
    Update,
}

/// Both sides must have been through their Rust type, which fills defaults, sorts sets and settles spellings.
pub fn compare(record: &Record, old: &Object, new: &Object) -> Vec<Change> {
    let mut changes = Vec::new();
    in_record(record, Some(old), Some(new), &Path::default(), false, &mut changes);
    changes
}

fn in_record(
    record: &Record,
    old: Option<&Object>,
    new: Option<&Object>,
    path: &Path,
    replace: bool,
    changes: &mut Vec<Change>,
) {
    for (name, field) in record.fields.iter().filter(|(_, field)| !field.write_only) {
        let (old, new) = (old.and_then(|old| old.get(name)), new.and_then(|new| new.get(name)));
        let left_to_server = field.computed && new.is_none();
        let unset_in_both = old.is_none_or(is_zero) && new.is_none_or(is_zero);
        if !left_to_server && !unset_in_both {
            in_value(&field.kind, old, new, &path.join(name.as_str()), replace || field.replace, changes);
        }
    }
}

fn in_value(
    kind: &Type,
    old: Option<&Value>,
    new: Option<&Value>,
    path: &Path,
    replace: bool,
    changes: &mut Vec<Change>,
) {
    if old == new {
        return;
    }
    let (old_members, new_members) = (old.and_then(Value::as_object), new.and_then(Value::as_object));
    let mut inner = Vec::new();
    let is_shown_whole = match (kind, old, new) {
        (Type::Record(record), ..) => {
            in_record(record, old_members, new_members, path, replace, &mut inner);
            old.is_none() || new.is_none()
        }
        (Type::Map(_) | Type::Named(_), Some(Value::Object(old)), Some(Value::Object(new))) => {
            let kind = if let Type::Map(item) = kind { item } else { kind };
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                in_value(kind, old.get(key), new.get(key), &path.join(key.as_str()), replace, &mut inner);
            }
            false
        }
        (Type::List(item) | Type::Set(item), Some(Value::Array(old)), Some(Value::Array(new)))
            if old.len() == new.len() =>
        {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                in_value(item, Some(old), Some(new), &path.join(index), replace, &mut inner);
            }
            // A position in a sorted set means nothing in the program.
            matches!(kind, Type::Set(_))
        }
        _ => {
            changes.push(Change { path: path.clone(), kind: kind_of(old, new), replace });
            return;
        }
    };
    if is_shown_whole && !inner.is_empty() {
        let replace = inner.iter().any(|change| change.replace);
        changes.push(Change { path: path.clone(), kind: kind_of(old, new), replace });
    } else {
        changes.append(&mut inner);
    }
}

fn kind_of(old: Option<&Value>, new: Option<&Value>) -> ChangeKind {
    match (old, new) {
        (None, _) => ChangeKind::Add,
        (_, None) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    }
}
