//! What Nomad derives for services and their checks.

use serde_json::Value;

use super::connect::{Role, is_proxy};
use crate::job::model::tree::Tree;

pub fn normalize(group: &mut Value, job: &Value) {
    let (group_name, group_meta) = (group.text("Name").to_owned(), group.at("Meta").clone());
    let scope = Scope { job, group: &group_name, group_meta: &group_meta, task: None };
    let only_task = match group.items("Tasks").iter().filter(|task| !is_proxy(task)).collect::<Vec<_>>()[..] {
        [task] => Some(task.text("Name").to_owned()),
        _ => None,
    };
    for service in group.items_mut("Services") {
        if let (Some(Role::Native), Some(task)) = (Role::of(service), &only_task) {
            service.fill_zero("TaskName", task.as_str());
        }
        normalize_one(service, &scope);
    }
    for task in group.items_mut("Tasks") {
        let name = task.text("Name").to_owned();
        let scope = Scope { task: Some(&name), ..scope };
        task.items_mut("Services").iter_mut().for_each(|service| normalize_one(service, &scope));
    }
}

pub fn is_consul(service: &Value) -> bool {
    matches!(service.text("Provider"), "" | "consul")
}

/// Where a service is declared.
struct Scope<'a> {
    job: &'a Value,
    group: &'a str,
    group_meta: &'a Value,
    task: Option<&'a str>,
}

fn normalize_one(service: &mut Value, scope: &Scope) {
    service.fill_zero("Provider", "consul");
    service.fill_zero("Cluster", "default");
    // It has been copied into the checks.
    service.unset("CheckRestart");
    expand_names(service, scope);
    drop_implied_task_names(service, scope);
    drop_identity_names(service);
}

/// Nomad expands shorthands in a service's name, names the checks after that, and then expands Connect services again.
fn expand_names(service: &mut Value, scope: &Scope) {
    let first = expand(service.text("Name"), |name| scope.shorthand(name));
    let last = match Role::of(service) {
        Some(role) if role.has_proxy() => expand(&first, |name| scope.environment(name)),
        _ => first.clone(),
    };
    let check_name = |service: &str| format!("service: {} check", Value::from(service));
    for check in service.items_mut("Checks") {
        check.fill_zero("Name", check_name(&first));
        check.unset_if("Name", check_name(&last));
    }
    service.set("Name", last);
}

/// A check belongs to its service's task, and a task's service to that task.
fn drop_implied_task_names(service: &mut Value, scope: &Scope) {
    if let Some(task) = scope.task {
        service.unset_if("TaskName", task);
    }
    let task = service.at("TaskName").clone();
    for check in service.items_mut("Checks") {
        match scope.task {
            Some(_) => drop(check.unset("TaskName")),
            None => check.unset_if("TaskName", task.clone()),
        }
    }
}

/// Nomad names the identity of a Consul service itself, whatever the job says.
fn drop_identity_names(service: &mut Value) {
    if is_consul(service)
        && let Some(identity) = service.block_mut("Identity")
    {
        identity.unset("Name");
        identity.unset("ServiceName");
    }
}

impl Scope<'_> {
    fn shorthand(&self, name: &str) -> Option<String> {
        let (job, group, task) = (self.job.text("Name"), self.group, self.task.unwrap_or("group"));
        match name {
            "JOB" => Some(job.to_owned()),
            "TASKGROUP" => Some(group.to_owned()),
            "TASK" => Some(task.to_owned()),
            "BASE" => Some(format!("{job}-{group}-{task}")),
            _ => None,
        }
    }

    /// The part of a task's environment that is known before the task is placed.
    fn environment(&self, name: &str) -> Option<String> {
        let value = match name {
            "NOMAD_JOB_NAME" => self.job.text("Name"),
            "NOMAD_JOB_ID" => self.job.text("ID"),
            "NOMAD_REGION" => self.job.text("Region"),
            "NOMAD_GROUP_NAME" => self.group,
            _ => self.meta(name.strip_prefix("NOMAD_META_")?)?,
        };
        Some(value.to_owned())
    }

    fn meta(&self, variable: &str) -> Option<&str> {
        let mut entries = [self.group_meta, self.job.at("Meta")].into_iter().filter_map(Value::as_object).flatten();
        let (_, value) = entries.find(|(key, _)| {
            let key = key.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
            key == variable || key.to_uppercase() == variable
        })?;
        value.as_str()
    }
}

/// Replaces each `${name}` that `lookup` knows, and leaves the others for the client.
fn expand(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((lookup(name)?, rest))) {
            Some((value, rest)) => expanded.extend([value.as_str(), rest]),
            None => expanded.extend(["${", piece]),
        }
    }
    expanded
}
