//! The jobs that this preview would write, for a `JobDispatch` to check its arguments against.
//!
//! The live job can't serve for that: the run that dispatches a job with a new `meta` key is often the one that teaches
//! the job to accept it.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use crate::{
    nomad::{Job, JobKey},
    provider::Context,
};

#[derive(Clone)]
pub enum Previewed {
    /// Only the job's `parameterized` block is kept.
    Known(Job),
    /// The job will be written, and what it will be is not known yet.
    Unknown,
}

/// By namespace and ID. A dispatch names no region.
#[derive(Default)]
struct Jobs(Mutex<HashMap<(String, String), Previewed>>);

pub fn record(cx: &Context, key: &JobKey, job: Option<&Job>) {
    let block = |job: &Job| job.0.get_key_value("ParameterizedJob").map(|(name, block)| (name.clone(), block.clone()));
    let previewed = job.map_or(Previewed::Unknown, |job| Previewed::Known(Job(block(job).into_iter().collect())));
    let jobs = cx.nomad.cache::<Jobs>();
    jobs.0.lock().unwrap_or_else(PoisonError::into_inner).insert((key.namespace.clone(), key.id.clone()), previewed);
}

pub fn find(cx: &Context, key: &JobKey) -> Option<Previewed> {
    let jobs = cx.nomad.cache::<Jobs>();
    jobs.0.lock().unwrap_or_else(PoisonError::into_inner).get(&(key.namespace.clone(), key.id.clone())).cloned()
}
