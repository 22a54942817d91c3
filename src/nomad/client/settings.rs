//! How to reach a cluster, once options and environment have been resolved.

use std::{path::PathBuf, time::Duration};

use secrecy::SecretString;

use super::Proxies;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `http://…`, `https://…` or `unix://…`. It may hold a password, so it is never printed as it is.
    pub address: SecretString,
    /// Sent with every request that names no region of its own.
    pub region: Option<String>,
    /// For the few lookups that take no namespace of their own. It never places a resource.
    pub namespace: Option<String>,
    pub token: Option<SecretString>,
    /// `user` or `user:password`.
    pub basic_auth: Option<SecretString>,
    pub headers: Vec<(String, SecretString)>,
    /// Takes the place of `token`.
    pub jwt: Option<JwtLogin>,
    pub tls: TlsSettings,
    pub proxies: Proxies,
    /// How long one attempt at a request may take.
    pub timeout: Duration,
    /// A file that gets one line per attempt.
    pub trace_file: Option<PathBuf>,
}

impl Settings {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

    /// An anonymous connection with every other setting at its default.
    pub fn new(address: &str) -> Self {
        Self { address: address.into(), timeout: Self::DEFAULT_TIMEOUT, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct JwtLogin {
    pub auth_method: String,
    pub login_token: SecretString,
}

#[derive(Clone, Debug, Default)]
pub struct TlsSettings {
    pub trust: Trust,
    /// The client's certificate and its key.
    pub identity: Option<(Pem, Pem)>,
    /// The name to expect in the server's certificate, in place of the address's host.
    pub server_name: Option<String>,
}

/// Whose word we take for the server's identity.
#[derive(Clone, Debug, Default)]
pub enum Trust {
    #[default]
    System,
    Authority(Pem),
    /// Every certificate in a directory tree.
    Directory(PathBuf),
    /// Nobody's: any certificate is accepted.
    SkipVerify,
}

#[derive(Clone, Debug)]
pub enum Pem {
    File(PathBuf),
    Text(SecretString),
}
