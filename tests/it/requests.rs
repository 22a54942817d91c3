//! How many requests a run takes on a busy cluster. Times and memory are for `make bench`.

use std::thread;

use serde_json::json;

use crate::support::{Agent, JOB, Plugin, Relay, Reply, Response, SERVE, Script, Stack, wait_until};

fn autoscaled() -> Script {
    Script::new("service", SERVE).in_group("scaling {\nmin = 1\nmax = 9\n}")
}

#[test]
fn an_edited_job_is_parsed_and_planned_once_in_a_run() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    for (script, is_scaled, most) in [(autoscaled().count(2), false, [4, 7]), (autoscaled(), true, [6, 9])] {
        let stack = Stack::new(relay.address());
        stack.resources(json!({ "web": script.resource() })).up();
        if is_scaled {
            nomad.scale(&script.id, "web", 7);
        }
        stack.resources(json!({ "web": script.in_job("priority = 60").resource() }));
        relay.take();
        let requests = [Stack::preview, Stack::up].map(|run| (run(&stack), relay.take().len()).1);
        assert!(requests[0] <= most[0] && requests[1] <= most[1], "{requests:?}");
        assert_eq!(nomad.job(&script.id)["Priority"], 60);
    }
}

#[test]
fn autoscaled_jobs_are_read_ahead_within_a_bound_and_not_parsed() {
    let nomad = Agent::builder().start();
    let relay = Relay::to(nomad.address());
    let scripts: Vec<Script> = (0..40).map(|_| autoscaled()).collect();
    let inputs = |script: &Script| json!({ "jobspec": script.hcl() });
    let plugin = Plugin::new(relay.address());
    let states: Vec<_> =
        scripts.iter().map(|script| plugin.create(JOB, &script.id, &inputs(script)).unwrap()).collect();
    scripts.iter().for_each(|script| nomad.scale(&script.id, "web", 7));
    nomad.edit(&scripts[30].id, |job| job["Priority"] = 70.into());

    relay.take();
    let preview = |count: usize| {
        let plugin = Plugin::new(relay.address());
        let differs = |number: &usize| plugin.diff(&states[*number], &inputs(&scripts[*number]), &[]).unwrap().changes;
        let changed: Vec<usize> = (0..count).filter(differs).collect();
        drop(plugin);
        let requests = relay.take();
        let count = |path: &str| requests.iter().filter(|it| it.request.path.starts_with(path)).count();
        (changed, count("/v1/jobs/parse"), count("/v1/job/"))
    };
    let (changed, parses, reads) = preview(40);
    // The job that has drifted takes a dry run, and a look at its mark, its deployments and its history.
    assert_eq!((changed, parses), (vec![30], 1));
    assert!(reads <= 44, "{reads}");
    let (changed, parses, reads) = preview(6);
    assert!(changed.is_empty() && parses == 0 && reads <= 6 + 8, "{reads}");
}

#[test]
fn many_waits_share_three_lists_and_work_without_them() {
    const WAITS: usize = 12;
    let nomad = Agent::builder().start();
    for may_list in [true, false] {
        let relay = Relay::to(nomad.address());
        relay.on(move |call| match call.request.path.as_str() {
            "/v1/allocations" if !may_list => Reply::Send(Response::new(403, "Permission denied")),
            _ => Reply::Pass,
        });
        let plugin = Plugin::new(relay.address());
        let scripts: Vec<Script> = (0..WAITS).map(|_| Script::new("service", SERVE)).collect();
        let mut unplaced = 0;
        thread::scope(|scope| {
            let create =
                |script: &Script| plugin.create(JOB, &script.id, &json!({ "jobspec": script.hcl(), "detach": false }));
            let waits: Vec<_> = scripts.iter().map(|script| scope.spawn(move || create(script))).collect();
            wait_until("every wait to see that there is no room", || {
                unplaced += plugin.take_logs().iter().filter(|log| log.message.contains("not placed")).count();
                unplaced >= WAITS
            });
            for (script, wait) in scripts.iter().zip(waits) {
                let deployment = nomad.get(&format!("/v1/job/{}/deployment", script.id))["ID"].take();
                nomad.fail_deployment(&deployment);
                assert!(wait.join().unwrap().unwrap_err().message.contains("Deployment marked as failed"));
            }
        });
        // The last job to end was not among the first to wait, or has changed over to the lists long since.
        let own = format!("/v1/job/{}/deployments", scripts[WAITS - 1].id);
        let requests = relay.take();
        assert!(requests.iter().any(|it| it.request.path == "/v1/deployments" && it.request.param("index").is_some()));
        let blocked =
            requests.iter().filter(|it| it.request.path == own && it.request.param("index").is_some()).count();
        assert!(if may_list { blocked <= 1 } else { blocked >= 1 }, "{blocked}");
    }
}
