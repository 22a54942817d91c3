//! The volumes: the request that the official plugin would have sent, and what it would have stored.

use serde_json::{Value, json};

use super::{Clusters, Object, Version};
use crate::{
    resources::with,
    state::text,
    support::{Csi, Stack, unique, wait_for},
};

const GB: u64 = 1_000_000_000;

pub fn seed(clusters: &Clusters, version: Version, stack: &Stack) -> Vec<Object> {
    let csi = clusters.csi;
    let mut objects = vec![created(csi, "CsiVolume", version), created(csi, "ExternalVolume", version)];
    objects.extend([registered(csi, "CsiVolumeRegistration"), registered(csi, "Volume")]);
    if version >= (2, 5, 0) {
        objects.extend(on_host(clusters, stack));
    }
    objects
}

fn writer() -> Value {
    json!({ "accessMode": "single-node-writer", "attachmentMode": "file-system" })
}

fn writer_in_nomad() -> Value {
    json!({ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" })
}

fn health(live: &Value) -> Value {
    json!({
        "controllerRequired": live["ControllerRequired"], "schedulable": live["Schedulable"],
        "controllersExpected": live["ControllersExpected"], "controllersHealthy": live["ControllersHealthy"],
        "nodesExpected": live["NodesExpected"], "nodesHealthy": live["NodesHealthy"],
        "pluginProvider": live["Provider"], "pluginProviderVersion": live["ProviderVersion"],
    })
}

fn created(csi: &Csi, kind: &'static str, version: Version) -> Object {
    let id = unique("made");
    let name = format!("{id}-1a2b3c4");
    let options = json!({ "FSType": "ext4", "MountFlags": ["noatime"] });
    csi.create(
        &id,
        json!({
            "Name": name, "RequestedCapacityMin": 10 * GB, "RequestedCapacityMax": 20_u64 << 30,
            "Secrets": { "key": "hunter2" }, "Parameters": { "tier": "fast" }, "MountOptions": options,
        }),
    );
    let live = csi.nomad.get(&format!("/v1/volume/csi/{id}"));
    let mut read = with(
        &health(&live),
        json!({
            "capacity": 10 * GB, "capacityMinBytes": 10 * GB, "capacityMaxBytes": 20_u64 << 30,
            "externalId": live["ExternalID"], "context": live["Context"],
        }),
    );
    if kind == "CsiVolume" && version >= (2, 1, 0) {
        read = with(&read, json!({ "capacityMin": "9.3 GiB", "capacityMax": "20 GiB" }));
    }
    Object {
        name: kind,
        kind,
        given: json!({
            "volumeId": id, "pluginId": csi.id, "capabilities": [writer()], "capacityMin": "10GB", "capacityMax": "20GiB",
            "secrets": { "key": "hunter2" }, "parameters": { "tier": "fast" },
            "mountOptions": { "fsType": "ext4", "mountFlags": ["noatime"] },
        }),
        id: id.into(),
        filled: json!({ "name": name, "namespace": "default", "type": "csi" }),
        read,
        edit: json!({ "secrets": { "key": "hunter3" } }),
    }
}

fn registered(csi: &Csi, kind: &'static str) -> Object {
    let id = unique("known");
    let path = format!("/v1/volume/csi/{id}");
    let volume = json!({
        "ID": id, "Name": id, "PluginID": csi.id, "ExternalID": id, "Context": { "zone": "a" },
        "RequestedCapabilities": [writer_in_nomad()],
    });
    csi.nomad.put(&path, json!({ "Volumes": [with(&volume, writer_in_nomad())] }));
    let modes = if kind == "Volume" { writer() } else { json!({ "capabilities": [writer()] }) };
    Object {
        name: kind,
        kind,
        given: with(
            &json!({ "volumeId": id, "name": id, "pluginId": csi.id, "externalId": id, "context": { "zone": "a" } }),
            modes,
        ),
        id: id.into(),
        filled: json!({ "namespace": "default", "deregisterOnDestroy": true, "type": "csi" }),
        read: with(
            &health(&csi.nomad.get(&path)),
            json!({ "capacity": 0, "capacityMinBytes": 0, "capacityMaxBytes": 0 }),
        ),
        edit: json!({ "secrets": { "key": "hunter3" } }),
    }
}

fn on_host(clusters: &Clusters, stack: &Stack) -> [Object; 2] {
    let (nomad, node) = (clusters.csi.nomad, clusters.node());
    let put = |verb: &str, more: Value| {
        let volume = with(&json!({ "Name": unique("host"), "RequestedCapabilities": [writer_in_nomad()] }), more);
        let id = nomad.put(&format!("/v1/volume/host/{verb}"), json!({ "Volume": volume }))["Volume"]["ID"].take();
        wait_for("a host volume", || {
            Some(nomad.get(&format!("/v1/volume/host/{}", text(&id)))).filter(|it| it["State"] == "ready")
        })
    };
    let placed = json!({ "state": "ready", "nodeId": node, "nodePool": "default", "capacityMaxBytes": 0 });

    let live = put(
        "create",
        json!({ "PluginID": "mkdir", "RequestedCapacityMinBytes": GB, "RequestedCapacityMaxBytes": 5 * GB }),
    );
    let created = Object {
        name: "DynamicHostVolume",
        kind: "DynamicHostVolume",
        id: live["ID"].clone(),
        given: json!({ "name": live["Name"], "pluginId": "mkdir", "capabilities": [writer()], "capacityMin": "1GB", "capacityMax": "5GB" }),
        filled: json!({ "namespace": "default" }),
        read: with(
            &placed,
            json!({ "hostPath": live["HostPath"], "capacityBytes": 0, "capacityMinBytes": GB, "capacityMaxBytes": 5 * GB }),
        ),
        edit: json!({ "capacityMin": "2GB" }),
    };
    let folder = stack.write("media/film", "").with_file_name("");
    let live = put("register", json!({ "NodeID": node, "HostPath": folder, "CapacityBytes": GB }));
    let registered = Object {
        name: "DynamicHostVolumeRegistration",
        kind: "DynamicHostVolumeRegistration",
        id: live["ID"].clone(),
        given: json!({ "name": live["Name"], "nodeId": node, "hostPath": folder, "capabilities": [writer()], "capacity": "1GB" }),
        filled: json!({ "namespace": "default" }),
        read: with(&placed, json!({ "pluginId": "", "capacityBytes": GB, "capacityMinBytes": 0 })),
        edit: json!({ "capacity": "2GB" }),
    };
    [created, registered]
}
