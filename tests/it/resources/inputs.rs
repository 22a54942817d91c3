//! Bad inputs and bad import IDs, none of which needs a cluster to be refused.

use serde_json::json;

use super::*;
use crate::support::{Relay, Response};

#[test]
fn each_mistake_is_named_before_any_request() {
    let server = Relay::fake(|_| Response::new(500, "unexpected"));
    let plugin = Plugin::new(server.address());
    let method = |changes| with(&jwt_method("m"), changes);
    for (token, inputs, want) in [
        (POLICY, json!({ "rulesHcl": "", "jobAcl": { "group": "g" } }), "`jobAcl.group` needs `jobAcl.jobId`"),
        (POLICY, json!({ "rulesHcl": "", "jobAcl": { "jobId": "j", "task": "t" } }), "needs `jobAcl.group`"),
        (TOKEN, json!({ "type": "admin" }), "`type` must be one of `client`, `management`"),
        (TOKEN, json!({ "type": "management", "expirationTtl": 3600 }), "`expirationTtl` is invalid: a duration is"),
        (TOKEN, json!({ "type": "client", "roles": [{ "id": "", "name": "r" }] }), "an empty `id`"),
        (AUTH_METHOD, method(json!({ "tokenLocality": "near" })), "`tokenLocality` must be one of"),
        (AUTH_METHOD, method(json!({ "config": { "jwksUrl": null } })), "exactly one source of keys"),
        (AUTH_METHOD, method(json!({ "config": { "jwtValidationPubKeys": ["k"] } })), "exactly one source of keys"),
        (AUTH_METHOD, method(json!({ "config": { "clockSkewLeeway": "1d" } })), "`config.clockSkewLeeway` is invalid"),
        (BINDING_RULE, json!({ "authMethod": "m", "bindType": "role" }), "`bindName` is missing"),
        (BINDING_RULE, json!({ "authMethod": "m", "bindType": "management", "bindName": "n" }), "takes no `bindName`"),
        (NODE_POOL, json!({ "name": "" }), "`name` is empty"),
        (TOKEN, json!({ "name": "", "type": "management" }), "`name` is empty"),
        (NODE_POOL, json!({ "description": "x".repeat(257) }), "`description` is longer than 256"),
        (NODE_POOL, json!({ "schedulerConfig": { "memoryOversubscription": "on" } }), "`enabled`, `disabled`"),
        (SCHEDULER, json!({ "preemptionConfig": { "batch": true } }), "has no key `batch`"),
        (SENTINEL, json!({ "scope": "submit-job", "policy": "", "enforcementLevel": "hard" }), "`hard-mandatory`"),
        (VARIABLE, json!({ "path": "a.b", "items": { "k": "v" } }), "`path` is not one that Nomad allows"),
        (VARIABLE, json!({ "path": "a//b", "items": { "k": "v" } }), "`path` is not one that Nomad allows"),
        (VARIABLE, json!({ "path": "a", "items": {} }), "needs at least one item"),
        (VARIABLE, json!({ "path": "a", "itemsWoVersion": 1 }), "needs at least one item"),
        (
            VARIABLE,
            json!({ "path": "a", "itemsWo": r#"{"k":"hunter2"}"#, "itemsWoVersion": 0 }),
            "needs `itemsWoVersion`",
        ),
        (
            VARIABLE,
            json!({ "path": "a", "itemsWo": r#"{"hunter2":1}"#, "itemsWoVersion": 1 }),
            "JSON object of strings",
        ),
        (VARIABLE, json!({ "path": "a", "items": { "k": "hunter2" }, "itemsWoVersion": 1 }), "can't be used with"),
    ] {
        let message = plugin.check(&State::new(token, "it"), &inputs).unwrap_err().message;
        assert!(message.contains(want) && !message.contains("hunter2"), "{inputs}: {message}");
    }
    for (token, id, want) in [
        (ROLE, "on-call", "`nomad acl role list` shows the IDs"),
        (TOKEN, "ci", "must be a UUID"),
        (BINDING_RULE, "1234", "must be a UUID"),
        (VARIABLE, "a/b", "must be `<path>@<namespace>`"),
        (VARIABLE, "a/b@", "must be `<path>@<namespace>`"),
    ] {
        assert_fails(plugin.import(token, "it", id), want);
    }
    assert_eq!(server.exchanges().len(), 0);
}
