//! Restarting, rerunning and retrying a job that has not changed. Its tasks count their own starts.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{
    Agent, Declared, Force, JOB, NO_RESCHEDULE, Op, Plugin, Relay, Reply, Request, Response, SERVE, Script, Slot,
    Stack, Stage, UNKNOWN, rerunnable_kinds, secret, urn, wait_until,
};

const KEY: &str = "pulumi_restart";

fn service(stage: &Stage) -> Script {
    Script::new("service", &format!("{}; {SERVE}", stage.count_run()))
}

fn declare(script: &Script, triggers: Value) -> Declared {
    Declared::new(JOB, "job", json!({ "jobspec": script.hcl(), "detach": false, "restartTriggers": triggers }))
}

/// A task counts its start a moment after Nomad has called it running.
#[track_caller]
fn assert_starts(stage: &Stage, script: &Script, starts: usize) {
    wait_until("the tasks to start", || stage.runs(script) >= starts);
    assert_eq!(stage.runs(script), starts, "{}", script.id);
}

/// Its two allocations were replaced one at a time, and it was never stopped.
fn assert_no_gap(nomad: &Agent, script: &Script) {
    let versions = nomad.get(&format!("/v1/job/{}/versions", script.id))["Versions"].take();
    assert!(versions.as_array().unwrap().iter().all(|version| version["Stop"] == false));
    let mut allocations = nomad.allocations(&script.id);
    allocations.sort_by_key(|allocation| allocation["CreateIndex"].as_u64());
    let [.., first, second] = allocations.as_slice() else { panic!("{allocations:?}") };
    assert!(first["DeploymentStatus"]["ModifyIndex"].as_u64().unwrap() < second["CreateIndex"].as_u64().unwrap());
}

#[test]
fn triggers_and_forced_replacements_restart_a_service_and_rerun_a_one_shot() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let stack = Stack::new(nomad.address());
    let web = service(&stage).count(2).update("max_parallel = 1\nmin_healthy_time = \"10ms\"");
    let [batch, sysbatch] = rerunnable_kinds(nomad).map(|kind| Script::new(kind, &stage.count_run()));
    let jobs = [("web", &web), ("batch", &batch), ("sysbatch", &sysbatch)];
    let deploy = |password: &str| {
        let declare = |script: &Script| {
            let triggers = json!([{ "release": 1 }, { "fn::secret": password }]);
            script.awaited().set("restartTriggers", triggers)
        };
        stack.resources(jobs.iter().map(|(name, script)| (*name, json!(declare(script)))).collect())
    };
    let assert_round = |round: usize| {
        jobs.iter().zip([2, 1, 1]).for_each(|((_, script), count)| assert_starts(&stage, script, round * count));
    };
    deploy("hunter2-a").up();
    assert_round(1);

    let run = deploy("hunter2-b").pulumi(&["up", "--yes", "--diff"]).success();
    let run = run.assert_silent_on("hunter2").assert_silent_on(KEY).assert_silent_on("purged");
    let run = run.assert_says("`restartTriggers` has changed, so its allocations will be replaced");
    run.assert_says("2 allocations replaced (1 at a time)").assert_says("has changed, so it will run again");
    assert!(!stack.state_file().contains("hunter2") && stack.state("web")["inputs"]["__salt"].is_object());
    assert_round(2);
    assert_no_gap(nomad, &web);

    let urns = jobs.map(|(name, _)| urn(JOB, name));
    stack.try_up(&urns.iter().flat_map(|urn| ["--replace", urn]).collect::<Vec<_>>()).success();
    assert_round(3);
    assert_no_gap(nomad, &web);
    stack.try_up(&["--refresh", "--expect-no-changes"]).success();
    nomad.stop(&web.id);
}

#[test]
fn a_token_is_there_only_with_triggers_and_gives_no_secret_away() {
    let nomad = Agent::shared();
    let (run, script, mut slot) = (|| Plugin::new(nomad.address()), Script::new("service", SERVE), Slot::default());
    let with = |script: &Script, triggers: Value| {
        Declared::new(JOB, "job", json!({ "jobspec": script.hcl(), "restartTriggers": triggers }))
    };
    let token = |script: &Script| nomad.job(&script.id)["Meta"][KEY].take();
    with(&script, json!([])).up(&run(), &mut slot).success(Op::Create);
    assert_eq!(token(&script), Value::Null);
    with(&script, json!([UNKNOWN])).preview(&run(), &slot).success(Op::Update).assert_says("may restart");

    // Adding the first trigger restarts the job, and so does removing the last.
    let mut tokens = vec![Value::Null];
    for triggers in [json!([0]), json!([false]), json!([secret("a")]), json!([secret("b")]), json!([secret("a")])] {
        with(&script, triggers.clone()).up(&run(), &mut slot).success(Op::Update).assert_says("will be replaced");
        assert_ne!(tokens.last(), Some(&token(&script)));
        tokens.push(token(&script));
        with(&script, triggers).up(&run(), &mut slot).success(Op::Same);
    }
    let imported = run().import(JOB, "job", &script.id).unwrap().unwrap();
    assert!(!imported.inputs.to_string().contains(KEY));
    let mut imported = Slot { current: Some(imported), ..Slot::default() };
    with(&script, json!(["any"])).up(&run(), &mut imported).success(Op::Update);
    with(&script, json!([])).up(&run(), &mut slot).success(Op::Update);
    assert_eq!((token(&script), nomad.version(&script.id)), (Value::Null, 6));

    // Whoever has guessed a secret right, and deploys it, still gets another token.
    for guess in [json!("b"), secret("b")] {
        let other = Script::new("service", SERVE);
        with(&other, json!([guess])).up(&run(), &mut Slot::default()).success(Op::Create);
        assert!(!tokens.contains(&token(&other)));
    }
    let reserved = with(&script.in_job(&format!("meta {{ {KEY} = \"1\" }}")), json!([]));
    reserved.preview(&run(), &slot).failure("is the provider's own");
}

#[test]
fn a_run_that_is_cut_off_after_its_write_is_not_followed_by_a_second_restart() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let (run, script, mut slot) =
        (|| Plugin::new(nomad.address()), Script::new("batch", &stage.count_run()), Slot::default());
    declare(&script, json!([])).up(&run(), &mut slot).success(Op::Create);
    let rotated = declare(&script, json!([secret("b")]));
    let steps = [declare(&script, json!([secret("a")])), rotated.clone(), rotated.forced(Force::Trigger)];
    for (step, runs) in steps.iter().zip(2..) {
        assert!(step.up(&run(), &mut slot.clone()).failure.is_none());
        assert!(step.up(&run(), &mut slot).failure.is_none());
        assert_eq!((stage.runs(&script), nomad.version(&script.id) + 1), (runs, runs as u64), "{step:?}");
    }

    let relay = Relay::to(nomad.address());
    relay.once(Request::is_register, |call| (call.forward(), Reply::Reset).1);
    rotated.forced(Force::Flag).up(&Plugin::new(relay.address()), &mut slot).success(Op::Replace);
    assert_eq!(stage.runs(&script), 5);
    rotated.forced(Force::Flag).up(&run(), &mut slot).success(Op::Replace);
    rotated.forced(Force::FlagDeletingFirst).up(&run(), &mut slot).success(Op::Replace);
    rotated.up(&run(), &mut slot).success(Op::Same);
    assert_eq!(stage.runs(&script), 7);
}

#[test]
fn a_restart_waits_for_its_canary_and_the_old_trigger_gives_it_up_with_no_write() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let script = service(&stage).update("canary = 1\nauto_revert = true\nmin_healthy_time = \"10ms\"");
    let (run, id, mut slot) = (|| Plugin::new(nomad.address()), &script.id, Slot::default());
    let [old, new] = ["a", "b"].map(|password| declare(&script, json!([secret(password)])));
    old.up(&run(), &mut slot).success(Op::Create);
    let serving = nomad.wait_for_running(id, 1);
    new.up(&run(), &mut slot).success(Op::Update).assert_says("started as a canary");
    assert_starts(&stage, &script, 2);

    let deployment = &slot.current.as_ref().unwrap().outputs["deploymentId"];
    nomad.cli(&["deployment", "fail", "-detach", deployment.as_str().unwrap()]);
    assert_eq!(nomad.wait_for_running(id, 1), serving);
    new.preview(&run(), &slot).success(Op::Update).assert_says("no longer at its last restart");
    old.up(&run(), &mut slot).success(Op::Update);
    assert_eq!((nomad.version(id), stage.runs(&script)), (2, 2));
    nomad.stop(id);
}

#[test]
fn a_forced_replacement_deploys_an_edit_and_leaves_what_others_have_set() {
    let nomad = Agent::shared();
    let (run, script, mut slot) = (|| Plugin::new(nomad.address()), Script::new("service", SERVE), Slot::default());
    let with = |script: &Script| Declared::new(JOB, "job", json!({ "jobspec": script.hcl() }));
    with(&script).up(&run(), &mut slot).success(Op::Create);
    nomad.scale(&script.id, "web", 7);
    let edited = with(&script.in_job("priority = 60"));
    edited.forced(Force::Trigger).up(&run(), &mut slot).success(Op::Replace).assert_says("priority: 50 => 60");
    let live = nomad.job(&script.id);
    assert_eq!([&live["Priority"], &live["TaskGroups"][0]["Count"]], [60, 7]);
    edited.preview(&run(), &slot).success(Op::Update).assert_says("count: 7 => 1");
}

#[test]
fn a_job_with_no_mark_stays_the_stacks_own_through_a_replacement() {
    let nomad = Agent::shared();
    for force in [Force::Trigger, Force::Flag, Force::FlagDeletingFirst] {
        let (run, script, mut slot) = (|| Plugin::new(nomad.address()), Script::new("service", SERVE), Slot::default());
        let declared = Declared::new(JOB, "job", json!({ "jobspec": secret(script.hcl()) }));
        declared.up(&run(), &mut slot).success(Op::Create);
        let mut borrowed = Slot::default();
        declared.up(&run(), &mut borrowed).assert_says("is borrowed");
        declared.forced(force).up(&run(), &mut borrowed).failure("due for a restart, and this stack has only borrowed");
        assert_eq!(nomad.version(&script.id), 0, "{force:?}");

        declared.forced(force).up(&run(), &mut slot).success(Op::Replace);
        run().delete(slot.current.as_ref().unwrap()).unwrap();
        assert_eq!(nomad.job(&script.id)["Stop"], true, "{force:?}");
    }
}

#[test]
fn a_hooks_retry_does_what_the_next_run_would_and_a_replacement_trigger_runs_a_one_shot_again() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let program = include_str!("../drivers/typescript/forced.ts");
    let stack = Stack::typescript(program, json!({ "nomad:address": nomad.address() }));
    let fails_every_other_time = format!("{}; [ $(({} % 2)) = 0 ]", stage.count_run(), stage.runs_so_far());
    let script = Script::new("batch", &fails_every_other_time).in_group(NO_RESCHEDULE);
    let steps = [("", "1", "create"), ("priority = 60", "1", "update"), ("priority = 60", "2", "create-replacement")];
    for ((edit, trigger, op), round) in steps.into_iter().zip(1..) {
        stack.write("job.hcl", script.in_job(edit).hcl());
        stack.write("trigger", trigger);
        if trigger == "2" {
            stack.preview().assert_says("the resource is being replaced, so it will run again");
        }
        let run = stack.up().assert_says("retrying");
        assert_eq!((run.ops("migration")[0].as_str(), stage.runs(&script)), (op, 2 * round), "{run}");
    }
    stack.assert_no_changes();
}

#[test]
fn a_retry_that_is_refused_keeps_the_job_in_the_state() {
    let (nomad, script, mut slot) = (Agent::shared(), Script::new("batch", "true"), Slot::default());
    let relay = Relay::to(nomad.address());
    let is_registered = AtomicBool::new(false);
    relay.on(move |call| match is_registered.fetch_or(call.request.is_register(), Ordering::Relaxed) {
        true => Reply::Send(Response::new(403, "Permission denied")),
        false => Reply::Pass,
    });
    let retried = Declared { retries: 1, ..declare(&script, json!([])) };
    retried.up(&Plugin::new(relay.address()), &mut slot).failure("cannot update job");
    assert_eq!(slot.current.unwrap().id, script.id);
}
