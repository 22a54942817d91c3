//! Where the programs under test are. `make tools` puts the third-party ones in `.tools/`.

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The plugin's version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The plugin that cargo built for these tests.
pub fn plugin() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_pulumi-resource-nomad"))
}

/// The Pulumi CLI, with the YAML host beside it: the one in `PULUMI_TEST_BIN`, or else the pinned one.
pub fn pulumi() -> PathBuf {
    made_by("tools", ".tools/bin/pulumi-language-yaml");
    env::var_os("PULUMI_TEST_BIN").map_or_else(|| made_by("tools", ".tools/bin/pulumi"), PathBuf::from)
}

/// The Nomad that agents run: the one in `NOMAD_TEST_BIN`, which `make test-matrix` sets, or else the pinned one.
pub fn nomad() -> PathBuf {
    env::var_os("NOMAD_TEST_BIN").map_or_else(|| made_by("tools", ".tools/bin/nomad"), PathBuf::from)
}

/// A Python that has Pulumi's SDK and the official `pulumi-nomad`.
pub fn python() -> PathBuf {
    made_by("tools", ".tools/venv/bin/python")
}

/// What `tools/pulumi/codegen` prints for this input.
#[track_caller]
pub fn codegen(args: &[&str], input: &str) -> String {
    let mut command = Command::new(made_by("drivers", "target/tools/codegen"));
    let mut child = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap()
}

/// A path in the checkout that `make TARGET` creates.
pub fn made_by(target: &str, path: &str) -> PathBuf {
    let file = root().join(path);
    assert!(file.exists(), "{path} is missing: run `make {target}`, or `make test` for everything");
    file
}
