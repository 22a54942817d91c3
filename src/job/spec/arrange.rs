//! Settles what a spec leaves open in the way that another version of the job has it.

use serde_json::Value;

use super::{
    blocks::JOB,
    shape::{Block, Kind},
};
use crate::job::model::tree::Tree;

/// Puts the labelled blocks of a parsed spec into the order that they have in `like`, with new ones last. To Nomad
/// another order is another job.
///
/// A block in a driver's `config` also stays a bare object where `like` has one: drivers take both forms.
pub fn arrange_like(job: &mut Value, like: &Value) {
    block(&JOB, job, like);
}

fn block(shape: &Block, ours: &mut Value, like: &Value) {
    for (api, value) in ours.as_object_mut().into_iter().flatten() {
        let Some(field) = shape.field_for_api(api) else { continue };
        let like = like.at(api);
        let others = like.as_array().map(Vec::as_slice).unwrap_or_default();
        match (field.kind, value) {
            (Kind::Block(shape), value) => block(shape, value, like),
            (Kind::Free, value) => free(value, like),
            (Kind::Repeated(shape), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let name = item.get("Name").filter(|name| !name.is_null());
                    let namesake = others.iter().find(|other| name.is_some() && other.get("Name") == name);
                    namesake.or(others.get(index)).into_iter().for_each(|other| block(shape, item, other));
                }
            }
            (Kind::Labelled(shape, label), Value::Array(items)) => {
                let position = |item: &Value| others.iter().position(|other| other.at(label) == item.at(label));
                items.sort_by_cached_key(|item| position(item).unwrap_or(usize::MAX));
                for item in items {
                    position(item)
                        .and_then(|it| others.get(it))
                        .into_iter()
                        .for_each(|other| block(shape, item, other));
                }
            }
            _ => {}
        }
    }
}

fn free(ours: &mut Value, like: &Value) {
    if let (Some([only]), true) = (ours.as_array_mut().map(Vec::as_mut_slice), like.is_object())
        && only.is_object()
    {
        *ours = only.take();
    }
    match (ours, like) {
        (Value::Object(members), _) => members.iter_mut().for_each(|(key, member)| free(member, like.at(key))),
        (Value::Array(items), Value::Array(others)) => items.iter_mut().zip(others).for_each(|(a, b)| free(a, b)),
        _ => {}
    }
}
