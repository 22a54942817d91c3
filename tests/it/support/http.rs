//! Plain HTTP/1.1 on a blocking socket. No client library would let a [`Relay`](super::Relay) break the protocol.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

/// Header values by lower-case name. `content-length` and `transfer-encoding` are the transport's, and never here.
type Headers = BTreeMap<String, String>;

/// An HTTP request.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// As sent, still percent-encoded.
    pub path: String,
    /// As sent, without the `?`.
    pub query: String,
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Request {
    /// A request with no headers and no body. `target` may have a query.
    pub fn new(method: &str, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { method: method.to_owned(), path: path.to_owned(), query: query.to_owned(), ..Self::default() }
    }

    /// The decoded value of a query parameter.
    pub fn param(&self, name: &str) -> Option<String> {
        let mut pairs = self.query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let (_, value) = pairs.find(|(key, _)| *key == name)?;
        Some(percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into_owned())
    }

    /// The value of a header, named in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(&name.to_ascii_lowercase()).map(String::as_str)
    }

    /// The body as JSON, or null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Whether this can change the cluster. A parse and a plan can't, whatever their method.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.path != "/v1/jobs/parse" && !self.path.ends_with("/plan")
    }

    /// Whether this registers a job, by either of Nomad's two routes.
    pub fn is_register(&self) -> bool {
        self.is_write() && self.path.starts_with("/v1/job") && self.json()["Job"].is_object()
    }

    pub(super) fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let (start, mut headers) = read_head(from)?;
        let mut words = start.split(' ');
        let request = Self::new(words.next().unwrap_or_default(), words.next().ok_or_else(malformed)?);
        Ok(Self { body: read_body(from, &mut headers)?, headers, ..request })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mark = if self.query.is_empty() { "" } else { "?" };
        message(&format!("{} {}{mark}{} HTTP/1.1", self.method, self.path, self.query), &self.headers, &self.body)
    }
}

/// An HTTP response.
#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Response {
    /// A response in plain text, as Nomad's errors are.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Headers::new(), body: body.into() }.with_header("content-type", "text/plain")
    }

    /// A 200 with a JSON body, and the header by which the plugin knows it for Nomad's.
    pub fn ok(body: &Value) -> Self {
        Self::new(200, body.to_string())
            .with_header("content-type", "application/json")
            .with_header("x-nomad-index", "1")
    }

    /// Sets a header.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_ascii_lowercase(), value.to_owned());
        self
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON, or null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub(super) fn closes(&self) -> bool {
        self.headers.get("connection").is_some_and(|value| value.eq_ignore_ascii_case("close"))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        message(&format!("HTTP/1.1 {} Status", self.status), &self.headers, &self.body)
    }
}

/// Percent-encodes a name for a path or a query.
pub fn encode(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

/// A connection to a server, good for one request after another.
pub(super) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn open(address: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(address.trim_start_matches("http://"))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn send(&mut self, request: &Request) -> io::Result<Response> {
        self.0.get_mut().write_all(&request.to_bytes())?;
        let (start, mut headers) = read_head(&mut self.0)?;
        let status = start.split(' ').nth(1).and_then(|code| code.parse().ok()).ok_or_else(malformed)?;
        Ok(Response { status, body: read_body(&mut self.0, &mut headers)?, headers })
    }
}

/// One buffer, so that a message leaves in one write.
fn message(start: &str, headers: &Headers, body: &[u8]) -> Vec<u8> {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    [format!("{start}\r\n{headers}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

fn read_head(from: &mut impl BufRead) -> io::Result<(String, Headers)> {
    let start = read_line(from)?;
    let mut headers = Headers::new();
    while let Some((name, value)) = read_line(from)?.split_once(':') {
        let value = value.trim();
        let header = headers.entry(name.to_ascii_lowercase());
        header.and_modify(|earlier| *earlier = format!("{earlier}, {value}")).or_insert_with(|| value.to_owned());
    }
    Ok((start, headers))
}

fn read_body(from: &mut impl BufRead, headers: &mut Headers) -> io::Result<Vec<u8>> {
    if let Some(length) = headers.remove("content-length") {
        return read_bytes(from, length.parse().map_err(|_| malformed())?);
    }
    let mut body = Vec::new();
    let mut more = headers.remove("transfer-encoding").is_some();
    while more {
        let length = usize::from_str_radix(&read_line(from)?, 16).map_err(|_| malformed())?;
        body.extend(read_bytes(from, length)?);
        read_line(from)?;
        more = length > 0;
    }
    Ok(body)
}

fn read_bytes(from: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_line(from: &mut impl BufRead) -> io::Result<String> {
    from.lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}

fn malformed() -> io::Error {
    io::ErrorKind::InvalidData.into()
}
