//! The `address` option, taken apart.

use std::{fmt, net::IpAddr, path::PathBuf};

use percent_encoding::percent_decode_str;
use reqwest::Url;
use secrecy::SecretString;

use super::Error;

/// Displays without its credentials.
pub(super) struct Address {
    /// Scheme, host and port, with no slash at the end.
    pub origin: String,
    /// In lower case, and with no brackets.
    pub host: String,
    pub port: u16,
    pub socket: Option<PathBuf>,
    /// `user:password`, if the address held them.
    pub credentials: Option<SecretString>,
    /// Whether it names this machine, in which case no proxy applies.
    pub is_local: bool,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let unusable = |why: &str| Error::Setup {
            cause: format!("Nomad's address is unusable: {why}"),
            hint: "set `nomad:address` (or NOMAD_ADDR) to something like https://nomad.example.com:4646 \
                   or unix:///run/nomad.sock",
        };
        let text = text.trim();
        if let Some(socket) = text.strip_prefix("unix://") {
            if socket.is_empty() || !cfg!(unix) {
                return Err(unusable("it names no socket that this system can open"));
            }
            let (origin, host) = ("http://localhost".to_owned(), "localhost".to_owned());
            return Ok(Self { origin, host, port: 80, socket: Some(socket.into()), credentials: None, is_local: true });
        }

        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
        if !matches!(scheme.as_deref(), Some("http" | "https")) {
            return Err(unusable("it must start with http://, https:// or unix://"));
        }
        let url = Url::parse(text).map_err(|error| unusable(&error.to_string()))?;
        let decode = |part| percent_decode_str(part).decode_utf8_lossy();
        let credentials = (!url.username().is_empty())
            .then(|| format!("{}:{}", decode(url.username()), decode(url.password().unwrap_or_default())).into());
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
        let port = url.port_or_known_default().unwrap_or_default();
        Ok(Self { origin: url.origin().ascii_serialization(), host, port, socket: None, credentials, is_local })
    }

    pub fn is_tls(&self) -> bool {
        self.origin.starts_with("https:")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(socket) => write!(f, "unix://{}", socket.display()),
            None => f.write_str(&self.origin),
        }
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn credentials_and_paths_stay_out_of_what_is_shown() {
        let address = Address::parse("https://ops:p%40ss@nomad.example.com:4646/ui/jobs").unwrap();
        assert_eq!(address.to_string(), "https://nomad.example.com:4646");
        assert_eq!(address.credentials.unwrap().expose_secret(), "ops:p@ss");
        assert!(!address.is_local);
    }

    #[test]
    fn an_unusable_address_is_not_quoted() {
        for text in ["nomad:4646", "127.0.0.1:4646", "ftp://u:hunter2@x", "http://u:hunter2@", "unix://", ""] {
            let error = Address::parse(text).err().unwrap_or_else(|| panic!("{text} parsed"));
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }
}
