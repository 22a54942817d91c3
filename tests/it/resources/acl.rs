//! Policies, roles, tokens and binding rules.

use regex::Regex;
use serde_json::json;

use super::*;
use crate::support::{secret, unique};

fn policy(plugin: &Plugin) -> String {
    plugin.create(POLICY, "policy", &json!({ "name": unique("policy"), "rulesHcl": RULES })).unwrap().id
}

#[test]
fn a_token_has_the_official_outputs_and_an_update_keeps_its_secret_and_expiry() {
    let (nomad, plugin) = managed();
    let inputs = json!({ "type": "client", "policies": ["b", "a", "b"], "expirationTtl": "1h" });
    let state = plugin.create(TOKEN, "token", &inputs).unwrap();
    let path = format!("/v1/acl/token/{}", state.id);
    let live = nomad.get(&path);
    assert_eq!(state.outputs["accessorId"], live["AccessorID"]);
    assert_eq!(state.outputs["secretId"], secret(live["SecretID"].clone()));
    assert_eq!(state.outputs["expirationTtl"], "1h0m0s");
    for (key, form) in [
        ("createTime", r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d*[1-9])? \+0000 UTC$"),
        ("expirationTime", r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$"),
    ] {
        assert!(Regex::new(form).unwrap().is_match(state.outputs[key].as_str().unwrap()), "{}", state.outputs[key]);
    }
    assert_settled(&plugin, &state, &with(&inputs, json!({ "policies": ["a", "b"], "expirationTtl": "3600s" })));
    assert!(plugin.diff(&state, &with(&inputs, json!({ "global": true })), &[]).unwrap().replaces);

    plugin.update(&state, &with(&inputs, json!({ "policies": ["c"] })), &[]).unwrap();
    let updated = nomad.get(&path);
    assert_eq!(updated["Policies"], json!(["c"]));
    assert_eq!((&updated["SecretID"], &updated["ExpirationTime"]), (&live["SecretID"], &live["ExpirationTime"]));
}

#[test]
fn a_role_is_renamed_in_place_and_its_tokens_do_not_change() {
    let (_, plugin) = managed();
    let (first, second) = (json!({ "name": policy(&plugin) }), json!({ "name": policy(&plugin) }));
    let inputs = json!({ "name": unique("role"), "policies": [second, first] });
    let role = plugin.create(ROLE, "role", &inputs).unwrap();
    assert_settled(&plugin, &role, &with(&inputs, json!({ "policies": [first, second] })));
    let holder = json!({ "type": "client", "roles": [{ "id": role.id, "name": inputs["name"] }] });
    let token = plugin.create(TOKEN, "token", &holder).unwrap();

    let name = unique("renamed");
    assert_eq!(plugin.update(&role, &with(&inputs, json!({ "name": name })), &[]).unwrap().outputs["id"], role.id);
    assert_settled(&plugin, &token, &holder);
    assert_eq!(plugin.read(&token).unwrap().unwrap().outputs["roles"], json!([{ "id": role.id, "name": name }]));
}

#[test]
fn an_update_of_what_has_vanished_makes_it_anew_or_says_how() {
    let (nomad, plugin) = managed();
    let method = plugin.create(AUTH_METHOD, "method", &jwt_method(&unique("method"))).unwrap().id;
    let (name, note) = (unique("vanished"), json!({ "description": "new" }));
    for (token, route, inputs, change, is_remade) in [
        (POLICY, "acl/policy", json!({ "name": name, "rulesHcl": RULES }), &note, true),
        (NODE_POOL, "node/pool", json!({ "name": name }), &note, true),
        (AUTH_METHOD, "acl/auth-method", jwt_method(&name), &json!({ "maxTokenTtl": "1h" }), true),
        (ROLE, "acl/role", json!({ "name": name, "policies": [{ "name": policy(&plugin) }] }), &note, false),
        (TOKEN, "acl/token", json!({ "type": "management" }), &json!({ "name": "new" }), false),
        (BINDING_RULE, "acl/binding-rule", json!({ "authMethod": method, "bindType": "management" }), &note, false),
    ] {
        let state = plugin.create(token, "it", &inputs).unwrap();
        let path = format!("/v1/{route}/{}", state.id);
        nomad.delete(&path);
        assert!(plugin.read(&state).unwrap().is_none(), "{token}");
        assert!(plugin.take_messages().contains(" it is gone from Nomad, and leaves the state"), "{token}");
        plugin_for_delete(nomad).delete(&state).unwrap();

        // A resource whose ID the server chooses is replaced, unless drift is ignored.
        let is_replaced = plugin.diff(&state, &inputs, &[]).unwrap().replaces;
        assert_eq!(is_replaced, [ROLE, BINDING_RULE].contains(&token), "{token}");
        assert!(!plugin.diff(&state, &inputs, &["modifyIndex"]).unwrap().changes, "{token}");
        // It may also vanish between the Diff and the Update.
        let updated = plugin.update_checked(&state, plugin.check(&state, &with(&inputs, change.clone())).unwrap(), &[]);
        assert_eq!(nomad.try_get(&path).is_some(), is_remade, "{token}");
        if is_remade { drop(updated.unwrap()) } else { assert_fails(updated, "run `pulumi up --refresh`") }
    }
}

/// A process that declares nothing, so that the delete guard has nothing to keep.
fn plugin_for_delete(nomad: &Agent) -> Plugin {
    plugin(nomad, nomad.address())
}

#[test]
fn an_import_gives_the_least_that_a_program_must_say() {
    let (nomad, plugin) = managed();
    let name = unique("found");
    let put_policy = |workloads| {
        nomad.put(&format!("/v1/acl/policy/{name}"), json!({ "Name": name, "Rules": RULES, "JobACL": workloads }));
        plugin.import(POLICY, "policy", &name).unwrap().unwrap().inputs
    };
    let bare = json!({ "name": name, "rulesHcl": RULES });
    assert_eq!(put_policy(json!({})), bare);
    assert_eq!(put_policy(json!({ "Namespace": "default" })), with(&bare, json!({ "jobAcl": {} })));
    assert_eq!(
        put_policy(json!({ "Namespace": "default", "JobID": "web" })),
        with(&bare, json!({ "jobAcl": { "jobId": "web" } }))
    );

    let nameless = nomad.put("/v1/acl/token", json!({ "Type": "management" }));
    let token = plugin.import(TOKEN, "token", nameless["AccessorID"].as_str().unwrap()).unwrap().unwrap();
    assert_eq!(token.inputs, json!({ "name": "", "type": "management" }));
    assert_settled(&plugin, &token, &token.inputs);
}

#[test]
fn a_token_without_the_right_is_told_so_and_drops_nothing() {
    let (nomad, plugin) = managed();
    let state = plugin.create(POLICY, "policy", &json!({ "name": unique("policy"), "rulesHcl": RULES })).unwrap();
    let weak = Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.mint_token(RULES) }));
    assert_fails(weak.read(&state), "a management token");
    assert_fails(weak.create(TOKEN, "token", &json!({ "type": "management" })), "a management token");
    let open = Plugin::new(Agent::shared().address());
    assert_fails(open.create(TOKEN, "token", &json!({ "type": "management" })), "ACLs turned off");
}
