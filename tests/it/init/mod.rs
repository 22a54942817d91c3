//! `init` and `convert`, and the code that they write.

mod cluster;
mod convert;
mod folders;
mod languages;
mod quoting;

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use serde_json::json;

use crate::support::{Run, Stack, tools};

/// A folder with no project in it, whose stack and language host are ready for one that is called `test`.
fn empty_folder(language: &str, address: &str) -> Stack {
    let stack = match language {
        "typescript" => Stack::typescript("", json!({})),
        "python" => Stack::python(json!({})),
        _ => Stack::with_config(json!({})),
    };
    if language == "go" {
        let cached = stack.plugin_cache().join("language-go-v1.0.0");
        fs::create_dir_all(&cached).unwrap();
        let host = tools::made_by("drivers", "target/drivers/typescript/host.js");
        symlink(host, cached.join("pulumi-language-go")).unwrap();
    }
    // The plugin has to be the one that `init` installs.
    fs::remove_dir_all(stack.plugin_cache().join(format!("resource-nomad-v{}", tools::VERSION))).unwrap();
    for name in ["Pulumi.yaml", "index.ts", "package.json", "tsconfig.json"] {
        let _ = fs::remove_file(stack.dir().join(name));
    }
    // Pulumi would otherwise write the whole state again for each resource.
    stack.env("NOMAD_ADDR", address).env("PULUMI_SKIP_CHECKPOINTS", "true");
    stack
}

fn run(stack: &Stack, args: &[&str]) -> Run {
    Run::of(stack.command(tools::plugin()).args(args))
}

fn init(stack: &Stack, language: &str, flags: &[&str]) -> Run {
    run(stack, &[&["init", "--name", "test", "--language", language], flags].concat())
}

fn program_file(language: &str) -> &'static str {
    match language {
        "typescript" => "index.ts",
        "python" => "__main__.py",
        "go" => "main.go",
        _ => "Pulumi.yaml",
    }
}

fn read(stack: &Stack, path: &str) -> String {
    fs::read_to_string(stack.dir().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Compiles a file against the SDK that is generated from our schema, and checks that gofmt would leave it alone.
fn build_go(file: &Path, binary: &Path) {
    let module = tools::root().join("tests/drivers/go");
    Run::of(Command::new("go").current_dir(module).args(["build", "-ldflags=-s -w", "-o"]).args([binary, file]))
        .success();
    assert_eq!(Run::of(Command::new("gofmt").arg("-d").arg(file)).stdout, "");
}

fn check_typescript(stack: &Stack) {
    let tsc = tools::made_by("drivers", ".tools/node/node_modules/.bin/tsc");
    Run::of(stack.command(tsc).args(["--noEmit", "--project", "."])).success();
}
