//! No part of a secret input is in any resource's errors.

use std::fs;

use serde_json::{Value, json};

use crate::{
    resources::{POLICY, VARIABLE, with},
    support::{Agent, Plugin, Relay, Reply, Response, secret, tools, unique},
};

#[track_caller]
fn assert_hides(said: &str, case: &str) {
    assert!(!said.to_lowercase().contains("canary"), "{case}: {said}");
}

#[test]
fn nomads_parser_does_not_get_to_quote_secret_rules() {
    let nomad = Agent::shared_with_acl();
    let plugin = Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.token() }));
    for rules in ["namespace \"canary-shop\" { policy = \"odd\" }", "node { policy = canary }", "canary \"a\" \"b\""] {
        let create = |rules: Value| plugin.create(POLICY, &unique("policy"), &json!({ "rulesHcl": rules }));
        let open = create(rules.into()).unwrap_err().message;
        assert!(open.contains("canary"), "Nomad no longer quotes it: {open}");
        let masked = create(secret(rules)).unwrap_err().message;
        assert!(masked.contains("Nomad rejected it") && masked.contains("[secret]"), "{masked}");
        assert_hides(&masked, rules);
    }
}

/// The JSON pointer of each string.
fn strings(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::String(_) => vec![at.to_owned()],
        Value::Array(items) => items.iter().enumerate().flat_map(|(n, it)| strings(it, &format!("{at}/{n}"))).collect(),
        Value::Object(members) => members.iter().flat_map(|(key, it)| strings(it, &format!("{at}/{key}"))).collect(),
        _ => Vec::new(),
    }
}

/// Each string input of each type in turn is a secret. Our own checks refuse many, and a server that quotes a piece of
/// the request refuses the rest.
#[test]
fn no_input_of_any_type_is_quoted_when_it_is_secret() {
    let relay = Relay::to(Agent::shared_with_acl().address());
    relay.on(|call| {
        let request = format!("{} {}", call.request.path, String::from_utf8_lossy(&call.request.body));
        match request.find("canary").map(|at| request[at..at + 9].to_uppercase()) {
            Some(piece) => Reply::Send(Response::new(400, format!("cannot make sense of {piece}..."))),
            None if call.request.is_write() => Reply::Send(Response::new(400, "cannot do that")),
            None if call.request.path.starts_with("/v1/plugin/") => {
                Reply::Send(Response::ok(&json!({ "ControllersHealthy": 1, "ControllerRequired": true })))
            }
            None => Reply::Pass,
        }
    });
    let plugin =
        Plugin::with_config(&json!({ "address": relay.address(), "secretId": Agent::shared_with_acl().token() }));
    let programs = fs::read_to_string(tools::root().join("tests/fixtures/state/programs.json")).unwrap();
    let programs: Value = serde_json::from_str(&programs).unwrap();

    let mut masked = 0;
    for (name, program) in programs.as_object().unwrap() {
        let mut resources = program["resources"].as_object().unwrap().values();
        let inputs = &resources.find(|it| it["type"] == format!("nomad:{name}")).unwrap()["properties"];
        let token = format!("nomad:index/{}{}:{name}", name[..1].to_lowercase(), &name[1..]);
        let named = with(inputs, json!({ "name": "" }));
        let cases = strings(inputs, "").into_iter().map(|at| (inputs, at)).chain([(&named, "/name".to_owned())]);
        for (inputs, at) in cases {
            let mut inputs = inputs.clone();
            *inputs.pointer_mut(&at).unwrap() = secret("canary-one \"canary\"\ntwo");
            let message =
                plugin.create(&token, "it", &inputs).map_or_else(|failure| failure.message, |_| String::new());
            masked += usize::from(message.contains("[secret]"));
            assert_hides(&(message + &plugin.take_messages()), &format!("{name}{at}"));
        }
    }
    assert!(masked > 30, "only {masked} errors had something to hide");

    // Only Check is given a write-only input.
    let inputs = json!({ "path": "app", "itemsWo": r#"{"key":"canary-three"}"#, "itemsWoVersion": 1 });
    let message = plugin.create(VARIABLE, "it", &inputs).unwrap_err().message;
    assert!(message.contains("cannot make sense of [secret]"), "{message}");
}
