//! A run says what it leaves standing.

use serde_json::json;

use crate::support::{Agent, JOB, NO_RESCHEDULE, Plugin, Relay, SERVE, Script, Stage, wait_until};

#[test]
fn a_preview_warns_of_waiting_canaries_and_of_idle_jobs_without_a_request_for_each() {
    let nomad = Agent::shared_with_client();
    let relay = Relay::to(nomad.address());
    let service = || Script::new("service", SERVE);
    let canary = || service().update("canary = 1\nmin_healthy_time = \"10ms\"");
    let inputs = |script: &Script| json!({ "jobspec": script.hcl(), "detach": false });
    let deploy = |script: &Script| Plugin::new(relay.address()).create(JOB, &script.id, &inputs(script)).unwrap();
    // Its task ends for good once the stage is fixed.
    let stage = Stage::empty();
    let mortal =
        |kind| Script::new(kind, &stage.hang_until_fixed()).in_group(if kind == "system" { "" } else { NO_RESCHEDULE });
    let mut scripts =
        [mortal("system"), mortal("service"), canary(), canary(), canary(), mortal("service"), service().count(0)];
    let mut states = std::thread::scope(|scope| {
        scripts.each_ref().map(|it| scope.spawn(|| deploy(it))).map(|it| it.join().unwrap())
    });
    scripts[4] = scripts[4].running("exec sleep 3601");
    states[4] = Plugin::new(relay.address()).update(&states[4], &inputs(&scripts[4]), &[]).unwrap();
    stage.fix();
    for script in [&scripts[0], &scripts[1], &scripts[5]] {
        let has_ended = || nomad.allocations(&script.id).iter().all(|each| each["ClientStatus"] != "running");
        wait_until("the task to end", has_ended);
        nomad.wait_for_evaluations(&script.id);
    }

    relay.take();
    let plugin = Plugin::new(relay.address());
    let wanted = [
        "no allocation that runs",
        "no allocation that runs",
        "",
        "",
        "await promotion",
        "no allocation that runs",
        "",
    ];
    for ((script, state), want) in scripts.iter().zip(&states).zip(wanted) {
        assert!(!plugin.diff(state, &inputs(script), &[]).unwrap().changes);
        let said = plugin.take_messages();
        assert!(said.contains(want) && said.is_empty() == want.is_empty(), "{}: {said}", script.id);
    }
    // The first three jobs, the system job's summary, and one list each of jobs and deployments.
    assert_eq!(relay.take().len(), 6);
    scripts.iter().for_each(|script| nomad.stop(&script.id));
}

#[test]
fn an_awaited_delete_ends_after_the_tasks_and_a_parents_names_its_children() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    for purges in [false, true] {
        let on_exit = format!("trap 'sleep 1; {}; exit' INT TERM; while :; do sleep 0.1; done", stage.count_run());
        let script = Script::new("service", &on_exit).update("min_healthy_time = \"500ms\"");
        let inputs = json!({ "jobspec": script.hcl(), "detach": false, "purgeOnDestroy": purges });
        let state = Plugin::new(nomad.address()).create(JOB, "app", &inputs).unwrap();
        Plugin::new(nomad.address()).delete(&state).unwrap();
        assert_eq!((stage.runs(&script), nomad.try_job(&script.id).is_none()), (1, purges));
    }

    let parent = Script::new("batch", SERVE).in_job("parameterized {}");
    let state = Plugin::new(nomad.address()).create(JOB, "parent", &json!({ "jobspec": parent.hcl() })).unwrap();
    let child = nomad.put(&format!("/v1/job/{}/dispatch", parent.id), json!({}))["DispatchedJobID"].take();
    let plugin = Plugin::new(nomad.address());
    plugin.delete(&state).unwrap();
    assert!(plugin.take_messages().contains(child.as_str().unwrap()));
    nomad.stop(child.as_str().unwrap());
}

#[test]
fn the_preview_of_a_move_says_that_an_autoscaled_count_starts_again() {
    let nomad = Agent::shared();
    let scaled = || Script::new("service", SERVE).in_group("scaling {\nmin = 1\nmax = 9\n}");
    let (old, new) = (scaled(), scaled());
    let state = Plugin::new(nomad.address()).create(JOB, "web", &json!({ "jobspec": old.hcl() })).unwrap();
    nomad.scale(&old.id, "web", 7);
    let plugin = Plugin::new(nomad.address());
    assert!(plugin.diff(&state, &json!({ "jobspec": new.hcl() }), &[]).unwrap().replaces);
    assert!(
        plugin.take_messages().contains("the count of group `web` starts again from the program's, and not from 7")
    );
}
