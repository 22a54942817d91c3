//! The outputs of `Job`, and what an unchanged job costs.

use serde_json::json;

use crate::support::{Agent, JOB, Plugin, Relay, Stack, job, sleeper, unique};

#[test]
fn every_output_is_read_from_the_live_job() {
    let nomad = Agent::shared();
    let id = unique("report");
    let jobspec = format!(
        r#"job "{id}" {{
  name        = "The report"
  type        = "batch"
  priority    = 60
  datacenters = ["west", "east"]
  constraint {{
    attribute = "${{attr.kernel.name}}"
    value     = "linux"
  }}
  periodic {{
    cron             = "0 0 1 1 *"
    prohibit_overlap = true
    time_zone        = "Europe/Oslo"
  }}
  group "main" {{
    count = 2
    meta {{ team = "data" }}
    volume "scratch" {{
      type   = "host"
      source = "tmp"
    }}
    volume "archive" {{
      type      = "host"
      source    = "old"
      read_only = true
    }}
    task "app" {{
      driver = "raw_exec"
      config {{ command = "/bin/true" }}
      volume_mount {{
        volume      = "scratch"
        destination = "/scratch"
      }}
    }}
  }}
}}"#
    );
    let state = Plugin::new(nomad.address()).create(JOB, "report", &json!({ "jobspec": jobspec })).unwrap();
    let live = nomad.job(&id);
    let mut outputs = state.outputs.clone();
    assert!(outputs.as_object_mut().unwrap().remove("__memo").unwrap().is_string());
    let want = json!({
        "id": id, "jobspec": jobspec, "detach": true, "deregisterOnDestroy": true, "deregisterOnIdChange": true,
        "preserveCounts": false, "rerunIfDead": false, "readAllocationIds": false,
        "name": id, "namespace": "default", "region": "global", "type": "batch", "priority": 60, "parentId": "",
        "status": "running", "statusDescription": "", "stop": false, "stable": false, "allAtOnce": false, "version": 0,
        "modifyIndex": live["JobModifyIndex"].to_string(), "submitTime": live["SubmitTime"].to_string(),
        "createIndex": live["CreateIndex"], "allocationIds": [], "deploymentId": "", "deploymentStatus": "",
        "datacenters": ["east", "west"],
        "constraints": [{ "ltarget": "${attr.kernel.name}", "operand": "=", "rtarget": "linux" }],
        "periodicConfigs": [
            { "enabled": true, "spec": "0 0 1 1 *", "specType": "cron", "prohibitOverlap": true, "timezone": "Europe/Oslo" },
        ],
        "updateStrategies": [{
            "stagger": "0s", "maxParallel": 0, "healthCheck": "", "minHealthyTime": "0s", "healthyDeadline": "0s",
            "autoRevert": false, "canary": 0,
        }],
        "taskGroups": [{
            "name": "main", "count": 2, "meta": { "team": "data" }, "updateStrategies": [],
            "tasks": [{
                "name": "app", "driver": "raw_exec", "meta": {},
                "volumeMounts": [{ "volume": "scratch", "destination": "/scratch", "readOnly": false }],
            }],
            "volumes": [
                { "name": "archive", "type": "host", "readOnly": true, "source": "old" },
                { "name": "scratch", "type": "host", "readOnly": false, "source": "tmp" },
            ],
        }],
    });
    assert_eq!(outputs, want);
}

#[test]
fn an_unchanged_job_costs_one_request_and_a_large_stack_four() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    let stack = Stack::new(relay.address());
    let ids: Vec<String> = (0..8).map(|_| unique("web")).collect();
    let jobs = |count: usize| ids[..count].iter().map(|id| (id.clone(), json!(job(&sleeper(id))))).collect();

    for (count, requests) in [(1, 1), (8, 4)] {
        stack.resources(serde_json::Value::Object(jobs(count))).up();
        relay.take();
        stack.assert_no_changes();
        assert_eq!(relay.take().len(), requests, "for {count} jobs");
    }

    // The list is no way to miss drift, wherever in the run a job comes.
    ids.iter().for_each(|id| nomad.edit(id, |job| job["Priority"] = 70.into()));
    let updates: Vec<_> = ids.iter().map(|id| (id.as_str(), "update")).collect();
    stack.up().assert_changes(&updates).assert_says("~ priority: 70 => 50   (changed outside Pulumi in version");
    stack.assert_no_changes();
}
