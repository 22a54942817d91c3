//! `init` in a repository with a file for each job, from 250 to 2,000 jobs.

use std::{fs, process::Stdio, thread, time::Duration};

use serde_json::json;

use crate::{
    measure::{distant, eight_at_a_time, jobspec, quiet_server, row, seconds},
    support::{Sandbox, tools},
};

const SIZES: [usize; 3] = [250, 1_000, 2_000];

#[derive(Default)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    mebibytes: f64,
    requests: usize,
}

pub fn run() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    let id = |number: usize| format!("web-{number:04}");
    let (mut registered, mut costs) = (0, Vec::new());
    for size in SIZES {
        eight_at_a_time(size - registered, |number| {
            let text = jobspec(&id(registered + number));
            nomad.put(
                "/v1/jobs",
                json!({ "Job": nomad.parse(&text), "Submission": { "Source": text, "Format": "hcl2" } }),
            );
        });
        registered = size;
        let repository = Sandbox::new("repository");
        (0..size).for_each(|number| drop(repository.write(format!("jobs/{}.nomad", id(number)), jobspec(&id(number)))));
        relay.take();
        let cost = measure(&repository, relay.address());
        costs.push(Cost { requests: relay.take().len(), ..cost });
        let program = fs::read_to_string(repository.path().join("index.ts")).unwrap();
        assert_eq!(program.matches(".nomad\")").count(), size, "each job has its own file");
    }

    let [small, middle, large] = &costs[..] else { panic!("three sizes") };
    let Cost { seconds, cpu_seconds, mebibytes, requests } = middle;
    let measured = format!("{seconds:.1} s ({cpu_seconds:.1} s of CPU), {mebibytes:.1} MiB, {requests} requests");
    row("`init`, 1,000 jobs and as many files", "15 s and 100 MiB", &measured, *seconds <= 15.0 && *mebibytes <= 100.0);
    let measured = [small, middle, large].map(|cost| format!("{:.1} s and {:.1} MiB", cost.seconds, cost.mebibytes));
    let is_linear = large.seconds <= small.seconds * 8.8 && large.mebibytes <= small.mebibytes * 8.0;
    row("`init`, 250, 1,000 and 2,000 jobs", "linear", &measured.join("; "), is_linear);
}

/// A process that has ended no longer shows its memory, so this keeps the last look.
fn measure(repository: &Sandbox, address: &str) -> Cost {
    let mut command = repository.command(tools::plugin());
    command
        .args(["init", "--language", "typescript"])
        .env("NOMAD_ADDR", address)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut cost = Cost::default();
    cost.seconds = seconds(|| {
        let mut child = command.spawn().unwrap();
        let about = |file| fs::read_to_string(format!("/proc/{}/{file}", child.id())).unwrap();
        while let Some(peak) = about("status").lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            cost.mebibytes = peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0;
            thread::sleep(Duration::from_millis(5));
        }
        let ticks = |field| about("stat").split(' ').nth(field).unwrap().parse::<f64>().unwrap();
        cost.cpu_seconds = (ticks(13) + ticks(14)) / 100.0;
        assert!(child.wait().unwrap().success());
    });
    cost
}
