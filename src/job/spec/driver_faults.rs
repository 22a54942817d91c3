//! What a client would refuse in a task's `config`. Nomad's server never looks into it.
//!
//! A client reads the config as HCL's JSON syntax: it fills in `${…}`, and converts each value to its key's type as loosely
//! as HCL does. What depends on a filled-in value is given the benefit of the doubt.

use std::{fmt::Display, ptr, slice};

use serde_json::{Value, json};

use super::{
    Spec,
    blocks::{DOCKER, JAVA, PODMAN, driver_config},
    shape::{Block, Kind, MapSyntax},
    typed_driver::untyped,
};
use crate::{job::model::tree::Tree, nomad::Job, property::Path, schema::nearest};

/// Stands for a value of any type that a preview doesn't know yet.
pub const UNKNOWN: &str = "${unknown()}";

/// How the labels start of the ports that the server adds for Connect.
const CONNECT_PORTS: [&str; 4] = ["connect-proxy-", "connect-ingress-", "connect-terminating-", "connect-mesh-"];

/// One mistake in a `config`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriverFault {
    /// As previews print it.
    pub path: Path,
    /// It quotes no value.
    pub reason: String,
    /// More about it, in words that quote the job's values.
    pub values: Option<String>,
}

impl DriverFault {
    pub fn describe(&self, may_quote: bool) -> String {
        let values = self.values.as_ref().filter(|_| may_quote).map(|it| format!(" ({it})")).unwrap_or_default();
        format!("{} {}{values}", self.path, self.reason)
    }
}

/// One message for all the faults of a job, if it has any.
pub fn driver_warning(job: impl Display, faults: &[DriverFault], may_quote: bool) -> Option<String> {
    let lines: String = faults.iter().map(|fault| format!("\n  {}", fault.describe(may_quote))).collect();
    (!faults.is_empty()).then(|| {
        format!(
            "{job} has mistakes in its driver config:{lines}\n\nhint: correct them before you deploy, unless your clients \
             run a newer driver that takes this config. Nomad checks it only on the client, when the task is to start"
        )
    })
}

/// The faults of each task and sidecar whose driver we know.
pub fn driver_faults(job: &Job) -> Vec<DriverFault> {
    job.0.get("TaskGroups").and_then(Value::as_array).into_iter().flatten().flat_map(in_group).collect()
}

impl Spec {
    /// The faults in the tasks of a spec that has unknown values, and so can't be parsed.
    pub fn driver_faults(&self) -> Vec<DriverFault> {
        let lone_tasks =
            members(self.value.at("tasks")).map(|(name, it)| group(name, &json!({ "tasks": { name: it } })));
        let groups = members(self.value.at("groups")).map(|(name, it)| group(name, it));
        groups.chain(lone_tasks).flat_map(|group| in_group(&group)).collect()
    }
}

/// As much of a spec's group as the checks read, in the form of Nomad's job document.
fn group(name: &str, spec: &Value) -> Value {
    let task = |(name, task): (&String, &Value)| {
        let task = task.as_object().and_then(untyped).map_or_else(|| task.clone(), Value::from);
        let config = task.get("config").map(|config| as_parsed(config, false));
        json!({ "Name": name, "Driver": task.at("driver"), "Config": config })
    };
    let of_tasks = members(spec.at("tasks")).flat_map(|(_, it)| labels_at(it, &["resources", "networks"]));
    let labels = labels_at(spec, &["networks"]).into_iter().chain(of_tasks);
    json!({
        "Name": name,
        "Networks": [{ "DynamicPorts": Value::from_iter(labels.map(|label| json!({ "Label": label }))) }],
        "Tasks": Value::from_iter(members(spec.at("tasks")).map(task)),
    })
}

/// The port labels of the networks that these fields of a spec lead to.
fn labels_at<'a>(value: &'a Value, way: &[&str]) -> Vec<&'a str> {
    let within = |name: &str, way| value.get(name).map(|it| labels_at(it, way)).unwrap_or_default();
    match (value, way) {
        (Value::Null, _) => vec![UNKNOWN],
        (Value::Array(networks), _) => networks
            .iter()
            .flat_map(|it| [labels_at(it, &["ports"]), labels_at(it, &["reservedPorts"])])
            .flatten()
            .collect(),
        (_, [name, rest @ ..]) => within(name, rest),
        (_, []) => members(value).map(|(label, _)| label.as_str()).collect(),
    }
}

/// Nomad's parser makes a list of one from an object that stands under a key.
fn as_parsed(value: &Value, is_member: bool) -> Value {
    match value {
        Value::Null => UNKNOWN.into(),
        Value::Array(items) => items.iter().map(|item| as_parsed(item, false)).collect(),
        Value::Object(_) if is_member => json!([as_parsed(value, false)]),
        Value::Object(members) => members.iter().map(|(key, member)| (key, as_parsed(member, true))).collect(),
        scalar => scalar.clone(),
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn in_group(group: &Value) -> Vec<DriverFault> {
    let (tasks, path) = (group.items("Tasks"), Path(vec!["taskGroups".into(), group.text("Name").into()]));
    let mut faults = Vec::new();
    for task in tasks {
        let (driver, config) = (task.text("Driver"), task.at("Config"));
        let Some(table) = driver_config(driver) else { continue };
        let path = path.join("tasks").join(task.text("Name")).join("config");
        let mut judge = Judge { driver, faults: &mut faults };
        judge.block(table, config, &path);
        judge.required(table, config, &path);
        if ptr::eq(table, &DOCKER) || ptr::eq(table, &PODMAN) {
            judge.ports(group, config, &path);
        }
    }
    // A sidecar's config is laid over one that has all that is required. Nomad picks its driver by those of the tasks.
    let usual = if tasks.iter().any(|task| task.text("Driver") == "podman") { "" } else { "docker" };
    for (index, service) in group.items("Services").iter().enumerate() {
        let sidecar = service.at("Connect").at("SidecarTask");
        let driver = Some(sidecar.text("Driver")).filter(|driver| !driver.is_empty()).unwrap_or(usual);
        if let Some(table) = driver_config(driver) {
            let path = path.join("services").join(index).join("connect").join("sidecarTask").join("config");
            Judge { driver, faults: &mut faults }.block(table, sidecar.at("Config"), &path);
        }
    }
    faults
}

struct Judge<'a> {
    driver: &'a str,
    faults: &'a mut Vec<DriverFault>,
}

impl Judge<'_> {
    fn block(&mut self, table: &Block, body: &Value, path: &Path) {
        // `//` is a comment in HCL's JSON syntax.
        for (key, value) in members(body).filter(|(key, _)| *key != "//") {
            let path = path.join(key.as_str());
            match table.field_for_hcl(key) {
                Some(_) if ptr::eq(table, &PODMAN) && key == "entrypoint" && value.is_string() => {}
                Some(field) => self.value(field.kind, value, &path),
                None => {
                    let keys = Vec::from_iter(table.fields.iter().map(|field| field.hcl_name()));
                    let meant = nearest(key, keys.iter().map(String::as_str));
                    let meant = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
                    self.fault(&path, format!("is not a key of the `{}` driver{meant}", self.driver));
                }
            }
        }
    }

    fn value(&mut self, kind: Kind, value: &Value, path: &Path) {
        match (kind, value) {
            (_, Value::Null) => {}
            (_, Value::String(text)) if text == UNKNOWN => {}
            (Kind::Block(_) | Kind::Map(_, MapSyntax::Either), Value::Array(bodies)) if bodies.len() > 1 => {
                self.fault(path, "must be one block, and not several");
            }
            (Kind::Block(_) | Kind::Repeated(_) | Kind::Map(_, MapSyntax::Either), _) => self.blocks(kind, value, path),
            (_, Value::String(text)) if is_malformed(text) => self.fault(
                path,
                "has a `${` or `%{` that the client will try to fill in, and can't; the job must hold it as `$${` or `%%{`",
            ),
            (Kind::Text, Value::String(_) | Value::Number(_) | Value::Bool(_)) | (Kind::Flag, Value::Bool(_)) => {}
            (Kind::Flag | Kind::Integer(..), Value::String(text)) if templates(text).next().is_some() => {}
            (Kind::Flag, Value::String(text)) if matches!(text.as_str(), "true" | "false" | "1" | "0") => {}
            (Kind::Integer(..), _) if is_whole_number(value) => {}
            // A variable is never a list, so only a function or a constructor can give one.
            (Kind::List(_) | Kind::Map(..), Value::String(text)) if is_expression(text) && text.contains(['(', '[']) => {}
            (Kind::List(item), Value::Array(items)) => {
                items.iter().enumerate().for_each(|(index, it)| self.value(*item, it, &path.join(index)));
            }
            (Kind::Map(item, _), Value::Array(maps)) => {
                for (index, map) in maps.iter().enumerate() {
                    if !map.is_object() && !map.is_null() && !map.as_str().is_some_and(is_expression) {
                        self.fault(&path.join(index), "must be a map");
                    }
                    self.entries(*item, map, &path.join(index));
                }
            }
            (Kind::Map(..), _) => self.fault(path, "must be a block, or a list of maps"),
            (Kind::List(_), _) => self.fault(path, "must be a list"),
            (Kind::Integer(..), _) => self.fault(path, "must be a whole number"),
            (Kind::Flag, _) => self.fault(path, "must be true or false"),
            _ => self.fault(path, "must be a string"),
        }
    }

    /// An object is one block, and a list has one in each place. A list within that is one block in several parts.
    fn blocks(&mut self, kind: Kind, value: &Value, path: &Path) {
        match (kind, value) {
            (_, Value::Array(bodies)) => {
                bodies.iter().enumerate().for_each(|(index, body)| self.blocks(kind, body, &path.join(index)));
            }
            (Kind::Block(table) | Kind::Repeated(table), Value::Object(_)) => self.block(table, value, path),
            (Kind::Map(item, _), Value::Object(_)) => self.entries(*item, value, path),
            _ if value.is_null() || value == UNKNOWN => {}
            _ => self.fault(path, "must be a block"),
        }
    }

    fn entries(&mut self, kind: Kind, map: &Value, path: &Path) {
        members(map).for_each(|(key, value)| self.value(kind, value, &path.join(key.as_str())));
    }

    fn required(&mut self, table: &Block, config: &Value, path: &Path) {
        let lacks = |key: &str| config != UNKNOWN && (!config.has(key) || config.at(key) == "");
        for key in table.fields.iter().filter(|field| field.is_required).map(|field| field.hcl_name()) {
            if lacks(&key) {
                self.fault(&path.join(key), format!("is required by the `{}` driver", self.driver));
            }
        }
        if ptr::eq(table, &JAVA) && lacks("jar_path") && lacks("class") {
            self.fault(path, "needs `jar_path` or `class` for the `java` driver");
        }
    }

    /// The client looks among the ports of the group and of all its tasks.
    fn ports(&mut self, group: &Value, config: &Value, path: &Path) {
        let holders = slice::from_ref(group).iter().chain(group.items("Tasks").iter().map(|task| task.at("Resources")));
        let networks = holders.flat_map(|holder| holder.items("Networks"));
        let ports = networks.flat_map(|it| it.items("ReservedPorts").iter().chain(it.items("DynamicPorts")));
        let defined = Vec::from_iter(ports.map(|port| port.text("Label")));
        for (index, label) in config.items("ports").iter().enumerate() {
            let number = label.as_number().map(ToString::to_string);
            let Some(label) = label.as_str().or(number.as_deref()) else { continue };
            let may_be_added = CONNECT_PORTS.iter().any(|start| label.starts_with(start));
            if defined.contains(&label)
                || defined.contains(&UNKNOWN)
                || may_be_added
                || templates(label).next().is_some()
            {
                continue;
            }
            let values = match defined.as_slice() {
                [] => format!("it is `{label}`, and the group has no ports"),
                _ => format!("it is `{label}`, and the group has `{}`", defined.join("`, `")),
            };
            let reason = "is not the label of a port in the group's networks".to_owned();
            self.faults.push(DriverFault { path: path.join("ports").join(index), reason, values: Some(values) });
        }
    }

    fn fault(&mut self, path: &Path, reason: impl Into<String>) {
        self.faults.push(DriverFault { path: path.clone(), reason: reason.into(), values: None });
    }
}

fn is_whole_number(value: &Value) -> bool {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).is_some_and(|number| number.fract() == 0.0)
}

/// Whether the text is nothing but a `${…}`, whose value keeps its own type.
fn is_expression(text: &str) -> bool {
    text.starts_with("${") && text.ends_with('}')
}

/// The mark of each `${` and `%{` that isn't escaped, with the text after it.
fn templates(text: &str) -> impl Iterator<Item = (char, &str)> {
    text.match_indices('{').filter_map(|(at, _)| {
        let mut before = text.get(..at)?.chars().rev();
        let mark = before.next().filter(|mark| matches!(mark, '$' | '%') && before.next() != Some(*mark))?;
        Some((mark, text.get(at + 1..)?))
    })
}

/// Finds the slips that are sure to be no template: the shell's `${NAME:-default}`, `${NAME##*/}` and the like, and a format
/// such as curl's `%{http_code}`.
fn is_malformed(text: &str) -> bool {
    const SHELL_OPERATORS: [&str; 11] = [":", "#", "%%", "%.", "%/", "%*", "//", "[@", "@", "^", ","];
    templates(text).any(|(mark, rest)| {
        let rest = rest.trim_start_matches([' ', '~']);
        let after = rest.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        match (mark, rest.strip_suffix(after).unwrap_or_default()) {
            _ if rest.starts_with('}') || !rest.contains('}') => true,
            ('$', _) => !after.starts_with("::") && SHELL_OPERATORS.iter().any(|it| after.starts_with(it)),
            (_, word) => !matches!(word, "" | "if" | "else" | "endif" | "for" | "endfor"),
        }
    })
}
