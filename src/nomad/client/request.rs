//! A request to Nomad, as a value.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;

use super::Error;

/// Everything but RFC 3986's unreserved characters, so that a name is always taken as text.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// No `Debug`: the body may be secret.
#[derive(Clone, Default)]
#[must_use]
pub struct Request {
    pub(super) method: Method,
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
    pub(super) body: Option<Result<Vec<u8>, String>>,
    pub(super) capability: Option<&'static str>,
    pub(super) since: Option<&'static str>,
    pub(super) is_once: bool,
    pub(super) is_slow: bool,
    pub(super) secret_header: Option<(&'static str, String)>,
    pub(super) blocking: Option<(u64, Duration)>,
}

impl Request {
    /// `path` is what follows `/v1/`. Each element is escaped as a whole, slashes included.
    pub fn get<'a>(path: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(["v1"].into_iter().chain(path))
    }

    pub fn put<'a>(path: impl IntoIterator<Item = &'a str>, body: &impl Serialize) -> Self {
        let body = serde_json::to_vec(body).map_err(|error| error.to_string());
        Self { method: Method::PUT, body: Some(body), ..Self::get(path) }
    }

    pub fn delete<'a>(path: impl IntoIterator<Item = &'a str>) -> Self {
        Self { method: Method::DELETE, ..Self::get(path) }
    }

    /// The public keys that sign workload identities: the one route outside `/v1/`.
    pub fn jwks() -> Self {
        Self::new([".well-known", "jwks.json"])
    }

    fn new<'a>(path: impl IntoIterator<Item = &'a str>) -> Self {
        Self { method: Method::GET, segments: path.into_iter().map(str::to_owned).collect(), ..Self::default() }
    }

    /// Sets a query parameter, in place of any earlier value.
    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.retain(|(other, _)| *other != name);
        self.query.push((name, value.to_string()));
        self
    }

    /// Sets a query parameter if there is a value and it isn't empty.
    pub fn query_opt(self, name: &'static str, value: Option<&str>) -> Self {
        match value {
            Some(value) if !value.is_empty() => self.query(name, value),
            _ => self,
        }
    }

    pub fn namespace(self, namespace: &str) -> Self {
        self.query("namespace", namespace)
    }

    /// `None` leaves it to the provider's region, and failing that to the agent's.
    pub fn region(self, region: Option<&str>) -> Self {
        self.query_opt("region", region)
    }

    /// Names the right that the token needs, such as `submit-job` or `management`, for the hint after a 403.
    pub fn needs(mut self, capability: &'static str) -> Self {
        self.capability = Some(capability);
        self
    }

    /// Names the first release of Nomad that has the route, such as `1.10`, for the error from a server that hasn't.
    pub fn since(mut self, release: &'static str) -> Self {
        self.since = Some(release);
        self
    }

    /// Marks a write that must not be made twice. It is sent again only if Nomad surely has not acted on it; any other
    /// fault comes back as an error that [`Error::is_uncertain`], and the caller looks before it writes again.
    pub fn once(mut self) -> Self {
        self.is_once = true;
        self
    }

    /// Marks a request that Nomad answers only once a storage plugin has done its work. It gets a longer deadline.
    pub fn slow(mut self) -> Self {
        self.is_slow = true;
        self
    }

    /// Adds a header whose value is never logged. `name` is in lower case.
    pub fn secret_header(mut self, name: &'static str, value: String) -> Self {
        self.secret_header = Some((name, value));
        self
    }

    /// Makes this a blocking query: the reply comes once the index has passed `index`, or after `wait`.
    /// It may also come early with nothing new, so callers loop.
    pub fn blocking(mut self, index: u64, wait: Duration) -> Self {
        self.blocking = Some((index, wait));
        self
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(other, _)| *other == name).map(|(_, value)| value.as_str())
    }

    /// Whether the path starts with these segments.
    pub(super) fn is_under(&self, route: &[&str]) -> bool {
        self.segments.get(..route.len()).is_some_and(|start| start == route)
    }

    pub(super) fn body_len(&self) -> usize {
        self.body.as_ref().and_then(|body| body.as_ref().ok()).map_or(0, Vec::len)
    }

    /// The path and the query, escaped.
    pub(super) fn target(&self) -> Result<String, Error> {
        let mut target = String::new();
        for segment in &self.segments {
            // URL parsers resolve these however they are escaped, which would aim the request at another object.
            if matches!(segment.as_str(), "" | "." | "..") {
                return Err(Error::BadName(segment.clone()));
            }
            target.push('/');
            target.extend(utf8_percent_encode(segment, RESERVED));
        }
        for (position, (name, value)) in self.query.iter().enumerate() {
            target.push(if position == 0 { '?' } else { '&' });
            target.push_str(name);
            target.push('=');
            target.extend(utf8_percent_encode(value, RESERVED));
        }
        Ok(target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_go_into_the_url_as_text() {
        let request = Request::get(["job", "a/../b?x=1#é%"]).namespace("x&region=y").region(None);
        assert_eq!(request.target().unwrap(), "/v1/job/a%2F..%2Fb%3Fx%3D1%23%C3%A9%25?namespace=x%26region%3Dy");
    }

    #[test]
    fn a_name_that_a_url_cannot_hold_is_refused() {
        for name in ["", ".", ".."] {
            assert!(matches!(Request::delete(["job", name]).target(), Err(Error::BadName(_))), "{name:?}");
        }
    }
}
