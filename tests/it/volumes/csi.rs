//! CSI volumes from creation to deletion, through the CLI.

use serde_json::{Value, json};

use super::*;
use crate::support::{Relay, Reply, Stack, job, resource};

#[test]
fn all_four_types_are_created_updated_refreshed_and_deleted() {
    let csi = Csi::shared();
    let namespace = unique("storage");
    let nomad = csi.nomad.create_namespace(&namespace);
    let live = |id: &str| nomad.try_get(&format!("/v1/volume/csi/{id}"));
    let rack = |name| json!({ "segments": { "rack": name } });
    let program = |min: &str, old_min: &str, fs_type: &str, capabilities: Value| {
        let base = json!({
            "namespace": namespace,
            "pluginId": csi.id,
            "capabilities": capabilities,
            "parameters": { "tier": "fast" },
            "secrets": { "password": "hunter2-of-the-disk" },
            "mountOptions": { "fsType": fs_type, "mountFlags": ["noatime"] },
            "topologyRequest": { "required": { "topologies": [rack("r1"), rack("r2")] } },
        });
        let pair = with(&writer(), json!({ "volumeId": "d", "externalId": "theirs-d", "deregisterOnDestroy": false }));
        json!({
            "a": resource(CREATED, with(&base, json!({ "volumeId": "a", "capacityMin": min, "capacityMax": "1TiB" }))),
            "b": resource(OLD_CREATED, with(&base, json!({ "volumeId": "b", "capacityMin": old_min }))),
            "c": resource(REGISTERED, with(&base, json!({ "volumeId": "c", "externalId": "theirs-c", "context": { "k": "v" } }))),
            "d": resource(OLD_REGISTERED, with(&with(&base, json!({ "capabilities": null })), pair)),
        })
    };
    let stack = Stack::new(nomad.address());
    stack.resources(program("10GB", "1GiB", "ext4", json!([writer(), reader()]))).preview();
    stack.up().assert_silent_on("hunter2").assert_silent_on("warning");

    let outputs = stack.state("a")["outputs"].take();
    let (storage, old_storage) = (text(&outputs["externalId"]), text(&live("b").unwrap()["ExternalID"]));
    assert!(storage.starts_with("disk-a-") && storage.len() == 14, "{storage}");
    let expected = json!({
        "id": "a", "capacityMin": "9.3 GiB", "capacityMax": "1.0 TiB", "capacity": 10_000_000_000_u64,
        "capacityMinBytes": 10_000_000_000_u64, "context": { "made-by": "test" }, "topologies": [rack("r1"), rack("r2")],
        "pluginProvider": "test.csi.invalid", "pluginProviderVersion": "1.0.0", "schedulable": true, "nodesHealthy": 1,
    });
    assert_eq!(outputs, with(&outputs, expected));
    assert_eq!(stack.state("b")["outputs"]["capacityMin"], "1GiB");
    assert_eq!(csi.last_secrets(&storage), json!({ "password": "hunter2-of-the-disk" }));
    assert!(!stack.state_file().contains("hunter2"));
    assert_eq!(live("d").unwrap()["RequestedCapabilities"][0]["AccessMode"], "single-node-writer");

    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.resources(program("10,000 mb", "1024 MiB", "ext4", json!([reader(), writer()]))).assert_no_changes();

    let updates = ["a", "b", "c", "d"].map(|name| (name, "update"));
    stack.resources(program("10.01GB", "1GiB", "xfs", json!([writer(), reader()]))).up().assert_changes(&updates);
    assert_eq!(live("a").unwrap()["Capacity"], 10_010_000_000_u64);
    assert!(["a", "b", "c", "d"].iter().all(|id| live(id).unwrap()["MountOptions"]["FSType"] == "xfs"));

    // Both inputs that drift here would replace the volume if the program changed them.
    let mut drifted = live("b").unwrap();
    drifted["RequestedCapabilities"].as_array_mut().unwrap().pop();
    drifted["RequestedCapacityMin"] = json!(2_u64 << 30);
    nomad.put("/v1/volume/csi/b", json!({ "Volumes": [drifted] }));
    nomad.delete("/v1/volume/csi/c");
    stack.refresh().assert_changes(&[("b", "refresh-update"), ("c", "refresh-delete")]);
    stack.up().assert_changes(&[("b", "update"), ("c", "create")]);
    assert_eq!(live("b").unwrap()["RequestedCapabilities"].as_array().unwrap().len(), 2);
    stack.try_preview(&["--refresh", "--expect-no-changes"]).success();
    assert_eq!([csi.calls(&storage), csi.calls(&old_storage)], [["create", "expand"]; 2]);

    stack.destroy();
    assert_eq!(["a", "b", "c", "d"].map(|id| live(id).is_some()), [false, false, false, true]);
    assert_eq!([csi.calls(&storage), csi.calls(&old_storage)], [["create", "expand", "delete"]; 2]);
    assert_eq!(csi.calls("theirs-c").len() + csi.calls("theirs-d").len(), 0);
}

#[test]
fn a_volume_keeps_its_storage_through_an_import_a_rename_and_a_change_of_type() {
    let (csi, id) = (Csi::shared(), unique("found"));
    let topology = json!({ "Required": [{ "Segments": { "rack": "r1" } }] });
    let by_hand =
        json!({ "RequestedCapacityMin": 10_000_000_000_u64, "SnapshotID": "snap", "Parameters": { "a": "b" } });
    csi.create(&id, with(&by_hand, json!({ "RequestedTopologies": topology })));
    let stack = Stack::new(csi.nomad.address());
    stack.import(CREATED, "data", &format!("{id}@default")).success().assert_says("capacityMin: 10 GB");

    let least = csi_volume(csi, &id);
    stack.resources(json!({ "data": resource(CREATED, least.clone()) })).up().assert_changes(&[]);
    let grown = with(&least, json!({ "capacityMin": "20GB", "secrets": {} }));
    stack.resources(json!({ "data": resource(CREATED, grown.clone()) })).up().assert_changes(&[("data", "update")]);
    stack.try_preview(&["--refresh", "--expect-no-changes"]).success();

    stack.resources(json!({ "renamed": resource(CREATED, grown) })).up().assert_says("stays in place");
    let registration = resource(REGISTERED, with(&least, json!({ "externalId": disk(&id) })));
    stack.resources(json!({ "renamed": registration })).up().assert_says("stays in place");
    stack.destroy();
    assert_eq!(csi.calls(&disk(&id)), ["create", "expand"]);
}

#[test]
fn a_replacement_never_ends_with_its_own_storage_deleted() {
    let csi = Csi::shared();
    let [same_id, same_name, renamed] = ["same-id", "same-name", "renamed"].map(unique);
    let stack = Stack::new(csi.nomad.address());
    stack
        .resources(json!({
            "sameId": resource(CREATED, with(&csi_volume(csi, &same_id), json!({ "name": null }))),
            "sameName": resource(CREATED, csi_volume(csi, &same_name)),
            "before": resource(CREATED, csi_volume(csi, &renamed)),
        }))
        .up();
    let old_storage = text(&stack.state("sameId")["outputs"]["externalId"]);

    let moved = |name: &str| with(&csi_volume(csi, name), json!({ "volumeId": format!("{name}-2") }));
    let run = stack
        .resources(json!({
            "sameId": resource(CREATED, with(&csi_volume(csi, &same_id), json!({ "name": null, "cloneId": "other" }))),
            "sameName": resource(CREATED, moved(&same_name)),
            "after": resource(CREATED, moved(&renamed)),
        }))
        .up()
        .assert_says("a change of `cloneId` replaces this volume, which deletes its data")
        .assert_says("its storage stays, because volume");
    assert_eq!(run.ops("sameId")[0], "delete-replaced");
    assert_eq!(csi.calls(&old_storage), ["create", "delete"]);
    assert_eq!(csi.calls(&text(&stack.state("sameId")["outputs"]["externalId"])), ["create"]);
    assert_eq!(csi.calls(&disk(&same_name)), ["create", "delete", "create"]);
    assert_eq!(csi.calls(&disk(&renamed)), ["create", "create"]);
}

/// `raw_exec` tasks can't mount a CSI volume, so the relay adds the claim.
#[test]
fn storage_in_use_is_deleted_only_once_it_is_let_go() {
    let (csi, id) = (Csi::shared(), unique("busy"));
    let relay = Relay::to(csi.nomad.address());
    relay.on(|call| {
        let mut response = call.forward();
        response.body = response.text().replace(r#""WriteAllocs":{}"#, r#""WriteAllocs":{"a":null}"#).into_bytes();
        Reply::Send(response)
    });
    let volume = |timeout: &str| json!({ "data": resource(CREATED, csi_volume(csi, &id)).option("customTimeouts", json!({ "delete": timeout })) });
    let stack = Stack::new(relay.address());
    stack.resources(volume("1s")).up();
    stack.try_destroy(&[]).failure().assert_says("gave up after 1s of waiting for its allocations");
    assert_eq!(csi.calls(&disk(&id)), ["create"]);

    stack.resources(volume("4m")).up();
    let mut destroy = stack.spawn(&["destroy", "--yes", "--skip-preview"]);
    destroy.wait_for_output("waiting for its allocations");
    relay.heal();
    destroy.wait().success();
    assert_eq!(csi.calls(&disk(&id)), ["create", "delete"]);
}

#[test]
fn a_volume_waits_for_a_plugin_that_the_same_stack_starts() {
    let (csi, id) = (Csi::planned(), unique("early"));
    let volume = resource(CREATED, csi_volume(&csi, &id));
    let stack = Stack::new(csi.nomad.address());
    let hasty = volume.clone().option("customTimeouts", json!({ "create": "1s" }));
    stack
        .resources(json!({ "data": hasty }))
        .try_up(&[])
        .failure()
        .assert_says("gave up after 1s of waiting for CSI plugin");

    let mut up = stack.resources(json!({ "data": volume })).spawn(&["up", "--yes", "--skip-preview"]);
    up.wait_for_output("waiting for CSI plugin");
    up.interrupt();
    up.wait().failure();

    stack.resources(json!({ "plugin": job(&csi.jobspec()), "data": volume.option("dependsOn", ["${plugin}"]) })).up();
    stack.destroy();
    assert_eq!(csi.calls(&disk(&id)), ["create", "delete"]);
}

#[test]
fn the_ways_out_that_a_refusal_names_both_work() {
    let (csi, id) = (Csi::shared(), unique("refused"));
    let tier = |tier: &str| resource(CREATED, with(&csi_volume(csi, &id), json!({ "parameters": { "tier": tier } })));
    let stack = Stack::new(csi.nomad.address());
    stack.resources(json!({ "data": tier("slow") })).up();
    stack
        .resources(json!({ "data": tier("fast") }))
        .try_preview(&[])
        .failure()
        .assert_says("can't change `parameters`");

    let ignoring = tier("fast").set("capacityMin", "1GiB").ignore(&["parameters"]);
    stack.resources(json!({ "data": ignoring })).up().assert_changes(&[("data", "update")]);
    stack.resources(json!({ "data": tier("fast").option("replaceOnChanges", ["parameters"]) })).up();
    assert_eq!(csi.calls(&disk(&id)), ["create", "expand", "delete", "create"]);
    assert_eq!(csi.nomad.get(&format!("/v1/volume/csi/{id}"))["Parameters"]["tier"], "fast");
}
