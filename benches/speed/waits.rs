//! 200 jobs that wait at once, through the real engine, on a server with Nomad's own limit on connections.
//!
//! The server has no client, so every job waits for room until its timeout. The last jobs are registered while nearly
//! all the others wait, and that is compared with a run in which none does.

use std::{sync::mpsc, time::Instant};

use serde_json::{Value, json};

use crate::{
    measure::{distant, jobspec, row},
    support::{Agent, Reply, Stack, job},
};

const JOBS: usize = 200;
const TIMEOUT_SECONDS: u32 = 30;

struct Run {
    /// From the first register to the last.
    seconds: f64,
    refusals: usize,
}

pub fn run() {
    let (detached, waiting) = (deploy(true), deploy(false));
    let all_waited_at_once = waiting.seconds < TIMEOUT_SECONDS.into();
    let measured = format!(
        "{} replies of 429; all registered in {:.1} s, against {:.1} s with no waiting",
        waiting.refusals, waiting.seconds, detached.seconds
    );
    row("200 jobs waiting at once", "no 429, no write starved", &measured, waiting.refusals == 0 && all_waited_at_once);
}

fn deploy(detach: bool) -> Run {
    let nomad = Agent::builder().start();
    let relay = distant(&nomad);
    let (registered, registers) = mpsc::channel();
    relay.on(move |call| {
        if call.request.is_register() {
            registered.send(Instant::now()).unwrap();
        }
        Reply::Pass
    });
    let resource = |id: &str| {
        job(&jobspec(id))
            .set("detach", detach)
            .option("customTimeouts", json!({ "create": format!("{TIMEOUT_SECONDS}s") }))
    };
    let stack = Stack::new(relay.address());
    stack.resources(
        (0..JOBS).map(|number| format!("web-{number}")).map(|id| (id.clone(), json!(resource(&id)))).collect::<Value>(),
    );
    let run = stack.env("PULUMI_SKIP_CHECKPOINTS", "true").try_up(&["--parallel", "256"]);
    assert_eq!(run.status.success(), detach, "{run}");

    let times: Vec<Instant> = registers.try_iter().collect();
    assert_eq!(times.len(), JOBS, "{run}");
    let seconds = (*times.iter().max().unwrap() - *times.iter().min().unwrap()).as_secs_f64();
    Run { seconds, refusals: relay.take().iter().filter(|exchange| exchange.status == Some(429)).count() }
}
