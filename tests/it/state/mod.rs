//! State goes both ways: we open the official plugin's and our own earlier releases', and it can open ours.

mod fixtures;
mod going_back;
mod official;
mod switching;

use std::{collections::BTreeSet, sync::LazyLock};

use serde_json::{Value, json};

use crate::{
    resources::enterprise::with_enterprise_routes,
    support::{Agent, Csi, Relay, Stack},
};

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(&pulumi_resource_nomad::package::catalog().schema()).unwrap());

/// Where all 18 resource types can live. Volumes go to the shared agent that has a client and a CSI plugin.
struct Clusters {
    /// The test's own, with ACLs.
    main: Agent,
    csi: &'static Csi,
    /// It adds quotas and Sentinel policies.
    to_main: Relay,
    to_storage: Relay,
}

impl Clusters {
    fn start() -> Self {
        let (main, csi) = (Agent::builder().acl().start(), Csi::shared());
        let (to_main, to_storage) = (with_enterprise_routes(main.address()), Relay::to(csi.nomad.address()));
        Self { main, csi, to_main, to_storage }
    }

    fn node(&self) -> Value {
        self.csi.nomad.list("/v1/nodes")[0]["ID"].take()
    }

    /// The writes since the last call of this.
    fn take_writes(&self) -> Vec<String> {
        let writes = [self.to_main.writes(), self.to_storage.writes()].concat();
        self.to_main.take();
        self.to_storage.take();
        writes
    }
}

/// Replaces a stack's state with these entries, whose secrets are in clear.
fn load(stack: &Stack, resources: &[Value]) {
    let keys = json!({ "type": "cloud", "state": { "url": "hashivault://test", "encryptedkey": "a2V5" } });
    let manifest = json!({ "time": "2025-01-01T00:00:00Z", "magic": "", "version": "" });
    let deployment = json!({ "manifest": manifest, "secrets_providers": keys, "resources": resources });
    stack.import_state(&json!({ "version": 3, "deployment": deployment }));
}

fn entries(export: &Value) -> &[Value] {
    export["deployment"]["resources"].as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn name_of(entry: &Value) -> &str {
    text(&entry["urn"]).rsplit("::").next().unwrap()
}

/// `Job` gives `nomad:index/job:Job`.
fn token(kind: &str) -> String {
    format!("nomad:index/{}{}:{kind}", kind[..1].to_lowercase(), &kind[1..])
}

#[track_caller]
fn assert_every_type(tokens: impl IntoIterator<Item = String>) {
    let all: BTreeSet<String> = SCHEMA["resources"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(tokens.into_iter().collect::<BTreeSet<_>>(), all);
}
