//! Rare sequences that could end in a job being stopped, run again or taken for healthy by accident.
//!
//! The shared server has no client, so every wait here ends at its timeout.

use serde_json::json;

use crate::support::{Agent, Call, JOB, Relay, Reply, Resource, Response, SERVE, Script, Stack};

fn briefly_awaited(script: &Script) -> Resource {
    script.awaited().option("customTimeouts", json!({ "create": "1s", "update": "1s" }))
}

#[test]
fn a_file_that_has_only_moved_reruns_nothing_and_overwrites_nothing() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (migration, service) = (Script::new("batch", "true"), Script::new("service", SERVE));
    let deploy = |path: &str| {
        let reading = |script: &Script| {
            script
                .in_job(&format!("meta {{ sql = file(\"{path}\") }}"))
                .resource()
                .set("hcl2", json!({ "allowFs": true }))
        };
        let file = stack.write(path, "select 1");
        stack.resources(
            json!({ "migration": reading(&migration), "service": reading(&service).ignore(&["modifyIndex"]) }),
        );
        let run = stack.up();
        std::fs::remove_file(file).unwrap();
        run
    };
    deploy("m.sql");
    nomad.purge(&migration.id);
    nomad.edit(&service.id, |job| job["Priority"] = 70.into());

    deploy("sql/m.sql").assert_changes(&[]);
    assert_eq!((nomad.try_job(&migration.id), &nomad.job(&service.id)["Priority"]), (None, &json!(70)));
}

#[test]
fn an_imported_one_shot_that_is_collected_before_the_first_run_stays_done() {
    let nomad = Agent::shared();
    let (stack, migration) = (Stack::new(nomad.address()), Script::new("batch", "true"));
    nomad.register(&migration.hcl());
    stack.import(JOB, "migration", &migration.id).success();
    nomad.purge(&migration.id);
    stack.resources(json!({ "migration": migration.resource() })).up().assert_changes(&[]);
    assert_eq!(nomad.try_job(&migration.id), None);
}

#[test]
fn a_rename_whose_jobspec_cannot_be_parsed_leaves_the_job_running() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    for computes_its_id in [false, true] {
        let (stack, mut script) = (Stack::new(relay.address()), Script::new("service", SERVE));
        if computes_its_id {
            script = script.in_job(&format!("id = lower(\"{}\")", script.id));
        }
        relay.heal();
        stack.resources(json!({ "old": script.resource() })).up();
        relay.on(|call: &mut Call| match call.request.path.as_str() {
            "/v1/jobs/parse" => Reply::Send(Response::new(403, "Permission denied")),
            _ => Reply::Pass,
        });
        let run = stack.resources(json!({ "new": script.resource() })).try_up(&["--continue-on-error"]).failure();
        assert_eq!(run.ops("old"), ["delete"], "{run}");
        assert_eq!(nomad.job(&script.id)["Stop"], false, "{run}");
    }
}

#[test]
fn a_failed_edit_that_was_rolled_back_is_made_again() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let scaled = Script::new("service", SERVE).in_group("scaling {\nmin = 1\nmax = 9\n}");
    stack.resources(json!({ "web": scaled.count(2).in_job("meta { debug = \"on\" }").resource() })).up();
    stack.resources(json!({ "web": briefly_awaited(&scaled.count(5)) })).try_up(&[]).failure();

    nomad.revert(&scaled.id, 0);
    stack.try_up(&[]).failure().assert_says("- meta.debug").assert_says("count: 2 => 5");
    let live = nomad.job(&scaled.id);
    assert_eq!((&live["Meta"], &live["TaskGroups"][0]["Count"]), (&json!(null), &json!(5)));
}

#[test]
fn a_job_is_not_stopped_for_one_whose_node_pool_is_missing() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), Script::new("service", SERVE));
    stack.resources(json!({ "web": script.resource() })).up();
    stack.resources(json!({ "web": script.kind("batch").in_job("node_pool = \"nowhere\"").resource() }));
    stack.try_up(&[]).failure().assert_says("nonexistent node pool");
    assert_eq!((nomad.version(&script.id), &nomad.job(&script.id)["Stop"]), (0, &json!(false)));
}

#[test]
fn jobs_that_vanish_after_a_wait_was_cut_short_are_drift_but_a_one_shot_is_not_rerun_unasked() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (migration, service) = (Script::new("batch", "true"), Script::new("service", SERVE));
    let deploy = |migration: Resource| {
        stack.resources(json!({ "migration": migration, "service": briefly_awaited(&service) }));
        stack.try_up(&["--continue-on-error"]).failure()
    };
    deploy(briefly_awaited(&migration));
    nomad.purge(&migration.id);
    nomad.purge(&service.id);

    stack.refresh().assert_changes(&[("service", "refresh-update")]);
    deploy(briefly_awaited(&migration)).assert_says("Nomad no longer knows how it ended");
    assert!(nomad.try_job(&migration.id).is_none() && nomad.try_job(&service.id).is_some());
    deploy(briefly_awaited(&migration).set("rerunIfDead", true));
    assert!(nomad.try_job(&migration.id).is_some());
}

#[test]
fn the_rollout_of_a_killed_update_is_awaited_though_an_option_changed_with_it() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), Script::new("service", SERVE));
    stack.resources(json!({ "web": script.resource() })).up();
    nomad.register(&script.count(2).hcl());
    stack.resources(json!({ "web": briefly_awaited(&script.count(2)) }));
    stack.try_up(&[]).failure().assert_says("was not ready in time");
    assert_eq!(nomad.version(&script.id), 1);
}

#[test]
fn a_provider_that_is_pointed_at_a_cluster_without_the_region_says_what_is_left_behind() {
    let (old, new) = (Agent::shared(), Agent::builder().region("west").start());
    let (stack, script) = (Stack::new(old.address()), Script::new("service", SERVE));
    stack.resources(json!({ "web": script.resource() })).up();
    stack.config("nomad:address", new.address());
    stack.up().assert_changes(&[("web", "update")]).assert_says("has no path to region `global`");
    assert_eq!(new.job(&script.id)["Region"], "west");
    stack.assert_no_changes();

    // A program that names another region asks for a move, and the old job must not be forgotten.
    let apart = Agent::builder().region("east").start();
    stack.config("nomad:address", apart.address());
    stack.resources(json!({ "web": script.in_job("region = \"east\"").resource() }));
    assert!(stack.preview().ops("web").iter().any(|op| op == "replace"));
}
