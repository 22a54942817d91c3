//! The jobs of this run that hold a secret, for the resources that wait on them.
//!
//! A task's events and logs may quote its job. A `JobDispatch` or a `DeploymentPromotion` can't tell from its own inputs
//! that they must be withheld, since the ID of a job with one secret field is no secret.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
};

use crate::{nomad::JobKey, provider::Context};

/// By namespace and ID.
#[derive(Default)]
struct Jobs(Mutex<HashSet<(String, String)>>);

pub fn record(cx: &Context, key: &JobKey) {
    let jobs = cx.nomad.cache::<Jobs>();
    jobs.0.lock().unwrap_or_else(PoisonError::into_inner).insert((key.namespace.clone(), key.id.clone()));
}

pub fn contains(cx: &Context, key: &JobKey) -> bool {
    let jobs = cx.nomad.cache::<Jobs>();
    jobs.0.lock().unwrap_or_else(PoisonError::into_inner).contains(&(key.namespace.clone(), key.id.clone()))
}
