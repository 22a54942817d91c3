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
