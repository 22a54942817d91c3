//! The provider's options and variables. Their decoding and precedence have unit tests; here they meet a server.

mod changes;
mod languages;
mod login;
mod proxies;
mod regions;
mod requests;
mod tls;

use std::{path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::Plugin;

/// A plugin with these options and environment variables.
#[track_caller]
fn configured(options: &Value, env: &[(&str, &str)]) -> Plugin {
    Plugin::prepared(options, |command| {
        command.envs(env.iter().copied());
    })
}

/// Makes one request, which any token may make. The error is what the user would read.
fn regions(plugin: &Plugin) -> Result<Value, String> {
    let result = plugin.invoke("nomad:index/getRegions:getRegions", &json!({}));
    result.map(|mut result| result["regions"].take()).map_err(|failure| failure.message)
}

/// Runs OpenSSL in a folder, and returns its standard output.
#[track_caller]
fn openssl(dir: &Path, arguments: &str) -> Vec<u8> {
    let output = Command::new("openssl").args(arguments.split(' ')).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "openssl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
