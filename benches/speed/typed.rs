//! A stack of 1,000 typed jobs through the real engine, on the plugin and on the floor.

use serde_json::{Value, json};

use crate::{
    stack::Deployed,
    support::{JOB, resource},
};

pub fn run() {
    let what = "1,000 typed jobs";
    Deployed::measuring_creation(what, 1, |id| resource(JOB, json!({ "spec": spec(id) }))).measure_no_op(what);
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
