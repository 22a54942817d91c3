//! What kind of value each field of a job holds.
//!
//! JSON alone can't tell a block from a map, or say whether `0` differs from unset. The schema only guides: a field
//! that it doesn't list is still kept, written and compared.

use serde_json::{Map, Value};

pub use super::fields::JOB;
pub use super::kind::{Kind, Match, folded, same_name};
use crate::units::is_zero;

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
