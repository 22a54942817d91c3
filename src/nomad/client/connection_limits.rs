//! Keeps the number of open connections well under Nomad's limit.
//!
//! An agent answers 429 past 100 connections from one address, idle ones included, and a stack may run several provider
//! processes. Each kind of request has a lane of its own, so that waiting never holds up a write.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

/// Reads and writes at once, and also the most connections to keep idle.
pub(super) const ORDINARY: usize = 12;
const BLOCKING: usize = 16;
const POLLING: usize = 8;

/// The pause before a query that found no room to block is sent as a plain read.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct ConnectionLimits {
    ordinary: Semaphore,
    blocking: Semaphore,
    polling: Semaphore,
}

/// Leave to send one request.
pub(super) struct Slot<'a> {
    /// `None` only if the semaphore is closed, and nothing closes it.
    _permit: Option<SemaphorePermit<'a>>,
    pub may_block: bool,
}

impl ConnectionLimits {
    pub fn new() -> Self {
        Self {
            ordinary: Semaphore::new(ORDINARY),
            blocking: Semaphore::new(BLOCKING),
            polling: Semaphore::new(POLLING),
        }
    }

    pub async fn enter(&self, wants_to_block: bool) -> Slot<'_> {
        if !wants_to_block {
            return Slot { _permit: self.ordinary.acquire().await.ok(), may_block: false };
        }
        if let Ok(permit) = self.blocking.try_acquire() {
            return Slot { _permit: Some(permit), may_block: true };
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        Slot { _permit: self.polling.acquire().await.ok(), may_block: false }
    }
}
