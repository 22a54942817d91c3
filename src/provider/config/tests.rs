use serde_json::{Value, json};

use super::*;

const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

fn secret(value: impl Into<Value>) -> Value {
    json!({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value.into() })
}

fn wire(value: &Value) -> Properties {
    Properties::from_wire(value.as_object().unwrap().clone())
}

/// One configuration, as each source sends it.
fn encodings() -> [(&'static str, Value); 5] {
    let native = json!({
        "address": "https://nomad:4646",
        "skipVerify": true,
        "headers": [{ "name": "X-Team", "value": "shop" }],
        "authJwt": { "authMethod": "ci", "loginToken": "jwt" },
        "ignoreEnvVars": { "NOMAD_REGION": true },
    });
    let text = json!({
        "address": "https://nomad:4646",
        "skipVerify": "true",
        "headers": r#"[{"name":"X-Team","value":"shop"}]"#,
        "authJwt": r#"{"authMethod":"ci","loginToken":"jwt"}"#,
        "ignoreEnvVars": r#"{"NOMAD_REGION":true}"#,
    });
    let with = |base: &Value, changes: Value| {
        let mut all = base.clone();
        all.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        all
    };
    let python = json!({ "authJwt": secret(r#"{"auth_method": "ci", "login_token": "jwt"}"#), "region": null });
    let yaml = json!({ "headers": [{ "name": "X-Team", "value": secret("shop") }], "__internal": {} });
    let official = json!({
        "headers": secret(r#"[{"__defaults":[],"name":"X-Team","value":"shop"}]"#),
        "authJwt": json!({ "authMethod": "ci", "loginToken": secret("jwt") }).to_string(),
        "ignoreEnvVars": r#"{"NOMAD_REGION":"true"}"#,
        "caFile": "",
        "pluginDownloadURL": "https://example.com",
    });
    [
        ("a Python dict", with(&text, python)),
        ("YAML", with(&native, yaml)),
        ("the official plugin's state", with(&text, official)),
        ("TypeScript and stack configuration", text),
        ("Go", native),
    ]
}

#[test]
fn every_encoding_means_the_same_before_and_after_it_is_stored() {
    let [.., (_, native)] = encodings();
    for (source, given) in encodings() {
        let stored = check(&wire(&given)).unwrap();
        for properties in [&wire(&given), &stored] {
            assert_eq!(Value::from(schema::encode(&decode(properties).unwrap())), native, "{source}");
            assert_eq!(diff(&wire(&native), properties).changes, [], "{source}");
        }
        assert!(stored.values.iter().all(|(key, value)| value.is_string() || key == "__internal"), "{source}");
        assert_eq!(check(&stored).unwrap(), stored, "{source}");
    }
}

#[test]
fn whatever_holds_a_secret_is_stored_secret_as_a_whole() {
    let given = json!({
        "version": "2.6.1",
        "address": "http://nomad",
        "region": secret("west"),
        "secretId": "token",
        "httpAuth": "user:password",
        "keyPem": "key",
        "headers": [{ "name": "a", "value": "b" }],
        "authJwt": r#"{"authMethod":"ci","loginToken":"jwt"}"#,
        "ignoreEnvVars": { "NOMAD_REGION": secret(true) },
    });
    let want = json!({
        "version": "2.6.1",
        "address": "http://nomad",
        "region": secret("west"),
        "secretId": secret("token"),
        "httpAuth": secret("user:password"),
        "keyPem": secret("key"),
        "headers": secret(r#"[{"name":"a","value":"b"}]"#),
        "authJwt": secret(r#"{"authMethod":"ci","loginToken":"jwt"}"#),
        "ignoreEnvVars": secret(r#"{"NOMAD_REGION":true}"#),
    });
    assert_eq!(Value::from(check(&wire(&given)).unwrap().into_wire()), want);
}

#[test]
fn an_address_is_secret_if_it_holds_credentials() {
    for (address, want) in [("https://ops:pw@nomad", true), ("https://nomad", false), ("unix:///run/a@b.sock", false)] {
        assert_eq!(check(&wire(&json!({ "address": address }))).unwrap().is_secret("address"), want, "{address}");
    }
}

#[test]
fn an_unknown_passes_and_stays_unknown() {
    let given = json!({ "address": UNKNOWN, "skipVerify": UNKNOWN, "headers": [{ "name": "a", "value": UNKNOWN }] });
    let want = json!({ "address": UNKNOWN, "skipVerify": UNKNOWN, "headers": secret(UNKNOWN) });
    assert_eq!(Value::from(check(&wire(&given)).unwrap().into_wire()), want);
}

#[test]
fn a_mistake_is_named_and_no_value_is_quoted() {
    for (given, want) in [
        (json!({ "adress": "hunter2" }), "`adress` is not a known property; did you mean `address`?"),
        (json!({ "skipVerify": "hunter2" }), "`skipVerify` must be true or false"),
        (json!({ "headers": "hunter2" }), "`headers` must be a list"),
        (json!({ "headers": r#"{"X-Key":"hunter2"}"# }), "`headers` must be a list"),
        (json!({ "headers": [{ "value": "hunter2" }] }), "`headers[0].name` is required"),
        (json!({ "authJwt": r#"{"login_token":"hunter2"}"# }), "`authJwt.authMethod` is required"),
        (json!({ "caFile": "a", "caPem": "hunter2" }), "both `caFile` and `caPem` are set"),
        (json!({ "certFile": "a", "certPem": "hunter2" }), "both `certFile` and `certPem` are set"),
        (json!({ "keyFile": "a", "keyPem": "hunter2" }), "both `keyFile` and `keyPem` are set"),
    ] {
        let message = check(&wire(&given)).err().unwrap().to_string();
        assert!(message.starts_with(want) && !message.contains("hunter2"), "{given}: {message}");
    }
}

#[test]
fn every_change_is_reported_and_none_replaces() {
    let [.., (_, native)] = encodings();
    let texts = RECORD.public().filter(|(_, field)| matches!(field.kind, Type::String));
    let mut cases: Vec<_> = texts.map(|(key, _)| (key, json!("other"))).collect();
    cases.extend([
        ("address", json!(UNKNOWN)),
        ("region", json!(UNKNOWN)),
        ("secretId", json!("")),
        ("skipVerify", json!("false")),
        ("adoptExisting", json!(false)),
        ("headers", json!([])),
        ("authJwt", json!({ "authMethod": "ci", "loginToken": "fresh" })),
        ("ignoreEnvVars", Value::Null),
        ("version", json!("2.2.0")),
    ]);
    for (key, value) in cases {
        let mut changed = native.clone();
        changed[key] = value;
        for (old, new) in [(&native, &changed), (&changed, &native)] {
            let diff = diff(&wire(old), &wire(new));
            assert_eq!(diff.changes.iter().map(schema::Change::key).collect::<Vec<_>>(), [key], "{old} to {new}");
            assert!(!diff.replaces(), "{key}");
        }
    }
}
