//! The preview of Create and Update: the outputs that can be foretold, and for a new job what Nomad makes of it.

use serde_json::json;

use super::{
    Job,
    assess::{Assessment, Sighting, locate},
    compare::Comparer,
    report, source,
    write::{Move, next_create},
};
use crate::{
    error::Result,
    property::Object,
    provider::{Context, Stored},
    schema,
};

pub async fn run(cx: &Context, inputs: &Job, stored: Option<&Stored<Job>>) -> Result<Object> {
    if source::is_unknown(cx) {
        return Ok(Object::new());
    }
    let foretold = match stored {
        Some(stored) => update(cx, inputs, stored).await,
        None => create(cx, inputs).await,
    };
    match foretold {
        Err(error) if error.nomad().is_some() => {
            report::unchecked(cx, &error);
            let jobspec = inputs.read_jobspec(cx)?;
            Ok(schema::encode(&json!({ "name": jobspec.id(), "namespace": jobspec.namespace() })))
        }
        other => other,
    }
}

async fn create(cx: &Context, inputs: &Job) -> Result<Object> {
    let comparer = Comparer::first(cx, inputs).await?;
    let live = cx.nomad.job(&comparer.key).await?;
    // The old job of a replacement is still there, and Diff has said what will become of it.
    if live.is_some() && cx.is_replacement {
        return Ok(identity(&comparer));
    }
    let key = &comparer.key;
    match next_create(&comparer, live.as_ref()).await {
        Ok(Move::Leave) => {
            cx.info(format_args!("{key} exists and matches the program, so it will be adopted as it is"))
        }
        Ok(next) => {
            let purges = matches!(next, Move::Supplant(_));
            let note = purges.then(|| {
                "a job of another type that is over has this ID, and will be purged with its history".to_owned()
            });
            let mut decision = comparer.decide(live.as_ref().filter(|live| !purges && !live.is_stopped()));
            let plan = comparer.apply_dry_run(&mut decision).await?;
            report::planned(&comparer, &decision, &plan, note.as_slice());
        }
        Err(error) if error.nomad().is_some() => return Err(error),
        // No error yet: with `deleteBeforeReplace`, this very run removes the job that is in the way.
        Err(taken) => cx.warn(taken.during(format_args!("create {key} unless this run deletes the old one first"))),
    }
    Ok(identity(&comparer))
}

async fn update(cx: &Context, inputs: &Job, stored: &Stored<Job>) -> Result<Object> {
    let (comparer, live) = match locate(cx, inputs, stored, None).await? {
        Sighting::InPlace(comparer, live) => (comparer, live),
        Sighting::Elsewhere(comparer) => return Ok(identity(&comparer)),
    };
    if Assessment::make(&comparer, stored, live.as_ref()).await?.course().is_change() {
        return Ok(identity(&comparer));
    }
    // Only the state changes, so whatever depends on an output must not show a change.
    let mut outputs = stored.outputs.clone();
    if let Some(live) = &live {
        outputs.update(live)?;
        outputs.read_allocations(cx, inputs).await?;
    }
    outputs.memo = None;
    Ok(schema::encode(&outputs))
}

/// What no other writer can change before the job is written. A value that turned out otherwise would break a saved plan.
fn identity(comparer: &Comparer<'_>) -> Object {
    let key = &comparer.key;
    let kind = comparer.wanted.program.job().shape().kind;
    schema::encode(&json!({ "name": key.id, "namespace": key.namespace, "region": key.region, "type": kind }))
}
