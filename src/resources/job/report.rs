//! What the user reads about a job, besides errors.

use super::{
    Job,
    assess::Assessment,
    compare::{Comparer, Plan},
    source,
    stored::StoredJob,
};
use crate::{
    error::Error,
    job::{
        apply,
        diff::{Course, Decision, IgnoreRules, Presence, describe},
    },
    nomad::{self, JobKey},
    provider::{Context, Stored},
};

/// Nomad's own words may quote any part of a job, so for a secret job they are withheld.
pub fn concealed(cx: &Context, error: Error) -> Error {
    use nomad::Error::{Enterprise, InUse, MissingParent, Rejected, Server};
    match error.nomad().filter(|_| source::is_secret(cx)) {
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
    let error = concealed(cx, error.clone());
    cx.warn_once(format_args!("drift was not checked, and jobs were compared by their inputs alone: {error}"));
}

pub fn ignore_faults(cx: &Context, rules: &IgnoreRules, job: Option<&nomad::Job>) {
    if !cx.is_refresh {
        rules.warnings(job).iter().for_each(|warning| cx.warn(warning));
    }
}

pub fn moved(cx: &Context, old: &JobKey, new: &JobKey, stops_old: bool) {
    let place = |key: &JobKey| match key.region.as_ref().filter(|_| old.region != new.region) {
        Some(region) => format!("{key} of region `{region}`"),
        None => key.to_string(),
    };
    let fate = if stops_old { "is stopped afterwards" } else { "keeps running, unmanaged" };
    cx.info(format_args!("{} takes the place of {}, which {fate}", place(new), place(old)));
}

/// One message for a job that will change, and warnings for what is held back.
pub async fn assessed(
    comparer: &Comparer<'_>,
    stored: &Stored<Job>,
    assessment: &Assessment,
    live: Option<&nomad::Job>,
) {
    let Comparer { cx, key, .. } = comparer;
    let course = assessment.course();
    ignore_faults(cx, &comparer.rules, Some(comparer.wanted.program.job()));
    if course.is_change() || live.is_some() {
        assessment.decision.warnings.iter().for_each(|warning| cx.warn(warning));
    }

    let revert =
        match live.filter(|_| assessment.situation.differs && !matches!(course, Course::Keep | Course::KeepStopped)) {
            Some(live) => reverted(cx, stored, live).await,
            None => None,
        };
    let has_unknown_files = stored.last_run().files.is_none() && !comparer.inputs.file_digests().is_empty();
    if has_unknown_files && assessment.situation.differs && matches!(course, Course::Keep | Course::Tolerate) {
        cx.warn(format_args!(
            "{}\n  These differences are left as they are. If they come from an edit to a file, that edit will not be \
             deployed: the state doesn't say what the files held in the last run.\n\nhint: edit the file once more after \
             this run",
            describe(key, &assessment.decision, None, source::is_secret(cx))
        ));
    }
    match course {
        _ if assessment.is_reshaped || course.is_change() => {
            let mut notes = notes(comparer, stored, assessment);
            notes.extend(revert);
            planned(comparer, &assessment.decision, &assessment.plan, &notes);
        }
        Course::KeepStopped => cx.warn(format_args!(
            "{key} was stopped outside Pulumi, and stays stopped\n\nhint: set `rerunIfDead` to start it again"
        )),
        Course::Tolerate => revert.iter().for_each(|revert| {
            cx.warn(format_args!(
                "{key} is not running the program's version: {revert}\n\nhint: `modifyIndex` is in ignoreChanges, so \
                 this is no change; mend the job in the program, or take that path out"
            ));
        }),
        _ => {}
    }
}

pub fn planned(comparer: &Comparer<'_>, decision: &Decision, plan: &Plan, notes: &[String]) {
    let Comparer { cx, key, .. } = comparer;
    // A refresh changes nothing, so what an update would restart is beside the point.
    let described = describe(key, decision, plan.reply().filter(|_| !cx.is_refresh), source::is_secret(cx));
    let message = notes.iter().fold(described, |message, note| format!("{message}\n  {note}"));
    if message.contains('\n') {
        cx.info(message);
    }
    if let Plan::Refused(error) = plan {
        cx.warn(concealed(cx, error.clone().into()).during(format_args!("plan {key}")));
    }
}

/// Why the job will be written, where its changed fields don't say.
fn notes(comparer: &Comparer<'_>, stored: &Stored<Job>, assessment: &Assessment) -> Vec<String> {
    let situation = assessment.situation;
    let why = match (assessment.course(), situation.presence) {
        _ if assessment.is_reshaped => Some(
            "Nomad can't change a job's type, or whether it is periodic or parameterized: \
             the job will be stopped, purged with its history, and registered anew",
        ),
        (Course::Retry, _) => {
            Some("its last rollout failed: it will be looked at again, and started anew if Nomad has given up")
        }
        (_, Presence::Gone | Presence::GoneAfterStop) => Some("it is gone from Nomad, and will be registered again"),
        (_, Presence::Stopped) => Some("it was stopped, and will be started"),
        (Course::Rerun, _) => Some("it has finished, and will run again"),
        _ => None,
    };
    let edited = comparer.inputs.file_edits_since(stored.last_run());
    let files = match edited.len() {
        0 => Vec::new(),
        _ if source::is_secret(comparer.cx) => vec!["a file that it reads has changed".to_owned()],
        _ => edited,
    };
    files.into_iter().chain(why.map(str::to_owned)).collect()
}

/// It is only a note, so a failure to find out is passed over.
async fn reverted(cx: &Context, stored: &Stored<Job>, live: &nomad::Job) -> Option<String> {
    let written = Some(stored.memo().index).filter(|index| *index != 0);
    if written == Some(live.modify_index()) {
        return None;
    }
    apply::auto_revert(&cx.nomad, live, written).await.ok()?.map(|revert| revert.to_string())
}
