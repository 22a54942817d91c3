//! `AclAuthMethod`.

use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::support::{Relay, secret, unique};

fn oidc_method(config: Value) -> Value {
    let base = json!({ "jwksUrl": null, "oidcDiscoveryUrl": "http://127.0.0.1:1/a", "oidcClientId": "nomad" });
    with(&jwt_method(&unique("oidc")), json!({ "type": "OIDC", "config": with(&base, config) }))
}

fn live(nomad: &Agent, state: &State) -> Value {
    nomad.get(&format!("/v1/acl/auth-method/{}", state.id))
}

#[test]
fn every_setting_reaches_nomad_and_none_differs_afterwards() {
    let (nomad, plugin) = managed();
    let inputs = oidc_method(json!({
        "allowedRedirectUris": ["u"], "boundAudiences": ["b", "a"], "boundIssuers": ["i"], "discoveryCaPems": ["ca"],
        "claimMappings": { "a": "b" }, "listClaimMappings": { "c": "d" }, "jwksCaCert": "jca", "oidcScopes": ["s"],
        "signingAlgs": ["ES256"], "clockSkewLeeway": "1m", "expirationLeeway": "90s", "notBeforeLeeway": "0.5s",
        "oidcDisableUserinfo": true, "oidcEnablePkce": true, "verboseLogging": true,
        "oidcClientAssertion": { "keySource": "nomad", "extraHeaders": { "h": "v" } },
    }));
    let state = plugin.create(AUTH_METHOD, "method", &inputs).unwrap();
    let config = live(nomad, &state)["Config"].take();
    let want = json!({
        "AllowedRedirectURIs": ["u"], "BoundAudiences": ["b", "a"], "BoundIssuer": ["i"], "DiscoveryCaPem": ["ca"],
        "ClaimMappings": { "a": "b" }, "ListClaimMappings": { "c": "d" }, "JWKSCACert": "jca", "OIDCScopes": ["s"],
        "SigningAlgs": ["ES256"], "ClockSkewLeeway": "1m0s", "ExpirationLeeway": "1m30s", "NotBeforeLeeway": "500ms",
        "OIDCDisableUserInfo": true, "OIDCEnablePKCE": true, "VerboseLogging": true,
        "OIDCClientAssertion": { "KeySource": "nomad", "ExtraHeaders": { "h": "v" } },
    });
    assert_eq!(config, with(&config, want));
    assert_eq!(state.outputs["maxTokenTtl"], "1h30m0s");
    assert_settled(&plugin, &state, &inputs);
}

#[test]
fn secrets_that_nomad_withholds_stay_in_the_state_and_go_into_each_write() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let plugin = plugin(nomad, relay.address());
    let key = Command::new("openssl").args(["genrsa", "2048"]).output().expect("this test needs `openssl`").stdout;
    let key = String::from_utf8(key).unwrap();
    let assertion = json!({ "keySource": "private_key", "privateKey": { "pemKey": key, "keyId": "k1" } });
    let inputs = oidc_method(json!({ "oidcClientSecret": "hunter2", "oidcClientAssertion": assertion }));
    let state = plugin.create(AUTH_METHOD, "method", &inputs).unwrap();
    assert_settled(&plugin, &state, &inputs);

    let state = plugin.read(&state).unwrap().unwrap();
    let config = &state.outputs["config"];
    assert_eq!(config["oidcClientSecret"], secret("hunter2"));
    assert_eq!(config["oidcClientAssertion"]["privateKey"]["pemKey"], secret(key));
    assert_eq!(config["oidcClientAssertion"]["privateKey"]["keyIdHeader"], "kid");

    relay.take();
    plugin.update(&state, &with(&inputs, json!({ "config": { "oidcClientSecret": "hunter3" } })), &[]).unwrap();
    let writes: Vec<_> = relay.take().into_iter().filter(|exchange| exchange.request.is_write()).collect();
    assert_eq!(writes.len(), 1);
    assert_eq!(writes[0].request.json()["Config"]["OidcClientSecret"], "hunter3");

    let imported = plugin.import(AUTH_METHOD, "found", &state.id).unwrap().unwrap();
    assert!(!imported.outputs.to_string().contains("redacted"));
    assert!(plugin.take_messages().contains("doesn't give out `config.oidcClientSecret`"));
}

#[test]
fn what_nomad_derived_follows_its_source_and_what_was_chosen_stays() {
    let (nomad, plugin) = managed();
    let moved = json!({ "oidcDiscoveryUrl": "http://127.0.0.1:1/b", "oidcClientAssertion": { "audiences": null } });
    for (audiences, want) in [(Value::Null, "http://127.0.0.1:1/b"), (json!(["mine"]), "mine")] {
        let inputs = oidc_method(json!({ "oidcClientAssertion": { "keySource": "nomad", "audiences": audiences } }));
        let state = plugin.create(AUTH_METHOD, "method", &inputs).unwrap();
        plugin.update(&state, &with(&inputs, json!({ "config": moved })), &[]).unwrap();
        assert_eq!(live(nomad, &state)["Config"]["OIDCClientAssertion"]["Audience"], json!([want]));
    }
}

#[test]
fn a_change_that_nomad_takes_for_none_is_made_all_the_same() {
    let (nomad, plugin) = managed();
    let base = jwt_method(&unique("method"));
    let single = with(&base, json!({ "config": { "claimMappings": { "groups": "groups" } } }));
    let list = with(&base, json!({ "config": { "listClaimMappings": { "groups": "groups" } } }));
    let state = plugin.update(&plugin.create(AUTH_METHOD, "method", &single).unwrap(), &list, &[]).unwrap();
    assert_eq!(live(nomad, &state)["Config"]["ListClaimMappings"], json!({ "groups": "groups" }));
    assert_settled(&plugin, &state, &list);
}
