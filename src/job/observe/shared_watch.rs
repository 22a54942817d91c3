//! One blocking list for each kind of object, shared by all the waits in a namespace.
//!
//! An agent allows 100 connections from one address, and a blocking query holds one, so hundreds of waits can't each
//! have their own. Nomad's event stream would not spare these lists: it can be turned off, and a reader that reconnects
//! has to list again.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    job::rollout::Observation,
    nomad::{Allocation, Blocking, Client, Deployment, Error, Evaluation, Job, JobKey, OfJob},
    sync::lock,
};

/// Up to this many waits in a namespace each follow their own job, which is cheaper than the namespace's lists.
const FEW: usize = 4;
/// A list is sent whole at every change. One that is longer than this costs more than the waits' own queries.
const LONGEST_LIST: usize = 10_000;
/// The least time between two queries of one list, and what each of its entries adds to that.
const PACE: Duration = Duration::from_millis(100);
const PACE_PER_ENTRY: Duration = Duration::from_micros(100);
const BLOCK: Duration = Duration::from_secs(30);
/// The pause after the client has given up on a passing fault.
const RECOVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct SharedWatches(Mutex<HashMap<RegionAndNamespace, Weak<SharedWatch>>>);

type RegionAndNamespace = (Option<String>, String);

/// It lives as long as a wait holds it, and so do the tasks that fill it.
pub(super) struct SharedWatch {
    lists: watch::Sender<Lists>,
    followers: Mutex<JoinSet<()>>,
}

#[derive(Default)]
pub(super) struct Lists {
    evaluations: List<Evaluation>,
    deployments: List<Deployment>,
    allocations: List<Allocation>,
}

#[derive(Default)]
enum List<T> {
    #[default]
    Unread,
    Read {
        index: u64,
        by_job: HashMap<String, Vec<T>>,
    },
    /// It can't be read at present, the token may not read it, or it is too long.
    Unusable,
}

impl SharedWatches {
    pub fn join(&self, key: &JobKey) -> Arc<SharedWatch> {
        let mut watches = lock(&self.0);
        let slot = watches.entry((key.region.clone(), key.namespace.clone())).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let watch = Arc::new(SharedWatch { lists: watch::Sender::default(), followers: Mutex::default() });
            *slot = Arc::downgrade(&watch);
            watch
        })
    }
}

impl SharedWatch {
    /// The lists, unless a wait does better to ask about its own job. The first call that needs them starts them.
    pub fn subscribe(self: &Arc<Self>, nomad: &Client, key: &JobKey) -> Option<watch::Receiver<Lists>> {
        let mut followers = lock(&self.followers);
        if followers.is_empty() {
            if Arc::strong_count(self) <= FEW {
                return None;
            }
            let (nomad, key, lists) = (|| nomad.clone(), || key.clone(), || self.lists.clone());
            followers.spawn(follow(nomad(), key(), lists(), |lists| &mut lists.evaluations));
            followers.spawn(follow(nomad(), key(), lists(), |lists| &mut lists.deployments));
            followers.spawn(follow(nomad(), key(), lists(), |lists| &mut lists.allocations));
        }
        self.lists.borrow().is_usable().then(|| self.lists.subscribe())
    }
}

impl Lists {
    pub fn is_usable(&self) -> bool {
        !matches!(self.evaluations, List::Unusable)
            && !matches!(self.deployments, List::Unusable)
            && !matches!(self.allocations, List::Unusable)
    }

    /// What the lists hold of a job, once they have caught up with its version. They were read at different moments,
    /// so this is good for a status line and for knowing when to look, and never for a verdict.
    pub fn entries(&self, job: &Job) -> Option<Observation> {
        let mut allocations = self.allocations.of(job, 0)?;
        // A purged job of the same ID may have left some behind.
        allocations.retain(|each| each.create_index >= job.number("CreateIndex"));
        let evaluations = self.evaluations.of(job, job.modify_index())?;
        Some(Observation { evaluations, deployments: self.deployments.of(job, 0)?, allocations, job: None })
    }
}

impl<T: Clone> List<T> {
    fn of(&self, job: &Job, least_index: u64) -> Option<Vec<T>> {
        match self {
            Self::Read { index, by_job } if *index >= least_index => {
                Some(by_job.get(job.id()).cloned().unwrap_or_default())
            }
            _ => None,
        }
    }
}

async fn follow<T: OfJob>(
    nomad: Client,
    at: JobKey,
    lists: watch::Sender<Lists>,
    list: fn(&mut Lists) -> &mut List<T>,
) {
    let mut blocking = None;
    loop {
        let asked = Instant::now();
        let read = match nomad.namespace_list::<T>(&at, blocking).await {
            Ok(read) if read.items.len() <= LONGEST_LIST => read,
            failed => {
                lists.send_modify(|lists| *list(lists) = List::Unusable);
                if !failed.as_ref().is_err_and(Error::is_transient) {
                    return;
                }
                blocking = None;
                sleep(RECOVERY).await;
                continue;
            }
        };
        let pace = PACE + PACE_PER_ENTRY * read.items.len().try_into().unwrap_or(u32::MAX);
        let mut by_job: HashMap<String, Vec<T>> = HashMap::new();
        for item in read.items {
            by_job.entry(item.job_id().to_owned()).or_default().push(item);
        }
        lists.send_modify(|lists| *list(lists) = List::Read { index: read.index, by_job });
        blocking = Some(Blocking { index: read.index, wait: BLOCK });
        sleep_until(asked + pace).await;
    }
}
