//! A job as typed data: the input `spec`.

mod corpus;
mod deployed;
mod drivers;
mod languages;
mod secrets;
mod strings;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Agent, Relay, Response, data};

/// A server with no client and no scheduler, so that any job may be registered. A stub stands in for its Consul.
fn server() -> &'static Agent {
    static CONSUL: LazyLock<Relay> = LazyLock::new(|| Relay::fake(|_| Response::new(200, "true")));
    static SERVER: LazyLock<Agent> = LazyLock::new(|| {
        let consul = format!("consul {{\n  address = {:?}\n}}", CONSUL.address());
        let nomad = Agent::builder().config("server {\n  num_schedulers = 0\n}").config(&consul).start();
        data::prepare(&nomad);
        nomad
    });
    &SERVER
}

fn spec(id: &str) -> Value {
    let app = json!({
        "driver": "docker",
        "config": { "image": "app:1", "args": ["serve", "-v"] },
        "killTimeout": "20s",
        "resources": { "memory": 64 },
        "env": { "PORT": "${NOMAD_PORT_http}" },
    });
    json!({ "id": id, "type": "service", "groups": { "web": { "count": 3, "tasks": { "app": app } } } })
}

/// The inputs of a job whose spec has these values, each at a path below `groups.web`.
fn inputs(id: &str, edits: &[(&str, Value)]) -> Value {
    let mut spec = spec(id);
    for (path, value) in edits {
        *path.split('.').fold(&mut spec["groups"]["web"], |at, step| &mut at[step]) = value.clone();
    }
    json!({ "spec": spec })
}

fn task(job: &Value) -> &Value {
    &job["TaskGroups"][0]["Tasks"][0]
}
