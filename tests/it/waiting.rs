//! `detach: false`, through the Pulumi CLI, with tasks that really run.

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{
    Agent, Api, LATE_RESCHEDULE, NO_RESCHEDULE, Resource, Run, SERVE, Script, Stack, Stage, job, rerunnable_kinds,
    wait_until,
};

/// Lets every job of a stack be waited for at once, whatever becomes of the others.
const ALL_AT_ONCE: [&str; 3] = ["--continue-on-error", "--parallel", "32"];
const UNWATCHED: &str = "max_parallel = 0";
const ELSEWHERE: &str = "constraint {\n attribute = \"${attr.kernel.name}\"\n value = \"hunter2\"\n}";

fn awaited(jobs: &[(&str, &Script)]) -> Value {
    jobs.iter().map(|(name, script)| (*name, json!(script.awaited()))).collect()
}

/// How many allocations of the live version have this status, right now.
fn count(nomad: &Api, script: &Script, status: &str) -> usize {
    let version = nomad.version(&script.id);
    let all = nomad.allocations(&script.id);
    all.iter().filter(|each| each["JobVersion"] == version && each["ClientStatus"] == status).count()
}

#[track_caller]
fn assert_told(run: &Run, name: &str, texts: &[&str]) {
    let messages = run.messages(name);
    for text in texts {
        assert!(messages.contains(text), "expected `{text}` about {name} in {run}");
    }
}

fn is_red(stack: &Stack, name: &str) -> bool {
    let state = stack.state(name);
    assert!(state["id"].is_string(), "{name} is not in the state");
    state["initErrors"].is_array()
}

#[test]
fn up_returns_when_each_kind_of_job_has_succeeded() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let stack = Stack::new(nomad.address());
    let service = Script::new("service", SERVE).count(2);
    let canary = Script::new("service", SERVE).update("canary = 1\nmin_healthy_time = \"2s\"");
    let unwatched = Script::new("service", SERVE).update(UNWATCHED);
    let (shrinking, system) = (Script::new("service", SERVE), Script::new("system", SERVE));
    let [batch, sysbatch] = rerunnable_kinds(nomad).map(|kind| Script::new(kind, &stage.count_run()));
    let periodic = Script::new("batch", "exit 3").in_job("periodic { cron = \"0 0 1 1 *\" }");
    let parameterized = Script::new("batch", "exit 3").in_job("parameterized {}");
    let mut resources = awaited(&[
        ("service", &service),
        ("canary", &canary),
        ("unwatched", &unwatched),
        ("shrinking", &shrinking),
        ("system", &system),
        ("batch", &batch),
        ("sysbatch", &sysbatch),
        ("periodic", &periodic),
        ("parameterized", &parameterized),
    ]);
    let run = stack.resources(resources.clone()).try_up(&ALL_AT_ONCE).success();
    for (script, running) in [(&service, 2), (&canary, 1), (&unwatched, 1), (&shrinking, 1), (&system, 1)] {
        assert_eq!(count(nomad, script, "running"), running, "{}", script.hcl());
    }
    assert_eq!([stage.runs(&batch), stage.runs(&sysbatch)], [1, 1]);
    assert!(run.statuses("canary").iter().any(|line| line == "web: 0/1 healthy"), "{run}");
    let deployment = nomad.get(&format!("/v1/job/{}/deployment", service.id));
    let outputs = stack.state("service")["outputs"].take();
    assert_eq!((&outputs["deploymentId"], &outputs["deploymentStatus"]), (&deployment["ID"], &json!("successful")));
    assert_eq!(stack.state("batch")["outputs"]["deploymentId"], "");

    // A priority is changed in place, and by itself reruns no sysbatch job.
    let serving = nomad.wait_for_running(&service.id, 2);
    for (name, script) in [
        ("service", service.in_job("priority = 60")),
        ("canary", canary.running("exec sleep 3601")),
        ("shrinking", shrinking.count(0)),
        ("system", system.running("exec sleep 3601")),
        ("batch", batch.in_job("priority = 60")),
        ("sysbatch", sysbatch.in_job("priority = 60")),
    ] {
        resources[name] = json!(script.awaited());
    }
    let run = stack.resources(resources).try_up(&ALL_AT_ONCE).success();
    assert_told(&run, "canary", &["1 canary became healthy", "nomad deployment promote"]);
    assert!(run.statuses("canary").iter().any(|line| line == "web: 0/1 healthy, 1 canary"), "{run}");
    assert_eq!(stack.state("canary")["outputs"]["deploymentStatus"], "running");
    assert_eq!(stack.state("shrinking")["outputs"]["deploymentId"], "", "the last version's deployment is not ours");
    assert_ne!(stack.state("service")["outputs"]["deploymentId"], deployment["ID"]);
    assert_eq!(nomad.wait_for_running(&service.id, 2), serving);
    assert_eq!(count(nomad, &system, "running"), 1);
    assert_eq!([stage.runs(&batch), stage.runs(&sysbatch)], [2, 2]);

    stack.assert_no_changes();
    stack.destroy();
}

#[test]
fn a_failure_says_why_and_stays_red_until_the_job_is_healthy() {
    // Its own agent, for the garbage collection.
    let (nomad, stage) = (Agent::builder().client().start(), Stage::empty());
    let stack = Stack::new(nomad.address());
    let shop = nomad.create_namespace("shop");
    let attempt = format!("{}; {}", stage.count_run(), stage.fail_until_fixed());
    let service = Script::new("service", SERVE).after(&attempt).in_group(NO_RESCHEDULE).in_job("namespace = \"shop\"");
    let unwatched = Script::new("service", SERVE).after(&attempt).in_group(NO_RESCHEDULE).update(UNWATCHED);
    let system = Script::new("system", SERVE).after(&attempt);
    let batch = Script::new("batch", &attempt).in_group(NO_RESCHEDULE);
    let sysbatch = match rerunnable_kinds(&nomad) {
        [_, "sysbatch"] => Script::new("sysbatch", &attempt),
        [_, kind] => Script::new(kind, &attempt).in_group(NO_RESCHEDULE),
    };
    let jobs = [("service", &service), ("unwatched", &unwatched), ("system", &system), ("batch", &batch)];
    let jobs = [&jobs[..], &[("sysbatch", &sysbatch)]].concat();
    let dependent = Script::new("service", SERVE).count(0);
    let mut resources = awaited(&jobs);
    resources["dependent"] = json!(dependent.resource().option("dependsOn", ["${service}", "${batch}"]));
    stack.resources(resources);

    let fail_again = || {
        let before: Vec<_> = jobs.iter().map(|(_, script)| stage.runs(script)).collect();
        let run = stack.try_up(&ALL_AT_ONCE).failure();
        for ((name, script), before) in jobs.iter().zip(before) {
            assert_told(&run, name, &["Exit Code: 3", "nomad alloc logs"]);
            assert!(stage.runs(script) > before, "{name} was not tried in {run}");
            assert!(is_red(&stack, name));
        }
        assert_eq!(nomad.try_job(&dependent.id), None);
        run
    };
    let run = fail_again();
    let failed = shop.allocations(&service.id)[0]["ID"].take();
    let command =
        format!("nomad alloc logs -namespace=shop -region=global -stderr {:.8} setup", failed.as_str().unwrap());
    assert_told(&run, "service", &[&command]);
    fail_again();
    assert_eq!([stage.runs(&batch), stage.runs(&sysbatch)], [2, 2]);

    wait_until("garbage collection", || {
        nomad.put("/v1/system/gc", json!({}));
        let deployments = shop.list(&format!("/v1/job/{}/deployments", service.id));
        deployments.is_empty() && nomad.try_job(&batch.id).is_none() && nomad.try_job(&sysbatch.id).is_none()
    });
    stack.refresh();
    fail_again();

    stage.fix();
    stack.try_up(&ALL_AT_ONCE).success();
    assert!(jobs.iter().all(|(name, _)| !is_red(&stack, name)));
    assert_eq!([count(&shop, &service, "running"), count(&nomad, &unwatched, "running")], [1, 1]);
    assert_eq!([stage.runs(&batch), stage.runs(&sysbatch)], [4, 4]);
    assert_eq!(nomad.version(&dependent.id), 0);
    stack.assert_no_changes();
}

#[test]
fn a_job_that_cannot_start_is_no_success_and_a_secret_one_quotes_nothing() {
    let nomad = Agent::shared_with_client();
    let stack = Stack::new(nomad.address());
    let brief = "min_healthy_time = \"10ms\"\nhealthy_deadline = \"1s\"\nprogress_deadline = \"6s\"";
    let no_command = || {
        let script = Script::new("service", SERVE).in_group(NO_RESCHEDULE);
        job(&script.hcl().replace("/bin/sh", "/hunter2")).set("detach", false)
    };
    let no_node = || Script::new("system", SERVE).in_group(ELSEWHERE).awaited();
    let no_driver =
        || job(&Script::new("service", SERVE).update(brief).hcl().replace("raw_exec", "hunter2")).set("detach", false);
    stack.resources(json!({
        "no-room": Script::new("service", SERVE).too_large().update(brief).awaited(),
        "no-command": no_command(),
        "no-node": no_node(),
        "no-driver": no_driver(),
        "secret-driver": no_driver().secret("jobspec"),
        "secret-command": no_command().secret("jobspec"),
        "secret-node": no_node().secret("jobspec"),
        "secret-exit": Script::new("batch", "exit 3 # hunter2").in_group(NO_RESCHEDULE).awaited().secret("jobspec"),
    }));
    let run = stack.try_up(&ALL_AT_ONCE).failure();
    assert_told(&run, "no-room", &["group `web` cannot be placed: memory exhausted on 1 node", "progress_deadline"]);
    assert!(run.statuses("no-room").iter().any(|line| line.contains("not placed (memory exhausted")), "{run}");
    assert_told(&run, "no-command", &["Driver Failure", "/hunter2"]);
    assert_told(&run, "no-node", &["hunter2` excludes 1 node"]);
    assert_told(&run, "no-driver", &["`missing drivers` excludes 1 node", "group `web` needs the driver `hunter2`"]);
    for (name, text) in [
        ("secret-command", "Driver Failure"),
        ("secret-driver", "constraints exclude"),
        ("secret-node", "constraints exclude"),
        ("secret-exit", "Exit Code: 3"),
    ] {
        assert_told(&run, name, &[text]);
        let everything = format!("{} {:?} {}", run.messages(name), run.statuses(name), stack.state(name));
        assert!(!everything.contains("hunter2"), "{everything}");
    }
    stack.destroy();
}

#[test]
fn another_up_does_not_sit_out_a_reschedule_delay() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let stack = Stack::new(nomad.address());
    let script = Script::new("service", SERVE).after(&stage.fail_until_fixed()).in_group(LATE_RESCHEDULE);
    let script = script.update(UNWATCHED);
    stack.resources(json!({ "web": script.awaited() }));
    let mut up = stack.spawn(&["up", "--yes", "--skip-preview"]);
    up.wait_for_output("1 failing (Exit Code: 3), to be rescheduled");
    up.interrupt();
    up.wait().failure().assert_says("nomad alloc logs").assert_says("cancelled");

    stage.fix();
    stack.up();
    assert_eq!(count(nomad, &script, "running"), 1);
    stack.destroy();
}

#[test]
fn reverting_the_program_rolls_a_failed_update_back() {
    let nomad = Agent::shared_with_client();
    let stack = Stack::new(nomad.address());
    let good = || Script::new("service", SERVE).in_group(NO_RESCHEDULE);
    let (plain, ignoring, reverting) =
        (good(), good(), good().update("auto_revert = true\nmin_healthy_time = \"10ms\""));
    let deploy = |edit: fn(&Script) -> Script| {
        stack.resources(json!({
            "plain": edit(&plain).awaited(),
            "ignoring": edit(&ignoring).awaited().ignore(&["modifyIndex"]),
            "reverting": edit(&reverting).awaited().ignore(&["modifyIndex"]),
        }))
    };
    deploy(Script::clone).up();

    let run = deploy(|script| script.after("exit 3")).try_up(&ALL_AT_ONCE).failure();
    assert_told(&run, "reverting", &["rolling back to job version 0", "Exit Code: 3"]);
    // Nomad's own rollback succeeds, and that is not the program's success.
    nomad.wait_for_running(&reverting.id, 1);
    stack.refresh();
    let preview =
        stack.preview().assert_changes(&[("plain", "update"), ("ignoring", "update"), ("reverting", "update")]);
    assert_told(&preview, "reverting", &["Nomad reverted to version 0"]);

    let serving = nomad.wait_for_running(&reverting.id, 1);
    deploy(Script::clone).try_up(&ALL_AT_ONCE).success();
    for script in [&plain, &ignoring, &reverting] {
        assert_eq!(nomad.job(&script.id)["TaskGroups"][0]["Tasks"].as_array().unwrap().len(), 1);
        assert_eq!(count(nomad, script, "running"), 1);
    }
    assert_eq!(nomad.wait_for_running(&reverting.id, 1), serving);
    stack.assert_no_changes();
    stack.destroy();
}

#[test]
fn a_wait_that_is_cut_short_saves_the_job_and_the_next_run_goes_on_with_it() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let stack = Stack::new(nomad.address());
    let slow = || Script::new("service", SERVE).after(&stage.hang_until_fixed());
    let (timed, interrupted, superseded, stopped) = (slow(), slow(), slow(), slow());
    let migration = Script::new("batch", &format!("{}; {}", stage.count_run(), stage.hang_until_fixed()));
    let deploy = |timed: Resource| {
        let jobs = [("interrupted", &interrupted), ("superseded", &superseded), ("stopped", &stopped)];
        let mut resources = awaited(&[&jobs[..], &[("migration", &migration)]].concat());
        resources["timed"] = json!(timed);
        stack.resources(resources)
    };
    deploy(timed.awaited().option("customTimeouts", json!({ "create": "1s" })));

    let mut up = stack.spawn(&[&["up", "--yes", "--skip-preview"], &ALL_AT_ONCE[..]].concat());
    for name in ["interrupted", "superseded", "stopped", "migration"] {
        let row = Regex::new(&format!(r"Job {name} creating .* web: 0/1 (healthy|complete)")).unwrap();
        wait_until("the waits to begin", || row.is_match(&up.output()));
    }
    nomad.edit(&superseded.id, |job| job["Priority"] = 60.into());
    nomad.stop(&stopped.id);
    for name in ["timed", "superseded", "stopped"] {
        up.wait_for_output(&format!("{name} **creating failed**"));
    }
    up.interrupt();
    let run = up.wait().failure();
    assert_told(&run, "timed", &["was not ready in time", "customTimeouts"]);
    assert_told(&run, "superseded", &["version 1 replaced our version 0"]);
    assert_told(&run, "stopped", &["was stopped before its rollout ended"]);
    assert_told(&run, "interrupted", &["the run was cancelled (web: 0/1 healthy)"]);
    assert!(["timed", "interrupted", "superseded", "stopped", "migration"].iter().all(|name| is_red(&stack, name)));

    stage.fix();
    deploy(timed.awaited()).try_up(&ALL_AT_ONCE).success();
    for script in [&timed, &interrupted, &superseded, &stopped] {
        assert_eq!(count(nomad, script, "running"), 1);
    }
    assert_eq!([&timed, &interrupted, &migration].map(|script| nomad.version(&script.id)), [0, 0, 0]);
    assert_eq!(stage.runs(&migration), 1);
    stack.assert_no_changes();
    stack.destroy();
}
