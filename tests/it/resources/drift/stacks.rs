//! Drift through the real CLI.

use serde_json::{Value, json};

use crate::{
    resources::*,
    support::{NAMESPACE, Spare, Stack, resource, unique},
};

fn stack_on(nomad: &Agent) -> Stack {
    let stack = Stack::new(nomad.address());
    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    stack
}

fn id(stack: &Stack, name: &str) -> String {
    stack.state(name)["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_plain_up_repairs_drift_and_keeps_what_is_ignored_or_someone_elses() {
    let (nomad, name) = (Agent::shared_with_acl(), unique("plain"));
    let stack = stack_on(nomad);
    let program = |note: &str| {
        let policy = |suffix: &str, note: &str| {
            resource(POLICY, json!({ "name": format!("{name}-{suffix}"), "description": note, "rulesHcl": RULES }))
        };
        let mut items = json!({ "flag": "hunter2-off", "note": format!("hunter2-{note}"), "switch": "hunter2-off" });
        items[format!("only-in-{note}")] = "hunter2".into();
        json!({
            "widened": policy("widened", "one").option("replaceOnChanges", ["*"]),
            "sealed": policy("sealed", "hunter2").secret("description"),
            "tolerated": policy("tolerated", "one").ignore(&["modifyIndex"]),
            "shared": policy("shared", note).ignore(&["rulesHcl"]),
            "variable": resource(VARIABLE, json!({ "path": name, "items": items })).ignore(&["items.flag"]),
            "dependent": resource(NAMESPACE, json!({ "meta": { "revision": "${variable.modifyIndex}" } })),
        })
    };
    stack.resources(program("one")).up();
    let (wide, route) = (RULES.replace("read", "write"), format!("/v1/var/{name}"));
    let policy = |suffix: &str| format!("/v1/acl/policy/{name}-{suffix}");
    for suffix in ["widened", "sealed", "tolerated", "shared"] {
        let live = nomad.get(&policy(suffix));
        let edit =
            if suffix == "sealed" { json!({ "Description": "hunter2 by hand" }) } else { json!({ "Rules": wide }) };
        nomad.put(&policy(suffix), with(&live, edit));
    }
    let by_hand = json!({ "Items": { "flag": "hunter2-on", "theirs": "hunter2" } });
    nomad.put(&route, with(&nomad.get(&route), by_hand));
    let run =
        stack.preview().assert_changes(&[("widened", "update"), ("sealed", "update")]).assert_silent_on("hunter2");
    let want =
        r#"~ rulesHcl: "node { policy = \"write\" }" => "node { policy = \"read\" }"   (changed outside Pulumi)"#;
    assert_eq!(run.messages("widened").trim_end(), format!("ACL policy plain-widened\n  {want}"));
    let run = stack.pulumi(&["refresh", "--preview-only"]).success().assert_silent_on("hunter2");
    run.assert_says(want).assert_says("~ description   (changed outside Pulumi)");

    nomad.put(&route, with(&nomad.get(&route), json!({ "Items": { "switch": "hunter2-on" } })));
    let updated = ["widened", "sealed", "shared", "variable", "dependent"].map(|name| (name, "update"));
    let run = stack.resources(program("two")).up().assert_changes(&updated).assert_silent_on("hunter2");
    let want = "variable plain (namespace default)\n  ~ items.note\n  - items.only-in-one\n  \
                ~ items.switch   (changed outside Pulumi, last written [AGE])\n  + items.only-in-two";
    assert_eq!(run.messages("variable").trim_end(), want);
    let rules = ["widened", "tolerated", "shared"].map(|suffix| nomad.get(&policy(suffix))["Rules"].take());
    assert_eq!(rules, [RULES, &wide, &wide]);
    let live = nomad.get(&route);
    let want = json!({
        "flag": "hunter2-on", "note": "hunter2-two", "switch": "hunter2-off", "only-in-two": "hunter2", "theirs": "hunter2",
    });
    assert_eq!(live["Items"], want);
    assert_eq!(stack.state("dependent")["outputs"]["meta"]["revision"], live["ModifyIndex"].to_string());
    stack.assert_no_changes();
}

#[test]
fn one_up_refills_an_emptied_cluster_and_makes_no_token_and_no_empty_volume() {
    let (csi, name) = (Spare::csi(), unique("refilled"));
    let (nomad, stack) = (csi.nomad, stack_on(csi.nomad));
    let placed = |more| with(&json!({ "namespace": "${space.name}", "capabilities": writer() }), more);
    let known = json!({ "nodeId": nomad.list("/v1/nodes")[0]["ID"], "hostPath": nomad.dir() });
    let token = json!({ "type": "client", "roles": [{ "id": "${role.id}" }] });
    let registered = json!({ "volumeId": "registered", "pluginId": csi.id, "externalId": name });
    stack.resources(json!({
        "space": resource(NAMESPACE, json!({ "name": name })),
        "variable": resource(VARIABLE, json!({ "namespace": "${space.name}", "path": "a", "itemsWo": r#"{"k": "v"}"#, "itemsWoVersion": 1 })),
        "pool": resource(NODE_POOL, json!({ "name": name })),
        "policy": resource(POLICY, json!({ "name": name, "rulesHcl": RULES })),
        "role": resource(ROLE, json!({ "name": name, "policies": [{ "name": "${policy.name}" }] })),
        "method": resource(AUTH_METHOD, jwt_method(&name)),
        "rule": resource(BINDING_RULE, json!({ "authMethod": "${method.name}", "bindType": "management" })),
        "lost": resource(TOKEN, token.clone()),
        "kept": resource(TOKEN, token),
        "made": resource(&token_of("DynamicHostVolume"), placed(json!({ "pluginId": "mkdir" }))),
        "known": resource(&token_of("DynamicHostVolumeRegistration"), placed(known)),
        "created": resource(&token_of("CsiVolume"), placed(json!({ "volumeId": "created", "pluginId": csi.id }))),
        "registered": resource(&token_of("CsiVolumeRegistration"), placed(registered)),
    }));
    stack.up();
    let routes = [
        ("volume/host", "made"),
        ("volume/host", "known"),
        ("volume/csi", "created"),
        ("volume/csi", "registered"),
        ("acl/token", "lost"),
        ("acl/binding-rule", "rule"),
        ("acl/auth-method", "method"),
        ("acl/role", "role"),
        ("acl/policy", "policy"),
        ("node/pool", "pool"),
        ("namespace", "space"),
    ];
    let inside = nomad.in_namespace(&name);
    let path = |(route, name): (&str, &str)| format!("/v1/{route}/{}", id(&stack, name));
    inside.delete("/v1/var/a");
    routes.into_iter().for_each(|route| drop(inside.delete(&path(route))));

    let run = stack.up();
    for name in ["lost", "made", "created"] {
        assert_eq!(run.ops(name), ["same"], "{run}");
        assert!(run.messages(name).contains("is gone from Nomad, and stays gone"), "{run}");
        assert!(run.messages(name).contains("`pulumi up --refresh`"), "{run}");
    }
    let missing: Vec<_> = routes.into_iter().filter(|route| inside.try_get(&path(*route)).is_none()).collect();
    assert_eq!(missing, [("volume/host", "made"), ("volume/csi", "created"), ("acl/token", "lost")]);
    assert_eq!(inside.get("/v1/var/a")["Items"], json!({ "k": "v" }));
    assert_eq!(nomad.get(&path(("acl/token", "kept")))["Roles"][0]["ID"], id(&stack, "role"));
    stack.assert_no_changes();
}

#[test]
fn the_preview_of_a_create_says_what_it_will_overwrite_or_be_refused() {
    let (spare, name) = (Spare::shared(), unique("taken"));
    let (nomad, _scheduler) = (&spare.nomad, spare.lock_scheduler());
    let described = json!({ "Name": name, "Description": "theirs", "Rules": RULES });
    for route in ["acl/policy", "namespace", "node/pool"] {
        nomad.put(&format!("/v1/{route}/{name}"), described.clone());
    }
    nomad.put(&format!("/v1/var/{name}"), json!({ "Items": { "k": "hunter2" } }));
    nomad
        .put("/v1/operator/scheduler/configuration", json!({ "PreemptionConfig": { "SystemSchedulerEnabled": true } }));
    let stack = stack_on(nomad);
    stack.resources(json!({
        "policy": resource(POLICY, json!({ "name": name, "rulesHcl": RULES })),
        "space": resource(NAMESPACE, json!({ "name": name })),
        "pool": resource(NODE_POOL, json!({ "name": name })),
        "scheduler": resource(SCHEDULER, json!({ "memoryOversubscriptionEnabled": true })),
        "variable": resource(VARIABLE, json!({ "path": name, "items": { "k": "ours" } })),
        "free": resource(POLICY, json!({ "rulesHcl": RULES })),
    }));
    let run = stack.preview().assert_silent_on("hunter2");
    for name in ["policy", "space", "pool"] {
        let want = "taken: it exists already, and differs from the program\n  ~ description: \"theirs\" => \"\"";
        assert!(run.messages(name).contains(want), "{run}");
    }
    assert!(run.messages("scheduler").contains("~ preemptionConfig.system_scheduler_enabled: true => false"), "{run}");
    assert!(run.messages("scheduler").contains("exists already, and will be overwritten"), "{run}");
    assert!(run.messages("variable").contains("`pulumi up` will refuse to create variable taken"), "{run}");
    assert_eq!(run.messages("free"), "");
}

#[test]
fn an_expired_token_draws_a_warning_and_no_change() {
    let (_, plugin) = managed();
    let inputs = json!({ "type": "management", "expirationTtl": "1h" });
    let mut state = plugin.create(TOKEN, "ci", &inputs).unwrap();
    assert_settled(&plugin, &state, &inputs);
    assert_eq!(plugin.take_messages(), "");
    // Nomad's shortest lifetime is a minute, so the state is aged instead.
    state.outputs["expirationTime"] = Value::from("2020-01-01T00:00:00Z");
    assert!(!plugin.diff(&state, &inputs, &[]).unwrap().changes);
    assert!(plugin.take_messages().starts_with("ACL token ci expired at 2020-01-01T00:00:00Z"));
}
