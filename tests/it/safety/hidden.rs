//! What the engine doesn't tell a provider. Each case has its line in `docs/concepts/lifecycle.md`.

use serde_json::json;

use super::*;
use crate::support::{Agent, JOB, Stack};

#[test]
fn a_rename_under_target_and_one_with_ignored_drift() {
    let nomad = Agent::shared();
    let (stack, [both, only_new, only_old, drifted]) = (Stack::new(nomad.address()), [(); 4].map(|()| service()));
    let program = |age: &str| {
        json!({
            format!("both-{age}"): both.resource(),
            format!("only-new-{age}"): only_new.resource(),
            format!("only-old-{age}"): only_old.resource(),
            format!("drifted-{age}"): drifted.resource().ignore(&["priority"]),
        })
    };
    stack.resources(program("old")).up();
    let targets = ["both-old", "both-new", "only-new-new", "only-old-old"].map(|name| urn(JOB, name));
    stack
        .resources(program("new"))
        .try_up(&targets.iter().flat_map(|urn| ["--target", urn]).collect::<Vec<_>>())
        .success();
    assert!(is_untouched(nomad, &both) && is_untouched(nomad, &only_new));
    assert!(
        is_stopped(nomad, &only_old),
        "the engine now tells of untargeted resources; rewrite docs/concepts/lifecycle.md"
    );

    // Create gets no `ignoreChanges`, so it can't tell this difference from someone else's job.
    nomad.edit(&drifted.id, |job| job["Priority"] = 70.into());
    stack.try_up(&["--continue-on-error"]).failure().assert_says("alias");
    let mut aliased = program("new");
    aliased["drifted-new"]["options"]["aliases"] = json!([urn(JOB, "drifted-old")]);
    stack.resources(aliased).up();
    assert_eq!((nomad.version(&drifted.id), &nomad.job(&drifted.id)["Priority"]), (1, &json!(70)));
    assert!(is_untouched(nomad, &only_new) && !is_stopped(nomad, &only_old));
}

/// The YAML host has no `replacementTrigger` or `replaceWith`.
const PROGRAM: &str = r#"
import json, os
import pulumi, pulumi_nomad as nomad

specs, round = json.load(open("jobs.json")), os.environ["ROUND"]

def job(name, **options):
    return nomad.Job(name, jobspec=specs[name], opts=pulumi.ResourceOptions(**options))

triggered = job("triggered", replacement_trigger=round)
job("follower", replace_with=[triggered])
job("tied", deleted_with=triggered)
restarted = job("restarted", replacement_trigger=round, delete_before_replace=True)
job("restarted-follower", replace_with=[restarted])
if round == "1":
    job("left", deleted_with=job("dropped"))
"#;

#[test]
fn a_replacement_without_a_diff_stops_a_job_only_if_it_deletes_first() {
    let nomad = Agent::shared();
    let stack = Stack::python(json!({ "nomad:address": nomad.address() }));
    // A restart, a stop and a start are a version each.
    let jobs = [
        ("triggered", 1),
        ("follower", 1),
        ("tied", 1),
        ("restarted", 2),
        ("restarted-follower", 2),
        ("dropped", 1),
        ("left", 0),
    ];
    let scripts = jobs.map(|(name, _)| (name, service()));
    let specs: serde_json::Value = scripts.iter().map(|(name, script)| (*name, script.hcl())).collect();
    stack.write("jobs.json", specs.to_string());
    stack.write("__main__.py", PROGRAM);
    stack.env("ROUND", "1").up();
    let run = stack.env("ROUND", "2").up();
    assert_eq!(scripts.each_ref().map(|(name, script)| (*name, nomad.version(&script.id))), jobs, "{run}");
    for name in ["triggered", "follower", "tied"] {
        assert!(run.ops(name).contains(&"replace".to_owned()), "{name}: {run}");
    }
}
