//! Import and `get`: inputs that describe a job which is there already.

use std::sync::Arc;

use super::{Job, planning, record::Record, stored::StoredJob};
use crate::{
    error::Result,
    job::{
        diff::importable,
        hcl::submitted_vars,
        plan::{Action, Live, Merger, Proof, Step},
    },
    nomad::{self, DEFAULT_NAMESPACE, JobKey},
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
    let as_json =
        || (Job::new(format!("{:#}\n", serde_json::json!(importable(live))), true, None), Some(Proof::default()));
    let (source, proof) = submitted(cx, key, live).await?.unwrap_or_else(as_json);
    let inputs = Job { imported: Some(true), ..options.unwrap_or(&source).with_source_of(&source) };

    let mut record = Record::new(&planning::observer(cx, &inputs, None, Step::Deploy), key, None);
    (record.state.one_shot, record.state.multiregion) = (live.shape().is_one_shot(), !live.regions().is_empty());
    record.read(live).await?;
    if let Some(proof) = proof.filter(|_| !live.is_stopped()) {
        record.prove(live, None, proof);
    }
    Ok(record.finish(inputs.clone()))
}

/// The text that the job was submitted as, if it still gives this very job, and the proof of that if there is one.
async fn submitted(cx: &Context, key: &JobKey, live: &Arc<nomad::Job>) -> Result<Option<(Job, Option<Proof>)>> {
    let submission = match cx.nomad.job_submission(key, live.version()).await {
        Err(error) if error.is_transient() => return Err(error.into()),
        // A server before 1.6 keeps none.
        found => found.ok().flatten(),
    };
    let Some((vars, submitted)) = submission.and_then(|it| Some((submitted_vars(&it)?, it))) else { return Ok(None) };
    let inputs = Job::new(submitted.source, submitted.format == "json", Some(vars));
    let mut observer = planning::observer(cx, &inputs, None, Step::Deploy);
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
        Action::Register(write) | Action::Restart(write) => is_only_stopped(&write.merger),
        _ => false,
    };
    Ok(is_true.then_some((inputs, plan.proof)))
}
