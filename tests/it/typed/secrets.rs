//! A secret in a spec hides itself, and nothing else.

use serde_json::{Value, json};

use super::{inputs, server, task};
use crate::support::{JOB, Plugin, State, secret, unique};

fn plugin() -> Plugin {
    Plugin::new(server().address())
}

fn message(state: &State, inputs: &Value) -> String {
    let plugin = plugin();
    assert!(plugin.diff(state, inputs, &[]).unwrap().changes);
    plugin.take_messages()
}

/// The text of all that is not wrapped as a secret.
fn in_clear(value: &Value) -> String {
    match value {
        Value::Object(members) if value == &secret(members.get("value").cloned().unwrap_or_default()) => String::new(),
        Value::Object(members) => members.values().map(in_clear).collect(),
        Value::Array(items) => items.iter().map(in_clear).collect(),
        scalar => scalar.to_string(),
    }
}

#[test]
fn the_preview_shows_every_value_but_the_secret_ones() {
    let (nomad, id) = (server(), unique("web"));
    let with = |image: &str, key: &str, word: &str, pin: &str| {
        let sidecar = json!({ "sidecarService": {}, "sidecarTask": { "env": { "PIN": secret(pin) } } });
        inputs(
            &id,
            &[
                ("tasks.app.config", json!({ "image": image, "args": [word, secret(key)] })),
                ("tasks.app.env.KEY", secret(key)),
                ("networks", json!([{ "mode": "bridge" }])),
                ("services", json!([{ "name": "web", "port": "80", "connect": sidecar }])),
            ],
        )
    };
    let first = plugin().create(JOB, "web", &with("app:1", "hunter-one", "serve", "q7")).unwrap();
    assert_eq!(task(&nomad.job(&id))["Env"]["KEY"], "hunter-one");
    assert_eq!(nomad.try_get(&format!("/v1/job/{id}/submission?version=0")), None);
    let clear = in_clear(&first.outputs) + &in_clear(&first.inputs);
    assert!(!clear.contains("hunter") && !clear.contains("digest") && first.outputs["name"] == id, "{clear}");

    let edited = with("app:2", "hunter-two", "run", "z9");
    let said = message(&first, &edited);
    for line in [
        "~ taskGroups.web.tasks.app.config.image: \"app:1\" => \"app:2\"\n",
        "~ taskGroups.web.tasks.app.config.args[0]: \"serve\" => \"run\"\n",
        "~ taskGroups.web.tasks.app.config.args[1]\n",
        "~ taskGroups.web.tasks.app.env.KEY\n",
        "~ taskGroups.web.tasks.connect-proxy-web.env.PIN\n",
    ] {
        assert!(format!("{said}\n").contains(line), "{line}is not in:\n{said}");
    }
    let is_silent = |said: &str| ["hunter", "q7", "z9"].iter().all(|secret| !said.contains(secret));
    assert!(is_silent(&said), "{said}");

    // A revert brings back values that neither the program nor the state has.
    let second = plugin().update(&first, &edited, &[]).unwrap();
    nomad.revert(&id, 0);
    let said = message(&second, &edited);
    assert!(
        is_silent(&said) && said.contains("image: \"app:1\" => \"app:2\"   (changed outside Pulumi in version"),
        "{said}"
    );

    let plain = inputs(&id, &[]);
    assert!(is_silent(&message(&second, &plain)));
    let third = plugin().update(&second, &plain, &[]).unwrap();
    nomad.revert(&id, 1);
    let said = message(&third, &plain);
    assert!(is_silent(&said) && said.contains("- taskGroups.web.tasks.app.env.KEY"), "{said}");
}

#[test]
fn outputs_and_errors_keep_a_secret_too() {
    let id = unique("web");
    let open = inputs(&id, &[("meta.owner", "hunter-one".into()), ("tasks.app.env.KEY", secret("other"))]);
    let state = plugin().create(JOB, "web", &open).unwrap();
    for marked in [
        inputs(&id, &[("meta.owner", secret("hunter-one")), ("tasks.app.env.KEY", secret("other"))]),
        json!({ "spec": secret(open["spec"].clone()) }),
    ] {
        let state = plugin().update(&state, &marked, &[]).unwrap();
        assert!(!in_clear(&state.outputs).contains("hunter"), "{}", state.outputs);
    }
    assert_eq!(server().version(&id), 0);

    let refused = inputs(&unique("web"), &[("restart.mode", secret("hunter-one"))]);
    let message = plugin().create(JOB, "web", &refused).unwrap_err().message;
    assert!(message.contains("restart mode") && !message.contains("hunter"), "{message}");
}
