//! Lost replies, and a region that lags behind.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use serde_json::{Value, json};

use super::*;
use crate::support::{Call, Relay, Reply, Request, Response, unique, wait_until};

const FAULTS: [fn(&mut Call) -> Reply; 5] = [
    |_| Reply::Reset,
    |_| Reply::Send(Response::new(502, "Bad Gateway")),
    |call| (call.forward(), Reply::Reset).1,
    |call| Reply::Truncate(call.forward()),
    |call| (call.forward(), Reply::Send(Response::new(500, "rpc error: leadership lost"))).1,
];

fn ids(nomad: &Agent, list: &str, key: &str, value: &str) -> Vec<Value> {
    let alike = nomad.list(&format!("/v1/acl/{list}")).into_iter().filter(|entry| entry[key] == value);
    alike.map(|entry| entry.get("ID").unwrap_or(&entry["AccessorID"]).clone()).collect()
}

#[test]
fn nothing_is_created_twice_whenever_the_connection_fails() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let plugin = plugin(nomad, relay.address());
    let policy = plugin.create(POLICY, "policy", &json!({ "name": unique("policy"), "rulesHcl": RULES })).unwrap().id;
    let method = plugin.create(AUTH_METHOD, "method", &jwt_method(&unique("method"))).unwrap().id;
    for fault in FAULTS {
        let name = unique("once");
        let odd = format!("/\"{name}\"");
        let rule = json!({ "description": name, "authMethod": method, "bindType": "management" });
        for (token, inputs, list, key, value) in [
            (TOKEN, json!({ "name": name, "type": "management" }), "tokens", "Name", &name),
            (TOKEN, json!({ "name": odd, "type": "client", "policies": [policy] }), "tokens", "Name", &odd),
            (ROLE, json!({ "name": name, "policies": [{ "name": policy }] }), "roles", "Name", &name),
            (BINDING_RULE, rule, "binding-rules", "Description", &name),
        ] {
            relay.once(Request::is_write, fault);
            let state = plugin.create(token, "it", &inputs).unwrap();
            assert_eq!(ids(nomad, list, key, value), [state.id], "{inputs}");
        }

        relay.once(Request::is_write, fault);
        plugin.create(VARIABLE, "it", &json!({ "path": name, "items": { "k": "v" } })).unwrap();
        let live = nomad.get(&format!("/v1/var/{name}"));
        assert_eq!(live["ModifyIndex"], live["CreateIndex"]);
    }
}

#[test]
fn tokens_that_look_alike_are_not_taken_for_each_other() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let plugin = plugin(nomad, relay.address());
    let name = unique("twin");
    let earlier = nomad.put("/v1/acl/token", json!({ "Name": name, "Type": "management" }))["AccessorID"].take();
    let count = AtomicUsize::new(0);
    relay.on(move |call| {
        if call.request.is_write() {
            FAULTS[count.fetch_add(1, Ordering::Relaxed) % FAULTS.len()](call)
        } else {
            Reply::Pass
        }
    });

    let create = || json!(plugin.create(TOKEN, "it", &json!({ "name": name, "type": "management" })).unwrap().id);
    let mut made: Vec<Value> =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(create)).map(|it| it.join().unwrap()).into());
    made.push(earlier);
    let mut live = ids(nomad, "tokens", "Name", &name);
    made.sort_by_key(Value::to_string);
    live.sort_by_key(Value::to_string);
    assert_eq!(made, live);
}

#[test]
fn a_create_that_cannot_be_looked_up_is_not_sent_again() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let name = unique("unsure");
    let writes = AtomicUsize::new(0);
    relay.on(move |call| match writes.fetch_add(call.request.is_write().into(), Ordering::Relaxed) {
        0 if call.request.is_write() => FAULTS[2](call),
        0 => Reply::Pass,
        _ => Reply::Send(Response::new(403, "Permission denied")),
    });
    let created = plugin(nomad, relay.address()).create(TOKEN, "it", &json!({ "name": name, "type": "management" }));
    assert_fails(created, "it is unclear whether Nomad created it");
    assert_eq!(relay.writes().len(), 1);
}

#[test]
fn a_write_in_a_secondary_region_waits_for_its_replica() {
    let authority = "server {\n  authoritative_region = \"east\"\n}";
    let east = Agent::builder().region("east").acl().config(authority).start();
    let token = east.token().unwrap();
    let replication = format!("{authority}\nacl {{\n  enabled = true\n  replication_token = \"{token}\"\n}}");
    let west = Agent::builder().region("west").join(&east).config(&replication).start();
    let replica = west.with_token(token);
    wait_until("the token to reach the west", || replica.request("GET", "/v1/acl/policies", None).status == 200);

    let plugin = plugin(&east, west.address());
    for (token, inputs) in [
        (crate::support::NAMESPACE, json!({ "name": "shared" })),
        (POLICY, json!({ "name": "shared", "rulesHcl": RULES })),
        (ROLE, json!({ "name": "shared", "policies": [{ "name": "shared" }] })),
        (NODE_POOL, json!({ "name": "shared" })),
    ] {
        let state = plugin.create(token, "it", &inputs).unwrap();
        let updated = plugin.update(&state, &with(&inputs, json!({ "description": "new" })), &[]).unwrap();
        assert_eq!(updated.outputs["description"], "new", "{token}");
    }
}
