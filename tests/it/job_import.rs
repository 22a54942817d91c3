//! Import and `get` of a job that is there already.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Agent, Api, JOB, SERVE, Script, Stack, unique};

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
