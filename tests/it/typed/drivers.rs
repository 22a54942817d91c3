//! A driver's config: typed in a `spec`, and judged in every form.

use pulumi_resource_nomad::job::spec::driver_faults;
use serde_json::{Value, json};

use super::{server, task};
use crate::support::{Agent, JOB, Plugin, Stack, State, UNKNOWN, job, resource, secret, unique, wait_for};

fn plugin() -> Plugin {
    Plugin::new(server().address())
}

fn inputs(id: &str, task: Value) -> Value {
    let group = json!({ "networks": [{ "ports": { "http": {} } }], "tasks": { "app": task } });
    json!({ "spec": { "id": id, "groups": { "web": group } } })
}

/// Whether a preview shows a change, and what it prints.
fn preview(state: &State, inputs: &Value, ignore: &[&str]) -> (bool, String) {
    let plugin = plugin();
    (plugin.diff(state, inputs, ignore).unwrap().changes, plugin.take_messages())
}

#[test]
fn a_real_client_runs_exactly_the_configs_that_we_accept() {
    let run = |more: Value| {
        let mut config = json!({ "command": "/bin/true" });
        config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        config
    };
    let nomad = Agent::shared_with_client();
    let mut configs = vec![
        run(json!({})),
        json!({}),
        json!({ "command": null }),
        json!({ "command": "" }),
        json!({ "command": ["/bin/true"] }),
        json!({ "Command": "/bin/true" }),
        run(json!({ "arg": ["a"] })),
        run(json!({ "arg": null })),
        run(json!({ "//": "a comment" })),
        run(json!({ "args": ["a", 1, 1.5, true, null] })),
        run(json!({ "args": null })),
        run(json!({ "args": "a" })),
        run(json!({ "args": [["a"]] })),
        run(json!({ "args": { "a": "b" } })),
        run(json!({ "args": "${NOMAD_TASK_NAME}" })),
        run(json!({ "args": "${concat([\"a\"], [\"b\"])}" })),
        run(json!({ "args": ["${NOMAD_TASK_NAME}:80", "$${A:-b}", "%%{http_code}", "%{if true}a%{endif}", "100%"] })),
        run(json!({ "args": ["${NOMAD_TASK_NAME:-b}"] })),
        run(json!({ "args": ["%{http_code}"] })),
        run(json!({ "args": ["%{ if true }${ NOMAD_TASK_NAME }%{~ endif }", "${5%2}"] })),
    ];
    let slips = ["${f##*/}", "${f%.txt}", "${#f}", "${a[@]}", "${@}", "${f//a/b}", "${f", "${}", "%{ http_code }"];
    configs.extend(slips.map(|slip| run(json!({ "args": [slip] }))));
    if nomad.release() >= (1, 10) {
        let scores = json!([5, "5", "5.0", "1e1", "${NOMAD_ALLOC_INDEX}", 1.5, "five", " 5", "", true, [5]]);
        configs.extend(scores.as_array().unwrap().iter().map(|score| run(json!({ "oom_score_adj": score }))));
        let overrides = json!([[], [{}, {}], {}, "a", ["a"], [{ "cpu": [] }]]);
        configs.extend(overrides.as_array().unwrap().iter().map(|it| run(json!({ "cgroup_v1_override": it }))));
        configs.push(run(json!({ "work_dir": "/", "denied_envvars": ["A"], "cgroup_v2_override": "" })));
    }
    let group = |(index, config): (usize, &Value)| {
        let task = json!({
            "Name": "app", "Driver": "raw_exec", "Config": config, "Resources": { "CPU": 1, "MemoryMB": 32 },
            "LogConfig": { "Disabled": true, "MaxFiles": 1, "MaxFileSizeMB": 1 },
        });
        json!({
            "Name": format!("g{index}"), "Tasks": [task], "EphemeralDisk": { "SizeMB": 10 },
            "RestartPolicy": { "Attempts": 0 }, "ReschedulePolicy": { "Attempts": 0 },
        })
    };
    let id = unique("configs");
    let job =
        json!({ "ID": id, "Type": "batch", "TaskGroups": Value::from_iter(configs.iter().enumerate().map(group)) });
    nomad.register_json(&job);
    let faults = driver_faults(&serde_json::from_value(job).unwrap());
    let ended = wait_for("every task to end", || {
        let mut all = nomad.allocations(&id);
        all.retain(|it| it["ClientStatus"] == "complete" || it["ClientStatus"] == "failed");
        (all.len() == configs.len()).then_some(all)
    });
    let mut disputes = Vec::new();
    for (index, config) in configs.iter().enumerate() {
        let name = format!("g{index}");
        let allocation = ended.iter().find(|it| it["TaskGroup"] == name).unwrap();
        let is_warned_of = faults.iter().any(|fault| fault.path.0[1] == name.as_str().into());
        if is_warned_of != (allocation["ClientStatus"] == "failed") {
            let events = allocation["TaskStates"]["app"]["Events"].as_array().unwrap();
            disputes
                .push(format!("{config}: {}", Value::from_iter(events.iter().map(|it| it["DisplayMessage"].clone()))));
        }
    }
    assert!(disputes.is_empty(), "{}", disputes.join("\n"));
}

#[test]
fn moving_to_a_typed_driver_and_back_writes_nothing() {
    let id = unique("web");
    let hcl = format!(
        r#"job "{id}" {{
          group "web" {{
            network {{
              port "http" {{}}
            }}
            task "app" {{
              driver = "docker"
              config {{
                image  = "app:1"
                args   = ["-p", 8080]
                init   = "true"
                ports  = ["http"]
                labels = {{ "a.b" = "c" }}
                mounts = [{{ type = "bind", bind_options = {{ propagation = "rshared" }} }}]
                ulimit {{ nofile = 4096 }}
              }}
            }}
          }}
        }}"#
    );
    let config = json!({
        "image": "app:1", "args": ["-p", 8080], "init": true, "ports": ["http"], "labels": { "a.b": "c" },
        "mounts": [{ "type": "bind", "bind_options": { "propagation": "rshared" } }], "ulimit": { "nofile": "4096" },
    });
    let docker = serde_json::from_str::<Value>(&config.to_string().replace("bind_options", "bindOptions")).unwrap();
    let (hcl, typed) = (json!({ "jobspec": hcl }), inputs(&id, json!({ "docker": docker })));
    let untyped = inputs(&id, json!({ "driver": "docker", "config": config }));
    let mut state = plugin().create(JOB, "web", &hcl).unwrap();
    for next in [&typed, &untyped, &typed, &hcl] {
        assert_eq!(preview(&state, next, &[]), (false, String::new()), "{next}");
        state = plugin().update(&state, next, &[]).unwrap();
    }
    assert_eq!(server().version(&id), 0);
}

#[test]
fn secrets_unknowns_and_ignore_paths_work_in_a_typed_driver() {
    let id = unique("web");
    let with = |image: &str, pin: &str, mode: &str| {
        inputs(&id, json!({ "docker": { "image": image, "networkMode": mode, "auth": { "password": secret(pin) } } }))
    };
    let state = plugin().create(JOB, "web", &with("app:1", "q7", "host")).unwrap();
    assert_eq!(task(&server().job(&id))["Config"]["auth"], json!([{ "password": "q7" }]));
    assert_eq!(state.outputs["name"], id, "a secret that no output shows leaves them in clear");

    let (_, said) = preview(&state, &with("app:2", "z9", UNKNOWN), &[]);
    let want = "~ taskGroups.web.tasks.app.config.auth[0].password\n  \
                ~ taskGroups.web.tasks.app.config.image: \"app:1\" => \"app:2\"\n  \
                ~ taskGroups.web.tasks.app.config.network_mode: [unknown]";
    assert!(said.trim_end().ends_with(want), "{said}");
    let (_, said) = preview(&state, &inputs(&id, json!({ "docker": UNKNOWN })), &[]);
    assert!(said.trim_end().ends_with(")\n  ~ taskGroups.web.tasks.app.config: [unknown]"), "{said}");

    server().edit(&id, |job| job["TaskGroups"][0]["Tasks"][0]["Config"]["network_mode"] = "none".into());
    let same = with("app:1", "q7", "host");
    assert!(preview(&state, &same, &[]).0);
    for path in ["spec.groups.web.tasks.app.docker.networkMode", "spec.groups.*.tasks.*.docker"] {
        assert_eq!(preview(&state, &same, &[path]), (false, String::new()), "{path}");
    }
}

#[test]
fn the_engines_preview_warns_in_every_form_and_only_of_a_job_that_is_written() {
    let (nomad, id) = (server(), unique("web"));
    let hcl = |name: &str, kind: &str, key: &str| {
        let config = format!("config {{\nimage = \"app\"\n{key} = \"host\"\nports = [\"hunter2\"]\n}}");
        format!("job \"{id}-{name}\" {{\ntype = \"{kind}\"\ntask \"app\" {{\ndriver = \"docker\"\n{config}\n}}\n}}")
    };
    let spec = |name: &str, image: &str| {
        let config = json!({ "image": image, "netwrok_mode": "host", "ports": ["hunter2"] });
        let tasks = json!({ "app": { "driver": "docker", "config": config } });
        resource(JOB, json!({ "spec": { "id": format!("{id}-{name}"), "tasks": tasks } }))
    };
    let with_variable = hcl("variable", "service", "netwrok_mode").replace("image = \"app\"", "image = var.image");
    let (jobspec, vars) =
        (format!("variable \"image\" {{}}\n{with_variable}"), json!({ "image": "app:${spec.modifyIndex}" }));
    let mut resources = json!({
        "variable": resource(JOB, json!({ "jobspec": jobspec, "hcl2": { "vars": vars } })),
        "hcl": job(&hcl("hcl", "service", "netwrok_mode")),
        "json": job(&nomad.parse(&hcl("json", "service", "netwrok_mode")).to_string()),
        "secret": job(&hcl("secret", "service", "netwrok_mode")).secret("jobspec"),
        "spec": spec("spec", "app"),
        "unknown": spec("unknown", "app:${spec.modifyIndex}"),
    });
    let stack = Stack::new(nomad.address());
    let run = stack.resources(resources.clone()).preview();
    for name in ["hcl", "json", "secret", "spec", "unknown", "variable"] {
        let said = run.messages(name);
        for want in [
            "\n  taskGroups.app.tasks.app.config.netwrok_mode is not a key of the `docker` driver; did you mean `network_mode`?",
            "\n  taskGroups.app.tasks.app.config.ports[0] is not the label of a port in the group's networks",
        ] {
            assert_eq!(said.matches(want).count(), 1, "{name}: {said}");
        }
        assert_eq!(said.contains("hunter2"), name != "secret", "{name}: {said}");
    }
    assert!(stack.try_up(&["--skip-preview"]).success().messages("hcl").contains("`network_mode`?"));

    resources["hcl"] = json!(job(&hcl("hcl", "service", "hostnme")));
    resources["json"] = json!(job(&hcl("json", "batch", "hostnme")));
    let run = stack.resources(resources).preview();
    for (name, times) in [("hcl", 1), ("json", 1), ("secret", 0), ("spec", 0), ("unknown", 0)] {
        assert_eq!(run.messages(name).matches("mistakes in its driver config").count(), times, "{name}: {run}");
    }
}
