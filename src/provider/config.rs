//! Reads the options in each encoding that the SDKs send, and stores them in the official plugin's.
//!
//! Stack configuration, TypeScript and Python send everything as text, with JSON inside; Go and YAML send real values.
//! A Python dict keeps its snake_case keys.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Diff, Options, problems};
use crate::{
    error::{Error, Result},
    property::Properties,
    schema::{self, Record, Type},
    version::Release,
};

pub(super) static RECORD: LazyLock<Record> = LazyLock::new(Record::of::<Options>);

/// The engine's own entries among the options.
fn is_engines(key: &str) -> bool {
    matches!(key, "version" | "pluginDownloadURL") || key.starts_with("__")
}

/// Validates the options, and returns them all as text, which is how they are stored.
pub fn check(given: &Properties) -> Result<Properties> {
    let native = native(given)?;
    if native.unknowns.is_empty() {
        refuse_conflicts(&schema::decode(native.values.clone())?)?;
    }
    let mut checked = given.clone();
    checked.values.retain(|key, value| !value.is_null() || given.is_unknown(key));
    for (key, value) in given.values.iter().filter(|(key, _)| !is_engines(key)) {
        if given.is_unknown(key) {
            checked.remove(key);
            checked.set_unknown(key);
        } else if !value.is_string() && !value.is_null() {
            checked.values.insert(key.clone(), value.to_string().into());
        }
        if native.is_secret(key) {
            checked.mark_secret(key);
        }
    }
    Ok(checked)
}

/// Every option that changed must be reported, or the engine goes on with the old ones. None replaces the provider,
/// since that would replace every resource under it.
pub fn diff(old: &Properties, new: &Properties) -> Diff {
    let comparable = |given: &Properties| {
        let mut values = native(given).map_or_else(|_| given.values.clone(), |native| native.values);
        values.extend(
            given.values.iter().filter(|(key, _)| *key == "version").map(|(key, value)| (key.clone(), value.clone())),
        );
        values
    };
    let (before, after) = (comparable(old), comparable(new));
    let mut diff = Diff::default();
    for key in
        before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key) || new.is_unknown(key))
    {
        diff.update(key);
    }
    diff
}

pub(super) fn decode(given: &Properties) -> Result<Options> {
    let sdk = given.values.get("version").and_then(Value::as_str).and_then(Release::of);
    Ok(Options { sdk, ..schema::decode(native(given)?.values)? })
}

/// The options as real values.
fn native(given: &Properties) -> Result<Properties> {
    let mut native = given.clone();
    native.values.retain(|key, _| !is_engines(key));
    for (key, field) in &RECORD.fields {
        let Some(value) = native.values.get_mut(key) else { continue };
        if let Some(parsed) = value
            .as_str()
            .filter(|_| !matches!(field.kind, Type::String))
            .and_then(|text| serde_json::from_str(text).ok())
        {
            *value = parsed;
        }
        if let (Type::Record(_), Value::Object(members)) = (&field.kind, value) {
            *members = std::mem::take(members).into_iter().map(|(key, member)| (camel_case(&key), member)).collect();
        }
    }
    // JSON text may hold marks of its own.
    let lifted = Properties::from_wire(native.values);
    native.values = lifted.values;
    native.secrets.extend(lifted.secrets);
    native.unknowns.extend(lifted.unknowns);

    problems(schema::check(&RECORD, &mut native))?;
    // Empty text means unset, but for the token: there it means "none, whatever the environment says".
    if given.values.get("secretId").is_some_and(|token| token == "") {
        native.values.insert("secretId".into(), "".into());
    }
    schema::mark_secrets(&RECORD, &mut native);
    if native.values.get("address").and_then(Value::as_str).is_some_and(holds_credentials) {
        native.mark_secret("address");
    }
    Ok(native)
}

fn holds_credentials(address: &str) -> bool {
    address.contains('@') && !address.starts_with("unix:")
}

fn camel_case(snake: &str) -> String {
    let mut words = snake.split('_');
    words.next().map(str::to_owned).into_iter().chain(words.map(schema::capitalized)).collect()
}

fn refuse_conflicts(options: &Options) -> Result<()> {
    let twins = [
        ("ca", &options.ca_file, &options.ca_pem),
        ("cert", &options.cert_file, &options.cert_pem),
        ("key", &options.key_file, &options.key_pem),
    ];
    match twins.iter().find(|(_, file, pem)| file.is_some() && pem.is_some()) {
        Some((name, ..)) => {
            Err(Error::new(format_args!("both `{name}File` and `{name}Pem` are set")).hint("remove one of them"))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests;
