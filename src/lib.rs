//! A Pulumi provider for HashiCorp Nomad.
//!
//! Calls come in through [`grpc`], pass the generic driver in [`provider`], reach one of the [`resources`] or
//! [`functions`], and go out through [`nomad`]. `docs/architecture.md` has the whole picture.

pub mod error;

pub mod functions;

pub mod grpc;

pub mod job;

pub mod jobspec;

pub mod nomad;

pub mod parser;

pub mod plan;

pub mod property;

pub mod provider;

pub mod resources;

pub mod rollout;

pub mod schema;

pub mod units;

pub mod watch;

/// The plugin's version. Its build metadata makes it win over a cached official plugin of the same release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The release of the official package that this one stands in for, and that SDKs ask the engine for.
pub const PACKAGE_VERSION: &str = concat!(
    env!("CARGO_PKG_VERSION_MAJOR"),
    ".",
    env!("CARGO_PKG_VERSION_MINOR"),
    ".",
    env!("CARGO_PKG_VERSION_PATCH")
);

const TERRAFORM_CONFIG: &str = "pulumi:providers:nomad/terraformConfig";

pub fn catalog() -> provider::Catalog {
    provider::Catalog { resources: resources::all(), functions: functions::all() }
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    #[test]
    fn the_checked_in_schema_is_current() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("sdk-schema/schema.json");
        let derived = super::catalog().schema();
        if env::var_os("UPDATE_SCHEMA").is_some() {
            fs::write(&path, &derived).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == derived, "sdk-schema/schema.json is stale: run `make schema`");
    }
}
