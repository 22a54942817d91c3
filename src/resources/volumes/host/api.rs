//! The requests that read, write and delete a dynamic host volume.

use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    claims, node,
    spec::{Live, Spec},
};
use crate::{
    error::Result,
    nomad::{self, Request},
    property::Object,
    provider::{
        Context,
        operations::{create_once, once_idle},
    },
    resources::volumes::{address::Address, fixed, wait::wait_for},
    sync::lock,
};

const SINCE: &str = "1.10";
const READ: &str = "host-volume-read";
const NO_VOLUME: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "Name")]
    name: String,
    #[serde(rename = "NodeID")]
    node_id: String,
}

pub async fn fetch(cx: &Context, at: Address<'_>) -> Result<Option<Live>> {
    let request = Request::get(["volume", "host", at.id]).namespace(at.namespace).needs(READ).since(SINCE);
    cx.nomad.find::<Value>(request).await?.as_ref().map(Live::parse).transpose()
}

/// An older server has the route that lists volumes, and answers it with nothing. This one it doesn't have.
pub async fn require_support(cx: &Context, namespace: &str) -> Result<()> {
    fetch(cx, Address { id: NO_VOLUME, namespace }).await.map(drop)
}

/// Creates or registers a volume, and returns its ID.
pub async fn add(cx: &Context, spec: &Spec, document: Object, creates: bool) -> Result<String> {
    let (name, namespace) = (&spec.common.name, &spec.common.namespace);
    require_support(cx, namespace).await?;

    let request = write_request(namespace, document, creates);
    let error =
        match create_once(cx, request, "/Volume/ID", &format!("host volume {name}"), || namesakes(cx, spec)).await {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };
    // A run that was killed, or a resource that was renamed, leaves a volume in the way.
    Err(match namesakes(cx, spec).await.unwrap_or_default().first() {
        Some(id) if error.nomad().is_some_and(|cause| cause.hint().is_none()) => error.hint(format_args!(
            "a node can have only one volume of a name; if the one that exists is meant, import it as `{id}@{namespace}`"
        )),
        _ => error,
    })
}

pub async fn update(cx: &Context, at: Address<'_>, mut document: Object, creates: bool) -> Result<()> {
    document.insert("ID".into(), at.id.into());
    cx.nomad.send(write_request(at.namespace, document, creates)).await?;
    Ok(())
}

fn write_request(namespace: &str, document: Object, creates: bool) -> Request {
    let (verb, right) = if creates { ("create", "host-volume-create") } else { ("register", "host-volume-register") };
    let request = Request::put(["volume", "host", verb], &json!({ "Volume": document }));
    request.namespace(namespace).needs(right).since(SINCE).slow()
}

/// The volumes that a request for `spec` could have made.
pub async fn namesakes(cx: &Context, spec: &Spec) -> Result<Vec<String>, nomad::Error> {
    let request = Request::get(["volumes"]).query("type", "host").query("prefix", &spec.common.name);
    let all: Vec<Listed> = cx.nomad.list(request.namespace(&spec.common.namespace).needs(READ)).await?;
    let is_on_node = |it: &Listed| spec.node_id.as_ref().is_none_or(|node| *node == it.node_id);
    Ok(all.into_iter().filter(|it| it.name == spec.common.name && is_on_node(it)).map(|it| it.id).collect())
}

/// Leaves the last that was seen of the volume in `seen`, whatever the outcome.
pub async fn wait_until_ready(cx: &Context, at: Address<'_>, seen: &mut Live) -> Result<()> {
    let hint = "check its node with `nomad node status`, then run again";
    let seen = Mutex::new(seen);
    let check = || async {
        let live = fetch(cx, at).await?.ok_or_else(fixed::gone)?;
        let is_ready = live.usage.state == "ready";
        **lock(&seen) = live;
        Ok(is_ready.then_some(()))
    };
    wait_for(cx, "its node to report the volume", hint, check).await
}

/// Has the plugin that made the volume, if one did, delete its data.
pub async fn delete(cx: &Context, at: Address<'_>, volume: &Spec) -> Result<()> {
    let request = Request::delete(["volume", "host", at.id]).namespace(at.namespace);
    let request = request.needs("host-volume-delete").since(SINCE).slow();
    once_idle(cx, || async {
        claims::refuse_if_claimed_per_alloc(cx, volume).await?;
        node::delete_from(cx, volume.node_id.as_deref().unwrap_or_default(), request.clone()).await
    })
    .await
}
