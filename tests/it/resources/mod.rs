//! The resources that are neither jobs nor volumes.

mod acl;
mod auth_method;
mod borrowing;
mod drift;
pub mod enterprise;
mod faults;
mod inputs;
mod lifecycle;
mod namespace;
mod node_pool;
mod other_cluster;
mod permissions;
mod scheduler;
mod variable;
mod versions;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Agent, Plugin, State};

pub const AUTH_METHOD: &str = "nomad:index/aclAuthMethod:AclAuthMethod";
pub const BINDING_RULE: &str = "nomad:index/aclBindingRule:AclBindingRule";
pub const NODE_POOL: &str = "nomad:index/nodePool:NodePool";
pub const POLICY: &str = "nomad:index/aclPolicy:AclPolicy";
pub const QUOTA: &str = "nomad:index/quoteSpecification:QuoteSpecification";
pub const ROLE: &str = "nomad:index/aclRole:AclRole";
pub const SCHEDULER: &str = "nomad:index/schedulerConfig:SchedulerConfig";
pub const SENTINEL: &str = "nomad:index/sentinelPolicy:SentinelPolicy";
pub const TOKEN: &str = "nomad:index/aclToken:AclToken";
pub const VARIABLE: &str = "nomad:index/variable:Variable";

/// The package's schema.
static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(&pulumi_resource_nomad::package::catalog().schema()).unwrap());

/// `AclPolicy` gives `nomad:index/aclPolicy:AclPolicy`.
fn token_of(kind: &str) -> String {
    format!("nomad:index/{}{}:{kind}", kind[..1].to_lowercase(), &kind[1..])
}

/// The names of the package's `resources` or `functions`.
fn kinds(section: &str) -> Vec<&'static str> {
    let tokens = SCHEMA[section].as_object().unwrap().keys().filter(|token| token.starts_with("nomad:"));
    tokens.map(|token| token.rsplit(':').next().unwrap()).collect()
}

fn writer() -> Value {
    json!([{ "accessMode": "single-node-writer", "attachmentMode": "file-system" }])
}

const RULES: &str = r#"node { policy = "read" }"#;

/// The shared agent with ACLs, and a plugin that has its management token.
fn managed() -> (&'static Agent, Plugin) {
    let nomad = Agent::shared_with_acl();
    (nomad, plugin(nomad, nomad.address()))
}

fn plugin(nomad: &Agent, address: &str) -> Plugin {
    Plugin::with_config(&json!({ "address": address, "secretId": nomad.token() }))
}

/// The inputs of an auth method. Nomad fetches keys only for a login, and no test here logs in.
fn jwt_method(name: &str) -> Value {
    let config = json!({ "jwksUrl": "http://127.0.0.1:1/keys" });
    json!({ "name": name, "type": "JWT", "tokenLocality": "local", "maxTokenTtl": "90m", "config": config })
}

/// `base` with `changes` laid over it at every depth.
pub fn with(base: &Value, changes: Value) -> Value {
    let (Value::Object(members), Value::Object(changes)) = (base, &changes) else { return changes };
    let mut merged = members.clone();
    merged.extend(changes.iter().map(|(key, change)| (key.clone(), with(&base[key], change.clone()))));
    merged.into()
}

/// Fails the test unless neither a preview nor a refresh finds a change.
#[track_caller]
fn assert_settled(plugin: &Plugin, state: &State, inputs: &Value) {
    let diff = plugin.diff(state, inputs, &[]).unwrap();
    assert!(!diff.changes, "a preview of {} finds {:?}", state.urn, diff.response);
    let (refreshed, drift) = plugin.refresh(state, &[]).unwrap().unwrap();
    assert!(!drift.changes, "a refresh of {} finds {:?}", state.urn, drift.response);
    assert!(!plugin.diff(&refreshed, inputs, &[]).unwrap().changes, "{} changes after a refresh", state.urn);
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, crate::support::Failure>, want: &str) {
    let message = outcome.unwrap_err().message;
    assert!(message.contains(want), "expected `{want}` in: {message}");
}
