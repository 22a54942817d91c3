//! Jobs, their parser, and what comes of running them.

use serde_json::{Value, json};

use super::{Caller, NOMAD, column};
use crate::support::{secret, sleeper, unique, wait_until};

const GREETER: &str = r#"
variable "greeting" {
  type = string
}
job "greeter" {
  meta {
    greeting = var.greeting
  }
}
"#;

const NIGHTLY: &str = r#"
job "reports/nightly?x=1" {
  name        = "Nightly"
  type        = "batch"
  datacenters = ["west", "east"]
  constraint {
    attribute = "${meta.rack}"
    value     = "r9"
  }
  periodic {
    cron    = "@yearly"
    enabled = false
  }
  group "main" {
    volume "tls" {
      type   = "host"
      source = "certificates"
    }
    task "app" {
      driver = "raw_exec"
      volume_mount {
        volume      = "tls"
        destination = "/tls"
      }
    }
  }
}
"#;

#[test]
fn a_job() {
    let (id, namespace) = ("reports/nightly?x=1", unique("reports"));
    let nomad = NOMAD.create_namespace(&namespace);
    nomad.register(NIGHTLY);
    let (caller, live) = (Caller::new(), nomad.job(id));

    let mounts = json!([{ "volume": "tls", "destination": "/tls", "readOnly": false }]);
    let want = json!({
        "id": id,
        "jobId": id,
        "namespace": namespace,
        "name": "Nightly",
        "region": "global",
        "type": "batch",
        "status": "running",
        "statusDescription": "",
        "stop": false,
        "stable": false,
        "parentId": "",
        "version": 0,
        "submitTime": live["SubmitTime"].to_string(),
        "createIndex": live["CreateIndex"],
        "jobModifyIndex": live["JobModifyIndex"],
        "modifyIndex": live["ModifyIndex"],
        "priority": 50,
        "allAtOnce": false,
        "datacenters": ["west", "east"],
        "constraints": [{ "ltarget": "${meta.rack}", "operand": "=", "rtarget": "r9" }],
        "updateStrategies": [{
            "stagger": "0s", "maxParallel": 0, "healthCheck": "", "minHealthyTime": "0s", "healthyDeadline": "0s",
            "autoRevert": false, "canary": 0,
        }],
        "periodicConfigs": [
            { "enabled": false, "spec": "@yearly", "specType": "cron", "prohibitOverlap": false, "timezone": "UTC" },
        ],
        "taskGroups": [{
            "name": "main",
            "count": 1,
            "meta": {},
            "updateStrategies": [],
            "tasks": [{ "name": "app", "driver": "raw_exec", "meta": {}, "volumeMounts": mounts }],
            "volumes": [{ "name": "tls", "type": "host", "readOnly": false, "source": "certificates" }],
        }],
    });
    assert_eq!(caller.call("getJob", json!({ "jobId": id, "namespace": namespace })), want);

    let refusal = caller.refusal("getJob", json!({ "jobId": id }));
    assert!(refusal.contains("there is no job `reports/nightly?x=1` in namespace `default`"), "{refusal}");
}

#[test]
fn allocations_deployments_and_scaling_policies() {
    let (id, namespace) = (unique("web"), unique("shop"));
    let nomad = NOMAD.create_namespace(&namespace);
    let scaling = "count = 2\nscaling {\nmin = 1\nmax = 5\npolicy {\nquery = \"load > 1\"\ntarget = 70\n}\n}";
    nomad.register(&sleeper(&id).replace("count = 1", scaling));
    nomad.wait_for_running(&id, 2);
    nomad.stamp(&id, "release", "two");
    let running = nomad.wait_for_running(&id, 2);

    let caller = Caller::with(NOMAD.token().unwrap(), &[("NOMAD_NAMESPACE", &namespace)]);
    let all = caller.call("getAllocations", json!({}));
    assert_eq!((&all["id"], column(&all["allocations"], "jobVersion")[0].clone()), (&json!("0"), json!(1)));
    assert!(all["allocations"].as_array().unwrap().len() == 4 && caller.has_paged(), "{all}");
    let indexes = column(&all["allocations"], "createIndex");
    assert!(indexes.as_array().unwrap().iter().rev().map(Value::as_u64).is_sorted(), "{indexes}");

    let elsewhere = Caller::new();
    let filter = format!("JobID == {id:?} and ClientStatus == \"running\"");
    assert_eq!(elsewhere.call("getAllocations", json!({ "filter": filter }))["allocations"], json!([]));
    let arguments = json!({ "namespace": namespace, "filter": filter, "prefix": running[0][..7] });
    let found = elsewhere.call("getAllocations", arguments)["allocations"].take();
    assert_eq!(column(&found, "id"), json!([running[0]]));
    let live = nomad.get(&format!("/v1/allocation/{}", running[0]));
    for (ours, theirs) in
        [("name", "Name"), ("evalId", "EvalID"), ("jobId", "JobID"), ("nodeId", "NodeID"), ("taskGroup", "TaskGroup")]
    {
        assert_eq!(found[0][ours], live[theirs], "{ours}");
    }
    assert_eq!(found[0]["createTime"].as_f64(), live["CreateTime"].as_f64());

    let deployments = caller.call("getDeployments", json!({}));
    assert_eq!(deployments["id"], caller.address("/deployments"));
    assert_eq!(column(&deployments["deployments"], "JobVersion"), json!(["1", "0"]));
    assert_eq!(deployments["deployments"][0]["ID"], nomad.get(&format!("/v1/job/{id}/deployment"))["ID"]);
    assert!(caller.has_paged());

    let policy = nomad.job(&id)["TaskGroups"][0]["Scaling"]["ID"].take();
    let target = json!({ "Namespace": namespace, "Job": id, "Group": "main" });
    let mut want = json!({ "id": policy, "enabled": true, "type": "horizontal", "target": target });
    assert_eq!(caller.call("getScalingPolicies", json!({ "jobId": id }))["policies"], json!([want]));
    assert_eq!(caller.call("getScalingPolicies", json!({ "jobId": "other" }))["policies"], json!([]));
    assert_eq!(caller.call("getScalingPolicies", json!({ "type": "vertical" }))["policies"], json!([]));
    (want["min"], want["max"]) = (1.into(), 5.into());
    want["policy"] = r#"{"query":"load \u003e 1","target":70}"#.into();
    assert_eq!(caller.call("getScalingPolicy", json!({ "id": policy })), want);
    nomad.stop(&id);
}

#[test]
fn the_parser_gives_nomads_json() {
    let caller = Caller::new();
    let parse = |arguments: Value| {
        let result = caller.call("getJobParser", arguments);
        assert_eq!(result["id"], "greeter");
        serde_json::from_str::<Value>(result["json"].as_str().unwrap()).unwrap()
    };
    let bare = parse(json!({ "hcl": GREETER, "variables": "greeting = \"<hi>\"" }));
    assert_eq!([&bare["Meta"], &bare["Priority"]], [&json!({ "greeting": "<hi>" }), &Value::Null]);
    let canonical = parse(json!({ "hcl": GREETER, "variables": r#"{"greeting": "hi"}"#, "canonicalize": true }));
    assert_eq!(canonical, NOMAD.parse(&GREETER.replace("type = string", "default = \"hi\"")));

    let refusal = caller.refusal("getJobParser", json!({ "hcl": "job \"a\" {\n  colour = 1\n}" }));
    assert!(refusal.contains("line 2") && refusal.contains("colour"), "{refusal}");
}

#[test]
fn the_parser_takes_a_token_for_any_one_namespace() {
    let arguments = json!({ "hcl": "job \"a\" {}" });
    let with = |capability: &str| {
        Caller::with(&NOMAD.mint_token(&format!("namespace \"shop\" {{ capabilities = [{capability:?}] }}")), &[])
    };
    assert_eq!(with("parse-job").call("getJobParser", arguments.clone())["id"], "a");
    let refusal = with("read-job").refusal("getJobParser", arguments);
    assert!(refusal.contains("`parse-job` on any namespace"), "{refusal}");
}

#[test]
fn the_registrations_of_a_service() {
    let namespace = unique("shop");
    let nomad = NOMAD.create_namespace(&namespace);
    let services = r#"count = 2
        network {
          port "http" {}
        }
        service {
          provider = "nomad"
          name     = "web"
          port     = "http"
          tags     = ["b", "a", "n${NOMAD_ALLOC_INDEX}"]
        }
        service {
          provider = "nomad"
          name     = "admin"
        }"#;
    nomad.register(&sleeper("shop").replace("count = 1", services));
    let allocations = nomad.wait_for_running("shop", 2);
    wait_until("the services", || {
        ["web", "admin"].map(|name| nomad.list(&format!("/v1/service/{name}")).len()) == [2, 2]
    });
    let caller =
        Caller::with(&NOMAD.mint_token(&format!("namespace {namespace:?} {{ capabilities = [\"read-job\"] }}")), &[]);
    let find = |mut arguments: Value| {
        arguments["namespace"] = json!(namespace);
        caller.call("getService", arguments)["registrations"].take()
    };

    let found = find(json!({ "serviceName": "web" }));
    assert_eq!(column(&found, "allocId"), json!(allocations));
    let live = &nomad.list("/v1/service/web")[0];
    let want = json!({
        "id": live["ID"], "address": live["Address"], "port": live["Port"], "tags": live["Tags"], "jobId": "shop",
        "namespace": namespace, "allocId": allocations[0], "nodeId": live["NodeID"], "datacenter": live["Datacenter"],
        "createIndex": live["CreateIndex"], "modifyIndex": live["ModifyIndex"],
    });
    assert_eq!(found[0], want);
    assert_eq!(
        column(&find(json!({ "serviceName": "web", "filter": "\"n1\" in Tags" })), "tags"),
        json!([["b", "a", "n1"]])
    );
    assert_eq!(find(json!({ "serviceName": "absent" })), json!([]));

    let want = json!([
        { "namespace": namespace, "name": "admin", "tags": [] },
        { "namespace": namespace, "name": "web", "tags": ["a", "b", "n0", "n1"] },
    ]);
    for scope in [namespace.as_str(), "*"] {
        assert_eq!(caller.call("getServices", json!({ "namespace": scope }))["services"], want);
    }
    // Nomad chooses within each page.
    caller.relay.heal();
    assert_eq!(find(json!({ "serviceName": "web", "choose": "1|key" })).as_array().unwrap().len(), 1);
    nomad.stop("shop");
}

#[test]
fn the_parser_keeps_a_secret() {
    let caller = Caller::new();
    let result = caller.call("getJobParser", json!({ "hcl": GREETER, "variables": secret("greeting = \"hunter2\"") }));
    for key in ["id", "json", "variables"] {
        assert_eq!(result[key], secret(result[key]["value"].clone()), "{key}");
    }
    assert_eq!(result["hcl"], GREETER);

    for hcl in ["job \"a\" {\n  hunter2 = 1\n}", "job \"a\" { # hunter2"] {
        let refusal = caller.refusal("getJobParser", json!({ "hcl": secret(hcl) }));
        assert!(refusal.contains("invalid jobspec, line") && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn the_parser_sends_nothing_that_is_past_the_limits() {
    let caller = Caller::new();
    let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    for (arguments, want) in [
        (json!({ "hcl": format!("a = {deep}") }), "invalid jobspec"),
        (json!({ "hcl": GREETER, "variables": format!("a = {deep}") }), "invalid variable file"),
        (json!({ "hcl": GREETER, "variables": format!("{{\"a\": {deep}}}") }), "invalid variable file"),
    ] {
        let refusal = caller.refusal("getJobParser", arguments);
        assert!(refusal.contains(want) && refusal.contains("limit"), "{refusal}");
    }
    assert!(caller.relay.exchanges().is_empty());
}
