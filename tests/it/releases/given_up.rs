//! A release that is given up while its canary awaits promotion.

use serde_json::{Map, Value, json};

use super::{PROMOTION, latest_deployment, with_canary};
use crate::support::{Agent, JOB, NO_RESCHEDULE, SERVE, Script, Stack, Stage, resource, wait_until};

/// What the operator does, whether the old program comes back, and the job's version and its tasks' starts in the end.
/// The first release and the canary have made versions 0 and 1, and two starts.
const WAYS: [(&str, bool, u64, usize); 10] = [
    ("fail-and-revert", true, 2, 2),
    ("revert", true, 2, 2),
    ("fail", true, 2, 2),
    ("nothing", true, 2, 2),
    ("stop", true, 3, 3),
    ("fail-and-revert", false, 3, 3),
    ("revert", false, 3, 3),
    ("fail", false, 2, 3),
    ("stop", false, 2, 2),
    ("stop-and-start", false, 3, 3),
];

#[test]
fn however_a_release_is_given_up_the_next_up_works() {
    // An agent that has run for a while may collect the ended deployments in the middle of the test.
    let (nomad, stage) = (&Agent::builder().client().start(), Stage::empty());
    let script = |more: &str| format!("{}; {SERVE}{more}", stage.count_run());
    let jobs = WAYS.map(|(way, ..)| {
        let update = format!("canary = 1\nmin_healthy_time = \"10ms\"\nauto_revert = {}", way == "fail-and-revert");
        Script::new("service", &script("")).update(&update).in_group(NO_RESCHEDULE)
    });
    let stack = Stack::new(nomad.address());
    let declare = |is_old: &dyn Fn(bool) -> bool| {
        let mut resources = Map::new();
        for (number, (job, (_, goes_back, ..))) in jobs.iter().zip(WAYS).enumerate() {
            let job = if is_old(goes_back) { job.clone() } else { job.running(&script("0")) };
            let promotion = resource(PROMOTION, json!({ "deploymentId": format!("${{job{number}.deploymentId}}") }));
            resources.insert(format!("job{number}"), json!(job.awaited()));
            resources.insert(format!("promotion{number}"), json!(promotion));
        }
        stack.resources(Value::Object(resources))
    };
    declare(&|_| true).up();
    declare(&|_| false).try_up(&["--target", &format!("**{JOB}::*")]).success();

    for (job, (way, ..)) in jobs.iter().zip(WAYS) {
        let id = latest_deployment(nomad, &job.id)["ID"].take();
        match way {
            "fail" | "fail-and-revert" => nomad.fail_deployment(&id),
            "revert" => nomad.revert(&job.id, 0),
            "stop" | "stop-and-start" => nomad.stop(&job.id),
            _ => {}
        }
        nomad.wait_for_evaluations(&job.id);
        if way == "stop-and-start" {
            nomad.wait_for_running(&job.id, 0);
            nomad.register(&job.running(&script("0")).hcl());
            nomad.wait_for_evaluations(&job.id);
        }
        if way.ends_with("revert") {
            wait_until("the old version to be back", || latest_deployment(nomad, &job.id)["Status"] == "successful");
        }
    }

    let preview = declare(&|goes_back| goes_back).preview();
    assert!(preview.messages("job0").contains("nothing will be written"), "{preview}");
    assert!(preview.messages("job7").contains("will be started anew"), "{preview}");
    assert!(preview.messages("promotion8").contains("has been stopped, so nothing is promoted"), "{preview}");
    stack.up();
    for (job, (way, goes_back, version, starts)) in jobs.iter().zip(WAYS) {
        wait_until("the tasks to count themselves", || stage.runs(job) >= starts);
        assert_eq!((nomad.version(&job.id), stage.runs(job)), (version, starts), "{way} {goes_back}");
        let status = if way == "stop" && !goes_back { "cancelled" } else { "successful" };
        assert_eq!(latest_deployment(nomad, &job.id)["Status"], status, "{way} {goes_back}");
    }
    stack.assert_no_changes();
    jobs.iter().for_each(|job| nomad.stop(&job.id));
}

#[test]
fn once_nomad_has_collected_the_deployments_only_the_rejected_release_is_tried_again() {
    let (nomad, stage) = (&Agent::builder().client().start(), Stage::empty());
    let script = |more: &str| format!("{}; {SERVE}{more}", stage.count_run());
    let names = ["rejected", "promoted", "scaled"];
    let jobs = names.map(|_| with_canary().running(&script("")));
    let stack = Stack::new(nomad.address());
    let declare = |more: &str| {
        let mut resources = Map::new();
        for (name, job) in names.iter().zip(&jobs) {
            let promotion = resource(PROMOTION, json!({ "deploymentId": format!("${{{name}.deploymentId}}") }));
            let job = job.running(&script(more)).in_group("scaling {\nmin = 0\nmax = 2\n}");
            resources.insert((*name).to_owned(), json!(job.awaited()));
            resources.insert(format!("{name}-promotion"), json!(promotion));
        }
        stack.resources(Value::Object(resources))
    };
    declare("").up();
    declare("0").try_up(&["--exclude", &format!("**{PROMOTION}::rejected-promotion")]).success();

    let [rejected, _, scaled] = &jobs;
    let id = latest_deployment(nomad, &rejected.id)["ID"].take();
    nomad.fail_deployment(&id);
    nomad.scale(&scaled.id, "web", 0);
    wait_until("Nomad to collect the deployment", || {
        nomad.put("/v1/system/gc", json!({}));
        nomad.list("/v1/deployments").iter().all(|deployment| deployment["ID"] != id)
    });

    let run = stack.try_up(&[]).success();
    run.assert_changes(&[("rejected", "update"), ("rejected-promotion", "update")]);
    assert_eq!(latest_deployment(nomad, &rejected.id)["Status"], "successful");
    assert_eq!(jobs.each_ref().map(|job| stage.runs(job)), [3, 2, 2]);
    stack.assert_no_changes();
}
