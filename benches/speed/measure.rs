//! What the parts of the benchmark share.

use std::{
    fs,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use crate::support::{Agent, Plugin, Relay};

pub const ROUND_TRIP: Duration = Duration::from_millis(20);

/// A server with no scheduler, so that thousands of jobs which can never be placed take no time from what is measured.
pub fn quiet_server() -> Agent {
    Agent::builder().config("server {\n  num_schedulers = 0\n}").start()
}

pub fn distant(nomad: &Agent) -> Relay {
    let relay = Relay::to(nomad.address());
    relay.delay(ROUND_TRIP);
    relay
}

/// An autoscaled service of ordinary size.
pub fn jobspec(id: &str) -> String {
    format!(
        r#"job "{id}" {{
  meta {{
    owner = "storefront"
  }}
  group "web" {{
    count = 2
    scaling {{
      min = 1
      max = 10
    }}
    network {{
      port "http" {{ to = 8080 }}
    }}
    service {{
      provider = "nomad"
      port     = "http"
      check {{
        type     = "http"
        path     = "/health"
        interval = "10s"
        timeout  = "2s"
      }}
    }}
    task "app" {{
      driver = "docker"
      config {{
        image = "shop/web:1"
        ports = ["http"]
      }}
      env {{
        LOG_LEVEL = "info"
      }}
      resources {{
        cpu    = 100
        memory = 128
      }}
    }}
  }}
}}
"#
    )
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && !stdout.contains("warning"), "{command:?}:\n{stdout}{stderr}");
}

/// Does `work` for each number below `count`, eight at a time, and returns the results in order.
pub fn eight_at_a_time<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let numbers =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|number| *number < count);
        numbers.map(|number| (number, work(number))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..8).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn row(work: &str, target: &str, measured: &str, is_met: bool) {
    println!("| {work} | {target} | {measured} | {} |", if is_met { "yes" } else { "no" });
}

pub fn peak_mebibytes(plugin: &Plugin) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", plugin.pid())).unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).unwrap();
    kibibytes.parse::<f64>().unwrap() / 1024.0
}
