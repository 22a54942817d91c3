//! Functions as programs call them.

use serde_json::json;

use super::NOMAD;
use crate::support::{Stack, unique};

/// Makes a variable, and returns its path and the configuration that can read it.
fn variable() -> (String, serde_json::Value) {
    let path = unique("db");
    NOMAD.put(&format!("/v1/var/{path}"), json!({ "Items": { "password": "hunter2" } }));
    (path, json!({ "nomad:address": NOMAD.address(), "nomad:secretId": NOMAD.token() }))
}

#[test]
fn yaml_stores_a_secret_result_encrypted() {
    let (path, config) = variable();
    let stack = Stack::with_config(config);
    stack.program(json!({
        "variables": {
            "db": { "fn::invoke": { "function": "nomad:getVariable", "arguments": { "path": path } } },
            "places": { "fn::invoke": { "function": "nomad:getDatacenters" } },
        },
        "outputs": { "items": "${db.items}", "places": "${places}" },
    }));
    stack.up();
    assert_eq!(stack.outputs()["places"]["datacenters"], json!(["dc1"]));
    assert!(!stack.state_file().contains("hunter2"));
    assert!(stack.export().to_string().contains("hunter2"));
    stack.assert_no_changes();
}

#[test]
fn the_official_python_sdk_takes_the_results() {
    let (path, config) = variable();
    let stack = Stack::python(config);
    let program = format!(
        r#"
import pulumi
import pulumi_nomad as nomad

assert nomad.get_variable(path="{path}").items == {{"password": "hunter2"}}
assert nomad.get_acl_policy(name="nothing").rules is None
node = nomad.get_nodes(resources=True).nodes[0]
pulumi.export("memory", nomad.get_node(node_id=node.id).node_resources[0].memories[0].memory_mb)
pulumi.export("items", nomad.get_variable_output(path="{path}").items)
"#
    );
    stack.write("__main__.py", program);
    stack.up();
    assert_eq!(stack.outputs()["memory"], 100_000);
    assert!(stack.outputs()["items"]["ciphertext"].is_string() && !stack.state_file().contains("hunter2"));
}
