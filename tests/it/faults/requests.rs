//! What is sent again and for how long, and the request log.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use regex::Regex;
use serde_json::json;

use super::{hasty_plugin, inputs, nomad_error, release};
use crate::support::{Agent, JOB, NAMESPACE, Plugin, Relay, Reply, Request, Response, Sandbox, unique};

#[test]
fn a_passing_fault_is_retried_with_growing_pauses_and_then_given_up() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let clock = Arc::clone(&times);
    let server = Relay::fake(move |_| {
        clock.lock().unwrap().push(Instant::now());
        nomad_error(500, "No cluster leader")
    });
    let failure = hasty_plugin(server.address(), "2s").import(NAMESPACE, "team", "team").unwrap_err();
    assert!(failure.message.contains("cannot take requests right now (500 No cluster leader)"), "{}", failure.message);

    let times = times.lock().unwrap();
    // The ninth attempt would begin more than four timeouts after the first.
    assert!((3..=8).contains(&times.len()), "{times:?}");
    for (pair, least) in times.windows(2).zip([50, 100, 200, 400, 800, 1600, 3000]) {
        assert!(pair[1] - pair[0] >= Duration::from_millis(least - 1), "{times:?}");
    }
}

#[test]
fn every_request_of_a_jobs_life_has_a_deadline() {
    let nomad = Agent::shared();
    let (relay, id) = (Relay::to(nomad.address()), unique("stalled"));
    let stalled = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&stalled);
    relay.on(move |call| {
        let (route, mut stalled) = (format!("{} {}", call.request.method, call.request.path), record.lock().unwrap());
        if stalled.contains(&route) {
            return Reply::Pass;
        }
        stalled.push(route);
        Reply::Stall
    });
    let plugin = || hasty_plugin(relay.address(), "2s");
    let state = plugin().create(JOB, "web", &inputs(&release(&id, "one"))).unwrap();
    let state = plugin().update(&state, &inputs(&release(&id, "two")), &[]).unwrap();
    plugin().delete(&state).unwrap();
    assert_eq!((nomad.version(&id), &nomad.job(&id)["Stop"]), (2, &json!(true)));
    assert!(stalled.lock().unwrap().len() >= 6, "{stalled:?}");
}

#[test]
fn a_permanent_error_is_not_retried() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    let plugin = Plugin::new(relay.address());
    let assert_fails_once = |jobspec: &str, route: &str, says: &str| {
        let failure = plugin.create(JOB, "web", &inputs(jobspec)).unwrap_err();
        assert!(failure.message.contains(says) && failure.partial.is_none(), "{}", failure.message);
        assert_eq!(relay.take().iter().filter(|each| each.request.path == route).count(), 1, "{says}");
    };

    let good = release(&unique("refused"), "one");
    let with = |line: &str| good.replacen("{\n", &format!("{{\n  {line}\n"), 1);
    assert_fails_once(&with("colour = 1"), "/v1/jobs/parse", "colour");
    assert_fails_once(&with("priority = 9999"), "/v1/jobs", "priority");
    assert_fails_once(&with("namespace = \"absent\""), "/v1/jobs", "nonexistent namespace");
    assert_fails_once(&good.replace("count = 1", "count = -1"), "/v1/jobs", "negative");
    for (reply, says) in [
        (nomad_error(403, "Permission denied"), "`submit-job` on namespace `default`"),
        (Response::new(404, "<html></html>"), "did not answer as Nomad's API does"),
        (Response::new(413, "too large"), "too large"),
    ] {
        relay.on(move |call| if call.request.is_register() { Reply::Send(reply.clone()) } else { Reply::Pass });
        assert_fails_once(&good, "/v1/jobs", says);
    }
}

#[test]
fn a_create_whose_fate_is_unknown_says_so_and_the_next_run_adopts_the_job() {
    let nomad = Agent::shared();
    let (relay, id) = (Relay::to(nomad.address()), unique("unsure"));
    let is_down = Mutex::new(false);
    relay.on(move |call| {
        let mut is_down = is_down.lock().unwrap();
        if call.request.is_register() {
            call.forward();
            *is_down = true;
        }
        if *is_down { Reply::Reset } else { Reply::Pass }
    });
    let wanted = inputs(&release(&id, "one"));
    let failure = hasty_plugin(relay.address(), "2s").create(JOB, "web", &wanted).unwrap_err();
    assert!(failure.message.contains("unclear whether Nomad has registered it"), "{}", failure.message);
    Plugin::new(nomad.address()).create(JOB, "web", &wanted).unwrap();
    assert_eq!(nomad.version(&id), 0);
}

#[test]
fn the_log_has_each_attempt_with_its_status_and_time_and_no_secret() {
    let nomad = Agent::shared_with_acl();
    let (relay, sandbox, id) = (Relay::to(nomad.address()), Sandbox::new("log"), unique("logged"));
    let (file, token) = (sandbox.path().join("requests.log"), nomad.token().unwrap());
    let plugin = Plugin::start(|command| {
        command.env("PULUMI_NOMAD_LOG", &file);
    });
    let address = relay.address().replace("://", "://user:hush-password@");
    let headers = json!([{ "name": "X-Gate", "value": "hush-header" }]);
    plugin.configure(&json!({ "address": address, "secretId": token, "headers": headers })).unwrap();
    relay.once(Request::is_register, |_| Reply::Reset);
    plugin.create(JOB, "web", &json!({ "jobspec": release(&id, "hush-meta"), "vaultToken": "hush-vault" })).unwrap();

    let log = fs::read_to_string(file).unwrap();
    assert!(!log.contains(token) && !log.contains("hush"), "{log}");
    let form = Regex::new(r"^\d{4}-\S+Z \[\d+\] (\w+) (/v1/[^ ?]+)\S* (\d{3}|\(.+\)) [\d.]+[µm]?s$").unwrap();
    let logged = log.lines().map(|line| {
        let (_, [method, path, outcome]) = form.captures(line).expect(line).extract();
        (method.to_owned(), path.to_owned(), outcome.parse().ok())
    });
    let sent = relay.exchanges().into_iter().map(|each| (each.request.method, each.request.path, each.status));
    let (mut logged, mut sent): (Vec<_>, Vec<_>) = (logged.collect(), sent.collect());
    logged.sort();
    sent.sort();
    assert_eq!(logged, sent);
    assert!(log.contains("broke"), "{log}");
}
