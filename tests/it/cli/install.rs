//! `install` and `uninstall`, in projects whose plugin cache starts without this plugin.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use serde_json::json;
use walkdir::WalkDir;

use super::run;
use crate::{
    install::cache_official,
    support::{
        Agent, Relay, Response, Run, Stack, sleeper,
        tools::{self, VERSION},
        unique,
    },
};

const FOLDER: &str = ".pulumi-resource-nomad/bin";

/// A program as a person writes it. It asks for a version of the plugin as an SDK would.
fn program(version: Option<&str>) -> String {
    let options = version.map(|version| format!("    options: {{version: {version}}}\n")).unwrap_or_default();
    format!(
        "# The shop's café\nname: test\nruntime:   yaml  # for now\n\nresources:\n  web:\n    type: nomad:Job\n{options}    \
         properties:\n      jobspec:\n        fn::readFile: web.hcl\n"
    )
}

/// Leaves in the cache what `install` of release rs.002 did, for a project that is still there.
fn cache_stand_in(stack: &Stack, version: &str) -> PathBuf {
    cache_official(stack, version);
    let folder = stack.plugin_cache().join(format!("resource-nomad-v{version}"));
    stack.write(folder.join("stand-in-for.txt"), format!("{}\n", stack.dir().display()));
    folder
}

/// Sends the stack's plugin downloads to a server that records them and has nothing.
fn record_downloads(stack: &Stack) -> Relay {
    let server = Relay::fake(|_| Response::new(403, "no downloads"));
    stack.env("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", &format!(".*={}", server.address()));
    stack.env("PULUMI_DISABLE_REGISTRY_RESOLVE", "true");
    server
}

/// Every file and folder in the project and the plugin cache, with the size of each file. Pulumi's notes are left out.
fn contents(stack: &Stack) -> BTreeMap<PathBuf, Option<u64>> {
    contents_of(stack, &[stack.dir(), stack.plugin_cache()])
}

fn contents_of(stack: &Stack, folders: &[PathBuf]) -> BTreeMap<PathBuf, Option<u64>> {
    let entries = folders.iter().flat_map(|root| WalkDir::new(root).min_depth(1));
    let size = |path: &Path| path.is_file().then(|| path.metadata().unwrap().len());
    let is_note =
        |path: &PathBuf| path.extension().is_some_and(|extension| extension == "lock" || extension == "lastused");
    let paths = entries.flatten().map(|entry| entry.into_path()).filter(|path| !is_note(path));
    paths.map(|path| (path.strip_prefix(stack.root()).unwrap().to_owned(), size(&path))).collect()
}

fn run_in(stack: &Stack, folder: &Path, program: &Path, args: &[&str]) -> Run {
    Run::of(stack.command(program).current_dir(folder).args(args))
}

#[test]
fn one_command_moves_the_program_and_its_state_to_this_plugin_and_another_moves_them_back() {
    let stack = Stack::without_plugin(json!({ "nomad:address": Agent::shared().address() }));
    let (downloads, project_file) = (record_downloads(&stack), stack.dir().join("Pulumi.yaml"));
    stack.write("web.hcl", sleeper(&unique("web")));
    let by_path = json!({ "providers": [{ "name": "nomad", "path": tools::plugin().parent() }] });
    stack.write("Pulumi.yaml", format!("{}plugins: {by_path}\n", program(Some("2.3.0"))));
    stack.up().assert_changes(&[("web", "create")]);

    // The state asks for a version that is in the cache, and the program for one that isn't.
    let original = program(Some("2.4.0"));
    stack.write("Pulumi.yaml", &original);
    ["2.3.0", "2.6.1"].iter().for_each(|version| cache_official(&stack, version));
    let before = contents(&stack);
    stack.try_refresh(&[]).failure().assert_says("official plugin 2.3.0");

    let outside = || contents_of(&stack, &[stack.root().join("home"), stack.root().join("state")]);
    stack.write(stack.root().join("home/schemas/nomad-2.3.0.json"), "{}");
    let outside_before = outside();
    run(&stack, &["install"])
        .success()
        .assert_says("Added it to `plugins.providers` in Pulumi.yaml")
        .assert_says(&format!("Every stack of this project now runs this plugin, {VERSION}"))
        .assert_says("`pulumi install --no-plugins`")
        .assert_says("run `pulumi preview` first")
        .assert_silent_on("warning");
    assert_eq!(outside(), outside_before);
    let (installed, edited) = (contents(&stack), fs::read_to_string(&project_file).unwrap());
    assert!(edited.starts_with(&original), "{edited}");
    run(&stack, &["install"]).success().assert_says("already").assert_silent_on("Added").assert_silent_on("Copied");
    stack.pulumi(&["install", "--no-plugins"]).success();
    assert_eq!((contents(&stack), fs::read_to_string(&project_file).unwrap()), (installed, edited.clone()));

    // As from a cache in CI that keeps no permissions.
    let copy = stack.dir().join(FOLDER).join("pulumi-resource-nomad");
    fs::set_permissions(copy, fs::Permissions::from_mode(0o644)).unwrap();
    run(&stack, &["install"]).success().assert_says("Copied");

    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.assert_no_changes();
    stack.write("Pulumi.yaml", edited.replace(&original, &program(None)));
    stack.assert_no_changes();

    stack.destroy().assert_changes(&[("web", "delete")]);
    assert_eq!(downloads.take().len(), 0);

    stack.write("Pulumi.yaml", &edited);
    run(&stack, &["uninstall"]).success().assert_says("Removed");
    assert_eq!(fs::read_to_string(&project_file).unwrap(), original);
    assert_eq!(contents(&stack), before);
    assert!(!stack.root().join("home/schemas/nomad-2.3.0.json").exists(), "that schema may be ours");
    run(&stack, &["uninstall"]).success().assert_silent_on("Removed");
    stack.pulumi(&["install"]).failure();
    assert!(downloads.take()[0].request.path.contains("pulumi-resource-nomad-v2.4.0"));
}

#[test]
fn a_yaml_program_may_be_in_a_folder_of_its_own() {
    let stack = Stack::without_plugin(json!({ "nomad:address": Agent::shared().address() }));
    let original = "name: test\nruntime: yaml\nmain: infra/\nplugins:\n";
    stack.write("Pulumi.yaml", original);
    stack.write("infra/Main.yaml", program(None).split_once("\n\n").unwrap().1);
    stack.write("infra/web.hcl", sleeper(&unique("web")));
    let before = contents_of(&stack, &[stack.dir()]);

    run_in(&stack, &stack.dir().join("infra"), tools::plugin(), &["install"]).success();
    stack.preview().assert_changes(&[("web", "create")]);
    run(&stack, &["uninstall"]).success();
    assert_eq!(contents_of(&stack, &[stack.dir()]), before);
}

/// With no `pulumi` on PATH, which neither command needs.
#[test]
fn stand_ins_go_and_project_files_stay_as_they_were_saved() {
    let stack = Stack::without_plugin(json!({}));
    stack.env("PATH", "");
    let command = |folder: &Path, verb| run_in(&stack, folder, tools::plugin(), &[verb]);
    let saved = "\u{feff}name: other\r\nruntime: go\r\n";
    let real = stack.write(stack.root().join("elsewhere/project.yaml"), saved);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let inside = stack.write(stack.root().join("other/jobs/web.hcl"), "").with_file_name("");
    let link = stack.root().join("other/Pulumi.yml");
    symlink(&real, &link).unwrap();

    cache_official(&stack, "2.3.0");
    let cache = contents_of(&stack, &[stack.plugin_cache()]);
    let stand_in = cache_stand_in(&stack, "2.6.1");
    command(&inside, "install").success().assert_says("in Pulumi.yml").assert_says(stand_in.to_str().unwrap());
    assert_eq!(contents_of(&stack, &[stack.plugin_cache()]), cache);
    let edited = fs::read_to_string(&real).unwrap();
    assert!(edited.starts_with(saved) && edited.ends_with(&format!("{FOLDER}\r\n")), "{edited:?}");
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);

    cache_stand_in(&stack, "2.4.0");
    // The copy can remove itself.
    let copy = link.with_file_name(FOLDER).join("pulumi-resource-nomad");
    run_in(&stack, &inside, &copy, &["uninstall"])
        .success()
        .assert_says("a stand-in that an earlier release put there");
    assert_eq!(fs::read_to_string(&real).unwrap(), saved);
    assert_eq!(contents_of(&stack, &[stack.plugin_cache()]), cache);

    for (text, cause) in
        [(&b"name: [test\n"[..], "cannot read Pulumi.yaml: line"), (b"\xff\xfen\0a\0", "is not in UTF-8")]
    {
        stack.write("Pulumi.yaml", text);
        let before = contents(&stack);
        command(&stack.dir(), "install").failure().assert_says(cause);
        assert_eq!(contents(&stack), before);
    }
    command(stack.root(), "install").failure().assert_says("there is no Pulumi.yaml");
}

#[test]
fn the_typed_sdk_outlasts_pulumi_install_in_a_new_clone() {
    let stack = Stack::without_plugin(json!({}));
    let downloads = record_downloads(&stack);
    let host = tools::root().join("tests/drivers/python/sdk_host.py");
    let launcher = stack.write(
        stack.plugin_cache().join("language-schema-v1.0.0/pulumi-language-schema"),
        format!("#!/bin/sh\nexec {:?} {host:?}\n", tools::python()),
    );
    fs::set_permissions(launcher, fs::Permissions::from_mode(0o755)).unwrap();
    stack.write("Pulumi.yaml", "name: test\nruntime: schema\n");
    let read = |file: &str| fs::read_to_string(stack.dir().join(file)).unwrap();

    run(&stack, &["install"]).success();
    stack.pulumi(&["package", "add", &format!("./{FOLDER}")]).success().assert_silent_on("warning");
    let committed = read("Pulumi.yaml");
    assert!(committed.contains(&format!("nomad: ./{FOLDER}\n")), "{committed}");
    // Given the binary and not its folder, Pulumi records the official plugin.
    stack.pulumi(&["package", "add", &format!("./{FOLDER}/pulumi-resource-nomad")]).success();
    assert!(read("Pulumi.yaml").contains("nomad: nomad@2.6.1\n"));

    ["sdks", ".pulumi-resource-nomad"].iter().for_each(|it| fs::remove_dir_all(stack.dir().join(it)).unwrap());
    run(&stack, &["install"]).success().assert_says("Pointed `packages.nomad` at it");
    assert_eq!(read("Pulumi.yaml"), committed);
    stack.pulumi(&["install"]).success();
    assert!(read("sdks/nomad/schema.json").contains("nomad:index/JobSpec:JobSpec"));
    assert_eq!(downloads.take().len(), 0);

    run(&stack, &["uninstall"]).success();
    assert_eq!(read("Pulumi.yaml"), "name: test\nruntime: schema\npackages:\n  nomad: nomad@2.6.1\n");
}

/// Pulumi's own steps for `package add`, short of the language host's.
#[test]
fn the_typed_sdk_draws_no_warning_and_has_the_official_import_path() {
    let said = tools::codegen(&["package"], &pulumi_resource_nomad::package::catalog().schema());
    assert_eq!(said, "github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad\n");
}
