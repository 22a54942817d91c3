//! The provider option `onDrift`, and when a change came.

use super::*;
use crate::{
    resources::VARIABLE,
    support::{Agent, Declared, JOB, Op, Plugin, Relay, Slot, Stack, job, resource, unique},
};

#[test]
fn fail_stops_at_what_has_drifted_and_lets_the_rest_through() {
    let (nomad, [drifted, clean, path]) = (Agent::shared(), ["drifted", "clean", "settings"].map(unique));
    let stack = Stack::new(nomad.address());
    let release = |image: &str| {
        stack.resources(json!({
            "drifted": job(&web(&drifted, image)),
            "clean": job(&web(&clean, image)),
            "settings": resource(VARIABLE, json!({ "path": path, "items": { "mode": "ours" } })),
        }))
    };
    release("\"app:1\"").env("PULUMI_NOMAD_ON_DRIFT", "fail").up();
    set_level(nomad, &drifted, "hotfix");
    set_item(nomad, &path, "mode", "theirs");
    nomad.scale(&clean, "web", 5);

    let undoes = "`onDrift` is `fail`, and this would undo a change made outside Pulumi: ";
    release("\"app:2\"").try_preview(&[]).failure().assert_says(undoes);
    // The refresh copies the variable's live value into the state, where it must not pass for the program's.
    let run = stack.try_up(&["--refresh", "--continue-on-error"]).failure();
    assert!(run.messages("drifted").contains(&format!("{undoes}taskGroups.web.tasks.app.env.LEVEL")), "{run}");
    assert!(run.messages("settings").contains(&format!("{undoes}items.mode")), "{run}");
    assert_eq!([&drifted, &clean].map(|id| task(nomad, id)["Config"]["image"].take()), ["app:1", "app:2"]);
    assert_eq!(nomad.get(&format!("/v1/var/{path}"))["Items"]["mode"], "theirs");

    stack.destroy();
    assert_eq!((&nomad.job(&drifted)["Stop"], nomad.try_get(&format!("/v1/var/{path}"))), (&true.into(), None));
}

#[test]
fn drift_is_told_from_an_edit_to_a_file_and_dated_with_one_request() {
    let (nomad, id, folder) = (Agent::shared(), unique("dated"), tempfile::tempdir().unwrap());
    let (relay, mut slot) = (Relay::to(nomad.address()), Slot::default());
    let release = |image: &str| std::fs::write(folder.path().join("image"), image).unwrap();
    let hcl2 = json!({ "allowFs": true, "baseDir": folder.path() });
    let declared = Declared::new(JOB, "web", json!({ "jobspec": web(&id, "file(\"image\")"), "hcl2": hcl2 }));
    let failing = || Plugin::with_config(&json!({ "address": relay.address(), "onDrift": "fail" }));
    let histories = || relay.take().iter().filter(|it| it.request.path.ends_with("/versions")).count();
    release("app:1");
    declared.up(&failing(), &mut slot).success(Op::Create);

    release("app:2");
    nomad.stamp(&id, "by", "ci");
    histories();
    declared.preview(&failing(), &slot).success(Op::Update).assert_says("\"app:1\" => \"app:2\"\n");
    assert_eq!(histories(), 0);

    set_level(nomad, &id, "hotfix");
    nomad.scale(&id, "web", 3);
    let preview = declared.preview(&failing(), &slot).failure("Pulumi: taskGroups.web.tasks.app.env.LEVEL\n");
    preview.assert_says("\"info\"   (changed outside Pulumi in version 2, ").assert_says(" ago)");
    assert_eq!(histories(), 1);

    (4..9).for_each(|count| nomad.scale(&id, "web", count));
    declared.preview(&Plugin::new(relay.address()), &slot).success(Op::Update).assert_says("in version 3 or earlier, ");
}

#[test]
fn fail_holds_after_an_import_and_a_failed_release_and_names_no_input() {
    let (nomad, folder) = (Agent::shared(), tempfile::tempdir().unwrap());
    let failing = || Plugin::with_config(&json!({ "address": nomad.address(), "onDrift": "fail" }));
    let refuses = |id: &str, declared: &Declared, slot: &mut Slot| {
        set_level(nomad, id, "hotfix");
        // `replaceOnChanges` would make a replacement of any input that Diff names, and that begins with a delete.
        let diff = failing().diff(slot.current.as_ref().unwrap(), &declared.inputs, &[]).unwrap();
        assert!(diff.changes && diff.response.detailed_diff.is_empty(), "{diff:?}");
        declared.up(&failing(), slot).failure("outside Pulumi: taskGroups.web.tasks.app.env.LEVEL\n");
        assert_eq!(task(nomad, id)["Env"]["LEVEL"], "hotfix");
    };

    let id = unique("imported");
    nomad.register(&web(&id, "\"app:1\""));
    let mut slot = Slot { current: failing().import(JOB, "web", &id).unwrap(), ..Slot::default() };
    refuses(&id, &Declared::new(JOB, "web", json!({ "jobspec": web(&id, "\"app:2\"") })), &mut slot);

    let (id, mut slot) = (unique("failed"), Slot::default());
    let release = |image: &str, detach: bool| {
        std::fs::write(folder.path().join("image"), image).unwrap();
        let hcl2 = json!({ "allowFs": true, "baseDir": folder.path() });
        let inputs = json!({ "jobspec": web(&id, "file(\"image\")"), "hcl2": hcl2, "detach": detach });
        Declared { timeout: 0.03, ..Declared::new(JOB, "web", inputs) }
    };
    release("app:1", true).up(&failing(), &mut slot).success(Op::Create);
    assert!(release("app:2", false).up(&failing(), &mut slot).failure.is_some());
    let edit = failing().diff(slot.current.as_ref().unwrap(), &release("app:3", false).inputs, &[]).unwrap();
    assert_eq!(edit.response.diffs, ["files"]);
    refuses(&id, &release("app:3", false), &mut slot);
}

#[test]
fn a_trigger_alone_keeps_what_the_program_tolerates() {
    let (nomad, id, mut slot) = (Agent::shared(), unique("tolerant"), Slot::default());
    let declared = |trigger: u32| {
        let inputs = json!({ "jobspec": web(&id, "\"app:1\""), "restartTriggers": [trigger] });
        Declared { ignore: vec!["modifyIndex".into()], ..Declared::new(JOB, "web", inputs) }
    };
    declared(1).up(&Plugin::new(nomad.address()), &mut slot).success(Op::Create);
    set_level(nomad, &id, "hotfix");
    declared(2).up(&Plugin::new(nomad.address()), &mut slot).success(Op::Update);
    declared(2).up(&Plugin::new(nomad.address()), &mut slot).success(Op::Same);
    assert_eq!((nomad.version(&id), task(nomad, &id)["Env"]["LEVEL"].take()), (2, "hotfix".into()));
}
