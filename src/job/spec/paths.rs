//! From a place in a spec to the places in Nomad's job document that it fills.

use std::ptr;

use super::{
    blocks::{JOB, NETWORK, TASK},
    shape::{Block, Field, Kind},
    typed_driver::steps_in_config,
};
use crate::{
    job::model::schema::{self as model, Match, camel_case},
    property::{Path, Step},
};

/// The paths, as previews print them, of the value that these steps lead to in a spec. `*` stands for a position that
/// only the parse can tell. A value that Nomad copies on to other fields has those too, but they are not listed.
/// There is no path for a name that the shape lacks.
pub fn job_paths(steps: &[Step]) -> Vec<Path> {
    in_block(&JOB, model::JOB, steps).into_iter().map(Path).collect()
}

type Steps = Vec<Step>;

fn in_block(shape: &'static Block, api: model::Kind, steps: &[Step]) -> Vec<Steps> {
    let Some((Step::Key(name), rest)) = steps.split_first() else { return vec![Vec::new()] };
    let Some(field) = shape.field(name) else { return Vec::new() };
    if field.is_driver {
        return below(["config".into()], Vec::from_iter(steps_in_config(field.kind, rest).map(|it| in_config(&it))));
    }
    if field.api.is_empty() {
        return vec![Vec::new()];
    }
    let Some((api_name, api_kind)) = api.field(field.api) else { return handed_down(shape, field, steps) };
    let mut paths = below([camel_case(api_name).into()], in_field(field.kind, api_kind, rest));
    // The parser moves a static port, and the identity that has no name, to a field of their own.
    if ptr::eq(shape, &NETWORK) && name == "ports" {
        paths.extend(below(["reservedPorts".into()], in_field(field.kind, api_kind, rest)));
    }
    if ptr::eq(shape, &TASK) && name == "identities" {
        let within = rest.get(1..).unwrap_or_default();
        let inner = field.kind.block().map(|identity| in_block(identity, api_kind.element(), within));
        paths.extend(below(["identity".into()], inner.unwrap_or_default()));
    }
    paths
}

fn in_field(kind: Kind, api: model::Kind, steps: &[Step]) -> Vec<Steps> {
    let Some((step, rest)) = steps.split_first() else { return vec![Vec::new()] };
    match (kind, api.required()) {
        (Kind::Block(shape), _) => in_block(shape, api, steps),
        (Kind::Labelled(shape, _), model::Kind::List(element, Match::Name) | model::Kind::Map(element))
        | (Kind::Repeated(shape), model::Kind::List(element, Match::Likeness(_))) => {
            below([step.clone()], in_block(shape, *element, rest))
        }
        (Kind::Labelled(shape, _) | Kind::Repeated(shape), _) => {
            below([Step::Any], in_block(shape, api.element(), rest))
        }
        (Kind::Free, _) => vec![in_config(steps)],
        _ => vec![steps.to_vec()],
    }
}

/// The parser hands `vault` and `secret` blocks down to the tasks, and gives a job's own tasks a group each.
fn handed_down(shape: &Block, field: &Field, steps: &[Step]) -> Vec<Steps> {
    let task = model::JOB.member("TaskGroups").element().member("Tasks").element();
    let (name, rest) = match (field.name, steps) {
        ("tasks", [_, name, rest @ ..]) => (name.clone(), rest),
        ("tasks", _) => return vec![vec!["taskGroups".into()]],
        _ => (Step::Any, steps),
    };
    let in_group = below(["tasks".into(), name.clone()], in_block(&TASK, task, rest));
    if ptr::eq(shape, &JOB) { below(["taskGroups".into(), name], in_group) } else { in_group }
}

/// An object in a `config` becomes a list of one.
fn in_config(steps: &[Step]) -> Steps {
    let mut path = Vec::new();
    for step in steps {
        if matches!((path.last(), step), (Some(Step::Key(_)), Step::Key(_))) {
            path.push(Step::Index(0));
        }
        path.push(step.clone());
    }
    path
}

fn below<const N: usize>(start: [Step; N], paths: Vec<Steps>) -> Vec<Steps> {
    paths.into_iter().map(|rest| [start.as_slice(), &rest].concat()).collect()
}
