//! What kind of value each field of a job holds.
//!
//! JSON alone can't tell a block from a map, or say whether `0` differs from unset. The schema only guides: a field
//! that it doesn't list is still kept, written and compared.

use serde_json::{Map, Value};

pub use super::fields::JOB;
use crate::units::is_zero;

pub type Fields = &'static [(&'static str, Kind)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A string, number or boolean. Unset is the same as its zero value.
    Plain,
    /// A number of nanoseconds.
    Duration,
    /// Named fields. Unset is the same as a block of zero values.
    Block(Fields),
    /// Keys that the user chose. A key with an empty value is still a key.
    Map(&'static Kind),
    List(&'static Kind, Match),
    /// Unset differs from zero or empty: `uid = 0`, `sidecar_service {}`.
    Optional(&'static Kind),
    /// Any JSON at all, which Nomad passes on to a plugin.
    Free,
    /// Part of the job's address and not of its content.
    Address,
    /// The server sets it or throws it away, whatever was sent.
    Discarded,
    /// A field of a newer Nomad, or of none.
    Unknown,
}

/// How to tell which elements of two lists are the same one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    Position,
    /// By a unique `Name`, which paths use too.
    Name,
    /// By this field where possible, and otherwise by likeness. Paths use the position.
    Likeness(&'static str),
}

impl Kind {
    /// The kind of a value that is set.
    pub fn required(self) -> Self {
        match self {
            Self::Optional(kind) => *kind,
            kind => kind,
        }
    }

    pub fn fields(self) -> Fields {
        match self.required() {
            Self::Block(fields) => fields,
            _ => &[],
        }
    }

    /// The kind of a block's field, or of a map's value.
    pub fn member(self, name: &str) -> Self {
        match self.required() {
            Self::Map(kind) => *kind,
            Self::Free => Self::Free,
            _ => self.fields().iter().find(|(field, _)| *field == name).map_or(Self::Unknown, |(_, kind)| *kind),
        }
    }

    /// The kind of a list's elements.
    pub fn element(self) -> Self {
        match self {
            Self::List(kind, _) => *kind,
            Self::Free => Self::Free,
            _ => Self::Unknown,
        }
    }

    /// Finds a field under any spelling of its name.
    pub fn field(self, spelling: &str) -> Option<(&'static str, Self)> {
        self.fields().iter().copied().find(|(field, _)| same_name(field, spelling))
    }
}

/// Whether two spellings name one field: `MemoryMB`, `memoryMB`, `memoryMb` and `memory_mb` all do.
pub fn same_name(a: &str, b: &str) -> bool {
    folded(a).eq(folded(b))
}

pub fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| *c != '_').map(|c| c.to_ascii_lowercase())
}

/// A field's name as paths print it: `TLSSkipVerify` is `tlsSkipVerify`.
pub fn camel_case(name: &str) -> String {
    let capitals = name.chars().take_while(char::is_ascii_uppercase).count();
    let last_starts_a_word = capitals > 1 && capitals < name.len();
    let lowered = capitals - usize::from(last_starts_a_word);
    name.chars().enumerate().map(|(i, c)| if i < lowered { c.to_ascii_lowercase() } else { c }).collect()
}

/// Calls `visit` on every block of a tree, parents first.
pub fn each_block(value: &mut Value, kind: Kind, visit: &mut impl FnMut(&mut Map<String, Value>, Kind)) {
    match (value, kind.required()) {
        (Value::Object(members), Kind::Block(_)) => {
            visit(members, kind);
            let nested = members.iter_mut().filter(|(_, member)| member.is_object() || member.is_array());
            nested.for_each(|(name, member)| each_block(member, kind.member(name), visit));
        }
        (Value::Object(members), Kind::Map(kind)) => members.values_mut().for_each(|v| each_block(v, *kind, visit)),
        (Value::Array(items), Kind::List(kind, _)) => items.iter_mut().for_each(|v| each_block(v, *kind, visit)),
        _ => {}
    }
}

/// Removes the fields that say nothing: those that hold what they would hold if unset.
pub fn prune(value: &mut Value, kind: Kind) {
    match (value, kind.required()) {
        (Value::Object(members), Kind::Block(_)) => members.retain(|name, member| {
            let kind = kind.member(name);
            prune(member, kind);
            if matches!(kind, Kind::Optional(_)) { !member.is_null() } else { !is_zero(member) }
        }),
        (Value::Object(members), Kind::Map(kind)) => members.values_mut().for_each(|member| prune(member, *kind)),
        (Value::Array(items), Kind::List(kind, _)) => items.iter_mut().for_each(|item| prune(item, *kind)),
        _ => {}
    }
}

/// A copy of a job without the null fields of its blocks. Nomad reads it as the same job, and it takes about half the
/// memory. A field that we don't know keeps its null, which tells that the server knows it.
pub fn compact(job: &Map<String, Value>) -> Value {
    let copy = |(name, value): (&String, &Value)| (name.clone(), without_nulls(value, JOB.member(name)));
    job.iter().map(copy).collect()
}

fn without_nulls(value: &Value, kind: Kind) -> Value {
    match (value, kind.required()) {
        (Value::Object(members), Kind::Block(_)) => (members.iter())
            .map(|(name, member)| (name, member, kind.member(name)))
            .filter(|(_, member, kind)| !member.is_null() || *kind == Kind::Unknown)
            .map(|(name, member, kind)| (name.clone(), without_nulls(member, kind)))
            .collect(),
        (Value::Array(items), Kind::List(kind, _)) => items.iter().map(|item| without_nulls(item, *kind)).collect(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_names_in_camel_case() {
        for (name, printed) in [
            ("TaskGroups", "taskGroups"),
            ("CPU", "cpu"),
            ("MemoryMB", "memoryMB"),
            ("LTarget", "lTarget"),
            ("TLSSkipVerify", "tlsSkipVerify"),
            ("", ""),
        ] {
            assert_eq!(camel_case(name), printed);
            assert!(same_name(name, printed));
        }
    }
}
