//! The plugin is killed in the middle of a step, and the next run finishes it.

use std::{
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
};

use serde_json::{Value, json};

use super::{inputs, release};
use crate::support::{
    Agent, DEADLINE, JOB, NO_RESCHEDULE, Plugin, Relay, Reply, Request, SERVE, Script, Stack, Stage, State, job,
    unique, wait_until,
};

/// Runs `step` on a plugin that is killed at the request `number` of those that `count`, with or without that request
/// having reached Nomad. False if the step ended before.
pub(super) fn kill_at(
    nomad: &Agent,
    (number, reaches_nomad): (usize, bool),
    counts: fn(&Request) -> bool,
    step: impl FnOnce(&Plugin) -> bool,
) -> bool {
    let relay = Relay::to(nomad.address());
    let plugin = Plugin::new(relay.address());
    let (pid, seen) = (plugin.pid(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&seen);
    relay.on(move |call| {
        if !counts(&call.request) || counter.fetch_add(1, Ordering::SeqCst) != number {
            return Reply::Pass;
        }
        if reaches_nomad {
            call.forward();
        }
        Command::new("sh").arg("-c").arg(format!("kill -KILL {pid}")).status().unwrap();
        Reply::Stall
    });
    let succeeded = step(&plugin);
    let was_killed = seen.load(Ordering::SeqCst) > number;
    assert_ne!(succeeded, was_killed, "at request {number}");
    was_killed
}

/// Calls `attempt` with each point at which to kill, until the step has no more requests.
pub(super) fn at_each_request(at_least: usize, attempt: impl Fn((usize, bool)) -> bool) {
    let requests = (0..).take_while(|&number| attempt((number, false)) && attempt((number, true))).count();
    assert!(requests >= at_least, "only {requests} requests");
}

fn purged(id: &str, name: &str) -> Value {
    json!({ "jobspec": release(id, name), "purgeOnDestroy": true })
}

fn assert_settled(nomad: &Agent, state: &State, inputs: &Value, version: u64) {
    assert_eq!(nomad.version(&state.id), version, "{}", state.id);
    assert!(!Plugin::new(nomad.address()).diff(state, inputs, &[]).unwrap().changes);
}

#[test]
fn a_create_that_is_killed_at_any_request_is_finished_by_the_next() {
    let nomad = Agent::shared();
    at_each_request(4, |point| {
        let wanted = inputs(&release(&unique("killed"), "one"));
        let was_killed = kill_at(nomad, point, |_| true, |plugin| plugin.create(JOB, "web", &wanted).is_ok());
        let state = Plugin::new(nomad.address()).create(JOB, "web", &wanted).unwrap();
        assert_settled(nomad, &state, &wanted, 0);
        was_killed
    });
}

#[test]
fn an_update_that_is_killed_at_any_request_is_finished_by_the_next() {
    let nomad = Agent::shared();
    let creator = Plugin::new(nomad.address());
    at_each_request(6, |point| {
        let id = unique("killed");
        let (old, wanted) = (creator.create(JOB, &id, &purged(&id, "one")).unwrap(), purged(&id, "two"));
        let was_killed = kill_at(nomad, point, |_| true, |plugin| plugin.update(&old, &wanted, &[]).is_ok());
        let state = Plugin::new(nomad.address()).update(&old, &wanted, &[]).unwrap();
        assert_eq!(nomad.job(&id)["Meta"]["release"], "two");
        assert_settled(nomad, &state, &wanted, 1);
        was_killed
    });
}

#[test]
fn a_delete_that_is_killed_at_any_request_is_finished_by_the_next() {
    let nomad = Agent::shared();
    let (creator, next) = (Plugin::new(nomad.address()), Plugin::new(nomad.address()));
    for purges in [false, true] {
        at_each_request(3, |point| {
            let id = unique("killed");
            let state = creator.create(JOB, &id, &json!({ "jobspec": release(&id, "one"), "purgeOnDestroy": purges }));
            let state = state.unwrap();
            let was_killed = kill_at(nomad, point, |_| true, |plugin| plugin.delete(&state).is_ok());
            next.delete(&state).unwrap();
            let left = nomad.try_job(&id).map(|live| json!([live["Stop"], live["Version"]]));
            assert_eq!(left, (!purges).then(|| json!([true, 1])), "{point:?}");
            was_killed
        });
    }
}

#[test]
fn a_batch_job_that_a_killed_run_has_started_does_not_run_again() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let first = Script::new("batch", &stage.count_run());
    let awaited = |script: &Script| json!({ "jobspec": script.hcl(), "detach": false });
    let (one, two) = (awaited(&first), awaited(&first.running(&format!("{}; true", stage.count_run()))));
    let finish = || wait_until("the job to end", || nomad.job(&first.id)["Status"] == "dead");

    assert!(kill_at(nomad, (0, true), Request::is_register, |plugin| plugin.create(JOB, "batch", &one).is_ok()));
    finish();
    let state = Plugin::new(nomad.address()).create(JOB, "batch", &one).unwrap();
    assert!(kill_at(nomad, (0, true), Request::is_register, |plugin| plugin.update(&state, &two, &[]).is_ok()));
    finish();
    let state = Plugin::new(nomad.address()).update(&state, &two, &[]).unwrap();
    assert_settled(nomad, &state, &two, 1);
    assert_eq!(stage.runs(&first), 2);
}

#[test]
fn a_rollout_that_fails_after_its_update_was_killed_fails_the_next_run() {
    let nomad = Agent::shared_with_client();
    let awaited = |script: &Script| json!({ "jobspec": script.hcl(), "detach": false });
    let service = Script::new("service", SERVE).update("min_healthy_time = \"10ms\"\nprogress_deadline = \"0s\"");
    let batch = Script::new("batch", "true");
    for good in [service, batch].map(|script| script.in_group(NO_RESCHEDULE)) {
        let state = Plugin::new(nomad.address()).create(JOB, "web", &awaited(&good)).unwrap();
        let bad = awaited(&good.after("exit 3"));
        assert!(kill_at(nomad, (0, true), Request::is_register, |plugin| plugin.update(&state, &bad, &[]).is_ok()));
        let failure = Plugin::new(nomad.address()).update(&state, &bad, &[]).expect_err("the failure was missed");
        assert!(failure.message.contains("Exit Code: 3"), "{}", failure.message);
        assert_eq!(nomad.version(&good.id), 1);
        nomad.stop(&good.id);
    }
}

#[test]
fn the_cli_recovers_from_a_plugin_that_is_killed_after_each_kind_of_write() {
    let nomad = Agent::shared();
    let (relay, id) = (Relay::to(nomad.address()), unique("killed"));
    let stack = Stack::new(relay.address());
    let program = |name: &str| json!({ "web": job(&release(&id, name)) });
    for (version, resources) in [(0, program("one")), (1, program("two")), (2, json!({}))] {
        let (wrote, written) = mpsc::channel();
        relay.once(Request::is_write, move |call| {
            call.forward();
            wrote.send(()).unwrap();
            Reply::Stall
        });
        let running = stack.resources(resources).spawn(&["up", "--yes", "--skip-preview"]);
        written.recv_timeout(DEADLINE).unwrap();
        running.kill_plugins();
        running.wait().failure();

        stack.up();
        assert_eq!(nomad.version(&id), version);
        assert_eq!(stack.state("web").is_null(), nomad.job(&id)["Stop"] == true);
    }
    assert_eq!(nomad.job(&id)["Stop"], true);
}
