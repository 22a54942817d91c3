//! The binary. Its command line is in [`cli`].

use std::process::ExitCode;

use pulumi_resource_nomad::cli;

fn main() -> ExitCode {
    cli::run(std::env::args_os().collect())
}
