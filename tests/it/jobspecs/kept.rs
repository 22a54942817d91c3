//! Jobspec files as their owners keep them: for many stacks, with variable files, and beside the files that they read.

use serde_json::{Value, json};

use crate::support::{Agent, Api, JOB, Plugin, Sandbox, State, UNKNOWN, tools, unique};

fn plugin(folder: &Sandbox) -> Plugin {
    Plugin::prepared(&json!({ "address": Agent::shared().address() }), |command| {
        command.current_dir(folder.path());
    })
}

/// A job that places nothing, and whose meta key `v` is the JSON of an expression.
fn showing(id: &str, head: &str, expression: &str) -> String {
    let group = "group \"g\" {\n    count = 0\n    task \"t\" { driver = \"raw_exec\" }\n  }";
    format!("{head}\njob \"{id}\" {{\n  meta {{\n    v = jsonencode({expression})\n  }}\n  {group}\n}}\n")
}

fn shown(job: &Value) -> Value {
    serde_json::from_str(job["Meta"]["v"].as_str().unwrap()).unwrap()
}

/// Does what Nomad's UI does to start or edit a job, and requires that this would change nothing.
#[track_caller]
fn assert_submission_gives_the_job(nomad: &Api, id: &str) {
    let live = nomad.job(id);
    let submission = nomad.get(&format!("/v1/job/{id}/submission?version={}", live["Version"]));
    let source = submission["Source"].as_str().unwrap();
    let job = serde_json::from_str(source).unwrap_or_else(|_| {
        let flags = submission["VariableFlags"].as_object().into_iter().flatten();
        let flags: String = flags.map(|(name, value)| format!("{name}={value}\n")).collect();
        let variables = flags + submission["Variables"].as_str().unwrap();
        nomad.put("/v1/jobs/parse", json!({ "JobHCL": source, "Variables": variables, "Canonicalize": true }))
    });
    assert_eq!(job["Namespace"].as_str().unwrap_or("default"), live["Namespace"], "{submission}");
    let plan = nomad.put(&format!("/v1/job/{id}/plan"), json!({ "Job": job, "Diff": true }));
    assert_eq!(plan["Diff"]["Type"], "None", "{submission}");
}

#[test]
fn the_namespace_input_places_a_job_of_any_form() {
    let (nomad, folder, namespace) = (Agent::shared(), Sandbox::new("kept"), unique("shop"));
    let there = nomad.create_namespace(&namespace);
    let group = json!({ "g": { "count": 0, "task": { "t": { "driver": "raw_exec" } } } });
    let groups = json!([{ "Name": "g", "Count": 0, "Tasks": [{ "Name": "t", "Driver": "raw_exec" }] }]);
    let ids = ["hcl", "syntax", "json", "typed"].map(unique);
    for (id, mut inputs) in ids.iter().zip([
        json!({ "jobspec": showing(&ids[0], "", "1") }),
        json!({ "jobspec": json!({ "job": { &ids[1]: { "group": group } } }).to_string() }),
        json!({ "jobspec": json!({ "Job": { "ID": ids[2], "TaskGroups": groups } }).to_string() }),
        json!({ "spec": { "id": ids[3], "groups": { "g": { "count": 0, "tasks": group["g"]["task"] } } } }),
    ]) {
        let without = inputs.clone();
        inputs["namespace"] = json!(namespace);
        let plugin = plugin(&folder);
        let state = plugin.create(JOB, id, &inputs).unwrap();
        assert_eq!((&state.outputs["namespace"], nomad.try_job(id)), (&json!(namespace), None));
        assert_submission_gives_the_job(&there, id);
        assert!(!plugin.diff(&state, &inputs, &[]).unwrap().changes);
        assert!(plugin.diff(&state, &without, &[]).unwrap().replaces, "{id}");
        inputs["namespace"] = UNKNOWN.into();
        assert!(plugin.diff(&state, &inputs, &[]).unwrap().changes);
    }

    // Naming the namespace that the job is in already is no change. Only Nomad can work this one out.
    let id = unique("web");
    let text = showing(&id, "", "1").replace("  meta {", "  namespace = lower(\"DEFAULT\")\n  meta {");
    let plugin = plugin(&folder);
    let state = plugin.create(JOB, "web", &json!({ "jobspec": text })).unwrap();
    assert!(!plugin.diff(&state, &json!({ "jobspec": text, "namespace": "default" }), &[]).unwrap().changes);
    let message = plugin.diff(&state, &json!({ "jobspec": text, "namespace": namespace }), &[]).unwrap_err().message;
    assert!(message.contains("the job names the namespace `default`, but the input `namespace` is"), "{message}");
}

#[test]
fn variable_files_count_as_for_the_cli_and_an_edit_is_a_change() {
    let (nomad, folder, id) = (Agent::shared(), Sandbox::new("kept"), unique("web"));
    let head = "variable \"list\" { type = list(string) }\nvariable \"map\" { type = map(number) }\n\
        variables {\n  a = \"default\"\n  b = \"default\"\n  c = \"default\"\n  d = \"default\"\n  on = false\n}";
    let text = showing(&id, head, "[var.a, var.b, var.c, var.d, var.on, var.list, var.map]");
    let first =
        "# Shared by all stacks\nb = <<E\nfirst\nE\nc = \"first\"\nd = \"first\"\nlist = [\n  \"$${x}\", # one\n]\n";
    folder.write("first.hcl", first);
    folder
        .write("second.json", r#"{"//": "a comment", "c": "${second}", "d": "second", "on": true, "map": {"a.b": 1}}"#);
    let hcl2 = json!({ "varFiles": ["first.hcl", "second.json"], "vars": { "d": "50% + ${flag}" } });
    let inputs = json!({ "jobspec": text, "hcl2": hcl2 });
    let state = plugin(&folder).create(JOB, "web", &inputs).unwrap();

    let mut cli = folder.command(tools::nomad());
    cli.current_dir(folder.path()).env("NOMAD_ADDR", nomad.address()).args(["job", "run", "-output"]);
    cli.args(["-var=d=50% + ${flag}", "-var-file=first.hcl", "-var-file=second.json"])
        .arg(folder.write("job.hcl", &text));
    let theirs = shown(&serde_json::from_slice::<Value>(&cli.output().unwrap().stdout).unwrap()["Job"]);
    assert_eq!(theirs, json!(["default", "first\n", "${second}", "50% + ${flag}", true, ["${x}"], { "a.b": 1 }]));
    assert_eq!(shown(&nomad.job(&id)), theirs);
    assert_submission_gives_the_job(nomad, &id);

    let preview = |contents: &[u8]| {
        folder.write("first.hcl", contents);
        let plugin = plugin(&folder);
        plugin.diff(&state, &inputs, &[]).map(|diff| (diff.changes, plugin.take_messages())).map_err(|it| it.message)
    };
    let saved_on_windows = format!("\u{feff}{}", first.replace('\n', "\r\n").trim_end());
    for same in [
        first.to_owned(),
        saved_on_windows,
        first.replace("b = <<E\nfirst\nE\n", "") + "b = <<E\nfirst\nE",
        first.replace("Shared", "Used"),
        first.replace("d = \"first", "d = \"x"),
    ] {
        assert_eq!(preview(same.as_bytes()), Ok((false, String::new())), "{same}");
    }
    let (changes, message) = preview(first.replace("\nfirst\n", "\nedited\n").as_bytes()).unwrap();
    assert!(changes && message.contains("edited") && message.contains("file \"first.hcl\" has changed"), "{message}");
    for (contents, want) in [
        (&b"list = 1"[..], "in the value of `list` in the variable file \"first.hcl\""),
        (&b"\xff\xfel\0"[..], "cannot read the variable file \"first.hcl\": it is not UTF-8 text"),
    ] {
        let message = preview(contents).unwrap_err();
        assert!(message.contains(want), "{message}");
    }
}

#[test]
fn file_functions_start_at_the_base_dir() {
    let (nomad, folder, id) = (Agent::shared(), Sandbox::new("kept"), unique("web"));
    folder.write("a.tpl", "beside the program");
    folder.write("jobs/a.tpl", "beside the jobspec");
    let text = showing(&id, "", "[file(\"a.tpl\"), fileset(\".\", \"*\"), basename(abspath(\".\"))]");
    let inputs = |base_dir: &str| json!({ "jobspec": text, "hcl2": { "allowFs": true, "baseDir": base_dir } });
    let state = plugin(&folder).create(JOB, "web", &inputs("jobs")).unwrap();
    assert_eq!(shown(&nomad.job(&id)), json!(["beside the jobspec", ["a.tpl"], "jobs"]));
    assert_submission_gives_the_job(nomad, &id);

    let diff = |base_dir: &str| plugin(&folder).diff(&state, &inputs(base_dir), &[]);
    assert!(!diff(folder.path().join("jobs").to_str().unwrap()).unwrap().changes);
    assert!(diff("jbos").unwrap_err().message.contains("cannot read the folder \"jbos\": there is no such folder"));
    folder.write("jobs/a.tpl", "edited");
    assert!(diff("jobs").unwrap().changes);
}

#[test]
fn the_submission_parses_again_whatever_the_variables_hold() {
    let (nomad, folder, id) = (Agent::shared(), Sandbox::new("kept"), unique("web"));
    let head = "variable \"list\" { type = list(string) }\nvariable \"a\" {}\nvariable \"b\" {}\nvariable \"on\" { type = bool }";
    let text = showing(&id, head, "[var.list, var.a, var.b, var.on, <<E\nline\nE\n]").replace('\n', "\r\n");
    let vars = json!({ "list": "[\"a\", \"b\"]", "a": "say \"hi\"", "b": "100% a+b ${x}\nnext", "on": "true" });
    let inputs = json!({ "jobspec": text, "hcl2": { "vars": vars } });
    plugin(&folder).create(JOB, "web", &inputs).unwrap();
    assert_submission_gives_the_job(nomad, &id);
    assert_eq!(plugin(&folder).import(JOB, "web", &id).unwrap().unwrap().inputs["hcl2"]["vars"], vars);
}

#[test]
fn a_json_job_takes_whole_floats_and_warns_of_fields_that_nomad_lacks() {
    let (nomad, folder, id) = (Agent::shared(), Sandbox::new("kept"), unique("web"));
    let task = r#"{"Name": "t", "Driver": "raw_exec", "KillTimeout": 2e10, "Resources": {"Memory": 64}}"#;
    let text = format!(
        r#"{{"ID": "{id}", "Priority": 3.0, "TaskGroups": [{{"Name": "g", "Count": 0.0, "Tasks": [{task}]}}]}}"#
    );
    let (plugin, inputs) = (plugin(&folder), json!({ "jobspec": text }));
    plugin.check(&State::new(JOB, "web"), &inputs).unwrap();
    let message = plugin.take_messages();
    assert!(
        message.contains("`TaskGroups[0].Tasks[0].Resources.Memory`") && message.contains("`MemoryMB`?"),
        "{message}"
    );

    let state = plugin.create(JOB, "web", &inputs).unwrap();
    assert_eq!(nomad.job(&id)["Priority"], 3);
    assert_submission_gives_the_job(nomad, &id);
    assert!(!plugin.diff(&state, &json!({ "jobspec": text.replace(".0,", ",") }), &[]).unwrap().changes);
}
