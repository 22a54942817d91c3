//! `pulumi preview --save-plan`, another writer, and `pulumi up --plan`.

use std::fs;

use super::*;
use crate::{
    resources::VARIABLE,
    support::{Agent, JOB, NAMESPACE, Plugin, Run, Stack, State, UNKNOWN, job, resource, unique},
};

fn planning_stack(nomad: &Api) -> Stack {
    let stack = Stack::new(nomad.address());
    stack.env("PULUMI_EXPERIMENTAL", "true");
    stack
}

fn save(stack: &Stack, flags: &[&str]) -> Run {
    stack.try_preview(&[&["--save-plan", "plan.json"], flags].concat()).success()
}

fn apply(stack: &Stack, flags: &[&str]) -> Run {
    stack.try_up(&[&["--plan", "plan.json"], flags].concat())
}

#[test]
fn a_job_is_written_only_as_its_reviewer_saw_it() {
    let (nomad, id) = (Agent::shared(), unique("planned"));
    let stack = planning_stack(nomad);
    let text = format!("variable \"tag\" {{}}\n{}", web(&id, r#""app:${var.tag}""#));
    let web = job(&text).set("hcl2", json!({ "varFiles": ["prod.vars"] }));
    let release = |tag: u32| stack.write("prod.vars", format!("tag = \"{tag}\""));
    let refused = |why: &str| {
        let version = nomad.version(&id);
        apply(&stack, &[]).failure().assert_says("::web violates plan").assert_says(why);
        assert_eq!(nomad.version(&id), version);
    };
    release(1);
    stack.resources(json!({ "web": web })).up();

    release(2);
    save(&stack, &[]);
    release(3);
    refused("prod.vars");
    release(2);
    set_level(nomad, &id, "hotfix");
    refused("taskGroups.web.tasks.app.env.LEVEL");

    save(&stack, &[]).assert_says(r#"env.LEVEL: "hotfix" => "info"   (changed outside Pulumi in version 1, "#);
    for level in ["second hotfix", "info"] {
        set_level(nomad, &id, level);
        refused("changedOutsidePulumi");
    }
    set_level(nomad, &id, "hotfix");
    nomad.stamp(&id, "deployed-by", "ci");
    nomad.scale(&id, "web", 7);
    apply(&stack, &[]).success().assert_changes(&[("web", "update")]);
    let (live, app) = (nomad.job(&id), task(nomad, &id));
    assert_eq!([&app["Env"]["LEVEL"], &app["Config"]["image"], &live["Meta"]["deployed-by"]], ["info", "app:2", "ci"]);
    assert_eq!(live["TaskGroups"][0]["Count"], 7);
}

#[test]
fn an_ignored_field_spoils_no_plan_and_is_guarded_once_it_is_not_ignored() {
    let (nomad, id) = (Agent::shared(), unique("ignoring"));
    let stack = planning_stack(nomad);
    let release = |tag: u32, ignore: &[&str]| {
        stack.resources(json!({ "web": job(&web(&id, &format!("\"app:{tag}\""))).ignore(ignore) }))
    };
    let ignored = ["taskGroups.web.tasks.app.env"];
    release(1, &ignored).up();
    release(2, &ignored).up();

    save(release(3, &ignored), &[]);
    set_level(nomad, &id, "debug");
    apply(&stack, &[]).success();

    save(release(4, &[]), &[]);
    set_level(nomad, &id, "hotfix");
    apply(&stack, &[]).failure().assert_says("no saved plan could be held against: taskGroups.web.tasks.app.env.LEVEL");
    assert_eq!(task(nomad, &id)["Env"]["LEVEL"], "hotfix");
    save(&stack, &[]).assert_says(r#""hotfix" => "info""#);
    apply(&stack, &[]).success();
    assert_eq!([&task(nomad, &id)["Env"]["LEVEL"], &task(nomad, &id)["Config"]["image"]], ["info", "app:4"]);
}

#[test]
fn other_objects_go_by_the_same_rule_with_and_without_a_refresh() {
    let (nomad, name) = (Agent::shared(), unique("planned"));
    let stack = planning_stack(nomad);
    let release = |tag: &str| {
        stack.resources(json!({
            "space": resource(NAMESPACE, json!({ "name": name, "description": "ours" })),
            "secrets": resource(VARIABLE, json!({ "path": name, "items": { "password": "hunter2", "tag": tag } })),
        }))
    };
    let describe = |text: &str| nomad.put("/v1/namespace", json!({ "Name": name, "Description": text }));
    release("one").up();

    for (flags, tag) in [(&[][..], "two"), (&["--refresh"], "three")] {
        describe("theirs");
        set_item(nomad, &name, "password", &format!("rotated-{tag}"));
        save(release(tag), flags);
        let plan = fs::read_to_string(stack.dir().join("plan.json")).unwrap();
        assert!(plan.contains("items.password") && !plan.contains("hunter2") && !plan.contains("rotated"), "{plan}");

        set_item(nomad, &name, "password", "rotated-twice");
        apply(&stack, flags).failure().assert_says("::secrets violates plan").assert_silent_on("rotated");
        assert_eq!(nomad.get(&format!("/v1/var/{name}"))["Items"]["password"], "rotated-twice");

        set_item(nomad, &name, "password", &format!("rotated-{tag}"));
        // The failed run may have repaired the namespace, so its part of the plan is made again.
        save(&stack, flags);
        set_item(nomad, &name, "theirs", "kept");
        apply(&stack, flags).success();
        let items = json!({ "password": "hunter2", "tag": tag, "theirs": "kept" });
        assert_eq!(nomad.get(&format!("/v1/var/{name}"))["Items"], items);
        assert_eq!(nomad.get(&format!("/v1/namespace/{name}"))["Description"], "ours");
    }
}

#[test]
fn an_unknown_variable_does_not_let_a_plan_accept_any_file() {
    let (nomad, id, folder) = (Agent::shared(), unique("unknown"), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("image"), "app:1").unwrap();
    let plugin = Plugin::new(nomad.address());
    let files_read = |path: &str, name: &str| {
        let text = format!("variable \"name\" {{}}\n{}", web(&id, &format!("file({path})")));
        let hcl2 = json!({ "allowFs": true, "baseDir": folder.path(), "vars": { "name": name } });
        plugin.check(&State::new(JOB, "web"), &json!({ "jobspec": text, "hcl2": hcl2 })).unwrap()["filesRead"].take()
    };
    let known = files_read("\"image\"", "image");
    assert!(known.as_str().unwrap().starts_with("file(\"image\") (digest "), "{known}");
    assert_eq!([files_read("\"image\"", UNKNOWN), files_read("var.name", "image")], [known.clone(), known.clone()]);
    assert!(![known, UNKNOWN.into()].contains(&files_read("var.name", UNKNOWN)));
}

/// The engine refuses a plan whenever `changedOutsidePulumi` differs from what it was, as the tests above show.
#[test]
fn a_plan_covers_what_its_own_edit_would_take_over_move_or_purge() {
    let (nomad, [id, path, taken]) = (Agent::shared(), ["taking", "moving", "taken"].map(unique));
    let plugin =
        || Plugin::prepared(&json!({ "address": nomad.address() }), |it| _ = it.env("PULUMI_EXPERIMENTAL", "1"));
    let fields =
        |state: &State, inputs: Value| plugin().check(state, &inputs).unwrap()["changedOutsidePulumi"]["fields"].take();

    let text = web(&id, "\"app:1\"");
    let state = plugin().create(JOB, "web", &json!({ "jobspec": text })).unwrap();
    nomad.stamp(&id, "team", "theirs");
    nomad.scale(&id, "web", 8);
    assert_eq!(fields(&state, json!({ "jobspec": text.replace("app:1", "app:2") })), Value::Null);
    let edited = text.replace("count = 2", "count = 3").replace("  group", "meta { team = \"ours\" }\ngroup");
    assert_eq!(fields(&state, json!({ "jobspec": edited })), "meta.team, taskGroups.web.count");

    let variable = |path: &str, b: &str| json!({ "path": path, "items": { "a": "1", "b": b } });
    let state = plugin().create(VARIABLE, "it", &variable(&path, "1")).unwrap();
    let state = plugin().update(&state, &variable(&path, "2"), &["modifyIndex"]).unwrap();
    set_item(nomad, &path, "a", "hotfix");
    let found = [variable(&path, "2"), variable(&path, "3"), variable("elsewhere", "2")].map(|it| fields(&state, it));
    assert_eq!(json!(found), json!([null, "items.a", "items.a"]));

    let new = || fields(&State::new(JOB, "new"), json!({ "jobspec": web(&taken, "\"app:1\"") }));
    assert_eq!(new(), Value::Null);
    nomad.register(&web(&taken, "\"theirs\"").replace("update { max_parallel = 0 }", "type = \"batch\""));
    nomad.stop(&taken);
    assert_eq!(new(), "a job that is over has this ID");
}
