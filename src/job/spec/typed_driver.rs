//! A task's two spellings of one thing: `docker: { networkMode }`, and `driver: "docker"` with `config: { network_mode }`.

use serde_json::Value;

use super::{
    arrange::spelled,
    blocks::TASK,
    shape::{Block, Field, Kind},
};
use crate::{
    job::model::tree::Tree,
    property::{Object, Step},
};

/// The fields of a task that stand for `driver` and `config`.
pub fn typed_drivers() -> impl Iterator<Item = &'static Field> {
    TASK.fields.iter().filter(|field| field.is_driver)
}

/// The task with `driver` and `config` in place of its typed driver, if it has one.
pub fn untyped(task: &Object) -> Option<Object> {
    let (field, typed) = typed_drivers().find_map(|field| Some((field, task.get(field.name)?)))?;
    let mut task = task.clone();
    task.retain(|name, _| typed_drivers().all(|field| field.name != name));
    // A task has both only in a preview, where one of them stands in for a value that may turn out to be unset.
    task.entry("driver").or_insert(field.hcl_name().into());
    task.entry("config").or_insert(as_config(field.kind, typed));
    Some(task)
}

fn as_config(kind: Kind, value: &Value) -> Value {
    match (kind.block(), value) {
        (Some(_), Value::Array(items)) => items.iter().map(|item| as_config(kind, item)).collect(),
        (Some(block), Value::Object(members)) => (block.fields.iter())
            .filter_map(|field| Some((field.hcl_name(), as_config(field.kind, members.get(field.name)?))))
            .collect(),
        _ => value.clone(),
    }
}

/// The steps into a typed driver, under the driver's own names. `None` if it has no such field.
pub fn steps_in_config(kind: Kind, steps: &[Step]) -> Option<Vec<Step>> {
    let (Some(block), Some((step, rest))) = (kind.block(), steps.split_first()) else { return Some(steps.to_vec()) };
    let (step, kind) = match (step, kind) {
        (_, Kind::Repeated(_)) => (step.clone(), Kind::Block(block)),
        (Step::Key(name), _) => block.field(name).map(|field| (field.hcl_name().into(), field.kind))?,
        _ => (step.clone(), Kind::Free),
    };
    Some([vec![step], steps_in_config(kind, rest)?].concat())
}

/// The typed driver for a task of Nomad's job document, if its `config` fits one.
pub fn typed(task: &Value) -> Option<(String, Value)> {
    let field = typed_drivers().find(|field| field.hcl_name() == task.text("Driver"))?;
    Some((field.name.to_owned(), as_typed(field.kind, task.at("Config"))?))
}

/// It takes the other spellings that [`super::arrange_like`] keeps, such as `8080` for `"8080"`.
fn as_typed(kind: Kind, value: &Value) -> Option<Value> {
    match (kind, value) {
        (Kind::Text, Value::String(_) | Value::Number(_) | Value::Bool(_)) => Some(spelled(value).into()),
        (Kind::Flag, _) => spelled(value).parse::<bool>().ok().map(Value::from),
        (Kind::Integer(least, most), _) => {
            let number = spelled(value).parse().ok().filter(|it: &i64| it.to_string() == spelled(value))?;
            ((least..=most).contains(&number) && number.unsigned_abs() < 1 << 53).then(|| number.into())
        }
        (Kind::List(item), Value::Array(items)) => items.iter().map(|it| as_typed(*item, it)).collect(),
        (Kind::Repeated(block), Value::Array(items)) => items.iter().map(|it| typed_block(block, it)).collect(),
        (Kind::Repeated(block), _) => Some(vec![typed_block(block, value)?].into()),
        // Nomad's parser makes a list of one from a block.
        (Kind::Block(_) | Kind::Map(..), Value::Array(items)) if items.len() == 1 => as_typed(kind, items.first()?),
        (Kind::Block(block), _) => typed_block(block, value),
        (Kind::Map(item, _), Value::Object(members)) => {
            members.iter().map(|(key, it)| Some((key, as_typed(*item, it)?))).collect()
        }
        _ => None,
    }
}

fn typed_block(block: &Block, config: &Value) -> Option<Value> {
    let member = |(key, value): (&String, &Value)| {
        let field = block.field_for_hcl(key)?;
        Some((field.name.to_owned(), as_typed(field.kind, value)?))
    };
    let typed: Object = config.as_object()?.iter().map(member).collect::<Option<_>>()?;
    let is_lacking = |field: &Field| field.is_required && typed.get(field.name).is_none_or(|value| value == "");
    (!block.fields.iter().any(is_lacking)).then(|| typed.into())
}
