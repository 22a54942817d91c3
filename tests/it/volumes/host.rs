//! Dynamic host volumes.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::*;
use crate::support::{Stack, resource, sleeper};

#[test]
fn both_types_are_created_updated_refreshed_and_deleted() {
    let nomad = Agent::shared_with_client();
    let stack = Stack::new(nomad.address());
    let theirs = stack.write("media/film", "kept");
    let program = |min: &str, capacity: &str, capabilities: Value| {
        let made = json!({
            "pluginId": "mkdir",
            "capabilities": capabilities,
            "capacityMin": min,
            "capacityMax": "1TB",
            "constraints": [{ "attribute": "$${attr.kernel.name}", "value": "linux" }],
        });
        let known = json!({
            "nodeId": "${made.nodeId}",
            "hostPath": theirs.parent(),
            "capacity": capacity,
            "capabilities": capabilities,
        });
        json!({ "made": resource(HOST, made), "known": resource(HOST_REGISTERED, known) })
    };
    stack.resources(program("10GB", "1GiB", json!([writer(), reader()]))).preview();
    stack.up();
    let [made, known] = ["made", "known"].map(|name| stack.state(name)["outputs"].take());
    let [made_at, known_at] = [&made, &known].map(|outputs| format!("/v1/volume/host/{}", text(&outputs["id"])));
    let expected = json!({ "state": "ready", "nodeId": node_id(nomad), "nodePool": "default", "namespace": "default" });
    assert_eq!([&made, &known], [&with(&made, expected.clone()), &with(&known, expected)]);
    assert_eq!([&made["capacityMin"], &known["capacity"], &made["constraints"][0]["operator"]], ["10GB", "1GiB", "="]);
    assert!(text(&made["name"]).starts_with("made-"));
    let ours = Path::new(&text(&made["hostPath"])).join("data");
    fs::write(&ours, "kept").unwrap();

    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.resources(program("10000 MB", "1024MiB", json!([reader(), writer()]))).assert_no_changes();
    stack.resources(program("10.01GB", "1GiB", json!([writer(), reader()])));
    stack.preview().assert_changes(&[("made", "update")]);
    stack.up();
    assert_eq!(nomad.get(&made_at)["RequestedCapacityMinBytes"], 10_010_000_000_u64);

    let drifted = with(&nomad.get(&known_at), json!({ "CapacityBytes": 5000, "Parameters": { "by": "hand" } }));
    nomad.put("/v1/volume/host/register", json!({ "Volume": drifted }));
    stack.refresh().assert_changes(&[("known", "refresh-update")]);
    stack.up().assert_changes(&[("known", "update")]);
    assert_eq!(
        [&nomad.get(&known_at)["CapacityBytes"], &nomad.get(&known_at)["Parameters"]],
        [&json!(1 << 30), &Value::Null]
    );

    let mut moved = program("10.01GB", "1GiB", json!([writer(), reader()]));
    moved["made"]["properties"]["nodePool"] = "other".into();
    stack.resources(moved).try_preview(&[]).failure().assert_says("Nomad can't change `nodePool`");
    assert!(ours.exists());

    stack.destroy();
    assert_eq!([nomad.try_get(&made_at), nomad.try_get(&known_at)], [None, None]);
    assert_eq!([ours.exists(), theirs.exists()], [false, true]);
}

#[test]
fn what_nomad_would_refuse_or_ignore_is_an_error() {
    let (nomad, name) = (Agent::shared_with_client(), unique("fixed"));
    let plugin = Plugin::new(nomad.address());
    let linux = json!({ "attribute": "${attr.kernel.name}", "value": "linux" });
    let inputs = with(&host_volume(&name), json!({ "constraints": [linux] }));
    let state = plugin.create(HOST, "data", &inputs).unwrap();
    let other_node = "5f0c2b1e-8a47-4d39-b6e2-7c91d03a4f58";
    for (edit, expected) in [
        (json!({ "constraints": [with(&linux, json!({ "operator": "=" }))] }), "same"),
        (json!({ "constraints": null }), "same"),
        (json!({ "nodeId": node_id(nomad), "nodePool": "default" }), "same"),
        (json!({ "parameters": { "mode": "0755" } }), "update"),
        (json!({ "nodeId": other_node }), "replace"),
    ] {
        assert_eq!(plan(&plugin, &state, &with(&inputs, edit.clone())), expected, "{edit}");
    }
    for (edit, reason) in [
        (json!({ "namespace": "other" }), "Nomad can't change `namespace`"),
        (json!({ "constraints": [with(&linux, json!({ "value": "plan9" }))] }), "Nomad can't change `constraints`"),
        (json!({ "nodeId": "5f0c2b1e" }), "`nodeId` is not the full ID of a node"),
    ] {
        assert_refused(plugin.update(&state, &with(&inputs, edit), &[]), reason);
    }
    // Nomad itself, asked for each of them.
    let at = format!("/v1/volume/host/{}", state.id);
    nomad.create_namespace(&name);
    for (field, value) in [
        ("Namespace", json!(name)),
        ("NodeID", json!(other_node)),
        ("NodePool", json!("all")),
        ("Constraints", json!([{ "LTarget": "${attr.kernel.name}", "Operand": "is_set" }])),
    ] {
        let before = nomad.get(&at);
        let body = json!({ "Volume": with(&before, json!({ field: value })) });
        let reply = nomad.request("PUT", "/v1/volume/host/create", Some(&body));
        assert_eq!((reply.status == 200, &nomad.get(&at)[field]), (field == "Constraints", &before[field]), "{field}");
    }
    assert_refused(plugin.create(HOST, "again", &inputs), &format!("import it as `{}@default`", state.id));

    let inputs = json!({ "nodeId": node_id(nomad), "hostPath": nomad.dir(), "capabilities": [writer()] });
    let state = plugin.create(HOST_REGISTERED, &name, &inputs).unwrap();
    assert_refused(
        plugin.update(&state, &with(&inputs, json!({ "nodeId": other_node })), &[]),
        "can't change `nodeId`",
    );
}

#[test]
fn an_import_previews_clean_and_a_registration_never_deletes_data() {
    let (nomad, namespace) = (Agent::shared_with_client(), unique("hosts"));
    let sizes = json!({ "RequestedCapacityMinBytes": 10_000_000_000_u64, "RequestedCapacityMaxBytes": 1_u64 << 40 });
    let volume = with(&sizes, json!({ "Name": namespace, "PluginID": "mkdir" }));
    let live =
        nomad.create_namespace(&namespace).put("/v1/volume/host/create", json!({ "Volume": volume }))["Volume"].take();
    let id = format!("{}@{namespace}", text(&live["ID"]));

    let stack = Stack::new(nomad.address());
    stack.import(HOST, "found", &id).success().assert_says("capacityMin: 10 GB");
    assert_eq!(stack.state("found")["id"], live["ID"]);
    let declared = json!({ "namespace": namespace, "capacityMin": "10GB", "capacityMax": "1TiB" });
    stack.resources(json!({ "found": resource(HOST, with(&host_volume(&namespace), declared)) })).assert_no_changes();

    let plugin = Plugin::new(nomad.address());
    let registration = plugin.import(HOST_REGISTERED, "found", &id).unwrap().unwrap();
    assert_eq!(plan(&plugin, &registration, &registration.inputs), "same");
    assert_refused(
        Plugin::new(nomad.address()).delete(&registration),
        "plugin `mkdir` made it, and would delete its data",
    );
    assert_refused(plugin.import(HOST, "found", &namespace), "give the ID as `<volume ID>@<namespace>`");
}

#[test]
fn a_volume_in_use_is_deleted_once_its_job_has_stopped() {
    let (nomad, name) = (Agent::shared_with_client(), unique("busy"));
    let stack = Stack::new(nomad.address());
    stack.resources(json!({ "data": resource(HOST, host_volume(&name)) })).up();
    let user = unique("user");
    let claim = format!("volume \"data\" {{\n type = \"host\"\n source = {name:?}\n}}");
    nomad.register(&sleeper(&user).replace("count = 1", &claim));
    nomad.wait_for_running(&user, 1);
    let mut destroy = stack.spawn(&["destroy", "--yes", "--skip-preview"]);
    destroy.wait_for_output("waiting for what still uses it");
    nomad.stop(&user);
    destroy.wait().success();
    assert_eq!(host_volumes_named(nomad, &name).len(), 0);
}
