//! When the cluster can't be read: previews go on, and nothing else does.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Mutex,
    thread,
};

use serde_json::{Map, Value, json};
use socket2::{Domain, Socket, Type};

use super::{hasty_plugin, inputs, nomad_error, release};
use crate::support::{Agent, JOB, NAMESPACE, Plugin, Relay, Reply, Response, Stack, State, job, resource, unique};

const UNCHECKED: &str = "drift was not checked";

/// Jobs that have been deployed with the release `one`.
fn deployed(nomad: &Agent, count: usize) -> Vec<State> {
    let plugin = Plugin::new(nomad.address());
    let ids = (0..count).map(|_| unique("outage"));
    ids.map(|id| plugin.create(JOB, &id, &inputs(&release(&id, "one"))).unwrap()).collect()
}

fn differs(plugin: &Plugin, state: &State, name: &str) -> bool {
    plugin.diff(state, &inputs(&release(&state.id, name)), &[]).unwrap().changes
}

#[test]
fn a_silent_cluster_costs_a_preview_one_timeout_and_fails_refreshes_and_writes() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    let stack = Stack::new(relay.address());
    let ids: Vec<String> = (0..12).map(|_| unique("outage")).collect();
    let mut resources: Map<_, _> = ids.iter().map(|id| (id.clone(), json!(job(&release(id, "one"))))).collect();
    stack.resources(resources.clone().into()).up();
    let before: Vec<Value> = ids.iter().map(|id| stack.state(id)["outputs"].take()).collect();

    relay.on(|_| Reply::Stall);
    relay.take();
    stack.env("PULUMI_NOMAD_TIMEOUT", "500ms");
    let run = stack.up().assert_changes(&[]);
    assert_eq!(run.events.iter().filter(|event| event.to_string().contains(UNCHECKED)).count(), 1, "{run}");
    assert!(relay.take().len() <= 2);

    stack.write("motd", "hello");
    let reads_file = release(&unique("new"), "one").replace("\"one\"", "file(\"motd\")");
    resources[&ids[0]] = json!(job(&release(&ids[0], "two")));
    resources.insert("new".into(), json!(job(&reads_file).set("hcl2", json!({ "allowFs": true }))));
    resources.insert("team".into(), json!(resource(NAMESPACE, json!({}))));
    let changes = [(ids[0].as_str(), "update"), ("new", "create"), ("team", "create")];
    stack.resources(resources.into()).preview().assert_changes(&changes).assert_says(UNCHECKED);
    // The first Diff may be of the edited job, which makes three requests at once.
    assert!(relay.take().len() <= 6);

    stack.try_refresh(&["--parallel", "1"]).failure().assert_says("did not answer within");
    assert!(relay.take().len() < ids.len(), "each job of a refresh waited for its own timeout");
    stack.try_up(&[]).failure().assert_says("did not answer within");
    assert_eq!(ids.iter().map(|id| stack.state(id)["outputs"].take()).collect::<Vec<_>>(), before);

    relay.heal();
    stack.unset_env("PULUMI_NOMAD_TIMEOUT").up().assert_changes(&changes).assert_silent_on(UNCHECKED);
}

#[test]
fn a_cluster_that_is_not_there_yet_is_compared_by_inputs() {
    let states = deployed(Agent::shared(), 2);
    // Bound, so that it stays ours, and not listening.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
    let plugin = Plugin::new(&format!("http://{}", socket.local_addr().unwrap().as_socket().unwrap()));

    assert!(!differs(&plugin, &states[0], "one") && differs(&plugin, &states[1], "two"));
    assert!(plugin.diff(&states[0], &inputs(&release("renamed", "one")), &[]).unwrap().replaces);
    let messages = plugin.take_messages();
    assert!(messages.matches(UNCHECKED).count() == 1 && messages.contains("is unreachable"), "{messages}");
}

#[test]
fn drift_is_checked_again_once_the_run_has_repaired_the_cluster() {
    let nomad = Agent::shared();
    let (relay, states) = (Relay::to(nomad.address()), deployed(nomad, 1));
    nomad.stamp(&states[0].id, "release", "by hand");
    let plugin = hasty_plugin(relay.address(), "3s");
    relay.on(|_| Reply::Send(Response::new(502, "")));
    assert!(!differs(&plugin, &states[0], "one"));

    relay.heal();
    plugin.create(JOB, "other", &inputs(&release(&unique("outage"), "one"))).unwrap();
    assert!(differs(&plugin, &states[0], "one"));
}

#[test]
fn a_cluster_that_has_answered_is_not_given_up_on_for_a_few_faults_or_for_one_job() {
    let nomad = Agent::shared();
    let (relay, states) = (Relay::to(nomad.address()), deployed(nomad, 3));
    states.iter().for_each(|state| nomad.stamp(&state.id, "release", "by hand"));
    let plugin = hasty_plugin(relay.address(), "3s");
    assert!(differs(&plugin, &states[0], "one"));

    let faults = Mutex::new(vec![Reply::Reset, Reply::Stall, Reply::Reset, Reply::Stall, Reply::Reset]);
    relay.on(move |_| faults.lock().unwrap().pop().unwrap_or(Reply::Pass));
    assert!(differs(&plugin, &states[1], "one"));
    assert!(!plugin.take_messages().contains(UNCHECKED));

    let cursed = format!("/v1/job/{}/plan", states[0].id);
    relay.on(move |call| if call.request.path == cursed { Reply::Send(nomad_error(500, "odd")) } else { Reply::Pass });
    differs(&plugin, &states[0], "one");
    assert!(differs(&plugin, &states[2], "one"));
}

#[test]
fn a_job_list_that_never_comes_is_no_outage() {
    let nomad = Agent::shared();
    let (relay, states) = (Relay::to(nomad.address()), deployed(nomad, 5));
    nomad.stamp(&states[4].id, "release", "by hand");
    relay.on(|call| if call.request.path == "/v1/jobs" { Reply::Stall } else { Reply::Pass });
    let plugin = hasty_plugin(relay.address(), "2s");
    let answers: Vec<bool> = states.iter().map(|state| differs(&plugin, state, "one")).collect();
    assert_eq!(answers, [false, false, false, false, true]);
}

#[test]
fn a_namespace_or_node_pool_that_the_run_will_create_is_no_error_in_a_preview() {
    let stack = Stack::new(Agent::shared().address());
    let placed = |field: &str| {
        let id = unique("early");
        job(&release(&id, "one").replacen("{\n", &format!("{{\n  {field} = \"{id}\"\n"), 1))
    };
    stack.resources(json!({ "a": placed("namespace"), "b": placed("node_pool") }));
    stack.preview().assert_changes(&[("a", "create"), ("b", "create")]).assert_silent_on("warning");
}

#[test]
fn only_nomads_own_word_means_that_something_is_gone() {
    let nomad = Agent::shared();
    let (creator, id) = (Plugin::new(nomad.address()), unique("kept"));
    let declared = json!({ "jobspec": release(&id, "one"), "purgeOnDestroy": true });
    let states = [
        creator.create(JOB, "web", &declared).unwrap(),
        creator.create(NAMESPACE, "team", &json!({ "name": id })).unwrap(),
    ];
    let replies = [
        nomad_error(403, "Permission denied"),
        nomad_error(500, "No cluster leader"),
        nomad_error(404, "job not found").with_header("x-nomad-knownleader", "false"),
        Response::new(401, ""),
        Response::new(500, "job not found"),
        Response::new(500, "namespace not found"),
        Response::new(503, "not found"),
        Response::new(404, ""),
        Response::new(404, "404 page not found"),
        Response::new(404, "<html>job not found</html>"),
        Response::new(404, r#"{"message":"no Route matched with those values"}"#),
        Response::new(410, "gone"),
        Response::new(302, "").with_header("location", "/sign-in"),
        Response::new(200, "<html>Sign in</html>"),
        Response::new(200, "OK"),
    ];

    let try_all = |reply: Response| {
        let what = format!("{} {}", reply.status, reply.text());
        let (relay, sent) = (Relay::to(nomad.address()), reply.clone());
        // The hint after a 403 is checked, so there the relay must be heard however busy the machine is.
        let plugin = hasty_plugin(relay.address(), if reply.status == 403 { "30s" } else { "500ms" });
        relay.on(move |call| if call.request.is_write() { Reply::Send(sent.clone()) } else { Reply::Pass });
        for state in &states {
            assert!(plugin.delete(state).is_err(), "{what} passed for a delete of {}", state.urn);
        }
        let status = reply.status;
        relay.on(move |_| Reply::Send(reply.clone()));
        for state in &states {
            let failure = plugin.read(state).expect_err(&what);
            assert!(status != 403 || failure.message.contains("--run-program"), "{}", failure.message);
            assert!(plugin.delete(state).is_err(), "{what} passed for a delete of {}", state.urn);
        }
        assert!(!plugin.diff(&states[0], &declared, &[]).unwrap().changes, "{what}");
        assert!(plugin.take_messages().contains(UNCHECKED), "{what}");
    };
    thread::scope(|scope| replies.into_iter().for_each(|reply| drop(scope.spawn(|| try_all(reply)))));
    assert_eq!(nomad.job(&id)["Stop"], false);
}
