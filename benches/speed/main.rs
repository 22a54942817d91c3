//! `make bench`: the plugin's cost beside the engine's own, with a real Nomad behind a relay that adds 20 ms.
//!
//! It prints the figures in `docs/reference/performance.md`, each beside its target. Arguments pick the parts to run:
//! `stack`, `mixed`, `typed`, `busy`, `growth`, `init`, `start`, `waits`, `verdict`.

// A measurement that goes wrong must stop the run, and the results go to standard output.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing, clippy::string_slice)]
#![allow(clippy::print_stdout)]

#[allow(dead_code, unused_imports, clippy::enum_variant_names, reason = "it is public in the tests, and used in full")]
#[path = "../../tests/it/support/mod.rs"]
mod support;

mod busy;
mod floor;
mod growth;
mod init;
mod measure;
mod mixed;
mod stack;
mod start;
mod turns;
mod typed;
mod verdict;
mod waits;

use std::env;

fn main() {
    let arguments: Vec<String> = env::args().collect();
    if arguments[0].ends_with("pulumi-resource-nomad") {
        return floor::serve();
    }
    let parts: [(&str, fn()); 9] = [
        ("stack", stack::run),
        ("mixed", mixed::run),
        ("typed", typed::run),
        ("busy", busy::run),
        ("growth", growth::run),
        ("init", init::run),
        ("start", start::run),
        ("waits", waits::run),
        ("verdict", verdict::run),
    ];
    let picks: Vec<&String> = arguments[1..].iter().filter(|argument| !argument.starts_with('-')).collect();
    println!("| Work | Target | Measured | Met |\n| --- | --- | --- | --- |");
    for (name, run) in parts {
        if picks.is_empty() || picks.iter().any(|pick| *pick == name) {
            run();
        }
    }
}
