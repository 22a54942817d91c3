//! A stack of 1,000 typed jobs through the real engine, on the plugin and on the floor.

use serde_json::{Value, json};

use crate::{
    measure::{distant, quiet_server, row},
    stack::{PREVIEW, deploy, side_by_side},
    support::{JOB, resource},
};

pub fn run() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    let stack = deploy(&relay, |id| resource(JOB, json!({ "spec": spec(id) })));
    let still = side_by_side(&stack, &relay, PREVIEW);
    let ratio = still.plugin / still.floor;
    let measured =
        format!("{ratio:.2}× ({:.2} s against {:.2} s), {} requests", still.plugin, still.floor, still.requests);
    row("No-op preview, 1,000 typed jobs", "at most 1.15× the floor", &measured, ratio <= 1.15);
}

/// The job that the other parts give as HCL.
fn spec(id: &str) -> Value {
    let check = json!({ "type": "http", "path": "/health", "interval": "10s", "timeout": "2s" });
    let app = json!({
        "driver": "docker",
        "config": { "image": "shop/web:1", "ports": ["http"] },
        "env": { "LOG_LEVEL": "info" },
        "resources": { "cpu": 100, "memory": 128 },
    });
    let web = json!({
        "count": 2,
        "scaling": { "min": 1, "max": 10 },
        "networks": [{ "ports": { "http": { "to": 8080 } } }],
        "services": [{ "provider": "nomad", "port": "http", "checks": [check] }],
        "tasks": { "app": app },
    });
    json!({ "id": id, "meta": { "owner": "storefront" }, "groups": { "web": web } })
}
