//! Import and `get`: inputs that describe a job which is there already.

use std::{collections::BTreeMap, sync::Arc};

use super::{Job, planning, record::Record, stored::StoredJob};
use crate::{
    error::Result,
    job::{
        diff::{importable, importable_on_same_cluster},
        jobspec::{Jobspec, Source, respell, submitted_vars},
        plan::{Action, Live, Mark, Merger, Proof, Stack, Step},
        spec::Spec,
    },
    nomad::{self, DEFAULT_NAMESPACE, JobKey},
    project,
    provider::{Context, State, Stored},
};

/// `given` is what the program passed to `get`, which may name the namespace and set options.
pub async fn run(cx: &Context, id: &str, given: Option<&Stored<Job>>) -> Result<Option<State<Job>>> {
    let bare = given
        .map_or_else(|| JobKey { region: None, namespace: DEFAULT_NAMESPACE.into(), id: id.into() }, StoredJob::key);
    let split = id.rsplit_once('@').filter(|(id, namespace)| !id.is_empty() && !namespace.is_empty());
    let qualified = split.map(|(id, namespace)| JobKey { id: id.into(), namespace: namespace.into(), ..bare.clone() });
    // An ID may hold an `@` of its own.
    for key in qualified.into_iter().chain([bare]) {
        if let Some(live) = cx.nomad.job(&key).await? {
            return Ok(Some(describe(cx, &key, &Arc::new(live), given.map(|given| &given.inputs)).await?));
        }
    }
    Ok(None)
}

async fn describe(cx: &Context, key: &JobKey, live: &Arc<nomad::Job>, options: Option<&Job>) -> Result<State<Job>> {
    let (source, proof) = source_of(cx, key, live).await?;
    let inputs = Job { imported: Some(true), ..options.unwrap_or(&source).with_source_of(&source) };

    let mut record = Record::new(&planning::observer(cx, &inputs, None, Step::Deploy), key, None);
    (record.state.one_shot, record.state.multiregion) = (live.shape().is_one_shot(), !live.regions().is_empty());
    record.read(live).await?;
    if let Some(proof) = proof.filter(|_| !live.is_stopped()) {
        record.prove(live, None, proof);
    }
    Ok(record.finish(inputs.clone()))
}

/// The best text that gives this very job, and the proof of that if there is one: what its author wrote, else short
/// HCL, else JSON, which needs no parser and can say anything.
async fn source_of(cx: &Context, key: &JobKey, live: &Arc<nomad::Job>) -> Result<(Job, Option<Proof>)> {
    // `pulumi import` writes the inputs into a program, and its generators don't keep every string as it is.
    let language = project::language();
    let job = importable_on_same_cluster(live);
    let submitted = submitted(cx, key, live).await?.filter(|(_, vars)| vars.values().all(|it| language.keeps(it)));
    let generated = std::iter::once(&job).flat_map(Spec::hcl_for).flat_map(|text| [respell::as_by_hand(&text), text]);
    let texts = submitted.map(|(text, vars)| (text, Some(vars))).into_iter().chain(generated.map(|text| (text, None)));
    for (text, vars) in texts {
        if let Some(text) = respell::hcl_for(language, &text)
            && let Some(found) = if_true(cx, key, live, Job::new(text, false, vars)).await?
        {
            return Ok(found);
        }
    }
    Ok((Job::new(respell::json_for(language, &serde_json::json!(job)), true, None), Some(Proof::default())))
}

/// The HCL that Nomad keeps beside the job, with its variables. It may be that of an older version.
async fn submitted(
    cx: &Context,
    key: &JobKey,
    live: &nomad::Job,
) -> Result<Option<(String, BTreeMap<String, String>)>> {
    let submission = match cx.nomad.job_submission(key, live.version()).await {
        Err(error) if error.is_transient() => return Err(error.into()),
        // A server before 1.6 keeps none.
        found => found.ok().flatten(),
    };
    let mark = submission.as_ref().and_then(|it| Mark::find(&it.variables));
    if let Some(Mark { by, .. }) = mark.filter(|mark| mark.by != Stack::of_urn(cx.urn())) {
        let warning = format!(
            "{key} was registered by {by}, and the import lets this stack overwrite and stop it too\n\nhint: to move it, \
             run `pulumi state delete` in that stack; if this stack is a copy, check its address and remove the `import` \
             option"
        );
        cx.record(|record| record.import_warning = Some(warning));
    }
    Ok(submission.filter(|it| it.format != "json").and_then(|submission| {
        let source = Source { vars: submitted_vars(&submission)?, text: submission.source, ..Source::default() };
        Some((with_namespace(&source, live)?, source.vars))
    }))
}

/// A job that was placed by `-namespace` or NOMAD_NAMESPACE gets a line that says where it is. The input `namespace`
/// would do too, but the official SDKs don't have it.
fn with_namespace(source: &Source, live: &nomad::Job) -> Option<String> {
    if Jobspec::read(source).ok()?.namespace().is_none_or(|named| named == live.namespace()) {
        return Some(source.text.clone());
    }
    let placed = Jobspec::read(&Source { namespace: Some(live.namespace().to_owned()), ..source.clone() }).ok()?;
    placed.submission(|| importable(live)).map(|submission| submission.source)
}

/// Gives the inputs back if Nomad makes the live job of them, with the proof of that if there is one.
async fn if_true(
    cx: &Context,
    key: &JobKey,
    live: &Arc<nomad::Job>,
    inputs: Job,
) -> Result<Option<(Job, Option<Proof>)>> {
    let mut observer = planning::observer(cx, &inputs, None, Step::Deploy);
    observer.policy.adopt_existing = true;
    let region = live.region().map(str::to_owned);
    for region in [None, region] {
        observer.observed.record_live(JobKey { region, ..key.clone() }, Live::Found(Arc::clone(live)));
    }
    let plan = match observer.plan().await {
        Ok(plan) if plan.live.as_ref().is_some_and(|found| Arc::ptr_eq(found, live)) => plan,
        Err(error) if error.nomad().is_some_and(nomad::Error::is_transient) => return Err(error),
        _ => return Ok(None),
    };
    // Create would start a stopped job whatever its text, so there the plan doesn't say.
    let is_only_stopped = |merger: &Merger| live.is_stopped() && merger.merge(Some(live)).program_unchanged;
    let is_true = match &plan.action {
        Action::Adopt => true,
        action => action.write().is_some_and(|write| is_only_stopped(&write.merger)),
    };
    Ok(is_true.then_some((inputs, plan.proof)))
}
