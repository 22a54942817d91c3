//! The Envoy tasks that Nomad adds for Connect sidecars and gateways.
//!
//! The normal form includes them, so that a hand edit to one shows as a change to a field of that task.

use serde_json::{Value, json};

use super::connect::{Role, is_proxy, is_short_hash};
use super::constraints::{attribute, constraint};
use crate::job::model::defaults::SECOND;
use crate::job::model::tree::Tree;
use crate::units::is_zero;

/// Stands for the random suffix that Nomad gives a sidecar whose name is taken.
const SUFFIX: &str = "000000";

/// Whether a task is the proxy of a service that its group, in normal form, doesn't have.
pub fn is_stray_proxy(task: &Value, group: &Value) -> bool {
    is_proxy(task) && proxied_services(group).iter().all(|(service, role)| role.task_kind(service) != task.text("Kind"))
}

/// Adds the proxies that a group lacks, and puts all proxies after the other tasks.
pub fn inject(group: &mut Value) {
    for (service, role) in proxied_services(group) {
        let (kind, label) = (role.task_kind(&service), role.label(&service));
        if !group.items("Tasks").iter().any(|task| task.text("Kind") == kind) {
            group.push("Tasks", new_proxy(group, &service, role));
        } else if role == Role::Sidecar {
            for task in group.items_mut("Tasks").iter_mut().filter(|task| task.text("Kind") == kind) {
                if task.text("Name").strip_prefix(&format!("{label}-")).is_some_and(is_short_hash) {
                    task.set("Name", format!("{label}-{SUFFIX}"));
                }
                customize(task, service.at("Connect").at("SidecarTask"));
            }
        }
    }
    group.items_mut("Tasks").sort_by_key(is_proxy);
}

/// Removes each proxy that `is_same` as the one that Nomad would add in its place.
pub fn remove_injected(group: &mut Value, is_same: impl Fn(&Value, &Value) -> bool) {
    for (service, role) in proxied_services(group) {
        let kind = role.task_kind(&service);
        let mut without = group.clone();
        without.list_mut("Tasks").into_iter().for_each(|tasks| tasks.retain(|task| task.text("Kind") != kind));
        if is_same(group, &without) {
            *group = without;
        }
    }
}

fn proxied_services(group: &Value) -> Vec<(Value, Role)> {
    let services = group.items("Services").iter();
    services
        .filter_map(|service| Role::of(service).filter(|role| role.has_proxy()).map(|r| (service.clone(), r)))
        .collect()
}

fn new_proxy(group: &Value, service: &Value, role: Role) -> Value {
    let uses = |driver| group.items("Tasks").iter().any(|task| task.text("Driver") == driver);
    let mut task = json!({
        "Name": role.label(service),
        "Kind": role.task_kind(service),
        "Driver": if uses("podman") && !uses("docker") { "podman" } else { "docker" },
        "Config": {
            "image": if role == Role::Sidecar { "${meta.connect.sidecar_image}" } else { "${meta.connect.gateway_image}" },
            "args": [
                "-c", "${NOMAD_SECRETS_DIR}/envoy_bootstrap.json",
                "-l", "${meta.connect.log_level}",
                "--concurrency", "${meta.connect.proxy_concurrency}",
                "--disable-hot-restart",
            ],
        },
        "ShutdownDelay": 5 * SECOND,
        "LogConfig": {"MaxFiles": 2, "MaxFileSizeMB": 2},
        "Resources": {"CPU": 250, "MemoryMB": 128},
        "RestartPolicy": group.at("RestartPolicy"),
        "Constraints": constraints(service),
    });
    if role == Role::Sidecar {
        task.set("Lifecycle", json!({"Hook": "prestart", "Sidecar": true}));
        if group.named("Tasks", &role.label(service)).is_some() {
            task.set("Name", format!("{}-{SUFFIX}", role.label(service)));
        }
    } else if group.items("Networks").first().is_some_and(|network| network.text("Mode") == "host") {
        task.slot("Config").set("network_mode", "host");
    }
    customize(&mut task, service.at("Connect").at("SidecarTask"));
    task
}

fn constraints(service: &Value) -> Vec<Value> {
    let consul = |name| attribute("consul", service.text("Cluster"), name);
    let mut constraints =
        vec![constraint(&consul("version"), "semver", ">= 1.8.0"), constraint(&consul("grpc"), ">", "0")];
    let tls = service.at("Connect").at("Gateway").at("Ingress").at("TLS");
    if ["TLSMinVersion", "TLSMaxVersion", "CipherSuites"].iter().any(|field| !is_zero(tls.at(field))) {
        constraints.push(constraint(&consul("version"), "semver", ">= 1.11.2"));
    }
    constraints
}

/// Lays a service's `sidecar_task` block over its proxy.
fn customize(task: &mut Value, custom: &Value) {
    if !matches!(custom.text("Driver"), "") && custom.text("Driver") != task.text("Driver") {
        task.unset("Config");
    }
    overlay(task, custom, &["Name", "Driver", "User", "KillSignal", "VolumeMounts", "Identities"]);
    let resources = ["CPU", "Cores", "MemoryMB", "MemoryMaxMB", "SecretsMB", "Networks", "Devices"];
    overlay(task.slot("Resources"), custom.at("Resources"), &resources);
    overlay(task.slot("LogConfig"), custom.at("LogConfig"), &["MaxFiles", "MaxFileSizeMB"]);
    for field in ["KillTimeout", "ShutdownDelay"].into_iter().filter(|field| custom.has(field)) {
        task.set(field, custom.at(field).clone());
    }
    for map in ["Config", "Env", "Meta"] {
        for (key, value) in custom.at(map).as_object().into_iter().flatten() {
            task.slot(map).set(key, value.clone());
        }
    }
}

fn overlay(block: &mut Value, custom: &Value, fields: &[&str]) {
    for field in fields.iter().filter(|field| !is_zero(custom.at(field))) {
        block.set(field, custom.at(field).clone());
    }
}
