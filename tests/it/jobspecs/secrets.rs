//! A canary in a secret jobspec, a secret variable or the token shows nowhere, on success or on failure.

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Agent, JOB, Plugin, Resource, Run, Stack, job, literal, resource, secret, sleeper, unique};

/// Checks look for it in any case, and tests change its case, so that masking the exact value is not enough to pass.
const CANARY: &str = "Hunter2Canary";

#[track_caller]
fn assert_clean(place: &str, text: &str, secrets: &[&str]) {
    for secret in secrets.iter().chain([&CANARY]).map(|secret| secret.to_lowercase()) {
        let leaks: Vec<_> = text.lines().filter(|line| line.to_lowercase().contains(&secret)).take(3).collect();
        assert!(leaks.is_empty(), "{place} holds a secret:\n{:.3000}", leaks.join("\n"));
    }
}

/// A stack whose program has the canary only as the encrypted setting `${word}`.
struct Watched {
    stack: Stack,
    token: Option<String>,
}

impl Watched {
    fn new(nomad: &Agent) -> Self {
        let stack = Stack::new(nomad.address());
        stack.secret_config("word", CANARY);
        if let Some(token) = nomad.token() {
            stack.secret_config("nomad:secretId", token);
        }
        stack.env("PULUMI_NOMAD_LOG", stack.root().join("requests.log").to_str().unwrap());
        Self { stack, token: nomad.token().map(str::to_owned) }
    }

    /// Runs a command at its most verbose, and looks at all that it prints and every file that it leaves.
    ///
    /// The exception is the log that Pulumi's own programs keep in `tmp/`, where they print each value as they decode it.
    #[track_caller]
    fn run(&self, args: &[&str]) -> Run {
        let run = self.stack.pulumi(&[args, &["--diff", "--debug", "-v=9", "--logflow"]].concat());
        let token: Vec<&str> = self.token.as_deref().into_iter().collect();
        assert_clean("the output", &run.output(), &token);
        assert_clean("the events", &json!(run.events).to_string(), &token);
        let skipped = [self.stack.plugin_cache(), self.stack.root().join("tmp")];
        let entries =
            WalkDir::new(self.stack.root()).into_iter().filter_entry(|it| skipped.iter().all(|skip| skip != it.path()));
        for file in entries.map(Result::unwrap).filter(|it| it.file_type().is_file()) {
            let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned();
            assert_clean(&file.path().display().to_string(), &text, &token);
        }
        run
    }
}

const UP: &[&str] = &["up", "--yes"];

/// Two jobs from a text that has `var.word` in it: one with a secret variable, and one that is secret as a whole.
fn both(ids: &[String; 2], text: impl Fn(&str) -> String) -> [Resource; 2] {
    let inline = literal(&text(&ids[1])).replace("var.word", "\"${word}\"");
    [
        job(&format!("variable \"word\" {{}}\n{}", text(&ids[0]))).vars(json!({ "word": "${word}" })),
        resource(JOB, json!({ "jobspec": inline })),
    ]
}

#[test]
fn a_job_that_deploys_drifts_and_changes_gives_nothing_away() {
    let nomad = Agent::shared_with_acl();
    let watched = Watched::new(nomad);
    let ids = [unique("var"), unique("text")];
    let deploy = |function: &str| {
        let constraint = "constraint {\nattribute = \"a\"\nvalue = lower(var.word)\n}\n  meta {";
        let text =
            |id: &str| sleeper(id).replace("\"one\"", &format!("{function}(var.word)")).replace("meta {", constraint);
        let [var, text] = both(&ids, text);
        let outputs = json!({ "groups": "${var.taskGroups}", "constraints": "${text.constraints}" });
        watched.stack.program(json!({ "resources": { "var": var, "text": text }, "outputs": outputs }));
    };
    deploy("upper");
    watched.run(UP).success();
    for id in &ids {
        assert_eq!(nomad.job(id)["Meta"]["release"], CANARY.to_uppercase());
        nomad.stamp(id, "release", &format!("{CANARY} by hand"));
    }
    watched.run(&["refresh", "--yes", "--skip-preview"]).success().assert_says("meta.release");
    deploy("lower");
    watched.run(UP).success().assert_says("meta.release");
    for id in &ids {
        assert_eq!(nomad.job(id)["Meta"]["release"], CANARY.to_lowercase());
        (0..3).for_each(|n| assert_eq!(nomad.try_get(&format!("/v1/job/{id}/submission?version={n}")), None));
    }
    watched.stack.assert_no_changes();
    watched.run(&["destroy", "--yes"]).success();
}

#[test]
fn a_task_that_fails_gives_nothing_away() {
    let nomad = Agent::shared_with_client();
    let watched = Watched::new(nomad);
    let ids = [unique("var"), unique("text")];
    let once = "restart { attempts = 0 }\nreschedule { attempts = 0 }";
    let [var, text] = both(&ids, |id| {
        let config = "config { command = format(\"/no/%s\", upper(var.word)) }";
        let task = format!("task \"migrate\" {{\ndriver = \"raw_exec\"\n{config}\n}}");
        format!("job \"{id}\" {{\ntype = \"batch\"\ngroup \"g\" {{\n{once}\n{task}\n}}\n}}")
    });
    watched.stack.resources(json!({ "var": var.set("detach", false), "text": text.set("detach", false) }));
    // The second run is an update, which comes with secret outputs that hold these very names.
    for _ in 0..2 {
        let run = watched.run(&["up", "--yes", "--skip-preview", "--continue-on-error"]).failure();
        run.assert_says("Driver Failure")
            .assert_says("task `migrate`")
            .assert_says("logs -namespace=default -region=global");
    }
    let events = json!(nomad.allocations(&ids[0])).to_string();
    assert!(events.contains(&CANARY.to_uppercase()), "Nomad no longer quotes the command: {events}");
    watched.run(&["preview"]).success();
}

#[test]
fn a_value_that_becomes_secret_leaves_the_state() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::new(nomad.address());
    let text = format!("variable \"word\" {{}}\n{}", sleeper(&id).replace("\"one\"", "var.word"));
    stack.resources(json!({ "web": job(&text).vars(json!({ "word": CANARY })) })).up();
    stack.resources(json!({ "web": job(&text).vars(json!({ "word": { "fn::secret": CANARY } })) })).up();
    assert_clean("the state", &stack.state_file(), &[]);
    assert_eq!(nomad.version(&id), 0);
    stack.assert_no_changes();
}

/// Each of these makes Nomad quote the value in a refusal or a warning.
#[test]
fn what_nomad_says_of_a_secret_job_is_withheld() {
    let plugin = Plugin::new(Agent::shared().address());
    let port = "dynamic \"port\" {\nfor_each = [1, 2]\nlabels = [local.w]\ncontent {}\n}";
    for (in_job, in_group) in [
        ("type = local.w", ""),
        ("priority = local.w", ""),
        ("node_pool = local.w", ""),
        ("type = \"batch\"\nperiodic {\ncrons = [\"* * * * *\"]\ntime_zone = local.w\n}", ""),
        ("", "constraint {\nattribute = \"a\"\noperator = local.w\nvalue = 1\n}"),
        ("", "constraint {\nattribute = \"a\"\nversion = \"unlicensed ${local.w}\"\n}"),
        ("", "service {\nname = \"no cluster leader: ${local.w}\"\nprovider = \"nomad\"\n}"),
        ("", &format!("network {{\n{port}\n}}")),
    ] {
        let id = unique("web");
        let text = sleeper(&id).replace("meta {", &format!("{in_job}\nmeta {{")).replace("count = 1", in_group);
        let text = format!("variable \"word\" {{}}\nlocals {{ w = upper(var.word) }}\n{text}");
        let inputs = |word: Value| json!({ "jobspec": text, "hcl2": { "vars": { "word": word } } });
        let open = plugin.create(JOB, &id, &inputs(CANARY.into())).unwrap_err().message;
        assert!(open.contains("invalid jobspec") || open.contains(&CANARY.to_uppercase()), "{open}");
        assert!(
            !open.contains("cannot take requests") && !open.contains("Enterprise") && !open.contains("stop or move"),
            "{open}"
        );
        plugin.take_logs();
        let failure = plugin.create(JOB, &id, &inputs(secret(CANARY))).unwrap_err();
        assert_clean(&format!("{in_job}{in_group}"), &format!("{failure:?}{:?}", plugin.take_logs()), &[]);
    }
}

#[test]
fn a_jobspec_that_fails_in_check_and_a_refused_token_give_nothing_away() {
    let mut watched = Watched::new(Agent::shared_with_acl());
    let ids = [unique("var"), unique("text")];
    let [var, text] = both(&ids, |id| sleeper(id).replace("\"one\"", "[var.word"));
    watched.stack.resources(json!({ "var": var, "text": text }));
    watched.run(UP).failure().assert_says("this bracket is not closed");

    let [var, text] = both(&ids, |id| sleeper(id).replace("\"one\"", "var.word"));
    watched.stack.resources(json!({ "var": var, "text": text }));
    for token in ["5ec2e7aa-0000-4000-8000-00000000cafe", "not-a-uuid-5ec2e7"] {
        watched.stack.secret_config("nomad:secretId", token);
        watched.token = Some(token.to_owned());
        watched.run(UP).failure().assert_says("refused the token");
    }
}
