//! What is secret about a job. A secret in `jobspec` or `hcl2` may be anywhere in the job, and one in `spec` has a place.

use serde_json::Value;

use super::source::{SOURCES, SPEC};
use crate::{
    job::diff::{Secrecy, SecretFields},
    nomad::JobKey,
    property::{Path, Properties, Step, root_key},
    provider::{Context, DeclaredJob},
};

/// The fields of a task or a group that no output shows.
const NOT_IN_OUTPUTS: [&str; 14] = [
    "actions",
    "artifacts",
    "config",
    "env",
    "secrets",
    "services",
    "templates",
    "user",
    "vault",
    "docker",
    "podman",
    "exec",
    "rawExec",
    "java",
];

/// Whether any part of the job is secret, in the program or in the state.
pub fn has_any(cx: &Context) -> bool {
    SOURCES.iter().any(|input| cx.is_secret(input))
}

/// Tells the resources that wait on this job whether it holds a secret.
pub fn announce(cx: &Context, key: &JobKey) {
    cx.record(|record| record.job = Some(DeclaredJob { key: key.clone(), has_secret: has_any(cx), previewed: None }));
}

pub fn is_all_secret(cx: &Context) -> bool {
    SOURCES.iter().any(|input| *input != SPEC && cx.is_secret(input)) || in_spec(cx).any(|(path, _)| path.0.len() == 1)
}

pub fn secrecy(cx: &Context) -> Secrecy {
    if !has_any(cx) {
        return Secrecy::None;
    }
    if is_all_secret(cx) {
        return Secrecy::All;
    }
    let mut fields = SecretFields::default();
    in_spec(cx).for_each(|(path, value)| fields.add(path.0.get(1..).unwrap_or_default(), value));
    Secrecy::Fields(fields)
}

/// Whether the job's history will hold a secret at a place that the program no longer marks.
pub fn leaves_one_unmarked(cx: &Context) -> bool {
    let is_marked = |path: &Path| cx.marked_inputs.secrets.iter().any(|marked| marked.overlaps(path));
    is_all_secret(cx) || (!cx.is_refresh && in_spec(cx).any(|(path, _)| !is_marked(path)))
}

/// Whether the outputs that describe the job may show one of these secrets.
pub fn reach_outputs(marked: &Properties) -> bool {
    let in_sources = marked.secrets.iter().filter(|path| root_key(path).is_some_and(|key| SOURCES.contains(&key)));
    in_sources
        .into_iter()
        .any(|path| root_key(path) != Some(SPEC) || may_be_output(path.0.get(1..).unwrap_or_default()))
}

fn may_be_output(place: &[Step]) -> bool {
    match place {
        [Step::Key(blocks), _, within @ ..] if blocks == "groups" || blocks == "tasks" => may_be_output(within),
        [Step::Key(field), ..] => !NOT_IN_OUTPUTS.contains(&field.as_str()),
        _ => true,
    }
}

fn in_spec(cx: &Context) -> impl Iterator<Item = &(Path, Value)> {
    cx.secrets().iter().filter(|(path, _)| root_key(path) == Some(SPEC))
}
