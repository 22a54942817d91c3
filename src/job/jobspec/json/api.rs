//! The document that Nomad's API takes.

use serde_json::Value;

use crate::job::jobspec::error::{Cause, Flaw};
use crate::job::model::schema::{JOB, Kind};
use crate::job::model::spelling;
use crate::property::Path;
use crate::{nomad::Job, schema::nearest, units::is_zero};

/// The job in a document, which may wrap it in `{"Job": …}`, with its fields spelled as Nomad spells them.
pub fn api_job(text: &str) -> Result<Job, Flaw> {
    let mut document: Value = serde_json::from_str(text).map_err(|error| super::tree::invalid(text, &error))?;
    let mut members = document.as_object_mut().into_iter().flatten();
    let wrapped = members.find(|(key, job)| key.eq_ignore_ascii_case("job") && job.is_object());
    let mut job = wrapped.map(|(_, job)| job.take()).unwrap_or(document);
    spelling::respell(&mut job);
    respell_whole_numbers(&mut job);
    let job = if let Value::Object(fields) = job { Job(fields) } else { Job::default() };
    if job.id().is_empty() { Err(Cause::NoJob.into()) } else { Ok(job) }
}

/// Many JSON writers print 3 as `3.0` and a duration as `5e9`, and Go takes neither for an integer.
fn respell_whole_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < i64::MAX as f64) {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(respell_whole_numbers),
        Value::Object(members) => members.values_mut().for_each(respell_whole_numbers),
        _ => {}
    }
}

/// A field that a JSON job sets and that no Nomad up to 2.0 has. Nomad drops it without a word.
#[derive(Debug, PartialEq, Eq)]
pub struct StrayField {
    pub path: Path,
    pub nearest: Option<&'static str>,
}

pub fn stray_fields(job: &Job) -> Vec<StrayField> {
    let mut found = Vec::new();
    in_block(&job.0, JOB, &mut Path::default(), &mut found);
    found
}

fn in_block(members: &serde_json::Map<String, Value>, kind: Kind, path: &mut Path, found: &mut Vec<StrayField>) {
    for (name, member) in members {
        let inner = kind.member(name);
        if matches!(inner, Kind::Plain | Kind::Duration) || member.is_null() {
            continue;
        }
        path.0.push(name.as_str().into());
        if inner == Kind::Unknown {
            let fields = kind.fields().iter().map(|(field, _)| *field);
            let nearest = kind.field(name).map(|(field, _)| field).or_else(|| nearest(name, fields));
            // A newer Nomad prints its new fields even when they are empty, but a misspelt `"Cuont": 0` does matter.
            if nearest.is_some() || !is_zero(member) {
                found.push(StrayField { path: path.clone(), nearest });
            }
        }
        in_value(member, inner, path, found);
        path.0.pop();
    }
}

fn in_value(value: &Value, kind: Kind, path: &mut Path, found: &mut Vec<StrayField>) {
    match (value, kind.required()) {
        (Value::Object(members), Kind::Block(_) | Kind::Map(Kind::Block(_))) => in_block(members, kind, path, found),
        (Value::Array(items), Kind::List(element, _)) => {
            for (index, item) in items.iter().enumerate() {
                path.0.push(index.into());
                in_value(item, *element, path, found);
                path.0.pop();
            }
        }
        _ => {}
    }
}
