//! How soon a wait ends after Nomad's verdict, alone and among many, driven over gRPC.
//!
//! The server has no client, so every job waits for room. The benchmark gives the verdict, by failing a deployment.

use std::{thread, time::Duration};

use serde_json::json;

use crate::{
    measure::{distant, jobspec, median, row, seconds},
    support::{Agent, JOB, Plugin, wait_for, wait_until},
};

const WAITS: [usize; 3] = [1, 64, 200];
const VERDICTS: usize = 15;

pub fn run() {
    for waits in WAITS {
        let samples = delays(waits);
        let worst = samples.iter().copied().fold(0.0, f64::max);
        let median = median(samples);
        let measured = format!("{:.0} ms, at worst {:.0} ms", median * 1e3, worst * 1e3);
        let work = format!("From Nomad's verdict to the end of a wait, with {waits} waiting");
        row(&work, "at most 250 ms, and 500 ms at worst", &measured, median <= 0.25 && worst <= 0.5);
    }
}

fn delays(waits: usize) -> Vec<f64> {
    let nomad = Agent::builder().start();
    let relay = distant(&nomad);
    let plugin = Plugin::new(relay.address());
    let deploy = |id: &str| plugin.create(JOB, id, &json!({ "jobspec": jobspec(id), "detach": false }));
    thread::scope(|scope| {
        for number in 1..waits {
            scope.spawn(move || deploy(&format!("other-{number}")));
        }
        wait_until("the other rollouts", || nomad.list("/v1/deployments").len() == waits - 1);

        let delay = |number: usize| {
            let id = format!("web-{number}");
            let path = format!("/v1/job/{id}/deployments");
            let wait = scope.spawn(move || deploy(&id));
            let deployment = wait_for("a deployment", || nomad.list(&path).pop())["ID"].take();
            // The verdict must come at no particular point of the wait's rhythm.
            thread::sleep(Duration::from_millis(fastrand::u64(1_000..2_000)));
            seconds(|| {
                nomad.fail_deployment(&deployment);
                let failure = wait.join().unwrap().unwrap_err();
                assert!(failure.message.contains("Deployment marked as failed"), "{}", failure.message);
            })
        };
        let samples = (0..VERDICTS).map(delay).collect();
        plugin.rpc(async |client| client.cancel(()).await).unwrap();
        samples
    })
}
