//! A stack of 1,000 jobs through the real engine: on the plugin, on the floor, and beside the Nomad CLI.

use std::cell::RefCell;

use serde_json::{Value, json};

use crate::{
    measure::{ROUND_TRIP, distant, eight_at_a_time, jobspec, quiet_server, row, seconds, succeed},
    support::{Agent, Relay, Resource, Stack, job, tools},
    turns::{Times, by_turns, timed, timed_on_floor},
};

pub const JOBS: usize = 1_000;
const MOVED: usize = 50;
const ROUNDS: usize = 5;

pub const PREVIEW: &[&str] = &["preview", "--expect-no-changes"];
const REFRESH: &[&str] = &["up", "--refresh", "--yes", "--skip-preview", "--expect-no-changes"];
const CREATE: &[&str] = &["up", "--yes", "--skip-preview"];

/// One program, deployed by the plugin and by the floor.
pub struct Deployed {
    nomad: Agent,
    relay: Relay,
    stack: Stack,
    floor: Stack,
}

pub fn run() {
    let deployed = Deployed::measuring_creation("1,000 jobs", 3, |id| job(&jobspec(id)));
    let Deployed { nomad, relay, stack, .. } = &deployed;
    let preview = deployed.measure_no_op("1,000 jobs").wall();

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
    let measured = format!("{:.2}× ({preview:.2} s against {cli:.1} s)", cli / preview);
    let work = "The preview against `nomad job plan` on each job, 8 at a time";
    row(work, "at least 10× faster", &measured, cli / preview >= 10.0);

    let still = round_trips(stack, relay);
    (0..MOVED).for_each(|number| nomad.scale(&id(number * (JOBS / MOVED)), "web", 5));
    let trips = round_trips(stack, relay) - still;
    row("The preview with 50 jobs autoscaled", "at most 50 more round trips", &trips.to_string(), trips <= MOVED);
}

fn id(number: usize) -> String {
    format!("web-{number:04}")
}

impl Deployed {
    /// Creates the resources that `each` makes from the IDs, on a new cluster in each round.
    pub fn measuring_creation(what: &str, rounds: usize, each: impl Fn(&str) -> Resource) -> Self {
        let program: Value = (0..JOBS).map(|number| (id(number), json!(each(&id(number))))).collect();
        let new_stack = |address: &str| {
            let stack = Stack::new(address);
            // The tests' harness tunes Go's collector, which would flatter the engine. A backend of files would write
            // the whole state anew for each resource, which would leave nothing else to see.
            stack.resources(program.clone()).env("GOGC", "100").env("PULUMI_SKIP_CHECKPOINTS", "true");
            stack
        };
        let (ours, floor) = (RefCell::new(None), RefCell::new(None));
        let on_plugin = || {
            drop(ours.take());
            let nomad = quiet_server();
            let relay = distant(&nomad);
            let stack = new_stack(relay.address());
            timed(&ours.borrow_mut().insert((nomad, relay, stack)).2, CREATE)
        };
        let on_floor = || timed_on_floor(floor.borrow_mut().insert(new_stack("http://127.0.0.1:1")), CREATE);
        let [created, base] = by_turns(rounds, [&on_plugin, &on_floor]);
        let ratio = created.against(&base);
        row(&format!("Creating {what}"), "at most 1.25× the floor", &ratio.to_string(), ratio.median() <= 1.25);

        let ((nomad, relay, stack), floor) = (ours.take().unwrap(), floor.take().unwrap());
        [&stack, &floor].iter().for_each(|stack| _ = stack.unset_env("PULUMI_SKIP_CHECKPOINTS"));
        Self { nomad, relay, stack, floor }
    }

    /// Returns the plugin's times for the preview.
    pub fn measure_no_op(&self, what: &str) -> Times {
        let preview = self.side_by_side(&format!("No-op preview, {what}"), PREVIEW, ROUNDS);
        self.side_by_side(&format!("No-op `up --refresh`, {what}"), REFRESH, 3);
        preview
    }

    /// The floor also runs on the plugin's state, which tells the engine's cost for our outputs from the plugin's own.
    pub fn side_by_side(&self, work: &str, arguments: &[&str], rounds: usize) -> Times {
        let Self { relay, stack, floor, .. } = self;
        relay.take();
        let [plugin, bare, laden] = by_turns(
            rounds,
            [&|| timed(stack, arguments), &|| timed_on_floor(floor, arguments), &|| timed_on_floor(stack, arguments)],
        );
        let (ratio, own) = (plugin.against(&bare), plugin.against(&laden));
        let measured = format!("{ratio}, {} requests", relay.take().len() / rounds);
        row(work, "at most 1.15× the floor", &measured, ratio.median() <= 1.15);
        row(
            "The same, against the floor on the plugin's state",
            "at most 1.15×",
            &own.to_string(),
            own.median() <= 1.15,
        );
        plugin
    }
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
