//! The plugin's entry point. The Pulumi engine starts it with its own address as the last argument.

use std::{
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use pulumi_resource_nomad::{grpc, package::catalog, version::VERSION};

/// Parsing HCL recurses, and the deepest nesting that we accept takes more than a thread's usual stack in a debug build.
const STACK_SIZE: usize = 8 << 20;

fn main() -> ExitCode {
    let last = std::env::args_os().skip(1).last().map(|argument| argument.to_string_lossy().into_owned());
    let result = match last.as_deref() {
        Some("--version" | "-V" | "version") => writeln!(io::stdout(), "{VERSION}").map_err(Into::into),
        Some("--help" | "-h" | "help") => writeln!(io::stdout(), "{}", about()).map_err(Into::into),
        Some(engine) if engine.contains(':') => serve(engine),
        _ => Err(about().into()),
    };
    result.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn serve(engine: &str) -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_SIZE)
        .enable_all()
        .build()?;
    let served = runtime.block_on(grpc::serve(catalog(), Some(engine.to_owned())));
    // The engine is done with us: nothing that is still running is worth waiting for.
    runtime.shutdown_background();
    served
}

fn about() -> String {
    let path =
        std::env::current_exe().map_or_else(|_| env!("CARGO_PKG_NAME").into(), |path| path.display().to_string());
    format!(
        "pulumi-resource-nomad {VERSION}

This is a Pulumi provider for HashiCorp Nomad: an independent implementation that takes the place of the official
`nomad` plugin. Pulumi starts it when a stack needs it. To install it, run:

    pulumi plugin install resource nomad {VERSION} --exact --file {path}"
    )
}
