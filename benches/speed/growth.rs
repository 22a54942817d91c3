//! Time and memory from 100 to 10,000 jobs, driven over gRPC, and one job on a cluster that is full of others.

use serde_json::json;

use crate::{
    measure::{distant, eight_at_a_time, jobspec, peak_mebibytes, quiet_server, row, seconds},
    support::{JOB, Plugin, Stack, State, job},
};

const SIZES: [usize; 3] = [100, 1_000, 10_000];

struct Cost {
    seconds: f64,
    mebibytes: f64,
}

pub fn run() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    let inputs = |number: usize| json!({ "jobspec": jobspec(&format!("web-{number:05}")) });
    let mut states: Vec<State> = Vec::new();
    let mut creation_peak = 0.0;
    let mut grow = |states: &mut Vec<State>, size: usize| {
        let (plugin, first) = (Plugin::new(nomad.address()), states.len());
        let create = |number| plugin.create(JOB, &format!("web-{}", first + number), &inputs(first + number)).unwrap();
        states.extend(eight_at_a_time(size - first, create));
        if size == 1_000 {
            creation_peak = peak_mebibytes(&plugin);
        }
    };

    let mut costs = Vec::new();
    for size in SIZES {
        if size > 5_000 {
            grow(&mut states, 5_000);
            one_among_many(&relay);
        }
        grow(&mut states, size);
        let plugin = Plugin::new(relay.address());
        let seconds = seconds(|| {
            for (number, state) in states.iter().enumerate() {
                assert!(!plugin.diff(state, &inputs(number), &[]).unwrap().changes);
            }
        });
        assert_eq!(plugin.take_messages(), "");
        costs.push(Cost { seconds, mebibytes: peak_mebibytes(&plugin) });
    }

    let [_, middle, large] = &costs[..] else { panic!("three sizes") };
    let measured = format!("{:.1} MiB to preview them, {creation_peak:.1} MiB to create them", middle.mebibytes);
    row("Peak memory, 1,000 jobs", "at most 40 MiB", &measured, middle.mebibytes.max(creation_peak) <= 40.0);
    let measured: Vec<_> =
        costs.iter().map(|cost| format!("{:.2} s and {:.1} MiB", cost.seconds, cost.mebibytes)).collect();
    let is_linear = large.seconds <= middle.seconds * 11.0 && large.mebibytes <= middle.mebibytes * 10.0;
    row("Check and Diff of 100, 1,000 and 10,000 jobs", "linear", &measured.join("; "), is_linear);
}

fn one_among_many(relay: &crate::support::Relay) {
    let stack = Stack::new(relay.address());
    stack.resources(json!({ "lone": job(&jobspec("lone")) })).up();
    relay.take();
    stack.assert_no_changes();
    let requests = relay.take();
    let lists = requests.iter().filter(|exchange| exchange.request.path == "/v1/jobs").count();
    let measured = format!("{} request, {lists} lists", requests.len());
    row("Preview of one job, on a cluster with 5,000 others", "no list request", &measured, lists == 0);
}
