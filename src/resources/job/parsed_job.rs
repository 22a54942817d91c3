//! The input `parsedJob`, which lets a policy pack read a job in whichever form the program has given it.

use serde_json::Value;

use super::{
    Job, report, secrets,
    source::{self, SPEC},
};
use crate::{
    error::{Error, Result},
    job::{
        diff::importable,
        jobspec::Form,
        model::{defaults, spelling::respell},
        observe::parser,
        spec::{self, Spec},
    },
    nomad,
    property::{Path, Properties, root_key},
    provider::{Context, review::PARSED_JOB},
    schema,
};

/// Stands for a value that is drawn anew in each parse, and so would break a saved plan.
const RANDOM: &str = "[random]";

pub async fn add(cx: &Context, job: &Job, old: &Properties, inputs: &mut Properties) -> Result<()> {
    if let Some(typed) = inputs.values.get(SPEC) {
        let mut value = spec::in_one_spelling(typed);
        if let (Some(namespace), Value::Object(members)) = (&job.namespace, &mut value) {
            members.entry("namespace").or_insert(namespace.as_str().into());
        }
        inputs.values.insert(PARSED_JOB.into(), value);
        for marks in [&mut inputs.secrets, &mut inputs.unknowns] {
            let in_spec = marks.iter().filter(|path| root_key(path) == Some(SPEC));
            let moved = in_spec.map(|path| spec::place_in_one_spelling(path.0.get(1..).unwrap_or_default()));
            marks.extend(Vec::from_iter(moved.map(|steps| Path([vec![PARSED_JOB.into()], steps].concat()))));
        }
        return Ok(());
    }
    let is_unchanged = |_: &&Value| {
        let mut known = old.values.clone();
        known.retain(|key, _| source::SOURCES.contains(&key.as_str()) || key == super::files::KEY);
        schema::decode::<Job>(known).is_ok_and(|last| last.spec.is_none() && job.has_source_of(&last))
    };
    match old.values.get(PARSED_JOB).filter(is_unchanged) {
        _ if source::is_unknown(cx) => inputs.set_unknown(PARSED_JOB),
        Some(value) => drop(inputs.values.insert(PARSED_JOB.into(), value.clone())),
        None => match parse(cx, job).await {
            Err(error) if error.nomad().is_some() => report::unchecked(cx, &error),
            value => drop(inputs.values.insert(PARSED_JOB.into(), value?)),
        },
    }
    if secrets::has_any(cx) {
        inputs.mark_secret(PARSED_JOB);
    }
    Ok(())
}

async fn parse(cx: &Context, job: &Job) -> Result<Value> {
    let jobspec = job.read_jobspec(cx)?;
    let parsed = parser::parse(&cx.nomad, &jobspec, &job.folder()?).await?;
    let as_spec = |job: nomad::Job| {
        let mut job = Value::Object(job.0);
        if jobspec.form() == Form::ApiJson {
            respell(&mut job);
            defaults::fill(&mut job, None);
        }
        let spec = Spec::from_job(&importable(&serde_json::from_value(job).map_err(Error::new)?)).map_err(|cause| {
            let cause = if secrets::has_any(cx) { "a field has no place in it".to_owned() } else { cause.to_string() };
            Error::new(format_args!("`includeParsedJob` needs the job in the shape of `spec`, and {cause}"))
                .hint("change that field, or give this job a provider without the option")
        });
        spec.map(|spec| spec.value().clone())
    };
    let mut value = as_spec(parsed.job.clone())?;
    if jobspec.is_volatile() {
        blank_draws(&mut value, &as_spec(parsed.again(&cx.nomad, true).await?)?);
    }
    Ok(value)
}

fn blank_draws(value: &mut Value, other: &Value) {
    match (value, other) {
        (Value::Object(members), Value::Object(others)) if members.keys().eq(others.keys()) => {
            members.values_mut().zip(others.values()).for_each(|(value, other)| blank_draws(value, other));
        }
        (Value::Array(items), Value::Array(others)) => {
            items.iter_mut().zip(others).for_each(|(value, other)| blank_draws(value, other));
        }
        (value, other) if value != other => *value = RANDOM.into(),
        _ => {}
    }
}
