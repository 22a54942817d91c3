//! A live job as a program would write it.

use serde_json::{Value, json};

use super::compare::{alike, diff};
use super::desired::{as_job, likeness, stored_form};
use super::graft::graft;
use super::place::Patterns;
use super::restart::RESTART_KEY;
use crate::job::model::normal::{normalize, remove_injected_proxies};
use crate::job::model::schema::{JOB, prune};
use crate::job::model::tree::Tree;
use crate::{job::model::defaults, nomad::Job};

/// A zero that is put back can alter the defaults of others: a job's reach its groups, and a group's its tasks.
const PASSES: usize = 3;

/// The job as API JSON, without empty fields and without what the server adds. It registers as the same job.
///
/// Identities that come from the server's configuration stay in, since nothing tells them from declared ones.
pub fn importable(live: &Job) -> Job {
    let mut live = stored_form(live);
    live.block_mut("Meta").into_iter().for_each(|meta| drop(meta.unset(RESTART_KEY)));
    let mut job = live.clone();
    prune(&mut job, JOB);
    keep_update_out_of_groups(&mut job);
    // A zero has to be stated where the default is something else.
    for _ in 0..PASSES {
        let mut form = job.clone();
        defaults::fill(&mut form, None);
        normalize(&mut form);
        let lost = diff(&live, &form, &Patterns::default());
        if lost.is_empty() {
            break;
        }
        graft(&mut job, &form, &lost);
    }
    // Last, because a proxy inherits the zeros of its group.
    for group in job.items_mut("TaskGroups") {
        remove_injected_proxies(group, |with, without| alike(&alone(with, &live), &alone(without, &live), JOB));
    }
    as_job(job)
}

/// Like [`importable`], for use on the cluster that has the job. Before Nomad 1.10 every group got a `consul` block.
pub fn importable_on_same_cluster(live: &Job) -> Job {
    let mut job = Value::Object(importable(live).0);
    if defaults::predates_1_10(&likeness(live)) {
        for group in job.items_mut("TaskGroups") {
            group.unset_if("Consul", json!({ "Cluster": "default" }));
        }
    }
    as_job(job)
}

/// A system job from before Nomad 1.11 may have no update strategy. Only a block of zeros says so to every version:
/// any other is filled with defaults and copied into the groups.
fn keep_update_out_of_groups(job: &mut Value) {
    if job.text("Type") == "system" && !job.has("Update") && job.items("TaskGroups").iter().any(|it| !it.has("Update"))
    {
        job.set("Update", defaults::no_update());
    }
}

/// The normal form of a job that holds only this group.
fn alone(group: &Value, job: &Value) -> Value {
    let mut alone = json!({"Name": job.at("Name"), "TaskGroups": [group]});
    defaults::fill(&mut alone, None);
    normalize(&mut alone);
    alone
}
