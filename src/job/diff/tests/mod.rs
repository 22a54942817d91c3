//! Decisions as tables. `tests/it/oracle` holds the rules for what Nomad adds against a real server.

mod dry_run;
mod fingerprints;
mod ignoring;
mod messages;
mod ownership;
mod races;
mod random;

use serde_json::{Value, json};

use super::desired::as_job;
use super::*;
use crate::job::model::defaults;
use crate::job::model::tree::Tree;

const COUNT: &str = "/TaskGroups/0/Count";
const SCALING: &str = "/TaskGroups/0/Scaling";
const IMAGE: &str = "/TaskGroups/0/Tasks/0/Config/image";

fn web() -> Value {
    let task = |name: &str| json!({"Name": name, "Driver": "docker", "Config": {"image": format!("{name}:1")}});
    json!({
        "ID": "web",
        "Meta": {"release": "one"},
        "TaskGroups": [
            {"Name": "web", "Count": 3, "Tasks": [task("app")]},
            {"Name": "db.1", "Count": 1, "Meta": {"a.b": "1"}, "Tasks": [task("db")]},
        ],
    })
}

trait Edit {
    /// A copy with a value set, and the objects on the way to it made. Null removes a key.
    fn with(&self, pointer: &str, value: impl Into<Value>) -> Value;
}

impl Edit for Value {
    fn with(&self, pointer: &str, value: impl Into<Value>) -> Value {
        let (mut job, value) = (self.clone(), value.into());
        let (way, last) = pointer.rsplit_once('/').unwrap();
        let parent = way.split('/').skip(1).fold(&mut job, |at, step| match step.parse::<usize>() {
            Ok(index) => &mut at[index],
            Err(_) => at.slot(step),
        });
        match (parent, last.parse::<usize>()) {
            (Value::Array(items), Ok(index)) if value.is_null() => drop(items.remove(index)),
            (Value::Array(items), Ok(index)) => items.insert(index, value),
            (parent, _) if value.is_null() => drop(parent.unset(last)),
            (parent, _) => parent.set(last, value),
        }
        job
    }
}

/// The job with its defaults, as a canonical parse has it and, near enough, as Nomad stores it.
fn canonical(job: &Value) -> Value {
    let mut job = job.clone();
    defaults::fill(&mut job, None);
    job
}

fn program(job: &Value) -> DesiredJob {
    DesiredJob::from_json(as_job(job.clone()))
}

fn run(now: &Value, last: &Value, live: &Value, ignore: &[&str]) -> Decision {
    decide(&program(now), Last::Job(&program(last)), Some(&as_job(canonical(live))), &IgnoreRules::new(ignore))
}

/// The paths that change, with `!` after those that were changed outside Pulumi.
fn paths(decision: &Decision) -> Vec<String> {
    decision
        .changes
        .iter()
        .map(|change| format!("{}{}", change.path, if change.origin == Origin::Outside { "!" } else { "" }))
        .collect()
}

fn written(decision: &Decision, pointer: &str) -> Value {
    json!(*decision.job).pointer(pointer).cloned().unwrap_or_default()
}

fn plan(reply: Value) -> DryRun {
    serde_json::from_value(reply).unwrap()
}

const NONE: [&str; 0] = [];
