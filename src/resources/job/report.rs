//! What the user reads about a job, besides errors.

use super::secrets;
use crate::{
    error::Error,
    job::{
        diff::describe,
        plan::{DryRunOutcome, Note, Placement, Plan},
        spec::{driver_faults, driver_warning},
    },
    nomad::{self, JobKey},
    provider::Context,
};

/// Nomad's own words may quote any part of a job, so for a secret job they are withheld. The client masks the
/// secret fields of a `spec`.
pub fn concealed(cx: &Context, error: Error) -> Error {
    use nomad::Error::{Enterprise, InUse, MissingParent, Rejected, Server};
    match error.nomad().filter(|_| secrets::is_all_secret(cx)) {
        Some(MissingParent(_)) => error.redact(|_| "its namespace or its node pool doesn't exist".into()),
        Some(Server { status, .. }) => {
            let cause = format!("the request failed with status {status}; the reason may quote the secret jobspec");
            error.redact(|_| cause)
        }
        Some(Rejected { .. } | Enterprise(_) | InUse(_)) => error
            .redact(|_| "Nomad rejected it, for a reason that may quote the secret jobspec".into())
            .hint("run `nomad job validate` on the jobspec to see the reason"),
        _ => error,
    }
}

/// The same stack may be what builds or repairs the cluster, so this is no error before the first write.
pub fn unchecked(cx: &Context, error: &Error) {
    cx.warn_unchecked(&concealed(cx, error.clone()));
}

/// Warns of what a client would refuse in a job that is to be written. A replacement is planned twice.
pub fn driver_config(cx: &Context, key: &JobKey, job: &nomad::Job) {
    driver_warning(key, &driver_faults(job), !secrets::has_any(cx)).inspect(|warning| cx.warn_once(warning));
}

/// One message for a job that will change, and the plan's other notes. `file_edits` says which files have changed.
pub fn print(cx: &Context, plan: &Plan, file_edits: &[String]) {
    let secrecy = secrets::secrecy(cx);
    // A refresh changes nothing, so what an update would restart is beside the point.
    let write = plan.action.write().filter(|_| !cx.is_refresh);
    write.inspect(|write| driver_config(cx, &plan.key, write.job()));
    let dry_run = write.and_then(|write| match &write.comparison.dry_run {
        Some(DryRunOutcome::Made(reply)) => Some((write.job(), reply)),
        _ => None,
    });
    let mut lines = vec![describe(&plan.key, &plan.changes, dry_run, &secrecy)];
    match file_edits {
        _ if !plan.action.changes_job() => {}
        [_, ..] if secrets::has_any(cx) => lines.push("a file that it reads has changed".to_owned()),
        edits => lines.extend_from_slice(edits),
    }
    print_below(cx, lines.join("\n  "), plan);
}

/// Prints a job's changes, with the plan's notes.
pub fn print_below(cx: &Context, changes: String, plan: &Plan) {
    let details = plan.notes.iter().filter_map(|note| say(cx, &plan.key, note));
    let message = details.fold(changes, |message, detail| format!("{message}\n  {detail}"));
    if plan.notes.iter().any(|note| matches!(note, Note::MayHideFileEdit)) {
        cx.warn(message);
    } else if message.contains('\n') {
        cx.show_changes(message);
    }
}

/// Prints a note that stands by itself, and returns one that belongs in the job's message.
pub fn say(cx: &Context, key: &JobKey, note: &Note) -> Option<String> {
    match note.describe(key, |error| concealed(cx, error)) {
        (Placement::Detail, text) => return Some(text),
        (Placement::Info, text) => cx.info(text),
        (Placement::Warning, text) => cx.warn(text),
        (Placement::WarningOnce, text) => cx.warn_once(text),
    }
    None
}
