//! `Variable`.

use serde_json::{Value, json};

use super::*;
use crate::support::{Relay, Reply, Request, secret, unique};

fn variable(path: &str, value: &str) -> Value {
    json!({ "path": path, "items": { "key": value, "blank": "" } })
}

#[test]
fn slashes_around_a_path_are_in_the_id_and_are_no_change() {
    let (nomad, plugin) = managed();
    let path = unique("a/b");
    let state = plugin.create(VARIABLE, "v", &variable(&format!("/{path}/"), "one")).unwrap();
    assert_eq!(state.id, format!("/{path}/@default"));
    assert_eq!(nomad.get(&format!("/v1/var/{path}"))["Items"], json!({ "key": "one", "blank": "" }));
    assert_settled(&plugin, &state, &variable(&path, "one"));
    assert!(plugin.diff(&state, &variable("elsewhere", "one"), &[]).unwrap().replaces);

    let imported = plugin.import(VARIABLE, "found", &format!("{path}@default")).unwrap().unwrap();
    assert_eq!(imported.inputs, json!({ "path": path, "items": secret(json!({ "key": "one", "blank": "" })) }));
}

#[test]
fn a_write_that_loses_a_race_looks_again() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let plugin = plugin(nomad, relay.address());
    let path = unique("raced");
    let route = format!("/v1/var/{path}");
    let state = plugin.create(VARIABLE, "v", &variable(&path, "one")).unwrap();
    relay.take();
    let theirs = route.clone();
    relay.once(Request::is_write, move |_| {
        nomad.put(&theirs, json!({ "Items": { "key": "theirs" } }));
        Reply::Pass
    });
    plugin.update(&state, &variable(&path, "two"), &[]).unwrap();
    let writes = relay.take().into_iter().filter(|exchange| exchange.request.is_write());
    assert_eq!(writes.map(|exchange| exchange.status.unwrap()).collect::<Vec<_>>(), [409, 200]);
    assert_eq!(nomad.get(&route)["Items"]["key"], "two");
}

#[test]
fn a_lock_outlasts_an_update_and_stops_a_delete() {
    let (nomad, manager) = managed();
    let path = unique("locked");
    let route = format!("/v1/var/{path}");
    let state = manager.create(VARIABLE, "v", &variable(&path, "one")).unwrap();
    let held = json!({ "Items": { "key": "one" }, "Lock": { "TTL": "1h", "LockDelay": "1m" } });
    let lock = nomad.put(&format!("{route}?lock-acquire"), held)["Lock"].take();

    manager.update(&state, &variable(&path, "two"), &[]).unwrap();
    let live = nomad.get(&route);
    assert_eq!((&live["Items"]["key"], &live["Lock"]), (&json!("two"), &lock));

    let rules = r#"namespace "default" { variables { path "*" { capabilities = ["read", "write", "destroy"] } } }"#;
    let client = Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.mint_token(rules) }));
    assert_fails(client.delete(&state), "someone holds a lock on it");
    assert_fails(client.update(&state, &variable(&path, "three"), &[]), "someone holds a lock on it");
    assert_eq!(nomad.get(&route), live);
}

#[test]
fn a_variable_moves_between_plain_and_write_only_items() {
    let (nomad, plugin) = managed();
    let path = unique("moved");
    let live = || nomad.get(&format!("/v1/var/{path}"))["Items"]["key"].take();
    let plain = variable(&path, "one");
    let hidden = json!({ "path": path, "itemsWo": r#"{"key": "hunter2"}"#, "itemsWoVersion": 1 });

    let state = plugin.update(&plugin.create(VARIABLE, "v", &plain).unwrap(), &hidden, &[]).unwrap();
    assert_eq!(live(), "hunter2");
    assert_settled(&plugin, &state, &hidden);
    assert!(!format!("{:?}", plugin.read(&state)).contains("hunter2"));

    let state = plugin.update(&state, &plain, &[]).unwrap();
    assert_eq!(live(), "one");
    assert_settled(&plugin, &state, &plain);
}

#[test]
fn a_create_takes_none_of_another_tools_items_into_the_state_or_out_of_the_variable() {
    let (nomad, plugin) = managed();
    let path = unique("occupied");
    let route = format!("/v1/var/{path}");
    nomad.put(&route, json!({ "Items": { "key": "one", "blank": "", "theirs": "hunter2" } }));
    let borrowed = plugin.create(VARIABLE, "v", &variable(&path, "one")).unwrap();
    assert_settled(&plugin, &borrowed, &variable(&path, "one"));
    assert!(!borrowed.outputs.to_string().contains("hunter2"));

    let config = json!({ "address": nomad.address(), "secretId": nomad.token(), "adoptExisting": true });
    Plugin::with_config(&config).create(VARIABLE, "v", &variable(&path, "two")).unwrap();
    assert_eq!(nomad.get(&route)["Items"], json!({ "key": "two", "blank": "", "theirs": "hunter2" }));
}

#[test]
fn a_removed_item_that_a_snapshot_brings_back_is_drift() {
    let nomad = Agent::builder().start();
    let run = || Plugin::new(nomad.address());
    let program = |items: Value| json!({ "path": "restored", "items": items });
    let (before, after) = (program(json!({ "a": "1", "b": "1" })), program(json!({ "a": "1" })));
    let state = run().create(VARIABLE, "v", &before).unwrap();
    let file = nomad.dir().join("backup.snap");
    let snapshot = |verb| nomad.cli(&["operator", "snapshot", verb, file.to_str().unwrap()]);
    snapshot("save");
    let state = run().update(&state, &after, &[]).unwrap();
    snapshot("restore");
    assert_eq!(nomad.get("/v1/var/restored")["Items"], before["items"]);

    let (refreshed, drift) = run().refresh(&state, &[]).unwrap().unwrap();
    assert!(drift.changes && run().diff(&refreshed, &after, &[]).unwrap().changes);
    let plugin = run();
    let state = plugin.update(&state, &after, &[]).unwrap();
    assert!(plugin.take_messages().contains("- items.b   (changed outside Pulumi, last written "));
    assert_eq!(nomad.get("/v1/var/restored")["Items"], after["items"]);
    // Another tool may use the key from now on.
    nomad.put("/v1/var/restored", json!({ "Items": before["items"] }));
    assert_settled(&run(), &state, &after);
}

#[test]
fn only_an_item_that_the_program_has_declared_is_removed() {
    let (nomad, plugin) = managed();
    let path = unique("shared");
    let route = format!("/v1/var/{path}");
    let plain = |items: Value| json!({ "path": path, "items": items });
    let hidden =
        |items: Value, version: u32| json!({ "path": path, "itemsWo": items.to_string(), "itemsWoVersion": version });
    nomad.put(&route, json!({ "Items": { "a": "1", "b": "1", "theirs": "1" } }));
    let mut state = plugin.import(VARIABLE, "v", &format!("{path}@default")).unwrap().unwrap();
    assert_settled(&plugin, &state, &plain(json!({ "a": "1", "b": "1" })));
    for (inputs, want) in [
        (plain(json!({ "a": "1", "b": "1" })), json!({ "a": "1", "b": "1" })),
        (plain(json!({ "a": "2" })), json!({ "a": "2" })),
        (hidden(json!({ "c": "1", "d": "1" }), 1), json!({ "c": "1", "d": "1" })),
        (hidden(json!({ "c": "2" }), 2), json!({ "c": "2" })),
        (plain(json!({ "e": "1" })), json!({ "e": "1" })),
    ] {
        state = plugin.read(&plugin.update(&state, &inputs, &[]).unwrap()).unwrap().unwrap();
        assert_eq!(nomad.get(&route)["Items"], with(&want, json!({ "theirs": "1" })), "{inputs}");
    }

    let deleter = super::plugin(nomad, nomad.address());
    // The second delete finds none of its items.
    for _ in 0..2 {
        deleter.delete(&state).unwrap();
        assert!(deleter.take_messages().contains("with the items that are not this stack's: `theirs`"));
        assert_eq!(nomad.get(&route)["Items"], json!({ "theirs": "1" }));
    }

    // An item that arrives just before the delete stays too.
    nomad.put(&route, json!({ "Items": { "e": "1" } }));
    let (relay, raced) = (Relay::to(nomad.address()), route.clone());
    relay.once(Request::is_write, move |_| {
        nomad.put(&raced, json!({ "Items": { "e": "1", "late": "1" } }));
        Reply::Pass
    });
    super::plugin(nomad, relay.address()).delete(&state).unwrap();
    assert_eq!(nomad.get(&route)["Items"], json!({ "late": "1" }));
}

#[test]
fn write_only_items_whose_keys_the_state_lacks_are_deleted_only_if_they_can_be_nobody_elses() {
    let (nomad, plugin) = managed();
    for (first, later, stays) in [
        (json!({ "a": "1", "b": "1" }), None, false),
        (json!({ "a": "1" }), Some(json!({ "a": "2" })), false),
        (json!({ "a": "1" }), Some(json!({ "a": "1", "theirs": "1" })), true),
    ] {
        let path = unique("official");
        let (route, inputs) =
            (format!("/v1/var/{path}"), json!({ "path": path, "itemsWo": first.to_string(), "itemsWoVersion": 1 }));
        let mut state = plugin.create(VARIABLE, &path, &inputs).unwrap();
        state.outputs.as_object_mut().unwrap().remove("__writtenKeys").unwrap();
        later.iter().for_each(|items| drop(nomad.put(&route, json!({ "Items": items }))));
        let (_, next_run) = managed();
        next_run.delete(&state).unwrap();
        let said = next_run.take_messages();
        assert_eq!(nomad.try_get(&route).map(|live| live["Items"].clone()), later.filter(|_| stays), "{said}");
        assert_eq!(said.contains("nomad var purge"), stays, "{said}");
    }
}

#[test]
fn a_variable_is_not_written_into_a_namespace_that_does_not_exist() {
    let (nomad, plugin) = managed();
    let namespace = unique("absent");
    let created = plugin.create(VARIABLE, "v", &with(&variable("a", "one"), json!({ "namespace": namespace })));
    assert_fails(created, &format!("namespace `{namespace}` doesn't exist"));
    assert_eq!(nomad.in_namespace(&namespace).try_get("/v1/var/a"), None);
}
