//! Create and Update: carry the plan out, and put the job into the state whatever came of its rollout.

use super::{
    Job,
    planning::{self, Handover, JobObserver},
    record::Record,
    report, secrets,
    stored::StoredJob,
};
use crate::{
    error::{Error, Result},
    job::{
        apply::{self, Applied, Failed, Outcome},
        diff::{nomad_warnings, restart_token},
        model::Dropped,
        plan::{Action, Note, Plan, Write},
        state::LastRollout,
    },
    nomad::{self, DeploymentStatus, JobKey},
    provider::{Context, Stored, Written, operations::RolloutWait},
};

pub async fn run(cx: &Context, inputs: &Job, stored: Option<&Stored<Job>>) -> Result<Written<Job>> {
    let mut handover = Handover::take(cx);
    let mut observer = handover.observer(cx, inputs, stored, false);
    planning::spare_drift(&mut observer).await?;
    let applied = apply::apply(&mut observer).await;
    let record = |plan: &Plan| {
        let mut record = Record::new(&observer, &plan.key, stored.filter(|_| plan.is_stored_job));
        record.state.borrowed = plan.is_borrowed;
        plan.action.write().iter().for_each(|write| record.state.add_removed(write.comparison.decision.removed_meta()));
        if let Some(job) = plan.action.write().map(Write::job).or(plan.live.as_deref()) {
            record.state.restart_token = restart_token(job).map(str::to_owned);
        }
        record
    };
    let (record, result, key) = match applied {
        Ok(applied) => {
            let (mut record, key) = (record(&applied.plan), applied.plan.key.clone());
            if stored.is_none() {
                note_create(&observer, &applied.plan);
            }
            let result = conclude(&observer, &mut record, applied).await;
            (record, result, key)
        }
        Err(Failed { error, plan: Some(plan), writes }) if plan.is_stored_after(writes, stored.is_some()) => {
            let mut record = record(&plan);
            plan.action.write().iter().for_each(|write| record.written_unseen(write.job()));
            record.state.rollout = LastRollout::NotSeen;
            (record, Err(error), plan.key)
        }
        Err(Failed { error, plan, .. }) => {
            return Err(match (stored, plan) {
                (Some(stored), _) => error.during(format_args!("update {}", stored.key())),
                (None, Some(plan)) => error.during(format_args!("create {}", plan.key)),
                (None, None) => error,
            });
        }
    };
    secrets::announce(cx, &key);
    let state = record.finish(inputs.clone());
    Ok(match result {
        Ok(()) => Written::State(state),
        Err(error) => Written::Failed(state, report::concealed(cx, error).during(format_args!("deploy {key}"))),
    })
}

/// No Diff has printed the plan of a Create, and a run with no preview must tell of a restart or a borrowed job too.
fn note_create(observer: &JobObserver<'_>, plan: &Plan) {
    let cx = observer.inputs.cx;
    if observer.policy.trigger.is_forced() {
        return report::print(cx, plan, &[]);
    }
    let borrows = plan.notes.iter().filter(|note| matches!(note, Note::Borrows));
    borrows.for_each(|note| drop(report::say(cx, &plan.key, note)));
    cx.record(|record| record.has_adopted = observer.last.is_none() && matches!(plan.action, Action::Adopt));
}

async fn conclude(observer: &JobObserver<'_>, record: &mut Record<'_>, applied: Applied) -> Result<()> {
    let Applied { plan, live, version, proof, nomad_warnings: warnings, warning } = applied;
    let (cx, parsed, key) = (observer.inputs.cx, observer.observed.parsed.as_deref(), &plan.key);
    // Before an update, Diff has shown the same warnings from its dry run.
    if plan.action.write().is_some_and(|write| write.merger.is_first_run) {
        nomad_warnings(&warnings, secrets::has_any(cx)).iter().for_each(|text| cx.warn(format_args!("{key}: {text}")));
        parsed.inspect(|parsed| report::driver_config(cx, key, parsed.desired.job()));
    }
    warning.iter().for_each(|warning| cx.warn(format_args!("{key} {warning}")));

    if let Some((live, version)) = live.zip(version) {
        record.state.rollout = LastRollout::NotSeen;
        if let Some(proof) = proof {
            record.prove(&version, parsed, proof);
        }
        record.read(&live).await?;
        if let Some(Dropped { field, release }) = parsed.and_then(|it| it.desired.job().dropped_from(&version)) {
            return Err(nomad::Error::TooOld { release: release.into(), sign: format!("has ignored `{field}`") }.into());
        }
        if plan.waits {
            wait(cx, key, &version, record).await?;
        } else if plan.outdates_deployment() {
            (record.outputs.deployment_id, record.outputs.deployment_status) = Default::default();
        }
    }
    record.state.rollout = LastRollout::Succeeded;
    Ok(())
}

async fn wait(cx: &Context, key: &JobKey, version: &nomad::Job, record: &mut Record<'_>) -> Result<()> {
    let outcome = RolloutWait::new(cx, key, secrets::has_any(cx)).until_verdict(version).await;
    let is_verdict = !matches!(outcome, Outcome::NotSeen(_));
    if matches!(outcome, Outcome::Failed(_)) {
        record.state.rollout = LastRollout::Failed;
    }
    let verdict = outcome.into_result();
    let deployment = verdict.as_ref().map_or_else(|failure| &failure.findings.deployment, |health| &health.deployment);
    (record.outputs.deployment_id, record.outputs.deployment_status) =
        deployment.clone().map(|deployment| (deployment.id, deployment.status.to_string())).unwrap_or_default();
    let left_canaries = deployment.as_ref().is_some_and(|it| it.status == DeploymentStatus::Running);
    record.state.canaries_at = (left_canaries && !version.is_stable()).then(|| version.modify_index());
    // The status and the allocations have moved on. The outputs from before the wait will do if this fails.
    if is_verdict && let Ok(Some(live)) = cx.nomad.brief().job(key).await {
        let _ = record.read(&live).await;
    }
    let health = verdict.map_err(|failure| Error::new(format_args!("it {failure}")))?;
    health.note.iter().for_each(|note| cx.info(format_args!("{key}: {note}")));
    Ok(())
}
