//! The preview of a job in which some values are unknown: the plan for the rest.

use serde_json::{Value, json};

use super::{
    Job, planning, report, secrets,
    source::{SOURCES, SPEC},
    stored::StoredJob,
};
use crate::{
    job::{
        diff::describe_in_part,
        observe::parser,
        plan::{Observed, Plan, Source, Step},
        spec::{Spec, UNKNOWN, driver_faults, driver_warning, job_paths},
    },
    property::{Path, Properties},
    provider::{Context, Stored},
    schema,
};

/// Prints the plan for the fields that are known, and returns it.
///
/// The job is an update in any case, so a failure here only leaves the message out.
pub async fn show(cx: &Context, inputs: &Job, stored: &Stored<Job>, observed: Observed) -> Option<Plan> {
    let (known, unknown) = with_stand_ins(cx, inputs, stored.last_run().spec.as_ref())?;
    let mut observer = planning::observer(cx, &known, Some(stored), Step::Deploy);
    (observer.source, observer.policy.explains, observer.observed) = (Source::WithStandIns, true, observed);
    let mut plan = observer.plan().await.ok()?;

    let places: Vec<Vec<Path>> = unknown.iter().map(|place| job_paths(&place.0)).collect();
    let is_unknown = |path: &Path| places.iter().flatten().any(|it| it.covers(path));
    plan.changes.retain(|change| !is_unknown(&change.path));
    let shown: Vec<&Path> = places.iter().filter_map(|paths| paths.first()).collect();
    report::print_below(cx, describe_in_part(&plan.key, &plan.changes, &shown, &secrets::secrecy(cx)), &plan);
    Some(plan)
}

/// Inputs that give a job, and the places in their spec that only stand in for unknown values.
pub fn with_stand_ins(cx: &Context, inputs: &Job, last: Option<&Spec>) -> Option<(Job, Vec<Path>)> {
    if SOURCES.iter().any(|input| *input != SPEC && cx.is_unknown(input)) {
        return None;
    }
    let (spec, unknown) = Spec::new(cx.marked_inputs.values.get(SPEC)?.clone()).with_stand_ins(last)?;
    Some((Job { spec: Some(spec), ..inputs.clone() }, unknown))
}

/// The job with `stand_in` for each variable that is unknown. `None` if its text is unknown.
pub fn with_stand_in_vars(inputs: &Properties, stand_in: &str) -> Option<Job> {
    let mut hcl2 = inputs.values.get("hcl2")?.clone();
    if let Some(Value::Object(vars)) = hcl2.get_mut("vars") {
        vars.values_mut().filter(|value| value.is_null()).for_each(|value| *value = stand_in.into());
    }
    let job = json!({ "jobspec": inputs.values.get("jobspec")?.as_str()?, "hcl2": hcl2 });
    schema::decode(job.as_object()?.clone()).ok()
}

/// Judges the known part of a job. That of a jobspec takes a parse, which fails if an unknown variable is no string.
pub async fn warn_of_driver_config(cx: &Context) {
    let parsed = async {
        let job = with_stand_in_vars(&cx.marked_inputs, UNKNOWN)?;
        parser::parse(&cx.nomad, &job.read_jobspec(cx).ok()?, &job.folder().ok()?).await.ok()
    };
    let faults = match cx.marked_inputs.values.get(SPEC) {
        Some(spec) => Some(Spec::new(spec.clone()).driver_faults()),
        None => parsed.await.map(|parsed| driver_faults(&parsed.job)),
    };
    driver_warning("the job", &faults.unwrap_or_default(), !secrets::has_any(cx)).inspect(|warning| cx.warn(warning));
}
