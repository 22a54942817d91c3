//! A spec with every task in a group, and every driver as `driver` and `config`. A policy then has one place to look.

use serde_json::{Value, json};

use super::typed_driver::{steps_in_config, typed_drivers, untyped};
use crate::property::{Object, Step};

pub fn in_one_spelling(spec: &Value) -> Value {
    let mut spec = spec.clone();
    let Value::Object(job) = &mut spec else { return spec };
    if let Some(Value::Object(tasks)) = job.get("tasks").cloned()
        && let Value::Object(groups) = job.entry("groups").or_insert(Object::new().into())
    {
        groups.extend(tasks.into_iter().map(|(name, task)| (name.clone(), json!({ "tasks": { name: task } }))));
        job.remove("tasks");
    }
    for task in members(&mut spec, "groups").flat_map(|group| members(group, "tasks")) {
        if let Some(plain) = task.as_object().and_then(untyped) {
            *task = plain.into();
        }
    }
    spec
}

fn members<'a>(holder: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    holder.get_mut(name).and_then(Value::as_object_mut).into_iter().flat_map(Object::values_mut)
}

/// Where [`in_one_spelling`] puts a place of the spec, or something that holds it.
pub fn place_in_one_spelling(place: &[Step]) -> Vec<Step> {
    let is = |step: &Step, name: &str| *step == name.into();
    match place {
        [tasks] if is(tasks, "tasks") => Vec::new(),
        [tasks, name, ..] if is(tasks, "tasks") => {
            place_in_one_spelling(&[&["groups".into(), name.clone()], place].concat())
        }
        [groups, group, tasks, task, field, within @ ..]
            if is(groups, "groups")
                && is(tasks, "tasks")
                && let Some(driver) = typed_drivers().find(|driver| is(field, driver.name)) =>
        {
            let config = [groups, group, tasks, task, &"config".into()].map(Step::clone);
            config.into_iter().chain(steps_in_config(driver.kind, within).unwrap_or_default()).collect()
        }
        _ => place.to_vec(),
    }
}
