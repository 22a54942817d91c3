//! The one send path: token, region, deadlines and retries.

mod address;
mod authentic;
mod circuit_breaker;
mod connection_limits;
mod login;
mod once;
mod proxy;
mod refusal;
mod reply;
mod request;
mod secrets;
mod settings;
mod tls;
mod trace;
mod transport;
mod wait;

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::Method;
use secrecy::ExposeSecret;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio_util::sync::CancellationToken;

use self::{
    address::Address,
    circuit_breaker::CircuitBreaker,
    login::Session,
    transport::{LARGEST_REPLY, Transport},
};
pub use self::{
    proxy::Proxies,
    reply::Reply,
    request::Request,
    secrets::Secrets,
    settings::{JwtLogin, Pem, Settings, TlsSettings, Trust},
    wait::WaitError,
};
use super::error::Error;

/// The pauses between attempts at anything that is retried: doubling, with jitter, and 15 to 30 seconds in all, which
/// outlasts the election of a new leader.
pub fn pauses() -> impl Iterator<Item = Duration> + Send + Sync {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(3))
        .with_max_times(10)
        .with_jitter()
        .build()
}

/// A cheap handle on the connection to one cluster.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    effort: Effort,
    secrets: Arc<Secrets>,
}

/// How hard a request is tried.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    Full,
    /// See [`Client::brief`].
    Brief,
    /// See [`Client::list_or_nothing`].
    Optional,
}

struct Shared {
    settings: Settings,
    address: String,
    /// Built by the first request: many provider processes make none, and the stack itself may write the TLS files.
    transport: OnceLock<Transport>,
    session: Session,
    cancel: CancellationToken,
    breaker: CircuitBreaker,
}

impl Client {
    /// Checks the address, and touches neither disk nor network.
    pub fn new(settings: Settings, cancel: CancellationToken) -> Result<Self, Error> {
        let address = Address::parse(settings.address.expose_secret())?.to_string();
        let (transport, session, breaker) = Default::default();
        Ok(Self {
            shared: Arc::new(Shared { settings, address, transport, session, cancel, breaker }),
            effort: Effort::Full,
            secrets: Arc::default(),
        })
    }

    /// The same connection, for work that can go on without the cluster. It gives up soon on a cluster that has not
    /// answered yet, and once it has, every later brief request of this process fails at once, so a dead cluster costs
    /// one short timeout however large the stack. On a cluster that does answer it is as patient as any other client,
    /// since a run that gives up leaves drift unchecked.
    #[must_use]
    pub fn brief(&self) -> Self {
        Self { effort: Effort::Brief, ..self.clone() }
    }

    /// The same connection, for a call that has these secrets. No error of a request quotes any part of them.
    #[must_use]
    pub fn concealing(&self, secrets: Secrets) -> Self {
        Self { secrets: Arc::new(secrets), ..self.clone() }
    }

    /// The address, without credentials.
    pub fn address(&self) -> &str {
        &self.shared.address
    }

    /// The provider's `region` option.
    pub fn region(&self) -> Option<&str> {
        self.shared.settings.region.as_deref()
    }

    /// `NOMAD_NAMESPACE`, for the few lookups that take no namespace of their own.
    pub fn ambient_namespace(&self) -> Option<&str> {
        self.shared.settings.namespace.as_deref()
    }

    /// Resolves once the user has cancelled the run.
    pub async fn cancelled(&self) {
        self.shared.cancel.cancelled().await;
    }

    /// Sleeps, unless the run is cancelled first.
    pub async fn pause(&self, duration: Duration) -> Result<(), Error> {
        self.shared.cancel.run_until_cancelled(tokio::time::sleep(duration)).await.ok_or(Error::Cancelled)
    }

    /// Sends a request whose reply doesn't matter, or whose index does.
    pub async fn send(&self, request: Request) -> Result<Reply, Error> {
        self.retry(request, Ok).await
    }

    pub async fn json<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        self.retry(request, |reply| reply.json()).await
    }

    /// Like [`Self::json`], with the index from which a blocking query goes on.
    pub async fn indexed<T: DeserializeOwned>(&self, request: Request) -> Result<(T, u64), Error> {
        self.retry(request, |reply| Ok((reply.json()?, reply.index))).await
    }

    /// `None` if Nomad itself says that the object doesn't exist. A 403, a 5xx and a proxy's 404 are errors.
    pub async fn find<T: DeserializeOwned>(&self, request: Request) -> Result<Option<T>, Error> {
        match self.json(request).await {
            Ok(found) => Ok(Some(found)),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Sends a delete, to which an object that is already gone is as good as success.
    pub async fn remove(&self, request: Request) -> Result<(), Error> {
        // Nomad answers with JSON or with nothing. Anything else is some other server's "OK".
        let from_nomad = |reply: Reply| if reply.body.is_empty() { Ok(IgnoredAny) } else { reply.json() };
        match self.retry(request, from_nomad).await {
            Ok(_) | Err(Error::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, mut request: Request) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        let (mut seen, mut length) = (HashSet::new(), 0);
        loop {
            let decode = |reply: Reply| Ok((reply.json::<Option<Vec<T>>>()?, reply.body.len(), reply.next_token));
            let (page, page_length, next) = self.retry(request.clone(), decode).await?;
            length += page_length;
            if length > LARGEST_REPLY {
                return Err(Error::TooLarge { address: self.address().to_owned(), mebibytes: LARGEST_REPLY >> 20 });
            }
            all.extend(page.unwrap_or_default());
            match next {
                None => return Ok(all),
                Some(token) if seen.insert(token.clone()) => request = request.query("next_token", token),
                Some(_) => return Err(Error::Garbled("the list's pages go round in a circle".into())),
            }
        }
    }

    /// A list that only saves other requests, and so is empty if it fails or is slow. That is no sign of an outage:
    /// the objects are then read one by one.
    pub async fn list_or_nothing<T: DeserializeOwned>(&self, request: Request) -> Vec<T> {
        const LONGEST: Duration = Duration::from_secs(10);
        let client = Self { effort: Effort::Optional, ..self.clone() };
        let list = tokio::time::timeout(LONGEST.min(self.shared.settings.timeout), client.list(request)).await;
        list.into_iter().flatten().flatten().collect()
    }

    /// Decoding is part of an attempt, so that a body which was cut short is fetched again.
    async fn retry<T>(&self, request: Request, decode: impl Fn(Reply) -> Result<T, Error>) -> Result<T, Error> {
        let (breaker, is_read) = (&self.shared.breaker, request.method == Method::GET);
        let is_full = self.effort == Effort::Full;
        let outage = if is_full { breaker.fresh_outage().filter(|_| is_read) } else { breaker.outage() };
        if let Some(outage) = outage {
            return Err(outage);
        }
        let request = if request.parameter("region").is_some() { request } else { request.region(self.region()) };
        let is_brief = || self.effort == Effort::Brief && !breaker.has_answered();
        let limits = || TimeLimits::new(self.shared.settings.timeout, is_brief(), &request);
        let (started, mut pauses) = (Instant::now(), pauses().enumerate());
        loop {
            let outcome = self.attempt(&request, limits().attempt).await.and_then(&decode);
            if is_read && matches!(outcome, Ok(_) | Err(Error::NotFound(_))) {
                breaker.record_answer();
            }
            let error = match outcome {
                Ok(value) => return Ok(value),
                // The parser's callers take its diagnostics apart, and show only what is safe for a secret jobspec.
                Err(error @ Error::Rejected { status: 400, .. }) if request.is_under(&["v1", "jobs", "parse"]) => error,
                Err(error) => error.rewrite(|said| self.secrets.mask(&said)),
            };
            if !error.is_transient() || (error.is_uncertain() && request.is_once) {
                return Err(error);
            }
            match pauses.next().filter(|(retries, pause)| limits().allows(&error, *retries, started.elapsed() + *pause))
            {
                Some((2.., _)) | None if self.effort == Effort::Optional => return Err(error),
                Some((_, pause)) => self.pause(pause).await?,
                None if !is_full || is_read => return Err(breaker.record_defeat(error, is_full)),
                None => return Err(error),
            }
        }
    }

    async fn attempt(&self, request: &Request, timeout: Duration) -> Result<Reply, Error> {
        let Shared { settings, session, cancel, .. } = &*self.shared;
        let transport = self.transport()?;
        let token = match &settings.jwt {
            Some(jwt) => Some(session.token(transport, jwt, self.region(), timeout).await?),
            None => settings.token.clone(),
        };
        let reply = transport.send(request, token.as_ref(), timeout);
        // A cancelled run still finishes its writes and reads them back, so that the state is true. Only waiting ends.
        match request.blocking {
            Some(_) => cancel.run_until_cancelled(reply).await.unwrap_or(Err(Error::Cancelled)),
            None => reply.await,
        }
    }

    fn transport(&self) -> Result<&Transport, Error> {
        if let Some(transport) = self.shared.transport.get() {
            return Ok(transport);
        }
        let transport = Transport::new(&self.shared.settings)?;
        Ok(self.shared.transport.get_or_init(|| transport))
    }
}

/// How long a request is tried for.
struct TimeLimits {
    attempt: Duration,
    /// No attempt begins after this.
    total: Duration,
    /// How often to try again where nothing takes the connection.
    redials: usize,
}

impl TimeLimits {
    fn new(timeout: Duration, brief: bool, request: &Request) -> Self {
        // Nomad itself gives a storage plugin up to two minutes.
        let timeout = if request.is_slow { timeout.saturating_mul(5) } else { timeout };
        // Nomad takes up to a few seconds per megabyte to parse a jobspec.
        let for_size = Duration::from_micros(5).saturating_mul(request.body_len().try_into().unwrap_or(u32::MAX));
        if brief {
            // A server with no leader takes five seconds to say so.
            let short = (timeout / 5).max(timeout.min(Duration::from_secs(6)));
            Self { attempt: short.saturating_add(for_size), total: short + short / 2, redials: 4 }
        } else {
            Self { attempt: timeout.saturating_add(for_size), total: timeout.saturating_mul(4), redials: usize::MAX }
        }
    }

    /// Whether another attempt may begin at `elapsed`, after this many `retries`.
    fn allows(&self, last: &Error, retries: usize, elapsed: Duration) -> bool {
        elapsed < self.total && (retries < self.redials || !matches!(last, Error::Unreachable { .. }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_vary_and_end() {
        let [first, second] = [(); 2].map(|()| pauses().collect::<Vec<_>>());
        assert_ne!(first, second);
        assert_eq!(first.len(), 10);
        for (number, pause) in first.iter().enumerate() {
            let least = (0.05 * 2_f32.powi(number.try_into().unwrap())).min(3.0);
            assert!((0.99..2.01).contains(&(pause.as_secs_f32() / least)), "{first:?}");
        }
    }
}
