//! Secret inputs: their keys in the stack's configuration, and `set-secrets`, which fills those keys.
//!
//! `init` writes down only where each value is in Nomad, so no value passes through a file.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{cluster::Cluster, jobs::Live};
use crate::{
    cli::{output::say, parse::JOB},
    error::{Error, Result},
    project::{self, BYTE_ORDER_MARK, Language},
    property::{Path, Step},
};

/// Holds the [`Origin`] of each key.
pub const FILE: &str = "secret-origins.json";

#[derive(clap::Args)]
pub struct Arguments {
    /// The stack to configure, if not the selected one
    #[arg(short, long)]
    stack: Option<String>,
}

/// An input of an object, by the type and the ID that an import takes.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub r#type: String,
    pub id: String,
    pub input: String,
}

/// The key for the secret at `path` in a resource's inputs.
pub fn key(resource: &str, path: &Path) -> String {
    let name = if let Some(Step::Key(key)) = path.0.last() { key } else { "" };
    let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter), "");
    let checksum = format!("_{:08x}", crc32fast::hash(path.to_string().as_bytes()));
    format!("{resource}_{plain}{}", if plain == name && !name.is_empty() { "" } else { &checksum })
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let text = fs::read_to_string(FILE).map_err(Error::new);
    let origins: BTreeMap<String, Origin> = text
        .and_then(|text| serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK)).map_err(Error::new))
        .map_err(|error| error.during(format_args!("read {FILE}")).hint("run this where `init` has written one"))?;
    let cluster = Cluster::connect()?;
    for (key, Origin { r#type, id, input }) in &origins {
        let inputs = match r#type.as_str() {
            JOB => Live::read(&cluster.nomad, id)
                .await?
                .map(|live| json!({ "jobspec": live.as_json(), "hcl2": { "vars": live.values } })),
            token => cluster.import(token, key, id).await?.map(|inputs| inputs.values.into()),
        };
        let found = input.parse::<Path>().ok().and_then(|path| path.find_in(inputs.as_ref()?.as_object()?));
        let Some(Value::String(value)) = found else {
            return Err(Error::new(format_args!("Nomad no longer has `{input}` of {id:?}")).hint(format_args!(
                "take `{key}` out of {FILE}, set it with `pulumi config set --secret`, and run again"
            )));
        };
        set(key, value, arguments.stack.as_deref()).map_err(|error| error.during(format_args!("set `{key}`")))?;
        say(format_args!("Set {key}."));
    }
    Ok(())
}

/// The value goes through standard input, since every user of the machine can read a command line.
fn set(key: &str, value: &str, stack: Option<&str>) -> Result<()> {
    // Pulumi YAML reads a value as a number, a boolean or JSON if it can, whatever its type. No longer word is one.
    let is_word = value.starts_with(|first: char| first.is_ascii_alphabetic()) && value.trim().len() > "infinity".len();
    let value = if project::language() == Language::Yaml && !is_word { json!(value).to_string() } else { value.into() };

    let mut command = Command::new("pulumi");
    command.args(["config", "set", "--secret"]).args(stack.map(|name| format!("--stack={name}"))).args(["--", key]);
    let not_run = |error| Error::new(format_args!("`pulumi` can't be run: {error}")).hint("put it on PATH");
    let mut child = command.stdin(Stdio::piped()).spawn().map_err(not_run)?;
    // Pulumi takes one line ending off, as the system spells it.
    let ending = if cfg!(windows) { "\r\n" } else { "\n" };
    let sent = child.stdin.take().map(|mut input| write!(input, "{value}{ending}"));
    match (child.wait().map_err(not_run)?.success(), sent) {
        (true, Some(Ok(()))) => Ok(()),
        _ => Err(Error::new("`pulumi config set` failed").hint(
            "make the stack first, with `pulumi stack init`; if it has a passphrase, set PULUMI_CONFIG_PASSPHRASE",
        )),
    }
}
