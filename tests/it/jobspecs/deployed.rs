//! Each kind of jobspec through the real engine, from the first `up` to an empty preview.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    Agent, JOB, NAMESPACE, Plugin, Relay, Resource, Response, Stack, State, job, resource, sleeper, unique,
};

/// A service whose job-level meta key `release` is an expression.
fn releasing(id: &str, expression: &str) -> String {
    sleeper(id).replace("\"one\"", expression)
}

fn reading(id: &str, expression: &str) -> Resource {
    job(&releasing(id, expression)).set("hcl2", json!({ "allowFs": true }))
}

fn plugin_in(folder: &Path, address: &str) -> Plugin {
    Plugin::prepared(&json!({ "address": address }), |command| {
        command.current_dir(folder);
    })
}

#[test]
fn a_variable_may_be_unknown_in_a_preview() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::new(nomad.address());
    let text = format!("variable \"a\" {{}}\nvariable \"b\" {{ type = list(string) }}\n{}", sleeper(&id));
    let web =
        |a: &str| job(&text.replace("\"one\"", "\"${var.a}/${var.b[0]}\"")).vars(json!({ "a": a, "b": "[\"x\"]" }));
    let source = || resource(NAMESPACE, json!({}));

    stack.resources(json!({ "first": source(), "web": web("${first.id}") }));
    stack.preview().assert_changes(&[("first", "create"), ("web", "create")]);
    stack.up();
    let release = |name| json!(format!("{}/x", stack.state(name)["id"].as_str().unwrap()));
    assert_eq!(nomad.job(&id)["Meta"]["release"], release("first"));

    stack.resources(json!({ "first": source(), "second": source(), "web": web("${second.id}") }));
    stack.preview().assert_changes(&[("second", "create"), ("web", "update")]);
    stack.up();
    assert_eq!(nomad.job(&id)["Meta"]["release"], release("second"));
    stack.assert_no_changes();
}

#[test]
fn an_edit_to_a_file_is_a_change_that_names_the_file() {
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    let stack = Stack::new(relay.address());
    let (literal, listed, optional, calm) = (unique("literal"), unique("listed"), unique("optional"), unique("calm"));
    stack.resources(json!({
        "literal": reading(&literal, r#"file("app.conf")"#).ignore(&["modifyIndex"]),
        "listed": reading(&listed, r#"join(",", [for f in fileset("conf", "*.yml") : file("conf/${f}")])"#),
        "optional": reading(&optional, r#"fileexists("local.conf") ? file("local.conf") : "none""#),
        "calm": reading(&calm, r#"trimspace(file("version"))"#),
    }));
    for (name, contents) in [("app.conf", "a\r\n"), ("conf/a.yml", "a"), ("conf/b.yml", "b"), ("version", "1")] {
        stack.write(name, contents);
    }
    stack.up();
    relay.take();
    stack.assert_no_changes();
    assert!(relay.take().iter().all(|exchange| exchange.request.method == "GET"), "an unchanged job was parsed");

    for (name, contents) in [("app.conf", "b\r\n"), ("conf/b.yml", "B"), ("conf/c.yml", "c"), ("local.conf", "l")] {
        stack.write(name, contents);
    }
    stack.write("version", "1\n");
    let preview =
        stack.preview().assert_changes(&[("literal", "update"), ("listed", "update"), ("optional", "update")]);
    for (name, notes) in [
        ("literal", &[r#"file "app.conf" has changed"#][..]),
        ("listed", &[r#"file "conf/b.yml" has changed"#, r#"other files now match "conf/*.yml""#]),
        ("optional", &[r#"file "local.conf" has appeared"#]),
    ] {
        let message = preview.messages(name);
        let said: Vec<_> = message.lines().map(str::trim).filter(|line| line.contains("file")).collect();
        assert_eq!(said, notes, "{message}");
        assert!(!message.contains("outside Pulumi"), "{message}");
    }
    stack.up();
    for (id, release) in [(&literal, "b\r\n"), (&listed, "a,B,c"), (&optional, "l"), (&calm, "1")] {
        assert_eq!(nomad.job(id)["Meta"]["release"], release);
    }
    assert_eq!(nomad.version(&calm), 0);
    stack.assert_no_changes();

    std::fs::remove_file(stack.dir().join("app.conf")).unwrap();
    stack.try_preview(&[]).failure().assert_says(r#"line 3: file("app.conf") failed: there is no such file"#);
    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.destroy();
}

/// A stack may build its own cluster, so Check can come before Nomad can say which files a job reads.
#[test]
fn files_are_tracked_though_the_first_check_could_not_reach_nomad() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let folder = tempfile::tempdir().unwrap();
    let plugin = |address: &str| plugin_in(folder.path(), address);
    let inputs = json!({ "jobspec": releasing(&id, r#"file(lower("A"))"#), "hcl2": { "allowFs": true } });
    std::fs::write(folder.path().join("a"), "one").unwrap();
    let mut state = plugin(nomad.address()).create(JOB, "web", &inputs).unwrap();
    let down = Relay::fake(|_| Response::new(403, "Permission denied"));
    state.inputs = plugin(down.address()).check(&State::new(JOB, "web"), &inputs).unwrap();

    let plugin = plugin(nomad.address());
    assert!(!plugin.diff(&state, &inputs, &["modifyIndex"]).unwrap().changes);
    std::fs::write(folder.path().join("a"), "two").unwrap();
    plugin.update(&state, &inputs, &["modifyIndex"]).unwrap();
    assert_eq!(nomad.job(&id)["Meta"]["release"], "two");
}

/// The official plugin stores nothing about files, so under `modifyIndex` an edit to one looks like someone else's change.
#[test]
fn a_file_that_was_edited_before_the_switch_is_deployed_or_warned_of() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let folder = tempfile::tempdir().unwrap();
    let plugin = plugin_in(folder.path(), nomad.address());
    let write = |text: &str| std::fs::write(folder.path().join("a"), text).unwrap();
    let inputs = json!({ "jobspec": releasing(&id, r#"file("a")"#), "hcl2": { "allowFs": true } });
    write("one");
    let mut state = plugin.create(JOB, "web", &inputs).unwrap();
    for values in [&mut state.inputs, &mut state.outputs] {
        values.as_object_mut().unwrap().retain(|name, _| !["__files", "__memo"].contains(&name.as_str()));
    }
    assert!(!plugin.diff(&state, &inputs, &["modifyIndex"]).unwrap().changes);
    assert_eq!(plugin.take_messages(), "");

    write("two");
    assert!(plugin.diff(&state, &inputs, &[]).unwrap().changes);
    plugin.take_messages();
    let state = plugin.update(&state, &inputs, &["modifyIndex"]).unwrap();
    let warning = plugin.take_messages();
    assert!(warning.contains(r#"meta.release: "one" => "two""#) && warning.contains("edit the file once"), "{warning}");
    assert_eq!(nomad.version(&id), 0);

    write("three");
    plugin.update(&state, &inputs, &["modifyIndex"]).unwrap();
    assert_eq!(nomad.job(&id)["Meta"]["release"], "three");
}

#[test]
fn every_form_of_a_job_is_the_same_job() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (identity_block, identity) = if nomad.release() >= (1, 7) {
        ("name = \"extra\"\naud = [\"a\"]", json!({ "name": "extra", "aud": ["a"] }))
    } else {
        ("env = true", json!({ "env": true }))
    };
    let task = r#"task "t" {
        driver = "docker"
        identity {
          IDENTITY
        }
        template {
          destination = "local/é"
          data        = <<EOT
世界
EOT
        }
      }"#
    .replace("IDENTITY", identity_block);
    let hcl =
        |id: &str| format!("job \"{id}\" {{\n  group \"g\" {{\n    scaling {{ max = 3 }}\n    {task}\n  }}\n}}\n");
    let template = json!({ "destination": "local/é", "data": "世界\n" });
    let task = json!({ "driver": "docker", "identity": identity, "template": template });
    let group = json!({ "g": { "scaling": { "max": 3 }, "task": { "t": task } } });
    let saved = |text: String| format!("\u{feff}{}", text.replace("  ", "\t").replace('\n', "\r\n").trim_end());
    type Form<'a> = &'a dyn Fn(&str) -> Resource;
    let forms: [(&str, Form<'_>); 5] = [
        ("saved", &|id| job(&saved(hcl(id)))),
        ("syntax", &|id| job(&saved(format!("{:#}", json!({ "job": { id: { "group": group } } }))))),
        ("bare", &|id| job(&nomad.parse(&hcl(id)).to_string()).set("json", true)),
        ("inspected", &|id| job(&nomad.cli(&["job", "inspect", id])).set("json", true)),
        ("unflagged", &|id| job(&saved(nomad.cli(&["job", "inspect", id])))),
    ];
    let ids = forms.map(|(name, _)| unique(name));
    let program = |each: &dyn Fn(usize) -> Resource| -> Value {
        (0..forms.len()).map(|index| (forms[index].0, json!(each(index)))).collect()
    };

    stack.resources(program(&|index| job(&hcl(&ids[index])))).up();
    let submission = nomad.get(&format!("/v1/job/{}/submission?version=0", ids[0]));
    assert_eq!((&submission["Source"], &submission["Format"]), (&json!(hcl(&ids[0])), &json!("hcl2")));
    stack.resources(program(&|index| forms[index].1(&ids[index]))).up().assert_changes(&[]);

    // Each form must also make the job from nothing, and be no change after the index has moved.
    ids.iter().for_each(|id| nomad.purge(id));
    assert_eq!(stack.up().changes().len(), forms.len());
    for id in &ids {
        assert_eq!(nomad.job(id)["TaskGroups"][0]["Tasks"][0]["Templates"][0]["EmbeddedTmpl"], "世界\n");
        nomad.stamp(id, "by", "another tool");
    }
    stack.assert_no_changes();

    // `nomad job start` turns scaling back on from the submission.
    // The CLIs before 1.10 have no such command.
    for id in ids.iter().filter(|_| nomad.release() >= (1, 10)) {
        nomad.stop(id);
        nomad.cli(&["job", "start", "-detach", id]);
    }
    stack.assert_no_changes();
}

#[test]
fn random_values_stay_until_the_job_changes() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::new(nomad.address());
    stack.write("salt", "s");
    let text = releasing(&id, r#""v-${uuidv4()}""#).replace(r#"["3600"]"#, r#"["3600", bcrypt(file("salt"), 4)]"#);
    let deploy = |text: &str| stack.resources(json!({ "web": job(text).set("hcl2", json!({ "allowFs": true })) }));
    let drawn = || {
        let live = nomad.job(&id);
        (live["Meta"]["release"].clone(), live["TaskGroups"][0]["Tasks"][0]["Config"]["args"][1].clone())
    };
    deploy(&text).up();
    let first = drawn();

    nomad.stamp(&id, "by", "another tool");
    deploy(&format!("# a comment\n{text}")).try_up(&["--refresh"]).success().assert_changes(&[]);
    nomad.scale(&id, "main", 3);
    stack.up().assert_changes(&[("web", "update")]);
    assert_eq!((drawn(), &nomad.job(&id)["TaskGroups"][0]["Count"]), (first.clone(), &json!(1)));

    deploy(&text.replace("3600", "60")).up().assert_changes(&[("web", "update")]);
    assert!(drawn().0 != first.0 && drawn().1 != first.1);
    stack.assert_no_changes();
}

#[test]
fn an_error_gives_the_line_and_the_cause_and_not_the_jobspec() {
    let stack = Stack::new(Agent::shared().address());
    let text = format!("variable \"image_tag\" {{ default = 1 }}\n{}", sleeper(&unique("web")));
    let api = json!({ "ID": unique("web"), "TaskGroups": [{ "Name": "ephemeral_disk", "Count": "2" }] });
    for (wrong, says) in [
        (job(&text.replace("driver =", "drivr =")), &["line 20: Unsupported argument", "20 |       drivr = \""][..]),
        (job(&text.replace("\"one\"", "\"one")), &["line 4: this string is not closed", "4 |     release = \"one"]),
        (job(&text).vars(json!({ "imageTag": "2" })), &["sets `imageTag`", "did you mean `image_tag`?"]),
        (job(&text.replace("\"one\"", "file(\"a\")")), &["line 4: a file function is called, but `hcl2.allowFs`"]),
        (job(&api.to_string()), &["Count", "cannot unmarshal string"]),
    ] {
        let run = stack.resources(json!({ "web": wrong })).try_up(&[]).failure().assert_silent_on("ephemeral_disk");
        says.iter().fold(run, |run, text| run.assert_says(text));
    }
    stack.resources(json!({ "web": job(&text.replace("\"one\"", "try(file(\"a\"), \"none\")")) }));
    stack.preview().assert_says("calls a file function, but `hcl2.allowFs` is not set");
}
