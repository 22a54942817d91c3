//! Ordinary edits that must not cost a host volume its data.

use std::{fs, path::Path};

use serde_json::json;

use super::*;
use crate::support::{Declared, Op, Slot, Spare, Stack, resource, sleeper, wait_until};

fn stack_on(nomad: &Agent) -> Stack {
    let stack = Stack::new(nomad.address());
    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    stack
}

#[test]
fn on_two_nodes_a_rename_keeps_the_data_and_a_second_volume_is_still_made() {
    let (nomad, name) = (&Spare::shared().nomad, unique("renamed"));
    let (stack, volume) = (stack_on(nomad), resource(HOST, host_volume(&name)));
    stack.resources(json!({ "old": volume })).up();
    let old = stack.state("old");
    let data = Path::new(&text(&old["outputs"]["hostPath"])).join("data");
    fs::write(&data, "kept").unwrap();

    let run = stack.resources(json!({ "new": volume })).try_up(&["--continue-on-error"]);
    assert!(data.exists(), "{run}");
    run.failure().assert_says("give it an alias").assert_says("`dependsOn`");
    assert_eq!(host_volumes_named(nomad, &name).len(), 1);

    // The new resource comes first in the program.
    let aliased = volume.clone().option("aliases", [&old["urn"]]);
    stack.resources(json!({ "another": volume, "new": aliased })).up().assert_changes(&[("another", "create")]);
    assert_eq!((host_volumes_named(nomad, &name).len(), data.exists()), (2, true));
}

#[test]
fn a_volume_that_an_earlier_resource_declares_is_in_nobodys_way() {
    let (nomad, name) = (&Spare::shared().nomad, unique("second"));
    let run = || Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.token() }));
    let first = run().create(HOST, "first", &host_volume(&name)).unwrap();
    // Under `dependsOn`, the engine makes the first one's Diff before the second one's Create, however long that takes.
    let plugin = run();
    assert_eq!(plan(&plugin, &first, &host_volume(&name)), "same");
    plugin.create(HOST, "second", &host_volume(&name)).unwrap();
    assert_eq!(host_volumes_named(nomad, &name).len(), 2);
}

#[test]
fn a_volume_that_is_claimed_per_alloc_is_deleted_once_the_claim_has_ended() {
    let (nomad, name, user) = (Agent::shared_with_client(), unique("striped"), unique("user"));
    let stack = Stack::new(nomad.address());
    let volume = |index: u32| resource(HOST, host_volume(&format!("{name}[{index}]")));
    stack.resources(json!({ "claimed": volume(0), "idle": volume(1) })).up();
    let claim = format!("volume \"data\" {{\n type = \"host\"\n source = {name:?}\n per_alloc = true\n}}");
    nomad.register(&sleeper(&user).replace("count = 1", &claim));
    nomad.wait_for_running(&user, 1);

    let mut destroy = stack.spawn(&["destroy", "--yes", "--skip-preview"]);
    destroy.wait_for_output("waiting for what still uses it");
    destroy.wait_for_output("idle deleted");
    assert_eq!(host_volumes_named(nomad, &name).len(), 1);
    nomad.stop(&user);
    destroy.wait().success();
    assert_eq!(host_volumes_named(nomad, &name).len(), 0);
}

#[test]
fn a_plugin_that_refuses_is_run_once_and_is_quoted() {
    let (spare, name) = (Spare::shared(), unique("refused"));
    let plugin = Plugin::with_config(&json!({ "address": spare.nomad.address(), "secretId": spare.nomad.token() }));
    let inputs = with(&host_volume(&name), json!({ "pluginId": "picky", "parameters": { "refuse": "yes" } }));
    assert_refused(plugin.create(HOST, "data", &inputs), "the disk is full");
    assert_eq!(spare.refusals(&name), 1);
}

#[test]
fn an_edit_moves_a_volume_to_another_plugin_and_drift_does_not() {
    let (nomad, name) = (&Spare::shared().nomad, unique("moved"));
    let run = || Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.token() }));
    let made_by = |plugin: &str| Declared::new(HOST, "data", with(&host_volume(&name), json!({ "pluginId": plugin })));
    let mut slot = Slot::default();
    made_by("mkdir").up(&run(), &mut slot).success(Op::Create);
    let before = slot.current.clone().unwrap();
    let data = Path::new(&text(&before.outputs["hostPath"])).join("data");
    fs::write(&data, "kept").unwrap();

    made_by("picky").preview(&run(), &slot).success(Op::Update).assert_says("neither moves nor deletes the data");
    made_by("picky").up(&run(), &mut slot).success(Op::Update);
    let (live, after) = (nomad.get(&format!("/v1/volume/host/{}", before.id)), slot.current.clone().unwrap());
    assert_eq!((&live["PluginID"], &live["HostPath"]), (&json!("picky"), &after.outputs["hostPath"]));
    assert!(after.outputs["hostPath"] != before.outputs["hostPath"] && data.exists());

    nomad.put("/v1/volume/host/create", json!({ "Volume": with(&live, json!({ "PluginID": "mkdir" })) }));
    made_by("picky").up(&run(), &mut slot).success(Op::Same).assert_says("its data would stay behind");
}

#[test]
fn a_volume_is_forgotten_once_its_node_is_gone_and_not_while_it_is_down() {
    let nomad = Agent::builder().client().start();
    let (node, run) = (node_id(&nomad), || Plugin::new(nomad.address()));
    let (declared, mut slot) = (Declared::new(HOST, "data", host_volume("data")), Slot::default());
    declared.up(&run(), &mut slot).success(Op::Create);
    let state = slot.current.clone().unwrap();

    nomad.kill_clients();
    wait_until("Nomad to lose the node", || {
        nomad.request("GET", &format!("/v1/client/stats?node_id={node}"), None).status == 404
    });
    assert_eq!(declared.preview(&run(), &slot).success(Op::Same).messages, "");
    assert_refused(run().delete(&state), "run again once the node is up");
    assert_eq!(host_volumes_named(&nomad, "data").len(), 1);

    nomad.cli(&["operator", "api", "-X", "POST", &format!("/v1/node/{node}/purge")]);
    declared.preview(&run(), &slot).success(Op::Same).assert_says("is gone from the cluster");
    run().delete(&state).unwrap();
    assert_eq!(host_volumes_named(&nomad, "data").len(), 0);
}
