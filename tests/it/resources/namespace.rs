//! `Namespace`, and through it the generic driver.

use serde_json::json;

use crate::support::{Agent, NAMESPACE, Plugin, Stack, resource, sleeper, unique};

#[test]
fn a_namespace_is_named_updated_refreshed_and_deleted() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let program = |description: &str| {
        let properties = json!({
            "description": description,
            "meta": { "a.b": "1" },
            "capabilities": { "enabledTaskDrivers": ["raw_exec"] },
        });
        json!({ "team": resource(NAMESPACE, properties) })
    };
    stack.resources(program("one")).up().assert_changes(&[("team", "create")]);
    let name = stack.state("team")["id"].as_str().unwrap().to_owned();
    let suffix = name.strip_prefix("team-").unwrap();
    assert!(suffix.len() == 7 && suffix.chars().all(|digit| digit.is_ascii_hexdigit()), "{name}");
    let path = format!("/v1/namespace/{name}");
    assert_eq!(nomad.get(&path)["Capabilities"]["EnabledTaskDrivers"], json!(["raw_exec"]));
    stack.try_refresh(&["--expect-no-changes"]).success();

    stack.resources(program("two")).up().assert_changes(&[("team", "update")]);
    assert_eq!(nomad.get(&path)["Description"], "two");

    nomad.put("/v1/namespace", json!({ "Name": name, "Description": "two" }));
    stack.refresh().assert_changes(&[("team", "refresh-update")]);
    stack.up().assert_changes(&[("team", "update")]);
    assert_eq!(nomad.get(&path)["Meta"], json!({ "a.b": "1" }));
    stack.assert_no_changes();

    stack.destroy();
    assert_eq!(nomad.try_get(&path), None);
}

#[test]
fn a_rename_without_an_alias_keeps_the_namespace() {
    let nomad = Agent::shared();
    let name = unique("kept");
    let stack = Stack::new(nomad.address());
    let namespace = resource(NAMESPACE, json!({ "name": name }));
    stack.resources(json!({ "old": namespace })).up();
    stack
        .resources(json!({ "new": namespace }))
        .up()
        .assert_says("stays in place, because the program still declares it");
    assert_eq!(nomad.get(&format!("/v1/namespace/{name}"))["Name"], name);
    stack.assert_no_changes();
}

#[test]
fn an_imported_namespace_previews_clean() {
    let nomad = Agent::shared();
    let name = unique("found");
    nomad.put("/v1/namespace", json!({ "Name": name, "Description": "by hand" }));
    let stack = Stack::new(nomad.address());
    stack.resources(json!({})).import(NAMESPACE, "found", &name).success();
    let declared = resource(NAMESPACE, json!({ "name": name, "description": "by hand" })).option("protect", true);
    stack.resources(json!({ "found": declared })).assert_no_changes();
}

#[test]
fn a_rename_whose_create_fails_keeps_the_namespace_though_the_run_goes_on() {
    let nomad = Agent::shared();
    let (stack, name) = (Stack::new(nomad.address()), unique("kept"));
    let namespace = resource(NAMESPACE, json!({ "name": name }));
    stack.resources(json!({ "old": namespace })).up();
    let run = stack
        .resources(json!({ "new": namespace.set("description", "edited") }))
        .try_up(&["--continue-on-error"])
        .failure();
    assert_eq!(run.ops("old"), ["delete"]);
    assert_eq!(nomad.get(&format!("/v1/namespace/{name}"))["Name"], name);
}

#[test]
fn a_nested_value_that_becomes_secret_leaves_the_state() {
    let stack = Stack::new(Agent::shared().address());
    let program = |value| json!({ "team": resource(NAMESPACE, json!({ "meta": { "open": "o", "key": value } })) });
    stack.resources(program(json!("hunter2"))).up();
    stack.resources(program(json!({ "fn::secret": "hunter2" }))).up();
    assert!(!stack.state_file().contains("hunter2"));
    stack.assert_no_changes();
}

#[test]
fn a_namespace_that_cannot_be_deleted_names_what_holds_it() {
    let (csi, name) = (crate::support::Csi::shared(), unique("held"));
    let state = Plugin::new(csi.nomad.address()).create(NAMESPACE, "it", &json!({ "name": name })).unwrap();
    let inside = csi.nomad.in_namespace(&name);
    inside.register(&sleeper("web").replacen("{\n", &format!("{{\n  namespace = {name:?}\n"), 1));
    for path in ["a", "b"] {
        inside.put(&format!("/v1/var/{path}"), json!({ "Items": { "k": "v" } }));
    }
    let capabilities = json!([{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }]);
    let volume = json!({ "ID": "data", "Name": name, "Namespace": name, "PluginID": csi.id, "RequestedCapabilities": capabilities });
    inside.put("/v1/volume/csi/data/create", json!({ "Volumes": [volume] }));
    let deleted = Plugin::new(csi.nomad.address()).delete(&state);
    super::assert_fails(deleted, "it still holds job `web`; variables `a`, `b`; CSI volume `data`");
    inside.stop("web");
}
