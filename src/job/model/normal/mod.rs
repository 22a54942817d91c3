//! The normal form of a job, in which a canonical parse equals what Nomad stores for it.
//!
//! Each rule stands for one thing that a server does to a job on the way in, and runs on both sides of a comparison.
//! A rule either fills in what Nomad would fill in, or removes what Nomad would derive, and then only if the value is
//! exactly the derived one. So a job in normal form is still a job, and registers as the one that it came from.

mod connect;
mod constraints;
mod proxies;
mod services;

use serde_json::{Value, json};

pub use self::connect::is_proxy;
pub use self::proxies::{is_stray_proxy, remove_injected as remove_injected_proxies};
use super::defaults::{SECOND, predates_1_10};
use super::schema::{JOB, Kind, each_block};
use super::tree::Tree;

/// Brings a canonical parse or a stored job, already respelled, into normal form.
pub fn normalize(job: &mut Value) {
    drop_retired_fields(job);
    drop_discarded_fields(job);
    drop_what_groups_inherit(job);
    fill_job(job);

    let secret_providers = constraints::secret_providers(job);
    let mut groups = job.unset("TaskGroups").unwrap_or_default();
    for group in groups.as_array_mut().into_iter().flatten() {
        drop_untyped_volumes(group);
        fill_group(group);
        services::normalize(group, job);
        connect::normalize(group);
        proxies::inject(group);
        group.items_mut("Tasks").iter_mut().for_each(|task| fill_task(task, job));
        constraints::drop_implied(group, &secret_providers);
    }
    job.set("TaskGroups", groups);
}

/// Gives a job what depends on the cluster, from the same job as that cluster gave it.
pub fn place_like(job: &mut Value, like: &Value) {
    job.set("Region", like.at("Region").clone());
    job.unset("VaultToken");
    if predates_1_10(like) {
        job.set("VaultToken", "");
    }
}

/// Since 1.10 Nomad accepts these fields and acts on none of them.
fn drop_retired_fields(job: &mut Value) {
    if predates_1_10(job) {
        return;
    }
    for group in job.items_mut("TaskGroups") {
        for field in ["MaxClientDisconnect", "PreventRescheduleOnLost", "StopAfterClientDisconnect"] {
            group.unset(field);
        }
        for vault in group.items_mut("Tasks").iter_mut().filter_map(|task| task.block_mut("Vault")) {
            vault.unset("Policies");
        }
    }
}

/// Indexes, status, tokens, and a few fields that the API accepts and never stores.
fn drop_discarded_fields(job: &mut Value) {
    each_block(job, JOB, &mut |members, kind| {
        for (name, kind) in kind.fields() {
            if let Kind::Discarded = kind {
                members.remove(*name);
            }
        }
    });
}

/// These have been copied into the groups, and the job itself keeps only two fields of `update`.
fn drop_what_groups_inherit(job: &mut Value) {
    for field in ["Migrate", "Reschedule", "ConsulNamespace"] {
        job.unset(field);
    }
    let update = job.unset("Update").unwrap_or_default();
    match update.int("MaxParallel") {
        Some(limit @ 1..) => job.set("Update", json!({"MaxParallel": limit, "Stagger": update.at("Stagger")})),
        _ => job.set("Update", json!({"MaxParallel": 0})),
    }
}

fn fill_job(job: &mut Value) {
    job.fill_zero("Priority", 50);
    job.fill_zero("NodePool", "default");
    job.fill_zero("Datacenters", json!(["*"]));
    if let Some(parameterized) = job.block_mut("ParameterizedJob") {
        parameterized.fill_zero("Payload", "optional");
    }
}

fn drop_untyped_volumes(group: &mut Value) {
    if let Some(Value::Object(volumes)) = group.get_mut("Volumes") {
        volumes.retain(|_, volume| matches!(volume.text("Type"), "host" | "csi"));
    }
}

fn fill_group(group: &mut Value) {
    fill_host_networks(group);
    fill_cluster(group, "Consul");
    group.block_mut("Scaling").into_iter().for_each(fill_scaling);
    if let Some(disconnect) = group.block_mut("Disconnect") {
        disconnect.fill_zero("Reconcile", "best_score");
    }
}

fn fill_task(task: &mut Value, job: &Value) {
    task.fill_zero("KillTimeout", 5 * SECOND);
    fill_cluster(task, "Consul");
    fill_cluster(task, "Vault");
    task.block_mut("Resources").into_iter().for_each(fill_host_networks);
    task.items_mut("ScalingPolicies").iter_mut().for_each(fill_scaling);
    if let Some(vault) = task.block_mut("Vault") {
        vault.fill_zero("Namespace", job.text("VaultNamespace"));
        vault.fill_zero("ChangeMode", "restart");
    }
    drop_default_identity(task);
    raise_signals(task);
}

fn fill_host_networks(owner: &mut Value) {
    for network in owner.items_mut("Networks") {
        for ports in ["ReservedPorts", "DynamicPorts"] {
            network.items_mut(ports).iter_mut().for_each(|port| port.fill_zero("HostNetwork", "default"));
        }
    }
}

fn fill_cluster(owner: &mut Value, block: &str) {
    owner.block_mut(block).into_iter().for_each(|block| block.fill_zero("Cluster", "default"));
}

fn fill_scaling(policy: &mut Value) {
    policy.fill("Enabled", true);
    policy.fill("Max", -1);
    policy.fill_zero("Type", "horizontal");
}

/// Every task gets a default identity, whose name and audience are fixed.
fn drop_default_identity(task: &mut Value) {
    if let Some(identity) = task.block_mut("Identity")
        && matches!(identity.text("Name"), "" | "default")
    {
        identity.unset("Name");
        identity.unset("Audience");
    }
}

fn raise_signals(task: &mut Value) {
    let raise = |block: &mut Value| {
        if let Some(Value::String(signal)) = block.get_mut("ChangeSignal") {
            *signal = signal.to_uppercase();
        }
    };
    for block in ["Vault", "Identity"] {
        task.block_mut(block).into_iter().for_each(raise);
    }
    for list in ["Templates", "Identities"] {
        task.items_mut(list).iter_mut().for_each(raise);
    }
}

/// Nomad appends, so only the end of a list can be its work. The rest keeps its positions.
fn drop_appended(owner: &mut Value, list: &str, is_appended: impl Fn(&Value, &[Value]) -> bool) {
    if let Some(items) = owner.list_mut(list) {
        while items.split_last().is_some_and(|(last, before)| is_appended(last, before)) {
            items.pop();
        }
    }
}
