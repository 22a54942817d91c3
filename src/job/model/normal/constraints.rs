//! The constraints that Nomad appends so that a group lands only on nodes that have what it uses.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::drop_appended;
use super::services::is_consul;
use crate::job::model::tree::Tree;

const NOMAD_VERSION: &str = "${attr.nomad.version}";

/// A constraint that some feature calls for.
struct Implied {
    constraint: Value,
    unless: Unless,
}

/// What keeps Nomad from appending it.
enum Unless {
    /// Any constraint on the same attribute.
    SameAttribute,
    /// The very same constraint.
    Present,
    /// Nothing: it is appended once more each time that a stored job is registered again.
    Never,
}

pub fn drop_implied(group: &mut Value, secret_providers: &BTreeSet<String>) {
    let implied: Vec<Implied> = [
        for_services(group),
        for_networks(group),
        for_signals(group),
        for_identities(group),
        for_partition(group),
        group.items("Tasks").iter().flat_map(for_task).collect(),
        secret_providers.iter().map(|provider| for_secrets(provider)).collect(),
    ]
    .into_iter()
    .flatten()
    .collect();
    drop_any_of(group, &implied);
    for task in group.items_mut("Tasks") {
        let implied: Vec<Implied> =
            task.items("Services").iter().flat_map(for_consul).chain(for_partition(task)).collect();
        drop_any_of(task, &implied);
    }
}

fn drop_any_of(owner: &mut Value, implied: &[Implied]) {
    drop_appended(owner, "Constraints", |last, before| {
        implied.iter().filter(|implied| implied.constraint == *last).any(|implied| match implied.unless {
            Unless::SameAttribute => before.iter().all(|other| other.at("LTarget") != last.at("LTarget")),
            Unless::Present => !before.contains(last),
            Unless::Never => true,
        })
    });
}

/// One task's use of a secrets plugin constrains every group of the job.
pub fn secret_providers(job: &Value) -> BTreeSet<String> {
    let tasks = job.items("TaskGroups").iter().flat_map(|group| group.items("Tasks"));
    tasks.flat_map(|task| task.items("Secrets")).map(|secret| secret.text("Provider").to_owned()).collect()
}

fn for_secrets(provider: &str) -> Implied {
    implied(&format!("${{attr.plugins.secrets.{provider}.version}}"), "is_set", "", Unless::SameAttribute)
}

fn services(group: &Value) -> impl Iterator<Item = &Value> {
    group.items("Services").iter().chain(group.items("Tasks").iter().flat_map(|task| task.items("Services")))
}

/// Older servers constrain the group for its tasks' Consul services too.
fn for_services(group: &Value) -> Vec<Implied> {
    let mut all: Vec<Implied> = services(group).flat_map(for_consul).collect();
    for service in services(group).filter(|service| !is_consul(service)) {
        all.push(implied("${attr.nomad.service_discovery}", "=", "true", Unless::Present));
        if !service.items("Checks").is_empty() {
            all.push(implied(NOMAD_VERSION, "semver", ">= 1.4.0", Unless::Present));
        }
    }
    all
}

/// Nomad 1.6 asks for Consul 1.7, and later versions for 1.8.
fn for_consul(service: &Value) -> Vec<Implied> {
    let version = attribute("consul", service.text("Cluster"), "version");
    let ranges = [">= 1.7.0", ">= 1.8.0"].into_iter().filter(|_| is_consul(service));
    ranges.map(|range| implied(&version, "semver", range, Unless::SameAttribute)).collect()
}

fn for_partition(owner: &Value) -> Vec<Implied> {
    let consul = owner.at("Consul");
    let partition = Some(consul.text("Partition")).filter(|partition| !partition.is_empty());
    let attribute = attribute("consul", consul.text("Cluster"), "partition");
    Vec::from_iter(partition.map(|partition| implied(&attribute, "=", partition, Unless::Never)))
}

fn for_networks(group: &Value) -> Vec<Implied> {
    let cni = |plugin: &str, range| {
        implied(&format!("${{attr.plugins.cni.version.{plugin}}}"), "semver", range, Unless::SameAttribute)
    };
    let mut all = Vec::new();
    if group.items("Networks").iter().any(|network| network.text("Mode") == "bridge") {
        all.extend(["bridge", "firewall", "host-local", "loopback", "portmap"].map(|plugin| cni(plugin, ">= 0.4.0")));
    }
    if services(group).any(|service| service.at("Connect").at("SidecarService").at("Proxy").has("TransparentProxy")) {
        all.push(cni("consul-cni", ">= 1.4.2"));
        all.push(implied(NOMAD_VERSION, "semver", ">= 1.8.0-dev", Unless::SameAttribute));
    }
    all
}

fn for_signals(group: &Value) -> Vec<Implied> {
    let mut signals = BTreeSet::new();
    for task in group.items("Tasks") {
        let blocks = task.items("Templates").iter().chain([task.at("Vault")]);
        signals.extend(blocks.filter(|block| block.text("ChangeMode") == "signal").map(|b| b.text("ChangeSignal")));
        signals.insert(task.text("KillSignal"));
    }
    signals.remove("");
    if signals.is_empty() {
        return Vec::new();
    }
    vec![implied("${attr.os.signals}", "set_contains", &Vec::from_iter(signals).join(","), Unless::Present)]
}

fn for_identities(group: &Value) -> Vec<Implied> {
    let has_identity = services(group).any(|service| service.has("Identity"))
        || group.items("Tasks").iter().any(|task| !task.items("Identities").is_empty());
    Vec::from_iter(has_identity.then(|| implied(NOMAD_VERSION, "semver", ">= 1.7.0-a", Unless::Never)))
}

fn for_task(task: &Value) -> Vec<Implied> {
    let mut all = Vec::new();
    if task.has("Vault") {
        let cluster = task.at("Vault").text("Cluster");
        let range = if cluster == "default" { ">= 0.6.1" } else { ">= 1.11.0" };
        all.push(implied(&attribute("vault", cluster, "version"), "semver", range, Unless::SameAttribute));
    }
    if !matches!(task.at("Resources").at("NUMA").text("Affinity"), "" | "none") {
        all.push(implied(NOMAD_VERSION, "semver", ">= 1.6.3-dev", Unless::Present));
        all.push(implied("${attr.kernel.name}", "=", "linux", Unless::Present));
    }
    if task.at("Schedule").has("Cron") {
        all.push(implied(NOMAD_VERSION, "semver", ">= 1.8.0-dev", Unless::SameAttribute));
    }
    all
}

/// A node attribute of a Consul or Vault cluster.
pub fn attribute(product: &str, cluster: &str, name: &str) -> String {
    match cluster {
        "" | "default" => format!("${{attr.{product}.{name}}}"),
        _ => format!("${{attr.{product}.{cluster}.{name}}}"),
    }
}

pub fn constraint(left: &str, operand: &str, right: &str) -> Value {
    json!({"LTarget": left, "Operand": operand, "RTarget": right})
}

fn implied(left: &str, operand: &str, right: &str, unless: Unless) -> Implied {
    Implied { constraint: constraint(left, operand, right), unless }
}
