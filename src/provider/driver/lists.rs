//! Answers "has this object been written since?" for a large stack from one list request for each type.
//!
//! The engine calls Diff for one resource at a time, so a round trip in each would cost seconds. A list only ever
//! confirms that nothing has happened: an object that is missing from it, or that has moved, is read by itself.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    nomad::{Client, Request},
    provider::{Identity, List, Stamp},
};

/// A stack with no more objects than this reads each by itself, however many others the cluster has.
const FEW: usize = 3;

/// A run that waits for rollouts goes on for long, and must not judge its later objects by an old list.
const SHELF_LIFE: Duration = Duration::from_secs(30);

/// Past this, reading the objects one by one is the better bet.
const PATIENCE: Duration = Duration::from_secs(5);

/// By the objects' noun.
#[derive(Default)]
struct Lists(Mutex<HashMap<String, Listed>>);

#[derive(Default)]
struct Listed {
    /// How many objects of the type have been asked about.
    asked: usize,
    fetched: Option<Instant>,
    /// By name and namespace.
    revisions: HashMap<(String, Option<String>), String>,
}

/// The object's current revision. `None` says nothing about it: the stack may be small, or the token unable to list.
///
/// A list answers once for each object, because whoever asks a second time expects news.
pub(super) async fn revision(nomad: &Client, list: &List, object: &Identity) -> Option<String> {
    let lists = nomad.cache::<Lists>();
    let mut lists = lists.0.lock().await;
    let asked_in_all: usize = lists.values().map(|listed| listed.asked).sum();
    let listed = lists.entry(object.noun.clone()).or_default();
    let asked = if list.is_long { listed.asked } else { asked_in_all };
    listed.asked += 1;
    if asked < FEW {
        return None;
    }
    if listed.fetched.is_none_or(|fetched| fetched.elapsed() > SHELF_LIFE) {
        let entry = |entry: &Value| {
            let text = |field| entry.get(field).and_then(Value::as_str).map(str::to_owned);
            let namespace = object.namespace.as_ref().and_then(|_| text("Namespace"));
            Some(((text(list.id)?, namespace), Stamp::of(entry)?.revision))
        };
        listed.revisions = fetch(nomad, list).await.iter().filter_map(entry).collect();
        listed.fetched = Some(Instant::now());
    }
    listed.revisions.remove(&(object.name.clone(), object.namespace.clone()))
}

/// Empty if it fails. It is dropped before the client could give up on it, since a slow list is no sign of an outage.
async fn fetch(nomad: &Client, list: &List) -> Vec<Value> {
    let request = Request::get(list.route.iter().copied());
    let request = list.query.iter().fold(request, |request, (name, value)| request.query(name, value));
    tokio::time::timeout(PATIENCE, nomad.list(request)).await.into_iter().flatten().flatten().collect()
}
