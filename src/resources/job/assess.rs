//! Works out what a run should do about a job that is in the state. Diff, the preview and Update all start here, so
//! they can't disagree.

use super::{
    Job,
    compare::{Comparer, Plan},
    source::{Previous, Wanted, named_region},
    stored::StoredJob,
};
use crate::{
    error::Result,
    job::diff::{Course, Decision, Last, Presence, Situation},
    nomad::{self, JobKey},
    provider::{Context, Stored},
};

pub enum Sighting<'a> {
    /// The program's job is another one: it has a new ID, namespace or region.
    Elsewhere(Comparer<'a>),
    InPlace(Comparer<'a>, Option<nomad::Job>),
}

/// Finds out where the program's job belongs, and reads the live job unless the caller has `seen` it already.
pub async fn locate<'a>(
    cx: &'a Context,
    inputs: &'a Job,
    stored: &Stored<Job>,
    seen: Option<Option<nomad::Job>>,
) -> Result<Sighting<'a>> {
    let (old, last) = (stored.key(), stored.last_run());
    let read = async {
        match seen {
            Some(live) => Ok(live),
            None => cx.nomad.job(&old).await,
        }
    };
    let is_edited = !inputs.has_source_of(last) || !inputs.has_source_of(&stored.declared);
    let (wanted, previous, live) =
        tokio::join!(Wanted::load(cx, inputs, is_edited), Previous::load(cx, inputs, last), read);
    let (mut wanted, previous) = (wanted?, previous?);
    if stored.memo().failed {
        wanted.program = wanted.program.with_settled(Previous::load(cx, inputs, &stored.declared).await?.declared());
    }
    let mut comparer =
        Comparer { cx, inputs, key: wanted.key(cx), wanted, previous, rules: inputs.rules(&cx.ignore_changes) };

    if matches!(live, Err(nomad::Error::NoRegion(_))) && comparer.key.region != old.region {
        return stranded(comparer, &old).await;
    }
    if comparer.key.region.is_none() {
        comparer.key.region = unnamed_region(&comparer, &old).await?;
    }
    let is_in_place = comparer.key == JobKey { region: old.region.or(comparer.key.region.clone()), ..old };
    Ok(if is_in_place { Sighting::InPlace(comparer, live?) } else { Sighting::Elsewhere(comparer) })
}

/// The old job's region is down, or the provider has been pointed at a cluster that has no such region.
async fn stranded<'a>(comparer: Comparer<'a>, old: &JobKey) -> Result<Sighting<'a>> {
    let Comparer { cx, key, .. } = &comparer;
    let is_moved_by_program = cx.nomad.region().is_none() && key.region.is_some();
    if is_moved_by_program || (&key.namespace, &key.id) != (&old.namespace, &old.id) {
        return Ok(Sighting::Elsewhere(comparer));
    }
    let live = cx.nomad.job(key).await?;
    cx.warn_once(format_args!(
        "this cluster has no path to region `{}`, so the jobs that were there are managed in the provider's region from \
         now on\n\nhint: if that region is only down, its jobs will go on running unmanaged; stop them by hand",
        old.region.as_deref().unwrap_or_default()
    ));
    Ok(Sighting::InPlace(comparer, live))
}

/// A job that never named a region stays where it is, whichever agent we talk to. One that stops naming it goes to the
/// agent's.
async fn unnamed_region(comparer: &Comparer<'_>, old: &JobKey) -> Result<Option<String>> {
    match comparer.previous.last(&comparer.wanted) {
        Last::Job(last) if named_region(last).is_some() => Ok(Some(comparer.cx.nomad.home_region().await?)),
        _ => Ok(old.region.clone()),
    }
}

pub struct Assessment {
    pub decision: Decision,
    pub plan: Plan,
    pub situation: Situation,
    /// Nomad can't turn the job that it has into the program's: the type differs, or one is periodic or parameterized.
    pub is_reshaped: bool,
}

impl Assessment {
    pub async fn make(comparer: &Comparer<'_>, stored: &Stored<Job>, live: Option<&nomad::Job>) -> Result<Self> {
        Self::make_again(comparer, stored, live, false).await
    }

    /// Once a write `was_beaten`, its changes have been refereed. Another plan would only give the other writer time.
    pub async fn make_again(
        comparer: &Comparer<'_>,
        stored: &Stored<Job>,
        live: Option<&nomad::Job>,
        was_beaten: bool,
    ) -> Result<Self> {
        let shape = comparer.wanted.program.job().shape();
        let mut decision = comparer.decide(live);
        let situation_after = |decision: &Decision| Situation {
            is_one_shot: shape.is_one_shot(),
            program_changed: !decision.program_unchanged,
            differs: !decision.changes.is_empty(),
            ignores_modify_index: comparer.rules.ignores_modify_index(),
            ..situation(comparer.cx, comparer.inputs, stored, live.map(Into::into))
        };

        // A plan can only take differences away from a program that is as it was, so it has no say in these courses.
        let first = situation_after(&decision);
        let is_moot =
            matches!(comparer.previous, Previous::Same) && !Situation { differs: true, ..first }.course().is_change();
        let plan = if is_moot || (was_beaten && first.differs) {
            Plan::None
        } else {
            comparer.apply_dry_run(&mut decision).await?
        };

        let situation = situation_after(&decision);
        let was = match (live, comparer.previous.last(&comparer.wanted)) {
            (Some(live), _) => Some(live.shape()),
            (None, Last::Job(last)) => Some(last.job().shape()),
            (None, _) => None,
        };
        let is_reshaped =
            was.is_some_and(|was| was != shape) && Situation { differs: true, ..situation }.course().is_change();
        Ok(Self { decision, plan, situation, is_reshaped })
    }

    pub fn course(&self) -> Course {
        self.situation.course()
    }
}

/// The situation of a job whose content is as the memo has it. A refresh looks for drift, and not for work to do.
pub fn situation(cx: &Context, inputs: &Job, stored: &Stored<Job>, live: Option<nomad::JobStub>) -> Situation {
    let memo = stored.memo();
    Situation {
        presence: match live {
            Some(live) if live.is_stopped => Presence::Stopped,
            Some(live) if live.is_dead => Presence::Dead,
            Some(_) => Presence::Active,
            None if stored.outputs.stop => Presence::GoneAfterStop,
            None => Presence::Gone,
        },
        is_one_shot: memo.one_shot,
        program_changed: false,
        differs: false,
        wait_failed: memo.failed && !inputs.detach && !cx.is_refresh,
        rerun_if_dead: inputs.rerun_if_dead && !cx.is_refresh,
        ignores_modify_index: false,
    }
}
