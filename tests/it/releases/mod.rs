//! Promotions, dispatches and what a failed wait says, with tasks that really run.

mod dispatch;
mod failures;
mod given_up;
mod promotion;
mod variables;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Agent, Api, NO_RESCHEDULE, Plugin, SERVE, Script, Stack, Stage, encode, tools, unique, wait_for};

pub const DISPATCH: &str = "nomad:index/jobDispatch:JobDispatch";
pub const PROMOTION: &str = "nomad:index/deploymentPromotion:DeploymentPromotion";

/// A parameterized job that takes the key `dataset`. Its children count their runs under its own ID.
pub fn parameterized(stage: &Stage, script: &str) -> Script {
    let counted = format!("NOMAD_JOB_ID=$NOMAD_JOB_PARENT_ID; {}; {script}", stage.count_run());
    Script::new("batch", &counted).in_job("parameterized { meta_optional = [\"dataset\"] }").in_group(NO_RESCHEDULE)
}

/// The IDs of the job's children, oldest first.
pub fn children(nomad: &Api, parent: &str) -> Vec<String> {
    let mut listed = nomad.list(&format!("/v1/jobs?prefix={}", encode(&format!("{parent}/"))));
    listed.sort_by_key(|job| job["CreateIndex"].as_u64());
    listed.iter().map(|job| job["ID"].as_str().unwrap().to_owned()).collect()
}

/// A service that releases through one canary, and whose deployment fails with its first unhealthy allocation.
pub fn with_canary() -> Script {
    let update = "canary = 1\nmax_parallel = 10\nmin_healthy_time = \"10ms\"\nprogress_deadline = \"0s\"";
    Script::new("service", SERVE).update(update).in_group(NO_RESCHEDULE)
}

/// Registers a job, and returns the ID of that version's deployment once there is one.
pub fn deploy(nomad: &Api, id: &str, jobspec: &str) -> String {
    nomad.register(jobspec);
    let version = nomad.version(id);
    let is_ours = |deployment: &Value| deployment["JobVersion"] == version;
    let deployment = wait_for("a deployment", || Some(latest_deployment(nomad, id)).filter(is_ours));
    deployment["ID"].as_str().unwrap().to_owned()
}

pub fn latest_deployment(nomad: &Api, id: &str) -> Value {
    nomad.get(&format!("/v1/job/{id}/deployment"))
}

#[test]
fn a_whole_release_stops_at_a_failing_smoke_test_and_goes_on_from_there() {
    let (nomad, stage, service) = (Agent::shared_with_client(), Stage::empty(), unique("web"));
    let program = fs::read_to_string(tools::root().join("tests/programs/release/Pulumi.yaml")).unwrap();
    let stack = Stack::new(nomad.address());
    stack.write("Pulumi.yaml", program.replace("serviceName: web", &format!("serviceName: {service}")));

    let migrate = Script::new("batch", &stage.count_run());
    let registration = format!("service {{\nprovider = \"nomad\"\nname = {service:?}\ncanary_tags = [\"canary\"]\n}}");
    let web = with_canary().count(2).in_group(&registration);
    let (smoke, seed) = (parameterized(&stage, "true"), parameterized(&stage, "true"));
    let write = |name: &str, script: &Script| drop(stack.write(format!("{name}.nomad.hcl"), script.hcl()));
    let runs = || [&migrate, &smoke, &seed].map(|script| stage.runs(script));

    for (name, job) in [("migrate", &migrate), ("web", &web), ("smoke", &smoke), ("seed", &seed)] {
        write(name, job);
    }
    let run = stack.pulumi(&["up", "--yes"]).success();
    assert_eq!(runs(), [1, 1, 1]);
    // Pulumi repeats the last status beside the step's result.
    let result = run.stdout.lines().find(|line| line.contains(" migrate created")).unwrap();
    assert!(!run.statuses("migrate").is_empty() && !result.contains("complete"), "{run}");
    let old = nomad.wait_for_running(&web.id, 2);

    write("migrate", &migrate.running(&format!("{}; true", stage.count_run())));
    write("web", &web.running("exec sleep 3601"));
    let mut failing = parameterized(&stage, &stage.fail_until_fixed());
    failing.id.clone_from(&smoke.id);
    write("smoke", &failing);
    let run = stack.try_up(&[]).failure().assert_says("Exit Code: 3");
    assert_eq!((runs(), run.ops("promotion")), ([2, 2, 1], vec![]));
    assert_eq!(latest_deployment(nomad, &web.id)["TaskGroups"]["web"]["Promoted"], false);
    let serving = |id: &String| nomad.get(&format!("/v1/allocation/{id}"))["DesiredStatus"] == "run";
    assert!(old.iter().all(serving));
    let arguments = json!({ "serviceName": service, "filter": "\"canary\" in Tags" });
    let found = Plugin::new(nomad.address()).invoke("nomad:index/getService:getService", &arguments).unwrap();
    let canary = found["registrations"][0]["allocId"].as_str().unwrap().to_owned();

    stage.fix();
    let run = stack.try_up(&["--refresh"]).success();
    run.assert_changes(&[("smoke", "update"), ("promotion", "update"), ("seed", "update")]);
    assert_eq!((runs(), nomad.version(&web.id)), ([2, 3, 2], 1));
    assert_eq!(latest_deployment(nomad, &web.id)["Status"], "successful");
    assert_eq!(stack.outputs()["canaries"][0]["allocId"], canary);
    assert!(nomad.wait_for_running(&web.id, 2).contains(&canary));
    assert_eq!(stack.state("seed")["outputs"]["dispatchedJobId"], children(nomad, &seed.id)[1]);

    stack.try_preview(&["--refresh", "--expect-no-changes"]).success();
    stack.destroy();
}
