//! CSI plugins and their volumes.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    lookup::{absent, address_id, newest_first},
    shape::{named, rewrite, string_maps},
};
use crate::{
    error::{Error, Result},
    nomad::{Request, default_namespace},
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
};

const LONGEST_WAIT: Duration = Duration::from_secs(20 * 60);
const PAUSE: Duration = Duration::from_millis(500);

/// What both lists say of a plugin's health.
const HEALTH: [(&str, &str); 5] = [
    ("controller_required", "ControllerRequired"),
    ("controllers_healthy", "ControllersHealthy"),
    ("controllers_expected", "ControllersExpected"),
    ("nodes_healthy", "NodesHealthy"),
    ("nodes_expected", "NodesExpected"),
];

fn csi() -> String {
    "csi".into()
}

/// Looks up a CSI plugin, and can wait up to 20 minutes for it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetPlugin {
    /// The plugin's ID.
    plugin_id: String,
    /// Waits until the plugin exists.
    #[serde(default)]
    wait_for_registration: bool,
    /// Waits until the plugin exists, and all its expected controllers and nodes are healthy.
    #[serde(default)]
    wait_for_healthy: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plugin {
    /// The name that the plugin gives itself.
    #[schemars(extend("nomad" = "Provider"))]
    plugin_provider: String,
    /// The version that the plugin reports.
    #[schemars(extend("nomad" = "Version"))]
    plugin_provider_version: String,
    /// Whether the plugin needs a controller.
    controller_required: bool,
    /// How many controllers should run.
    controllers_expected: i64,
    /// How many controllers are healthy.
    controllers_healthy: i64,
    /// How many nodes should run the plugin.
    nodes_expected: i64,
    /// On how many nodes it is healthy.
    nodes_healthy: i64,
    /// The nodes that run the plugin, by ID.
    nodes: Vec<PluginNode>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PluginNode {
    /// The node's ID.
    name: String,
    /// Whether the plugin is healthy there.
    healthy: bool,
    /// What the node says of its health.
    #[schemars(extend("nomad" = "HealthDescription"))]
    healthy_description: String,
}

impl Function for GetPlugin {
    const TOKEN: &str = "nomad:index/getPlugin:getPlugin";
    type Output = Plugin;

    async fn call(&self, cx: &Context) -> Answer<Plugin> {
        let (id, started) = (&self.plugin_id, Instant::now());
        loop {
            let state = match self.read(cx).await? {
                Some(plugin) if plugin.is_healthy() || !self.wait_for_healthy => return found(id, plugin),
                Some(plugin) => plugin.health(),
                None if self.wait_for_registration || self.wait_for_healthy => "it is not registered".to_owned(),
                None => return Err(absent(format_args!("CSI plugin `{id}`"))),
            };
            if started.elapsed() > LONGEST_WAIT {
                return Err(Error::new(format_args!("gave up waiting for CSI plugin `{id}`: {state}"))
                    .hint("look at `nomad plugin status`, and at the job that runs the plugin"));
            }
            cx.nomad.pause(PAUSE).await?;
        }
    }
}

impl GetPlugin {
    async fn read(&self, cx: &Context) -> Result<Option<Plugin>> {
        let request = Request::get(["plugin", "csi", &self.plugin_id]).needs("plugin:read");
        let Some(mut plugin) = cx.nomad.find::<Value>(request).await? else { return Ok(None) };
        rewrite(&mut plugin, "Nodes", named);
        Ok(Some(from_nomad(&plugin)?))
    }
}

impl Plugin {
    fn is_healthy(&self) -> bool {
        self.controllers_healthy >= self.controllers_expected && self.nodes_healthy >= self.nodes_expected
    }

    fn health(&self) -> String {
        let Self { controllers_healthy, controllers_expected, nodes_healthy, nodes_expected, .. } = self;
        format!(
            "{controllers_healthy} of {controllers_expected} controllers and {nodes_healthy} of {nodes_expected} nodes \
             are healthy"
        )
    }
}

/// Lists the CSI plugins.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetPlugins {
    /// Has no effect: the list is always of `csi` plugins.
    #[serde(default = "csi")]
    r#type: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Plugins {
    /// The plugins, newest first, each with the keys `id`, `provider`, `controller_required`, `controllers_healthy`,
    /// `controllers_expected`, `nodes_healthy` and `nodes_expected`.
    plugins: Vec<BTreeMap<String, String>>,
}

impl Function for GetPlugins {
    const TOKEN: &str = "nomad:index/getPlugins:getPlugins";
    type Output = Plugins;

    async fn call(&self, cx: &Context) -> Answer<Plugins> {
        let listed = newest_first(cx, Request::get(["plugins"]).query("type", "csi").needs("plugin:list")).await?;
        let fields = [[("id", "ID"), ("provider", "Provider")].as_slice(), &HEALTH].concat();
        found(address_id(cx, "/v1/plugins"), Plugins { plugins: string_maps(&listed, &fields) })
    }
}

/// Lists CSI volumes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetVolumes {
    /// The namespace to look in, or `*` for all.
    #[serde(default = "default_namespace")]
    namespace: String,
    /// Keeps the volumes that are in use on this node.
    node_id: Option<String>,
    /// Keeps the volumes of this plugin.
    plugin_id: Option<String>,
    /// Has no effect: the list is always of `csi` volumes.
    #[serde(default = "csi")]
    r#type: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Volumes {
    /// The volumes, newest first, each with the keys `id`, `namespace`, `name`, `external_id`, `access_mode`,
    /// `attachement_mode` (spelt so), `schedulable`, `plugin_id`, `plugin_provider`, `controller_required`,
    /// `controllers_healthy`, `controllers_expected`, `nodes_healthy` and `nodes_expected`.
    volumes: Vec<BTreeMap<String, String>>,
}

impl Function for GetVolumes {
    const TOKEN: &str = "nomad:index/getVolumes:getVolumes";
    type Output = Volumes;

    async fn call(&self, cx: &Context) -> Answer<Volumes> {
        const VOLUME: [(&str, &str); 9] = [
            ("id", "ID"),
            ("namespace", "Namespace"),
            ("name", "Name"),
            ("external_id", "ExternalID"),
            ("access_mode", "AccessMode"),
            ("attachement_mode", "AttachmentMode"),
            ("schedulable", "Schedulable"),
            ("plugin_id", "PluginID"),
            ("plugin_provider", "Provider"),
        ];
        let request = Request::get(["volumes"])
            .query("type", "csi")
            .namespace(&self.namespace)
            .query_opt("node_id", self.node_id.as_deref())
            .query_opt("plugin_id", self.plugin_id.as_deref())
            .needs("csi-list-volume");
        let volumes = string_maps(&newest_first(cx, request).await?, &[VOLUME.as_slice(), &HEALTH].concat());
        found(address_id(cx, "/v1/volumes"), Volumes { volumes })
    }
}
