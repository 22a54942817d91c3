//! A job lives in the namespace that its jobspec names.

use serde_json::json;

use crate::support::{Agent, JOB, NAMESPACE, Plugin, Stack, State, job, resource, secret, sleeper, unique};

const VARIABLES: &str = r#"
variable "namespace" { type = string }
variable "datacenters" { type = list(string) }
"#;

#[test]
fn jobs_keep_to_their_namespaces() {
    let nomad = Agent::shared();
    let (id, old, new, other) = (unique("web"), unique("old"), unique("new"), unique("other"));
    let with = |lines: &str| sleeper(&id).replacen("{\n", &format!("{{\n{lines}\n"), 1);
    let homes = [nomad.create_namespace(&old), nomad.in_namespace(&new)];

    // Strangers with the same ID, in `default` and where NOMAD_NAMESPACE points.
    let elsewhere = [nomad.in_namespace("default"), nomad.create_namespace(&other)];
    for namespace in &elsewhere {
        namespace.register(&with("priority = 10"));
    }
    let strangers = || elsewhere.each_ref().map(|namespace| namespace.job(&id)["JobModifyIndex"].take());
    let untouched = strangers();

    let stack = Stack::new(nomad.address());
    let declare = |release: &str| {
        let with = |lines: &str| with(lines).replace("\"one\"", &format!("{release:?}"));
        let by_variables = with("namespace = var.namespace\ndatacenters = var.datacenters") + VARIABLES;
        stack.resources(json!({
            "team": resource(NAMESPACE, json!({ "name": new })),
            "in-text": job(&with(&format!("namespace = {old:?}"))),
            "by-variable": job(&by_variables).vars(json!({ "namespace": "${team.name}", "datacenters": r#"["rack"]"# })),
        }));
    };
    let jobs = |op| [("in-text", op), ("by-variable", op)];

    stack.env("NOMAD_NAMESPACE", &other);
    declare("one");
    let created = [&jobs("create")[..], &[("team", "create")]].concat();
    stack.preview().assert_changes(&created);
    assert_eq!(nomad.try_get(&format!("/v1/namespace/{new}")), None);
    stack.up().assert_changes(&created);
    assert_eq!(homes[1].job(&id)["Datacenters"], json!(["rack"]));
    assert_eq!(stack.state("in-text")["outputs"]["namespace"], old);
    assert_eq!(stack.state("by-variable")["outputs"]["namespace"], new);

    stack.env("NOMAD_NAMESPACE", "default");
    stack.try_refresh(&["--expect-no-changes"]).success();
    declare("two");
    stack.up().assert_changes(&jobs("update"));
    assert_eq!(homes.each_ref().map(|home| home.job(&id)["Meta"]["release"].take()), ["two", "two"]);
    stack.assert_no_changes();

    stack.destroy();
    assert_eq!(homes[0].job(&id)["Stop"], true);
    assert_eq!(nomad.try_get(&format!("/v1/namespace/{new}")), None);
    assert_eq!(strangers(), untouched);
}

#[test]
fn a_job_that_does_not_land_in_nomad_namespace_draws_a_warning() {
    let named = |namespace: &str| sleeper("web").replacen('{', &format!("{{\n  namespace = {namespace:?}"), 1);
    let plain = json!({ "jobspec": sleeper("web") });
    for (variable, is_hidden, inputs, place) in [
        ("shop", false, plain.clone(), Some("namespace `default`")),
        ("shop", false, json!({ "jobspec": named("ops") }), Some("namespace `ops`")),
        ("shop", false, json!({ "jobspec": secret(named("ops")) }), Some("another namespace")),
        ("shop", false, json!({ "jobspec": named("shop") }), None),
        ("shop", false, json!({ "jobspec": sleeper("web"), "namespace": "shop" }), None),
        ("shop", true, plain.clone(), None),
        ("default", false, plain.clone(), None),
        ("*", false, plain.clone(), None),
    ] {
        let config = json!({ "address": Agent::shared().address(), "ignoreEnvVars": { "NOMAD_NAMESPACE": is_hidden } });
        let plugin = Plugin::prepared(&config, |command| {
            command.env("NOMAD_NAMESPACE", variable);
        });
        for name in ["first", "second"] {
            plugin.check(&State::new(JOB, name), &inputs).unwrap();
        }
        let warnings: Vec<_> =
            plugin.take_logs().iter().map(|log| log.message.lines().next().unwrap().to_owned()).collect();
        let want = place
            .map(|place| format!("NOMAD_NAMESPACE is `shop`, but it places no job here: this one goes into {place}"));
        assert_eq!(warnings, want.as_slice(), "{variable}: {inputs}");
    }
}
