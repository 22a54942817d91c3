//! Each route in `docs/reference/commands.md`, and each trap, in a project outside the checkout whose plugin cache
//! starts empty.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{
    Agent, Relay, Response, Stack, job, sleeper,
    tools::{self, VERSION},
    unique,
};

/// The official release that we stand in for, and so the version that its SDKs ask for.
const OFFICIAL: &str = "2.6.1";
const OLDER: &str = "2.2.0";
const NEWER: &str = "2.7.0";

struct Project {
    stack: Stack,
    id: String,
}

impl Project {
    fn new() -> Self {
        let stack = Stack::without_plugin(json!({ "nomad:address": Agent::shared().address() }));
        let project = Self { stack, id: unique("web") };
        project.ask_for(Some(OFFICIAL), json!({}));
        project
    }

    /// Writes a program that asks for this version of the plugin, as an SDK would, into `project`.
    fn ask_for(&self, version: Option<&str>, mut project: Value) {
        let web = job(&sleeper(&self.id));
        project["resources"]["web"] = json!(version.map_or(web.clone(), |version| web.option("version", version)));
        self.stack.program(project);
    }

    fn install(&self, version: &str, flags: &[&str]) {
        self.stack.pulumi(&[&["plugin", "install", "resource", "nomad", version], flags].concat()).success();
    }

    fn install_ours(&self, version: &str) {
        self.install(version, &["--exact", "--file", plugin()]);
    }

    /// Packs a release archive, and installs it from a server that has it.
    fn install_from_server(&self) {
        let dist = self.stack.root().join("dist");
        run(self.stack.command(tools::root().join("tools/dist.sh")).arg(plugin()).arg(&dist));
        run(self.stack.command("sha256sum").current_dir(&dist).args(["--check", "SHA256SUMS"]));
        let server = Relay::fake(move |request| match fs::read(dist.join(request.path[1..].replace("%2B", "+"))) {
            Ok(archive) => Response::new(200, archive),
            Err(error) => Response::new(404, error.to_string()),
        });
        self.stack.env("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", "");
        self.install(VERSION, &["--exact", "--server", server.address()]);
        self.stack.unset_env("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES");
    }

    /// The versions of the `nomad` plugin in the cache.
    fn cached(&self) -> Vec<String> {
        let entries = fs::read_dir(self.stack.plugin_cache()).unwrap().map(|entry| entry.unwrap().path());
        let version = |folder: PathBuf| Some(folder.to_str()?.split_once("resource-nomad-v")?.1.to_owned());
        let mut versions: Vec<_> = entries.filter(|path| path.is_dir()).filter_map(version).collect();
        versions.sort();
        versions
    }

    /// The versions of the `nomad` plugin that `pulumi plugin ls --project` lists.
    fn listed(&self) -> Vec<String> {
        let run = self.stack.pulumi(&["plugin", "ls", "--json", "--project"]).success();
        let plugins: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
        let ours = plugins.iter().filter(|plugin| plugin["name"] == "nomad");
        ours.map(|plugin| plugin["version"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    fn assert_deploys(&self) {
        self.stack.up().assert_changes(&[("web", "create")]);
        assert_eq!(Agent::shared().job(&self.id)["Meta"]["release"], "one");
        self.stack.assert_no_changes();
    }

    #[track_caller]
    fn assert_runs_official(&self, version: &str) {
        assert_eq!(self.listed(), [version]);
        self.stack.try_preview(&[]).failure().assert_says(&format!("official plugin {version}"));
    }
}

/// Puts a script into the cache that says it is the official plugin, and fails.
pub fn cache_official(stack: &Stack, version: &str) {
    let file = stack.plugin_cache().join(format!("resource-nomad-v{version}/pulumi-resource-nomad"));
    let script = stack.write(file, format!("#!/bin/sh\necho official plugin {version} >&2\nexit 1\n"));
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
}

fn plugin() -> &'static str {
    tools::plugin().to_str().unwrap()
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn in_the_cache_this_plugin_serves_a_request_for_its_own_release_and_no_other() {
    let project = Project::new();
    cache_official(&project.stack, OFFICIAL);
    // Without `--exact`, an install beside the official plugin does nothing.
    project.install(VERSION, &["--file", plugin()]);
    project.assert_runs_official(OFFICIAL);

    let mut make = project.stack.command("make");
    run(make.current_dir(tools::root()).args(["install", &format!("PLUGIN={}", plugin())]));
    assert_eq!(project.cached(), [OFFICIAL, VERSION]);
    assert_eq!(project.listed(), [VERSION]);
    project.assert_deploys();

    // A YAML program with no version runs the official plugin until that is removed.
    project.ask_for(None, json!({}));
    project.assert_runs_official(OFFICIAL);
    project.stack.pulumi(&["plugin", "rm", "resource", "nomad", OFFICIAL, "--yes"]).success();
    assert_eq!(project.cached(), [""; 0], "ours goes with it");
    project.install_from_server();
    project.stack.assert_no_changes();

    cache_official(&project.stack, NEWER);
    project.ask_for(Some(NEWER), json!({}));
    project.assert_runs_official(NEWER);
}

#[test]
#[ignore = "compiles the plugin again: `make test-install` runs it"]
fn from_cargo_install() {
    let project = Project::new();
    let root = project.stack.root().join("cargo");
    let url = format!("file://{}", commit_checkout().display());
    // The debug profile and our own target folder, where the dependencies are already compiled.
    let target = tools::plugin().ancestors().nth(2).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(project.stack.dir()).args(["install", "--locked", "--git", &url, "pulumi-resource-nomad"]);
    run(cargo.arg("--debug").arg("--target-dir").arg(target).arg("--root").arg(&root));

    project.stack.env("PATH", &format!("{}:{}", root.join("bin").display(), env::var("PATH").unwrap()));
    cache_official(&project.stack, OFFICIAL);
    project.assert_deploys();
    project.stack.preview().assert_says("from $PATH");
}

/// Commits the checkout as it stands to a new repository, so that the test holds for work in progress too.
fn commit_checkout() -> PathBuf {
    // Always the same place, since cargo keeps a copy of each repository that it has seen.
    let repository = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pulumi-resource-nomad.git");
    let _ = fs::remove_dir_all(&repository);
    run(Command::new("git").args(["init", "--bare"]).arg(&repository));
    for args in [&["add", "--all"][..], &["commit", "--no-gpg-sign", "--no-verify", "--message=Install"]] {
        let mut git = Command::new("git");
        git.current_dir(tools::root()).env("GIT_DIR", &repository).env("GIT_WORK_TREE", ".");
        run(git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]).args(args));
    }
    repository
}

#[test]
fn an_older_sdk_runs_its_own_plugin_unless_ours_is_named_or_has_that_version() {
    let project = Project::new();
    cache_official(&project.stack, OLDER);
    project.install_ours(VERSION);
    project.ask_for(Some(OLDER), json!({}));
    project.assert_runs_official(OLDER);

    let providers = json!([{ "name": "nomad", "path": tools::plugin().parent() }]);
    project.ask_for(Some(OLDER), json!({ "plugins": { "providers": providers } }));
    assert_eq!(project.listed(), [""]);
    project.assert_deploys();

    let disguise = VERSION.replace(OFFICIAL, OLDER);
    project.ask_for(Some(OLDER), json!({}));
    project.install_ours(&disguise);
    assert_eq!(project.listed(), [&*disguise]);
    project.stack.assert_no_changes();

    // After an upgrade of the SDK, a refresh runs the old plugin until the first `up`.
    fs::remove_dir_all(project.stack.plugin_cache().join(format!("resource-nomad-v{disguise}"))).unwrap();
    project.ask_for(Some(OFFICIAL), json!({}));
    assert_eq!(project.listed(), [VERSION]);
    project.stack.try_refresh(&[]).failure().assert_says(&format!("official plugin {OLDER}"));
    project.stack.up().assert_changes(&[]);
    project.stack.try_refresh(&["--expect-no-changes"]).success();
}
