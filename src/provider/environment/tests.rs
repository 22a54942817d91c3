use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::*;
use crate::{property::Properties, provider::config};

type Variables<'a> = &'a [(&'a str, &'a str)];

fn resolve(mut options: Value, variables: Variables<'_>) -> Result<(Options, Settings)> {
    let env = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
    let options = options.as_object_mut().unwrap();
    if env("NOMAD_ADDR").is_none() {
        options.entry("address").or_insert("http://nomad".into());
    }
    let completed = config::decode(&Properties::from(options.clone()))?.completed(&env)?;
    let settings = completed.settings(&env)?;
    Ok((completed, settings))
}

#[test]
fn an_option_beats_its_variable_and_empty_text_does_not() {
    let pair = [("NOMAD_CLIENT_CERT", "pair"), ("NOMAD_CLIENT_KEY", "pair")];
    for (option, variable, given, in_environment, want) in [
        ("address", "NOMAD_ADDR", json!("given"), "ambient", json!("ambient")),
        ("region", "NOMAD_REGION", json!("given"), "ambient", json!("ambient")),
        ("secretId", "NOMAD_TOKEN", json!("given"), "ambient", json!("ambient")),
        ("httpAuth", "NOMAD_HTTP_AUTH", json!("given"), "ambient", json!("ambient")),
        ("caFile", "NOMAD_CACERT", json!("given"), "ambient", json!("ambient")),
        ("certFile", "NOMAD_CLIENT_CERT", json!("given"), "ambient", json!("ambient")),
        ("keyFile", "NOMAD_CLIENT_KEY", json!("given"), "ambient", json!("ambient")),
        ("skipVerify", "NOMAD_SKIP_VERIFY", json!(false), "1", json!(true)),
        ("adoptExisting", "PULUMI_NOMAD_ADOPT_EXISTING", json!(false), "True", json!(true)),
        ("failureLogLines", "PULUMI_NOMAD_FAILURE_LOG_LINES", json!(0), "20", json!(20)),
    ] {
        let variables = [[(variable, in_environment)].as_slice(), &pair].concat();
        let value = |options| json!(resolve(options, &variables).unwrap().0)[option].take();
        assert_eq!(value(json!({ option: given })), given, "{option}");
        assert_eq!(value(json!({})), want, "{option}");
        assert_eq!(value(json!({ option: "" })), if option == "secretId" { json!("") } else { want }, "{option}");
    }
}

#[test]
fn a_number_of_log_lines_out_of_range_is_refused() {
    for count in ["-1", "1001", "2.5", "many"] {
        let by_option = resolve(json!({ "failureLogLines": count }), &[]);
        assert!(by_option.err().unwrap().to_string().contains("`failureLogLines`"), "{count}");
        let by_variable = resolve(json!({}), &[("PULUMI_NOMAD_FAILURE_LOG_LINES", count)]);
        assert!(by_variable.err().unwrap().to_string().contains("from 0 to 1000"), "{count}");
    }
}

#[test]
fn an_empty_token_is_no_token() {
    let token = |options| resolve(options, &[("NOMAD_TOKEN", "ambient")]).unwrap().1.token;
    assert_eq!(token(json!({})).unwrap().expose_secret(), "ambient");
    assert!(token(json!({ "secretId": "" })).is_none());
}

#[test]
fn the_region_and_the_namespace_can_be_hidden() {
    for (hidden, in_terraform_cloud, want) in [
        (json!(null), false, (true, true)),
        (json!({ "NOMAD_REGION": true }), false, (false, true)),
        (json!({ "NOMAD_REGION": false, "NOMAD_NAMESPACE": true }), false, (true, false)),
        (json!(null), true, (false, false)),
        (json!({}), true, (false, false)),
        (json!({ "NOMAD_REGION": false }), true, (true, true)),
    ] {
        let mut variables = vec![("NOMAD_REGION", "west"), ("NOMAD_NAMESPACE", "shop")];
        variables.extend(in_terraform_cloud.then_some(("TFC_RUN_ID", "run")));
        let (_, settings) = resolve(json!({ "ignoreEnvVars": hidden }), &variables).unwrap();
        assert_eq!((settings.region.is_some(), settings.namespace.is_some()), want, "{hidden} {in_terraform_cloud}");
    }
}

#[test]
fn the_first_source_of_trust_wins() {
    let (file, directory) = (("NOMAD_CACERT", "ambient"), ("NOMAD_CAPATH", "folder"));
    let cases: [(Value, Variables<'_>, &str); 6] = [
        (json!({ "skipVerify": true, "caFile": "given" }), &[], "SkipVerify"),
        (json!({ "caFile": "given" }), &[file, directory], r#"Authority(File("given"))"#),
        (json!({ "caPem": "given" }), &[file, directory], "Authority(Text("),
        (json!({}), &[file, directory], r#"Authority(File("ambient"))"#),
        (json!({}), &[directory], r#"Directory("folder")"#),
        (json!({}), &[], "System"),
    ];
    for (options, variables, want) in cases {
        let trust = resolve(options, variables).unwrap().1.tls.trust;
        assert!(format!("{trust:?}").starts_with(want), "{trust:?} is not {want}");
    }

    let variables = [("NOMAD_CLIENT_CERT", "ambient"), ("NOMAD_CLIENT_KEY", "ambient")];
    let (_, settings) = resolve(json!({ "certPem": "given", "keyPem": "given" }), &variables).unwrap();
    assert!(matches!(settings.tls.identity, Some((Pem::Text(_), Pem::Text(_)))));
}

#[test]
fn the_timeout_is_a_duration() {
    for (text, millis) in [("90s", 90_000), ("1m30s", 90_000), ("250ms", 250), ("1.5s", 1_500)] {
        let (_, settings) = resolve(json!({}), &[("PULUMI_NOMAD_TIMEOUT", text)]).unwrap();
        assert_eq!(settings.timeout, Duration::from_millis(millis), "{text}");
    }
}

#[test]
fn what_cannot_work_is_refused_with_a_next_step() {
    let cases: [(Value, Variables<'_>, &str); 8] = [
        (json!({ "address": "" }), &[], "no address"),
        (json!({ "certFile": "a" }), &[], "only one of them"),
        (json!({}), &[("NOMAD_CLIENT_KEY", "a")], "only one of them"),
        (json!({}), &[("NOMAD_SKIP_VERIFY", "yes")], "NOMAD_SKIP_VERIFY is neither"),
        (json!({}), &[("PULUMI_NOMAD_TIMEOUT", "30")], "PULUMI_NOMAD_TIMEOUT"),
        (json!({}), &[("PULUMI_NOMAD_TIMEOUT", "0s")], "PULUMI_NOMAD_TIMEOUT"),
        (json!({}), &[("PULUMI_NOMAD_TIMEOUT", "-1s")], "PULUMI_NOMAD_TIMEOUT"),
        (json!({}), &[("PULUMI_NOMAD_TIMEOUT", "25h")], "PULUMI_NOMAD_TIMEOUT"),
    ];
    for (options, variables, want) in cases {
        let message = resolve(options, variables).err().unwrap().to_string();
        assert!(message.contains(want) && message.contains("hint: "), "{message}");
    }
}
