use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;
use crate::{
    property::{Object, Properties},
    units::GoDuration,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Sample {
    #[schemars(extend("replace" = true))]
    name: String,
    enabled: Option<bool>,
    count: Option<u32>,
    meta: Option<BTreeMap<String, String>>,
    tags: Option<BTreeSet<String>>,
    order: Option<Vec<String>>,
    #[schemars(extend("computed" = true))]
    pool: Option<String>,
    block: Option<Block>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Block {
    #[schemars(extend("replace" = true, "secret" = true))]
    key: Option<String>,
    note: Option<String>,
}

fn object(value: Value) -> Object {
    value.as_object().unwrap().clone()
}

#[test]
fn only_a_difference_in_meaning_is_a_change() {
    let record = Record::of::<Sample>();
    let settle = |value| encode(&decode_stored::<Sample>(&record, &object(value)).unwrap());
    for (old, new, want) in [
        (json!({ "enabled": false, "count": 0, "meta": {}, "order": [], "block": { "note": "" } }), json!({}), ""),
        (json!({ "meta": { "__defaults": [] }, "__meta": "x", "block": null }), json!({}), ""),
        (json!({ "tags": ["a", "b"] }), json!({ "tags": ["b", "a"] }), ""),
        (json!({ "pool": "chosen" }), json!({}), ""),
        (json!({ "pool": "chosen" }), json!({ "pool": "mine" }), "Update pool"),
        (json!({ "order": ["a", "b"] }), json!({ "order": ["b", "a"] }), "Update order[0], Update order[1]"),
        (json!({ "tags": ["a", "b"] }), json!({ "tags": ["c", "a"] }), "Update tags"),
        (json!({ "meta": { "k": "v" } }), json!({ "meta": { "k": "v", "a.b": "" } }), r#"Add meta["a.b"]"#),
        (json!({ "name": "a" }), json!({ "name": "b" }), "Update name!"),
        (json!({ "block": { "key": "k" } }), json!({}), "Delete block!"),
        (json!({}), json!({ "block": { "note": "n" } }), "Add block"),
    ] {
        let changes = compare(&record, &settle(old.clone()), &settle(new.clone()));
        let show =
            |change: &Change| format!("{:?} {}{}", change.kind, change.path, if change.replace { "!" } else { "" });
        assert_eq!(changes.iter().map(show).collect::<Vec<_>>().join(", "), want, "{old} to {new}");
    }
}

#[test]
fn check_respells_scalars_and_names_every_problem() {
    let values = json!({ "enabled": "true", "count": "x", "meta": { "n": 3 }, "order": [null], "tag": ["hunter2"], "pool": null });
    let mut inputs = Properties::from(object(values));
    let problems: Vec<String> = check(&Record::of::<Sample>(), &mut inputs).iter().map(Problem::to_string).collect();
    assert_eq!(
        problems,
        [
            "`count` must be a whole number",
            "`order[0]` must not be null",
            "`tag` is not a known property; did you mean `tags`?",
            "`name` is required",
        ]
    );
    assert_eq!((&inputs.values["enabled"], &inputs.values["meta"]), (&json!(true), &json!({ "n": "3" })));
}

#[test]
fn an_unknown_passes_for_any_type_and_declared_secrets_are_marked() {
    let record = Record::of::<Sample>();
    let mut inputs = Properties::from(object(json!({ "block": { "key": "k", "note": "n" } })));
    inputs.set_unknown("name");
    assert_eq!(check(&record, &mut inputs), []);
    mark_secrets(&record, &mut inputs);
    assert!(inputs.is_unknown("name") && inputs.values.contains_key("name"));
    assert_eq!(inputs.secret_texts(|_| true), ["k"]);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Timed {
    text: Option<GoDuration>,
    #[serde(default)]
    #[schemars(extend("nanoseconds" = true, "since" = "1.11"))]
    number: GoDuration,
}

#[test]
fn a_duration_crosses_the_wire_in_either_form() {
    let timed: Timed = from_nomad(&json!({ "Text": 90_000_000_000_u64, "Number": "1h" })).unwrap();
    assert_eq!(encode(&timed), object(json!({ "text": "1m30s", "number": "1h0m0s" })));
    assert_eq!(to_nomad(&timed), object(json!({ "Text": "1m30s", "Number": 3_600_000_000_000_u64 })));
}

#[test]
fn a_field_counts_as_dropped_only_if_it_was_set_and_did_not_come_back() {
    let record = Record::of::<Timed>();
    for (written, read, want) in [("1h0m0s", "0s", Some("number 1.11")), ("1h0m0s", "1h0m0s", None), ("0s", "0s", None)]
    {
        let (written, read) = (object(json!({ "number": written, "text": "1s" })), object(json!({ "number": read })));
        let found = dropped(&record, &written, &read).map(|(path, release)| format!("{path} {release}"));
        assert_eq!(found.as_deref(), want);
    }
}
