//! What each change to a CSI volume leads to, case by case.

use serde_json::json;

use super::*;
use crate::support::{UNKNOWN, secret};

#[test]
fn only_a_real_edit_is_a_change_and_only_a_marked_one_replaces() {
    let csi = Csi::shared();
    let plugin = Plugin::new(csi.nomad.address());
    let racks = |names: [&str; 2]| json!({ "topologies": names.map(|name| json!({ "segments": { "rack": name } })) });
    let topology = |required, preferred| json!({ "required": racks(required), "preferred": racks(preferred) });
    for (token, resized) in [(CREATED, "update"), (OLD_CREATED, "replace")] {
        let more =
            json!({ "capacityMin": "10GB", "snapshotId": "s1", "topologyRequest": topology(["a", "b"], ["a", "b"]) });
        let inputs = with(&csi_volume(csi, &unique("edited")), more);
        let created = plugin.create(token, "data", &inputs).unwrap();
        let (refreshed, diff) = plugin.refresh(&created, &[]).unwrap().unwrap();
        assert!(!diff.changes && refreshed.inputs == created.inputs, "{refreshed:?}");

        for (edit, expected) in [
            (json!({}), "same"),
            (json!({ "capacityMin": "10000 MB" }), "same"),
            (json!({ "namespace": "default", "parameters": {}, "mountOptions": {} }), "same"),
            (json!({ "capabilities": [writer(), writer()] }), "same"),
            (json!({ "topologyRequest": topology(["b", "a"], ["a", "b"]) }), "same"),
            (json!({ "snapshotId": null }), "same"),
            (json!({ "capacityMin": "10,000,000,001" }), resized),
            (json!({ "capacityMin": "9.3 GiB" }), resized),
            (json!({ "capacityMin": UNKNOWN }), resized),
            (json!({ "capacityMax": "1TB" }), resized),
            (json!({ "secrets": { "a": "b" } }), "update"),
            (json!({ "topologyRequest": topology(["a", "b"], ["b", "a"]) }), "replace"),
            (json!({ "snapshotId": "s2" }), "replace"),
            (json!({ "capabilities": [reader()] }), "replace"),
            (json!({ "pluginId": "other" }), "replace"),
            (json!({ "namespace": "other" }), "replace"),
        ] {
            for state in [&created, &refreshed] {
                assert_eq!(plan(&plugin, state, &with(&inputs, edit.clone())), expected, "{token}: {edit}");
            }
        }
    }
}

#[test]
fn drift_that_the_rounding_hides_is_seen() {
    let (csi, id) = (Csi::shared(), unique("crept"));
    let plugin = Plugin::new(csi.nomad.address());
    let inputs = with(&csi_volume(csi, &id), json!({ "capacityMin": "10 GiB" }));
    let state = plugin.create(CREATED, "data", &inputs).unwrap();
    csi.create(&id, json!({ "RequestedCapacityMin": 10_241_u64 << 20 }));
    let (state, diff) = plugin.refresh(&state, &[]).unwrap().unwrap();
    assert!(diff.changes);
    assert_eq!([&state.inputs["capacityMin"], &state.outputs["capacityMin"]], ["10241 MiB", "10 GiB"]);
    assert_eq!(plan(&plugin, &state, &inputs), "update");
}

#[test]
fn the_official_plugins_state_opens_with_no_change() {
    let (csi, id) = (Csi::shared(), unique("inherited"));
    csi.create(&id, json!({ "RequestedCapacityMin": 4_099_999_999_u64, "Parameters": { "by": "hand" } }));
    let plugin = Plugin::new(csi.nomad.address());
    let program = with(&csi_volume(csi, &id), json!({ "capacityMin": "4.1GB" }));
    let outputs = json!({
        "id": id, "namespace": "default", "externalId": disk(&id), "capacity": 4_099_999_999_u64,
        "capacityMin": "3.8 GiB", "capacityMinBytes": 4_099_999_999_u64, "capacityMax": "", "capacityMaxBytes": 0,
        "context": { "made-by": "test" }, "parameters": {}, "topologies": [], "__meta": "{}",
    });
    // Its refresh puts the rounded size into the inputs.
    for stored in ["4.1GB", "3.8 GiB"] {
        let inputs =
            with(&program, json!({ "capacityMin": stored, "namespace": "default", "__defaults": ["namespace"] }));
        let state =
            State { id: id.clone(), inputs, outputs: with(&program, outputs.clone()), ..State::new(CREATED, "data") };
        assert_eq!(plan(&plugin, &state, &program), "same", "{stored}");
        let (state, diff) = plugin.refresh(&state, &[]).unwrap().unwrap();
        assert!(!diff.changes, "{stored}");
        assert_eq!(plan(&plugin, &state, &program), "same", "{stored}");
    }
}

#[test]
fn every_type_can_be_imported_and_then_is_never_replaced() {
    let (csi, id) = (Csi::shared(), unique("imported"));
    let mount = json!({ "FSType": "xfs", "MountFlags": ["ro"] });
    csi.create(&id, json!({ "RequestedCapacityMin": 12_345_678_901_u64, "CloneID": "c", "MountOptions": mount }));
    let plugin = Plugin::new(csi.nomad.address());
    for token in [CREATED, OLD_CREATED, REGISTERED, OLD_REGISTERED] {
        let state = plugin.import(token, "data", &format!("{id}@default")).unwrap().unwrap();
        assert!(plugin.take_messages().contains("doesn't reveal this volume's `mountOptions.mountFlags`"));
        assert_eq!((&state.id, &state.inputs["mountOptions"]), (&id, &json!({ "fsType": "xfs" })));
        assert_eq!(plan(&plugin, &state, &state.inputs), "same", "{token}");
        assert!(!plugin.refresh(&state, &[]).unwrap().unwrap().1.changes, "{token}");
        let other = with(&state.inputs, json!({ "capabilities": [reader()], "pluginId": "other" }));
        assert_eq!(plan(&plugin, &state, &other), "update", "{token}");
        assert_refused(plugin.update(&state, &other, &[]), "Nomad can't change `pluginId`");
    }
    assert_refused(plugin.import(CREATED, "data", "@default"), "give the ID as `<volume ID>@<namespace>`");
    assert_refused(plugin.import(CREATED, "data", "absent"), "namespace `default` has no volume `absent`");
}

#[test]
fn what_nomad_would_refuse_or_ignore_is_an_error() {
    let (csi, id) = (Csi::shared(), unique("fixed"));
    let plugin = Plugin::new(csi.nomad.address());
    let inputs = with(&csi_volume(csi, &id), json!({ "capacityMin": "2GiB", "parameters": { "a": "1" } }));
    let state = plugin.create(CREATED, "data", &inputs).unwrap();
    for (edit, reason) in [
        (json!({ "name": "other" }), "Nomad can't change `name`"),
        (json!({ "parameters": { "a": "2" } }), "Nomad can't change `parameters`"),
        (json!({ "parameters": null }), "Nomad can't change `parameters`"),
        (json!({ "capacityMin": "1GiB", "capacityMax": "1GiB" }), "a volume can't shrink"),
        (json!({ "capacityMax": "1GiB" }), "`capacityMax` (1GiB) is less than `capacityMin` (2GiB)"),
        (json!({ "capacityMin": "lots" }), "`capacityMin` is invalid: a size is a number and a unit"),
        (json!({ "capabilities": [] }), "needs at least one entry in `capabilities`"),
        (json!({ "capabilities": [with(&writer(), json!({ "accessMode": "rw" }))] }), "`rw` is no `accessMode`"),
        (json!({ "snapshotId": "s", "cloneId": "c" }), "can't be used together"),
        (json!({ "volumeId": "a/b" }), "has a slash"),
    ] {
        assert_refused(plugin.update(&state, &with(&inputs, edit), &[]), reason);
    }
    // Nomad itself, asked for each of them.
    let at = format!("/v1/volume/csi/{id}");
    for (field, value) in [
        ("Name", json!("other")),
        ("PluginID", json!("other")),
        ("ExternalID", json!("other")),
        ("SnapshotID", json!("other")),
        ("CloneID", json!("other")),
        ("Parameters", json!({ "a": "2" })),
        ("Parameters", json!({})),
        ("RequestedTopologies", json!({ "Required": [{ "Segments": { "rack": "other" } }] })),
    ] {
        let before = csi.nomad.get(&at);
        csi.nomad.request("PUT", &at, Some(&json!({ "Volumes": [with(&before, json!({ field: value }))] })));
        assert_eq!(csi.nomad.get(&at)[field], before[field], "{field}");
    }
    let namesake = with(&inputs, json!({ "name": null }));
    assert_refused(plugin.create(CREATED, "other", &namesake), "differs from the program\n  ~ name");
    let adopter = Plugin::with_config(&json!({ "address": csi.nomad.address(), "adoptExisting": true }));
    assert_refused(adopter.create(CREATED, "other", &namesake), "a volume with that ID exists, and differs in `name`");

    let inputs = with(&csi_volume(csi, &unique("fixed")), json!({ "externalId": "theirs", "context": { "a": "1" } }));
    let registered = plugin.create(REGISTERED, "data", &inputs).unwrap();
    assert_refused(
        plugin.update(&registered, &with(&inputs, json!({ "context": null })), &[]),
        "can't change `context`",
    );
    assert_refused(plugin.check(&registered, &with(&inputs, json!({ "capabilities": null }))), "at least one entry");

    csi.nomad.delete(&format!("/v1/volume/csi/{id}"));
    let grown = with(&state.inputs, json!({ "capacityMin": "3GiB" }));
    assert_refused(plugin.update(&state, &grown, &[]), "it no longer exists");
    assert_eq!(csi.calls(&disk(&id)), ["create"]);
}

#[test]
fn a_delete_brings_the_secrets_and_spares_someone_elses_storage() {
    let csi = Csi::shared();
    let [ours, reused, theirs] = ["ours", "reused", "theirs"].map(unique);
    let plugin = Plugin::new(csi.nomad.address());
    let inputs = with(&csi_volume(csi, &ours), json!({ "secrets": secret(json!({ "key": "a=b", "list": "x,y" })) }));
    let states = [inputs, csi_volume(csi, &reused)].map(|inputs| plugin.create(CREATED, "data", &inputs).unwrap());
    csi.create(&ours, json!({ "Secrets": { "list": "x,y" } }));
    csi.nomad.delete(&format!("/v1/volume/csi/{reused}"));
    csi.create(&reused, json!({ "Name": theirs }));

    let plugin = Plugin::new(csi.nomad.address());
    states.iter().chain(&states).for_each(|state| plugin.delete(state).unwrap());
    assert_eq!(csi.calls(&disk(&ours)), ["create", "delete"]);
    assert_eq!(csi.last_secrets(&disk(&ours)), json!({ "key": "a=b", "list": "x,y" }));
    assert!(plugin.take_messages().contains("stays in place, because it is not the one that this stack made"));
    assert_eq!(csi.calls(&disk(&theirs)), ["create"]);
}

#[test]
fn stating_the_topology_that_a_volume_has_never_replaces_it() {
    let (csi, id) = (Csi::shared(), unique("placed"));
    let plugin = Plugin::new(csi.nomad.address());
    csi.create(&id, json!({ "RequestedTopologies": { "Required": [{ "Segments": { "rack": "r1" } }] } }));
    let imported = plugin.import(CREATED, "placed", &id).unwrap().unwrap();
    let grown = with(&csi_volume(csi, &id), json!({ "capacityMin": "20GiB", "secrets": {} }));
    let state = plugin.update(&imported, &grown, &[]).unwrap();

    let replaces = |rack: &str| {
        let request = json!({ "required": { "topologies": [{ "segments": { "rack": rack } }] } });
        plugin.diff(&state, &with(&grown, json!({ "topologyRequest": request })), &[]).unwrap().replaces
    };
    assert_eq!((replaces("r1"), replaces("r2")), (false, true));
}

#[test]
fn an_imported_volume_is_not_written_until_the_program_states_its_secrets() {
    let (csi, id) = (Csi::shared(), unique("guarded"));
    csi.create(&id, json!({ "Secrets": { "key": "hunter2" } }));
    let plugin = Plugin::new(csi.nomad.address());
    let (route, silent) = (format!("/v1/volume/csi/{id}"), csi_volume(csi, &id));
    let state = plugin.import(CREATED, "data", &id).unwrap().unwrap();
    let state = plugin.update(&state, &silent, &[]).unwrap();
    let mut drifted = csi.nomad.get(&route);
    (drifted["MountOptions"], drifted["Secrets"]) = (json!({ "FSType": "xfs" }), json!({ "key": "hunter2" }));
    csi.nomad.put(&route, json!({ "Volumes": [drifted] }));
    let fs_type = || csi.nomad.get(&route)["MountOptions"]["FSType"].take();

    assert_eq!(plan(&plugin, &state, &silent), "same");
    assert!(plugin.take_messages().contains("left as it is: a write would clear any `secrets`"));
    let edited = with(&silent, json!({ "mountOptions": { "fsType": "ext4" } }));
    assert_refused(plugin.update(&state, &edited, &[]), "set `secrets: {}`");
    assert_eq!(fs_type(), "xfs");
    plugin.update(&state, &with(&edited, json!({ "secrets": {} })), &[]).unwrap();
    assert_eq!(fs_type(), "ext4");
}
