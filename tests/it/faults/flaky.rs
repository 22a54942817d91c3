//! One request in five fails, and nobody notices. `FAULT_SEED` picks other faults.

use std::{collections::HashSet, sync::Mutex, thread};

use serde_json::{Map, Value, json};

use super::{chaos::Chaos, hasty_plugin, inputs, release, setting};
use crate::resources::{POLICY, ROLE, TOKEN};
use crate::support::{
    Agent, JOB, NO_RESCHEDULE, Plugin, Relay, Reply, Request, Response, SERVE, Script, Stack, Stage, job, unique,
    wait_until,
};

#[test]
fn thirty_jobs_get_one_version_for_each_change() {
    let nomad = Agent::shared();
    let (relay, chaos) = (Relay::to(nomad.address()), Chaos::new(setting("FAULT_SEED", 1)));
    chaos.afflict(&relay);
    let stack = Stack::new(relay.address());
    stack.env("PULUMI_NOMAD_TIMEOUT", "3s").env("PULUMI_SKIP_CHECKPOINTS", "true");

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

#[test]
fn waits_reach_their_verdicts() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    Chaos::new(setting("FAULT_SEED", 1)).afflict(&relay);
    let plugin = hasty_plugin(relay.address(), "3s");
    let batch = || Script::new("batch", &stage.count_run()).in_group(NO_RESCHEDULE);
    let cases =
        [(Script::new("service", SERVE), None), (batch(), None), (batch().after("exit 3"), Some("Exit Code: 3"))];
    let deploy = |(script, cause): &(Script, Option<&str>)| {
        let state = match (plugin.create(JOB, &script.id, &json!({ "jobspec": script.hcl(), "detach": false })), cause)
        {
            (Ok(state), None) => state,
            (Err(failure), Some(cause)) if failure.message.contains(cause) => *failure.partial.unwrap(),
            (outcome, _) => panic!("{}: {outcome:?}", script.id),
        };
        assert_eq!(nomad.version(&state.id), 0);
        nomad.stop(&state.id);
    };
    thread::scope(|scope| cases.iter().for_each(|case| drop(scope.spawn(|| deploy(case)))));
    assert_eq!(stage.runs(&cases[1].0), 1);
}

/// Creates eight resources at once through faults. Nomad chooses their IDs, so only their names can tell a twin.
fn assert_created_once(nomad: &Agent, chaos: Chaos, token: &str, list: &str, inputs: &Value) {
    let relay = Relay::to(nomad.address());
    chaos.afflict(&relay);
    let plugin = Plugin::prepared(&json!({ "address": relay.address(), "secretId": nomad.token() }), |command| {
        command.env("PULUMI_NOMAD_TIMEOUT", "3s");
    });
    let create = || {
        let (name, mut inputs) = (unique("once"), inputs.clone());
        inputs["name"] = json!(name);
        let id = plugin.create(token, &name, &inputs).unwrap().id;
        let namesakes = nomad.list(list).into_iter().filter(|each| each["Name"] == name);
        assert_eq!(
            namesakes.map(|each| each.get("ID").unwrap_or(&each["AccessorID"]).clone()).collect::<Vec<_>>(),
            [id]
        );
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(create))));
    assert!(chaos.faults() > 0, "no request for a {token} failed: choose another seed");
}

#[test]
fn no_token_role_or_volume_is_created_twice() {
    let (nomad, policy, seed) = (Agent::shared_with_acl(), unique("policy"), setting("FAULT_SEED", 1));
    let admin = Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.token() }));
    admin.create(POLICY, "policy", &json!({ "name": policy, "rulesHcl": "node { policy = \"read\" }" })).unwrap();
    let token = json!({ "type": "client", "policies": [policy] });
    assert_created_once(nomad, Chaos::new(seed), TOKEN, "/v1/acl/tokens", &token);
    assert_created_once(nomad, Chaos::new(seed), ROLE, "/v1/acl/roles", &json!({ "policies": [{ "name": policy }] }));

    // A stall would last for the long deadline that storage gets.
    let capability = json!({ "accessMode": "single-node-writer", "attachmentMode": "file-system" });
    assert_created_once(
        Agent::shared_with_client(),
        Chaos::new(seed).without_stalls(),
        "nomad:index/dynamicHostVolume:DynamicHostVolume",
        "/v1/volumes?type=host",
        &json!({ "pluginId": "mkdir", "capabilities": [capability] }),
    );
}

/// A proxy gives up on the write, which reaches Nomad only after the plugin has looked and sent it again.
#[test]
fn a_write_that_arrives_late_makes_no_second_version() {
    let nomad = Agent::shared();
    let (relay, id) = (Relay::to(nomad.address()), unique("late"));
    let state = Plugin::new(nomad.address()).create(JOB, "web", &inputs(&release(&id, "one"))).unwrap();
    let delayed = Mutex::new(None);
    relay.on(move |call| {
        if !call.request.is_register() {
            return Reply::Pass;
        }
        let Some(first) = delayed.lock().unwrap().replace(call.request.json()) else {
            return Reply::Send(Response::new(504, ""));
        };
        nomad.put("/v1/jobs", first);
        Reply::Pass
    });
    let state = Plugin::new(relay.address()).update(&state, &inputs(&release(&id, "two")), &[]).unwrap();
    assert_eq!((relay.writes().len(), nomad.version(&id), &state.outputs["version"].as_f64()), (2, 1, &Some(1.0)));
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
