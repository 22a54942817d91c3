//! Finds the claims on a host volume that Nomad overlooks.
//!
//! With `per_alloc`, allocation 0 of a group that asks for `data` gets the volume `data[0]`. Nomad 1.11 compares only
//! the names when it checks whether a volume is in use, so it would delete that one under its task.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::spec::Spec;
use crate::{
    nomad::{Allocation, Error, Request},
    provider::Context,
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct WithJob {
    /// The version that the allocation runs, which may be older than the live job.
    job: Job,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Job {
    task_groups: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Group {
    name: String,
    volumes: Option<BTreeMap<String, Claim>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Claim {
    #[serde(rename = "Type")]
    kind: String,
    source: String,
    per_alloc: bool,
}

/// Fails with [`Error::InUse`] while an allocation that has not ended claims the volume with `per_alloc`.
pub async fn refuse_if_claimed_per_alloc(cx: &Context, volume: &Spec) -> Result<(), Error> {
    let (Some((source, index)), Some(node)) = (split_index(&volume.common.name), &volume.node_id) else {
        return Ok(());
    };
    let get = |request: Request| request.namespace(&volume.common.namespace).needs("read-job");
    let list = Request::get(["allocations"]).query("task_states", false).query("filter", format!("NodeID == {node:?}"));
    for listed in cx.nomad.list::<Allocation>(get(list)).await? {
        let has_the_index = split_index(&listed.name).is_some_and(|(_, other)| other == index);
        if listed.has_ended() || listed.node_id != *node || !has_the_index {
            continue;
        }
        let Some(WithJob { job }) = cx.nomad.find(get(Request::get(["allocation", &listed.id]))).await? else {
            continue;
        };
        let group = job.task_groups.into_iter().filter(|group| group.name == listed.task_group);
        let mut claims = group.flat_map(|group| group.volumes.unwrap_or_default().into_values());
        if claims.any(|claim| claim.per_alloc && claim.kind != "csi" && claim.source == source) {
            return Err(Error::InUse(format!("it is in use by allocation `{}`, through `per_alloc`", listed.name)));
        }
    }
    Ok(())
}

/// `data[0]` gives `data` and 0.
fn split_index(name: &str) -> Option<(&str, u64)> {
    let (stem, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((stem, index.parse().ok()?))
}
