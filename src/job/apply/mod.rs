//! Carries a plan out: writes a job, starts it anew, waits for it and stops it. Nothing here chooses what to do.
//!
//! A function that takes a live [`Job`] wants one that was read from Nomad, as it takes the version and the indexes
//! from it.

mod diagnosis;
mod register;
mod restart;
mod stop;
mod wait;

use std::sync::Arc;

pub use diagnosis::Diagnosis;
pub use stop::{await_exit, purge, purge_lingering, stop};
pub use wait::{Options, Outcome, wait};

use self::register::{CasResult, Landed, Registrar};
use super::{
    observe::{Observer, Parse},
    plan::{Action, Attempt, Plan, Proof, Step, Write, Writes},
};
use crate::{
    error::{Error, Result},
    nomad::{self, Job},
};

/// A plan that has been carried out, up to its wait.
pub struct Applied {
    pub plan: Plan,
    /// The newest version. `None` is a job that is gone and may stay so.
    pub live: Option<Arc<Job>>,
    /// The version to wait for.
    pub version: Option<Arc<Job>>,
    /// Set if that version is known to match the program.
    pub proof: Option<Proof>,
    /// What Nomad said in reply to the register.
    pub nomad_warnings: String,
    /// The rest of a sentence about the job.
    pub warning: Option<String>,
}

/// An error, and whether the job has been written in spite of it.
pub struct Failed {
    pub error: Error,
    pub plan: Option<Box<Plan>>,
    pub writes: Writes,
}

/// Plans and writes, and plans again from a new read whenever another writer came first.
pub async fn apply<P: Parse>(observer: &mut Observer<'_, P>) -> Result<Applied, Failed> {
    let (nomad, options) = (observer.nomad, observer.options);
    let unwritten = |error: Error| Failed { error, plan: None, writes: Writes::None };
    for pause in nomad::pauses() {
        // What an earlier call has read is never good enough to write on.
        observer.read_again().await.map_err(unwritten)?;
        let plan = observer.plan().await.map_err(unwritten)?;
        let Some(write) = plan.action.write() else {
            return match leave(observer, &plan).await {
                Ok(live) => {
                    let (version, proof) = (live.clone(), plan.proof.clone());
                    Ok(Applied { plan, live, version, proof, nomad_warnings: String::new(), warning: None })
                }
                Err(error) => Err(Failed { error, plan: Some(Box::new(plan)), writes: Writes::None }),
            };
        };
        let submission = observer.decide(|planner| planner.submission(&plan)).await.map_err(unwritten)?;
        let mut registrar = Registrar::new(nomad, &plan.key, options, &write.merger, submission);
        let written = carry_out(&mut registrar, &plan, write, observer.policy.step).await;
        let Registrar { writes, nomad_warnings, warning, .. } = registrar;
        observer.observed.attempt = match written {
            Ok(CasResult::Landed(Landed { version, live, is_as_sent })) => {
                let ignored = &observer.policy.ignore_changes;
                let proof = if is_as_sent {
                    Some(Proof::of(&write.comparison.decision, ignored))
                } else {
                    let decision = write.merger.merge(Some(&version));
                    decision.changes.is_empty().then(|| Proof::of(&decision, ignored))
                };
                return Ok(Applied { plan, live: Some(live), version: Some(version), proof, nomad_warnings, warning });
            }
            Ok(CasResult::Unsure) => Attempt::MayHaveLanded,
            Ok(CasResult::Lost) if observer.observed.attempt == Attempt::MayHaveLanded => Attempt::MayHaveLanded,
            Ok(CasResult::Lost) => Attempt::Lost,
            Err(error) => return Err(Failed { error, plan: Some(Box::new(plan)), writes }),
        };
        drop(plan);
        nomad.pause(pause).await.map_err(|error| unwritten(error.into()))?;
    }
    Err(unwritten(
        Error::new("other writers kept changing it, every time before our write went through")
            .hint("pause whatever else writes this job, and run again"),
    ))
}

/// Carries out an action that writes nothing, and returns the live job.
async fn leave<P: Parse>(observer: &mut Observer<'_, P>, plan: &Plan) -> Result<Option<Arc<Job>>> {
    match &plan.action {
        Action::Refuse(refusal) => Err(refusal.to_error(&plan.key)),
        Action::Replace => Err(Error::new(
            "the job has a new ID, namespace, region or type, which takes a replacement, and that was not known when \
             the run was planned",
        )
        .hint("nothing was written; run `pulumi up` again")),
        _ => observer.live(&plan.key).await,
    }
}

async fn carry_out(registrar: &mut Registrar<'_>, plan: &Plan, write: &Write, step: Step) -> Result<CasResult<Landed>> {
    match (&plan.action, plan.live.as_deref()) {
        (Action::Restart(_), Some(live)) => registrar.restart(live, write).await,
        (Action::PurgeAndRegister(_), Some(live)) => registrar.purge_and_register(live, write).await,
        (_, live) => {
            if live.is_none() && step == Step::Recreate {
                stop::outlast_predecessor(registrar.nomad, &plan.key, &write.job().shape().kind).await?;
            }
            registrar.write(write.job(), live, write.yields).await
        }
    }
}
