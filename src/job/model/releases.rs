//! The fields that came after Nomad 1.6.0, the oldest release that we support.
//!
//! A server refuses HCL that it doesn't know, but takes API JSON and drops the fields without a word. It does print
//! every field that it has, null or not, so a reply that lacks a key is from a server that lacks the field.

use serde_json::{Map, Value};

use super::schema::{JOB, Kind, camel_case};
use crate::nomad::Job;
use crate::units::is_zero;

/// Each release, with its new fields as `Block.Field`. A block goes by the name of the field that holds it.
const ADDED: &[(&str, &[&str])] = &[
    ("1.6.2", &["Periodic.Specs", "RestartPolicy.RenderTemplates"]),
    ("1.6.2", &["Upstreams.DestinationPeer", "Upstreams.DestinationType"]),
    ("1.6.2", &["Upstreams.LocalBindSocketMode", "Upstreams.LocalBindSocketPath"]),
    ("1.7", &["Tasks.Actions", "Tasks.Consul", "Tasks.Identities", "Resources.NUMA"]),
    ("1.7", &["Identity.ChangeMode", "Identity.ChangeSignal", "Identity.TTL"]),
    ("1.7", &["Consul.Cluster", "Services.Cluster", "Services.Identity", "Vault.Cluster", "Vault.Role"]),
    ("1.7.3", &["Checks.FailuresBeforeWarning", "Consul.Partition", "Vault.AllowTokenExpiration"]),
    ("1.7.7", &["Upstreams.DestinationPartition", "TLS.SDS"]),
    ("1.7.7", &["Services.TLS", "Services.RequestHeaders", "Services.ResponseHeaders"]),
    ("1.7.7", &["Services.MaxConnections", "Services.MaxConcurrentRequests", "Services.MaxPendingRequests"]),
    ("1.8", &["Job.UI", "TaskGroups.Disconnect", "Tasks.Schedule", "Artifacts.GetterInsecure"]),
    ("1.8", &["Proxy.TransparentProxy", "SidecarTask.VolumeMounts", "VolumeMounts.SELinuxLabel"]),
    ("1.8.1", &["Checks.Notes"]),
    ("1.8.2", &["Networks.CNI"]),
    ("1.8.3", &["Resources.SecretsMB"]),
    ("1.9", &["Identity.Filepath", "Identities.Filepath", "NUMA.Devices", "ReservedPorts.IgnoreCollision"]),
    ("1.9.2", &["Artifacts.Chown", "Services.Weights"]),
    ("1.10", &["Volumes.Sticky"]),
    ("1.10.2", &["Templates.Once"]),
    ("1.10.3", &["Services.Kind"]),
    ("1.11", &["Tasks.Secrets"]),
    ("1.11.1", &["SidecarTask.Identities"]),
    ("2.0.3", &["TaskGroups.MaxRunDuration", "Identity.ExtraClaims", "Identities.ExtraClaims"]),
    ("2.0.5", &["ChangeScript.RunOnFirstRender"]),
];

/// A field that a server is too old for.
#[derive(Debug, PartialEq)]
pub struct Dropped {
    /// The block and the field, such as `tasks.actions`. It holds no name or value of the program's.
    pub field: String,
    pub release: &'static str,
}

impl Job {
    /// The first field that this job sets, and that the server which holds `live` is too old to know.
    pub fn dropped_from(&self, live: &Self) -> Option<Dropped> {
        find_in_block("Job", JOB, &self.0, &live.0)
    }
}

fn find_in_block(block: &str, kind: Kind, sent: &Map<String, Value>, live: &Map<String, Value>) -> Option<Dropped> {
    sent.iter().find_map(|(field, value)| match live.get(field) {
        Some(kept) => find(field, kind.member(field), value, kept),
        // A newer Nomad writes `"default"` into the JSON of a job that names no cluster.
        None if is_zero(value) || value == "default" => None,
        None => added(block, field),
    })
}

fn find(block: &str, kind: Kind, sent: &Value, live: &Value) -> Option<Dropped> {
    match (kind.required(), sent, live) {
        (Kind::Block(_), Value::Object(sent), Value::Object(live)) => find_in_block(block, kind, sent, live),
        (Kind::Map(kind), Value::Object(sent), Value::Object(live)) => {
            sent.iter().find_map(|(key, value)| find(block, *kind, value, live.get(key)?))
        }
        // Every element has the same keys, so it doesn't matter if the server has reordered them.
        (Kind::List(kind, _), Value::Array(sent), Value::Array(live)) => {
            sent.iter().zip(live).find_map(|(value, kept)| find(block, *kind, value, kept))
        }
        _ => None,
    }
}

fn added(block: &str, field: &str) -> Option<Dropped> {
    let name = format!("{block}.{field}");
    let (release, _) = ADDED.iter().find(|(_, fields)| fields.contains(&name.as_str()))?;
    Some(Dropped { field: format!("{}.{}", camel_case(block), camel_case(field)), release })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_field_that_is_set_and_has_no_key_in_the_reply_was_dropped() {
        let actions = json!({ "Actions": [{ "Name": "flush" }] });
        let job = |task: &Value| Job(Map::from_iter([("TaskGroups".to_owned(), json!([{ "Tasks": [task] }]))]));
        for (sent, live, release) in [
            (&actions, json!({}), Some("1.7")),
            (&actions, json!({ "Actions": null }), None),
            (&json!({ "Actions": [] }), json!({}), None),
            (&json!({ "Templates": [{ "Once": true }] }), json!({ "Templates": [{}] }), Some("1.10.2")),
            (&json!({ "Templates": [{ "Once": true }] }), json!({ "Templates": null }), None),
            (&json!({ "Identity": { "ExtraClaims": ["team"] } }), json!({ "Identity": {} }), Some("2.0.3")),
            (&json!({ "Identities": [{ "ExtraClaims": ["team"] }] }), json!({ "Identities": [{}] }), Some("2.0.3")),
            (&json!({ "Vault": { "Cluster": "default" } }), json!({ "Vault": {} }), None),
            (&json!({ "Vault": { "Cluster": "east" } }), json!({ "Vault": {} }), Some("1.7")),
            (&json!({ "Config": { "Tasks": actions } }), json!({ "Config": { "Tasks": {} } }), None),
        ] {
            let dropped = job(sent).dropped_from(&job(&live));
            assert_eq!(dropped.map(|dropped| dropped.release), release, "{sent} against {live}");
        }
    }

    #[test]
    fn every_listed_field_is_in_the_schema() {
        fn names(block: &str, kind: Kind) -> Vec<String> {
            if let Kind::List(inner, _) | Kind::Map(inner) = kind.required() {
                return names(block, *inner);
            }
            let own = |(field, kind): &(&str, Kind)| [vec![format!("{block}.{field}")], names(field, *kind)].concat();
            kind.fields().iter().flat_map(own).collect()
        }
        let known = names("Job", JOB);
        for field in ADDED.iter().flat_map(|(_, fields)| *fields) {
            assert!(known.iter().any(|name| name == field), "{field}");
        }
    }
}
