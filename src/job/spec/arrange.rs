//! Settles what a spec leaves open in the way that another version of the job has it.

use serde_json::Value;

use super::{
    blocks::{JOB, driver_config},
    shape::{Block, Kind, MapSyntax},
};
use crate::job::model::tree::Tree;

/// Puts the labelled blocks of a parsed spec into the order that they have in `like`, with new ones last. To Nomad
/// another order is another job.
///
/// A driver's `config` also keeps the spelling of `like` where the driver reads both the same: a bare object for a block,
/// or `8080` for `"8080"`.
pub fn arrange_like(job: &mut Value, like: &Value) {
    block(&JOB, job, like);
}

fn block(shape: &Block, ours: &mut Value, like: &Value) {
    let driver = driver_config(ours.text("Driver")).map(Kind::Block);
    for (api, value) in ours.as_object_mut().into_iter().flatten() {
        let Some(field) = shape.field_for_api(api) else { continue };
        let like = like.at(api);
        let others = like.as_array().map(Vec::as_slice).unwrap_or_default();
        match (field.kind, value) {
            (Kind::Block(shape), value) => block(shape, value, like),
            (Kind::Free, value) => free(driver, value, like),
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

/// `kind` is `None` where no table has the key.
fn free(kind: Option<Kind>, ours: &mut Value, like: &Value) {
    let may_be_bare = like.is_object() && !matches!(kind, Some(Kind::Map(_, MapSyntax::Attribute)));
    if let (Some([only]), true) = (ours.as_array_mut().map(Vec::as_mut_slice), may_be_bare)
        && only.is_object()
    {
        *ours = only.take();
    }
    let member = |key: &str| match kind? {
        Kind::Map(item, _) => Some(*item),
        kind => kind.block()?.field_for_hcl(key).map(|field| field.kind),
    };
    let item = if let Some(Kind::List(item)) = kind { Some(*item) } else { kind };
    match (ours, like) {
        (Value::Object(members), _) => members.iter_mut().for_each(|(key, it)| free(member(key), it, like.at(key))),
        (Value::Array(items), Value::Array(others)) => items.iter_mut().zip(others).for_each(|(a, b)| free(item, a, b)),
        (ours, Value::String(_) | Value::Number(_) | Value::Bool(_))
            if matches!(kind, Some(Kind::Text | Kind::Integer(..) | Kind::Flag))
                && !ours.is_null()
                && spelled(ours) == spelled(like) =>
        {
            *ours = like.clone();
        }
        _ => {}
    }
}

/// A scalar as the text that a client converts it to. Nomad's reply has `8080.0` for `8080`.
pub fn spelled(scalar: &Value) -> String {
    match scalar {
        Value::String(text) => text.clone(),
        _ => scalar.as_f64().map_or_else(|| scalar.to_string(), |number| number.to_string()),
    }
}
