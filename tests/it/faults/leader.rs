//! The leader of three servers dies in the middle of a run.

use std::sync::{
    Mutex,
    atomic::{AtomicUsize, Ordering},
    mpsc,
};

use serde_json::{Map, json};

use super::release;
use crate::support::{Agent, DEADLINE, Relay, Reply, SERVE, Script, Stack, Stage, job, unique, wait_for, wait_until};

#[test]
fn a_run_outlives_the_leader_while_it_writes_and_while_it_waits() {
    let first = Agent::builder().one_of(3).start();
    let second = Agent::builder().one_of(3).join(&first).start();
    let third = Agent::builder().one_of(3).join(&first).client().start();
    let servers = [&first, &second, &third];
    let leader = || {
        let address = first.request("GET", "/v1/status/leader", None).json();
        servers.into_iter().find(|server| address == server.rpc_address())
    };
    let voters =
        || first.request("GET", "/v1/operator/raft/configuration", None).text().matches("\"Voter\":true").count();
    wait_until("three voters", || voters() == 3);
    let doomed = wait_for("a leader", leader);
    let nomad = servers.into_iter().find(|server| server.address() != doomed.address()).unwrap();

    let stage = Stage::empty();
    let awaited = Script::new("service", SERVE).after(&stage.hang_until_fixed());
    let ids: Vec<String> = (0..6).map(|_| unique("plain")).collect();
    let idle = |id: &String| (id.clone(), json!(job(&release(id, "one").replace("count = 1", "count = 0"))));
    let mut resources: Map<_, _> = ids.iter().map(idle).collect();
    resources.insert("awaited".into(), json!(awaited.awaited()));

    // Two of the plain jobs get through. The others are held until the leader is dead.
    let relay = Relay::to(nomad.address());
    let (holding, held) = mpsc::channel();
    let (open, gate) = mpsc::channel::<()>();
    let (gate, registers) = (Mutex::new(gate), AtomicUsize::new(0));
    relay.on(move |call| {
        let is_plain = call.request.json()["Job"]["ID"].as_str().is_some_and(|id| id.starts_with("plain"));
        if call.request.is_register() && is_plain && registers.fetch_add(1, Ordering::SeqCst) >= 2 {
            let _ = holding.send(());
            let _ = gate.lock().unwrap().recv();
        }
        Reply::Pass
    });

    let stack = Stack::new(relay.address());
    let running = stack.resources(resources.into()).spawn(&["up", "--yes", "--skip-preview", "--parallel", "16"]);
    held.recv_timeout(DEADLINE).unwrap();
    wait_until("the wait to block", || relay.exchanges().iter().any(|each| each.request.param("index").is_some()));
    wait_until("the allocation", || !nomad.allocations(&awaited.id).is_empty());
    // A busy machine may have brought an election since.
    wait_until("the first leader to lead", || {
        let leads = leader().is_some_and(|leader| leader.address() == doomed.address());
        if !leads {
            nomad.request(
                "PUT",
                &format!("/v1/operator/raft/transfer-leadership?address={}", doomed.rpc_address()),
                None,
            );
        }
        leads
    });
    doomed.kill();
    drop(open);
    stage.fix();

    assert_eq!(running.wait().success().changes().len(), ids.len() + 1);
    for id in ids.iter().chain([&awaited.id]) {
        assert_eq!(nomad.version(id), 0, "{id}");
    }
    assert_eq!(stack.state("awaited")["outputs"]["deploymentStatus"], "successful");
}
