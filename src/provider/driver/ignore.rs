//! `ignoreChanges`. The engine only keeps an ignored input as it was in the last run; here it keeps its live value.

use serde_json::Value;

use crate::{
    property::{Object, Path, Step},
    schema::{Record, Type},
};

/// The program's inputs, with what `live` has, or lacks, wherever a pattern matches.
pub(super) fn keep_live(record: &Record, mut inputs: Object, live: &Object, patterns: &[Path]) -> Object {
    for pattern in patterns {
        in_members(&|name| record.fields.get(name).map(|field| &field.kind), &mut inputs, Some(live), &pattern.0);
    }
    inputs
}

fn in_members<'a>(
    kind_of: &dyn Fn(&str) -> Option<&'a Type>,
    ours: &mut Object,
    live: Option<&Object>,
    steps: &[Step],
) {
    let Some((step, rest)) = steps.split_first() else { return };
    let names = ours.keys().chain(live.into_iter().flat_map(Object::keys));
    let names: Vec<String> =
        names.filter(|name| *step == Step::Any || matches!(step, Step::Key(key) if key == *name)).cloned().collect();
    for name in names {
        let Some(kind) = kind_of(&name) else { continue };
        let kept = in_value(kind, ours.remove(&name), live.and_then(|live| live.get(&name)), rest);
        ours.extend(kept.map(|kept| (name, kept)));
    }
}

fn in_value(kind: &Type, ours: Option<Value>, live: Option<&Value>, steps: &[Step]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return live.cloned() };
    let live_members = live.and_then(Value::as_object);
    match (kind, ours) {
        // A block that the program leaves out stays out, since a part of one may not be valid.
        (Type::Record(record), Some(Value::Object(mut ours))) => {
            in_members(&|name| record.fields.get(name).map(|field| &field.kind), &mut ours, live_members, steps);
            Some(ours.into())
        }
        (Type::Map(kind), ours) => {
            let mut members = ours.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
            in_members(&|_| Some(kind), &mut members, live_members, steps);
            (ours.is_some() || !members.is_empty()).then(|| members.into())
        }
        (Type::List(_) | Type::Set(_), _) if *step == Step::Any && rest.is_empty() => live.cloned(),
        (Type::List(kind) | Type::Set(kind), Some(Value::Array(items))) => {
            let keep = |(index, item): (usize, Value)| match live.and_then(|live| live.get(index)) {
                Some(live) if [Step::Any, Step::Index(index)].contains(step) => {
                    in_value(kind, Some(item), Some(live), rest)
                }
                _ => Some(item),
            };
            Some(items.into_iter().enumerate().filter_map(keep).collect())
        }
        (_, ours) => ours,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use schemars::JsonSchema;
    use serde_json::json;

    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its shape is used")]
    struct Sample {
        note: String,
        meta: BTreeMap<String, String>,
        block: Option<Block>,
        rows: Vec<Block>,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its shape is used")]
    struct Block {
        a: u32,
        b: u32,
    }

    #[test]
    fn an_ignored_path_takes_the_live_value_and_nothing_else_does() {
        let (ours, theirs, mixed) = (json!({ "a": 1, "b": 1 }), json!({ "a": 2, "b": 2 }), json!({ "a": 2, "b": 1 }));
        let meta = |members| json!({ "meta": members });
        for (pattern, program, live, want) in [
            ("note", json!({ "note": "p" }), json!({ "note": "l" }), json!({ "note": "l" })),
            ("note", json!({ "note": "p" }), json!({}), json!({})),
            ("modifyIndex", json!({ "note": "p" }), json!({ "note": "l" }), json!({ "note": "p" })),
            ("*", json!({ "note": "p" }), meta(json!({ "k": "l" })), meta(json!({ "k": "l" }))),
            ("meta.k", json!({}), meta(json!({ "k": "l", "x": "l" })), meta(json!({ "k": "l" }))),
            ("meta.k", meta(json!({ "k": "p", "x": "p" })), json!({}), meta(json!({ "x": "p" }))),
            ("meta.*", meta(json!({ "k": "p" })), meta(json!({ "x": "l" })), meta(json!({ "x": "l" }))),
            ("block.a", json!({ "block": ours }), json!({ "block": theirs }), json!({ "block": mixed })),
            ("block.a", json!({}), json!({ "block": theirs }), json!({})),
            (
                "rows[*].a",
                json!({ "rows": [ours, ours] }),
                json!({ "rows": [theirs] }),
                json!({ "rows": [mixed, ours] }),
            ),
            (
                "rows[1]",
                json!({ "rows": [ours, ours] }),
                json!({ "rows": [theirs, theirs] }),
                json!({ "rows": [ours, theirs] }),
            ),
            (
                "rows[*]",
                json!({ "rows": [ours] }),
                json!({ "rows": [theirs, theirs] }),
                json!({ "rows": [theirs, theirs] }),
            ),
        ] {
            let (inputs, patterns) = (program.as_object().unwrap().clone(), [pattern.parse().unwrap()]);
            let kept = keep_live(&Record::of::<Sample>(), inputs, live.as_object().unwrap(), &patterns);
            assert_eq!(Value::from(kept), want, "{pattern} in {program}");
        }
    }
}
