//! Creating, rerunning and deleting a job: nothing is taken over, run twice or left behind by accident.

use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::{
    Agent, LATE_RESCHEDULE, NAMESPACE, Relay, Reply, Request, SERVE, Script, Stack, Stage, rerunnable_kinds, resource,
    unique, wait_until,
};

fn service() -> Script {
    Script::new("service", SERVE)
}

#[test]
fn create_takes_nothing_over_unless_it_is_told_to() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (theirs, same, stopped) = (service(), service(), service());
    for script in [&theirs.count(5), &same, &stopped.count(5)] {
        nomad.register(&script.hcl());
    }
    nomad.stop(&stopped.id);
    stack.resources(json!({ "theirs": theirs.resource(), "same": same.resource(), "stopped": stopped.resource() }));
    let count = |script: &Script| nomad.job(&script.id)["TaskGroups"][0]["Count"].take();

    let refusal = stack.try_up(&["--continue-on-error"]).failure().messages("theirs");
    for way_forward in ["import", "alias", "deleteBeforeReplace", "adoptExisting", "PULUMI_NOMAD_ADOPT_EXISTING"] {
        assert!(refusal.contains(way_forward), "{refusal}");
    }
    assert_eq!((count(&theirs), nomad.version(&theirs.id), stack.state("theirs")), (json!(5), 0, Value::Null));
    assert_eq!((nomad.version(&same.id), &stack.state("same")["id"]), (0, &json!(same.id)));
    assert_eq!((count(&stopped), &nomad.job(&stopped.id)["Stop"]), (json!(1), &json!(false)));

    stack.env("PULUMI_NOMAD_ADOPT_EXISTING", "true").up().assert_changes(&[("theirs", "create"), ("same", "update")]);
    assert_eq!(count(&theirs), 1);
    stack.assert_no_changes();
}

#[test]
fn a_run_killed_between_the_register_and_its_reply_recovers_with_no_new_version() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    let stack = Stack::new(relay.address());
    // Registering a job with a `scaling` block again makes a version, and a version reruns a batch job.
    let web = service().count(0).in_group("scaling {\n min = 0\n max = 2\n}");
    let migration = Script::new("batch", &stage.count_run());
    let kill_after_both_registers = || {
        let (registered, registers) = mpsc::channel();
        relay.on(move |call| {
            if !Request::is_register(&call.request) {
                return Reply::Pass;
            }
            call.forward();
            registered.send(()).unwrap();
            Reply::Stall
        });
        let mut up = stack.spawn(&["up", "--yes", "--skip-preview"]);
        let mut seen = 0;
        wait_until("both registers", || {
            seen += registers.try_iter().count();
            assert!(!up.has_ended());
            seen == 2
        });
        up.kill();
        up.wait().failure();
        relay.heal();
        stack.pulumi(&["cancel", "--yes"]).success();
    };

    for (version, edit) in [(0, ""), (1, "priority = 60")] {
        stack.resources(json!({ "web": web.in_job(edit).awaited(), "migration": migration.in_job(edit).awaited() }));
        kill_after_both_registers();
        stack.up();
        assert_eq!([nomad.version(&web.id), nomad.version(&migration.id)], [version; 2]);
        wait_until("the migration", || nomad.job(&migration.id)["Status"] == "dead");
        assert_eq!(stage.runs(&migration) as u64, version + 1);
    }
    stack.assert_no_changes();
}

#[test]
fn a_one_shot_runs_once_until_it_changes_or_is_to_be_rerun() {
    // Its own agent, for the garbage collection.
    let (nomad, stage) = (Agent::builder().client().acl().start(), Stage::empty());
    let stack = Stack::new(nomad.address());
    let new_token = || stack.env("NOMAD_TOKEN", &nomad.mint_token("namespace \"default\" { policy = \"write\" }"));
    let [batch, sysbatch] = rerunnable_kinds(&nomad).map(|kind| Script::new(kind, &stage.count_run()));
    let deploy = |suffix: &str, edit: &str, rerun: bool| {
        let [batch, sysbatch] = [&batch, &sysbatch].map(|each| each.in_job(edit).awaited().set("rerunIfDead", rerun));
        stack.resources(json!({ format!("batch{suffix}"): batch, format!("sysbatch{suffix}"): sysbatch }))
    };
    let runs = || [stage.runs(&batch), stage.runs(&sysbatch)];
    let collect = || {
        wait_until("garbage collection", || {
            nomad.put("/v1/system/gc", json!({}));
            nomad.list("/v1/jobs").is_empty()
        });
    };
    new_token();
    deploy("", "", false).up();
    new_token().try_up(&["--refresh"]).success().assert_changes(&[]);
    deploy("-renamed", "", false).up();
    assert_eq!((runs(), nomad.version(&batch.id), nomad.version(&sysbatch.id)), ([1, 1], 0, 0));

    collect();
    stack.up().assert_changes(&[]);
    stack.try_refresh(&["--expect-no-changes"]).success();
    deploy("-renamed", "# a comment", false).up().assert_changes(&[]);
    assert_eq!((runs(), nomad.list("/v1/jobs")), ([1, 1], vec![]));

    deploy("-renamed", "priority = 60", false).up();
    assert_eq!(runs(), [2, 2]);
    deploy("-renamed", "priority = 60", true).up();
    assert_eq!(runs(), [3, 3]);
    stack.up();
    assert_eq!(runs(), [4, 4]);
    collect();
    stack.up();
    assert_eq!(runs(), [5, 5]);
    deploy("-renamed", "priority = 60", false).up();
    assert_eq!(runs(), [5, 5]);
    stack.assert_no_changes();
}

#[test]
fn a_job_that_someone_stopped_stays_stopped_and_one_that_vanished_comes_back() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (stopped, collected, vanished, edited, revived) = (service(), service(), service(), service(), service());
    let deploy = |edit: &str| {
        stack.resources(json!({
            "stopped": stopped.resource(),
            "collected": collected.resource(),
            "vanished": vanished.resource(),
            "edited": edited.in_job(edit).resource(),
            "revived": revived.resource().set("rerunIfDead", true),
        }))
    };
    deploy("").up();
    [&stopped, &collected, &edited, &revived].iter().for_each(|script| nomad.stop(&script.id));
    stack.try_refresh(&["--expect-no-changes"]).failure();
    nomad.purge(&collected.id);
    nomad.purge(&vanished.id);

    let changes = [("vanished", "update"), ("edited", "update"), ("revived", "update")];
    let run = deploy("priority = 60").up().assert_changes(&changes);
    assert!(["stopped", "collected"].iter().all(|name| run.messages(name).contains("rerunIfDead")), "{run}");
    assert_eq!((&nomad.job(&stopped.id)["Stop"], nomad.try_job(&collected.id)), (&json!(true), None));
    assert!([&vanished, &edited, &revived].iter().all(|script| nomad.job(&script.id)["Stop"] == false));
    stack.assert_no_changes();
}

#[test]
fn destroy_stops_purges_or_leaves_each_job_and_then_deletes_the_namespace() {
    let nomad = Agent::shared_with_client();
    let (stack, name) = (Stack::new(nomad.address()), unique("shop"));
    let shop = nomad.in_namespace(&name);
    let inside = format!("namespace = \"{name}\"");
    let lingering = Script::new("service", "trap '' INT TERM; exec sleep 3600").in_job(&inside);
    // Its reschedule timer keeps it from counting as dead for an hour after it is stopped.
    let failing = Script::new("batch", "exit 3").in_group(LATE_RESCHEDULE).in_job(&inside);
    let idle = || service().count(0);
    let (stopped, purged, kept, stopped_before, gone_before) = (idle(), idle(), idle(), idle(), idle());
    stack.resources(json!({
        "shop": resource(NAMESPACE, json!({ "name": name })),
        "lingering": lingering.awaited().option("dependsOn", ["${shop}"]),
        "failing": failing.resource().option("dependsOn", ["${shop}"]),
        "stopped": stopped.resource(),
        "purged": purged.resource().set("purgeOnDestroy", true),
        "kept": kept.resource().set("deregisterOnDestroy", false).set("purgeOnDestroy", true),
        "stopped-before": stopped_before.resource(),
        "gone-before": gone_before.resource().set("purgeOnDestroy", true),
    }));
    stack.up();
    nomad.stop(&stopped_before.id);
    nomad.purge(&gone_before.id);
    wait_until("a reschedule timer", || shop.allocations(&failing.id).iter().any(|each| each["FollowupEvalID"] != ""));

    stack.destroy();
    assert_eq!(nomad.try_get(&format!("/v1/namespace/{name}")), None);
    assert_eq!([&stopped, &stopped_before, &kept].map(|script| nomad.version(&script.id)), [1, 1, 0]);
    assert_eq!([&stopped, &kept].map(|script| nomad.job(&script.id)["Stop"] == true), [true, false]);
    assert_eq!(nomad.try_job(&purged.id), None);
}
