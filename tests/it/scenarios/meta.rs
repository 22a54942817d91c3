//! The program owns the meta keys that it declares, and no others.

use serde_json::{Value, json};

use crate::support::{Agent, Stack, job, sleeper, unique};

/// Each level's mark in the jobspec, and its place in the live job.
const LEVELS: [(&str, &str); 3] =
    [("job", "/Meta"), ("group", "/TaskGroups/0/Meta"), ("task", "/TaskGroups/0/Tasks/0/Meta")];

#[test]
fn a_key_is_added_changed_and_removed_at_each_level() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    // A job for each level, so that no level's change can ride on another's.
    let ids = LEVELS.map(|(level, _)| unique(level));
    let cases = || ids.iter().zip(LEVELS);

    for (op, owner) in [("create", None), ("update", Some("ann")), ("update", Some("bo")), ("update", None)] {
        let block = owner.map(|owner| format!("meta {{ owner = {owner:?} }}")).unwrap_or_default();
        let declare = |id: &str, level: &str| {
            let text = include_str!("report.nomad.hcl").replace("report.nightly", id);
            json!(job(&text.replace(&format!("# {level} meta"), &block)))
        };
        stack.resources(cases().map(|(id, (level, _))| (id.clone(), declare(id, level))).collect());
        stack.up().assert_changes(&ids.each_ref().map(|id| (id.as_str(), op)));

        for (id, (_, place)) in cases() {
            let expected = owner.map_or(Value::Null, |owner| json!({ "owner": owner }));
            assert_eq!(nomad.job(id).pointer(place).unwrap(), &expected, "{id}");
        }
        stack.assert_no_changes();
    }
}

#[test]
fn another_tools_key_is_no_change_and_survives_an_update() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::new(nomad.address());
    stack.resources(json!({ "web": job(&sleeper(&id)) })).up();

    nomad.edit(&id, |job| LEVELS.iter().for_each(|(_, place)| job.pointer_mut(place).unwrap()["stamp"] = "17".into()));
    stack.assert_no_changes();
    stack.try_refresh(&["--expect-no-changes"]).success();

    stack.resources(json!({ "web": job(&sleeper(&id).replace("\"one\"", "\"two\"")) }));
    stack.up().assert_changes(&[("web", "update")]);
    let live = nomad.job(&id);
    assert_eq!(live["Meta"]["release"], "two");
    assert_eq!(LEVELS.map(|(_, place)| live.pointer(place).unwrap()["stamp"].clone()), ["17"; 3]);
    stack.assert_no_changes();
}
