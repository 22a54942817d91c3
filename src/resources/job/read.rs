//! Refresh. It stores what Nomad says in the outputs, and never rewrites an input.

use super::{
    Job, Outputs,
    compare::Comparer,
    memo::Memo,
    source::{Previous, Wanted},
    stored::StoredJob,
};
use crate::{
    error::Result,
    nomad::{self, Purpose},
    provider::{Context, State, Stored},
};

pub async fn refresh(cx: &Context, stored: &Stored<Job>) -> Result<Option<State<Job>>> {
    let (key, last, mut memo) = (stored.key(), stored.last_run(), stored.memo());
    let state = |outputs: Outputs| Some(State::new(&stored.id, stored.inputs.clone(), outputs));
    let is_current = memo.is_about(cx, last);
    let mut outputs = stored.outputs.clone();

    let listed = cx.nomad.listed_job(&key, Purpose::Refresh).await;
    if is_current && !last.read_allocation_ids && listed.is_some_and(|listed| memo.has_read(listed)) {
        return Ok(state(outputs));
    }
    let Some(live) = cx.nomad.job(&key).await? else {
        outputs.status = "dead".into();
        if memo.failed && !memo.one_shot {
            // The outputs still say where it was last seen, which must not pass for a match.
            memo.index = 0;
            outputs.memo = memo.print();
        }
        return Ok(if stays_when_gone(cx, stored, is_current).await? { state(outputs) } else { None });
    };
    outputs.update(&live)?;
    outputs.read_allocations(cx, last).await?;
    memo.record_read((&live).into());
    if !(is_current && memo.is_at((&live).into())) {
        refill(cx, stored, &live, &mut memo).await?;
    }
    outputs.memo = memo.print();
    Ok(state(outputs))
}

/// Nomad collects jobs that are over. To drop one from the state would make the next `up` run it again, or forget that
/// it failed.
async fn stays_when_gone(cx: &Context, stored: &Stored<Job>, is_memo_current: bool) -> Result<bool> {
    let (outputs, memo) = (&stored.outputs, stored.memo());
    if outputs.stop || memo.failed || memo.one_shot {
        return Ok(true);
    }
    let may_be_one_shot = outputs.kind.ends_with("batch") && outputs.periodic_configs.is_empty();
    if is_memo_current || !may_be_one_shot {
        return Ok(false);
    }
    Ok(last_job(cx, stored).await?.is_none_or(|wanted| wanted.program.job().shape().is_one_shot()))
}

/// Records a match, if there is one, so that later runs needn't parse the job.
async fn refill(cx: &Context, stored: &Stored<Job>, live: &nomad::Job, memo: &mut Memo) -> Result<()> {
    let inputs = stored.last_run();
    let Some(wanted) = last_job(cx, stored).await? else { return Ok(()) };
    let shape = wanted.program.job().shape();
    let is_in_place = wanted.key(cx).region.is_none_or(|region| live.region() == Some(&region));
    if shape != live.shape() || !is_in_place {
        return Ok(());
    }
    memo.one_shot = shape.is_one_shot();
    let mut comparer =
        Comparer { cx, inputs, key: stored.key(), wanted, previous: Previous::Same, rules: inputs.rules(&[]) };
    // A match that needs no ignored path outlasts any change to the list.
    let mut ignored = memo.ignored.clone();
    if comparer.decide(Some(live)).changes.is_empty() {
        ignored.clear();
    }
    comparer.rules = inputs.rules(&ignored);
    if comparer.matches(live).await? {
        memo.record(cx, inputs, &comparer.wanted.parsed.files, &ignored, live.into());
    }
    Ok(())
}

/// `None` if the last run's inputs no longer give a job, as when a file has gone.
async fn last_job(cx: &Context, stored: &Stored<Job>) -> Result<Option<Wanted>> {
    match Wanted::load(cx, stored.last_run(), false).await {
        Ok(wanted) => Ok(Some(wanted)),
        Err(error) if error.nomad().is_some() => Err(error),
        Err(_) => Ok(None),
    }
}
