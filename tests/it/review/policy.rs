//! The input `parsedJob`, and the policy pack in `examples/` that reads it.

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;
use crate::support::{Agent, JOB, Plugin, Relay, Stack, State, UNKNOWN, job, resource, secret, tools, unique};

fn typed(id: &str, docker: Value) -> Value {
    json!({ "spec": { "id": id, "tasks": { "app": { "docker": docker } } } })
}

#[test]
fn every_form_gives_one_shape_with_its_marks() {
    let (nomad, id) = (Agent::shared(), unique("parsed"));
    let relay = Relay::to(nomad.address());
    let plugin = || Plugin::with_config(&json!({ "address": relay.address(), "includeParsedJob": true }));
    let parsed = |inputs: Value| plugin().check(&State::new(JOB, "web"), &inputs).unwrap()["parsedJob"].take();
    let shape = |config: Value| json!({ "id": id, "groups": { "app": { "tasks": { "app": { "driver": "docker", "config": config } } } } });
    let hcl = |tag: Value| {
        let task = "task \"app\" {\ndriver = \"docker\"\nconfig { image = \"app:${var.tag}\" }\n}";
        json!({ "jobspec": format!("variable \"tag\" {{}}\njob {id:?} {{\n{task}\n}}"), "hcl2": { "vars": { "tag": tag } } })
    };
    let app = json!({ "Name": "app", "Driver": "docker", "Config": { "image": "app:1" } });
    let api = json!({ "ID": id, "TaskGroups": [{ "Name": "app", "Tasks": [app] }] });
    let plain = shape(json!({ "image": "app:1" }));
    assert_eq!(parsed(hcl("1".into())), plain);
    assert_eq!(parsed(json!({ "jobspec": api.to_string() })), plain);
    assert_eq!(parsed(typed(&id, json!({ "image": "app:1" }))), plain);
    assert_eq!(parsed(hcl(secret("1"))), secret(plain));
    assert_eq!(parsed(hcl(UNKNOWN.into())), UNKNOWN);
    let marked = typed(&id, json!({ "image": secret("app:1"), "networkMode": UNKNOWN }));
    assert_eq!(parsed(marked), shape(json!({ "image": secret("app:1"), "network_mode": UNKNOWN })));
    let drawn = parsed(json!({ "jobspec": web(&id, "uuidv4()") }));
    assert_eq!(drawn["groups"]["web"]["tasks"]["app"]["config"]["image"], "[random]");

    // Turning the option on or off is no change, and an unchanged job costs no request for it.
    let inputs = hcl("1".into());
    let state = Plugin::new(nomad.address()).create(JOB, "web", &inputs).unwrap();
    let state = plugin().update(&state, &inputs, &[]).unwrap();
    assert!(state.inputs["parsedJob"].is_object() && state.outputs["parsedJob"].is_null(), "{state:?}");
    for plugin in [plugin(), Plugin::new(relay.address())] {
        relay.take();
        assert!(!plugin.diff(&state, &inputs, &[]).unwrap().changes);
        assert_eq!(relay.take().len(), 1);
    }
    assert_eq!(nomad.version(&id), 0);
}

#[test]
fn the_example_pack_judges_jobs_on_the_real_engine() {
    let (nomad, [latest, raw, good]) = (Agent::shared(), ["latest", "raw", "good"].map(unique));
    let stack = Stack::with_config(json!({ "nomad:address": nomad.address(), "nomad:includeParsedJob": true }));
    let text = format!("variable \"tag\" {{}}\n{}", web(&latest, r#""app:${var.tag}""#));
    stack.resources(json!({
        "latest": job(&text).vars(json!({ "tag": "latest" })),
        "raw": job(&crate::support::sleeper(&raw)),
        "good": resource(JOB, typed(&good, json!({ "image": "registry:5000/app:1" }))),
    }));
    // The engine also takes a program in place of a pack's folder, which spares this test a language host.
    let pack = tools::root().join("examples/policy/__main__.py");
    let host = stack.write("../pack/host", format!("#!/bin/sh\nexec {:?} -u {pack:?} \"$@\"\n", tools::python()));
    fs::set_permissions(&host, fs::Permissions::from_mode(0o755)).unwrap();

    let run = stack.try_preview(&["--policy-pack", host.to_str().unwrap()]).failure();
    let violations = run.events.iter().map(|event| &event["policyEvent"]).filter(|event| event.is_object());
    let mut found =
        Vec::from_iter(violations.map(|it| it["resourceUrn"].as_str().unwrap().rsplit("::").next().unwrap()));
    found.sort_unstable();
    assert_eq!(found, ["latest", "raw"], "{run}");
    run.assert_says("task web.app has an image with no tag").assert_says("task main.app uses raw_exec");
}
