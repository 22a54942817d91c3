//! The command line: the commands that a person runs, and the start of the plugin by Pulumi's engine.

mod convert;
mod discover;
mod init;
mod install;
mod output;
mod parse;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime;

use self::output::{note, say};
use crate::{
    error::{Error, Result},
    grpc,
    package::catalog,
    version::VERSION,
};

/// Parsing HCL recurses, and the deepest nesting that we accept takes more than a thread's usual stack in a debug build.
const STACK_SIZE: usize = 8 << 20;

/// A Pulumi provider for HashiCorp Nomad that takes the place of the official `nomad` plugin.
///
/// Run `init` to start a project, or `install` in the folder of one that you have. Pulumi then starts this plugin
/// whenever that project needs it. With no arguments, the plugin prints a port and waits for an engine that has
/// PULUMI_DEBUG_PROVIDERS=nomad:<port>.
#[derive(Parser)]
#[command(name = env!("CARGO_PKG_NAME"))]
struct Arguments {
    /// Print the version
    #[arg(short = 'V', long)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Write a Pulumi project into this folder that imports the cluster's objects, with your jobspecs where they are
    ///
    /// Connects as the provider does, through NOMAD_ADDR, NOMAD_TOKEN and the other variables, and only reads. The first
    /// `pulumi up` of the project writes nothing to Nomad. It overwrites no file.
    Init(init::Arguments),
    /// Copy the secrets that `init` left out of the program from Nomad into the stack's configuration
    SetSecrets(init::secrets::Arguments),
    /// Print a jobspec or a live job as typed data, for the input `spec`
    ///
    /// Nomad parses the jobspec, so this connects through NOMAD_ADDR too. It only reads.
    Convert(convert::Arguments),
    /// Make the Pulumi project in this folder run this plugin, whatever SDK version it has
    ///
    /// Copies the plugin into the project, and names it in Pulumi.yaml. It is safe to run again, which is also how to
    /// upgrade. Other projects go on with the plugin that they have.
    Install,
    /// Undo `install` in this project
    Uninstall,
    /// Print the cluster's objects as a file for `pulumi import --file`
    ///
    /// Connects as the provider does, through NOMAD_ADDR, NOMAD_TOKEN and the other variables, and only reads. Leaves
    /// out built-in objects, stopped jobs, and the children of periodic and parameterized jobs.
    Discover(discover::Arguments),
    /// Print the version
    #[command(hide = true)]
    Version,
}

/// `arguments` start with the binary's name.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let outcome = match engine_address(&arguments) {
        Some(engine) => serve(Some(engine)),
        None => match Arguments::parse_from(convert::with_long_flags(arguments)) {
            Arguments { version: true, .. } | Arguments { command: Some(Command::Version), .. } => {
                say(VERSION);
                Ok(())
            }
            Arguments { command: Some(Command::Init(arguments)), .. } => block_on(init::run(arguments)),
            Arguments { command: Some(Command::SetSecrets(arguments)), .. } => block_on(init::secrets::run(arguments)),
            Arguments { command: Some(Command::Convert(arguments)), .. } => block_on(convert::run(arguments)),
            Arguments { command: Some(Command::Install), .. } => install::install(),
            Arguments { command: Some(Command::Uninstall), .. } => install::uninstall(),
            Arguments { command: Some(Command::Discover(arguments)), .. } => block_on(discover::run(arguments)),
            Arguments { command: None, .. } => {
                note(format_args!("{}", Arguments::command().render_long_help()));
                note("Waiting for an engine to attach to this port. Ctrl-C ends the wait.");
                serve(None)
            }
        },
    };
    outcome.map_or_else(
        |error| {
            note(format_args!("error: {error}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// The engine passes its `host:port` last, after flags of its own that differ from release to release.
fn engine_address(arguments: &[OsString]) -> Option<String> {
    let is_command = Arguments::command().find_subcommand(arguments.get(1)?).is_some();
    let last = arguments.last()?.to_str()?;
    (!is_command && last.contains(':')).then(|| last.to_owned())
}

fn serve(engine: Option<String>) -> Result<()> {
    block_on(async { grpc::serve(catalog(), engine).await.map_err(Error::new) })
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    // The engine's calls mostly come one by one. A second worker adds a wake-up to each, and a heap of its own.
    let runtime =
        runtime::Builder::new_multi_thread().worker_threads(1).thread_stack_size(STACK_SIZE).enable_all().build();
    let runtime = runtime.map_err(Error::new)?;
    let outcome = runtime.block_on(work);
    // The work is done: nothing that is still running is worth waiting for.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_engine_is_told_from_a_person() {
        for (line, engine) in [
            ("127.0.0.1:4000", Some("127.0.0.1:4000")),
            ("--logtostderr -v=9 --tracing http://127.0.0.1:9 127.0.0.1:4000", Some("127.0.0.1:4000")),
            ("discover --type nomad:index/job:Job", None),
            ("--help", None),
            ("", None),
        ] {
            let arguments: Vec<_> = ["plugin"].into_iter().chain(line.split_whitespace()).map(OsString::from).collect();
            assert_eq!(engine_address(&arguments).as_deref(), engine, "{line}");
        }
    }
}
