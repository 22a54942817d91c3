//! One request in five fails, and nobody notices. `FAULT_SEED` picks other faults.

use std::{collections::HashSet, sync::Mutex};

use serde_json::{Map, json};

use super::{chaos::Chaos, inputs, release, setting};
use crate::support::{Agent, JOB, Plugin, Relay, Reply, Request, Script, Stack, Stage, job, unique, wait_until};

#[test]
fn thirty_jobs_get_one_version_for_each_change() {
    let nomad = Agent::shared();
    let (relay, chaos) = (Relay::to(nomad.address()), Chaos::new(setting("FAULT_SEED", 1)));
    chaos.afflict(&relay);
    let stack = Stack::new(relay.address());
    stack.env("PULUMI_NOMAD_TIMEOUT", "4s").env("PULUMI_SKIP_CHECKPOINTS", "true");

    let ids: Vec<String> = (0..30).map(|_| unique("flaky")).collect();
    let deploy = |name: &str, op: &str| {
        let jobs: Map<_, _> = ids.iter().map(|id| (id.clone(), json!(job(&release(id, name))))).collect();
        let steps: Vec<_> = ids.iter().map(|id| (id.as_str(), op)).collect();
        stack.resources(jobs.into()).up().assert_changes(&steps).assert_silent_on("drift was not checked");
    };
    let assert_all = |version: u64, name: &str, is_stopped: bool| {
        for live in ids.iter().map(|id| nomad.job(id)) {
            let found = json!([live["Version"], live["Meta"]["release"], live["Stop"]]);
            assert_eq!(found, json!([version, name, is_stopped]), "{}", live["ID"]);
        }
    };

    deploy("one", "create");
    assert_all(0, "one", false);
    deploy("two", "update");
    assert_all(1, "two", false);
    stack.try_up(&["--refresh", "--expect-no-changes"]).success().assert_silent_on("drift was not checked");
    stack.destroy();
    assert_all(2, "two", true);

    let requests = relay.exchanges().len();
    assert!(chaos.faults() > requests / 8, "{} faults in {requests} requests", chaos.faults());
}

/// A batch job runs again with every version, so here a second write would do real harm.
#[test]
fn a_batch_job_runs_once_for_each_run_although_every_first_reply_to_a_write_is_lost() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    let plugin = || {
        let seen = Mutex::new(HashSet::new());
        relay.on(move |call| {
            if !call.request.is_write() || !seen.lock().unwrap().insert(call.request.path.clone()) {
                return Reply::Pass;
            }
            call.forward();
            Reply::Reset
        });
        Plugin::new(relay.address())
    };
    let first = Script::new("batch", &stage.count_run());
    let second = first.running(&format!("{}; true", stage.count_run()));
    let awaited = |script: &Script, reruns: bool| {
        let mut inputs = inputs(&script.hcl());
        (inputs["detach"], inputs["rerunIfDead"]) = (false.into(), reruns.into());
        inputs
    };
    let finished = |runs: u64| {
        wait_until("the job to end", || nomad.job(&first.id)["Status"] == "dead");
        assert_eq!((stage.runs(&first) as u64, nomad.version(&first.id)), (runs, runs - 1));
    };

    let state = plugin().create(JOB, "batch", &awaited(&first, false)).unwrap();
    finished(1);
    let state = plugin().update(&state, &awaited(&second, false), &[]).unwrap();
    finished(2);
    plugin().update(&state, &awaited(&second, true), &[]).unwrap();
    finished(3);
}

/// The reply is lost, and the job has moved, but by another's write.
#[test]
fn a_rerun_that_was_lost_is_not_mistaken_for_anothers_write() {
    let nomad = Agent::shared_with_client();
    let first = Script::new("batch", "true");
    let state = Plugin::new(nomad.address()).create(JOB, "batch", &inputs(&first.hcl())).unwrap();
    wait_until("the job to end", || nomad.job(&first.id)["Status"] == "dead");

    let (relay, id) = (Relay::to(nomad.address()), first.id.clone());
    relay.once(Request::is_register, move |_| {
        nomad.stamp(&id, "by", "another");
        Reply::Reset
    });
    Plugin::new(relay.address()).update(&state, &inputs(&first.running("exit 0").hcl()), &[]).unwrap();
    let live = nomad.job(&first.id);
    assert_eq!(live["TaskGroups"][0]["Tasks"][0]["Config"]["args"][1], "exit 0");
    assert_eq!(live["Meta"]["by"], "another");
}
