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
