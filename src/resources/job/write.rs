//! Create and Update: observe, choose, write, and observe again if another writer came first.

use super::{
    Job,
    assess::{Assessment, Sighting, locate},
    compare::Comparer,
    conclude::{Outcome, conclude},
    register::{CasResult, outrun},
    source,
    stored::{StoredJob, identity},
};
use crate::{
    error::{Error, Result},
    job::{
        apply,
        diff::{Course, Situation},
    },
    nomad,
    provider::{Context, Identity, Resource, Scope, Stored, Written},
};

/// What to do with the live job as it has just been observed.
pub enum Move {
    Leave,
    Register(nomad::Job),
    /// Make a job that is over run again.
    Restart(nomad::Job),
    /// Purge a job that is over and of another type, then register.
    Supplant(nomad::Job),
}

pub async fn create(cx: &Context, inputs: &Job) -> Result<Written<Job>> {
    let comparer = Comparer::first(cx, inputs).await.inspect_err(|_| cx.declare(unparsed_identity(cx, inputs)))?;
    claim(&comparer).await
}

/// As much as the text says of a job that Nomad has not parsed. It may be in any region.
fn unparsed_identity(cx: &Context, inputs: &Job) -> Identity {
    let jobspec = inputs.read_jobspec(cx).ok();
    let named = jobspec.as_ref().and_then(|jobspec| jobspec.id().zip(jobspec.namespace()));
    let (name, namespace) = named.map_or((Identity::UNKNOWN, None), |(id, namespace)| (id, Some(namespace.into())));
    Identity { noun: Job::NOUN.into(), name: name.into(), namespace, scope: Scope::Federation }
}

pub async fn update(cx: &Context, inputs: &Job, stored: &Stored<Job>) -> Result<Written<Job>> {
    let old = stored.key();
    let described = |error: Error| error.during(format_args!("update {old}"));
    match locate(cx, inputs, stored, None).await.map_err(described)? {
        Sighting::InPlace(comparer, live) => {
            let outcome = converge(&comparer, Some(stored), live).await.map_err(described)?;
            Ok(conclude(&comparer, Some(stored), outcome).await)
        }
        Sighting::Elsewhere(comparer) if inputs.leaves_behind(&old, &comparer.key) => {
            claim(&Comparer { previous: source::Previous::None, ..comparer }).await
        }
        Sighting::Elsewhere(_) => Err(described(needs_replacement("ID, namespace or region"))),
    }
}

/// Writes a job that the state doesn't have yet.
async fn claim(comparer: &Comparer<'_>) -> Result<Written<Job>> {
    comparer.cx.declare(identity(comparer.key.clone()));
    let attempt = async { converge(comparer, None, comparer.cx.nomad.job(&comparer.key).await?).await };
    let outcome = attempt.await.map_err(|error| error.during(format_args!("create {}", comparer.key)))?;
    Ok(conclude(comparer, None, outcome).await)
}

async fn converge(
    comparer: &Comparer<'_>,
    stored: Option<&Stored<Job>>,
    mut live: Option<nomad::Job>,
) -> Result<Outcome> {
    let (nomad, key) = (&comparer.cx.nomad, &comparer.key);
    let (mut may_have_written, mut was_beaten) = (false, false);
    let mut may_follow_a_purge = comparer.cx.is_replacement;
    for pause in nomad::pauses() {
        let next = match stored {
            Some(stored) => next_update(comparer, stored, live.as_ref(), may_have_written, was_beaten).await?,
            None => next_create(comparer, live.as_ref()).await?,
        };
        match (next, live) {
            (Move::Leave, Some(live)) if may_have_written => return Ok(Outcome::Wrote(live)),
            (Move::Leave, live) => return Ok(Outcome::Left(live)),
            (Move::Restart(job), Some(live)) => {
                if let Some(restarted) = comparer.restart(&live, &job).await? {
                    return Ok(Outcome::Wrote(restarted));
                }
            }
            (Move::Supplant(_), Some(_)) => {
                apply::stop(nomad, key, true).await?;
                may_follow_a_purge = true;
            }
            (Move::Register(job) | Move::Restart(job) | Move::Supplant(job), read) => {
                if read.is_none() && may_follow_a_purge {
                    apply::outlast_predecessor(nomad, key, &job.shape().kind).await?;
                }
                match comparer.register(&job, read.as_ref().map_or(0, nomad::Job::modify_index)).await? {
                    CasResult::Landed(index) => return Ok(Outcome::Registered { job, read, index }),
                    CasResult::Unsure => may_have_written = true,
                    CasResult::Beaten => {
                        was_beaten = true;
                        nomad.pause(pause).await?;
                    }
                }
            }
        }
        live = nomad.job(key).await?;
    }
    Err(outrun())
}

/// Create takes nothing over. It adopts a job that is the program's already, which is also how a killed run recovers.
pub async fn next_create(comparer: &Comparer<'_>, live: Option<&nomad::Job>) -> Result<Move> {
    let fresh = comparer.decide(None).job;
    let Some(live) = live else { return Ok(Move::Register(fresh)) };
    let (shape, is_same_shape) = (live.shape(), live.shape() == fresh.shape());
    if !live.is_stopped() && is_same_shape && comparer.matches(live).await? {
        return Ok(Move::Leave);
    }
    let is_over = live.is_stopped() || (shape.is_one_shot() && live.is_dead());
    match (is_over, is_same_shape) {
        (true, false) => Ok(Move::Supplant(fresh)),
        (true, true) if shape.is_one_shot() => Ok(Move::Restart(fresh)),
        (true, true) => Ok(Move::Register(fresh)),
        (false, true) if comparer.cx.options.adopt_existing == Some(true) => {
            Ok(Move::Register(comparer.decide(Some(live)).job))
        }
        (false, _) => Err(taken(comparer)),
    }
}

async fn next_update(
    comparer: &Comparer<'_>,
    stored: &Stored<Job>,
    live: Option<&nomad::Job>,
    may_have_written: bool,
    was_beaten: bool,
) -> Result<Move> {
    let Assessment { decision, mut situation, is_reshaped, .. } =
        Assessment::make_again(comparer, stored, live, was_beaten).await?;
    if is_reshaped && live.is_some() {
        return Err(needs_replacement("type"));
    }
    if may_have_written {
        situation = Situation { rerun_if_dead: false, wait_failed: false, ..situation };
    }
    let may_have_succeeded = stored.memo().cut_short && situation.is_one_shot;
    Ok(match (situation.course(), live) {
        (Course::Retry, None) if may_have_succeeded && !situation.program_changed && !situation.rerun_if_dead => {
            return Err(Error::new("the last run stopped waiting for it, and Nomad no longer knows how it ended")
                .hint("set `rerunIfDead` to run it again, or `detach: true` to accept that it has run"));
        }
        (Course::Keep | Course::KeepStopped | Course::Tolerate, _) => Move::Leave,
        (Course::Register, _) | (_, None) => Move::Register(decision.job),
        (Course::Rerun, _) => Move::Restart(decision.job),
        (Course::Retry, Some(live)) => match apply::look(&comparer.cx.nomad, live, true).await? {
            verdict if verdict.needs_restart() => Move::Restart(decision.job),
            _ if situation.differs && live.is_dead() && live.shape().is_one_shot() => Move::Restart(decision.job),
            _ if situation.differs || live.is_stopped() => Move::Register(decision.job),
            _ => Move::Leave,
        },
    })
}

fn taken(comparer: &Comparer<'_>) -> Error {
    let key = &comparer.key;
    Error::new("a job with that ID is running already, and it differs from the program's").hint(format_args!(
        "to manage that job, import it as `{}@{}`. If this resource was renamed, give it an alias. If it is being \
         replaced, set `deleteBeforeReplace`. To overwrite the job, set the provider's `adoptExisting` \
         (PULUMI_NOMAD_ADOPT_EXISTING=true)",
        key.id, key.namespace
    ))
}

fn needs_replacement(what: &str) -> Error {
    Error::new(format_args!(
        "the job has a new {what}, which takes a replacement, and that was not known when the run was planned"
    ))
    .hint("nothing was written; run `pulumi up` again")
}
