//! Refresh. It stores what Nomad says in the outputs, and what the plan has proved. It never rewrites an input.

use super::{Job, planning, record::Record, report, stored::StoredJob};
use crate::{
    error::Result,
    job::plan::{Action, Cause, Note, Source, Step},
    list_cache::Purpose,
    provider::{Context, State, Stored},
};

pub async fn refresh(cx: &Context, stored: &Stored<Job>) -> Result<Option<State<Job>>> {
    let (key, last, state) = (stored.key(), stored.last_run(), stored.state());
    let mut observer = planning::observer(cx, last, Some(stored), Step::Refresh);
    planning::ignore(&mut observer, state.cache.ignored.clone());

    let is_current = matches!(&observer.source, Source::AsLastRun(digest) if *digest == state.cache.digest);
    let listed = cx.run.jobs.listed_job(&cx.nomad, &key, Purpose::Refresh).await;
    if is_current && !last.read_allocation_ids && listed.is_some_and(|listed| state.cache.has_read(listed)) {
        return Ok(Some(Record::new(&observer, &key, Some(stored)).finish(stored.inputs.clone())));
    }

    let live = observer.live(&key).await?;
    // The last run's inputs may no longer give a job, as when a file has gone. Then nothing can be proved.
    let plan = match observer.plan().await {
        Err(error) if error.nomad().is_some() => return Err(error),
        planned => planned.ok(),
    };
    let has_new_address = state.address.is_some_and(|address| address != observer.policy.address);
    match &plan {
        Some(plan) if matches!(plan.action, Action::Forget) => return Ok(None),
        // Someone else's job must not get into the state, where a later run would take it for ours.
        _ if plan.as_ref().map_or(has_new_address, |plan| plan.causes.contains(&Cause::Cluster)) => {
            return Ok(Some(State::new(&stored.id, stored.inputs.clone(), stored.outputs.clone())));
        }
        _ => {}
    }

    let mut record = Record::new(&observer, &key, Some(stored));
    if let Some(live) = &live {
        record.read(live).await?;
    } else {
        record.outputs.status = "dead".into();
        if record.state.is_unfinished() && !record.state.one_shot {
            // The outputs still say where it was last seen, which must not pass for a match.
            record.state.cache.index = 0;
        }
    }
    if let Some(plan) = plan {
        // The new address goes into the state now, so no later run will tell of this.
        plan.notes
            .iter()
            .filter(|note| matches!(note, Note::NeverRanHere))
            .for_each(|note| drop(report::say(cx, &key, note)));
        if let Some((live, proof)) = live.zip(plan.proof) {
            record.prove(&live, observer.observed.parsed.as_deref(), proof);
        }
    }
    Ok(Some(record.finish(stored.inputs.clone())))
}
