//! One attempt at one request.

use std::{error::Error as StdError, io, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::{
    StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, VARY},
    redirect,
};
use secrecy::{ExposeSecret, SecretString};

use super::{
    Error, Reply, Request, Settings, TlsSettings, Trust,
    address::Address,
    authentic::sign_of_other_server,
    connection_limits::{self, ConnectionLimits},
    refusal::Refusal,
    tls,
    trace::Trace,
};

const TOKEN: HeaderName = HeaderName::from_static("x-nomad-token");

/// The most that is read of one reply, once it is unpacked, or of all the pages of a list. Nomad's largest are the lists of
/// a whole cluster's allocations, at a few KiB each.
pub(super) const LARGEST_REPLY: usize = 256 << 20;

pub(super) struct Transport {
    http: reqwest::Client,
    address: Address,
    /// What errors call the server: its address, and the proxy on the way to it.
    route: String,
    headers: HeaderMap,
    limits: ConnectionLimits,
    trace: Option<Trace>,
}

impl Transport {
    /// Reads the TLS files and opens the log, but connects to nothing.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let address = Address::parse(settings.address.expose_secret())?;
        // reqwest wants a TLS configuration even where it will use none. This one loads nothing from disk.
        let unused = TlsSettings { trust: Trust::SkipVerify, ..TlsSettings::default() };
        let proxy = settings.proxies.to(&address)?;
        let uses_tls = address.is_tls() || proxy.as_ref().is_some_and(|proxy| proxy.scheme() == "https");
        let unusable = |error: reqwest::Error| Error::Setup {
            cause: format!("cannot set up an HTTP client: {}", root_cause(&error)),
            hint: "check the proxy variables, such as HTTPS_PROXY",
        };
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls::configure(if uses_tls { &settings.tls } else { &unused })?)
            .no_proxy()
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            .redirect(same_origin_only())
            .connect_timeout(settings.timeout / 3)
            .pool_max_idle_per_host(connection_limits::ORDINARY);
        let mut route = address.to_string();
        if let Some(proxy) = proxy {
            let port = proxy.port().map(|port| format!(":{port}")).unwrap_or_default();
            route = format!("{route} (through the proxy {}{port})", proxy.host_str().unwrap_or_default());
            builder = builder.proxy(reqwest::Proxy::all(proxy).map_err(unusable)?);
        }
        #[cfg(unix)]
        if let Some(socket) = &address.socket {
            builder = builder.unix_socket(socket.as_path());
        }
        Ok(Self {
            http: builder.build().map_err(unusable)?,
            headers: fixed_headers(settings, &address)?,
            address,
            route,
            limits: ConnectionLimits::new(),
            trace: settings.trace_file.as_deref().map(Trace::open).transpose()?,
        })
    }

    pub async fn send(
        &self,
        request: &Request,
        token: Option<&SecretString>,
        mut timeout: Duration,
    ) -> Result<Reply, Error> {
        let slot = self.limits.enter(request.blocking.is_some()).await;
        let target = match request.blocking {
            Some((index, wait)) if slot.may_block => {
                // Nomad adds up to a sixteenth to the wait, and takes a wait of 0 as five minutes.
                timeout = timeout.saturating_add(wait).saturating_add(wait / 16);
                request
                    .clone()
                    .query("index", index)
                    .query("wait", format!("{}ms", wait.as_millis().max(1)))
                    .target()?
            }
            _ => request.target()?,
        };

        let mut headers = self.headers.clone();
        if let Some(token) = token {
            headers.insert(TOKEN, sensitive(token.expose_secret().trim(), "the token")?);
        }
        if let Some((name, value)) = &request.secret_header {
            headers.insert(*name, sensitive(value, name)?);
        }
        let url = format!("{}{target}", self.address.origin);
        let mut outgoing = self.http.request(request.method.clone(), url).headers(headers).timeout(timeout);
        if let Some(body) = request.body.clone() {
            let body = body.map_err(|message| Error::Rejected { status: 400, message })?;
            outgoing = outgoing.header(CONTENT_TYPE, "application/json").body(body);
        }

        let line = self.trace.as_ref().map(|trace| trace.begin(request.method.as_str(), &target));
        let answer = self.exchange(outgoing, timeout).await;
        if let Some(line) = line {
            line.end(answer.as_ref().map_or_else(|error| format!("({error})"), |(status, ..)| status.as_str().into()));
        }
        let (status, headers, body) = answer?;
        self.interpret(request, status, &headers, body)
    }

    async fn exchange(
        &self,
        request: reqwest::RequestBuilder,
        timeout: Duration,
    ) -> Result<(StatusCode, HeaderMap, Vec<u8>), Error> {
        let failure = |error| self.failure(&error, timeout);
        let too_large = || Error::TooLarge { address: self.route.clone(), mebibytes: LARGEST_REPLY >> 20 };
        let mut response = request.send().await.map_err(failure)?;
        if response.content_length().is_some_and(|length| length > LARGEST_REPLY as u64) {
            return Err(too_large());
        }
        let (headers, mut body) = (std::mem::take(response.headers_mut()), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(failure)? {
            if body.len() + chunk.len() > LARGEST_REPLY {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        }
        Ok((response.status(), headers, body))
    }

    fn interpret(
        &self,
        request: &Request,
        status: StatusCode,
        headers: &HeaderMap,
        body: Vec<u8>,
    ) -> Result<Reply, Error> {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let address = self.route.clone();
        if !status.is_success() {
            return Err(Error::from(Refusal {
                request,
                address: &address,
                status,
                body: &String::from_utf8_lossy(&body),
                known_leader: header("x-nomad-knownleader").and_then(|known| known.parse().ok()),
                has_nomads_headers: has_nomads_headers(headers),
                location: header(LOCATION.as_str()).and_then(|location| location.split('?').next()),
            }));
        }
        let index = header("x-nomad-index").and_then(|index| index.parse().ok());
        if let Some(sign) = sign_of_other_server(request, index.is_some(), &body) {
            return Err(Error::Foreign { address, status: status.as_u16(), what: sign.into() });
        }
        Ok(Reply {
            body,
            index: index.unwrap_or(0),
            next_token: header("x-nomad-nexttoken").filter(|token| !token.is_empty()).map(str::to_owned),
        })
    }

    fn failure(&self, error: &reqwest::Error, after: Duration) -> Error {
        let (address, cause) = (self.route.clone(), root_cause(error));
        if causes(error).any(|cause| cause.is::<rustls::Error>()) {
            Error::Tls { address, cause }
        } else if error.is_connect() {
            Error::Unreachable { address, cause }
        } else if error.is_timeout() {
            Error::TimedOut { address, after }
        } else {
            Error::Interrupted { address, cause }
        }
    }
}

/// Nomad's errors are plain text, and pass through the handler that compresses its replies.
fn has_nomads_headers(headers: &HeaderMap) -> bool {
    let has = |name, part| {
        headers.get_all(name).iter().any(|value| value.to_str().is_ok_and(|value| value.to_lowercase().contains(part)))
    };
    has(CONTENT_TYPE, "text/plain") && has(VARY, "accept-encoding")
}

/// The token travels in a header that no HTTP client knows to strip, so a request never leaves its origin.
/// Only the two statuses that keep the method are followed: the others would turn a write into a read.
fn same_origin_only() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let keeps_method = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
        if keeps_method && same_origin && attempt.previous().len() <= 5 { attempt.follow() } else { attempt.stop() }
    })
}

fn fixed_headers(settings: &Settings, address: &Address) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in &settings.headers {
        let name = HeaderName::try_from(name).map_err(|_| Error::Setup {
            cause: "one of `nomad:headers` has a name that HTTP does not allow".into(),
            hint: "use letters, digits and dashes in a header's name",
        })?;
        headers.append(name, sensitive(value.expose_secret(), "one of `nomad:headers`")?);
    }
    if let Some(credentials) = address.credentials.as_ref().or(settings.basic_auth.as_ref()) {
        let credentials = credentials.expose_secret();
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let value = format!("Basic {}", STANDARD.encode(format!("{user}:{password}")));
        headers.insert(AUTHORIZATION, sensitive(&value, "`nomad:httpAuth`")?);
    }
    Ok(headers)
}

fn sensitive(value: &str, what: &str) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::try_from(value).map_err(|_| Error::Setup {
        cause: format!("{what} holds a character that an HTTP header cannot carry"),
        hint: "look for a line break or a control character in it",
    })?;
    value.set_sensitive(true);
    Ok(value)
}

/// The chain of causes. An `io::Error` skips the error that it wraps when asked for its source, so that is unwrapped.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner as &(dyn StdError + 'static)),
        None => error.source(),
    })
}

fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}
