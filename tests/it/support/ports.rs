//! Ports for Nomad, which can't be told to pick its own.

use std::net::{Ipv4Addr, TcpListener};

/// Three free ports, kept from every other test, in this process or another, for as long as this lives.
pub struct Ports {
    pub http: u16,
    pub rpc: u16,
    pub serf: u16,
    /// Ports go in blocks of four, and whoever listens on the first holds the block.
    _lease: TcpListener,
}

impl Ports {
    pub fn reserve() -> Self {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok();
        // Below the ports that Nomad gives to tasks and the kernel to outgoing connections.
        let blocks = (0..1000).map(|_| 10_000 + 4 * fastrand::u16(..2_500));
        blocks
            .filter_map(|first| Some(Self { _lease: bind(first)?, http: first + 1, rpc: first + 2, serf: first + 3 }))
            .find(|ports| [ports.http, ports.rpc, ports.serf].into_iter().all(|port| bind(port).is_some()))
            .expect("no free ports between 10000 and 20000")
    }
}
