//! Refresh. It stores what Nomad says in the outputs, and what the plan has proved. It never rewrites an input.

use super::{Job, planning, record::Record, report, stored::StoredJob};
use crate::{
    error::Result,
    job::plan::{Reading, Step},
    list_cache::Purpose,
    provider::{Context, State, Stored},
};

pub async fn refresh(cx: &Context, stored: &Stored<Job>) -> Result<Option<State<Job>>> {
    let mut observer = planning::observer(cx, stored.last_run(), Some(stored), Step::Refresh);
    planning::ignore(&mut observer, stored.state().cache.ignored);
    observer.list = Some(Purpose::Refresh);
    let last = planning::last_applied(cx, stored.last_run(), stored);
    let reading = loop {
        match observer.decide(|planner| planner.read(&last)).await {
            Err(error) if error.nomad().is_none() && !observer.observed.is_unparsable => {
                observer.observed.is_unparsable = true;
            }
            reading => break reading?,
        }
    };

    let mut record = Record::new(&observer, &last.key, Some(stored));
    match reading {
        Reading::Current => {}
        Reading::Found(live, proof) => {
            record.state.removed_meta = last.removed_meta(&live);
            record.read(&live).await?;
            proof.into_iter().for_each(|proof| record.prove(&live, observer.observed.parsed.as_deref(), proof));
        }
        Reading::Gone { drops_match, note } => {
            record.outputs.status = "dead".into();
            if drops_match {
                record.state.cache.index = 0;
            }
            note.iter().for_each(|note| drop(report::say(cx, &last.key, note)));
        }
        Reading::Forget => return Ok(None),
        Reading::Foreign => return Ok(Some(State::new(&stored.id, stored.inputs.clone(), stored.outputs.clone()))),
    }
    Ok(Some(record.finish(stored.inputs.clone())))
}
