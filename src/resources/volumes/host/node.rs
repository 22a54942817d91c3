//! A volume whose node is down, or has left the cluster.
//!
//! Only the node can delete a volume's data. Nomad refuses a delete in the same words whether the node is down or gone.

use serde::{Deserialize, de::IgnoredAny};

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    provider::Context,
    sync::lock,
};

const NOUN: &str = "node";

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "ID")]
    id: String,
}

async fn exists(cx: &Context, node: &str) -> Result<bool, nomad::Error> {
    Ok(cx.nomad.find::<IgnoredAny>(Request::get(["node", node]).needs("node:read")).await?.is_some())
}

/// One list serves all volumes of a run. A token that may not read nodes gets no warning.
pub async fn warn_if_gone(cx: &Context, node: &str) {
    let list = async || {
        let listed = cx.nomad.list_or_nothing::<Listed>(Request::get(["nodes"])).await;
        listed.into_iter().map(|node| node.id).collect()
    };
    if cx.run.nodes.get_or_init(list).await.contains(node) || lock(&cx.run.forbidden).contains(NOUN) {
        return;
    }
    match exists(cx, node).await {
        Ok(false) => cx.warn(format_args!(
            "the volume's node `{node}` is gone from the cluster, so no job can use the volume\n\n\
             hint: bring the node back, or remove this resource, which makes Nomad forget the volume"
        )),
        Err(nomad::Error::Forbidden { .. }) => _ = lock(&cx.run.forbidden).insert(NOUN),
        _ => {}
    }
}

/// Sends a volume's delete, and forces it only if its node is gone. One that is down may come back, and would then keep
/// the data and the volume's name for good.
pub async fn delete_from(cx: &Context, node: &str, request: Request) -> Result<()> {
    match cx.nomad.remove(request.clone()).await {
        Err(error) if error.to_string().contains("without force=true") => {}
        outcome => return Ok(outcome?),
    }
    let unreachable = || Error::new(format_args!("Nomad can't reach its node `{node}`"));
    match exists(cx, node).await {
        Ok(false) => cx.nomad.remove(request.query("force", true)).await?,
        Ok(true) => {
            return Err(unreachable().hint(format_args!(
                "run again once the node is up; if it will never be, first run `nomad operator api -X POST \
                 /v1/node/{node}/purge`"
            )));
        }
        Err(nomad::Error::Forbidden { .. }) => {
            return Err(unreachable()
                .hint("run again once the node is up; if it is gone, use a token with `node:read`, which can tell"));
        }
        Err(error) => return Err(error.into()),
    }
    cx.warn(format_args!("its node `{node}` is gone, so Nomad has forgotten the volume, and its data was not deleted"));
    Ok(())
}
