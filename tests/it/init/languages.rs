//! From a repository of jobspecs to a stack that previews clean, in each language.

use std::fs;

use walkdir::WalkDir;

use super::{
    build_go, check_typescript,
    cluster::{LARGE_TEAM, TEAM, Team},
    empty_folder, init, program_file, read, run,
};
use crate::support::{Relay, Run, Stack, tools};

const SECRETS: [&str; 2] = ["hunter2", "correct-horse"];

fn adopts_the_cluster(team: &Team, language: &str) -> (Stack, Relay) {
    let others = &team.others;
    let relay = Relay::to(team.nomad.address());
    let stack = empty_folder(language, relay.address());
    team.check_out(&stack);

    let said = init(&stack, language, &["--include-variables", "--include-tokens"]).success();
    let code = read(&stack, program_file(language));
    let unused: Vec<_> = others.iter().map(|it| &it.name).filter(|name| !code.contains(*name)).collect();
    assert!(unused.is_empty(), "{unused:#?}\n{said}");
    assert_eq!(said.stderr.matches("warning").count(), 4, "three jobspecs differ, and one is secret:\n{said}");
    assert_eq!(said.stderr.contains("Read 100 of"), !others.is_empty(), "{said}");
    run(&stack, &["set-secrets"]).success().assert_says("Set job-flags_db_password.");
    match language {
        "typescript" => check_typescript(&stack),
        "go" => build_go(&stack.dir().join("main.go"), &stack.dir().join("program")),
        _ => {}
    }

    let up = stack.up();
    let imported = up.steps().iter().filter(|step| step.op == "import").count();
    said.assert_says(&format!("imports {imported} objects"));
    stack.assert_no_changes().assert_silent_on("warning");
    assert_eq!(relay.writes(), [""; 0], "{up}");

    assert!(team.files.iter().all(|(path, bytes)| fs::read(stack.dir().join(path)).unwrap() == *bytes));
    let is_text =
        |entry: &walkdir::DirEntry| entry.file_name() != ".pulumi-resource-nomad" && entry.file_name() != "program";
    let files = WalkDir::new(stack.dir()).into_iter().filter_entry(is_text).map(|entry| entry.unwrap().into_path());
    for path in files.chain([stack.state_path()]) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        assert!(!SECRETS.iter().any(|secret| text.contains(secret)), "{} has a secret", path.display());
    }
    let needs = stack.state("job-placed-in-shop")["dependencies"].to_string();
    assert!(needs.contains("::namespace-shop") && needs.contains("::variable-nomad-jobs-placed-in-shop"), "{needs}");
    assert!(stack.state("binding-rule-ci")["dependencies"].to_string().contains("::role-deployer"));
    (stack, relay)
}

#[test]
fn yaml() {
    let (stack, relay) = adopts_the_cluster(&TEAM, "yaml");
    // What only the import has seen, such as another tool's meta key, outlasts later runs too.
    stack.up();
    stack.assert_no_changes();
    assert_eq!(relay.writes(), [""; 0]);

    // The user's own files are what the program reads, and a difference shows once it is no longer ignored.
    stack.write("jobs/valued.prod.vars", "tag = \"next\"\n");
    stack.write("jobs/reader/motd.txt", "goodbye");
    stack.write("Pulumi.yaml", read(&stack, "Pulumi.yaml").replace("- taskGroups.main.tasks.app.config.image", ""));
    let changes = [("job-valued", "update"), ("job-reader", "update"), ("job-drifted", "update")];
    stack.preview().assert_changes(&changes).assert_says("\"app:hotfix\" => \"app:1\"");
}

#[test]
fn typescript() {
    adopts_the_cluster(&TEAM, "typescript");
}

/// On the official SDK.
#[test]
fn python() {
    adopts_the_cluster(&TEAM, "python");
}

#[test]
fn go() {
    adopts_the_cluster(&TEAM, "go");
}

#[test]
#[ignore = "takes minutes: run `make test-init`"]
fn every_real_jobspec_in_every_language() {
    for language in ["yaml", "python", "typescript", "go"] {
        adopts_the_cluster(&LARGE_TEAM, language);
    }
}

/// With Pulumi's own language host and the official SDK. pip finds every package installed, so it needs no index.
#[test]
fn the_readmes_steps_work_on_the_real_python_host() {
    let readme = fs::read_to_string(tools::root().join("README.md")).unwrap();
    let lines = readme.lines().skip_while(|line| !line.contains(" init --language python"));
    let steps = Vec::from_iter(lines.take_while(|line| *line != "```")).join("\n");
    assert!(steps.contains("pulumi up"), "README.md has no steps from `init --language python` to `pulumi up`");

    let relay = Relay::to(TEAM.nomad.address());
    let stack = empty_folder("yaml", relay.address());
    TEAM.check_out(&stack);
    fs::remove_file(stack.dir().join("Pulumi.dev.yaml")).unwrap();
    let host = tools::made_by("tools", ".tools/python-host");
    let sdk = "import site; print(site.getsitepackages()[0], end='')";
    let sdk = Run::of(stack.command(tools::python()).args(["-c", sdk])).success().stdout;
    stack.env("PYTHONPATH", &format!("{sdk}:{}", host.join("packages").display()));
    stack
        .env("PIP_NO_INDEX", "1")
        .env("PULUMI_SKIP_CONFIRMATIONS", "true")
        .env("plugin", tools::plugin().to_str().unwrap());

    // The cluster has a secret, for which `init` prints one more step.
    let steps = steps.replace("\npulumi up", "\n\"$plugin\" set-secrets\npulumi up");
    // The packages suit this Python alone, and another may come first on PATH.
    let (host, python) = (host.display(), tools::python().parent().unwrap().display().to_string());
    let setup = format!("PATH=${{plugin%/*}}:{host}/bin:{python}:$PATH\nunset PULUMI_STACK");
    let script = format!("{setup}\n{steps}\npulumi preview --expect-no-changes");
    Run::of(stack.command("sh").args(["-ec", &script])).success().assert_says(" imported");
    assert_eq!(relay.writes(), [""; 0]);
}
