//! Nomad's HTTP API: its documents in `types`, typed calls in `api`, and in `client` the one path that they all take.

mod api;
mod client;
mod error;
mod types;

pub use api::*;
pub use client::{
    Client, JwtLogin, Pem, Proxies, Reply, Request, Secrets, Settings, TlsSettings, Trust, WaitError, pauses,
};
pub use error::Error;
pub use types::*;
