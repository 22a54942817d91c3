//! The defaults that a canonical parse fills in, for API JSON, which Nomad has no endpoint to canonicalise.
//!
//! They serve comparison only. A job is written as the program gave it, so the server's own defaults apply.

use serde_json::{Value, json};

use super::tree::Tree;
use crate::units::is_zero;

pub const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

/// Whether a parse or a stored job comes from a Nomad before 1.10, the release that took this field out.
pub fn predates_1_10(job: &Value) -> bool {
    job.get("VaultToken").is_some()
}

/// Fills in a job's defaults. Where Nomad's versions disagree, `like` decides: the same job as this cluster gave it.
pub fn fill(job: &mut Value, like: Option<&Value>) {
    job.fill("Name", job.at("ID").clone());
    job.fill("Type", "service");
    if job.has("Update") || has_default_update(job, like) {
        job.slot("Update").fill_from(&update());
    }
    if let Some(periodic) = job.block_mut("Periodic") {
        periodic.fill_from(&json!({"Enabled": true, "SpecType": "cron"}));
        periodic.fill_zero("TimeZone", "UTC");
    }
    if let Some(multiregion) = job.block_mut("Multiregion") {
        fill_each(multiregion, "Regions", &json!({"Count": 1}));
    }
    weights(job);

    let always_consul = like.is_some_and(predates_1_10);
    let mut groups = job.unset("TaskGroups").unwrap_or_default();
    for each in groups.as_array_mut().into_iter().flatten() {
        // Before Nomad 1.10 every group had a `consul` block.
        if always_consul || each.has("Consul") {
            each.slot("Consul").fill_zero("Namespace", job.text("ConsulNamespace"));
        }
        group(each, job);
    }
    job.set("TaskGroups", groups);
}

/// System jobs have had a default update strategy only since Nomad 1.11.
fn has_default_update(job: &Value, like: Option<&Value>) -> bool {
    match job.text("Type") {
        "service" => true,
        "system" => like.is_none_or(|like| !is_zero(like.at("Update").at("MaxParallel"))),
        _ => false,
    }
}

fn group(group: &mut Value, job: &Value) {
    group.fill("Count", group.at("Scaling").int("Min").unwrap_or(1));
    let count = group.at("Count").clone();
    if let Some(scaling) = group.block_mut("Scaling") {
        scaling.fill("Min", count);
    }
    group.slot("EphemeralDisk").fill("SizeMB", 300);
    fill_block(group, "Disconnect", &json!({"Replace": true}));
    policies(group, job);
    weights(group);

    let restart = group.at("RestartPolicy").clone();
    let prefix = format!("{}-{}", job.text("Name"), group.text("Name"));
    services(group, &prefix);
    for each in group.items_mut("Tasks") {
        each.slot("RestartPolicy").fill_from(&restart);
        services(each, &format!("{prefix}-{}", each.text("Name")));
        task(each);
    }
}

/// A group's policies come from the group, then from the job, then from the job's type.
fn policies(group: &mut Value, job: &Value) {
    let kind = job.text("Type");
    let job_updates = job.at("Update").as_object().is_some_and(|update| !update.values().all(is_zero));
    for (field, of_job, applies, default) in [
        ("Update", job.at("Update"), job_updates, update()),
        ("Migrate", job.at("Migrate"), job.has("Migrate") || kind == "service", migrate()),
        ("ReschedulePolicy", job.at("Reschedule"), true, reschedule(kind)),
        ("RestartPolicy", &Value::Null, true, restart(kind)),
    ] {
        if applies || group.has(field) {
            group.slot(field).fill_from(of_job);
            group.slot(field).fill_from(&default);
        }
    }
}

fn update() -> Value {
    json!({
        "Stagger": 30 * SECOND, "MaxParallel": 1, "HealthCheck": "checks",
        "MinHealthyTime": 10 * SECOND, "HealthyDeadline": 5 * MINUTE, "ProgressDeadline": 10 * MINUTE,
    })
}

/// An update strategy that leaves no field for a default to fill.
pub fn no_update() -> Value {
    json!({
        "Stagger": 0, "MaxParallel": 0, "HealthCheck": "",
        "MinHealthyTime": 0, "HealthyDeadline": 0, "ProgressDeadline": 0,
    })
}

fn migrate() -> Value {
    json!({"MaxParallel": 1, "HealthCheck": "checks", "MinHealthyTime": 10 * SECOND, "HealthyDeadline": 5 * MINUTE})
}

fn reschedule(job_type: &str) -> Value {
    match job_type {
        "service" => json!({"Delay": 30 * SECOND, "DelayFunction": "exponential", "MaxDelay": HOUR, "Unlimited": true}),
        "batch" => json!({"Attempts": 1, "Interval": 24 * HOUR, "Delay": 5 * SECOND, "DelayFunction": "constant"}),
        _ => Value::Null,
    }
}

fn restart(job_type: &str) -> Value {
    match job_type {
        "service" | "system" => json!({"Attempts": 2, "Interval": 30 * MINUTE, "Delay": 15 * SECOND, "Mode": "fail"}),
        _ => json!({"Attempts": 3, "Interval": 24 * HOUR, "Delay": 15 * SECOND, "Mode": "fail"}),
    }
}

fn task(task: &mut Value) {
    workload(task);
    weights(task);
    fill_block(task, "Vault", &json!({"Env": true, "ChangeSignal": "SIGHUP"}));
    task.items_mut("Artifacts").iter_mut().for_each(artifact);
    task.items_mut("Templates").iter_mut().for_each(template);
    if let Some(plugin) = task.block_mut("CSIPluginConfig") {
        plugin.fill_zero("MountDir", "/csi");
        plugin.fill_zero("StagePublishBaseDir", "/local/csi");
        plugin.fill_zero("HealthTimeout", 30 * SECOND);
    }
}

/// What a task and a `sidecar_task` have in common.
fn workload(task: &mut Value) {
    task.fill("KillTimeout", 5 * SECOND);
    task.slot("LogConfig").fill_from(&json!({"MaxFiles": 10, "MaxFileSizeMB": 10}));
    fill_each(task, "VolumeMounts", &json!({"PropagationMode": "private"}));

    let resources = task.slot("Resources");
    if !resources.has("Cores") {
        resources.fill("CPU", 100);
    }
    resources.fill("MemoryMB", 300);
    for device in resources.items_mut("Devices") {
        device.fill("Count", 1);
        weights(device);
    }
    if let Some(numa) = resources.block_mut("NUMA") {
        numa.fill_zero("Affinity", "none");
    }
}

fn artifact(artifact: &mut Value) {
    artifact.fill("GetterMode", "any");
    let file = match artifact.text("GetterMode") {
        "file" => artifact.text("GetterSource").trim_end_matches('/').rsplit('/').next().unwrap_or_default(),
        _ => "",
    };
    artifact.fill("RelativeDest", format!("local/{file}"));
}

fn template(template: &mut Value) {
    template.fill_from(&json!({
        "ChangeMode": "restart", "Splay": 5 * SECOND, "Perms": "0644", "LeftDelim": "{{", "RightDelim": "}}",
    }));
    if template.text("ChangeMode") == "signal" {
        template.fill("ChangeSignal", "SIGHUP");
    }
    fill_block(template, "ChangeScript", &json!({"Timeout": 5 * SECOND}));
}

fn services(owner: &mut Value, default_name: &str) {
    for service in owner.items_mut("Services") {
        service.fill_zero("Name", default_name);
        service.fill_zero("AddressMode", "auto");
        service.fill_zero("OnUpdate", "require_healthy");
        if let Some(weights) = service.block_mut("Weights") {
            at_least(weights, &["Passing", "Warning"], 1);
        }
        checks(service);
        service.block_mut("Connect").into_iter().for_each(connect);
    }
}

fn checks(service: &mut Value) {
    let (on_update, restart) = (service.at("OnUpdate").clone(), service.at("CheckRestart").clone());
    for check in service.items_mut("Checks") {
        check.fill_zero("OnUpdate", on_update.clone());
        at_least(check, &["SuccessBeforePassing", "FailuresBeforeCritical", "FailuresBeforeWarning"], 0);
        if restart.is_object() || check.has("CheckRestart") {
            let own = check.slot("CheckRestart");
            own.fill_zero("Limit", restart.at("Limit").clone());
            own.fill_zero("IgnoreWarnings", restart.flag("IgnoreWarnings"));
            own.fill("Grace", restart.int("Grace").unwrap_or(SECOND));
        }
    }
}

fn connect(connect: &mut Value) {
    if let Some(task) = connect.block_mut("SidecarTask") {
        workload(task);
        task.fill("ShutdownDelay", 0);
    }
    if let Some(ingress) = connect.pointer_mut("/Gateway/Ingress") {
        ingress.items_mut("Listeners").iter_mut().for_each(|listener| listener.fill_zero("Protocol", "tcp"));
    }
}

fn weights(owner: &mut Value) {
    fill_each(owner, "Affinities", &json!({"Weight": 50}));
    fill_each(owner, "Spreads", &json!({"Weight": 50}));
}

fn at_least(block: &mut Value, fields: &[&str], least: i64) {
    for field in fields {
        block.set(field, block.int(field).unwrap_or(0).max(least));
    }
}

fn fill_each(owner: &mut Value, list: &str, defaults: &Value) {
    owner.items_mut(list).iter_mut().for_each(|item| item.fill_from(defaults));
}

/// Fills a block only if it is there.
fn fill_block(owner: &mut Value, field: &str, defaults: &Value) {
    owner.block_mut(field).into_iter().for_each(|block| block.fill_from(defaults));
}
