//! Programs in TypeScript, Go and Python, which run with no language host.
//!
//! Pulumi publishes those hosts only in its own releases, so `tests/drivers/` has a thin Automation API program for
//! each language. It stands in for the CLI, in the project's folder:
//!
//! ```text
//! DRIVER (up | preview | refresh | destroy) [--refresh] [--expect-no-changes] [--event-log FILE]
//! ```

use std::path::PathBuf;

use super::tools;

/// The program and arguments of the driver for a project's `runtime`. YAML needs none.
pub(super) fn for_runtime(runtime: &str) -> Option<Vec<PathBuf>> {
    match runtime {
        "yaml" => None,
        // These two have their example compiled in, on an SDK that is generated from our schema.
        "nodejs" => Some(vec!["node".into(), tools::made_by("drivers", "target/drivers/typescript/driver.js")]),
        "go" => Some(vec![tools::made_by("drivers", "target/drivers/go/driver")]),
        // This one runs the project's `__main__.py`, on the official SDK.
        "python" => Some(vec![tools::python(), tools::root().join("tests/drivers/python/driver.py")]),
        _ => panic!("there is no driver for the runtime {runtime}"),
    }
}
