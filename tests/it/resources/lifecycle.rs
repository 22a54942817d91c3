//! All of them in one stack, through the real CLI.

use serde_json::{Value, json};

use super::*;
use crate::support::{NAMESPACE, Stack, resource};

const NAMES: [&str; 9] = ["space", "policy", "role", "token", "method", "rule", "pool", "variable", "scheduler"];

/// `note` is in every resource, somewhere that an update can change.
fn program(note: &str) -> Value {
    let method =
        with(&jwt_method(""), json!({ "name": null, "config": { "boundAudiences": [note], "clockSkewLeeway": "1m" } }));
    let rule =
        json!({ "description": note, "authMethod": "${method.name}", "bindType": "role", "bindName": "${role.name}" });
    let token = json!({
        "name": note, "type": "client", "expirationTtl": "1h",
        "policies": ["z", "${policy.name}"], "roles": [{ "id": "${role.id}" }],
    });
    let items = json!({ "password": format!("hunter2-{note}"), "token": "${token.secretId}" });
    let algorithm = if note == "one" { "spread" } else { "binpack" };
    json!({
        "space": resource(NAMESPACE, json!({ "description": note })),
        "policy": resource(POLICY, json!({ "description": note, "rulesHcl": RULES, "jobAcl": { "jobId": "web" } })),
        "role": resource(ROLE, json!({ "description": note, "policies": [{ "name": "${policy.name}" }] })),
        "token": resource(TOKEN, token),
        "method": resource(AUTH_METHOD, method),
        "rule": resource(BINDING_RULE, rule),
        "pool": resource(NODE_POOL, json!({ "description": note, "nodeIdentityTtl": "12h", "meta": { "a.b": "c" } })),
        "variable": resource(VARIABLE, json!({ "path": "apps/web", "namespace": "${space.name}", "items": items })),
        "scheduler": resource(SCHEDULER, json!({ "schedulerAlgorithm": algorithm, "preemptionConfig": { "batch_scheduler_enabled": true } })),
    })
}

fn each(op: &'static str) -> [(&'static str, &'static str); 9] {
    NAMES.map(|name| (name, op))
}

fn stack_on(nomad: &Agent) -> Stack {
    let stack = Stack::new(nomad.address());
    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    stack
}

#[test]
fn each_is_previewed_created_updated_refreshed_imported_and_deleted() {
    let nomad = Agent::builder().acl().start();
    let stack = stack_on(&nomad);
    stack.resources(program("one")).preview().assert_changes(&each("create")).assert_silent_on("hunter2");
    assert!(nomad.list("/v1/acl/policies").is_empty());
    stack.up().assert_changes(&each("create"));
    stack.try_up(&["--refresh", "--expect-no-changes"]).success();

    let id = |name: &str| stack.state(name)["id"].as_str().unwrap().to_owned();
    let variable = format!("/v1/var/apps/web?namespace={}", id("space"));
    assert_eq!(id("variable"), format!("apps/web@{}", id("space")));
    assert_eq!(id("scheduler"), "nomad-scheduler-configuration-global");
    let secret = nomad.get(&format!("/v1/acl/token/{}", id("token")))["SecretID"].take();
    assert_eq!(nomad.get(&variable)["Items"], json!({ "password": "hunter2-one", "token": secret }));
    assert!(!stack.state_file().contains("hunter2") && !stack.state_file().contains(secret.as_str().unwrap()));

    // What an update leaves alone must be known in its preview, or its dependents would be replaced.
    stack.resources(program("two")).preview().assert_changes(&each("update"));
    stack.up().assert_changes(&each("update"));
    assert_eq!(nomad.get(&variable)["Items"], json!({ "password": "hunter2-two", "token": secret }));

    let documents = [
        (format!("/v1/namespace/{}", id("space")), "Description", json!("edited")),
        (format!("/v1/acl/policy/{}", id("policy")), "JobACL", Value::Null),
        (format!("/v1/acl/role/{}", id("role")), "Description", json!("")),
        (format!("/v1/acl/token/{}", id("token")), "Roles", Value::Null),
        (format!("/v1/acl/auth-method/{}", id("method")), "TokenLocality", json!("global")),
        (format!("/v1/acl/binding-rule/{}", id("rule")), "Selector", json!("value.a == b")),
        (format!("/v1/node/pool/{}", id("pool")), "Meta", Value::Null),
        (variable, "Items", json!({ "password": "hunter2-outside" })),
    ];
    let before: Vec<Value> = documents.iter().map(|(path, ..)| nomad.get(path)).collect();
    for ((path, key, value), mut document) in documents.iter().zip(before.clone()) {
        document[key] = value.clone();
        nomad.put(path, document);
    }
    nomad.put("/v1/operator/scheduler/configuration", json!({ "SchedulerAlgorithm": "spread" }));
    stack.refresh().assert_changes(&each("refresh-update")).assert_silent_on("hunter2");
    assert!(!stack.state_file().contains("hunter2"));
    stack.up().assert_changes(&each("update"));
    for ((path, key, _), before) in documents.iter().zip(&before) {
        assert_eq!(nomad.get(path)[key], before[key], "{path}");
    }

    let mut adopting = program("two");
    for name in NAMES {
        adopting[name]["options"]["import"] = id(name).into();
        if ["space", "policy", "role", "method", "pool"].contains(&name) {
            adopting[name]["properties"]["name"] = stack.state(name)["outputs"]["name"].take();
        }
    }
    let other = stack_on(&nomad);
    other.resources(adopting).up().assert_changes(&each("import"));
    other.assert_no_changes();
    assert!(!other.state_file().contains("hunter2"));

    stack.destroy().assert_changes(&each("delete"));
    for (path, ..) in &documents {
        assert_eq!(nomad.try_get(path), None, "{path}");
    }
    // To the other stack, everything is gone already.
    other.destroy();
}

#[test]
fn what_nomad_cannot_change_in_place_is_replaced_in_an_order_that_works() {
    let nomad = Agent::builder().acl().start();
    let stack = stack_on(&nomad);
    let program = |method: &str, binding: Value, ttl: &str| {
        json!({
            "method": resource(AUTH_METHOD, with(&jwt_method(method), json!({ "default": true }))),
            "other": resource(AUTH_METHOD, jwt_method("other")),
            "moved": resource(BINDING_RULE, json!({ "authMethod": "${method.name}", "bindType": "management" })),
            "raised": resource(BINDING_RULE, with(&json!({ "authMethod": "${other.name}" }), binding)),
            "token": resource(TOKEN, json!({ "name": "ci", "type": "management", "expirationTtl": ttl })),
        })
    };
    stack.resources(program("old", json!({ "bindType": "policy", "bindName": "p" }), "1h")).up();
    let run = stack.resources(program("new", json!({ "bindType": "management" }), "2h")).up();
    assert_eq!(run.ops("method"), ["delete-replaced", "replace", "create-replacement"]);
    assert_eq!(run.ops("token"), ["create-replacement", "replace", "delete-replaced"]);

    let column = |path: &str, key: &str| {
        let mut values: Vec<String> = nomad.list(path).iter().map(|row| row[key].as_str().unwrap().into()).collect();
        values.sort();
        values
    };
    assert_eq!(column("/v1/acl/auth-methods", "Name"), ["new", "other"]);
    assert_eq!(column("/v1/acl/binding-rules", "AuthMethod"), ["new", "other"]);
    assert_eq!(column("/v1/acl/tokens", "Name"), ["Bootstrap Token", "ci"]);
    assert_eq!(stack.state("raised")["outputs"]["bindType"], "management");
    stack.assert_no_changes();
}

#[test]
fn write_only_items_are_nowhere_in_the_state() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let path = crate::support::unique("write-only");
    let live = || nomad.get(&format!("/v1/var/{path}"))["Items"]["key"].take();
    let variable = |value: &str, version: u32| {
        let items = json!({ "key": value }).to_string();
        resource(VARIABLE, json!({ "path": path, "itemsWo": items, "itemsWoVersion": version }))
    };
    stack.resources(json!({ "v": variable("hunter2-a", 1) })).pulumi(&["up", "--yes"]).success();
    stack.resources(json!({ "v": variable("hunter2-b", 1) })).try_up(&["--refresh"]).success().assert_changes(&[]);
    stack.resources(json!({ "v": variable("hunter2-b", 1).ignore(&["itemsWo"]) })).assert_no_changes();
    assert_eq!(live(), "hunter2-a");
    stack.resources(json!({ "v": variable("hunter2-b", 2) })).up().assert_changes(&[("v", "update")]);
    assert_eq!(live(), "hunter2-b");

    let urn = stack.state("v")["urn"].take();
    // The engine gives this Create no sign that it replaces anything.
    let replace = ["--replace", urn.as_str().unwrap()];
    stack.resources(json!({ "v": variable("hunter2-c", 2) })).try_up(&replace).failure().assert_says("adoptExisting");
    stack.env("PULUMI_NOMAD_ADOPT_EXISTING", "true").try_up(&replace).success();
    assert_eq!(live(), "hunter2-c");
    assert!(!stack.export().to_string().contains("hunter2"));
}
