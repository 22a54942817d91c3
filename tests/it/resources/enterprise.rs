//! What needs Nomad Enterprise, against a fake of it. The fake follows the types of Nomad's Go client.

use std::{collections::BTreeMap, sync::Mutex};

use serde_json::{Value, json};

use super::*;
use crate::support::{Api, NAMESPACE, Relay, Reply, Request, Response, Stack, resource, unique};

/// The fields whose names aren't their properties' with a capital. Go reads a name in any case, and writes these.
const SPELLINGS: [&str; 5] = ["CPU", "MemoryMB", "MemoryMaxMB", "VariablesMB", "HostVolumesMB"];

/// A relay that keeps quotas and Sentinel policies itself, and passes everything else on.
pub fn with_enterprise_routes(address: &str) -> Relay {
    let (relay, store) = (Relay::to(address), Store::default());
    relay.on(move |call| {
        let is_ours = ["/v1/quota", "/v1/sentinel/"].iter().any(|route| call.request.path.starts_with(route));
        if is_ours { Reply::Send(store.answer(&call.request)) } else { Reply::Pass }
    });
    relay
}

/// A server that keeps any document under its route and name.
pub fn fake() -> Relay {
    let store = Store::default();
    Relay::fake(move |request| store.answer(request))
}

#[derive(Default)]
struct Store(Mutex<BTreeMap<String, Value>>);

impl Store {
    fn answer(&self, request: &Request) -> Response {
        let mut all = self.0.lock().unwrap();
        let missing = || Response::new(404, "not found").with_header("x-nomad-knownleader", "true");
        let spaces: Vec<Value> =
            all.iter().filter(|(path, _)| path.starts_with("/v1/namespace/")).map(|(_, it)| it.clone()).collect();
        let is_attached = |quota: &str| spaces.iter().any(|space| space["Quota"] == quota);
        match (request.method.as_str(), request.path.as_str()) {
            ("GET", "/v1/namespaces") => Response::ok(&json!(spaces)),
            ("GET", path) => all.get(path).map_or_else(missing, Response::ok),
            ("DELETE", path) if path.strip_prefix("/v1/quota/").is_some_and(is_attached) => {
                Response::new(500, "quota can't be removed since it is in use")
            }
            ("DELETE", path) => all.remove(path).map_or_else(missing, |_| Response::ok(&Value::Null)),
            (_, path) => {
                let document = as_go_writes_it(request.json());
                let name = document["Name"].as_str().unwrap();
                let folder = path.trim_end_matches(&format!("/{name}")).trim_end_matches('s');
                all.insert(format!("{folder}/{name}"), document);
                Response::ok(&Value::Null)
            }
        }
    }
}

fn as_go_writes_it(value: Value) -> Value {
    let spelled =
        |key: String| SPELLINGS.iter().find(|it| it.eq_ignore_ascii_case(&key)).map_or(key, |it| (*it).into());
    match value {
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (spelled(key), as_go_writes_it(member))).collect()
        }
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.into_iter().map(as_go_writes_it).collect(),
        other => other,
    }
}

#[test]
fn quotas_and_sentinel_policies_go_through_their_whole_life() {
    let server = fake();
    let (nomad, stack) = (Api::new(server.address()), Stack::new(server.address()));
    let pool = json!({ "nodePool": "gpu", "cores": 2, "devices": [{ "name": "nvidia/gpu", "count": 1 }] });
    let east = json!({ "region": "east", "regionLimit": { "memoryMb": -1, "storage": { "variablesMb": 5 }, "nodePools": [pool] } });
    let west = json!({ "region": "west", "regionLimit": { "cpu": 100 } });
    let program = |limits: [&Value; 2], text: &str| {
        let rule =
            json!({ "name": "rule", "scope": "submit-host-volume", "enforcementLevel": "advisory", "policy": text });
        json!({ "quota": resource(QUOTA, json!({ "name": "small", "limits": limits })), "rule": resource(SENTINEL, rule) })
    };
    stack.resources(program([&west, &east], "main = true")).up();
    let limits = nomad.get("/v1/quota/small")["Limits"].take();
    let none = json!({ "CPU": 0, "Cores": 0, "MemoryMB": 0, "MemoryMaxMB": 0, "Devices": null });
    let pool = with(&none, json!({ "NodePool": "gpu", "Cores": 2, "Devices": [{ "Name": "nvidia/gpu", "Count": 1 }] }));
    let caps = json!({ "MemoryMB": -1, "Storage": { "VariablesMB": 5, "HostVolumesMB": 0 }, "NodePools": [pool] });
    assert_eq!(limits[0], json!({ "Region": "east", "RegionLimit": with(&none, caps) }));
    stack.resources(program([&east, &west], "\nmain = true\n")).try_up(&["--refresh", "--expect-no-changes"]).success();

    let plugin = Plugin::new(server.address());
    let imported = plugin.import(QUOTA, "found", "small").unwrap().unwrap();
    assert_eq!(imported.inputs, json!({ "name": "small", "limits": [east, west] }));
    assert_eq!(plugin.import(SENTINEL, "found", "rule").unwrap().unwrap().inputs["policy"], "main = true");

    nomad.put("/v1/quota", json!({ "Name": "small", "Limits": [limits[0]] }));
    nomad.delete("/v1/sentinel/policy/rule");
    stack.refresh().assert_changes(&[("quota", "refresh-update"), ("rule", "refresh-delete")]);
    stack.up().assert_changes(&[("quota", "update"), ("rule", "create")]);
    assert_eq!(nomad.get("/v1/quota/small")["Limits"], limits);

    nomad.put("/v1/namespace", json!({ "Name": "theirs", "Quota": "small", "Later": "kept" }));
    nomad.put("/v1/namespace", json!({ "Name": "other", "Quota": "large" }));
    stack.destroy();
    assert_eq!(
        nomad.list("/v1/namespaces"),
        [json!({ "Name": "other", "Quota": "large" }), json!({ "Name": "theirs", "Later": "kept" })]
    );
    assert_eq!((nomad.try_get("/v1/quota/small"), nomad.try_get("/v1/sentinel/policy/rule")), (None, None));
}

#[test]
fn a_pools_oversubscription_has_three_states() {
    let server = fake();
    let plugin = Plugin::new(server.address());
    for (switch, want) in
        [(json!("enabled"), json!(true)), (json!("disabled"), json!(false)), (Value::Null, Value::Null)]
    {
        let inputs = json!({ "name": "p", "schedulerConfig": { "schedulerAlgorithm": "spread", "memoryOversubscription": switch } });
        let state = plugin.create(NODE_POOL, "pool", &inputs).unwrap();
        let live = Api::new(server.address()).get("/v1/node/pool/p")["SchedulerConfiguration"].take();
        assert_eq!(live, json!({ "SchedulerAlgorithm": "spread", "MemoryOversubscriptionEnabled": want }));
        assert_settled(&plugin, &state, &inputs);
        Api::new(server.address()).delete("/v1/node/pool/p");
    }
}

#[test]
fn a_namespace_keeps_a_block_that_the_program_never_had_and_clears_one_that_it_drops() {
    let server = fake();
    let plugin = Plugin::with_config(&json!({ "address": server.address(), "adoptExisting": true }));
    let nomad = Api::new(server.address());
    nomad.put("/v1/namespace", json!({ "Name": "n", "ConsulConfiguration": { "Default": "theirs" } }));
    let state =
        plugin.create(NAMESPACE, "n", &json!({ "name": "n", "vaultConfig": { "denieds": ["b", "a"] } })).unwrap();
    assert_eq!(
        nomad.get("/v1/namespace/n")["VaultConfiguration"],
        json!({ "Default": "default", "Denied": ["a", "b"] })
    );

    plugin.update(&state, &json!({ "name": "n" }), &[]).unwrap();
    let live = nomad.get("/v1/namespace/n");
    assert_eq!(
        (&live["VaultConfiguration"], &live["ConsulConfiguration"]["Default"]),
        (&Value::Null, &json!("theirs"))
    );
}

#[test]
fn an_import_leaves_a_namespaces_blocks_alone_and_an_empty_allow_list_is_a_change() {
    let server = fake();
    let (nomad, plugin) = (Api::new(server.address()), Plugin::new(server.address()));
    nomad.put("/v1/namespace", json!({ "Name": "n", "ConsulConfiguration": { "Default": "theirs" } }));
    let imported = plugin.import(NAMESPACE, "n", "n").unwrap().unwrap();
    assert!(!plugin.diff(&imported, &json!({ "name": "n" }), &[]).unwrap().changes);

    let state = plugin.update(&imported, &json!({ "name": "n", "vaultConfig": { "default": "v" } }), &[]).unwrap();
    assert_eq!(nomad.get("/v1/namespace/n")["ConsulConfiguration"]["Default"], "theirs");
    plugin.update(&state, &json!({ "name": "n", "vaultConfig": { "default": "v", "alloweds": [] } }), &[]).unwrap();
    let written = server.take().into_iter().rfind(|exchange| exchange.request.is_write()).unwrap().request.json();
    assert_eq!(written["VaultConfiguration"]["Allowed"], json!([]));
}

#[test]
fn a_community_server_says_that_enterprise_is_needed() {
    let (_, plugin) = managed();
    for (token, inputs) in [
        (QUOTA, json!({ "limits": [] })),
        (SENTINEL, json!({ "scope": "submit-job", "enforcementLevel": "advisory", "policy": "main = true" })),
        (NODE_POOL, json!({ "name": unique("pool"), "schedulerConfig": { "schedulerAlgorithm": "spread" } })),
        (NAMESPACE, json!({ "name": unique("space"), "nodePoolConfig": { "default": "default" } })),
    ] {
        assert_fails(plugin.create(token, "it", &inputs), "this needs Nomad Enterprise");
    }
}
