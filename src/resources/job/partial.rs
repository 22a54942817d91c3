//! The preview of a `spec` in which some fields are unknown: the plan for the rest.

use super::{
    Job, planning, report, secrets,
    source::{SOURCES, SPEC},
    stored::StoredJob,
};
use crate::{
    job::{
        diff::describe_in_part,
        plan::{Observed, Plan, Source, Step},
        spec::{Spec, driver_warning, job_paths},
    },
    property::Path,
    provider::{Context, Stored},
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

/// Nomad can't parse a job that is partly unknown, but the known part of a spec can be judged as it is.
pub fn warn_of_driver_config(cx: &Context) {
    let faults = cx.marked_inputs.values.get(SPEC).map(|spec| Spec::new(spec.clone()).driver_faults());
    driver_warning("the job", &faults.unwrap_or_default(), !secrets::has_any(cx)).inspect(|warning| cx.warn(warning));
}
