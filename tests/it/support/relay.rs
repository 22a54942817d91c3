//! A server between the plugin and Nomad that records requests and misbehaves on demand.

use std::{
    io::{self, BufReader, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard, Weak},
    thread,
    time::Duration,
};

use socket2::SockRef;

use super::{Request, Response, http::Connection};

/// An HTTP relay on loopback. Give its [`address`](Self::address) to a stack in place of the agent's.
///
/// Each connection has a thread and a connection to the agent, so Nomad's limit on connections applies as without it.
///
/// ```ignore
/// let relay = Relay::to(nomad.address());
/// relay.once(Request::is_register, |call| {
///     call.forward(); // Nomad acts...
///     Reply::Reset // ...and the plugin never hears of it.
/// });
/// ```
pub struct Relay {
    address: String,
    shared: Arc<Shared>,
}

/// What the relay does with one request.
pub enum Reply {
    /// Forwards it, and sends back the server's response.
    Pass,
    /// Sends this response: one made up, or one from [`Call::forward`].
    Send(Response),
    /// Sends the head and half the body of this response, and closes the connection.
    Truncate(Response),
    /// Resets the connection.
    Reset,
    /// Sends nothing, until the client gives up or the relay is dropped.
    Stall,
}

/// A request that awaits a handler's [`Reply`].
pub struct Call<'a> {
    pub request: Request,
    upstream: &'a mut Upstream,
}

impl Call<'_> {
    /// Sends the request to the server now, and returns its response, never compressed. A dead server gives a 502.
    pub fn forward(&mut self) -> Response {
        self.request.headers.remove("accept-encoding");
        self.upstream.send(&self.request).unwrap_or_else(|error| Response::new(502, error.to_string()))
    }
}

/// A recorded request.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    /// `None` while there is no response, and for good after a reset or a stall.
    pub status: Option<u16>,
}

type Handler = Arc<dyn Fn(&mut Call) -> Reply + Send + Sync>;

struct Shared {
    upstream: Option<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    handler: Option<Handler>,
    delay: Duration,
    exchanges: Vec<Exchange>,
    /// How many of `exchanges` have been taken.
    taken: usize,
    connections: Vec<Weak<TcpStream>>,
    closed: bool,
}

impl Relay {
    /// A relay that passes everything on to `address`.
    pub fn to(address: &str) -> Self {
        Self::start(Some(address.to_owned()))
    }

    /// A server with nothing behind it.
    pub fn fake(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let relay = Self::start(None);
        relay.on(move |call| Reply::Send(answer(&call.request)));
        relay
    }

    /// The address, with its scheme.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Lets `handler` decide each request from now on, in place of any earlier handler. It may run on many threads.
    pub fn on(&self, handler: impl Fn(&mut Call) -> Reply + Send + Sync + 'static) {
        self.shared.state().handler = Some(Arc::new(handler));
    }

    /// Lets `handler` decide the next request that `matches`, and passes all others.
    pub fn once(
        &self,
        matches: impl Fn(&Request) -> bool + Send + Sync + 'static,
        handler: impl FnOnce(&mut Call) -> Reply + Send + 'static,
    ) {
        let unused = Mutex::new(Some(handler));
        self.on(move |call| {
            let handler = if matches(&call.request) { unused.lock().unwrap().take() } else { None };
            handler.map_or(Reply::Pass, |handler| handler(call))
        });
    }

    /// Passes everything on again.
    pub fn heal(&self) {
        self.shared.state().handler = None;
    }

    /// Adds this much to each round trip.
    pub fn delay(&self, delay: Duration) {
        self.shared.state().delay = delay;
    }

    /// The requests since the last [`take`](Self::take), in the order they came.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let state = self.shared.state();
        state.exchanges[state.taken..].to_vec()
    }

    /// Like [`exchanges`](Self::exchanges), and starts the record afresh.
    pub fn take(&self) -> Vec<Exchange> {
        let mut state = self.shared.state();
        let exchanges = state.exchanges[state.taken..].to_vec();
        state.taken = state.exchanges.len();
        exchanges
    }

    /// Those of [`exchanges`](Self::exchanges) that can change the cluster, each as `METHOD path`.
    pub fn writes(&self) -> Vec<String> {
        let requests = self.exchanges().into_iter().map(|exchange| exchange.request);
        requests.filter(Request::is_write).map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    fn start(upstream: Option<String>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        SockRef::from(&listener).listen(1024).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared { upstream, state: Mutex::default() });
        thread::spawn({
            let shared = Arc::clone(&shared);
            move || shared.accept(&listener)
        });
        Self { address, shared }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.closed = true;
        for connection in state.connections.iter().filter_map(Weak::upgrade) {
            let _ = connection.shutdown(Shutdown::Both);
        }
        // Wakes the thread that accepts.
        let _ = Connection::open(&self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for client in listener.incoming().flatten().map(Arc::new) {
            let mut state = self.state();
            if state.closed {
                return;
            }
            state.connections.push(Arc::downgrade(&client));
            let shared = Arc::clone(&self);
            thread::spawn(move || shared.serve(&client));
        }
    }

    fn serve(&self, mut client: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut reader = BufReader::new(client);
        let mut upstream = Upstream { address: self.upstream.clone(), connection: None };
        loop {
            let request = Request::read(&mut reader)?;
            let (number, delay, handler) = {
                let mut state = self.state();
                state.exchanges.push(Exchange { request: request.clone(), status: None });
                (state.exchanges.len() - 1, state.delay, state.handler.clone())
            };
            thread::sleep(delay);

            let mut call = Call { request, upstream: &mut upstream };
            let (response, withheld) = match handler.map_or(Reply::Pass, |handler| handler(&mut call)) {
                Reply::Pass => (call.upstream.send(&call.request)?, 0),
                Reply::Send(response) => (response, 0),
                Reply::Truncate(response) => {
                    let half = response.body.len().div_ceil(2).max(1);
                    (response, half)
                }
                Reply::Reset => return SockRef::from(client).set_linger(Some(Duration::ZERO)),
                Reply::Stall => return io::copy(&mut reader, &mut io::sink()).map(drop),
            };

            self.state().exchanges[number].status = Some(response.status);
            let bytes = response.to_bytes();
            client.write_all(&bytes[..bytes.len() - withheld])?;
            if withheld > 0 || response.closes() {
                return Ok(());
            }
        }
    }
}

/// The way to the server for one client connection, opened at the first use.
struct Upstream {
    address: Option<String>,
    connection: Option<Connection>,
}

impl Upstream {
    fn send(&mut self, request: &Request) -> io::Result<Response> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(self.address.as_deref().expect("a fake server has nowhere to forward to"))?,
        };
        let response = connection.send(request)?;
        self.connection = (!response.closes()).then_some(connection);
        Ok(response)
    }
}
