//! Delivers the provider's messages to the engine.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tonic::transport::Endpoint;

use super::{
    convert::literal,
    pb::{LogRequest, LogSeverity, engine_client::EngineClient},
};
use crate::provider::log::{Entry, Level};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Runs until the queue closes. A message that the engine doesn't take goes to standard error.
pub(super) async fn deliver(address: String, mut entries: UnboundedReceiver<Entry>) {
    let endpoint = Endpoint::from_shared(format!("http://{address}")).ok();
    let mut engine = endpoint.map(|endpoint| EngineClient::new(endpoint.timeout(TIMEOUT).connect_lazy()));
    while let Some(entry) = entries.recv().await {
        match entry {
            Entry::Flush(done) => drop(done.send(())),
            Entry::Message { level, urn, text } => {
                let severity = if level == Level::Warning { LogSeverity::Warning } else { LogSeverity::Info };
                let request = LogRequest {
                    severity: severity.into(),
                    message: literal(&text),
                    urn,
                    ephemeral: level == Level::Progress,
                };
                let delivered = match &mut engine {
                    Some(engine) => engine.log(request).await.is_ok(),
                    None => false,
                };
                if !delivered {
                    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{text}\n").as_bytes());
                }
            }
        }
    }
}
