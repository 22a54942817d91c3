//! The proxy variables, with the meaning that Go gives them, and so the `nomad` CLI.
//!
//! reqwest follows curl, which differs: it reads `ALL_PROXY`, knows no ports or `*.` in `NO_PROXY`, takes `.example.com`
//! to match `example.com`, and looks a name up itself before it asks a `socks5://` proxy.

use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};

use super::{Error, address::Address};

#[derive(Clone, Debug, Default)]
pub struct Proxies {
    /// These may hold a password, so they are never printed as they are.
    http: Option<SecretString>,
    https: Option<SecretString>,
    exceptions: String,
}

impl Proxies {
    /// `lookup` gives a variable's value, unless it is unset or empty.
    pub fn from_environment(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let either_case = |name: &str| lookup(name).or_else(|| lookup(&name.to_lowercase()));
        Self {
            http: either_case("HTTP_PROXY").map(Into::into),
            https: either_case("HTTPS_PROXY").map(Into::into),
            exceptions: either_case("NO_PROXY").unwrap_or_default().to_lowercase(),
        }
    }

    /// The proxy through which to reach `address`, if any.
    pub(super) fn to(&self, address: &Address) -> Result<Option<Url>, Error> {
        let (variable, proxy) =
            if address.is_tls() { ("HTTPS_PROXY", &self.https) } else { ("HTTP_PROXY", &self.http) };
        let is_excepted = self.exceptions.split(',').any(|entry| excepts(entry.trim(), &address.host, address.port));
        let Some(proxy) = proxy.as_ref().filter(|_| !address.is_local && !is_excepted) else { return Ok(None) };

        let proxy = proxy.expose_secret().trim();
        let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
        let scheme = match scheme.to_lowercase().as_str() {
            "http" => Some("http"),
            "https" => Some("https"),
            // The proxy looks the name up. Often it alone can.
            "socks5" | "socks5h" => Some("socks5h"),
            _ => None,
        };
        let url = scheme.and_then(|scheme| Url::parse(&format!("{scheme}://{rest}")).ok()).filter(Url::has_host);
        url.map(Some).ok_or_else(|| Error::Setup {
            cause: format!("{variable} is no address of a proxy"),
            hint: "set it to something like http://proxy.example.com:3128 or socks5://127.0.0.1:1080, or unset it",
        })
    }
}

/// Whether one entry of `NO_PROXY` covers a host and port.
fn excepts(entry: &str, host: &str, port: u16) -> bool {
    let ip = host.parse::<IpAddr>().ok().map(|ip| ip.to_canonical());
    if let Ok(network) = entry.parse::<IpNet>() {
        return ip.is_some_and(|ip| network.contains(&ip));
    }
    let name = match entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err()) {
        Some((name, wanted)) if wanted.is_empty() || wanted == port.to_string() => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    match (name.parse::<IpAddr>(), ip) {
        _ if entry == "*" => true,
        (Ok(named), _) => ip == Some(named.to_canonical()),
        (Err(_), Some(_)) => false,
        (Err(_), None) => match name.strip_prefix("*.").or_else(|| name.strip_prefix('.')) {
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(address: &str, env: &[(&str, &str)]) -> Result<Option<String>, Error> {
        let lookup = |name: &str| env.iter().find(|(set, _)| *set == name).map(|(_, value)| (*value).to_owned());
        Ok(Proxies::from_environment(lookup).to(&Address::parse(address)?)?.map(String::from))
    }

    #[test]
    fn the_variable_goes_by_the_scheme_and_loopback_has_no_proxy() {
        let both = [("HTTP_PROXY", "plain:3128"), ("http_proxy", "unused"), ("https_proxy", "SOCKS5://u:p@socks:1080")];
        for (address, env, want) in [
            ("http://nomad.test", &both[..], Some("http://plain:3128/")),
            ("https://nomad.test", &both, Some("socks5h://u:p@socks:1080")),
            ("https://nomad.test", &[("HTTP_PROXY", "plain"), ("ALL_PROXY", "all")], None),
            ("http://localhost:4646", &both, None),
            ("http://127.8.8.8:4646", &both, None),
            ("https://[::1]:4646", &both, None),
            ("http://[::ffff:127.0.0.1]", &both, None),
        ] {
            assert_eq!(proxy(address, env).unwrap().as_deref(), want, "{address}");
        }
        for unusable in ["ftp://u:hunter2@proxy", "http://u:hunter2@", "u:hunter2@proxy:port"] {
            let error = proxy("http://nomad.test", &[("HTTP_PROXY", unusable)]).unwrap_err();
            assert_eq!(error.to_string(), "HTTP_PROXY is no address of a proxy");
        }
    }

    #[test]
    fn no_proxy_takes_names_domains_networks_and_ports() {
        for (no_proxy, host, is_excepted) in [
            ("*", "nomad.test", true),
            ("*", "192.0.2.1", true),
            ("a, NOMAD.test ,b", "Nomad.test", true),
            ("test", "nomad.test", true),
            ("mad.test", "nomad.test", false),
            (".test", "nomad.test", true),
            ("*.test", "nomad.test", true),
            (".nomad.test", "nomad.test", false),
            ("nomad.test:4646", "nomad.test:4646", true),
            ("nomad.test:80", "nomad.test", true),
            ("nomad.test:80", "nomad.test:4646", false),
            (",:80,", "nomad.test", false),
            ("192.0.2.0/24", "192.0.2.1", true),
            ("192.0.2.0/24", "198.51.100.1", false),
            ("192.0.2.1:4646", "192.0.2.1:4646", true),
            ("2.1", "192.0.2.1", false),
            ("2001:db8::1", "[2001:db8::1]:4646", true),
            ("[2001:db8::1]:4646", "[2001:db8::1]:4646", true),
            ("2001:db8::/32", "[2001:db8::1]", true),
        ] {
            let found = proxy(&format!("http://{host}"), &[("HTTP_PROXY", "proxy"), ("NO_PROXY", no_proxy)]).unwrap();
            assert_eq!(found.is_none(), is_excepted, "{host} under {no_proxy}");
        }
    }
}
