//! `convert`: prints a jobspec or a live job as the input `spec`.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    io::{self, Write},
    path::Path,
};

use clap::ValueEnum;
use serde_json::Value;

use super::{
    output::{note, warn},
    parse,
};
use crate::{
    codegen::{Language, NOTHING, Printer},
    error::{Error, Result},
    job::{
        diff::{DesiredJob, IgnoreRules, Last, decide, importable_on_same_cluster},
        jobspec::{Form, Jobspec, Origin, Sketch, Source},
        model::{defaults, tree::Tree},
        observe::parser,
        spec::Spec,
    },
    nomad::{Client, Job, JobKey},
    package::catalog,
    provider::connect_from_environment,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The language to print
    #[arg(short, long, ignore_case = true, value_parser = ["typescript", "python", "go", "yaml", "json"])]
    language: String,
    /// The jobspec, in HCL or JSON. Its file functions start at the working directory
    #[arg(required_unless_present = "job")]
    file: Option<String>,
    /// A value for a variable, as for `nomad job run`. It may be written `-var`, and repeated
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// A file of such values. It may be written `-var-file`, and repeated
    #[arg(long, value_name = "FILE")]
    var_file: Vec<String>,
    /// Convert this live job in place of a file. Write ID@NAMESPACE, or set NOMAD_NAMESPACE, if it is not in `default`
    #[arg(long, value_name = "ID", conflicts_with_all = ["file", "var", "var_file"])]
    job: Option<String>,
}

/// Takes the two flags with one dash too, as Nomad's CLI has them.
pub fn with_long_flags(arguments: Vec<OsString>) -> impl Iterator<Item = OsString> {
    arguments.into_iter().map(|argument| match argument.to_str() {
        Some(flag) if matches!(flag.split('=').next(), Some("-var" | "-var-file")) => format!("-{flag}").into(),
        _ => argument,
    })
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let nomad = connect_from_environment()?;
    let (subject, job) = match (&arguments.job, &arguments.file) {
        (Some(id), _) => {
            let namespace = nomad.ambient_namespace().filter(|name| *name != "*" && !id.contains('@'));
            let key = parse::key(&namespace.map_or_else(|| id.clone(), |name| format!("{id}@{name}")));
            (key.to_string(), live_job(&nomad, &key).await)
        }
        (None, file) => (file.clone().unwrap_or_default(), job_in_file(&nomad, &arguments).await),
    };
    let spec = async { spec_of(&nomad, &job?).await }.await;
    let spec = spec.map_err(|error| error.during(format_args!("convert {subject}")))?;

    let text = match Language::from_str(&arguments.language, true) {
        Ok(language) => {
            let package: Value = serde_json::from_str(&catalog().schema()).map_err(Error::new)?;
            let schema = package.at("resources").at(parse::JOB).at("inputProperties").at("spec");
            Printer { language, package: &package, sources: &BTreeMap::new() }.expression(&spec, schema)
        }
        Err(_) => format!("{spec:#}"),
    };
    writeln!(io::stdout(), "{text}").map_err(|error| Error::new(error).during("print the spec"))?;
    if arguments.language.eq_ignore_ascii_case("yaml") && text.contains(&format!("\"{NOTHING}")) {
        warn("Pulumi YAML would misread some of this text, so the program needs `nothing: \"\"` under `variables`");
    }
    note(
        "Give this as `spec`, in place of `jobspec` and `hcl2`. Outside YAML that takes this plugin's own SDK, from \
         `pulumi package add ./.pulumi-resource-nomad/bin`.",
    );
    Ok(())
}

async fn live_job(nomad: &Client, key: &JobKey) -> Result<Job> {
    let mut job = nomad.job(key).await?.ok_or_else(|| {
        Error::new("there is no such job").hint("write it as ID@NAMESPACE; `nomad job status -namespace '*'` lists all")
    })?;
    job.0.insert("Stop".into(), false.into());
    Ok(job)
}

async fn job_in_file(nomad: &Client, arguments: &Arguments) -> Result<Job> {
    let text = fs::read_to_string(arguments.file.as_deref().unwrap_or_default());
    let text = text.map_err(|error| Error::new(error).hint("name a jobspec that is saved as UTF-8"))?;
    let var_files = parser::var_files(&arguments.var_file, Path::new("."))?;

    // As in Nomad's CLI, a variable file beats the environment, and a flag beats both.
    let mut unset = if let Sketch::Job(job) = Sketch::of(&text)? { job.variables } else { Default::default() };
    for file in &var_files {
        if let Ok(Sketch::Values(names)) = Sketch::of(&file.text) {
            unset.retain(|name| !names.contains(name));
        }
    }
    let from_environment = |name: String| env::var(format!("NOMAD_VAR_{name}")).ok().map(|value| (name, value));
    let mut vars = BTreeMap::from_iter(unset.into_iter().filter_map(from_environment));
    for flag in &arguments.var {
        let (name, value) =
            flag.split_once('=').ok_or_else(|| Error::new("a `-var` has no `=`").hint("write `-var NAME=VALUE`"))?;
        vars.insert(name.to_owned(), value.to_owned());
    }

    let in_flags = |error: Error| {
        error.rewrite(|text| text.replace("`hcl2.varFiles`", "`-var-file`").replace("`hcl2.vars`", "`-var`"))
    };
    let source = Source { text, vars, var_files, allow_fs: true, ..Source::default() };
    let jobspec = Jobspec::read(&source).map_err(|error| in_flags(error.into()))?;
    let parsed = parser::parse(nomad, &jobspec, Path::new(".")).await.map_err(|error| in_flags(error.into()))?;
    if jobspec.is_volatile()
        && let Some(path) = first_difference(&DesiredJob::from_hcl(parsed.again(nomad, true).await?), &parsed.job)
    {
        return Err(Error::new(format_args!("`{path}` has a random value, and `spec` holds only fixed ones"))
            .hint("convert the live job with `--job`, which keeps the value that it has"));
    }
    if jobspec.form() != Form::ApiJson {
        return Ok(parsed.job);
    }
    let mut job = Value::Object(DesiredJob::from_json(parsed.job).job().0.clone());
    defaults::fill(&mut job, None);
    serde_json::from_value(job).map_err(Error::new)
}

/// The spec, once Nomad has shown that it gives this very job.
async fn spec_of(nomad: &Client, job: &Job) -> Result<Value> {
    let refuse = |cause: String| Error::new(cause).hint("keep this job as a `jobspec`, which can say anything");
    let spec = Spec::with_typed_drivers(&importable_on_same_cluster(job)).map_err(|cause| refuse(cause.to_string()))?;
    let spec = Spec::new(spec.value().clone());
    let jobspec = Jobspec::read(&Source { text: spec.to_hcl(), origin: Origin::Spec, ..Source::default() })?;
    match first_difference(&parse::desired(nomad, &jobspec, Path::new(".")).await?.unordered(), job) {
        Some(path) => Err(refuse(format!("`spec` can't say what the job has in `{path}`"))),
        None => Ok(spec.value().clone()),
    }
}

fn first_difference(program: &DesiredJob, job: &Job) -> Option<String> {
    let changes = decide(program, Last::None, Some(job), &IgnoreRules::default()).changes;
    changes.first().map(|change| change.path.to_string())
}
