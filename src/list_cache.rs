//! Answers "has this object been written since?" for a large stack, from one list request for each type.
//!
//! The engine calls Diff for one resource at a time, so a round trip in each would cost seconds. A list only ever
//! confirms that nothing has happened: an object that is missing from it, or that has moved, is read by itself.

use std::{
    collections::HashMap,
    hash::Hash,
    time::{Duration, Instant},
};

use tokio::sync::Mutex;

/// A stack with no more objects than this reads each by itself, however many others the cluster has.
const FEW: usize = 3;

/// A run that waits for rollouts goes on for long, and must not judge its later objects by an old list.
const SHELF_LIFE: Duration = Duration::from_secs(30);

/// A list answers each of these once for an object. Whoever asks a second time expects news.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Refresh,
    Diff,
}

/// Lists by their name `N`, whose entries `V` are found by a key `K`.
pub struct ListCache<N, K, V>(Mutex<HashMap<N, List<K, V>>>);

struct List<K, V> {
    /// The questions that came before the list was worth fetching.
    asked: Vec<(Purpose, K)>,
    fetched: Option<Instant>,
    /// Each with the purposes that it has served.
    entries: HashMap<K, (V, Vec<Purpose>)>,
}

impl<N, K, V> Default for ListCache<N, K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<N: Eq + Hash, K: Clone + Eq + Hash, V: Clone> ListCache<N, K, V> {
    /// An object's entry. `None` says nothing about the object: the stack may be small, or the token unable to list.
    ///
    /// A list that `is_long` is worth its cost only to a stack with several such objects, and any other to every stack
    /// that is not small.
    pub async fn entry(
        &self,
        (name, key): (N, K),
        purpose: Purpose,
        is_long: bool,
        fetch: impl Future<Output = Vec<(K, V)>>,
    ) -> Option<V> {
        let mut lists = self.0.lock().await;
        let asked = |list: &List<K, V>| list.asked.iter().filter(|(earlier, _)| *earlier == purpose).take(FEW).count();
        let asked_in_all: usize = lists.values().map(asked).sum();
        let list =
            lists.entry(name).or_insert_with(|| List { asked: Vec::new(), fetched: None, entries: HashMap::new() });
        if list.fetched.is_none() && (if is_long { asked(list) } else { asked_in_all }) < FEW {
            list.asked.push((purpose, key));
            return None;
        }
        if list.fetched.is_none_or(|fetched| fetched.elapsed() > SHELF_LIFE) {
            list.entries = fetch.await.into_iter().map(|(key, entry)| (key, (entry, Vec::new()))).collect();
            list.fetched = Some(Instant::now());
        }
        let (entry, served) = list.entries.get_mut(&key).filter(|(_, served)| !served.contains(&purpose))?;
        served.push(purpose);
        Some(entry.clone())
    }

    /// The entries that pass `keep`, and that no Diff has asked about.
    pub async fn unasked(&self, name: &N, keep: impl Fn(&K, &V) -> bool) -> Vec<(K, V)> {
        let lists = self.0.lock().await;
        let Some(list) = lists.get(name) else { return Vec::new() };
        let unasked = list.entries.iter().filter(|(key, (entry, served))| {
            keep(key, entry) && !served.contains(&Purpose::Diff) && list.asked.iter().all(|(_, asked)| asked != *key)
        });
        unasked.map(|(key, (entry, _))| (key.clone(), entry.clone())).collect()
    }
}
