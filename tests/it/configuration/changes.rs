//! Configuration that changes from one run to the next, or is not known yet.

use serde_json::json;

use crate::support::{Agent, NAMESPACE, Relay, Stack, job, provider, resource, sleeper, unique};

#[test]
fn no_change_of_configuration_touches_a_resource() {
    let nomad = Agent::shared_with_acl();
    let first = nomad.put("/v1/acl/token", json!({ "Type": "management" }));
    let stack = Stack::with_config(json!({ "nomad:address": nomad.address(), "nomad:secretId": first["SecretID"] }));
    let (web, team) = (job(&sleeper(&unique("web"))), resource(NAMESPACE, json!({})));
    stack.resources(json!({ "web": web, "team": team })).up();

    // The old token is gone, so the run shows that it uses the new options throughout.
    nomad.delete(&format!("/v1/acl/token/{}", first["AccessorID"].as_str().unwrap()));
    let relay = Relay::to(nomad.address());
    stack.config("nomad:address", relay.address()).secret_config("nomad:secretId", nomad.token().unwrap());
    stack.config("nomad:region", "global");
    stack.pulumi(&["config", "set", "--path", "nomad:headers[0].name", "X-Team"]).success();
    stack.pulumi(&["config", "set", "--path", "--secret", "nomad:headers[0].value", "hunter2"]).success();
    let run = stack.up().assert_silent_on("warning");
    assert_eq!([run.ops("web"), run.ops("team")], [["same"], ["same"]]);
    let sent = relay.exchanges();
    assert!(!sent.is_empty() && sent.iter().all(|exchange| exchange.request.header("x-team") == Some("hunter2")));
    assert!(!stack.state_file().contains("hunter2") && !stack.state_file().contains(nomad.token().unwrap()));

    let own = provider(json!({ "address": relay.address(), "secretId": nomad.token(), "skipVerify": true }));
    let run = stack.resources(json!({ "own": own, "web": web.provider("own"), "team": team.provider("own") })).up();
    assert_eq!([run.ops("web"), run.ops("team")], [["same"], ["same"]]);
    assert_eq!(relay.writes(), [""; 0]);
}

#[test]
fn options_that_are_unknown_in_a_preview_replace_nothing() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::new(nomad.address());
    let program = |gate: &str| {
        let headers = json!([{ "name": "X-Gate", "value": format!("${{{gate}.id}}") }]);
        json!({
            gate: resource(NAMESPACE, json!({})),
            "late": provider(json!({ "address": nomad.address(), "headers": headers })),
            "web": job(&sleeper(&id)).provider("late"),
        })
    };
    assert_eq!(stack.resources(program("first")).preview().ops("web"), ["create"]);
    stack.up();

    let preview = stack.resources(program("second")).preview();
    assert!(preview.steps().iter().all(|step| !step.op.contains("replace")), "{}", preview.output());
    assert_eq!(stack.up().ops("web"), ["same"]);
    assert_eq!(nomad.version(&id), 0);
}

#[test]
fn variables_are_used_and_never_stored() {
    let nomad = Agent::shared_with_acl();
    let stack = Stack::with_config(json!({}));
    stack.resources(json!({ "team": resource(NAMESPACE, json!({})) }));
    stack.try_preview(&[]).failure().assert_says("pulumi config set nomad:address");

    stack.env("NOMAD_ADDR", nomad.address()).env("NOMAD_TOKEN", nomad.token().unwrap()).up();
    let state = stack.export().to_string();
    assert!(!state.contains(nomad.address()) && !state.contains(nomad.token().unwrap()));
    stack.destroy().assert_changes(&[("team", "delete")]);
}
