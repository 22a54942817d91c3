//! The source that goes to Nomad beside a job.
//!
//! To edit or start a job, Nomad's UI registers what it makes of the Submission, so that must give this very job. It takes
//! any JSON for the API's bare job. HCL it has parsed with no files, and with each flag as a quoted string.

use std::collections::BTreeMap;

use serde_json::Value;

use super::syntax::outline::Body;
use super::syntax::scan;
use super::syntax::variables::{Assignment, Given, Type, Variables};
use super::{prepared::Prepared, text, var_file};
use crate::job::model::strings::quote_plainly;
use crate::job::spec::Spec;
use crate::nomad::{Job, Submission, Submitted};

const GENERATED: &str =
    "# Written by Pulumi from the job, since Nomad could not parse the program's own jobspec again.\n";

/// `None` if Nomad can't get the job from the text. `namespace` is the input.
pub fn of_hcl(prepared: &Prepared, namespace: Option<&str>) -> Option<Submission> {
    if prepared.reads_files() {
        return None;
    }
    let mut source = prepared.text().to_owned();
    if let Some(namespace) = namespace.filter(|_| !prepared.names_namespace) {
        let at = prepared.first_line_of_job.filter(|at| source.is_char_boundary(*at))?;
        source.insert_str(at, &format!("\n  namespace = {}", quote_plainly(namespace)));
    }
    let (mut variable_flags, mut variables) = (BTreeMap::new(), String::new());
    for Assignment { name, value, file } in &prepared.assignments {
        match value {
            Given::Text(text) if file.is_none() && survives_as_flag(text) => {
                variable_flags.insert(name.clone(), text.clone());
            }
            _ => variables.extend([name, " = ", &value.to_plain_hcl(), "\n"]),
        }
    }
    Some(Submission { source, format: "hcl2", variable_flags, variables })
}

/// The agent URL-decodes a flag when it is read, and the UI doesn't escape `${`.
fn survives_as_flag(text: &str) -> bool {
    !text.contains(['%', '+']) && !text.contains("${") && !text.contains(char::is_control)
}

/// The program's own text if it is the bare `job`, and otherwise that job printed.
pub fn of_json(text: &str, job: &Job) -> Submission {
    let is_bare = serde_json::from_str::<Job>(text).is_ok_and(|written| written == *job);
    let source = if is_bare { text.trim_start().to_owned() } else { format!("{:#}\n", Value::Object(job.0.clone())) };
    Submission { source, format: "json", variable_flags: BTreeMap::new(), variables: String::new() }
}

/// For a jobspec that Nomad can't parse again: the job itself, in HCL if HCL can say it.
pub fn of_job(importable: &Job) -> Submission {
    let as_json = of_json("", importable);
    match Spec::from_job(importable) {
        Ok(spec) => Submission { source: format!("{GENERATED}{}", spec.to_hcl()), format: "hcl2", ..as_json },
        Err(_) => as_json,
    }
}

/// The `hcl2.vars` that give a submitted source the values that it had. `None` if some value has no such form.
pub fn submitted_vars(submitted: &Submitted) -> Option<BTreeMap<String, String>> {
    let entries = var_file::entries(&text::clean(&submitted.variables)).ok()?;
    let mut vars = BTreeMap::new();
    if !entries.is_empty() {
        let text = text::clean(&submitted.source);
        let tokens = scan::body(&text).ok()?;
        let file = Body::parse(&text, &tokens).ok()?;
        let variables = Variables::declared_in(&text, &file);
        for var_file::Entry { name, value, .. } in entries {
            let value = match (variables.declared.get(name.as_str())?.kind, value) {
                (Type::Other, value) => value.to_plain_hcl(),
                (_, Given::Text(text)) => text,
                (_, Given::Expression(number)) => number.parse::<f64>().is_ok().then_some(number)?,
            };
            vars.insert(name, value);
        }
    }
    vars.extend(submitted.variable_flags.clone().unwrap_or_default());
    Some(vars)
}
