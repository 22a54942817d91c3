//! Everything but the volumes: the request that the official plugin would have sent, and what it would have stored.

use serde_json::{Value, json};

use super::{Clusters, Object, Version};
use crate::{
    resources::with,
    state::text,
    support::{Api, sleeper},
};

const RULES: &str = "node {\n  policy = \"read\"\n}\n";

pub fn seed(clusters: &Clusters, version: Version) -> Vec<Object> {
    let nomad = Api::new(clusters.to_main.address()).with_token(clusters.main.token().unwrap());
    let mut objects = vec![job(&nomad), namespace(&nomad), node_pool(&nomad), variable(&nomad), scheduler(&nomad)];
    objects.extend(acl(&nomad));
    objects.extend(logins(&nomad));
    objects.extend(enterprise(&nomad));
    if version >= (2, 6, 0) {
        objects.push(write_only_variable(&nomad));
    }
    objects
}

fn described() -> Value {
    json!({ "description": "edited" })
}

fn job(nomad: &Api) -> Object {
    let plain = sleeper("web").replacen("{\n", "{\n  namespace   = \"jobs\"\n  datacenters = [\"b\", \"a\"]\n", 1);
    let jobspec = format!("variable \"release\" {{}}\n{}", plain.replace("\"one\"", "var.release"));
    let nomad = nomad.create_namespace("jobs");
    let submission = json!({ "Source": jobspec, "Format": "hcl2", "VariableFlags": { "release": "one" } });
    nomad.put("/v1/jobs", json!({ "Job": nomad.parse(&plain), "Submission": submission }));
    let live = nomad.job("web");
    let rolling = json!({ "stagger": "30s", "maxParallel": 10, "healthCheck": "checks", "minHealthyTime": "10ms", "healthyDeadline": "5m0s" });
    let group = json!({ "name": "main", "count": 1, "meta": {}, "updateStrategies": [rolling], "tasks": [{ "name": "app", "driver": "raw_exec", "meta": {} }] });
    Object {
        name: "job",
        kind: "Job",
        id: json!("web"),
        given: json!({ "jobspec": jobspec, "hcl2": { "vars": { "release": "one" } } }),
        filled: json!({
            "deregisterOnDestroy": true, "deregisterOnIdChange": true, "detach": true, "preserveCounts": false,
            "rerunIfDead": false, "hcl1": false, "hcl2": { "allowFs": false },
        }),
        read: json!({
            "name": "web", "namespace": "jobs", "type": "service", "region": "global", "priority": 50, "datacenters": ["a", "b"],
            "status": live["Status"], "statusDescription": "", "parentId": "", "stop": false, "stable": false, "allAtOnce": false,
            "version": 0, "createIndex": live["CreateIndex"], "allocationIds": [], "taskGroups": [group],
            "modifyIndex": live["JobModifyIndex"].to_string(), "submitTime": live["SubmitTime"].to_string(),
            "updateStrategies": [{ "stagger": "30s", "maxParallel": 1, "minHealthyTime": "0s", "healthyDeadline": "0s" }],
        }),
        edit: json!({ "hcl2": { "vars": { "release": "two" } } }),
    }
}

fn namespace(nomad: &Api) -> Object {
    let name = "space-1a2b3c4";
    nomad.put(
        "/v1/namespace",
        json!({ "Name": name, "Meta": { "a.b": "c" }, "Capabilities": { "EnabledTaskDrivers": ["exec"] } }),
    );
    Object {
        name: "space",
        kind: "Namespace",
        id: json!(name),
        given: json!({ "meta": { "a.b": "c" }, "capabilities": { "enabledTaskDrivers": ["exec"] } }),
        filled: json!({ "name": name }),
        read: json!({ "description": "", "quota": "" }),
        edit: described(),
    }
}

fn node_pool(nomad: &Api) -> Object {
    nomad.put("/v1/node/pools", json!({ "Name": "gpu", "Meta": { "owner": "research" } }));
    Object {
        name: "pool",
        kind: "NodePool",
        id: json!("gpu"),
        given: json!({ "name": "gpu", "meta": { "owner": "research" } }),
        filled: json!({}),
        read: json!({ "description": "", "nodeIdentityTtl": "24h0m0s" }),
        edit: described(),
    }
}

fn variable(nomad: &Api) -> Object {
    nomad.put("/v1/var/apps/web", json!({ "Items": { "password": "hunter2" } }));
    Object {
        name: "variable",
        kind: "Variable",
        id: json!("/apps/web@default"),
        given: json!({ "path": "/apps/web", "items": { "password": "hunter2" } }),
        filled: json!({ "namespace": "default" }),
        read: json!({}),
        edit: json!({ "items": { "password": "hunter3" } }),
    }
}

fn write_only_variable(nomad: &Api) -> Object {
    nomad.put("/v1/var/apps/db", json!({ "Items": { "password": "hunter2" } }));
    Object {
        name: "writeOnly",
        kind: "Variable",
        id: json!("apps/db@default"),
        given: json!({ "path": "apps/db", "itemsWo": r#"{"password":"hunter2"}"#, "itemsWoVersion": 1 }),
        filled: json!({ "namespace": "default" }),
        read: json!({ "itemsWo": null }),
        edit: json!({ "itemsWo": r#"{"password":"hunter3"}"#, "itemsWoVersion": 2 }),
    }
}

fn scheduler(nomad: &Api) -> Object {
    let settings = json!({ "SchedulerAlgorithm": "binpack", "PreemptionConfig": { "BatchSchedulerEnabled": true } });
    nomad.put("/v1/operator/scheduler/configuration", settings);
    let others = json!({ "service_scheduler_enabled": false, "sysbatch_scheduler_enabled": false, "system_scheduler_enabled": false });
    Object {
        name: "scheduler",
        kind: "SchedulerConfig",
        id: json!("nomad-scheduler-configuration-global"),
        given: json!({ "preemptionConfig": { "batch_scheduler_enabled": true } }),
        filled: json!({ "schedulerAlgorithm": "binpack", "memoryOversubscriptionEnabled": false }),
        read: json!({ "preemptionConfig": others }),
        edit: json!({ "schedulerAlgorithm": "spread" }),
    }
}

fn acl(nomad: &Api) -> [Object; 3] {
    for name in ["a", "b"] {
        nomad.put(&format!("/v1/acl/policy/{name}"), json!({ "Name": name, "Rules": RULES }));
    }
    let workloads = json!({ "Namespace": "default", "JobID": "web" });
    nomad.put("/v1/acl/policy/readers", json!({ "Name": "readers", "Rules": RULES, "JobACL": workloads }));
    let policy = Object {
        name: "policy",
        kind: "AclPolicy",
        id: json!("readers"),
        given: json!({ "name": "readers", "rulesHcl": RULES, "jobAcl": { "jobId": "web" } }),
        filled: json!({ "jobAcl": { "namespace": "default" } }),
        read: json!({ "description": "" }),
        edit: described(),
    };

    let put_role = |name| {
        nomad.put("/v1/acl/role", json!({ "Name": name, "Policies": [{ "Name": "b" }, { "Name": "a" }] }))["ID"].take()
    };
    let role = Object {
        name: "role",
        kind: "AclRole",
        id: put_role("on-call"),
        given: json!({ "name": "on-call", "policies": [{ "name": "b" }, { "name": "a" }] }),
        filled: json!({}),
        read: json!({ "description": "", "policies": [{ "name": "a" }, { "name": "b" }] }),
        edit: described(),
    };

    let (name, base) = ("token-0f1e2d3", put_role("base"));
    let live = json!({ "Name": name, "Type": "client", "Policies": ["a", "b"], "Roles": [{ "ID": base }], "ExpirationTTL": "1h" });
    let live = nomad.put("/v1/acl/token", live);
    let token = Object {
        name: "token",
        kind: "AclToken",
        id: live["AccessorID"].clone(),
        given: json!({ "type": "client", "policies": ["b", "a"], "roles": [{ "id": base }], "expirationTtl": "1h" }),
        filled: json!({ "name": name, "global": false }),
        read: json!({
            "accessorId": live["AccessorID"], "secretId": live["SecretID"], "expirationTtl": "1h0m0s",
            "policies": ["a", "b"], "roles": [{ "id": base, "name": "base" }],
            "createTime": text(&live["CreateTime"]).replace('T', " ").replace('Z', " +0000 UTC"),
            "expirationTime": format!("{}Z", &text(&live["ExpirationTime"])[..19]),
        }),
        edit: json!({ "policies": ["a"] }),
    };
    [policy, role, token]
}

fn logins(nomad: &Api) -> [Object; 2] {
    let url = "http://127.0.0.1:1/sso";
    let config = json!({ "OIDCDiscoveryURL": url, "OIDCClientID": "nomad", "OIDCClientSecret": "hunter2", "ClaimMappings": { "a": "b" } });
    for name in ["sso", "base"] {
        let method =
            json!({ "Name": name, "Type": "OIDC", "TokenLocality": "global", "MaxTokenTTL": "10m", "Config": config });
        nomad.put("/v1/acl/auth-method", method);
    }
    let config = json!({ "oidcDiscoveryUrl": url, "oidcClientId": "nomad", "oidcClientSecret": "hunter2", "claimMappings": { "a": "b" } });
    let leeways = json!({ "clockSkewLeeway": "0s", "expirationLeeway": "0s", "notBeforeLeeway": "0s" });
    let switches = json!({ "oidcDisableUserinfo": false, "oidcEnablePkce": false, "verboseLogging": false });
    let method = Object {
        name: "method",
        kind: "AclAuthMethod",
        id: json!("sso"),
        given: json!({ "name": "sso", "type": "OIDC", "tokenLocality": "global", "maxTokenTtl": "10m", "config": config }),
        filled: json!({ "tokenNameFormat": "${auth_method_type}-${auth_method_name}", "default": false, "config": with(&leeways, switches) }),
        read: json!({ "maxTokenTtl": "10m0s" }),
        edit: json!({ "maxTokenTtl": "20m" }),
    };
    let rule = Object {
        name: "rule",
        kind: "AclBindingRule",
        id: nomad
            .put("/v1/acl/binding-rule", json!({ "AuthMethod": "base", "BindType": "role", "BindName": "${value.b}" }))
            ["ID"]
            .take(),
        given: json!({ "authMethod": "base", "bindType": "role", "bindName": "${value.b}" }),
        filled: json!({}),
        read: json!({ "description": "", "selector": "" }),
        edit: described(),
    };
    [method, rule]
}

fn enterprise(nomad: &Api) -> [Object; 2] {
    let caps = json!({ "CPU": 100, "Cores": 0, "MemoryMB": 0, "MemoryMaxMB": 0, "Storage": null });
    nomad.put("/v1/quota", json!({ "Name": "small", "Limits": [{ "Region": "global", "RegionLimit": caps }] }));
    let quota = Object {
        name: "quota",
        kind: "QuoteSpecification",
        id: json!("small"),
        given: json!({ "name": "small", "limits": [{ "region": "global", "regionLimit": { "cpu": 100 } }] }),
        filled: json!({}),
        read: json!({ "description": "" }),
        edit: described(),
    };
    let policy =
        json!({ "Name": "all", "Scope": "submit-job", "EnforcementLevel": "advisory", "Policy": "main = true\n" });
    nomad.put("/v1/sentinel/policy/all", policy);
    let sentinel = Object {
        name: "sentinel",
        kind: "SentinelPolicy",
        id: json!("all"),
        given: json!({ "name": "all", "scope": "submit-job", "enforcementLevel": "advisory", "policy": "main = true\n" }),
        filled: json!({}),
        read: json!({ "description": "" }),
        edit: described(),
    };
    [quota, sentinel]
}
