//! The example in each resource's description, run as it is printed but for the node and the folder that one names.

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Agent, Csi, Stack, wait_until};

/// These are previewed, and then refused by a community server.
const ENTERPRISE: [&str; 2] = ["QuoteSpecification", "SentinelPolicy"];

#[test]
fn every_example_runs() {
    let nomad = Agent::builder().acl().client().start();
    let csi = Csi::planned();
    nomad.register(&csi.jobspec().replace(&format!("\"{}\"", csi.id), "\"ebs\""));
    let is_healthy = |plugin: Value| plugin["ControllersHealthy"] == 1 && plugin["NodesHealthy"] == 1;

    let node_id = Regex::new("nodeId: [-0-9a-f]{36}").unwrap();
    let own_node = format!("nodeId: {}", nomad.list("/v1/nodes")[0]["ID"]);

    let schema: Value = serde_json::from_str(&pulumi_resource_nomad::package::catalog().schema()).unwrap();
    let mut failures = Vec::new();
    for (token, resource) in schema["resources"].as_object().unwrap() {
        let example = resource["description"].as_str().unwrap().split("```yaml\n").nth(1).unwrap();
        let example = example.split("```").next().unwrap();
        let example = node_id.replace(example, &own_node).replace("/srv/media", nomad.dir().to_str().unwrap());
        if example.contains("pluginId: ebs") {
            wait_until("the CSI plugin", || nomad.try_get("/v1/plugin/csi/ebs").is_some_and(is_healthy));
        }
        let stack = Stack::with_config(json!({ "nomad:address": nomad.address(), "nomad:secretId": nomad.token() }));
        stack.write("Pulumi.yaml", format!("name: test\nruntime: yaml\n{example}"));

        let mut runs = vec![stack.pulumi(&["up", "--yes"])];
        if ENTERPRISE.iter().any(|name| token.ends_with(name)) {
            runs.retain(|run| !run.output().contains("this needs Nomad Enterprise"));
        } else {
            runs.push(stack.try_preview(&["--refresh", "--expect-no-changes"]));
            runs.push(stack.try_destroy(&["--exclude-protected"]));
        }
        failures.extend(runs.iter().find(|run| !run.status.success()).map(|run| format!("{token}:\n{}", run.output())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
