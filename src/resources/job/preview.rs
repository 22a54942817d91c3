//! The preview of Create and Update: the refusal, if there will be one, and the outputs that can be foretold.

use serde_json::json;

use super::{
    Job, Outputs, partial,
    planning::{self, Handover},
    report, secrets,
    stored::StoredJob,
};
use crate::{
    error::Result,
    job::plan::{Action, Outline, Refusal, Source},
    nomad::{self, JobKey},
    property::Object,
    provider::{Context, DeclaredJob, Previewed, Stored},
    schema,
};

pub async fn run(cx: &Context, inputs: &Job, stored: Option<&Stored<Job>>) -> Result<Object> {
    let mut handover = Handover::take(cx);
    let mut observer = handover.observer(cx, inputs, stored, true);
    if observer.source == Source::Unknown {
        stored.iter().for_each(|stored| announce(cx, &stored.key(), None));
        partial::warn_of_driver_config(cx).await;
        let outline = partial::with_stand_ins(cx, inputs, None).and_then(|(known, _)| known.outline(cx).ok());
        let Outline { id, namespace } = outline.unwrap_or_default();
        return Ok(schema::encode(&json!({ "name": id, "namespace": namespace })));
    }
    // Diff has printed the plan of an update.
    observer.policy.explains = stored.is_none();
    let plan = planning::plan_or_compare_inputs(&mut observer).await?;
    let key = &plan.key;
    announce(cx, key, observer.observed.parsed.as_ref().map(|parsed| parsed.desired.job()));
    // The Create of a replacement that deletes first is left undecided, and has no write to judge.
    if let (Action::Undecided, Some(parsed)) = (&plan.action, &observer.observed.parsed) {
        report::driver_config(cx, key, parsed.desired.job());
    }
    match (&plan.action, stored) {
        // No error yet: a replacement that the engine doesn't tell of may remove the job that is in the way.
        (Action::Refuse(refusal @ Refusal::Taken), None)
            if observer.last.is_none() || observer.policy.trigger.is_forced() =>
        {
            cx.warn(
                refusal.to_error(key).during(format_args!("create {key} unless this run deletes the old one first")),
            );
        }
        (Action::Refuse(refusal), _) => return Err(refusal.to_error(key).during(format_args!("deploy {key}"))),
        (_, None) => report::print(cx, &plan, &[]),
        // Only the state changes, so whatever depends on an output must not show a change.
        (Action::Keep, Some(stored)) if !plan.waits && !plan.outdates_deployment() => {
            let mut outputs = stored.outputs.clone();
            let read = async {
                let Some(live) = observer.live(key).await? else { return Ok(()) };
                outputs.update(key, &live)?;
                outputs.read_allocations(cx, inputs).await
            };
            match read.await {
                Err(error) if error.nomad().is_some() => report::unchecked(cx, &error),
                read => {
                    read?;
                    outputs.memo = None;
                    let mut foretold = schema::encode(&outputs);
                    foretold.retain(|name, _| !stored.state().had_secret || !Outputs::CONTENT.contains(&name.as_str()));
                    return Ok(foretold);
                }
            }
        }
        (_, Some(_)) => {}
    }
    // What no other writer can change before the job is written. Any other value could break a saved plan.
    let foretold = match observer.observed.parsed.as_ref().filter(|_| observer.observed.offline.is_none()) {
        Some(parsed) => {
            let kind = parsed.desired.job().shape().kind;
            json!({ "name": key.id, "namespace": key.namespace, "region": key.region, "type": kind })
        }
        None => {
            let outline = inputs.outline(cx)?;
            json!({ "name": outline.id, "namespace": outline.namespace })
        }
    };
    Ok(schema::encode(&foretold))
}

/// Tells the dispatches of this run what the job will be.
fn announce(cx: &Context, key: &JobKey, job: Option<&nomad::Job>) {
    let block =
        |job: &nomad::Job| job.0.get("ParameterizedJob").map(|block| ("ParameterizedJob".into(), block.clone()));
    let previewed =
        Some(job.map_or(Previewed::Unknown, |job| Previewed::Known(nomad::Job(block(job).into_iter().collect()))));
    cx.record(|record| {
        record.job = Some(DeclaredJob { key: key.clone(), has_secret: secrets::has_any(cx), previewed })
    });
}
