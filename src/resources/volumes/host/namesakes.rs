//! Keeps a Create from making an empty twin of a volume on another node.
//!
//! Nomad puts a new volume on a node that has none of that name yet. That is right for a program that declares several
//! volumes of one name. But when a resource is renamed without an alias, the engine then deletes the old volume, and the
//! data with it. What tells the two apart is whether the program still declares the volume that exists.

use std::time::Duration;

use super::{api, spec::Spec};
use crate::{
    error::{Error, Result},
    nomad::{self, WaitError},
    provider::Context,
    resources::volumes::address::Address,
};

/// Without `dependsOn`, the engine may come to the resource that declares a volume only after it has begun this Create.
const GRACE: Duration = Duration::from_secs(4);

/// The refusal of a Create that leaves the node to Nomad, if a volume that could be the one it means exists already and
/// no other resource declares it.
pub async fn refusal(cx: &Context, spec: &Spec) -> Result<Option<Error>> {
    if spec.node_id.is_some() {
        return Ok(None);
    }
    let namespace = &spec.common.namespace;
    api::require_support(cx, namespace).await?;
    let mut rivals = Vec::new();
    for id in api::namesakes(cx, spec).await?.into_iter().filter(|id| !cx.run.declares(id)) {
        let Some(live) = api::fetch(cx, Address { id: &id, namespace }).await? else { continue };
        if spec.is_placed_by(&live.spec) && (spec.node_pool.is_none() || spec.node_pool == live.spec.node_pool) {
            rivals.push(id);
        }
    }
    let undeclared = || rivals.iter().find(|id| !cx.run.declares(id));
    let all_declared = || async { Ok::<_, Error>(undeclared().is_none().then_some(())) };
    if let Err(WaitError::Cancelled) = cx.nomad.await_condition(all_declared, GRACE).await? {
        return Err(nomad::Error::Cancelled.into());
    }
    Ok(undeclared().map(|id| {
        Error::new("a volume of that name exists, and this run has not yet come to a resource that declares it").hint(format_args!(
            "if another resource declares it, put that one into `dependsOn`; if this resource was renamed, give it an \
             alias; if that volume is meant, import it as `{id}@{namespace}`; for a volume on another node, set `nodeId`"
        ))
    }))
}
