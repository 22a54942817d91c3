//! From starting the plugin to its first reply. The engine starts several for each command.

use std::time::Instant;

use crate::{
    measure::{median, row, seconds, succeed},
    support::{Plugin, Sandbox, tools},
};

const ROUNDS: usize = 51;

pub fn run() {
    let sandbox = Sandbox::new("start");
    let (mut plugin, mut cli) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let mut started = Instant::now();
        let running = Plugin::start(|_| {
            // The harness has just started a script of its own, which should be out of the way first.
            std::thread::sleep(std::time::Duration::from_millis(50));
            started = Instant::now();
        });
        plugin.push(started.elapsed().as_secs_f64());
        drop(running);
        cli.push(seconds(|| succeed(sandbox.command(tools::nomad()).arg("version"))));
    }
    let (plugin, cli) = (median(plugin), median(cli));
    let measured = format!("1/{:.0} ({:.1} ms against {:.0} ms)", cli / plugin, plugin * 1e3, cli * 1e3);
    row("Plugin start to first reply", "at most 1/10 of `nomad version`", &measured, plugin * 10.0 <= cli);
}
