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
use crate::support::{
    Agent, Relay, Response, Run, Stack, sleeper,
    tools::{self, VERSION},
    unique,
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

/// Puts a script into the cache that says it is the official plugin, and fails.
fn cache_official(stack: &Stack, version: &str) {
    let folder = stack.plugin_cache().join(format!("resource-nomad-v{version}"));
    let script = stack.write(
        folder.join("pulumi-resource-nomad"),
        format!("#!/bin/sh\necho official plugin {version} >&2\nexit 1\n"),
    );
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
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
    let entries = [stack.dir(), stack.plugin_cache()].into_iter().flat_map(|root| WalkDir::new(root).min_depth(1));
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

    run(&stack, &["install"])
        .success()
        .assert_says("Added it to `plugins.providers` in Pulumi.yaml")
        .assert_says("resource-nomad-v2.4.0, so that `pulumi install` downloads nothing")
        .assert_says(&format!("The program runs this plugin, {VERSION}, where it asks for 2.4.0."))
        .assert_says(&format!("Stack dev runs this plugin, {VERSION}, where it asks for 2.3.0."))
        .assert_says("Run `pulumi preview` before the next `pulumi up`")
        .assert_silent_on("warning");
    let (installed, edited) = (contents(&stack), fs::read_to_string(&project_file).unwrap());
    assert!(edited.starts_with(&original), "{edited}");
    run(&stack, &["install"]).success().assert_says("already").assert_silent_on("Added").assert_silent_on("Put a");
    stack.pulumi(&["install"]).success();
    assert_eq!((contents(&stack), fs::read_to_string(&project_file).unwrap()), (installed, edited.clone()));

    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.assert_no_changes();
    stack.write("Pulumi.yaml", edited.replace(&original, &program(None)));
    stack.assert_no_changes();

    // A project that has not asked for this plugin doesn't get it through the cache that the two share.
    stack.write("Pulumi.yaml", &original);
    stack.try_preview(&[]).failure().assert_says("pulumi plugin install resource nomad 2.4.0 --reinstall");
    stack.write("Pulumi.yaml", &edited);
    stack.destroy().assert_changes(&[("web", "delete")]);
    assert_eq!(downloads.take().len(), 0);

    run(&stack, &["uninstall"]).success().assert_says("Removed the stand-in");
    assert_eq!(fs::read_to_string(&project_file).unwrap(), original);
    assert_eq!(contents(&stack), before);
    run(&stack, &["uninstall"]).success().assert_silent_on("Removed");
    stack.pulumi(&["install"]).failure();
    assert!(downloads.take()[0].request.path.contains("pulumi-resource-nomad-v2.4.0"));
}

#[test]
fn a_program_that_names_no_version_gets_no_download_either() {
    let stack = Stack::without_plugin(json!({}));
    let downloads = record_downloads(&stack);
    stack.write("Pulumi.yaml", program(None));
    run(&stack, &["install"])
        .success()
        .assert_says(&format!("The program runs this plugin, {VERSION}."))
        .assert_silent_on("official plugin misses");
    stack.pulumi(&["install"]).success();
    assert_eq!(downloads.take().len(), 0);
}

/// With no `pulumi` on PATH, which these cases don't need.
#[test]
fn projects_share_a_stand_in_and_keep_their_files_as_they_were_saved() {
    let stack = Stack::without_plugin(json!({}));
    stack.env("PATH", "");
    let command = |folder: &Path, verb| run_in(&stack, folder, tools::plugin(), &[verb]);
    let saved = "\u{feff}name: other\r\nruntime: go\r\n";
    let real = stack.write(stack.root().join("elsewhere/project.yaml"), saved);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let inside = stack.write(stack.root().join("other/jobs/web.hcl"), "").with_file_name("");
    let link = stack.root().join("other/Pulumi.yml");
    symlink(&real, &link).unwrap();

    command(&stack.dir(), "install").success();
    command(&inside, "install").success().assert_says("in Pulumi.yml").assert_says("`pulumi` can't be run");
    let edited = fs::read_to_string(&real).unwrap();
    assert!(edited.starts_with(saved) && edited.ends_with(&format!("{FOLDER}\r\n")), "{edited:?}");
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);

    command(&stack.dir(), "uninstall").success().assert_says("which another project needs");
    // The copy can remove itself.
    let copy = link.with_file_name(FOLDER).join("pulumi-resource-nomad");
    run_in(&stack, &inside, &copy, &["uninstall"]).success().assert_says("Removed the stand-in");
    assert_eq!(fs::read_to_string(&real).unwrap(), saved);
    assert_eq!(fs::read_dir(stack.plugin_cache()).unwrap().count(), 0);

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
