//! A stack of 1,000 jobs through the real engine: on the plugin, on the floor, and beside the Nomad CLI.

use std::{env, fs, os::unix::fs::symlink, path::Path, time::Duration};

use serde_json::{Value, json};

use crate::{
    measure::{ROUND_TRIP, distant, eight_at_a_time, jobspec, median, quiet_server, row, seconds, succeed},
    support::{Relay, Resource, Stack, job, tools},
};

const JOBS: usize = 1_000;
const MOVED: usize = 50;
const ROUNDS: usize = 7;

pub const PREVIEW: &[&str] = &["preview", "--expect-no-changes"];
const REFRESH: &[&str] = &["up", "--refresh", "--yes", "--skip-preview", "--expect-no-changes"];

/// Median seconds, and the requests of the plugin's last run.
pub struct Pair {
    pub plugin: f64,
    pub floor: f64,
    pub requests: usize,
}

pub fn run() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    let stack = deploy(&relay, |id| job(&jobspec(id)));

    let still = side_by_side(&stack, &relay, PREVIEW);
    let ratio = still.plugin / still.floor;
    let measured =
        format!("{ratio:.2}× ({:.2} s against {:.2} s), {} requests", still.plugin, still.floor, still.requests);
    row(
        "No-op preview, 1,000 jobs",
        "at most 1.1× the floor and 5 requests",
        &measured,
        ratio <= 1.1 && still.requests <= 5,
    );

    let refresh = side_by_side(&stack, &relay, REFRESH);
    let ratio = refresh.plugin / refresh.floor;
    let measured =
        format!("{ratio:.2}× ({:.2} s against {:.2} s), {} requests", refresh.plugin, refresh.floor, refresh.requests);
    row("No-op `up --refresh`, 1,000 jobs", "at most 1.5× the floor", &measured, ratio <= 1.5);

    let files: Vec<_> =
        (0..JOBS).map(|number| stack.write(format!("../{}.hcl", id(number)), jobspec(&id(number)))).collect();
    let cli = seconds(|| {
        eight_at_a_time(JOBS, |number| {
            let output =
                nomad.command().env("NOMAD_ADDR", relay.address()).args(["job", "plan"]).arg(&files[number]).output();
            // 1 means that allocations would be placed, as they would on a cluster with no clients.
            assert!(matches!(output.unwrap().status.code(), Some(0 | 1)));
        });
    });
    let measured = format!("{:.2}× ({:.2} s against {cli:.1} s)", cli / still.plugin, still.plugin);
    row(
        "The preview against `nomad job plan` on each job, 8 at a time",
        "at least 10× faster",
        &measured,
        cli / still.plugin >= 10.0,
    );

    (0..MOVED).for_each(|number| nomad.scale(&id(number * (JOBS / MOVED)), "web", 5));
    let moved = side_by_side(&stack, &relay, PREVIEW);
    let trips = round_trips(&stack, &relay) - still.requests;
    let each = ((moved.plugin - moved.floor) - (still.plugin - still.floor)) * 1e3 / MOVED as f64;
    let requests = moved.requests - still.requests;
    let measured = format!("{trips} more round trips ({requests} requests), and {each:.0} ms for each moved job");
    row("The preview with 50 jobs autoscaled", "at most 50 more round trips", &measured, trips <= MOVED);
}

fn id(number: usize) -> String {
    format!("web-{number:04}")
}

/// A deployed stack, with the resource that `each` makes from each ID.
pub fn deploy(relay: &Relay, each: impl Fn(&str) -> Resource) -> Stack {
    let stack = Stack::new(relay.address());
    stack.resources((0..JOBS).map(|number| (id(number), json!(each(&id(number))))).collect::<Value>());
    // The tests' harness tunes Go's collector, which would flatter the engine.
    stack.env("GOGC", "100");
    relay.delay(Duration::ZERO);
    succeed(
        stack.command(tools::pulumi()).args(["up", "--yes", "--skip-preview"]).env("PULUMI_SKIP_CHECKPOINTS", "true"),
    );
    relay.delay(ROUND_TRIP);
    stack
}

/// Runs a command on the plugin and on the floor by turns, on one state, so that both meet the same noise.
pub fn side_by_side(stack: &Stack, relay: &Relay, arguments: &[&str]) -> Pair {
    let (mut plugin, mut floor) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        for (binary, samples) in [(env::current_exe().unwrap().as_path(), &mut floor), (tools::plugin(), &mut plugin)] {
            install(stack, binary);
            relay.take();
            samples.push(seconds(|| succeed(stack.command(tools::pulumi()).args(arguments))));
        }
    }
    Pair { plugin: median(plugin), floor: median(floor), requests: relay.take().len() }
}

fn install(stack: &Stack, binary: &Path) {
    let link = stack.plugin_cache().join(format!("resource-nomad-v{}/pulumi-resource-nomad", tools::VERSION));
    fs::remove_file(&link).unwrap();
    symlink(binary, link).unwrap();
}

/// How often a preview waits for the cluster: requests that are under way together count once.
fn round_trips(stack: &Stack, relay: &Relay) -> usize {
    let (arrived, arrivals) = std::sync::mpsc::channel();
    relay.on(move |_| {
        arrived.send(std::time::Instant::now()).unwrap();
        crate::support::Reply::Pass
    });
    succeed(stack.command(tools::pulumi()).args(PREVIEW));
    relay.heal();
    let mut arrivals: Vec<_> = arrivals.try_iter().collect();
    arrivals.sort();
    // One that waited for another's answer comes at least the relay's delay after it.
    arrivals.dedup_by(|later, first| *later - *first < ROUND_TRIP);
    arrivals.len()
}
