//! Import and `get`: inputs that describe a job which is there already.

use super::{Job, Outputs, compare::Comparer, memo::Memo, stored::StoredJob};
use crate::{
    error::Result,
    job::{diff::importable, hcl::Digests},
    nomad::{self, DEFAULT_NAMESPACE, JobKey},
    provider::{Context, State, Stored},
};

/// `given` is what the program passed to `get`, which may name the namespace.
pub async fn run(cx: &Context, id: &str, given: Option<&Stored<Job>>) -> Result<Option<State<Job>>> {
    let bare = given
        .map_or_else(|| JobKey { region: None, namespace: DEFAULT_NAMESPACE.into(), id: id.into() }, StoredJob::key);
    let split = id.rsplit_once('@').filter(|(id, namespace)| !id.is_empty() && !namespace.is_empty());
    let qualified = split.map(|(id, namespace)| JobKey { id: id.into(), namespace: namespace.into(), ..bare.clone() });
    // An ID may hold an `@` of its own.
    for key in qualified.into_iter().chain([bare]) {
        if let Some(live) = cx.nomad.job(&key).await? {
            let reads_allocations = given.is_some_and(|given| given.inputs.read_allocation_ids);
            return Ok(Some(describe(cx, &key, &live, reads_allocations).await?));
        }
    }
    Ok(None)
}

async fn describe(cx: &Context, key: &JobKey, live: &nomad::Job, read_allocation_ids: bool) -> Result<State<Job>> {
    let as_json = || Job::new(format!("{:#}\n", serde_json::json!(importable(live))), true, None);
    let inputs =
        Job { imported: Some(true), read_allocation_ids, ..submitted(cx, key, live).await?.unwrap_or_else(as_json) };

    let mut outputs = Outputs::default();
    outputs.update(live)?;
    outputs.read_allocations(cx, &inputs).await?;
    let mut memo = Memo::default();
    memo.one_shot = live.shape().is_one_shot();
    memo.record_read(live.into());
    if !live.is_stopped() {
        memo.record(cx, &inputs, &Digests::new(), &[], live.into());
    }
    outputs.memo = memo.print();
    Ok(State::new(&key.id, inputs, outputs))
}

/// The text that the job was submitted as, if it still gives this very job.
async fn submitted(cx: &Context, key: &JobKey, live: &nomad::Job) -> Result<Option<Job>> {
    let submission = match cx.nomad.job_submission(key, live.version()).await {
        Err(error) if error.is_transient() => return Err(error.into()),
        // A server before 1.6 keeps none.
        found => found.ok().flatten(),
    };
    let Some(nomad::Submitted { source, format, variable_flags }) = submission else { return Ok(None) };
    let inputs = Job::new(source, format == "json", variable_flags);
    let is_true = match Comparer::first(cx, &inputs).await {
        Ok(comparer) => {
            let (there, job) = (&comparer.key, comparer.wanted.program.job());
            (&there.namespace, &there.id, job.shape()) == (&key.namespace, &key.id, live.shape())
                && there.region.as_deref().is_none_or(|region| live.region() == Some(region))
                && comparer.decide(Some(live)).program_unchanged
        }
        Err(error) if error.nomad().is_some_and(nomad::Error::is_transient) => return Err(error),
        Err(_) => false,
    };
    Ok(is_true.then_some(inputs))
}
