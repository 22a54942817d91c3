//! Host volumes, CSI plugins and their volumes.

use std::thread;

use serde_json::json;

use super::{Caller, NOMAD, column};
use crate::support::{Csi, unique, wait_until};

#[test]
fn a_dynamic_host_volume() {
    let (name, namespace) = (unique("data"), unique("store"));
    let nomad = NOMAD.create_namespace(&namespace);
    let volume = json!({
        "Name": name,
        "Namespace": namespace,
        "PluginID": "mkdir",
        "RequestedCapacityMinBytes": 10_000_000_000_u64,
        "RequestedCapacityMaxBytes": 10_u64 << 30,
        "RequestedCapabilities": [{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }],
        "Constraints": [{ "LTarget": "${meta.rack}", "Operand": "=", "RTarget": "r1" }],
        "Parameters": { "mode": "0700" },
    });
    let volume = nomad.put("/v1/volume/host/create", json!({ "Volume": volume }))["Volume"].take();
    let id = volume["ID"].as_str().unwrap();
    wait_until("the volume", || nomad.get(&format!("/v1/volume/host/{id}"))["State"] == "ready");

    let want = json!({
        "id": id,
        "namespace": namespace,
        "name": name,
        "pluginId": "mkdir",
        "nodeId": volume["NodeID"],
        "nodePool": "default",
        "hostPath": volume["HostPath"],
        "state": "ready",
        "capacityBytes": 0,
        "capacityMin": "9.3 GiB",
        "capacityMinBytes": 10_000_000_000_u64,
        "capacityMax": "10 GiB",
        "capacityMaxBytes": 10_u64 << 30,
        "capabilities": [{ "accessMode": "single-node-writer", "attachmentMode": "file-system" }],
        "constraints": [{ "attribute": "${meta.rack}", "operator": "=", "value": "r1" }],
        "parameters": { "mode": "0700" },
    });
    assert_eq!(Caller::new().call("getDynamicHostVolume", json!({ "id": id, "namespace": namespace })), want);
}

#[test]
fn a_csi_plugin_is_waited_for_and_listed_with_its_volumes() {
    let (caller, csi) = (Caller::new(), Csi::planned());
    let id = &csi.id;
    let plugin = thread::scope(|scope| {
        let waiting = scope.spawn(|| caller.call("getPlugin", json!({ "pluginId": id, "waitForHealthy": true })));
        wait_until("a look for the plugin", || caller.relay.exchanges().iter().any(|it| it.status == Some(404)));
        NOMAD.register(&csi.jobspec());
        waiting.join().unwrap()
    });
    let live = NOMAD.get(&format!("/v1/plugin/csi/{id}"));
    let want = json!({
        "id": id,
        "pluginId": id,
        "waitForHealthy": true,
        "waitForRegistration": false,
        "pluginProvider": live["Provider"],
        "pluginProviderVersion": live["Version"],
        "controllerRequired": true,
        "controllersExpected": 1,
        "controllersHealthy": 1,
        "nodesExpected": 1,
        "nodesHealthy": 1,
        "nodes": [{ "name": NOMAD.list("/v1/nodes")[0]["ID"], "healthy": true, "healthyDescription": "healthy" }],
    });
    assert_eq!(plugin, want);

    let mut entry = json!({
        "id": id, "provider": live["Provider"], "controller_required": "true",
        "controllers_healthy": "1", "controllers_expected": "1", "nodes_healthy": "1", "nodes_expected": "1",
    });
    let want = json!({ "id": caller.address("/v1/plugins"), "type": "csi", "plugins": [entry] });
    assert_eq!(caller.call("getPlugins", json!({})), want);

    for name in ["first", "second"] {
        let capabilities = json!([{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }]);
        let volume = json!({ "ID": name, "Name": name, "PluginID": id, "RequestedCapabilities": capabilities });
        NOMAD.put(&format!("/v1/volume/csi/{name}/create"), json!({ "Volumes": [volume] }));
    }
    let listed = caller.call("getVolumes", json!({ "pluginId": id }));
    assert_eq!(listed["id"], caller.address("/v1/volumes"));
    assert!(column(&listed["volumes"], "id") == json!(["second", "first"]) && caller.has_paged(), "{listed}");
    let members = entry.as_object_mut().unwrap();
    let own = json!({
        "id": "first", "name": "first", "namespace": "default", "external_id": "disk-first", "schedulable": "true",
        "access_mode": "", "attachement_mode": "", "plugin_id": id, "plugin_provider": members.remove("provider"),
    });
    members.extend(own.as_object().unwrap().clone());
    assert_eq!(listed["volumes"][1], entry);
    assert_eq!(caller.call("getVolumes", json!({ "pluginId": "other" }))["volumes"], json!([]));
    let node = &plugin["nodes"][0]["name"];
    assert_eq!(caller.call("getVolumes", json!({ "nodeId": node }))["volumes"], json!([]), "no volume is mounted");
}
