//! Regions, namespaces, node pools, nodes and the scheduler.

use serde_json::{Value, json};

use super::{Caller, NOMAD, column, token};
use crate::support::{Plugin, Relay, Response, unique};

#[test]
fn regions_datacenters_and_the_scheduler() {
    let caller = Caller::new();
    assert_eq!(
        caller.call("getRegions", json!({})),
        json!({ "id": caller.address("/regions"), "regions": ["global"] })
    );

    let want = json!({ "id": "nomad-datacenters", "ignoreDownNodes": false, "datacenters": ["dc1"] });
    assert_eq!(caller.call("getDatacenters", json!({})), want);
    assert_eq!(caller.call("getDatacenters", json!({ "prefix": "eu" }))["datacenters"], json!([]));

    let want = json!({
        "id": "nomad-scheduler-policy",
        "schedulerAlgorithm": "binpack",
        "memoryOversubscriptionEnabled": false,
        "preemptionConfig": {
            "batch_scheduler_enabled": false,
            "service_scheduler_enabled": false,
            "sysbatch_scheduler_enabled": false,
            "system_scheduler_enabled": true,
        },
    });
    assert_eq!(caller.call("getSchedulerPolicy", json!({})), want);
}

#[test]
fn namespaces() {
    let (caller, older, newer) = (Caller::new(), unique("a"), unique("b"));
    let capabilities = json!({ "EnabledTaskDrivers": ["raw_exec"] });
    let namespace = json!({ "Name": older, "Description": "shop", "Meta": { "a": "1" }, "Capabilities": capabilities });
    NOMAD.put("/v1/namespace", namespace);
    NOMAD.create_namespace(&newer);

    let want = json!({
        "id": caller.address(&format!("/namespace/{older}")),
        "name": older,
        "description": "shop",
        "quota": "",
        "meta": { "a": "1" },
        "capabilities": [{ "enabledTaskDrivers": ["raw_exec"] }],
        "nodePoolConfigs": [],
        "vaultConfigs": [],
        "consulConfigs": [],
    });
    assert_eq!(caller.call("getNamespace", json!({ "name": older })), want);

    let mut listed = caller.call("getNamespaces", json!({}));
    listed["namespaces"].as_array_mut().unwrap().retain(|name| *name == older || *name == newer || name == "default");
    assert_eq!(listed, json!({ "id": caller.address("/namespaces"), "namespaces": [newer, older, "default"] }));
}

#[test]
fn node_pools() {
    let (caller, name) = (Caller::new(), unique("gpu"));
    let team = "r&d + 100%";
    NOMAD.put("/v1/node/pools", json!({ "Name": name, "Description": "fast", "Meta": { "team": team } }));
    NOMAD.put("/v1/node/pools", json!({ "Name": format!("{name}-spare") }));

    let mut want = json!({
        "name": name, "description": "fast", "meta": { "team": team }, "nodeIdentityTtl": "24h0m0s", "schedulerConfigs": [],
    });
    let listed = caller.call("getNodePools", json!({ "prefix": name }));
    assert_eq!(column(&listed["nodePools"], "name"), json!([name, format!("{name}-spare")]));
    assert!(caller.has_paged());
    let filter = format!("\"team\" in Meta and Meta.team == {team:?}");
    let listed = caller.call("getNodePools", json!({ "prefix": name, "filter": filter }));
    assert_eq!(listed["nodePools"], json!([want]));
    assert_eq!(listed["id"], crc32fast::hash(format!("{name}{filter}").as_bytes()).to_string());

    want["id"] = name.clone().into();
    assert_eq!(caller.call("getNodePool", json!({ "name": name })), want);
}

#[test]
fn nodes() {
    let caller = Caller::new();
    let id = NOMAD.list("/v1/nodes")[0]["ID"].as_str().unwrap().to_owned();
    let live = NOMAD.get(&format!("/v1/node/{id}"));

    let node = caller.call("getNode", json!({ "nodeId": id }));
    let reserved = json!([{
        "cpus": [{ "cpuShares": 100 }],
        "memories": [{ "memoryMb": 200 }],
        "disks": [{ "diskMb": 0 }],
        "networks": { "reserved_host_ports": "22" },
    }]);
    let drivers =
        json!([{ "name": "raw_exec", "detected": true, "healthy": true, "attributes": { "driver.raw_exec": "true" } }]);
    for (pointer, want) in [
        ("/id", json!(id)),
        ("/name", live["Name"].clone()),
        ("/httpAddr", live["HTTPAddr"].clone()),
        ("/nodeClass", json!("small")),
        ("/nodePool", json!("default")),
        ("/status", json!("ready")),
        ("/schedulingEligibility", json!("eligible")),
        ("/meta/rack", json!("r1")),
        ("/attributes/kernel.name", live["Attributes"]["kernel.name"].clone()),
        ("/drivers", drivers.clone()),
        ("/hostVolumes/0", json!({ "name": "certificates", "id": "", "path": "/etc", "readOnly": true })),
        ("/nodeResources/0/cpus/0/cpuShares", live["NodeResources"]["Cpu"]["CpuShares"].clone()),
        ("/nodeResources/0/cpus/0/totalCpuCores", live["NodeResources"]["Cpu"]["TotalCpuCores"].clone()),
        ("/nodeResources/0/memories", json!([{ "memoryMb": 100_000 }])),
        ("/nodeResources/0/minDynamicPort", json!(20_000)),
        ("/reservedResources", reserved.clone()),
    ] {
        assert_eq!(node.pointer(pointer), Some(&want), "{pointer}");
    }
    let loopback = json!({ "mode": "host", "device": "lo", "ip": "127.0.0.1", "cidr": "127.0.0.1/32" });
    assert!(node["nodeResources"][0]["networks"].as_array().unwrap().contains(&loopback), "{node}");

    let bare = caller.call("getNodes", json!({}));
    assert_eq!(bare["id"], crc32fast::hash(b"falsefalse").to_string());
    let listed = &bare["nodes"][0];
    assert_eq!([&listed["id"], &listed["address"], &listed["drivers"]], [&json!(id), &json!("127.0.0.1"), &drivers]);
    assert_eq!([&listed["attributes"], &listed["nodeResources"]], [&json!({}), &json!([])]);

    let full = caller.call("getNodes", json!({ "prefix": id[..3], "os": true, "resources": true }));
    assert_eq!(full["nodes"][0]["attributes"], json!({ "os.name": live["Attributes"]["os.name"] }));
    assert_eq!(full["nodes"][0]["reservedResources"], reserved);
    assert_eq!(caller.call("getNodes", json!({ "filter": "NodeClass == \"large\"" }))["nodes"], json!([]));
}

/// Several nodes, one of them down, and blocks that only Nomad Enterprise stores.
#[test]
fn what_one_community_agent_cannot_show() {
    let server = Relay::fake(|request| {
        let node = |index: u32, datacenter: &str, status: &str| json!({ "ID": index.to_string(), "CreateIndex": index, "Datacenter": datacenter, "Status": status });
        Response::ok(&match request.path.as_str() {
            "/v1/nodes" => json!([node(2, "us", "ready"), node(3, "eu", "down"), node(1, "us", "down")]),
            "/v1/node/pool/gpu" => {
                let scheduler = json!({ "SchedulerAlgorithm": "spread", "MemoryOversubscriptionEnabled": false });
                json!({ "SchedulerConfiguration": scheduler })
            }
            _ => json!({ "VaultConfiguration": { "Default": "main", "Allowed": ["a*"], "Denied": null } }),
        })
    });
    let plugin = Plugin::new(&server.address().replace("//", "//ops:hunter2@"));
    let call = |name: &str, arguments: Value| plugin.invoke(&token(name), &arguments).unwrap();

    assert_eq!(column(&call("getNodes", json!({}))["nodes"], "id"), json!(["3", "2", "1"]));
    assert_eq!(call("getDatacenters", json!({}))["datacenters"], json!(["eu", "us"]));
    assert_eq!(call("getDatacenters", json!({ "ignoreDownNodes": true }))["datacenters"], json!(["us"]));
    let want = json!([{ "schedulerAlgorithm": "spread", "memoryOversubscription": "disabled" }]);
    assert_eq!(call("getNodePool", json!({ "name": "gpu" }))["schedulerConfigs"], want);

    let namespace = call("getNamespace", json!({ "name": "shop" }));
    assert_eq!(namespace["vaultConfigs"], json!([{ "default": "main", "alloweds": ["a*"], "denieds": [] }]));
    assert_eq!(namespace["id"], format!("{}/namespace/shop", server.address()), "an ID holds no password");
}
