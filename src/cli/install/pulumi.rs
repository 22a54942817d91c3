//! Asks the Pulumi CLI which versions of the plugin a project's program and stacks ask for. It changes nothing.

use std::{
    collections::BTreeSet,
    path::Path,
    process::{Command, Stdio},
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::version::Release;

/// The versions of the `nomad` plugin that something asks for. It is empty if any version will do.
pub type Versions = BTreeSet<String>;

/// Why Pulumi could not answer, in its own words.
pub type Answer<T> = Result<T, String>;

/// `None` if Pulumi finds no use of the package in the program.
pub fn program_versions(project: &Path) -> Answer<Option<Versions>> {
    #[derive(Deserialize)]
    struct About {
        plugins: Option<Vec<Plugin>>,
        errors: Option<Vec<String>>,
    }
    #[derive(Deserialize)]
    struct Plugin {
        name: String,
        version: Option<String>,
    }

    let About { plugins, errors } = ask(project, &["about", "--json"])?;
    let plugins = plugins.ok_or_else(|| first_line(&errors.unwrap_or_default().join("\n")))?;
    let ours: Vec<_> = plugins.iter().filter(|plugin| plugin.name == "nomad").collect();
    Ok((!ours.is_empty()).then(|| versions(ours.iter().filter_map(|plugin| plugin.version.as_deref()))))
}

pub fn stacks(project: &Path) -> Answer<Vec<String>> {
    #[derive(Deserialize)]
    struct Stack {
        name: String,
    }

    Ok(ask::<Vec<Stack>>(project, &["stack", "ls", "--json"])?.into_iter().map(|stack| stack.name).collect())
}

/// The versions that a refresh or a destroy of the stack starts, or `None` if it has no provider of this package.
/// Secrets stay encrypted.
pub fn state_versions(project: &Path, stack: &str) -> Answer<Option<Versions>> {
    let state: Value = ask(project, &["stack", "export", &format!("--stack={stack}")])?;
    let resources = state.pointer("/deployment/resources").and_then(Value::as_array).into_iter().flatten();
    let ours: Vec<_> = resources.filter(|it| it.get("type").is_some_and(|it| it == "pulumi:providers:nomad")).collect();
    let named = ours.iter().filter_map(|provider| provider.pointer("/inputs/version")?.as_str());
    Ok((!ours.is_empty()).then(|| versions(named)))
}

/// A version becomes the name of a folder, so anything else is passed over.
fn versions<'a>(texts: impl Iterator<Item = &'a str>) -> Versions {
    texts.filter(|text| Release::of(text).is_some()).map(|text| text.trim_start_matches('v').to_owned()).collect()
}

fn ask<T: DeserializeOwned>(project: &Path, arguments: &[&str]) -> Answer<T> {
    let output = Command::new("pulumi")
        .args(arguments)
        .args(["--non-interactive", "--color=never"])
        .current_dir(project)
        .env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
        .env("PULUMI_SKIP_UPDATE_CHECK", "true")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("`pulumi` can't be run: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(first_line(said.split_once("error: ").map_or(&said, |(_, error)| error)));
    }
    serde_json::from_slice(&output.stdout).map_err(|error| format!("its answer is not the JSON expected: {error}"))
}

fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or("it gave no reason").to_owned()
}
