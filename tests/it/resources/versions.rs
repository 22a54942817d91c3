//! Servers that are too old for a feature.

use std::sync::Mutex;

use serde_json::json;

use super::*;
use crate::support::{Api, NAMESPACE, Relay, Reply, Response, unique};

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
        (NAMESPACE, json!({ "name": unique("space"), "requiredExtraClaims": { "a": "b" } }), (2, 0), "2.0.3"),
        (NAMESPACE, json!({ "name": unique("space"), "optionalExtraClaims": { "a": "b" } }), (2, 0), "2.0.3"),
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

#[test]
fn extra_claims_are_left_alone_until_the_program_has_them_and_cleared_when_it_drops_them() {
    let server = enterprise::fake();
    let (nomad, plugin) = (Api::new(server.address()), Plugin::new(server.address()));
    let claims = || ["RequiredExtraClaims", "OptionalExtraClaims"].map(|it| nomad.get("/v1/namespace/shop")[it].take());
    let plain = json!({ "name": "shop" });
    let state = plugin.create(NAMESPACE, "it", &plain).unwrap();
    let by_hand = json!({ "team": "theirs" });
    nomad.put(
        "/v1/namespace",
        json!({ "Name": "shop", "RequiredExtraClaims": by_hand, "OptionalExtraClaims": by_hand }),
    );
    assert_settled(&plugin, &state, &plain);
    let (state, _) = plugin.refresh(&state, &[]).unwrap().unwrap();

    let owning = with(&plain, json!({ "requiredExtraClaims": { "team": "ours" } }));
    let state = plugin.update(&state, &owning, &[]).unwrap();
    assert_eq!(claims(), [json!({ "team": "ours" }), by_hand.clone()]);
    let state = plugin.update(&state, &plain, &[]).unwrap();
    assert_eq!(claims(), [Value::Null, by_hand]);
    assert_settled(&plugin, &state, &plain);
}

/// A relay keeps the one field that the real server lacks.
#[test]
fn the_schedulers_node_limit_is_kept_repaired_or_refused() {
    const FIELD: &str = "NodeLimitForFeasibilityChecks";
    let nomad = Agent::builder().acl().start();
    let limited = json!({ "nodeLimitForFeasibilityChecks": 20 });
    if nomad.release() < (2, 0) {
        let created = plugin(&nomad, nomad.address()).create(SCHEDULER, "it", &limited);
        assert_fails(created, "this needs Nomad 2.0.1 or later");
    }

    static LIMIT: Mutex<u64> = Mutex::new(50);
    let relay = Relay::to(nomad.address());
    relay.on(|call| {
        let mut response = call.forward();
        if call.request.is_write() {
            *LIMIT.lock().unwrap() = call.request.json()[FIELD].as_u64().unwrap_or_default();
        } else if call.request.path.contains("/scheduler/") {
            let mut document = response.json();
            document["SchedulerConfig"][FIELD] = (*LIMIT.lock().unwrap()).into();
            response.body = document.to_string().into_bytes();
        }
        Reply::Send(response)
    });
    let plugin = plugin(&nomad, relay.address());
    let state = plugin.create(SCHEDULER, "it", &json!({ "schedulerAlgorithm": "spread" })).unwrap();
    assert_eq!(*LIMIT.lock().unwrap(), 50);
    let state = plugin.update(&state, &limited, &[]).unwrap();
    assert_settled(&plugin, &state, &limited);
    *LIMIT.lock().unwrap() = 7;
    super::plugin(&nomad, relay.address()).update(&state, &limited, &[]).unwrap();
    assert_eq!(*LIMIT.lock().unwrap(), 20);
    assert_fails(
        plugin.check(&state, &json!({ "nodeLimitForFeasibilityChecks": -1 })),
        "nodeLimitForFeasibilityChecks",
    );
}
