//! Times commands by turns, so that all sides meet the same noise.

use std::{env, fmt, fs, os::unix::fs::symlink, path::Path};

use crate::{
    measure::{median, seconds, succeed},
    support::{Stack, tools},
};

/// One side's runs, in seconds. The CPU time is that of the CLI, the language host and the plugin together.
#[derive(Default)]
pub struct Times {
    wall: Vec<f64>,
    cpu: Vec<f64>,
}

/// Runs each side once in each round.
pub fn by_turns<const N: usize>(rounds: usize, sides: [&dyn Fn() -> (f64, f64); N]) -> [Times; N] {
    let mut all = [(); N].map(|()| Times::default());
    for _ in 0..rounds {
        for (side, times) in sides.iter().zip(&mut all) {
            let (wall, cpu) = side();
            times.wall.push(wall);
            times.cpu.push(cpu);
        }
    }
    all
}

/// The wall time and the CPU time of a command.
pub fn timed(stack: &Stack, arguments: &[&str]) -> (f64, f64) {
    let before = cpu_of_children();
    (seconds(|| succeed(stack.command(tools::pulumi()).args(arguments))), cpu_of_children() - before)
}

/// The same, with the floor in place of the plugin.
pub fn timed_on_floor(stack: &Stack, arguments: &[&str]) -> (f64, f64) {
    install(stack, &env::current_exe().unwrap());
    let times = timed(stack, arguments);
    install(stack, tools::plugin());
    times
}

fn install(stack: &Stack, binary: &Path) {
    let link = stack.plugin_cache().join(format!("resource-nomad-v{}/pulumi-resource-nomad", tools::VERSION));
    fs::remove_file(&link).unwrap();
    symlink(binary, link).unwrap();
}

/// Of the processes that have ended, which Linux counts in hundredths of a second.
fn cpu_of_children() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let after_name = stat.rsplit(')').next().unwrap().split_whitespace();
    after_name.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

impl Times {
    pub fn wall(&self) -> f64 {
        median(self.wall.clone())
    }

    pub fn against<'a>(&'a self, base: &'a Self) -> Ratio<'a> {
        Ratio(self, base)
    }
}

pub struct Ratio<'a>(&'a Times, &'a Times);

impl Ratio<'_> {
    fn of_each_round(&self) -> Vec<f64> {
        self.0.wall.iter().zip(&self.1.wall).map(|(side, base)| side / base).collect()
    }

    pub fn median(&self) -> f64 {
        median(self.of_each_round())
    }
}

impl fmt::Display for Ratio<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [least, most] = [f64::min, f64::max].map(|pick| self.of_each_round().into_iter().reduce(pick).unwrap());
        let ([wall, base], [cpu, base_cpu]) =
            ([self.0, self.1].map(Times::wall), [self.0, self.1].map(|it| median(it.cpu.clone())));
        write!(
            f,
            "{:.2}× ({least:.2} to {most:.2}): {wall:.1} s against {base:.1} s, CPU {cpu:.1} s against {base_cpu:.1} s",
            self.median()
        )
    }
}
