//! The functions, against an agent with ACLs and a client.
//!
//! Every call goes through a relay that asks Nomad for pages of one item, and every result is held against the schema.

mod access;
mod cluster;
mod jobs;
mod programs;
mod storage;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Agent, Plugin, Relay, Reply, secret};

/// An agent with ACLs and a client.
pub static NOMAD: LazyLock<Agent> = LazyLock::new(|| {
    let client = r#"
        client {
          node_class = "small"
          meta {
            rack = "r1"
          }
          reserved {
            cpu            = 100
            memory         = 200
            reserved_ports = "22"
          }
          host_volume "certificates" {
            path      = "/etc"
            read_only = true
          }
        }
        limits {
          http_max_conns_per_client = 0
        }"#;
    Agent::builder().acl().client().config(client).start()
});

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(&pulumi_resource_nomad::package::catalog().schema()).unwrap());

/// A plugin with the management token.
struct Caller {
    plugin: Plugin,
    relay: Relay,
}

impl Caller {
    fn new() -> Self {
        Self::with(NOMAD.token().unwrap(), &[])
    }

    fn with(token: &str, env: &[(&str, &str)]) -> Self {
        let relay = Relay::to(NOMAD.address());
        relay.on(|call| {
            call.request.query += "&per_page=1";
            Reply::Pass
        });
        let plugin = Plugin::prepared(&json!({ "address": relay.address(), "secretId": token }), |command| {
            command.envs(env.iter().copied());
        });
        Self { plugin, relay }
    }

    #[track_caller]
    fn call(&self, name: &str, arguments: Value) -> Value {
        let result = self.plugin.invoke(&token(name), &arguments).unwrap();
        if result != json!({}) {
            assert_conforms(&result, &SCHEMA["functions"][token(name)]["outputs"], name);
        }
        result
    }

    /// The message of a call that must fail.
    #[track_caller]
    fn refusal(&self, name: &str, arguments: Value) -> String {
        self.plugin.invoke(&token(name), &arguments).unwrap_err().message
    }

    /// Whether any call so far took more than one page.
    fn has_paged(&self) -> bool {
        self.relay.take().iter().any(|exchange| exchange.request.param("next_token").is_some())
    }

    fn address(&self, rest: &str) -> String {
        format!("{}{rest}", self.relay.address())
    }
}

fn token(name: &str) -> String {
    format!("nomad:index/{name}:{name}")
}

/// The values of one key in a list of objects.
fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// The official plugin leaves these out when they are zero, although its schema requires them.
const MAY_BE_UNSET: [&str; 3] = ["capacity", "capacityMin", "capacityMax"];

fn assert_conforms(value: &Value, kind: &Value, path: &str) {
    let inner = &value["value"];
    let is_secret = *value == secret(inner.clone());
    assert!(is_secret || kind["secret"] != true, "{path} is not marked secret");
    let value = if is_secret { inner } else { value };
    let kind = kind["$ref"].as_str().map_or(kind, |token| &SCHEMA["types"][&token["#/types/".len()..]]);
    match (kind["type"].as_str().unwrap(), value) {
        ("string", Value::String(_)) | ("boolean", Value::Bool(_)) | ("integer", Value::Number(_)) => {}
        ("array", Value::Array(items)) => items.iter().for_each(|item| assert_conforms(item, &kind["items"], path)),
        ("object", Value::Object(members)) => {
            for name in kind["required"].as_array().into_iter().flatten().map(|name| name.as_str().unwrap()) {
                assert!(members.contains_key(name) || MAY_BE_UNSET.contains(&name), "{path} lacks {name}");
            }
            for (name, member) in members {
                let property = kind.get("additionalProperties").or(kind["properties"].get(name));
                let path = format!("{path}.{name}");
                assert_conforms(member, property.unwrap_or_else(|| panic!("{path} is not in the schema")), &path);
            }
        }
        (wanted, _) => panic!("{path} is {value}, not of type {wanted}"),
    }
}
