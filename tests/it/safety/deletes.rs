//! Deletes in a run that goes on after a failure, and the guard without a temporary folder.

use serde_json::{Value, json};

use super::*;
use crate::{
    resources::{VARIABLE, with},
    support::{Agent, JOB, NAMESPACE, NO_RESCHEDULE, Plugin, Stack, Stage, State, UNKNOWN, provider, resource, unique},
};

const GO_ON: [&str; 1] = ["--continue-on-error"];

#[test]
fn a_rename_that_is_skipped_keeps_its_object_and_its_state() {
    let nomad = Agent::shared();
    let (stack, script, dropped, name) = (Stack::new(nomad.address()), service(), service(), unique("kept"));
    let objects = [
        ("job", script.resource()),
        ("variable", resource(VARIABLE, json!({ "path": name, "items": { "key": "value" } }))),
        ("namespace", resource(NAMESPACE, json!({ "name": name }))),
    ];
    let named = |age: &str, dress: &dyn Fn(Resource) -> Resource| -> Value {
        objects.iter().map(|(kind, object)| (format!("{age}-{kind}"), json!(dress(object.clone())))).collect()
    };
    let indexes = || ["var", "namespace"].map(|route| nomad.get(&format!("/v1/{route}/{name}"))["CreateIndex"].take());
    let (apart, emigrant) = (provider(json!({ "address": Agent::shared_with_client().address() })), service().count(0));
    let mut program = named("old", &|it| it);
    (program["dropped"], program["old-emigrant"]) = (json!(dropped.resource()), json!(emigrant.resource()));
    stack.resources(program).up();
    let before = indexes();

    let mut program = named("new", &|it| after("doomed", it));
    (program["doomed"], program["apart"]) = (json!(doomed()), json!(apart));
    program["new-emigrant"] = json!(after("doomed", emigrant.resource().provider("apart")));
    let run = stack.resources(program.clone()).try_up(&GO_ON).failure();
    assert!(is_untouched(nomad, &script) && is_untouched(nomad, &emigrant) && is_stopped(nomad, &dropped), "{run}");
    assert!(run.messages("old-job").contains("the delete is put off, because resource `new-job`"), "{run}");
    assert_eq!(stack.state("old-job")["id"], script.id);

    program["doomed"] = json!(service().resource());
    stack.resources(program).try_up(&GO_ON).success();
    assert!(is_untouched(nomad, &script) && is_stopped(nomad, &emigrant));
    assert_eq!((indexes(), stack.state("old-job")), (before, Value::Null));
}

/// The fault is the engine's, and a provider is not told what depends on what. The manual has the way out.
#[test]
fn a_state_that_the_engine_broke_in_a_rename_is_repaired_with_nothing_lost() {
    let nomad = Agent::shared();
    let (stack, script, name) = (Stack::new(nomad.address()), service(), unique("kept"));
    let namespace = resource(NAMESPACE, json!({ "name": name }));
    let created = || nomad.get(&format!("/v1/namespace/{name}"))["CreateIndex"].take();
    stack.resources(json!({ "old": namespace, "web": after("old", script.resource()) })).up();
    let before = created();

    let web = script.resource().option("dependsOn", ["${new}", "${doomed}"]);
    stack.resources(json!({ "new": namespace, "doomed": doomed(), "web": web })).try_up(&GO_ON).failure();
    stack.resources(json!({ "new": namespace, "web": after("new", script.resource()) }));
    stack.try_up(&[]).failure().assert_says("snapshot integrity error");

    stack.pulumi(&["state", "repair", "--yes"]).success();
    stack.up().assert_changes(&[]);
    assert!(is_untouched(nomad, &script) && created() == before);
}

/// Older CLIs check a resource and then skip it. Newer ones ask for the preview of its Create instead.
#[test]
fn a_resource_that_was_checked_and_never_created_keeps_its_object() {
    let nomad = Agent::shared();
    let (creator, script, name) = (Plugin::new(nomad.address()), service(), unique("kept"));
    let unrelated = creator.create(NAMESPACE, "unrelated", &json!({ "name": unique("dropped") })).unwrap();
    let plugin = Plugin::new(nomad.address());
    for (token, inputs) in [(JOB, json!({ "jobspec": script.hcl() })), (NAMESPACE, json!({ "name": name }))] {
        let old = creator.create(token, "old", &inputs).unwrap();
        plugin.check(&State::new(token, "new"), &inputs).unwrap();
        let message = plugin.delete(&old).unwrap_err().message;
        assert!(message.contains("resource `new` has failed or was skipped"), "{message}");
    }
    plugin.delete(&unrelated).unwrap();

    // An input that the failed dependency was to give could name any object of the type.
    for (token, inputs, unknown) in [
        (JOB, json!({ "jobspec": script.hcl() }), "jobspec"),
        (VARIABLE, json!({ "path": name, "namespace": name, "items": { "key": "value" } }), "namespace"),
    ] {
        let (old, plugin) = (creator.create(token, "old", &inputs).unwrap(), Plugin::new(nomad.address()));
        plugin.preview_skipped(token, "new", &with(&inputs, json!({ unknown: UNKNOWN })));
        let message = plugin.delete(&old).unwrap_err().message;
        assert!(message.contains("resource `new` has failed or was skipped"), "{message}");
    }
    assert!(is_untouched(nomad, &script));
    assert_eq!([&name, &unrelated.id].map(|it| nomad.try_get(&format!("/v1/namespace/{it}")).is_some()), [true, false]);
}

#[test]
fn an_old_job_runs_until_its_successor_is_healthy() {
    let nomad = Agent::shared_with_client();
    let (stack, stage, old) = (Stack::new(nomad.address()), Stage::empty(), service().count(0));
    let new = service().after(&stage.fail_until_fixed()).in_group(NO_RESCHEDULE);
    stack.resources(json!({ "web": old.awaited() })).up();

    // First as the end of the replacement, and then as a delete that is left over from an earlier run.
    stack.resources(json!({ "web": new.awaited() }));
    for _ in 0..2 {
        let run = stack.try_up(&GO_ON).failure();
        assert!(is_untouched(nomad, &old), "{run}");
    }
    stage.fix();
    stack.try_up(&GO_ON).success();
    assert!(is_stopped(nomad, &old) && !is_stopped(nomad, &new));
    nomad.stop(&new.id);
}

#[test]
fn the_guard_needs_no_temporary_folder() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), service());
    // Nobody can make a folder in a file, not even root.
    let unwritable = stack.write("file", "").join("tmp");
    stack.env("TMPDIR", unwritable.to_str().unwrap());
    let on = |name: &str| {
        let at_nomad = provider(json!({ "address": nomad.address() }));
        json!({ name: at_nomad, format!("web-on-{name}"): script.resource().provider(name) })
    };
    stack.resources(on("first")).up();
    let run = stack.resources(on("second")).up();
    assert!(is_untouched(nomad, &script), "{run}");
    stack.pulumi(&["destroy", "--yes", "--skip-preview", "--run-program"]).success();
    assert!(is_stopped(nomad, &script));

    // With nowhere to meet, a process takes on no resource, and can still delete.
    let state = Plugin::new(nomad.address()).create(JOB, "web", &json!({ "jobspec": script.hcl() })).unwrap();
    let homeless = Plugin::prepared(&json!({ "address": nomad.address() }), |command| {
        command.env("TMPDIR", &unwritable).env("PULUMI_HOME", &unwritable);
    });
    let message = homeless.check(&State::new(NAMESPACE, "new"), &json!({})).unwrap_err().message;
    assert!(message.contains("point TMPDIR or PULUMI_HOME"), "{message}");
    homeless.delete(&state).unwrap();
    assert!(is_stopped(nomad, &script));
}
