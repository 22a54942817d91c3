//! Client nodes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    lookup::{IdPrefix, checksum_id, existing, newest_first, require_uuid},
    shape::{each, named, rewrite},
};
use crate::{
    job::model::tree::Tree,
    nomad::Request,
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
};

/// Looks up a client node.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetNode {
    /// The node's full ID.
    node_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    /// The host and port of the node's HTTP API.
    http_addr: String,
    /// The node's labels.
    meta: BTreeMap<String, String>,
    /// The node's host volumes, by name.
    host_volumes: Vec<HostVolume>,
    #[serde(flatten)]
    details: Details,
}

impl Function for GetNode {
    const TOKEN: &str = "nomad:index/getNode:getNode";
    type Output = Node;

    async fn call(&self, cx: &Context) -> Answer<Node> {
        let id = &self.node_id;
        require_uuid("nodeId", id)?;
        let mut node = existing(cx, Request::get(["node", id]).needs("node:read"), format!("node `{id}`")).await?;
        reshape(&mut node);
        found(id, from_nomad(&node)?)
    }
}

/// Lists client nodes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNodes {
    /// Keeps the nodes whose ID starts with this.
    prefix: Option<String>,
    /// Keeps the nodes that match this expression in Nomad's filter language, such as `Status == "ready"`.
    filter: Option<String>,
    /// Fills each node's `attributes` with the name of its operating system.
    #[serde(default)]
    os: bool,
    /// Fills each node's `nodeResources` and `reservedResources`.
    #[serde(default)]
    resources: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Nodes {
    /// The nodes, newest first.
    nodes: Vec<ListedNode>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ListedNode {
    /// The node's ID.
    id: String,
    /// The node's host.
    address: String,
    /// The version of Nomad that it runs.
    version: String,
    #[serde(flatten)]
    details: Details,
}

impl Function for GetNodes {
    const TOKEN: &str = "nomad:index/getNodes:getNodes";
    type Output = Nodes;

    async fn call(&self, cx: &Context) -> Answer<Nodes> {
        let prefix = IdPrefix::new(self.prefix.as_deref())?;
        let (os, resources) = (self.os.to_string(), self.resources.to_string());
        let request = Request::get(["nodes"])
            .query_opt("filter", self.filter.as_deref())
            .query("os", &os)
            .query("resources", &resources)
            .needs("node:read");
        let mut listed = newest_first(cx, prefix.narrow(request)).await?;
        prefix.retain(&mut listed, "ID");
        listed.iter_mut().for_each(reshape);
        let id = checksum_id(&[self.prefix.as_deref(), self.filter.as_deref(), Some(&os), Some(&resources)]);
        found(id, Nodes { nodes: each(listed)? })
    }
}

fn reshape(node: &mut Value) {
    rewrite(node, "Drivers", named);
    rewrite(node, "HostVolumes", named);
    for device in node.pointer_mut("/NodeResources/Devices").and_then(Value::as_array_mut).into_iter().flatten() {
        rewrite(device, "Instances", |instances| instances.as_array().map_or(0, Vec::len).into());
    }
    if let Some(reserved) = node.get_mut("ReservedResources") {
        rewrite(reserved, "Networks", |ports| json!({ "reserved_host_ports": ports.text("ReservedHostPorts") }));
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Details {
    /// The node's name.
    name: String,
    /// The node's datacenter.
    datacenter: String,
    /// The node's class.
    node_class: String,
    /// The node's pool.
    node_pool: String,
    /// `initializing`, `ready`, `down` or `disconnected`.
    status: String,
    /// What Nomad adds to the status.
    status_description: String,
    /// `eligible` or `ineligible` for new allocations.
    scheduling_eligibility: String,
    /// Whether the node is being drained.
    drain: bool,
    /// What the node has found out about itself.
    attributes: BTreeMap<String, String>,
    /// The node's task drivers, by name.
    drivers: Vec<Driver>,
    /// All that the node has. At most one element.
    node_resources: Vec<Resources>,
    /// What of that is kept from tasks. At most one element.
    reserved_resources: Vec<Reserved>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Driver {
    /// The driver's name.
    name: String,
    /// Whether the node has it.
    detected: bool,
    /// Whether it works.
    healthy: bool,
    /// What it has found out about the node.
    attributes: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HostVolume {
    /// The volume's name.
    name: String,
    /// The ID of a dynamic host volume. Empty for one from the agent's configuration.
    id: String,
    /// Where it is on the node.
    path: String,
    /// Whether tasks may only read it.
    read_only: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resources {
    /// The processors, as one element.
    #[schemars(extend("nomad" = "Cpu", "typeName" = "Cpus"))]
    cpus: Vec<Cpu>,
    /// The memory, as one element.
    #[schemars(extend("nomad" = "Memory"))]
    memories: Vec<Memory>,
    /// The disk space, as one element.
    #[schemars(extend("nomad" = "Disk"))]
    disks: Vec<Disk>,
    /// The networks.
    networks: Vec<Network>,
    /// Devices such as GPUs, by model.
    devices: Vec<Device>,
    /// The lowest port that Nomad picks for a task.
    min_dynamic_port: i64,
    /// The highest port that Nomad picks for a task.
    max_dynamic_port: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Reserved {
    /// The processor time, as one element.
    #[schemars(extend("nomad" = "Cpu", "typeName" = "Cpus"))]
    cpus: Vec<Shares>,
    /// The memory, as one element.
    #[schemars(extend("nomad" = "Memory"))]
    memories: Vec<Memory>,
    /// The disk space, as one element.
    #[schemars(extend("nomad" = "Disk"))]
    disks: Vec<Disk>,
    /// The ports, under the key `reserved_host_ports`.
    networks: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Cpu {
    #[serde(flatten)]
    shares: Shares,
    /// The number of cores.
    total_cpu_cores: i64,
    /// The cores that a task can have to itself.
    reservable_cpu_cores: Vec<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Shares {
    /// Processor time in MHz.
    cpu_shares: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Memory {
    /// Memory in MiB.
    memory_mb: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Disk {
    /// Disk space in MiB.
    disk_mb: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Network {
    /// The network mode, such as `host` or `bridge`.
    mode: String,
    /// The interface.
    device: String,
    /// The node's address in it.
    ip: String,
    /// The range of addresses.
    cidr: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Device {
    /// The device's maker.
    vendor: String,
    /// The kind of device, such as `gpu`.
    r#type: String,
    /// The model.
    name: String,
    /// How many the node has.
    #[schemars(extend("nomad" = "Instances"))]
    count: i64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_counted_by_its_instances() {
        let gpu = json!({ "Vendor": "acme", "Type": "gpu", "Name": "g1", "Instances": [{ "ID": "a" }, { "ID": "b" }] });
        let mut node = json!({ "NodeResources": { "Devices": [gpu] } });
        reshape(&mut node);
        let node = json!(from_nomad::<Node>(&node).unwrap());
        let want = json!([{ "vendor": "acme", "type": "gpu", "name": "g1", "count": 2 }]);
        assert_eq!(node["nodeResources"][0]["devices"], want);
    }
}
