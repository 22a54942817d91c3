//! A stack of 1,000 resources of many types through the real engine, on the plugin and on the floor.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    measure::{ROUND_TRIP, distant, jobspec, row, succeed},
    stack::PREVIEW,
    support::{Agent, NAMESPACE, Resource, Stack, job, resource, tools},
    turns::{by_turns, timed, timed_on_floor},
};

const RESOURCES: usize = 1_000;
const ROUNDS: usize = 5;

/// Of every ten, three are jobs, three variables and two policies. The rest take turns.
fn declare(number: usize) -> Resource {
    let name = format!("object-{number:04}");
    match (number % 10, number / 10 % 2) {
        (0..=2, _) => job(&jobspec(&name)),
        (3..=5, _) => resource("nomad:index/variable:Variable", json!({ "path": name, "items": { "key": "value" } })),
        (6 | 7, _) => resource(
            "nomad:index/aclPolicy:AclPolicy",
            json!({ "name": name, "rulesHcl": r#"node { policy = "read" }"# }),
        ),
        (8, _) => {
            resource("nomad:index/aclToken:AclToken", json!({ "name": name, "type": "client", "policies": ["a"] }))
        }
        (_, 0) => resource(NAMESPACE, json!({ "name": name })),
        _ => resource("nomad:index/nodePool:NodePool", json!({ "name": name })),
    }
}

pub fn run() {
    let nomad = Agent::builder().acl().config("server {\n  num_schedulers = 0\n}").start();
    let relay = distant(&nomad);
    let stack = Stack::new(relay.address());
    stack.resources((0..RESOURCES).map(|number| (format!("r{number:04}"), json!(declare(number)))).collect::<Value>());
    // The tests' harness tunes Go's collector, which would flatter the engine.
    stack.env("GOGC", "100").env("NOMAD_TOKEN", nomad.token().unwrap());
    relay.delay(Duration::ZERO);
    succeed(
        stack.command(tools::pulumi()).args(["up", "--yes", "--skip-preview"]).env("PULUMI_SKIP_CHECKPOINTS", "true"),
    );
    relay.delay(ROUND_TRIP);

    relay.take();
    let [plugin, floor] = by_turns(ROUNDS, [&|| timed(&stack, PREVIEW), &|| timed_on_floor(&stack, PREVIEW)]);
    let (ratio, work) = (plugin.against(&floor), "No-op preview, 1,000 resources of six types");
    let measured = format!("{ratio}, {} requests", relay.take().len() / ROUNDS);
    row(work, "at most 1.15× the floor on the plugin's state", &measured, ratio.median() <= 1.15);
}
