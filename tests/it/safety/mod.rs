//! No run stops, erases or prints what it wasn't asked to.

mod deletes;
mod hidden;
mod replies;
mod secrets;
mod walk;

use serde_json::json;

use crate::support::{Api, Resource, SERVE, Script, urn};

fn service() -> Script {
    Script::new("service", SERVE)
}

/// A resource whose Create fails.
fn doomed() -> Resource {
    service().in_job("namespace = \"nowhere\"").resource()
}

fn after(dependency: &str, resource: Resource) -> Resource {
    resource.option("dependsOn", [format!("${{{dependency}}}")])
}

/// Whether the job is still its first version, which a stop would have ended.
fn is_untouched(nomad: &Api, script: &Script) -> bool {
    nomad.version(&script.id) == 0
}

fn is_stopped(nomad: &Api, script: &Script) -> bool {
    nomad.job(&script.id)["Stop"] == json!(true)
}
