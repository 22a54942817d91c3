//! Fields that the program leaves to others.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{autoscaled, count, image, set_image, web};
use crate::support::{Agent, Stack, job, sleeper, unique};

#[test]
fn a_count_change_replaces_no_allocation_that_a_release_tool_started() {
    let (nomad, id) = (Agent::shared_with_client(), unique("web"));
    let stack = Stack::new(nomad.address());
    let deploy = |text: &str| stack.resources(json!({ "web": job(text).ignore(&["meta.release"]) })).up();
    deploy(&sleeper(&id));
    nomad.wait_for_running(&id, 1);
    nomad.stamp(&id, "release", "1767225600");
    let released = nomad.wait_for_running(&id, 1);

    let run = deploy(&sleeper(&id).replace("count = 1", "count = 2")).assert_changes(&[("web", "update")]);
    assert_snapshot!(run.messages("web"));
    assert!(nomad.wait_for_running(&id, 2).contains(&released[0]));
    assert_eq!(nomad.job(&id)["Meta"]["release"], "1767225600");
    stack.assert_no_changes();
    nomad.stop(&id);
}

#[test]
fn every_spelling_is_no_drift_and_outlasts_an_update() {
    const SPELLINGS: [(&str, &str); 7] = [
        ("meta.release", "/Meta/release"),
        ("taskGroups[*].count", "/TaskGroups/0/Count"),
        ("task_groups.*.count", "/TaskGroups/0/Count"),
        ("taskGroups[0].count", "/TaskGroups/0/Count"),
        ("taskGroups.web.tasks.app.config.image", "/TaskGroups/0/Tasks/0/Config/image"),
        ("taskGroups.web.tasks[0].resources.memory_mb", "/TaskGroups/0/Tasks/0/Resources/MemoryMB"),
        (r#"taskGroups["db.1"].meta["a.b"]"#, "/TaskGroups/1/Meta/a.b"),
    ];
    let nomad = Agent::shared();
    let ids = SPELLINGS.map(|_| unique("web"));
    let stack = Stack::new(nomad.address());
    let program = |priority: u32, ignores: bool| {
        let resources = ids.iter().zip(SPELLINGS).map(|(id, (path, _))| {
            let db = "group \"db.1\" {\nmeta = { \"a.b\" = \"1\" }\ntask \"db\" {\ndriver = \"exec\"\n}\n}";
            let text = web(id).replace("\n}\n", &format!("\npriority = {priority}\n{db}\n}}\n"));
            (id, json!(job(&text).ignore(Vec::from_iter(ignores.then_some(path)).as_slice())))
        });
        stack.resources(resources.collect())
    };
    let all_updated: Vec<_> = ids.iter().map(|id| (id.as_str(), "update")).collect();
    let values = || -> Vec<Value> {
        ids.iter().zip(SPELLINGS).map(|(id, (_, at))| nomad.job(id).pointer(at).unwrap().clone()).collect()
    };

    program(50, true).up();
    let programs = values();
    for (id, (_, at)) in ids.iter().zip(SPELLINGS) {
        nomad.edit(id, |job| {
            let value = job.pointer_mut(at).unwrap();
            *value = if value.is_number() { json!(77) } else { json!("outside") };
        });
    }
    let outside = values();
    stack.assert_no_changes().assert_silent_on("warning");

    program(60, true).up().assert_changes(&all_updated).assert_silent_on("changed outside");
    assert!(ids.iter().all(|id| nomad.job(id)["Priority"] == 60));
    assert_eq!(values(), outside);

    program(60, false).up().assert_changes(&all_updated);
    assert_eq!(values(), programs, "without the path it is drift");
    stack.assert_no_changes();
}

#[test]
fn autoscaled_counts_stamps_and_random_values_need_no_option() {
    let nomad = Agent::shared();
    let ids @ [scaled, unstated, preserved, random] = &["scaled", "unstated", "preserved", "random"].map(unique);
    let stack = Stack::new(nomad.address());
    let deploy = |edit: &dyn Fn(String) -> String| {
        stack.resources(json!({
            "scaled": job(&edit(autoscaled(scaled))),
            "unstated": job(&edit(autoscaled(unstated).replace("count = 3", ""))),
            "preserved": job(&edit(web(preserved))).set("preserveCounts", true),
            "random": job(&edit(web(random).replace("\"one\"", "\"run-${uuidv4()}\""))),
        }));
        stack.up()
    };
    let counts = || [scaled, unstated, preserved].map(|id| count(&nomad.job(id)).clone());
    deploy(&|text| text);
    let first_draw = nomad.job(random)["Meta"]["release"].clone();
    for id in [scaled, unstated, preserved] {
        nomad.scale(id, "web", 7);
    }
    for id in ids {
        nomad.edit(id, |job| job["TaskGroups"][0]["Tasks"][0]["Meta"] = json!({ "stamp": "now" }));
    }
    nomad.edit(random, |job| set_image(job, "by-hand"));

    deploy(&|text| format!("# A comment.\n{text}")).assert_changes(&[("random", "update")]);
    assert_eq!(nomad.job(random)["Meta"]["release"], first_draw, "a repair draws nothing anew");

    let edit = |text: String| text.replace("app:1", "app:2").replace("min = 1", "min = 2");
    deploy(&edit);
    assert_eq!(counts(), [7, 7, 7]);
    assert_ne!(nomad.job(random)["Meta"]["release"], first_draw);
    for live in ids.iter().map(|id| nomad.job(id)) {
        assert_eq!(
            (image(&live), &live["TaskGroups"][0]["Tasks"][0]["Meta"]["stamp"]),
            (&json!("app:2"), &json!("now"))
        );
    }

    let run = deploy(&|text| edit(text).replace("count = 3", "count = 4").replace("max = 100000", "max = 5"));
    assert_eq!(counts(), [4, 5, 7], "an edited count wins, and a kept one stays within bounds");
    assert!(run.messages("preserved").contains("will not be deployed"), "{run}");
    stack.assert_no_changes();
}

#[test]
fn warns_of_faulty_paths_held_back_edits_and_lost_values() {
    let nomad = Agent::shared();
    let [typos, edited, gone] = ["typos", "edited", "gone"].map(unique);
    let stack = Stack::new(nomad.address());
    let program = |release: &str| {
        stack.resources(json!({
            "typos": job(&web(&typos)).ignore(&["taskGroups[web].count", "taskGroup.web.cuont", "status", "detach"]),
            "edited": job(&web(&edited).replace("one", release)).ignore(&["meta.release"]),
            "gone": job(&web(&gone)).ignore(&["taskGroups.web.count"]),
        }))
    };
    program("one").up();
    nomad.purge(&gone);
    let run = program("two").up().assert_changes(&[("gone", "update")]);
    assert_snapshot!(["typos", "edited", "gone"].map(|name| run.messages(name)).join("\n"));
    assert_eq!(nomad.job(&edited)["Meta"]["release"], "one");

    // The edit is in the state by now, and must still go out once the path does.
    stack.resources(json!({ "edited": job(&web(&edited).replace("one", "two")) })).up();
    assert_eq!(nomad.job(&edited)["Meta"]["release"], "two");
}
