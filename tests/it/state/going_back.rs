//! What we store keeps to the rules that let the official plugin open it. `docs/contributing/state.md` lists them by
//! these numbers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Clusters, assert_every_type, entries, name_of,
    official::{After, LATEST, Official},
    text, token,
};

/// Outputs that differ between one object and another that the same program made.
const ITS_OWN: [&str; 11] = [
    "accessorId",
    "secretId",
    "createTime",
    "expirationTime",
    "createIndex",
    "modifyIndex",
    "submitTime",
    "version",
    "externalId",
    "hostPath",
    "id",
];

#[test]
fn what_a_refresh_an_update_and_a_create_store_is_what_the_official_plugin_would() {
    let clusters = Clusters::start();
    let official = Official::deploy(&clusters, LATEST, After::Create);
    let ours_alone = ["DeploymentPromotion", "JobDispatch"];
    assert_every_type(official.objects.iter().map(|object| object.kind).chain(ours_alone).map(token));
    let (stack, theirs) = (&official.stack, official.entries());
    let hold = |step: &str, exempt: &[&str]| {
        let export = stack.export();
        let ours: BTreeMap<_, _> = entries(&export).iter().map(|entry| (name_of(entry), entry)).collect();
        let each = theirs.iter().filter(|entry| entry["custom"] == true);
        let mut broken: Vec<String> =
            each.flat_map(|theirs| broken_rules(ours[name_of(theirs)], theirs, exempt)).collect();
        let live = clusters.main.in_namespace("jobs").job("web")["JobModifyIndex"].to_string();
        if ours["job"]["outputs"]["modifyIndex"].as_str() != Some(&live) {
            broken.push("job, rule 4: `modifyIndex` is not the live index".into());
        }
        assert!(broken.is_empty(), "after {step}:\n{}", broken.join("\n"));
    };

    stack.refresh();
    hold("a refresh", &[]);

    super::load(stack, &theirs);
    official.write_program(true);
    stack.up();
    official.write_program(false);
    stack.up();
    hold("an update and its undoing", &["modifyIndex", "submitTime", "version"]);

    stack.destroy();
    stack.up();
    hold("a create", &ITS_OWN);
    stack.destroy();
}

fn broken_rules(ours: &Value, theirs: &Value, exempt: &[&str]) -> Vec<String> {
    let (inputs, outputs) = (&ours["inputs"], &ours["outputs"]);
    let mut broken = Vec::new();
    let mut rule = |number: u32, holds: bool, what: String| {
        broken.extend((!holds).then(|| format!("{}, rule {number}: {what}", name_of(ours))));
    };
    if text(&ours["type"]).starts_with("pulumi:providers:") {
        let (ours, theirs) = (meaning(inputs), meaning(&theirs["inputs"]));
        rule(7, ours == theirs, format!("{ours}, not {theirs}"));
        return broken;
    }

    rule(1, outputs.get("__pulumi_raw_state_delta").is_none(), "the delta is still there".into());
    rule(5, outputs.get("__meta").is_none(), "`__meta` is there".into());

    let lists_name =
        |inputs: &Value| inputs["__defaults"].as_array().map(|names| names.iter().any(|it| text(it) == "name"));
    let is_named_for_it = lists_name(&theirs["inputs"]) == Some(true);
    rule(6, lists_name(inputs) == Some(is_named_for_it), format!("`__defaults` is {}", inputs["__defaults"]));
    rule(
        6,
        theirs["inputs"]["name"].is_null() || inputs["name"] == outputs["name"],
        "`name` is not in the inputs".into(),
    );

    let is_new_name = exempt.contains(&"id") && is_named_for_it;
    let is_alike = match text(&theirs["id"]) {
        _ if theirs["id"] == theirs["outputs"]["name"] => ours["id"] == outputs["name"],
        uuid if uuid.len() == 36 && exempt.contains(&"id") => text(&ours["id"]).len() == 36,
        id => ours["id"] == id,
    };
    rule(
        2,
        is_alike && outputs["id"] == ours["id"],
        format!("the ID is {}, and its output {}", ours["id"], outputs["id"]),
    );

    // The official plugin passes over an output that it doesn't know.
    let addition = if ours["type"] == token("Variable") { "modifyIndex" } else { "" };
    let (ours, theirs) = (meaning(outputs), meaning(&theirs["outputs"]));
    let keys = ours.as_object().unwrap().keys().chain(theirs.as_object().unwrap().keys());
    for key in keys.filter(|key| *key != "status" && *key != addition) {
        let may_differ = exempt.contains(&key.as_str()) || key == "name" && is_new_name;
        let holds = if may_differ { theirs[key].is_null() || !ours[key].is_null() } else { ours[key] == theirs[key] };
        rule(3, holds, format!("`{key}` is {}, not {}", ours[key], theirs[key]));
    }
    broken.sort();
    broken.dedup();
    broken
}

/// Without what the official plugin takes for absent, and without the keys that it doesn't know.
fn meaning(value: &Value) -> Value {
    let is_blank = |value: &Value| ["null", "\"\"", "0", "false", "[]", "{}"].contains(&value.to_string().as_str());
    match value {
        Value::Object(members) => {
            let kept = members.iter().filter(|(key, _)| !key.starts_with("__"));
            kept.map(|(key, member)| (key.clone(), meaning(member))).filter(|(_, member)| !is_blank(member)).collect()
        }
        Value::Array(items) => items.iter().map(meaning).collect(),
        other => other.clone(),
    }
}
