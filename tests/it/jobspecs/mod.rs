//! Any jobspec that the Nomad CLI takes gives the CLI's job. `nomad job run -output` is the oracle.
//!
//! Most of these call the parser directly, since the cases are many.

mod corpus;
mod deployed;
mod files;
mod forms;
mod generated;
mod kept;
mod requests;
mod secrets;
mod variables;

use std::path::Path;

use pulumi_resource_nomad::job::jobspec::{Form, Jobspec, Source};
use pulumi_resource_nomad::job::observe::parser::{self, Parsed};
use pulumi_resource_nomad::nomad::{Client, Settings};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::support::{Agent, Sandbox, tools};

fn source(text: &str) -> Source {
    Source { text: text.to_owned(), ..Source::default() }
}

fn with_files(text: &str) -> Source {
    Source { allow_fs: true, ..source(text) }
}

fn with_vars(source: Source, vars: &[(&str, &str)]) -> Source {
    Source { vars: vars.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect(), ..source }
}

/// A job whose meta key `v` is the JSON of an expression.
fn showing(expression: &str) -> String {
    format!("job \"j\" {{\n  meta {{\n    v = jsonencode({expression})\n  }}\n}}\n")
}

/// The parser and the CLI, side by side in one working folder.
struct Bench {
    sandbox: Sandbox,
    runtime: Runtime,
    client: Client,
}

impl Bench {
    fn new() -> Self {
        Self::with(Settings::new(Agent::shared().address()))
    }

    fn with(settings: Settings) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = Client::new(settings, CancellationToken::new()).unwrap();
        Self { sandbox: Sandbox::new("jobspec"), runtime, client }
    }

    fn folder(&self) -> &Path {
        self.sandbox.path()
    }

    fn parse_in(&self, folder: &Path, source: &Source) -> Result<Parsed, parser::Error> {
        self.runtime.block_on(parser::parse(&self.client, &Jobspec::read(source)?, folder))
    }

    fn parse(&self, source: &Source) -> Result<Parsed, parser::Error> {
        self.parse_in(self.folder(), source)
    }

    /// The error of a jobspec that must be wrong.
    #[track_caller]
    fn error(&self, source: &Source) -> String {
        match self.parse(source) {
            Err(parser::Error::Jobspec(error)) => error.to_string(),
            other => panic!("{other:?} for:\n{}", source.text),
        }
    }

    /// The job as the CLI prints it, which is not canonical.
    fn ours_in(&self, folder: &Path, source: &Source) -> Result<Value, String> {
        match self.parse_in(folder, source) {
            Ok(parsed) => Ok(self.runtime.block_on(parsed.again(&self.client, false)).unwrap().0.into()),
            Err(parser::Error::Jobspec(error)) => Err(error.to_string()),
            Err(parser::Error::Cluster(error)) => panic!("{error}"),
        }
    }

    fn ours(&self, source: &Source) -> Result<Value, String> {
        self.ours_in(self.folder(), source)
    }

    fn cli_in(&self, folder: &Path, source: &Source) -> Result<Value, String> {
        let mut command = self.sandbox.command(tools::nomad());
        command.current_dir(folder).env("HOME", std::env::home_dir().unwrap());
        command.env("NOMAD_ADDR", self.client.address()).args(["job", "run", "-output"]);
        if Jobspec::read(source).is_ok_and(|jobspec| jobspec.form() == Form::ApiJson) {
            command.arg("-json");
        }
        command.args(source.vars.iter().map(|(name, value)| format!("-var={name}={value}")));
        let output = command.arg(self.sandbox.write("tmp/jobspec", &source.text)).output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        Ok(serde_json::from_slice::<Value>(&output.stdout).unwrap()["Job"].take())
    }

    fn cli(&self, source: &Source) -> Result<Value, String> {
        self.cli_in(self.folder(), source)
    }

    /// Both must take the jobspec, and give the job that this returns.
    #[track_caller]
    fn agree(&self, source: &Source) -> Value {
        let theirs = self.cli(source).unwrap_or_else(|error| panic!("the CLI says {error} of:\n{}", source.text));
        let ours = self.ours(source).unwrap_or_else(|error| panic!("{error}\nfor:\n{}", source.text));
        assert_eq!(differences(&ours, &theirs), [""; 0], "ours against the CLI's, for:\n{}", source.text);
        ours
    }

    /// Both must refuse the jobspec. Returns our error.
    #[track_caller]
    fn both_refuse(&self, source: &Source) -> String {
        assert!(self.cli(source).is_err(), "the CLI takes:\n{}", source.text);
        self.error(source)
    }
}

/// Each place where two documents differ. An absent field is a null one.
fn differences(ours: &Value, theirs: &Value) -> Vec<String> {
    let below = |step: String, a, b| differences(a, b).into_iter().map(move |rest| format!(".{step}{rest}"));
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            let keys = a.keys().chain(b.keys().filter(|key| !a.contains_key(*key)));
            keys.flat_map(|key| below(key.clone(), &ours[key], &theirs[key])).collect()
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).enumerate().flat_map(|(index, (a, b))| below(index.to_string(), a, b)).collect()
        }
        (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() => Vec::new(),
        _ if ours == theirs => Vec::new(),
        _ => vec![format!(": {ours} against {theirs}")],
    }
}
