//! What a saved plan is held against, besides the program's inputs: the files that the job reads, and the live job.

use serde_json::json;

use super::{
    Job, files, partial,
    planning::{self, Handover},
    secrets,
    source::SPEC,
};
use crate::{
    job::{
        jobspec::Digests,
        observe::parser,
        plan::{Action, Source, Step},
    },
    list_cache::Purpose,
    outside::Outside,
    property::{Properties, show::some_of},
    provider::{Context, Stored, digest, review::FILES_READ},
};

/// An unknown input would let a plan accept any file. So where the files can't be told, the input is left out or
/// names others, and the plan is refused.
pub fn add_files(cx: &Context, job: &Job, inputs: &mut Properties) {
    let digests =
        if inputs.is_unknown(files::KEY) { named_files(cx, inputs) } else { Some(job.file_digests().clone()) };
    let Some(digests) = digests.filter(|digests| !digests.is_empty()) else { return };
    let text = format!("{} (digest {})", some_of(digests.keys()), digest(&json!(digests).to_string()));
    inputs.values.insert(FILES_READ.into(), text.into());
    if secrets::has_any(cx) {
        inputs.mark_secret(FILES_READ);
    }
}

/// The files of a job with an unknown variable, which is taken to be empty.
fn named_files(cx: &Context, inputs: &Properties) -> Option<Digests> {
    let job = partial::with_stand_in_vars(inputs, "")?;
    parser::file_digests(&job.read_jobspec(cx).ok()?, &job.folder().ok()?, None).ok()?
}

/// `None` if that can't be told. A plan then accepts no change from outside, as its reviewer has seen none.
pub async fn changed_outside(cx: &Context, job: &Job, stored: Option<&Stored<Job>>) -> Option<Outside> {
    let mut observer = planning::observer(cx, job, stored, Step::Deploy);
    let Some(last) = observer.last.clone() else {
        // This takes requests that a Create doesn't make until later, so it is done only where a plan may be in use.
        let is_new = cx.options.may_have_plan && cx.is_first_check();
        let plan = if is_new { observer.plan().await.ok()? } else { return None };
        let purged = plan.live.filter(|_| matches!(plan.action, Action::PurgeAndRegister(_)))?;
        let fields = [("a job that is over has this ID".to_owned(), purged.number("CreateIndex").to_string())].into();
        return Some(Outside { fields, is_secret: false });
    };
    if observer.source == Source::Unknown && !(cx.is_unknown(SPEC) && last.has_fingerprint()) {
        return None;
    }
    observer.list = Some(Purpose::Diff);
    let outside = observer.decide(|planner| planner.changed_outside(&last)).await;
    Handover::leave(observer);
    outside.ok().map(|outside| Outside { is_secret: outside.is_secret || secrets::has_any(cx), ..outside })
}
