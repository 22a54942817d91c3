//! The commands that a person runs: `install`, `uninstall` and `discover`.

mod discover;
mod install;
mod older_sdks;

use crate::support::{Run, Stack, tools};

/// Runs one of the plugin's own commands in the stack's project.
fn run(stack: &Stack, args: &[&str]) -> Run {
    Run::of(stack.command(tools::plugin()).args(args))
}
