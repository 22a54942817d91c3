//! Servers that are too old for a feature.

use serde_json::json;

use super::*;
use crate::support::{NAMESPACE, Relay, Reply, Response, unique};

/// The errors come up with an older Nomad in `NOMAD_TEST_BIN`.
#[test]
fn a_newer_field_works_or_fails_with_the_release_that_it_needs() {
    let (nomad, plugin) = managed();
    let method = |changes| with(&jwt_method(&unique("method")), changes);
    let modes = json!({ "name": unique("space"), "capabilities": { "disabledNetworkModes": ["host"] } });
    for (token, inputs, release, needs) in [
        (AUTH_METHOD, method(json!({})), (1, 6), "1.5"),
        (NODE_POOL, json!({ "name": unique("pool") }), (1, 6), "1.6"),
        (AUTH_METHOD, method(json!({ "tokenNameFormat": "ci" })), (1, 7), "1.7"),
        (NAMESPACE, modes, (1, 8), "1.8.4"),
        (AUTH_METHOD, method(json!({ "config": { "verboseLogging": true } })), (1, 9), "1.9.6"),
        (AUTH_METHOD, method(json!({ "config": { "oidcEnablePkce": true } })), (1, 10), "1.10"),
        (POLICY, json!({ "name": unique("policy"), "rulesHcl": RULES, "jobAcl": {} }), (1, 10), "1.10.2"),
        (NODE_POOL, json!({ "name": unique("pool"), "nodeIdentityTtl": "1h" }), (1, 11), "1.11"),
    ] {
        let created = plugin.create(token, "it", &inputs);
        if nomad.release() >= release {
            assert_settled(&plugin, &created.unwrap(), &inputs);
        } else {
            assert_fails(created, &format!("this needs Nomad {needs} or later"));
        }
    }
}

#[test]
fn a_dropped_field_fails_every_run_and_the_object_stays_in_the_state() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    relay.on(|call| {
        let mut response = call.forward();
        response.body = response.text().replace("NetworkModes", "Unknown").into_bytes();
        Reply::Send(response)
    });
    let plugin = Plugin::new(relay.address());
    let inputs = json!({ "name": unique("old"), "capabilities": { "disabledNetworkModes": ["host"] } });
    let want = "this needs Nomad 1.8.4 or later, and the server has ignored `capabilities.disabledNetworkModes`";

    let failure = plugin.create(NAMESPACE, "it", &inputs).unwrap_err();
    assert!(failure.message.contains(want), "{}", failure.message);
    assert_fails(plugin.update(&failure.partial.unwrap(), &inputs, &[]), want);
}

#[test]
fn a_missing_route_names_the_release_and_is_not_taken_for_a_missing_object() {
    let old = Relay::fake(|_| Response::new(404, ""));
    let plugin = Plugin::new(old.address());
    assert_fails(plugin.create(NODE_POOL, "it", &json!({})), "this needs Nomad 1.6 or later");
    assert_fails(plugin.import(AUTH_METHOD, "it", "sso"), "this needs Nomad 1.5 or later");
}
