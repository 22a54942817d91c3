//! The life of the plugin's process: announce a port, serve, and leave when the engine does.

use std::{
    error::Error,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use tonic::{
    Status,
    body::Body,
    codegen::http::Response,
    transport::{Server, server::TcpIncoming},
};
use tower::util::MapResponse;

use super::{instance::Instances, pb::resource_provider_server::ResourceProviderServer, service::Service};
use crate::provider::Catalog;

/// Pulumi's own limit. tonic's 4 MiB would lock a stack with a large jobspec out of its next preview.
const LARGEST_MESSAGE: usize = 400 << 20;

/// Without an engine's address, it serves every engine that attaches, until it is interrupted.
pub async fn serve(catalog: Catalog, engine_address: Option<String>) -> Result<(), Box<dyn Error>> {
    // Calls come one at a time, so Nagle's algorithm would add its delay to each.
    let incoming = TcpIncoming::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?.with_nodelay(Some(true));
    writeln!(io::stdout(), "{}", incoming.local_addr()?.port())?;

    let service =
        Arc::new(Service { catalog: Arc::new(catalog), instances: Instances::new(engine_address.as_deref()) });
    let server = ResourceProviderServer::from_arc(Arc::clone(&service)).max_decoding_message_size(LARGEST_MESSAGE);

    let served = tokio::select! {
        served = Server::builder().serve_with_incoming(MapResponse::new(server, explain_depth), incoming) => served,
        Ok(()) = told_to_leave() => Ok(()),
        () = engine_is_gone(), if engine_address.is_some() => Ok(()),
    };
    service.instances.close();
    Ok(served?)
}

/// The decoder gives up on a deep message before any handler sees it, and lists each of its hundred levels.
fn explain_depth(response: Response<Body>) -> Response<Body> {
    const TOO_DEEP: &str = "the inputs nest deeper than the limit of 32 objects within each other\n\n\
                            hint: nest the objects in `config` less deeply";
    let status = Status::from_header_map(response.headers());
    let is_too_deep = status.is_some_and(|status| status.message().ends_with(": recursion limit reached"));
    if is_too_deep { Status::invalid_argument(TOO_DEEP).into_http() } else { response }
}

#[cfg(not(windows))]
async fn told_to_leave() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Windows can't send Ctrl-C to one process group, so the engine sends Ctrl-Break.
#[cfg(windows)]
async fn told_to_leave() -> io::Result<()> {
    tokio::signal::windows::ctrl_break()?.recv().await;
    Ok(())
}

/// An engine that is killed sends no signal, but the pipe that it holds to our standard input closes.
async fn engine_is_gone() {
    if !stdin_is_pipe() {
        return std::future::pending().await;
    }
    let _ = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await;
}

/// Anything else, such as the null device, is at its end from the start and says nothing about the engine.
#[cfg(unix)]
fn stdin_is_pipe() -> bool {
    use std::os::{fd::AsFd, unix::fs::FileTypeExt};
    let metadata = io::stdin().as_fd().try_clone_to_owned().and_then(|stdin| std::fs::File::from(stdin).metadata());
    metadata.is_ok_and(|metadata| metadata.file_type().is_fifo() || metadata.file_type().is_socket())
}

#[cfg(not(unix))]
fn stdin_is_pipe() -> bool {
    false
}
