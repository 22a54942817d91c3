//! What stands in for the language hosts of TypeScript, Go and Python, which Pulumi publishes only in its own releases.
//!
//! TypeScript has a small host in `tests/drivers/typescript/`, so the CLI runs such a project as it runs any other. Go and
//! Python each have a thin Automation API program in `tests/drivers/`. It stands in for the CLI, in the project's folder:
//!
//! ```text
//! DRIVER (up | preview | refresh | destroy) [--refresh] [--expect-no-changes] [--event-log FILE]
//! ```

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use super::{Stack, tools};

/// The program and arguments of the driver for a project's `runtime`, if it needs one.
pub(super) fn for_runtime(runtime: &str) -> Option<Vec<PathBuf>> {
    match runtime {
        "yaml" | "nodejs" => None,
        // This one has its example compiled in, on an SDK that is generated from our schema.
        "go" => Some(vec![tools::made_by("drivers", "target/drivers/go/driver")]),
        // This one runs the project's `__main__.py`, on the official SDK.
        "python" => Some(vec![tools::python(), tools::root().join("tests/drivers/python/driver.py")]),
        _ => panic!("there is no driver for the runtime {runtime}"),
    }
}

/// Gives a Node.js project its language host, and the packages that `npm install` would. Its `@pulumi/nomad` is generated
/// from our schema.
pub(super) fn install_nodejs(stack: &Stack) {
    let host = tools::made_by("drivers", "target/drivers/typescript/host.js");
    let cached = stack.plugin_cache().join("language-nodejs-v1.0.0");
    fs::create_dir_all(&cached).unwrap();
    symlink(&host, cached.join("pulumi-language-nodejs")).unwrap();
    symlink(host.with_file_name("node_modules"), stack.dir().join("node_modules")).unwrap();
    symlink(tools::made_by("drivers", ".tools/node/node_modules"), stack.root().join("node_modules")).unwrap();
}
