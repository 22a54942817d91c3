//! Dispatches and promotions through lost replies and killed runs. No dispatch runs twice.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use serde_json::{Value, json};

use super::{
    chaos::Chaos,
    killed::{at_each_request, kill_at},
    setting,
};
use crate::releases::{DISPATCH, PROMOTION, children, deploy, latest_deployment, parameterized, with_canary};
use crate::support::{Agent, Plugin, Relay, Reply, Request, Response, Stage};

fn dispatch(parent: &str, dataset: &str, detach: bool) -> Value {
    json!({ "jobId": parent, "meta": { "dataset": dataset }, "detach": detach })
}

#[test]
fn a_dispatch_that_is_killed_at_any_request_starts_one_child() {
    let nomad = Agent::shared();
    at_each_request(2, |point| {
        let next = Plugin::new(nomad.address());
        let parent = parameterized(&Stage::empty(), "true");
        nomad.register(&parent.hcl());
        nomad.stop(&parent.id);
        nomad.register(&parent.hcl());
        let [one, two] = ["one", "two"].map(|dataset| dispatch(&parent.id, dataset, true));
        let was_killed = kill_at(nomad, point, |_| true, |plugin| plugin.create(DISPATCH, "seed", &one).is_ok());
        // The run that follows may bring edits to the job, which push the stop out of its history.
        (0..6).for_each(|code| drop(nomad.register(&parent.running(&format!("exit {code}")).hcl())));
        let first = next.create(DISPATCH, "seed", &one).unwrap();
        kill_at(nomad, point, |_| true, |plugin| plugin.update(&first, &two, &[]).is_ok());
        let second = next.update(&first, &two, &[]).unwrap();
        // A replacement that deletes first leaves no state either.
        let replace = |plugin: &Plugin| plugin.delete(&second).and_then(|()| plugin.create(DISPATCH, "seed", &two));
        kill_at(nomad, point, |_| true, |plugin| replace(plugin).is_ok());
        let third = Plugin::new(nomad.address()).create(DISPATCH, "seed", &two).unwrap();
        let stored = [&first, &second, &third].map(|state| state.outputs["dispatchedJobId"].as_str().unwrap());
        assert_eq!(children(nomad, &parent.id), stored, "{point:?}");
        was_killed
    });
}

#[test]
fn a_dispatch_that_is_killed_during_its_wait_gets_its_verdict_in_the_next_run() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let parent = parameterized(&stage, "exit 3");
    nomad.register(&parent.hcl());
    let inputs = dispatch(&parent.id, "one", false);
    let is_a_look = |request: &Request| request.path.ends_with("/allocations");
    assert!(kill_at(nomad, (0, true), is_a_look, |plugin| plugin.create(DISPATCH, "seed", &inputs).is_ok()));
    let failure = Plugin::new(nomad.address()).create(DISPATCH, "seed", &inputs).unwrap_err();
    assert!(failure.message.contains("Exit Code: 3"), "{}", failure.message);
    assert_eq!(stage.runs(&parent), 1);
}

#[test]
fn dispatches_through_faults_start_one_child_each() {
    let nomad = Agent::shared();
    let (relay, chaos) = (Relay::to(nomad.address()), Chaos::new(setting("FAULT_SEED", 1)).without_stalls());
    let (plugin, parent) = (Plugin::new(relay.address()), parameterized(&Stage::empty(), "true"));
    nomad.register(&parent.hcl());
    let create = |name: &str| plugin.create(DISPATCH, name, &dispatch(&parent.id, "one", true)).unwrap();

    // The reply is lost, and the retry is answered as Nomad answers the later of two requests that overlap.
    let attempts = AtomicUsize::new(0);
    relay.on(move |call| {
        if !call.request.is_write() {
            return Reply::Pass;
        }
        let reply = call.forward();
        match attempts.fetch_add(1, Ordering::SeqCst) {
            0 => Reply::Reset,
            1 => Reply::Send(Response::ok(&json!({ "DispatchedJobID": "dropped", "EvalID": "dropped" }))),
            _ => Reply::Send(reply),
        }
    });
    let lost = create("lost");
    assert_eq!(json!(children(nomad, &parent.id)), json!([lost.outputs["dispatchedJobId"]]));

    chaos.afflict(&relay);
    let names: Vec<_> = (0..30).map(|number| format!("seed-{number}")).collect();
    thread::scope(|scope| names.iter().for_each(|name| drop(scope.spawn(|| create(name)))));
    assert_eq!(children(nomad, &parent.id).len(), 31);
    assert!(chaos.faults() > 3, "only {} faults", chaos.faults());
}

#[test]
fn a_promotion_outlasts_a_killed_run_and_a_lost_reply() {
    let (nomad, web) = (Agent::shared_with_client(), with_canary());
    let release = |seconds: u32| json!({ "deploymentId": deploy(nomad, &web.id, &web.running(&format!("exec sleep {seconds}")).hcl()) });
    let relay = Relay::to(nomad.address());
    let plugin = Plugin::new(relay.address());
    let state = plugin.create(PROMOTION, "promotion", &release(3600)).unwrap();

    let inputs = release(3601);
    for reaches_nomad in [false, true] {
        assert!(kill_at(nomad, (0, reaches_nomad), Request::is_write, |it| it.update(&state, &inputs, &[]).is_ok()));
    }
    Chaos::new(setting("FAULT_SEED", 1)).without_stalls().afflict(&relay);
    let state = plugin.update(&state, &inputs, &[]).unwrap();
    assert_eq!((&state.outputs["status"], relay.writes()), (&json!("successful"), vec![]));

    relay.once(Request::is_write, |call| {
        call.forward();
        Reply::Reset
    });
    let state = plugin.update(&state, &release(3602), &[]).unwrap();
    assert_eq!((&state.outputs["status"], relay.writes().len()), (&json!("successful"), 1));
    assert_eq!(latest_deployment(nomad, &web.id)["Status"], "successful");
    nomad.stop(&web.id);
}
