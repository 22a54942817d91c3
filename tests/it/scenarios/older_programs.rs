//! Inputs that the official provider once had.

use serde_json::json;

use crate::support::{Agent, Relay, Stack, sleeper, unique};

/// No current SDK has these inputs, and YAML holds a program to the schema. This is what an older SDK sends.
const PROGRAM: &str = r#"
import pulumi

config = pulumi.Config()
for name, inputs in config.require_object("jobs").items():
    pulumi.CustomResource("nomad:index/job:Job", name, inputs, pulumi.ResourceOptions(version="2.6.1"))
"#;

#[test]
fn inputs_that_were_dropped_are_still_taken() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    let ids = ["hcl2", "hcl1", "tokens"].map(unique);
    let jobs = json!({
        "hcl2": { "jobspec": sleeper(&ids[0]), "hcl1": false, "hcl2": { "enabled": true } },
        "hcl1": { "jobspec": sleeper(&ids[1]), "hcl1": true },
        "tokens": { "jobspec": sleeper(&ids[2]), "consulToken": "consul-canary", "vaultToken": "vault-canary" },
    });
    let stack = Stack::python(json!({ "nomad:address": relay.address(), "test:jobs": jobs.to_string() }));
    stack.write("__main__.py", PROGRAM);

    let run = stack.up().assert_changes(&[("hcl2", "create"), ("hcl1", "create"), ("tokens", "create")]);
    assert_eq!(run.messages("hcl2"), "");
    assert!(run.messages("hcl1").contains("`hcl1` does nothing"), "{run}");
    let warnings = run.messages("tokens");
    assert!(["warning", "consulToken", "vaultToken"].iter().all(|word| warnings.contains(word)), "{run}");
    run.assert_silent_on("-canary");
    assert!(!stack.state_file().contains("-canary"));

    let registers = relay.exchanges().into_iter().map(|one| one.request).filter(|request| request.is_register());
    let sent = registers.map(|request| request.json()["Job"].take()).find(|job| job["ID"] == ids[2]).unwrap();
    assert_eq!([&sent["ConsulToken"], &sent["VaultToken"]], ["consul-canary", "vault-canary"]);

    stack.assert_no_changes();
    assert_eq!(ids.map(|id| nomad.version(&id)), [0; 3]);
}
