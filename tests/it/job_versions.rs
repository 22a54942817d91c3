//! Jobs with fields that the server is too old for. `make test-matrix` has the servers that show the errors.

use serde_json::{Value, json};

use crate::support::{Agent, JOB, Plugin, sleeper, unique};

#[test]
fn a_newer_field_in_api_json_is_kept_or_fails_with_the_release_that_it_needs() {
    let nomad = Agent::shared();
    let (group, task) = ("/TaskGroups/0", "/TaskGroups/0/Tasks/0");
    let action = json!([{ "Name": "flush", "Command": "/bin/true" }]);
    let artifact = json!([{ "GetterSource": "https://files.invalid/app", "Chown": true }]);
    let template = json!([{ "DestPath": "local/a", "EmbeddedTmpl": "a", "Once": true }]);
    let secret = json!([{ "Name": "db", "Provider": "nomad", "Path": "db" }]);
    for (block, field, value, release, needs) in [
        (task, "Actions", action, (1, 7), "1.7"),
        ("", "UI", json!({ "Description": "The shop" }), (1, 8), "1.8"),
        (group, "Disconnect", json!({ "LostAfter": 60_000_000_000_u64 }), (1, 8), "1.8"),
        (task, "Artifacts", artifact, (1, 9), "1.9.2"),
        (task, "Templates", template, (1, 10), "1.10.2"),
        (task, "Secrets", secret, (1, 11), "1.11"),
        (group, "MaxRunDuration", json!(60_000_000_000_u64), (2, 0), "2.0.3"),
    ] {
        let mut job: Value = nomad.parse(&sleeper(&unique("web")));
        job.pointer_mut(block).unwrap()[field] = value;
        let inputs = json!({ "jobspec": job.to_string(), "json": true });
        let created = Plugin::new(nomad.address()).create(JOB, "web", &inputs);

        let next_run = Plugin::new(nomad.address());
        if nomad.release() >= release {
            assert!(!next_run.diff(&created.unwrap(), &inputs, &[]).unwrap().changes, "{field}");
            continue;
        }
        let failure = created.unwrap_err();
        let again = next_run.update(&failure.partial.unwrap(), &inputs, &[]).unwrap_err();
        for message in [failure.message, again.message] {
            assert!(message.contains(&format!("this needs Nomad {needs} or later")), "{field}: {message}");
        }
        assert_eq!(nomad.version(job["ID"].as_str().unwrap()), 0, "{field}");
    }
}
