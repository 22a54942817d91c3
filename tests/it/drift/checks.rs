//! `pulumi refresh --expect-no-changes` fails exactly when there is drift.

use insta::assert_snapshot;
use serde_json::json;

use super::{autoscaled, image, set_image, web};
use crate::support::{Agent, Stack, job, unique};

#[test]
fn passes_on_a_moved_index_and_fails_on_drift_until_it_is_repaired() {
    let nomad = Agent::shared();
    let [plain, scaled, ignoring, tolerant] = ["plain", "scaled", "ignoring", "tolerant"].map(unique);
    let stack = Stack::new(nomad.address());
    stack.resources(json!({
        "plain": job(&web(&plain)),
        "scaled": job(&autoscaled(&scaled)),
        "ignoring": job(&web(&ignoring)).ignore(&["taskGroups.web.tasks.app.config.image"]),
        "tolerant": job(&web(&tolerant)).ignore(&["modifyIndex"]),
    }));
    stack.up();
    let check = || stack.try_refresh(&["--expect-no-changes"]);

    nomad.scale(&plain, "web", 3);
    nomad.stamp(&plain, "stamp", "now");
    nomad.scale(&scaled, "web", 7);
    nomad.edit(&ignoring, |job| set_image(job, "released"));
    nomad.edit(&tolerant, |job| set_image(job, "released"));
    check().success();

    nomad.edit(&plain, |job| set_image(job, "by-hand"));
    let run = check().failure().assert_changes(&[("plain", "refresh-update")]);
    assert_snapshot!(run.messages("plain"));
    stack.refresh();
    check().failure();
    assert_eq!(stack.state("plain")["inputs"]["jobspec"], web(&plain));

    stack.up().assert_changes(&[("plain", "update")]);
    assert_eq!(image(&nomad.job(&plain)), "app:1");
    check().success();

    nomad.stop(&scaled);
    check().failure().assert_changes(&[("scaled", "refresh-update")]);
}
