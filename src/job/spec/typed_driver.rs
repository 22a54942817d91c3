//! A task's two spellings of one thing: `docker: { networkMode }`, and `driver: "docker"` with `config: { network_mode }`.

use serde_json::Value;

use super::{
    Spec,
    blocks::TASK,
    shape::{Block, Field, Kind},
};
use crate::property::{Object, Step};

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

impl Spec {
    /// The same job, with a typed driver in each task whose `config` fits one to the letter. Any other task keeps
    /// `driver` and `config`.
    #[must_use]
    pub fn with_typed_drivers(mut self) -> Self {
        type_tasks(&mut self.value);
        self
    }
}

/// `holder` is a job or a group.
fn type_tasks(holder: &mut Value) {
    fn labelled<'a>(holder: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> {
        holder.get_mut(name).and_then(Value::as_object_mut).into_iter().flat_map(Object::values_mut)
    }
    labelled(holder, "groups").for_each(type_tasks);
    for task in labelled(holder, "tasks").filter_map(Value::as_object_mut) {
        if let Some(field) = typed_drivers().find(|it| task.get("driver").is_some_and(|name| *name == it.hcl_name()))
            && let Some(typed) = task.get("config").and_then(|config| as_typed(field.kind, config))
        {
            task.retain(|name, _| name != "driver" && name != "config");
            task.insert(field.name.to_owned(), typed);
        }
    }
}

fn as_typed(kind: Kind, value: &Value) -> Option<Value> {
    match (kind, value) {
        (Kind::Text, Value::String(_)) | (Kind::Flag, Value::Bool(_)) => Some(value.clone()),
        (Kind::Integer(..), _) => value.as_i64().filter(|it| it.unsigned_abs() < 1 << 53).map(Value::from),
        (Kind::List(item), Value::Array(items)) => items.iter().map(|it| as_typed(*item, it)).collect(),
        (Kind::Map(item, _), Value::Object(members)) => {
            members.iter().map(|(key, it)| Some((key, as_typed(*item, it)?))).collect()
        }
        (Kind::Block(block), _) => typed_block(block, value),
        (Kind::Repeated(block), Value::Array(items)) => items.iter().map(|it| typed_block(block, it)).collect(),
        (Kind::Repeated(block), _) => Some(vec![typed_block(block, value)?].into()),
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
