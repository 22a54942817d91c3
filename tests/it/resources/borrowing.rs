//! A Create that finds the name taken. `src/provider/plan/tests.rs` has the rules.

use serde_json::{Value, json};

use super::*;
use crate::support::{Declared, NAMESPACE, Op, Relay, Reply, Request, Slot, Spare, Stack, resource, unique};

/// Each type that can be found by its name: its kind, its route, its inputs, and an edit.
fn named_types(name: &str) -> Vec<(&'static str, &'static str, Value, Value)> {
    let (csi, described) = (Spare::csi(), json!({ "description": "edited" }));
    csi.nomad
        .put(&format!("/v1/acl/policy/{name}-granted"), json!({ "Name": format!("{name}-granted"), "Rules": RULES }));
    let stored = json!({ "volumeId": name, "name": name, "pluginId": csi.id, "capabilities": writer(), "secrets": {} });
    let node = &csi.nomad.list("/v1/nodes")[0]["ID"];
    let local = json!({ "name": name, "pluginId": "mkdir", "nodeId": node, "capabilities": writer() });
    let hidden = |value: &str| json!({ "itemsWo": json!({ "k": value }).to_string(), "itemsWoVersion": value.len() });
    vec![
        ("AclPolicy", "acl/policy", json!({ "name": name, "rulesHcl": RULES }), described.clone()),
        (
            "AclRole",
            "acl/role",
            json!({ "name": name, "policies": [{ "name": format!("{name}-granted") }] }),
            described.clone(),
        ),
        ("AclAuthMethod", "acl/auth-method", jwt_method(name), json!({ "maxTokenTtl": "1h" })),
        ("Namespace", "namespace", json!({ "name": name }), described.clone()),
        ("NodePool", "node/pool", json!({ "name": name }), described),
        (
            "Variable",
            "var",
            json!({ "path": name, "items": { "k": "hunter2" } }),
            json!({ "items": { "k": "hunter2-b" } }),
        ),
        ("Variable", "var", with(&json!({ "path": format!("{name}-wo") }), hidden("hunter2")), hidden("hunter2-b")),
        ("CsiVolume", "volume/csi", stored, json!({ "mountOptions": { "fsType": "xfs" } })),
        ("DynamicHostVolume", "volume/host", local, json!({ "parameters": { "mode": "0700" } })),
    ]
}

#[test]
fn what_another_stack_made_is_borrowed_and_never_changed_until_it_is_adopted() {
    let nomad = Spare::csi().nomad;
    let run = || plugin(nomad, nomad.address());
    let config = json!({ "address": nomad.address(), "secretId": nomad.token(), "adoptExisting": true });
    for (kind, route, inputs, edit) in named_types(&unique("lent")) {
        let token: &'static str = token_of(kind).leak();
        let made = run().create(token, "theirs", &inputs).unwrap();
        let route = format!("/v1/{route}/{}", made.id.trim_end_matches("@default"));
        let (revision, mut slot) = (|| nomad.get(&route)["ModifyIndex"].take(), Slot::default());
        let (before, equal) = (revision(), Declared::new(token, "copy", inputs.clone()));
        let edited = Declared::new(token, "copy", with(&inputs, edit));

        edited.preview(&run(), &slot).assert_says("`pulumi up` will refuse to create");
        let refused = edited.up(&run(), &mut slot).failure("it exists already, and differs from the program");
        assert!(!refused.assert_says("adoptExisting").messages.contains("hunter2"), "{kind}");
        equal.preview(&run(), &slot).assert_says("is borrowed");
        let said = equal.up(&run(), &mut slot).success(Op::Create).assert_says("alias").messages;
        assert_eq!(said.matches("is borrowed").count(), 1, "{said}");
        slot.current = run().read(slot.current.as_ref().unwrap()).unwrap();
        assert_eq!(equal.up(&run(), &mut slot).success(Op::Same).messages, "", "{kind}");
        edited.preview(&run(), &slot).failure("has only borrowed it");
        edited.up(&run(), &mut slot).failure("has only borrowed it");
        let deleter = run();
        deleter.delete(slot.current.as_ref().unwrap()).unwrap();
        assert!(deleter.take_messages().contains("stays in place, because this stack has only borrowed it"), "{kind}");
        assert_eq!(revision(), before, "{kind}");

        edited.up(&Plugin::with_config(&config), &mut slot).success(Op::Update);
        assert_ne!(revision(), before, "{kind}");
        edited.up(&run(), &mut slot).success(Op::Same);
        run().delete(slot.current.as_ref().unwrap()).unwrap();
        assert_eq!(nomad.try_get(&route), None, "{kind}");
    }
}

#[test]
fn an_object_is_the_stacks_own_after_a_lost_reply_and_once_the_borrowed_one_has_gone() {
    let (nomad, name) = (Agent::shared(), unique("own"));
    let (relay, route) = (Relay::to(nomad.address()), format!("/v1/var/{name}"));
    let declared = Declared::new(VARIABLE, "it", json!({ "path": name, "items": { "k": "v" } }));
    let run = || Plugin::new(relay.address());
    relay.once(Request::is_write, |call| (call.forward(), Reply::Reset).1);
    let (mut first, mut second) = (Slot::default(), Slot::default());
    assert_eq!(declared.up(&run(), &mut first).success(Op::Create).messages, "");
    declared.up(&run(), &mut second).assert_says("is borrowed");
    run().delete(&first.current.unwrap()).unwrap();
    assert_eq!(nomad.try_get(&route), None);

    declared.up(&run(), &mut second).success(Op::Update);
    run().delete(&second.current.unwrap()).unwrap();
    assert_eq!(nomad.try_get(&route), None);
}

#[test]
fn a_replacement_that_was_shown_the_old_state_keeps_the_object_its_own() {
    let (nomad, name) = (Agent::shared(), unique("kept"));
    let stack = Stack::new(nomad.address());
    let space = |note: &str| resource(NAMESPACE, json!({ "name": name, "description": note }));
    stack.resources(json!({ "space": space("one") })).up();
    let urn = stack.state("space")["urn"].take();
    let replace = ["--refresh", "--replace", urn.as_str().unwrap()];
    stack.resources(json!({ "space": space("two") })).try_up(&replace).success().assert_silent_on("borrowed");
    assert_eq!(nomad.get(&format!("/v1/namespace/{name}"))["Description"], "two");
    stack.destroy();
    assert_eq!(nomad.try_get(&format!("/v1/namespace/{name}")), None);
}
