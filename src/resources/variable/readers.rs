//! Warns of the tasks that Nomad restarts or signals when a variable is written.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::Variable;
use crate::{
    job::templates::Templates,
    nomad::{JobKey, JobStatus},
    property::show,
    provider::Context,
};

/// How many jobs of a namespace are read, and how many at a time.
const MOST_JOBS: usize = 200;
const AT_ONCE: usize = 8;

/// `change` is what happens to the variable, such as "writing".
pub async fn warn(cx: &Context, variable: &Variable, change: &str) {
    let templates = templates(cx, &variable.namespace).await;
    let readers = templates.readers_of(variable.bare_path());
    if !readers.is_empty() {
        let head = format!(
            "{change} this variable acts on the tasks whose `template` reads it, all at once and outside any deployment:"
        );
        cx.warn(format_args!(
            "{}\n\nhint: to roll a change out through a job's `update` block, set `change_mode = \"noop\"` and put the \
             variable's `modifyIndex` into the job's `restartTriggers`",
            show::message(&head, readers)
        ));
    }
    if templates.left_out > 0 {
        cx.warn_once(format_args!(
            "only {MOST_JOBS} jobs of namespace `{}` were searched for templates that read a changed variable, so \
             tasks of the other {} may restart too",
            variable.namespace, templates.left_out
        ));
    }
}

/// Read once in a run. This serves only a warning, so a job that can't be read is passed over.
async fn templates(cx: &Context, namespace: &str) -> Arc<Templates> {
    let mut namespaces = cx.run.templates.lock().await;
    if let Some(templates) = namespaces.get(namespace) {
        return Arc::clone(templates);
    }
    let mut listed = cx.nomad.jobs_or_nothing(namespace).await;
    listed.retain(|job| !job.stop && job.status != JobStatus::Dead);
    // One parent may have more children than the limit.
    listed.sort_by_key(|job| !job.parent_id.is_empty());
    let mut templates = Templates::default();
    templates.left_out = listed.len().saturating_sub(MOST_JOBS);
    let key = |id| JobKey { region: None, namespace: namespace.to_owned(), id };
    let keys: Vec<JobKey> = listed.into_iter().take(MOST_JOBS).map(|job| key(job.id)).collect();
    let nomad = cx.nomad.brief();
    let read = |key: JobKey| {
        let nomad = nomad.clone();
        async move { nomad.job(&key).await }
    };
    let mut jobs = stream::iter(keys).map(read).buffer_unordered(AT_ONCE);
    while let Some(job) = jobs.next().await {
        job.iter().flatten().for_each(|job| templates.add(job));
    }
    Arc::clone(namespaces.entry(namespace.to_owned()).or_insert(Arc::new(templates)))
}
