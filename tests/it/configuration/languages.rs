//! Explicit providers from each SDK, since each encodes the options in its own way.
//!
//! Every program gives a provider the same options, and creates a namespace with it.

use std::fs;

use serde_json::{Value, json};

use super::login::ISSUER;
use crate::support::{Agent, NAMESPACE, Relay, Stack, provider, resource, tools};

/// Runs the stack that `prepare` makes from the configuration, and looks at what Nomad and the state received.
fn assert_options_arrive(prepare: impl FnOnce(Value) -> Stack) -> Stack {
    let relay = Relay::to(Agent::shared_with_acl().address());
    let stack =
        prepare(json!({ "test:address": relay.address(), "test:method": ISSUER.method, "test:jwt": ISSUER.jwt }));
    stack.env("NOMAD_REGION", "nowhere").env("NOMAD_TOKEN", "displaced");
    assert_eq!(stack.up().ops("team"), ["create"]);

    assert_eq!(relay.writes(), ["PUT /v1/acl/login", "PUT /v1/namespace"]);
    for exchange in relay.exchanges() {
        assert_eq!((exchange.request.header("x-team"), exchange.request.param("region")), (Some("hunter2"), None));
    }
    let inputs = &stack.state("cluster")["inputs"];
    assert_eq!(inputs["skipVerify"], "true");
    assert_eq!(inputs["ignoreEnvVars"].as_str().unwrap().replace(' ', ""), r#"{"NOMAD_REGION":true}"#);
    assert!(!stack.state_file().contains("hunter2") && !stack.state_file().contains(&ISSUER.jwt));
    stack.assert_no_changes();
    stack
}

#[test]
fn yaml() {
    assert_options_arrive(|config| {
        let options = json!({
            "address": config["test:address"],
            "skipVerify": true,
            "headers": [{ "name": "X-Team", "value": { "fn::secret": "hunter2" } }],
            "authJwt": { "authMethod": config["test:method"], "loginToken": config["test:jwt"] },
            "ignoreEnvVars": { "NOMAD_REGION": true },
        });
        let stack = Stack::with_config(json!({}));
        let team = resource(NAMESPACE, json!({})).provider("cluster");
        stack.resources(json!({ "cluster": provider(options), "team": team }));
        stack
    });
}

#[test]
fn typescript() {
    assert_options_arrive(|config| Stack::typescript(include_str!("../../drivers/typescript/options.ts"), config));
}

#[test]
fn go() {
    assert_options_arrive(|config| Stack::compiled("go", config));
}

#[test]
fn python_with_terraform_config() {
    let stack = assert_options_arrive(|config| {
        let stack = Stack::python(config);
        stack.write("__main__.py", fs::read(tools::root().join("tests/drivers/python/options.py")).unwrap());
        stack
    });
    let shown = stack.pulumi(&["stack", "output", "--json", "--show-secrets"]).success();
    let mut config = serde_json::from_str::<Value>(&shown.stdout).unwrap()["terraform"].take();
    config.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let want = json!({
        "address": stack.state("cluster")["inputs"]["address"],
        "auth_jwt": [{ "auth_method": ISSUER.method, "login_token": ISSUER.jwt }],
        "headers": [{ "name": "X-Team", "value": "hunter2" }],
        "ignore_env_vars": { "NOMAD_REGION": true },
        "secret_id": "displaced",
        "skip_verify": true,
    });
    assert_eq!(config, want);
}
