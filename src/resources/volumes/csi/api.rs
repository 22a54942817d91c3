//! The requests that read, write and delete a CSI volume.

use serde::Deserialize;
use serde_json::json;

use super::spec::{Live, Spec};
use crate::{
    error::Result,
    nomad::{self, Request},
    property::Object,
    provider::{Context, operations::remove_once_idle},
    resources::volumes::{address::Address, wait::wait_for},
};

const WRITE: &str = "csi-write-volume";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Plugin {
    controller_required: bool,
    controllers_healthy: u64,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "Namespace")]
    namespace: String,
    #[serde(rename = "PluginID")]
    plugin_id: String,
    #[serde(rename = "ExternalID")]
    external_id: String,
}

pub async fn fetch(cx: &Context, at: Address<'_>) -> Result<Option<Live>> {
    let request = Request::get(["volume", "csi", at.id]).namespace(at.namespace).needs("csi-read-volume");
    cx.nomad.find(request).await?.map(Live::parse).transpose()
}

/// Creates or registers a volume, or updates the one that has its ID.
///
/// A repeat after a lost reply makes no second volume: Nomad goes by the ID, and a plugin by the name.
pub async fn put(cx: &Context, spec: &Spec, document: Object, creates: bool) -> Result<()> {
    wait_for_plugin(cx, &spec.common.plugin_id, creates).await?;
    let Address { id, namespace } = spec.address();
    let path = ["volume", "csi", id].into_iter().chain(creates.then_some("create"));
    cx.nomad
        .send(Request::put(path, &json!({ "Volumes": [document] })).namespace(namespace).needs(WRITE).slow())
        .await?;
    Ok(())
}

/// The plugin is often a job of the same stack, which takes a while to come up.
async fn wait_for_plugin(cx: &Context, id: &str, needs_controller: bool) -> Result<()> {
    let goal = format!("CSI plugin `{id}` to be healthy");
    let hint = "check `pluginId` against `nomad plugin status`, and the plugin's controller job";
    let is_ready = |it: Plugin| it.controllers_healthy > 0 || !(needs_controller || it.controller_required);
    let request = Request::get(["plugin", "csi", id]).needs("plugin { policy = \"read\" }");
    let check = || async { Ok(cx.nomad.find(request.clone()).await?.is_some_and(is_ready).then_some(())) };
    wait_for(cx, &goal, hint, check).await
}

/// Takes the volume out of Nomad and leaves its storage. `force` overrides only the claims of stopped allocations.
pub async fn deregister(cx: &Context, at: Address<'_>) -> Result<()> {
    let request = Request::delete(["volume", "csi", at.id]).namespace(at.namespace).query("force", true);
    remove_once_idle(cx, request.needs(WRITE)).await
}

/// Deletes the volume and its storage.
pub async fn destroy(cx: &Context, stored: &Spec, live: Live) -> Result<()> {
    let at = stored.address();
    // Nomad has the plugin delete the storage first, and only then finds that the volume is in use.
    let hint = "nothing was deleted; stop the jobs that `nomad volume status` lists for it";
    let check = || async { Ok(Some(fetch(cx, at).await?).filter(|live| !live.as_ref().is_some_and(Live::is_claimed))) };
    let idle = if live.is_claimed() {
        wait_for(cx, "its allocations to let go of it", hint, check).await?
    } else {
        Some(live)
    };
    let Some(live) = idle else { return Ok(()) };

    if let Some(Listed { id, namespace, .. }) = sharer(cx, &live).await? {
        cx.warn(format_args!("its storage stays, because volume `{id}` in namespace `{namespace}` has it too"));
        return deregister(cx, at).await;
    }
    let mut request = Request::delete(["volume", "csi", at.id, "delete"]).namespace(at.namespace).needs(WRITE).slow();
    if let Some(secrets) = secrets_header(stored) {
        request = request.secret_header("x-nomad-csi-secrets", secrets);
    }
    remove_once_idle(cx, request).await
}

/// Another volume on the same storage. A plugin gives one storage for one name, so a volume that was made under a new
/// ID and the old name is one.
async fn sharer(cx: &Context, live: &Live) -> Result<Option<Listed>> {
    let Live { spec, .. } = live;
    // With the parameter `plugin_id`, Nomad takes `*` for the name of a namespace.
    let request = Request::get(["volumes"]).query("type", "csi").namespace("*");
    let all: Vec<Listed> = match cx.nomad.list(request).await {
        Err(nomad::Error::Forbidden { .. }) => Vec::new(),
        listed => listed?,
    };
    let is_other = |it: &Listed| spec.address() != Address { id: &it.id, namespace: &it.namespace };
    let is_on_storage = |it: &Listed| it.plugin_id == spec.common.plugin_id && it.external_id == spec.external_id;
    Ok(all.into_iter().find(|it| is_on_storage(it) && is_other(it)))
}

/// The header has no escapes. For a secret that it can't carry, Nomad uses the copy that it keeps with the volume.
fn secrets_header(spec: &Spec) -> Option<String> {
    let fits = |text: &str| text.trim() == text && text.chars().all(|it| matches!(it, ' '..='~') && it != ',');
    let secrets =
        spec.common.secrets.iter().flatten().filter(|(key, value)| fits(key) && !key.contains('=') && fits(value));
    let pairs: Vec<_> = secrets.map(|(key, value)| format!("{key}={value}")).collect();
    (!pairs.is_empty()).then(|| pairs.join(","))
}
