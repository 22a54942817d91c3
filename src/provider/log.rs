//! Messages for the person who runs Pulumi. They queue here, in order, and the gRPC side delivers them.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use tokio::sync::{mpsc, oneshot};

use crate::sync::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Shown in the resource's status line until the next one comes.
    Progress,
    Info,
    Warning,
}

pub enum Entry {
    Message {
        level: Level,
        urn: String,
        text: String,
    },
    /// To be answered once everything before it has been delivered.
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Log {
    queue: mpsc::UnboundedSender<Entry>,
    said: Arc<Mutex<HashSet<String>>>,
    /// The resources whose last message was progress.
    in_progress: Arc<Mutex<HashSet<String>>>,
}

impl Log {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Entry>) {
        let (queue, entries) = mpsc::unbounded_channel();
        (Self { queue, said: Arc::default(), in_progress: Arc::default() }, entries)
    }

    pub(super) fn send(&self, level: Level, urn: &str, text: String) {
        let mut in_progress = lock(&self.in_progress);
        if level == Level::Progress && !text.is_empty() {
            in_progress.insert(urn.to_owned());
        } else {
            in_progress.remove(urn);
        }
        // The queue closes only when the process is on its way out.
        let _ = self.queue.send(Entry::Message { level, urn: urn.to_owned(), text });
    }

    /// Whether this process is yet to say `text`.
    pub(super) fn is_new(&self, text: &str) -> bool {
        lock(&self.said).insert(text.to_owned())
    }

    /// Ends a call. It blanks the status line, which the engine would go on showing beside the result. The engine must
    /// have the call's messages before its reply, or it may show them late or not at all.
    pub(super) async fn finish(&self, urn: &str) {
        if lock(&self.in_progress).contains(urn) {
            self.send(Level::Progress, urn, String::new());
        }
        let (done, delivered) = oneshot::channel();
        if self.queue.send(Entry::Flush(done)).is_ok() {
            let _ = delivered.await;
        }
    }
}
