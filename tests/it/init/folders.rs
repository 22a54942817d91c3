//! What `init` says and writes, and what it leaves alone.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink};

use serde_json::json;
use walkdir::WalkDir;

use super::{
    cluster::{TEAM, idle_server, jobspec},
    empty_folder, init, program_file, read, run,
};
use crate::support::{Agent, JOB, Relay, Reply, Response, Run, Stack, tools};

fn entries(stack: &Stack) -> BTreeSet<String> {
    let paths = WalkDir::new(stack.root()).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| path.display().to_string()).collect()
}

#[test]
fn it_says_what_it_used_what_differs_and_what_to_type_next() {
    let team = &*TEAM;
    let uuids = (r#""?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"?"#, "\"[id]\"");
    for language in ["typescript", "python", "go", "yaml"] {
        let stack = empty_folder(language, team.nomad.address());
        team.check_out(&stack);
        let said = init(&stack, language, &["--include-variables"]).success();
        insta::with_settings!({ filters => vec![uuids, (r"127\.0\.0\.1:\d+", "[address]")], omit_expression => true }, {
            insta::assert_snapshot!(language, read(&stack, program_file(language)));
            if language == "typescript" {
                insta::assert_snapshot!("output", format!("{}\n{}", said.stderr, said.stdout));
            }
        });
        assert_eq!(
            read(&stack, "jobs/lost-in-shop.nomad.hcl").trim(),
            jobspec("lost", "# Only Nomad has this.", "  namespace = \"shop\"\n").trim()
        );
    }
}

#[test]
fn it_overwrites_nothing_and_leaves_nothing_behind_when_it_fails() {
    let nomad = idle_server();
    nomad.register(&jobspec("web", "", ""));
    nomad.put("/v1/acl/policy/nodes", json!({ "Name": "nodes", "Rules": "node { policy = \"read\" }" }));
    let relay = Relay::to(nomad.address());
    let stack = empty_folder("yaml", relay.address());
    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    let fails = |language, flags: &[&str], cause| {
        let before = entries(&stack);
        init(&stack, language, flags).failure().assert_says(cause).assert_says("hint: ");
        assert_eq!(entries(&stack), before);
    };

    // A file is in the way of the program, of a new folder, or of the plugin.
    for (name, cause) in [
        ("package.json", "has a package.json already"),
        ("Pulumi.yml", "has a Pulumi.yml already"),
        ("jobs", "cannot write jobs/web.nomad.hcl"),
        (".pulumi-resource-nomad", ".pulumi-resource-nomad"),
    ] {
        let path = stack.write(name, "ours");
        fails("typescript", &[], cause);
        assert_eq!(read(&stack, name), "ours");
        fs::remove_file(path).unwrap();
    }
    fails("yaml", &["--jobs", "nowhere"], "cannot read nowhere");
    fails("yaml", &["--type", "NodePool"], "no object matches");
    relay.on(|call| match call.request.path.as_str() {
        "/v1/job/web" => Reply::Send(Response::new(403, "Permission denied")),
        _ => Reply::Pass,
    });
    fails("yaml", &[], "read-job");
    relay.heal();
    run(&stack, &["init", "-l", "go", "--name", "a b"]).failure().assert_says("can't be called");

    // Neither a file nor a link with the name that a new file would get is written through.
    stack.write("jobs/web.nomad.hcl", "# Nothing yet.\n");
    symlink(stack.root().join("outside"), stack.dir().join("jobs/web-2.nomad.hcl")).unwrap();
    stack.write(".gitignore", "ours");
    init(&stack, "python", &[]).success().assert_says("jobs/web-3.nomad.hcl").assert_says("`--include-variables`");
    assert_eq!([read(&stack, "jobs/web.nomad.hcl"), read(&stack, ".gitignore")], ["# Nothing yet.\n", "ours"]);
    assert!(!stack.root().join("outside").exists());
}

#[test]
fn a_file_serves_the_jobs_that_it_declares_and_no_namesake() {
    let nomad = idle_server();
    let stack = empty_folder("yaml", nomad.address());
    let in_namespace = |name: &str, more| jobspec("web", "", &format!("namespace = \"{name}\"\n{more}"));
    for (name, more) in [("same", ""), ("other", "priority = 10"), ("own", "priority = 20")] {
        nomad.create_namespace(name);
        nomad.register(&in_namespace(name, more));
    }
    nomad.register(&jobspec("web", "", ""));
    nomad.register(&jobspec("db", "", ""));
    // With no Submission, only trying the variable files shows which one was used.
    nomad.register(&jobspec("api", "", "priority = 70"));
    for (path, text) in [
        ("a-draft.nomad", jobspec("web", "", "priority = 99")),
        ("web.nomad", format!("\u{feff}{}", jobspec("web", "", ""))),
        ("own.json", json!({ "Job": nomad.parse(&in_namespace("own", "priority = 20")) }).to_string()),
        ("db.nomad", jobspec("db", "", "region = \"elsewhere\"")),
        ("api.nomad", jobspec("api", "variable \"rank\" {}", "priority = var.rank")),
        ("api-dev.vars", "rank = 30".into()),
        ("api-prod.vars", "rank = 70".into()),
        ("api.vars.json", "{ \"rank\": 70, }".into()),
        ("old.json", "// Ours\n{ \"ID\": \"old\", \"TaskGroups\": [] }".into()),
        ("tsconfig.json", "// Not for Nomad\n{}".into()),
    ] {
        stack.write(format!("../repository/{path}"), text);
    }
    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    let said = init(&stack, "yaml", &["--jobs", stack.root().join("repository").to_str().unwrap()]).success();
    let program = read(&stack, "Pulumi.yaml");
    let paths = program
        .split_whitespace()
        .map(|word| word.trim_matches('"'))
        .filter(|word| word.contains("repository/") || word.starts_with("jobs/"));
    let want = "../repository/api.nomad ../repository/api-prod.vars jobs/db.nomad.hcl ../repository/web.nomad \
                jobs/web-in-other.nomad.hcl ../repository/own.json ../repository/web.nomad";
    assert_eq!(Vec::from_iter(paths).join(" "), want, "{said}");
    said.assert_silent_on("warning")
        .assert_says("a-draft.nomad: ")
        .assert_says("db.nomad: ")
        .assert_says("api.vars.json: invalid")
        .assert_says("old.json: invalid jobspec, line 1: this is a comment")
        .assert_silent_on("tsconfig.json")
        .assert_says("api-dev.vars: ");
}

#[test]
fn a_secret_in_any_form_reaches_no_file_and_no_message() {
    let nomad = idle_server();
    let stack = empty_folder("yaml", nomad.address());
    let header = r#"meta = { header = base64encode("app:${var.password}"), motd = file("motd.txt") }"#;
    stack.write("motd.txt", "hello");
    stack.write("tls.key", "hunter2");
    for (id, above, within, var) in [
        ("object", "variable \"db\" {}", "meta = { db = var.db }", r#"db={user="app",password="hunter2"}"#),
        ("encoded", "variable \"password\" {}", header, "password=hunter2"),
        ("rotated", "variable \"tag\" {}", "meta = { pem = file(\"tls.key\") }", "tag=1"),
    ] {
        let file = stack.write(format!("{id}.nomad"), jobspec(id, above, within));
        Run::of(nomad.command().current_dir(stack.dir()).args(["job", "run", "-detach", "-var", var]).arg(file))
            .success();
    }
    fs::remove_file(stack.dir().join("encoded.nomad")).unwrap();
    stack.write("tls.key", "rotated");
    stack.write("staging/object.nomad", read(&stack, "object.nomad"));
    // Nomad has no source for this job, so only the user's file shows that a secret went into it.
    nomad.register(&jobspec("rendered", "", "meta = { db = \"hunter2\" }"));
    stack.write("rendered.nomad", jobspec("rendered", "variable \"password\" {}", "meta = { db = var.password }"));
    nomad.put("/v1/acl/policy/nodes", json!({ "Name": "nodes", "Rules": "node { policy = \"read\" }" }));
    stack.write("nodes.policy.hcl", "node { policy = \"write\" }");

    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    let said = init(&stack, "yaml", &[]).success().assert_silent_on("hunter2");
    said.assert_says("nodes.policy.hcl is not the text of the live policy")
        .assert_says("~ meta.pem")
        .assert_says("staging/object.nomad has the same text");
    assert!(!stack.dir().join("jobs").exists() && !read(&stack, "Pulumi.yaml").contains("hunter2"));
    let set = run(&stack, &["set-secrets"]).success().stdout;
    assert_eq!(set, "Set job-encoded_jobspec.\nSet job-object_db.\nSet job-rendered_jobspec.\n");
}

#[test]
fn an_empty_cluster_gets_a_first_job_that_runs_and_that_a_second_project_is_warned_of() {
    let nomad = Agent::builder().client().start();
    let stack = empty_folder("yaml", nomad.address());
    let folder = stack.root().join("My Shop!");
    fs::create_dir(&folder).unwrap();
    Run::of(stack.command(tools::plugin()).current_dir(&folder).args(["init", "--language", "yaml"])).success();
    assert!(fs::read_to_string(folder.join("Pulumi.yaml")).unwrap().starts_with("name: My-Shop\n"));

    init(&stack, "yaml", &[]).success().assert_says("a small first job").assert_silent_on("set-secrets");
    stack.up().assert_changes(&[("job-hello", "create")]);
    nomad.wait_for_running("hello", 1);

    fs::remove_file(folder.join("Pulumi.yaml")).unwrap();
    let second = Run::of(stack.command(tools::plugin()).current_dir(&folder).args(["init", "--language", "yaml"]));
    second.success().assert_says("was registered by stack `dev` of project `test`");
    let copy = Stack::named("copy", json!({ "nomad:address": nomad.address() }));
    let jobspec = read(&stack, "jobs/hello.nomad.hcl");
    let imported =
        json!({ "type": JOB, "properties": { "jobspec": jobspec }, "options": { "import": "hello@default" } });
    copy.resources(json!({ "hello": imported }))
        .preview()
        .assert_says("the import lets this stack overwrite and stop it too");
}
