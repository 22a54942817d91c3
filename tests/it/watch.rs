//! Waiting, restarting and stopping against a real agent, for cases too many or too fine for the Pulumi CLI.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Instant,
};

use futures_util::future::{join, join_all};
use pulumi_resource_nomad::{
    job::{
        apply::{self, Options, Outcome},
        observe,
        rollout::Verdict,
    },
    nomad::{Client, Error, Job, JobKey, Request, Settings},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::support::{
    Agent, Api, DEADLINE, JOB, LATE_RESCHEDULE, NO_RESCHEDULE, Plugin, Relay, Reply, Response, SERVE, Script, Stage,
    State, wait_until,
};

fn client(address: &str) -> Client {
    Client::new(Settings::new(address), CancellationToken::new()).unwrap()
}

fn key(id: &str) -> JobKey {
    JobKey { region: None, namespace: "default".into(), id: id.into() }
}

fn live(nomad: &Api, script: &Script) -> Job {
    serde_json::from_value(nomad.job(&script.id)).unwrap()
}

fn deploy(nomad: &Api, script: &Script) -> Job {
    nomad.register(&script.hcl());
    live(nomad, script)
}

async fn wait(client: &Client, job: &Job, progress: impl FnMut(&str) + Send) -> Outcome {
    apply::wait(
        client,
        &Default::default(),
        &key(job.id()),
        job,
        Options { timeout: DEADLINE, secret: false },
        progress,
    )
    .await
}

async fn register(client: &Client, job: &Value, index: u64) -> Result<(), Error> {
    let body = json!({ "Job": job, "EnforceIndex": true, "JobModifyIndex": index });
    client.send(Request::put(["jobs"], &body)).await.map(drop)
}

/// Adopts a job that is there, and gives the state that a failed wait for it would have left.
fn adopt_as_failed(address: &str, script: &Script) -> State {
    let mut state = Plugin::new(address).create(JOB, "job", &json!({ "jobspec": script.hcl() })).unwrap();
    state.outputs["__memo"] = r#"{"failed":true,"verdictSeen":true}"#.into();
    state
}

fn running(nomad: &Api, script: &Script) -> Vec<Value> {
    let all = nomad.allocations(&script.id).into_iter();
    all.filter(|each| each["ClientStatus"] == "running").map(|each| each["ID"].clone()).collect()
}

#[tokio::test]
async fn a_restart_replaces_what_failed_at_once_and_leaves_what_serves() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let client = client(nomad.address());
    let script = format!("[ $NOMAD_ALLOC_INDEX = 0 ] || {}", stage.fail_until_fixed());
    let service = |policy| Script::new("service", SERVE).after(&script).count(2).in_group(policy);
    let unwatched = "max_parallel = 0";
    let scripts = [
        service(LATE_RESCHEDULE),
        service(NO_RESCHEDULE),
        service(LATE_RESCHEDULE).update(unwatched),
        service(NO_RESCHEDULE).update(unwatched),
    ];
    let jobs: Vec<_> = scripts.iter().map(|script| deploy(nomad, script)).collect();
    let mut survivors = Vec::new();
    for script in &scripts {
        let has_crashed = || nomad.allocations(&script.id).iter().any(|each| each["ClientStatus"] == "failed");
        wait_until("one allocation to fail and one to run", || has_crashed() && running(nomad, script).len() == 1);
        survivors.push(running(nomad, script).remove(0));
    }
    // As its progress deadline would, ten minutes from now.
    let deployment = nomad.get(&format!("/v1/job/{}/deployment", scripts[0].id))["ID"].take();
    nomad.fail_deployment(&deployment);
    for job in [&jobs[0], &jobs[1], &jobs[3]] {
        assert!(matches!(wait(&client, job, |_| {}).await, Outcome::Failed(_)));
        assert!(matches!(observe::look(&client, &key(job.id()), job, false).await.unwrap(), Verdict::Failed(_)));
    }

    stage.fix();
    thread::scope(|scope| {
        for script in &scripts {
            scope.spawn(|| {
                let (state, inputs) =
                    (adopt_as_failed(nomad.address(), script), json!({ "jobspec": script.hcl(), "detach": false }));
                Plugin::new(nomad.address()).update(&state, &inputs, &[]).unwrap();
            });
        }
    });
    for ((script, before), survivor) in scripts.iter().zip(&jobs).zip(&survivors) {
        let running = running(nomad, script);
        assert!(running.len() == 2 && running.contains(survivor), "{}", script.hcl());
        assert_eq!(live(nomad, script).0["TaskGroups"], before.0["TaskGroups"]);
        nomad.stop(&script.id);
    }
}

/// Any change to a node queues an evaluation of every job on it.
#[test]
fn a_queued_evaluation_does_not_hide_that_a_rollout_has_failed() {
    const SCHEDULER: &str = "/v1/operator/scheduler/configuration";
    let (nomad, stage) = (Agent::builder().client().start(), Stage::empty());
    let relay = Relay::to(nomad.address());
    let failing = |kind, main| Script::new(kind, main).after(&stage.fail_until_fixed()).in_group(NO_RESCHEDULE);
    let scripts = [failing("service", SERVE).update("max_parallel = 0"), failing("batch", "true")];
    let plugin = Plugin::new(relay.address());
    let inputs = |script: &Script| json!({ "jobspec": script.hcl(), "detach": false });
    let states = scripts.each_ref().map(|it| plugin.create(JOB, &it.id, &inputs(it)).unwrap_err().partial.unwrap());
    stage.fix();

    for (script, state) in scripts.iter().zip(&states) {
        let queue_for_one_look = || {
            nomad.put(SCHEDULER, json!({ "PauseEvalBroker": true }));
            nomad.put(&format!("/v1/job/{}/evaluate", script.id), json!({ "JobID": script.id }));
            let nomad = Api::new(nomad.address());
            relay.once(
                |request| request.path.ends_with("/allocations"),
                move |call| {
                    let reply = call.forward();
                    nomad.put(SCHEDULER, json!({ "PauseEvalBroker": false }));
                    Reply::Send(reply)
                },
            );
        };
        queue_for_one_look();
        plugin.diff(state, &inputs(script), &[]).unwrap();
        let preview = plugin.take_messages();
        queue_for_one_look();
        plugin.update_checked(state, plugin.check(state, &inputs(script)).unwrap(), &[]).unwrap();
        assert!(preview.contains("will be started anew"), "{preview}");
    }
}

#[test]
fn a_restart_runs_a_finished_job_exactly_once_more_though_a_reply_is_lost() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    relay.once(
        |request| request.path.ends_with("/scale"),
        |call| {
            call.forward();
            Reply::Reset
        },
    );
    let rerun = |kind| {
        let (script, plugin) = (Script::new(kind, &stage.count_run()), Plugin::new(relay.address()));
        let inputs = |script: &Script, rerun| json!({ "jobspec": script.hcl(), "detach": false, "rerunIfDead": rerun });
        let is_dead = || nomad.job(&script.id)["Status"] == "dead";
        let state = plugin.create(JOB, kind, &inputs(&script, false)).unwrap();
        wait_until("the first run", is_dead);
        if nomad.release() <= (1, 6) && kind == "sysbatch" {
            plugin.update(&state, &json!({ "jobspec": script.hcl(), "rerunIfDead": true }), &[]).unwrap();
            assert!(plugin.take_messages().contains("nomad system gc"));
            assert_eq!(stage.runs(&script), 1);
            return;
        }
        let state = plugin.update(&state, &inputs(&script, true), &[]).unwrap();
        assert_eq!(stage.runs(&script), 2);
        assert_eq!(plugin.take_messages().contains("will be purged with its history"), kind == "sysbatch");
        wait_until("the second run", is_dead);
        plugin.update(&state, &inputs(&script.in_job("priority = 60"), true), &[]).unwrap();
        assert_eq!(stage.runs(&script), 3);
    };
    thread::scope(|scope| {
        ["batch", "sysbatch"].map(|kind| scope.spawn(move || rerun(kind))).map(|it| it.join().unwrap())
    });
}

#[tokio::test]
async fn a_wait_follows_a_scale_and_outlasts_a_cluster_without_a_leader() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    // So short that the client soon gives up, and the wait has to go on by itself.
    let settings = Settings { timeout: std::time::Duration::from_millis(500), ..Settings::new(relay.address()) };
    let client = Client::new(settings, CancellationToken::new()).unwrap();
    let script = Script::new("batch", &stage.hang_until_fixed());
    let mut stages = ["web: 0/1 complete", "web: 0/2 complete", "No cluster leader"].into_iter().enumerate().peekable();
    let job = deploy(nomad, &script);
    let outcome = wait(&client, &job, |line| match stages.next_if(|(_, text)| line.contains(text)) {
        Some((0, _)) => nomad.scale(&script.id, "web", 2),
        Some((1, _)) => relay.on(|_| Reply::Send(Response::new(500, "No cluster leader"))),
        Some(_) => {
            stage.fix();
            relay.heal();
        }
        None => {}
    });
    assert!(matches!(outcome.await, Outcome::Healthy(_)));
    assert_eq!(stages.next(), None);
}

#[tokio::test]
async fn two_hundred_waits_get_no_429_and_hold_up_no_write() {
    // With Nomad's limit on connections, and with no client, so that every job waits for room.
    let nomad = Agent::builder().start();
    let relay = Relay::to(nomad.address());
    let client = client(relay.address());
    let scripts: Vec<_> = (0..200).map(|_| Script::new("service", SERVE)).collect();
    let jobs: Vec<_> = scripts.iter().map(|script| deploy(&nomad, script)).collect();

    let unplaced = AtomicUsize::new(0);
    let waits = jobs.iter().map(|job| {
        wait(&client, job, |line| {
            unplaced.fetch_add(usize::from(line.contains("not placed")), Ordering::Relaxed);
        })
    });
    // No wait ends before its job is stopped, so these writes all compete with the waits that are left.
    let writes = async {
        let deadline = Instant::now() + DEADLINE;
        while unplaced.load(Ordering::Relaxed) < jobs.len() {
            assert!(Instant::now() < deadline, "only {unplaced:?} waits saw that their job is not placed");
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        join_all(jobs.iter().map(async |job| apply::stop(&client, &key(job.id()), job).await.unwrap())).await;
    };
    for outcome in join(join_all(waits), writes).await.0 {
        assert!(outcome.into_result().unwrap_err().summary.contains("was stopped"));
    }
    assert!(relay.take().iter().all(|exchange| exchange.status != Some(429)));
}

#[tokio::test]
async fn a_purge_straight_after_a_register_leaves_the_server_alive() {
    let nomad = Agent::builder().client().start();
    let client = client(nomad.address());
    let script = Script::new("batch", "exit 3").in_group(LATE_RESCHEDULE);
    let (job, key) = (nomad.parse(&script.hcl()), key(&script.id));
    for _ in 0..20 {
        register(&client, &job, 0).await.unwrap();
        assert!(apply::purge(&client, &key, &live(&nomad, &script)).await.unwrap());
    }

    // A reschedule timer is pending for an hour, and holds up neither a stop nor a purge.
    register(&client, &job, 0).await.unwrap();
    wait_until("a reschedule timer", || nomad.allocations(&script.id).iter().any(|each| each["FollowupEvalID"] != ""));
    for _ in 0..2 {
        apply::stop(&client, &key, &live(&nomad, &script)).await.unwrap();
        assert_eq!((nomad.job(&script.id)["Stop"].take(), nomad.version(&script.id)), (json!(true), 1));
    }
    let stopped = live(&nomad, &script);
    for _ in 0..2 {
        assert!(apply::purge(&client, &key, &stopped).await.unwrap());
        assert_eq!(nomad.try_job(&script.id), None);
    }
}
