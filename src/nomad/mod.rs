//! Nomad's HTTP API. Requests are built without I/O, and all of them leave through [`Client::send`].

mod address;
mod client;
mod cluster;
mod contact;
mod error;
mod job_list;
mod jobs;
mod lanes;
mod login;
mod refusal;
mod reply;
mod request;
mod settings;
mod tls;
mod trace;
mod transport;

pub use client::{Client, pauses};
pub use cluster::Fingerprint;
pub use error::Error;
pub use job_list::{Glance, Purpose};
pub use jobs::{Registration, Submitted, routed_ending};
pub use reply::Reply;
pub use request::Request;
pub use settings::{JwtLogin, Pem, Settings, TlsSettings, Trust};
