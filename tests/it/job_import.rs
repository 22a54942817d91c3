//! Import and `get` of a job that is there already.

use std::fs;

use pulumi_resource_nomad::{job::jobspec::respell, project::Language};
use serde_json::{Value, json};

use crate::support::{Agent, Api, JOB, Plugin, SERVE, Sandbox, Script, Stack, data, tools, unique};

/// The import of this job gives this text again, although Nomad doesn't keep it.
const SHORT: &str = r#"job "ID" {
  group "web" {
    count = 2

    network {
      port "http" {}
    }

    task "app" {
      driver = "raw_exec"

      config {
        args = ["${NOMAD_PORT_http}"]
        command = "/bin/sleep"
      }
    }
  }
}
"#;

fn service() -> Script {
    Script::new("service", SERVE)
}

/// Registers a job as `nomad job run` does, with its text.
fn submit(nomad: &Api, hcl: &str) {
    nomad.put("/v1/jobs", json!({ "Job": nomad.parse(hcl), "Submission": { "Source": hcl, "Format": "hcl2" } }));
}

#[test]
fn the_imported_program_previews_clean_whatever_became_of_the_submission() {
    let nomad = Agent::shared();
    let (stack, name) = (Stack::new(nomad.address()), unique("shop"));
    let shop = nomad.create_namespace(&name);
    // The server adds constraints, ports and a task to these.
    let enriched = "network {\n mode = \"bridge\"\n port \"http\" {}\n}\n\
                    service {\n name = \"${JOB}\"\n port = \"http\"\n connect {\n sidecar_service {}\n }\n}";
    let submitted = service().in_job(&format!("# as written\nnamespace = \"{name}\"")).in_group(enriched);
    let (bare, scaled, edited) = (service().in_group(enriched), service(), service());
    let (with_variable, periodic) = (service(), Script::new("batch", "true").in_job("periodic { cron = \"@daily\" }"));
    nomad.register(&bare.hcl());
    for script in [&submitted, &scaled, &edited, &periodic] {
        submit(nomad, &script.hcl());
    }
    nomad.scale(&scaled.id, "web", 4);
    nomad.edit(&edited.id, |job| job["Priority"] = 60.into());
    let declared = "# Ranked\nvariable \"rank\" { type = number }\nvariable \"sites\" { type = list(string) }\n";
    let text = declared.to_owned()
        + &with_variable.in_job("priority = var.rank\nmeta { sites = join(\"+\", var.sites) }").hcl();
    let files = [
        ("job.hcl", &*text),
        ("base.vars", "rank = 1\nsites = [\"a\"]"),
        ("prod.vars", "# Both\nsites = [\"a\", \"b\"]\n"),
    ];
    let [job, base, prod] = files.map(|(name, text)| stack.write(name, text).display().to_string());
    nomad.cli(&["job", "run", "-detach", "-var-file", &base, "-var-file", &prod, "-var", "rank=70", &job]);
    let placed = service().in_job("# Runs wherever it is sent");
    nomad.cli(&[
        "job",
        "run",
        "-detach",
        "-namespace",
        &name,
        stack.write("placed.hcl", placed.hcl()).to_str().unwrap(),
    ]);
    let short_id = unique("web");
    let short = SHORT.replace("ID", &short_id);
    nomad.register(&short);
    let dollars = Script::new("service", "echo $$ $${PORT:-1} $$${x}").in_job("# Costs $$");
    submit(nomad, &dollars.hcl());
    // A text in JSON has no comments to keep, and Nomad's HCL parser would join a letter with its accent.
    let (in_json, odd) = (service(), service());
    let parsed = nomad.parse(&in_json.hcl());
    nomad.put("/v1/jobs", json!({ "Job": parsed, "Submission": { "Source": parsed.to_string(), "Format": "json" } }));
    let mut inexpressible = nomad.parse(&odd.hcl());
    inexpressible["Meta"] = json!({ "place": "cafe\u{301} $${x}" });
    nomad.register_json(&inexpressible);

    let ids = [
        ("submitted", format!("{}@{name}", submitted.id)),
        ("bare", bare.id.clone()),
        ("scaled", format!("{}@default", scaled.id)),
        ("edited", edited.id.clone()),
        ("variable", with_variable.id.clone()),
        ("periodic", periodic.id.clone()),
        ("placed", format!("{}@{name}", placed.id)),
        ("short", short_id),
        ("dollars", dollars.id.clone()),
        ("json", in_json.id.clone()),
        ("odd", odd.id.clone()),
    ];
    let resources: Vec<_> = ids.iter().map(|(name, id)| json!({ "type": JOB, "name": name, "id": id })).collect();
    stack.write("import.json", json!({ "resources": resources }).to_string());
    let import =
        ["import", "--yes", "--skip-preview", "--protect=false", "--file", "import.json", "--out", "code.yaml"];
    stack.pulumi(&import).success();

    let inputs = |name| stack.state(name)["inputs"].take();
    assert_eq!(
        (&inputs("submitted")["jobspec"], &stack.state("submitted")["id"]),
        (&json!(submitted.hcl()), &json!(submitted.id))
    );
    assert_eq!(
        (&inputs("variable")["jobspec"], &inputs("variable")["hcl2"]["vars"]["rank"]),
        (&json!(text), &json!("70"))
    );
    for name in ["bare", "scaled", "edited", "json"] {
        let jobspec = inputs(name)["jobspec"].as_str().unwrap().to_owned();
        assert!(jobspec.starts_with("job \"") && inputs(name)["json"].is_null(), "{jobspec}");
        for addition in ["connect-proxy", "attr.consul.version", "node_pool", "region"] {
            assert!(!jobspec.contains(addition), "{addition} in {jobspec}");
        }
    }
    assert_eq!(inputs("short")["jobspec"], short);
    assert!(inputs("dollars")["jobspec"].as_str().unwrap().contains("# Costs ${\"$\"}${\"$\"}"));
    for (name, id) in &ids {
        assert_eq!(stack.state(name)["id"], id.split('@').next().unwrap());
    }
    assert_eq!(inputs("placed")["jobspec"], placed.hcl().replacen("{\n", &format!("{{\n  namespace = {name:?}\n"), 1));
    assert_eq!(inputs("odd")["json"], true);

    let code = fs::read_to_string(stack.dir().join("code.yaml")).unwrap();
    stack.write("Pulumi.yaml", format!("name: test\nruntime: yaml\n{code}"));
    stack.assert_no_changes();
    stack.try_up(&["--refresh", "--expect-no-changes"]).success();
    assert_eq!([&bare, &scaled, &edited, &with_variable].map(|script| nomad.version(&script.id)), [0, 1, 1, 0]);
    stack.destroy();
    assert_eq!(shop.job(&submitted.id)["Stop"], true);
}

#[test]
fn the_import_option_and_get_write_nothing() {
    let nomad = Agent::shared();
    let (stack, name) = (Stack::new(nomad.address()), unique("shop"));
    let shop = nomad.create_namespace(&name);
    let inside = format!("namespace = \"{name}\"");
    let (imported, unsubmitted, theirs) = (service().in_job(&inside), service(), service().in_job(&inside).count(3));
    submit(nomad, &imported.hcl());
    nomad.register(&unsubmitted.hcl());
    nomad.register(&theirs.hcl());
    stack.program(json!({
        "resources": {
            "imported": imported.resource().option("import", format!("{}@{name}", imported.id)),
            "unsubmitted": unsubmitted.resource().option("import", &unsubmitted.id),
            "theirs": { "type": JOB, "get": { "id": format!("{}@{name}", theirs.id) } },
        },
        "outputs": { "count": "${theirs.taskGroups[0].count}", "id": "${imported.id}" },
    }));
    stack.up().assert_changes(&[("imported", "import"), ("unsubmitted", "import")]);
    assert_eq!([shop.version(&imported.id), nomad.version(&unsubmitted.id)], [0, 0]);
    let outputs = json!({ "count": 3, "id": imported.id });
    assert_eq!(stack.state("theirs")["id"], theirs.id);
    assert_eq!(stack.outputs(), outputs);
    stack.try_up(&["--expect-no-changes"]).success();
    assert_eq!(stack.outputs(), outputs);

    stack.import(JOB, "missing", &theirs.id).failure().assert_says("does not exist");
    stack.destroy();
    let is_stopped = |script: &Script| shop.job(&script.id)["Stop"].take();
    assert_eq!([is_stopped(&imported), is_stopped(&theirs)], [Value::Bool(true), Value::Bool(false)]);
}

const GENERATED: [(&str, Language); 3] =
    [("nodejs", Language::TypeScript), ("python", Language::Python), ("go", Language::Go)];

/// What each string comes to once Pulumi's generator has written it into a program, and the language has read that.
fn after_generation(runtime: &str, texts: &[&str]) -> Vec<String> {
    serde_json::from_str(&tools::codegen(&["strings", runtime], &json!(texts).to_string())).unwrap()
}

/// A plugin in a project of this runtime.
fn plugin_in(project: &Sandbox, runtime: &str) -> Plugin {
    project.write("Pulumi.yaml", format!("name: test\nruntime:\n  name: {runtime}\n"));
    let config = json!({ "address": Agent::shared().address() });
    Plugin::prepared(&config, |command| _ = command.current_dir(project.path()))
}

#[test]
fn we_know_which_strings_each_generator_keeps() {
    const PIECES: [&str; 20] = [
        "$",
        "{",
        "}",
        "%",
        "\\",
        "n",
        "u",
        "\"",
        "\"\"\"",
        "'",
        "`",
        "\n",
        "\n\n\n\n\n",
        "\r",
        "\t",
        "\0",
        "\u{feff}",
        "e\u{301}",
        "🦀",
        "a long stretch of plain words, as most of a file is",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || (0..random.usize(1..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
    let texts: Vec<String> = (0..1500).map(|_| text()).collect();
    let spoiled = ["a\n$HOME\n", "a\n\\n\n", &format!("{}\r\n", PIECES[19]).repeat(5)];
    for ((runtime, language), spoiled) in GENERATED.into_iter().zip(spoiled) {
        let mut kept: Vec<&str> = texts.iter().map(String::as_str).filter(|text| language.keeps(text)).collect();
        assert!(kept.len() > 500 && !language.keeps(spoiled), "{runtime}");
        kept.push(spoiled);
        let after = after_generation(runtime, &kept);
        let changed: Vec<_> =
            kept.iter().zip(&after).filter(|(before, after)| before != after).map(|it| *it.0).collect();
        assert_eq!(changed, [spoiled], "{runtime}");
    }
}

#[test]
fn an_imported_job_survives_the_generator_of_each_language() {
    let (nomad, project) = (Agent::shared(), Sandbox::new("project"));
    let idle = |meta: &str| {
        Script::new("batch", "true")
            .in_job(&format!("parameterized {{}}\n# As written, C:\\new $\nmeta {{\n{meta}\n}}"))
    };
    let script = "script = <<-E\n  cd $HOME && kill $$ $${PID} \\\n    $\\n \"\"\"${upper(\"a\\\"$b\")}\"\"\"\n  E\n";
    let (submitted, bare) = (idle(&format!("{script}a = \"\\t$x\\\\ \\u00e9 $\\\"\"")), idle(script));
    submit(nomad, &submitted.hcl());
    nomad.register(&bare.hcl());
    // No spelling carries a variable's value, so this job comes without its variable.
    let with_variable = idle("script = var.script");
    let text = format!("variable \"script\" {{ type = string }}\n{}", with_variable.hcl());
    let variables = "script = \"cd $HOME\\nprintf '\\\\n'\\nexit\"";
    let job = nomad.put("/v1/jobs/parse", json!({ "JobHCL": text, "Variables": variables, "Canonicalize": true }));
    let submission = json!({ "Source": text, "Format": "hcl2", "Variables": variables });
    nomad.put("/v1/jobs", json!({ "Job": job, "Submission": submission }));
    // HCL would join the letter with its accent.
    let only_json = idle("");
    let mut job = nomad.parse(&only_json.hcl());
    job["Meta"] = json!({ "script": "cafe\u{301} $HOME\n\\n\n\"\"\"" });
    nomad.register_json(&job);

    for (runtime, language) in GENERATED {
        let plugin = plugin_in(&project, runtime);
        let states = [&submitted, &bare, &with_variable, &only_json]
            .map(|script| plugin.import(JOB, &script.id, &script.id).unwrap().unwrap());
        let texts = states.each_ref().map(|state| state.inputs["jobspec"].as_str().unwrap());
        assert_eq!(after_generation(runtime, &texts), texts, "{runtime}");
        assert_eq!(texts.map(|text| text.starts_with('{')), [false, false, false, true], "{runtime}: {texts:#?}");
        assert!(texts[0].contains("# As written"), "{runtime}: {}", texts[0]);
        assert_eq!(texts[0] == submitted.hcl(), language == Language::Go);
        assert_eq!(states[2].inputs["hcl2"]["vars"]["script"].is_string(), language == Language::Go);
        assert_eq!(plugin.take_messages(), "");

        // Create fails for a job that exists and differs.
        let fresh = Plugin::new(nomad.address());
        for state in &states {
            let inputs = ["jobspec", "json", "hcl2"].map(|name| (name, &state.inputs[name]));
            let inputs: Value = inputs.into_iter().map(|(name, value)| (name, value.clone())).collect();
            fresh.create(JOB, &state.id, &inputs).unwrap();
            assert_eq!(nomad.version(&state.id), 0, "{runtime}");
        }
    }
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn real_jobspecs_keep_their_text_but_for_what_a_generator_would_change() {
    let parse = |text: &str| {
        let reply = Agent::shared().request("PUT", "/v1/jobs/parse", Some(&json!({ "JobHCL": text })));
        (reply.status == 200).then(|| reply.json())
    };
    let texts = data::jobspecs().into_iter().filter(|it| !it.json && !it.text.contains("uuidv4"));
    let jobs: Vec<_> = texts.filter_map(|it| Some((parse(&it.text)?, it))).collect();
    for (runtime, language) in &GENERATED[..2] {
        let spoiled: Vec<_> = jobs.iter().filter(|(_, it)| !language.keeps(&it.text)).collect();
        let texts: Vec<_> = spoiled.iter().map(|(_, it)| respell::hcl_for(*language, &it.text).unwrap()).collect();
        let after = after_generation(runtime, &texts.iter().map(String::as_str).collect::<Vec<_>>());
        let differing = spoiled.iter().zip(&after).filter(|((job, _), text)| parse(text).as_ref() != Some(job));
        let differing: Vec<_> = differing.map(|((_, it), _)| &it.name).collect();
        println!("{runtime}: {} of {} jobspecs are respelled", spoiled.len(), jobs.len());
        assert!(spoiled.len() > 10 && differing.is_empty(), "{runtime}: {differing:?}");
    }
}

#[test]
fn an_import_warns_of_a_value_that_has_no_other_spelling() {
    let (nomad, project, path) = (Agent::shared(), Sandbox::new("project"), unique("settings"));
    let items = json!({ "dollar": "cd $HOME\nexit", "backslash": "a\\n\nb", "double": "$$", "plain": "$a \\n" });
    nomad.put(&format!("/v1/var/{path}"), json!({ "Items": items }));
    for (runtime, item) in
        [("nodejs", Some("dollar")), ("python", Some("backslash")), ("yaml", Some("double")), ("go", None)]
    {
        let plugin = plugin_in(&project, runtime);
        let state =
            plugin.import("nomad:index/variable:Variable", "settings", &format!("{path}@default")).unwrap().unwrap();
        let said = plugin.take_messages();
        match item {
            Some(item) => assert!(
                said.contains(&format!("text of `items.{item}` wrong"))
                    && said.contains("`pulumi-resource-nomad init`"),
                "{runtime}: {said}"
            ),
            None => assert_eq!(said, ""),
        }
        plugin.refresh(&state, &[]).unwrap();
        assert_eq!(plugin.take_messages(), "", "a refresh generates no code");
    }
}

#[test]
fn a_job_that_could_not_be_read_back_is_refused_before_it_is_written() {
    let nomad = Agent::shared();
    let nested = |levels: usize, open: &str, close: &str| open.repeat(levels) + &close.repeat(levels);
    let hcl = |id: &str, config: String| {
        let task = format!("task \"app\" {{\ndriver = \"plugin\"\nconfig {{\n{config}}}\n}}");
        json!({ "jobspec": format!("job \"{id}\" {{\ngroup \"web\" {{\ncount = 0\n{task}\n}}\n}}\n") })
    };
    let task = |levels: usize| {
        let config = (0..levels).fold(json!({}), |inner, _| json!({ "a": inner }));
        json!({ "app": { "driver": "plugin", "config": config } })
    };
    let forms = |id: &str, levels: usize| {
        let api_config = (0..levels).fold(json!({}), |inner, _| json!({ "a": [inner] }));
        let api_task = json!({ "Name": "app", "Driver": "plugin", "Config": api_config });
        let api = json!({ "ID": id, "TaskGroups": [{ "Name": "web", "Count": 0, "Tasks": [api_task] }] });
        [
            hcl(id, nested(levels, "a {\n", "}\n")),
            json!({ "jobspec": json!({ "job": { id: { "group": { "web": { "count": 0, "task": task(levels) } } } } }).to_string() }),
            json!({ "jobspec": api.to_string() }),
        ]
    };

    let spec =
        |id: &str, levels| json!({ "spec": { "id": id, "groups": { "web": { "count": 0, "tasks": task(levels) } } } });

    // Pulumi's protocol carries a little less.
    let deepest = (0..3).map(|form| forms(&unique("deep"), 29)[form].clone()).chain([spec(&unique("deep"), 26)]);
    for inputs in &deepest.collect::<Vec<_>>() {
        let state = Plugin::new(nomad.address()).create(JOB, "deep", inputs).unwrap();
        assert!(!Plugin::new(nomad.address()).refresh(&state, &[]).unwrap().unwrap().1.changes);
    }
    let (id, plugin) = (unique("deep"), Plugin::new(nomad.address()));
    let labelled = hcl(&id, format!("a {}{{}}\n", "\"label\" ".repeat(100)));
    let [blocks, _objects, api] = forms(&id, 30);
    for inputs in forms(&id, 60).iter().chain([&blocks, &api, &labelled]) {
        let error = plugin.create(JOB, "deep", inputs).map(drop).unwrap_err().message;
        assert!(error.contains("deeper than the limit of 64 levels"), "{error}\nfor {inputs}");
    }
    let error = plugin.create(JOB, "deep", &spec(&id, 28)).map(drop).unwrap_err().message;
    assert!(error.starts_with("the inputs nest deeper than the limit"), "{error}");
    assert_eq!(nomad.try_job(&id), None);
}
