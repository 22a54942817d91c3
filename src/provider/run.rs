//! All that a provider process remembers from one call of the engine to the next.
//!
//! A process serves one phase of one run, and talks to one cluster.

use std::{
    any::Any,
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, OnceLock},
};

use tokio::sync::{OnceCell, OwnedMutexGuard};

use super::{
    calls::{Entry, WriteCall},
    identity::Identity,
    withheld::Withheld,
};
use crate::{
    job::{observe::Cluster, plan::Observed, templates::Templates},
    list_cache::ListCache,
    nomad::{Job, JobKey},
    outside::Outside,
    sync::lock,
};

#[derive(Default)]
pub struct Run {
    /// By URN.
    records: Mutex<BTreeMap<String, Record>>,
    /// The lists of jobs, and the watchers of their rollouts.
    pub jobs: Cluster,
    /// The revisions of all other objects, by their noun, and then their name and namespace.
    pub(super) revisions: ListCache<&'static str, (String, Option<String>), String>,
    /// The nouns of the types that Nomad has said the token may read none of.
    pub forbidden: Mutex<HashSet<&'static str>>,
    /// Set once the user has been told that drift was not checked.
    pub(super) warned_unchecked: OnceLock<()>,
    /// The IDs of the binding rules that no pending create can have made: those that were there before the first, and
    /// those made since. Nomad can't filter its list of rules, so to fetch it for each create would be quadratic.
    pub known_binding_rules: OnceCell<Mutex<HashSet<String>>>,
    /// The IDs of the cluster's nodes, if the token may list them.
    pub nodes: OnceCell<HashSet<String>>,
    /// The templates that read variables, by namespace.
    pub templates: tokio::sync::Mutex<BTreeMap<String, Arc<Templates>>>,
    turns: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// What the earlier calls about a resource mean for the later ones. No field of a call says why the engine makes it.
///
/// A stack has thousands of these, so what is large and seldom there is boxed.
#[derive(Default)]
pub struct Record {
    pub(super) stage: Option<Stage>,
    pub(super) before_diff: Option<Before>,
    /// Whether its Diff found a change.
    pub(super) has_changed: bool,
    /// Its stored state, until a Diff finds no change. The Create of a replacement is given none by the engine.
    pub(super) old: Option<Entry>,
    /// Its `ignoreChanges`, which the engine doesn't give to that Create either.
    pub ignore_changes: Vec<String>,
    /// What a failed Create or Update has left. An `onError` hook may have the engine make the same call again.
    pub(super) failed: Option<Box<Entry>>,
    /// Whether its Create has found nothing to do, and would have had something if it had known of a forced replacement.
    pub has_adopted: bool,
    /// That Create, to be made again if the Delete of an old resource shows that it was one.
    pub(super) adoption: Option<Box<WriteCall>>,
    pub(super) withheld: Withheld,
    /// The `ignoreChanges` that its Check goes by: the last run's if a refresh has shown them, or else the last update's.
    pub(super) last_ignored: Option<Vec<String>>,
    /// What its Check has found changed outside Pulumi, and the engine has held against a saved plan.
    pub(super) outside: Outside,
    /// What that Check has read of an object other than a job, so that Diff needn't. The driver knows its type.
    pub(super) read_in_check: Option<Box<dyn Any + Send>>,
    /// The ID of the object that the program declares under this name, once that is known.
    pub id: Option<String>,
    pub job: Option<DeclaredJob>,
    /// What its Read has to say if that was an import. Only a Check that follows tells an import from a `get`.
    pub import_warning: Option<String>,
    /// What a job's Check or Diff has found out, with the digest of the source that it is about. The call that follows
    /// then reads, parses and plans nothing a second time.
    pub observed: Option<(String, Box<Observed>)>,
}

/// How far the engine has come with a resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// Checked against its state. A Diff follows, or a second Check if it is to be replaced.
    Checked,
    /// Checked with no state, so it is new or its replacement is forced. This is the object that it is to create.
    New(Identity),
    /// Is being replaced. Its old object may be deleted first.
    Replacing,
    /// Its Create has failed or was skipped. This is the object that it was to create.
    Unmade(Identity),
    /// Has this object in the state, and an Update is due, has failed or was skipped.
    Outdated(Identity),
    /// Has this object in the state.
    Current(Identity),
}

/// The call that came before a Diff.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Before {
    /// The program declares the resource.
    Check,
    /// The resource is being refreshed.
    Read,
}

/// What a `JobDispatch` or a `DeploymentPromotion` must know of a job, and can't tell from its own inputs.
#[derive(Clone)]
pub struct DeclaredJob {
    pub key: JobKey,
    /// A task's events and logs may quote its job, and the ID of a job with one secret field is no secret.
    pub has_secret: bool,
    /// Set if this preview would write the job. The run that dispatches a job with a new `meta` key is often the one
    /// that teaches the job to accept it.
    pub previewed: Option<Previewed>,
}

#[derive(Clone)]
pub enum Previewed {
    /// Only the job's `parameterized` block is kept.
    Known(Job),
    Unknown,
}

impl Run {
    pub(super) fn record<T>(&self, urn: &str, visit: impl FnOnce(&mut Record) -> T) -> T {
        visit(lock(&self.records).entry(urn.to_owned()).or_default())
    }

    pub(super) fn records(&self) -> MutexGuard<'_, BTreeMap<String, Record>> {
        lock(&self.records)
    }

    /// Whether this process has come to a resource that declares the object with this random ID.
    pub fn declares(&self, id: &str) -> bool {
        self.records().values().any(|record| record.id.as_deref() == Some(id))
    }

    /// The job with this namespace and ID, if this process has come to its resource. A dispatch names no region.
    pub fn job(&self, key: &JobKey) -> Option<DeclaredJob> {
        let records = self.records();
        let jobs = records.values().filter_map(|record| record.job.as_ref());
        let namesakes = jobs.filter(|job| (&job.key.namespace, &job.key.id) == (&key.namespace, &key.id));
        namesakes.max_by_key(|job| job.has_secret).cloned()
    }

    /// Waits until no other create with this `likeness` is under way. The turn lasts until the result is dropped.
    pub async fn take_turn(&self, likeness: &str) -> OwnedMutexGuard<()> {
        let queue = {
            let mut turns = lock(&self.turns);
            turns.retain(|_, queue| Arc::strong_count(queue) > 1);
            Arc::clone(turns.entry(likeness.to_owned()).or_default())
        };
        queue.lock_owned().await
    }
}
