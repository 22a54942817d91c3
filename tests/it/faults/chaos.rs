//! Makes a relay fail one request in five, in the order that a seed gives.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use fastrand::Rng;

use super::nomad_error;
use crate::support::{Call, Relay, Reply, Response};

/// Failures that may come before or after the server has acted: Nomad's own, then a proxy's, then anybody's.
const ERRORS: [(u16, &str); 12] = [
    (500, "rpc error: stream closed"),
    (500, "rpc error: leadership lost while committing log"),
    (500, "rpc error: context deadline exceeded"),
    (502, "<html><body><h1>502 Bad Gateway</h1></body></html>"),
    (503, "upstream connect error or disconnect/reset before headers"),
    (504, ""),
    (500, ""),
    (500, "unknown error"),
    (500, "invalid response from upstream: cannot read the header"),
    (500, "job not found"),
    (500, r#"{"error":"backend does not exist"}"#),
    (599, "\u{0}\u{fffd} ¯\\_(ツ)_/¯"),
];

#[derive(Clone)]
pub struct Chaos {
    dice: Arc<Mutex<Rng>>,
    faults: Arc<AtomicUsize>,
    stalls: bool,
}

impl Chaos {
    pub fn new(seed: u64) -> Self {
        Self { dice: Arc::new(Mutex::new(Rng::with_seed(seed))), faults: Arc::default(), stalls: true }
    }

    /// Each stall costs a whole timeout.
    pub fn without_stalls(self) -> Self {
        Self { stalls: false, ..self }
    }

    /// How many requests have been failed.
    pub fn faults(&self) -> usize {
        self.faults.load(Ordering::Relaxed)
    }

    pub fn afflict(&self, relay: &Relay) {
        let chaos = self.clone();
        relay.on(move |call| chaos.handle(call));
    }

    fn handle(&self, call: &mut Call) -> Reply {
        let mut dice = self.dice.lock().unwrap().fork();
        if dice.u8(..5) != 0 {
            return Reply::Pass;
        }
        self.faults.fetch_add(1, Ordering::Relaxed);
        let fault = match dice.u8(..if self.stalls { 12 } else { 11 }) {
            0 => return Reply::Send(nomad_error(429, "Your IP is issuing too many concurrent connections")),
            1 => return Reply::Send(nomad_error(500, "No cluster leader")),
            2 => return Reply::Truncate(call.forward()),
            3 => return Reply::Send(cut_short(call.forward())),
            4..=6 => Reply::Reset,
            7..=10 => match dice.choice(ERRORS).unwrap() {
                (status, body) if body.starts_with("rpc error") => Reply::Send(nomad_error(status, body)),
                (status, body) => Reply::Send(Response::new(status, body)),
            },
            _ => Reply::Stall,
        };
        if dice.bool() {
            call.forward();
        }
        fault
    }
}

/// What a proxy sends that has lost the server halfway, and frames what it has as the whole.
fn cut_short(mut response: Response) -> Response {
    if response.status == 200 {
        response.body.truncate(response.body.len() / 2);
    }
    response
}
