//! A typed job through the plugin: the same plan as for HCL.

use serde_json::{Value, json};

use super::{inputs, server, spec, task};
use crate::support::{Declared, JOB, Op, Plugin, Relay, Slot, State, UNKNOWN, unique};

fn plugin() -> Plugin {
    Plugin::new(server().address())
}

/// Whether a preview shows a change, and what it prints.
fn preview(state: &State, inputs: &Value, ignore: &[&str]) -> (bool, String) {
    let plugin = plugin();
    (plugin.diff(state, inputs, ignore).unwrap().changes, plugin.take_messages())
}

#[test]
fn moving_between_hcl_json_and_spec_writes_nothing() {
    let nomad = server();
    let task =
        |name: &str| format!("task \"{name}\" {{\ndriver = \"exec\"\nconfig {{\nlabels {{ a = \"b\" }}\n}}\n}}\n");
    let group = |name: &str| {
        format!("group \"{name}\" {{\nnetwork {{\nport \"z\" {{}}\nport \"a\" {{}}\n}}\n{}{}}}\n", task("z"), task("a"))
    };
    let forms = |id: &str| {
        let hcl = format!("job \"{id}\" {{\ntype = \"batch\"\n{}{}}}\n", group("z"), group("a"));
        let task = json!({ "driver": "exec", "config": { "labels": { "a": "b" } } });
        let group = json!({ "networks": [{ "ports": { "a": {}, "z": {} } }], "tasks": { "a": task, "z": task } });
        let spec = json!({ "id": id, "type": "batch", "groups": { "a": group, "z": group } });
        [json!({ "jobspec": hcl }), json!({ "spec": spec }), json!({ "jobspec": nomad.parse(&hcl).to_string() })]
    };
    for (first, first_group) in [(0, "z"), (1, "a")] {
        let id = unique("moved");
        let forms = forms(&id);
        let mut state = plugin().create(JOB, "web", &forms[first]).unwrap();
        for next in [1, 0, 0, 1, 2, 1] {
            assert_eq!(preview(&state, &forms[next], &[]), (false, String::new()), "from form {first} to {next}");
            state = plugin().update(&state, &forms[next], &[]).unwrap();
        }

        let mut grown = forms[1].clone();
        grown["spec"]["groups"]["b"] = grown["spec"]["groups"]["a"].clone();
        let state = plugin().update(&state, &grown, &[]).unwrap();
        let live = nomad.job(&id);
        assert_eq!(
            json!([live["Version"], live["TaskGroups"][0]["Name"], live["TaskGroups"][2]["Name"]]),
            json!([1, first_group, "b"])
        );

        // A batch job that Nomad has collected must not run again for a new form.
        let state = plugin().update(&state, &forms[0], &[]).unwrap();
        nomad.delete(&format!("/v1/job/{id}?purge=true"));
        assert!(!preview(&state, &forms[1], &[]).0);
    }
}

#[test]
fn drift_ownership_and_ignore_paths_work_as_for_hcl() {
    let (nomad, id) = (server(), unique("web"));
    let state = plugin().create(JOB, "web", &inputs(&id, &[])).unwrap();
    assert_eq!((&state.outputs["name"], &state.outputs["jobspec"]), (&json!(id), &json!("")));
    let submission = nomad.get(&format!("/v1/job/{id}/submission?version=0"));
    assert!(submission["Source"].as_str().unwrap().contains("\n      kill_timeout = \"20s\"\n"), "{submission}");

    let relay = Relay::to(nomad.address());
    assert!(!Plugin::new(relay.address()).diff(&state, &inputs(&id, &[]), &[]).unwrap().changes);
    assert!(relay.exchanges().iter().all(|exchange| exchange.request.method == "GET"));

    nomad.stamp(&id, "by", "another tool");
    assert_eq!(preview(&state, &inputs(&id, &[]), &[]), (false, String::new()));
    nomad.edit(&id, |job| job["TaskGroups"][0]["Count"] = 7.into());
    let (changes, message) = preview(&state, &inputs(&id, &[]), &[]);
    assert!(
        changes && message.contains("~ taskGroups.web.count: 7 => 3   (changed outside Pulumi in version"),
        "{message}"
    );
    for path in ["taskGroups.web.count", "spec.groups.web.count", "spec.groups.*.count", "spec"] {
        assert_eq!(preview(&state, &inputs(&id, &[]), &[path]), (false, String::new()), "{path}");
    }
    let (changes, message) = preview(&state, &inputs(&id, &[]), &["spec.groups.web.cuont"]);
    assert!(changes && message.contains("spec.groups.web.cuont"), "{message}");

    let edited = inputs(&id, &[("tasks.app.config.image", "app:2".into())]);
    let diff = plugin().diff(&state, &edited, &[]).unwrap().response;
    assert_eq!(Vec::from_iter(diff.detailed_diff.keys()), ["spec.groups.web.tasks.app.config.image"]);
    assert!(diff.detailed_diff.values().all(|change| change.input_diff));
    plugin().update(&state, &edited, &["taskGroups.web.count"]).unwrap();
    let live = nomad.job(&id);
    let kept = json!([task(&live)["Config"]["image"], live["TaskGroups"][0]["Count"], live["Meta"]["by"]]);
    assert_eq!(kept, json!(["app:2", 7, "another tool"]));
}

#[test]
fn the_state_has_a_second_spec_only_after_a_failed_update() {
    let (id, mut slot) = (unique("web"), Slot::default());
    let release = |image: &str, detach: bool| {
        let mut inputs = inputs(&id, &[("tasks.app.config.image", image.into())]);
        inputs["detach"] = detach.into();
        Declared { timeout: 0.03, ..Declared::new(JOB, "web", inputs) }
    };
    let copy = |slot: &Slot| slot.current.as_ref().unwrap().outputs["spec"].clone();
    release("app:1", true).up(&plugin(), &mut slot).success(Op::Create);
    assert_eq!(copy(&slot), Value::Null);

    assert!(release("app:2", false).up(&plugin(), &mut slot).failure.is_some());
    slot.current = plugin().read(slot.current.as_ref().unwrap()).unwrap();
    assert_eq!(copy(&slot), release("app:2", false).inputs["spec"]);

    // The failed update wrote the job, so going back is the program's edit, and no repair of drift.
    release("app:1", true).up(&plugin(), &mut slot).success(Op::Update).assert_says("\"app:2\" => \"app:1\"\n");
    assert_eq!(copy(&slot), Value::Null);
}

#[test]
fn with_one_field_unknown_the_preview_shows_the_rest() {
    let id = unique("web");
    let state = plugin().create(JOB, "web", &inputs(&id, &[])).unwrap();
    let mut edited = inputs(
        &id,
        &[("tasks.app.config.image", "app:2".into()), ("tasks.app.env.DB", UNKNOWN.into()), ("count", UNKNOWN.into())],
    );
    let (changes, message) = preview(&state, &edited, &[]);
    let want = format!(
        "job {id} (namespace default)\n  ~ taskGroups.web.tasks.app.config.image: \"app:1\" => \"app:2\"\n  \
         ~ taskGroups.web.count: [unknown]\n  ~ taskGroups.web.tasks.app.env.DB: [unknown]"
    );
    assert!(changes && message.trim_end().ends_with(&want), "{message}");

    server().stop(&id);
    assert!(preview(&state, &edited, &[]).1.contains("it was stopped, and will be started"));
    edited["spec"]["type"] = "batch".into();
    let mut kept = state.clone();
    kept.outputs["deregisterOnDestroy"] = false.into();
    assert!(plugin().diff(&kept, &edited, &[]).unwrap_err().message.contains("`deregisterOnDestroy: false` forbids"));
    assert!(plugin().diff(&state, &edited, &[]).unwrap().replaces);
    for whole in [json!({ "spec": UNKNOWN }), json!({ "spec": { "id": UNKNOWN } })] {
        let diff = plugin().diff(&state, &whole, &[]).unwrap();
        assert!(diff.changes && !diff.replaces);
    }
}

#[test]
fn check_names_each_fault() {
    let plugin = plugin();
    for (inputs, want) in [
        (
            inputs("web", &[("tasks.app.resources.memroy", 1.into()), ("count", UNKNOWN.into())]),
            "`spec.groups.web.tasks.app.resources.memroy` is not a known property; did you mean `memory`?",
        ),
        (json!({ "spec": {} }), "`spec.id` is required"),
        (json!({ "spec": spec("web"), "jobspec": "job \"web\" {}" }), "has both `spec` and `jobspec`"),
        (json!({ "spec": spec("web"), "hcl2": { "vars": { "a": "b" } } }), "which only a `jobspec` can use"),
        (json!({}), "the job has no `spec`, and its `jobspec` is missing"),
        (json!({ "spec": { "id": "web", "namespace": "dev" }, "namespace": "qa" }), "names the namespace `dev`"),
    ] {
        let message = plugin.check(&State::new(JOB, "web"), &inputs).unwrap_err().message;
        assert!(message.contains(want), "{message}");
    }
    if server().release() < (2, 0) {
        let too_new = inputs(&unique("web"), &[("maxRunDuration", "1h".into())]);
        let message = plugin.create(JOB, "web", &too_new).unwrap_err().message;
        assert!(
            message.contains("invalid `spec`: Unsupported argument; An argument named \"max_run_duration\""),
            "{message}"
        );
    }
}
