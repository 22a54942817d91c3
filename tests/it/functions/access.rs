//! Policies, roles, tokens, variables and signing keys.

use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{Caller, NOMAD, column};
use crate::support::{secret, unique};

const NO_SUCH_ID: &str = "00000000-0000-0000-0000-000000000001";
const RULES: &str = "node {\n  policy = \"read\"\n}\n";

fn policy(name: &str) {
    NOMAD.put(&format!("/v1/acl/policy/{name}"), json!({ "Name": name, "Description": "reads", "Rules": RULES }));
}

fn role(name: &str) -> String {
    policy(name);
    let role = NOMAD.put("/v1/acl/role", json!({ "Name": name, "Description": "ops", "Policies": [{ "Name": name }] }));
    role["ID"].as_str().unwrap().to_owned()
}

#[test]
fn policies_and_roles() {
    let (caller, name) = (Caller::new(), unique("readers"));
    let id = role(&name);
    policy(&format!("{name}-too"));

    let want = json!({ "id": name, "name": name, "description": "reads", "rules": RULES });
    assert_eq!(caller.call("getAclPolicy", json!({ "name": name })), want);
    let listed = caller.call("getAclPolicies", json!({ "prefix": name }));
    let entry = |name: &str| json!({ "name": name, "description": "reads" });
    assert_eq!(listed["policies"], json!([entry(&name), entry(&format!("{name}-too"))]));

    let want = json!({ "id": id, "name": name, "description": "ops", "policies": [{ "name": name }] });
    assert_eq!(caller.call("getAclRole", json!({ "id": id })), want);
    let listed = caller.call("getAclRoles", json!({ "prefix": id[..9] }));
    assert_eq!(listed, json!({ "id": "nomad-roles", "prefix": id[..9], "aclRoles": [want] }));
}

#[test]
fn tokens() {
    let (caller, name) = (Caller::new(), unique("deployer"));
    let role = role(&name);
    let token = NOMAD.put(
        "/v1/acl/token",
        json!({ "Name": name, "Type": "client", "Policies": [name], "Roles": [{ "ID": role }], "ExpirationTTL": "90m" }),
    );
    let accessor = token["AccessorID"].as_str().unwrap();
    let mut want = json!({
        "accessorId": accessor,
        "name": name,
        "type": "client",
        "global": false,
        "policies": [name],
        "roles": [{ "id": role, "name": name }],
        "createTime": token["CreateTime"].as_str().unwrap().replace('T', " ").replace('Z', " +0000 UTC"),
        "expirationTime": format!("{}Z", &token["ExpirationTime"].as_str().unwrap()[..19]),
    });

    let all = caller.call("getAclTokens", json!({}));
    assert!(all["aclTokens"].as_array().unwrap().contains(&want) && caller.has_paged(), "{all}");
    assert_eq!(all["id"], "nomad-tokens");
    // Seven digits end within a byte, which Nomad itself refuses.
    for length in [7, 8, 10, 36] {
        assert_eq!(caller.call("getAclTokens", json!({ "prefix": accessor[..length] }))["aclTokens"], json!([want]));
    }

    (want["id"], want["expirationTtl"]) = (accessor.into(), "1h30m0s".into());
    want["secretId"] = secret(token["SecretID"].clone());
    assert_eq!(caller.call("getAclToken", json!({ "accessorId": accessor })), want);

    let own = caller.call("getAclToken", json!({ "accessorId": "self" }));
    assert_eq!([&own["type"], &own["expirationTtl"], &own["expirationTime"]], ["management", "0s", ""]);
}

#[test]
fn a_variable_is_secret() {
    let (caller, namespace) = (Caller::new(), unique("vault"));
    NOMAD
        .create_namespace(&namespace)
        .put("/v1/var/shop/db", json!({ "Items": { "password": "hunter2", "none": "" } }));

    let items = secret(json!({ "password": "hunter2", "none": "" }));
    let want =
        json!({ "id": format!("/shop/db@{namespace}"), "path": "/shop/db", "namespace": namespace, "items": items });
    assert_eq!(caller.call("getVariable", json!({ "path": "/shop/db", "namespace": namespace })), want);

    let refusal = caller.refusal("getVariable", json!({ "path": "shop/db" }));
    assert!(refusal.contains("there is no variable `shop/db` in namespace `default`"), "{refusal}");
}

#[test]
fn signing_keys_come_as_pem_too() {
    let result = Caller::new().call("getJwks", json!({}));
    let live = &NOMAD.get("/.well-known/jwks.json")["keys"][0];
    let want = json!({
        "keyId": live["kid"], "keyType": "RSA", "keyUse": "sig", "algorithm": "RS256",
        "modulus": live["n"], "exponent": "AQAB", "curve": "", "x": "",
    });
    assert_eq!(result["keys"], json!([want]));

    let (pem, file) = (result["pemKeys"][0].as_str().unwrap(), NOMAD.dir().join("signing.pem"));
    fs::write(&file, pem).unwrap();
    let read = Command::new("openssl").args(["rsa", "-pubin", "-modulus", "-in"]).arg(file).output().unwrap();
    let modulus = BASE64_URL_SAFE_NO_PAD.decode(live["n"].as_str().unwrap()).unwrap();
    let hex: String = modulus.iter().map(|byte| format!("{byte:02X}")).collect();
    assert_eq!(String::from_utf8_lossy(&read.stdout), format!("Modulus={hex}\n{pem}"));
}

#[test]
fn what_is_missing_gives_an_empty_result_or_an_error() {
    let caller = Caller::new();
    for (name, arguments) in [
        ("getAclPolicy", json!({ "name": "nothing" })),
        ("getAclRole", json!({ "id": NO_SUCH_ID })),
        ("getAclToken", json!({ "accessorId": NO_SUCH_ID })),
        ("getScalingPolicy", json!({ "id": NO_SUCH_ID })),
    ] {
        assert_eq!(caller.call(name, arguments), json!({}), "{name}");
    }
    for (name, arguments, want) in [
        ("getNamespace", json!({ "name": "nothing" }), "there is no namespace `nothing`"),
        ("getNodePool", json!({ "name": "nothing" }), "there is no node pool `nothing`"),
        ("getNode", json!({ "nodeId": NO_SUCH_ID }), "there is no node"),
        ("getPlugin", json!({ "pluginId": "nothing" }), "there is no CSI plugin `nothing`"),
        ("getDynamicHostVolume", json!({ "id": NO_SUCH_ID }), "there is no dynamic host volume"),
        ("getNode", json!({ "nodeId": "pools" }), "`nodeId` is not a UUID"),
        ("getAclToken", json!({ "accessorId": "ci" }), "`accessorId` is not a UUID"),
        ("getNodes", json!({ "prefix": "web" }), "not the start of a UUID"),
        ("getNodes", json!({ "filter": "Status =" }), "failed to read filter expression"),
        ("getNamespace", json!({}), "`name` is required"),
        ("getNodes", json!({ "prefx": "a" }), "did you mean `prefix`?"),
        // As text, each of these names something that doesn't exist.
        ("getNamespace", json!({ "name": "default?x=1" }), "there is no namespace `default?x=1`"),
        ("getNodePool", json!({ "name": "default#x" }), "there is no node pool `default#x`"),
        ("getVariable", json!({ "path": "../namespaces" }), "cannot be used as a name"),
    ] {
        let refusal = caller.refusal(name, arguments);
        assert!(refusal.starts_with(&format!("cannot run `{name}`: ")) && refusal.contains(want), "{refusal}");
    }
}

#[test]
fn a_refusal_is_never_taken_for_absence() {
    let caller = Caller::with(&NOMAD.mint_token("agent {\n  policy = \"read\"\n}"), &[]);
    for (name, arguments, right) in [
        ("getAclPolicy", json!({ "name": "error-404" }), "management token"),
        ("getAclTokens", json!({}), "management token"),
        ("getNodes", json!({}), "`node:read`"),
        ("getSchedulerPolicy", json!({}), "`operator:read`"),
        ("getVariable", json!({ "path": "a" }), "`variables:read` on namespace `default`"),
    ] {
        let refusal = caller.refusal(name, arguments);
        assert!(refusal.contains("403") && refusal.contains(right), "{refusal}");
    }
    let own: Value = caller.call("getAclPolicies", json!({}));
    assert_eq!(column(&own["policies"], "name").as_array().unwrap().len(), 1);
}
