//! The plan for a job that is in the state.

use std::sync::Arc;

use super::{
    Action, Attempt, Cause, Comparison, DryRunOutcome, LastApplied, Live, Merger, Need, Note, Order, Parsed, Plan,
    Planner, Previous, Proof, Refusal, Source, Step, Write,
    identity::Location,
    rejection, relied_on,
    situation::{Presence, Rule, Situation},
};
use crate::{
    job::{
        diff::{Last, Origin},
        rollout::Verdict,
        state::LastRollout,
    },
    nomad::{DeploymentStatus, Job, JobKey, JobStub},
    outside::MayUndo,
};

/// A job that keeps its identity, with all that has been found out about it.
struct InPlace<'a> {
    last: &'a LastApplied,
    key: &'a JobKey,
    live: Option<&'a Arc<Job>>,
    merger: Merger,
    comparison: &'a Arc<Comparison>,
    situation: Situation,
}

impl Planner<'_> {
    pub(super) fn update(&self, last: &LastApplied) -> Result<Plan, Need> {
        if let Some(plan) = self.by_cache(last)? {
            return Ok(plan);
        }
        let parsed = self.parsed(Some(&last.key))?;
        let (key, note) = match self.locate(parsed, last)? {
            Location::Elsewhere(key) => return self.relocate(parsed, last, key),
            Location::Same => (last.key.clone(), None),
            Location::OtherRegion(key) => (key, None),
            Location::Stranded(key) => (key, last.key.region.clone().map(Note::RegionUnreachable)),
        };
        let plan = match self.live(&key)? {
            Some(live) if self.is_foreign(last, &key, live)? => self.foreign(parsed, &key, live)?,
            live => self.in_place(parsed, last, &key, live)?,
        };
        let is_region_stale = key != last.key && plan.causes.is_empty() && plan.live.is_some();
        Ok(if is_region_stale { plan.because(Cause::Region) } else { plan }.noting(note))
    }

    /// The plans that need no parse: the source is the last run's, and the job is as it was, or gone.
    fn by_cache(&self, last: &LastApplied) -> Result<Option<Plan>, Need> {
        let Source::AsLastRun(digest) = self.source else { return Ok(None) };
        let (cache, key) = (&last.state.cache, last.key.clone());
        let is_cached = cache.applies_to(digest, &self.policy.ignore_changes);
        if self.policy.step == Step::Refresh && matches!(self.observed.live.get(&key), Some(Live::Gone)) {
            // Nomad collects jobs that are over. To drop one from the state would make the next `up` run it again, or
            // forget that it failed.
            let may_be_one_shot = last.state.one_shot || (last.may_be_one_shot && !is_cached);
            if !may_be_one_shot && !last.seen.is_stopped && !last.state.is_unfinished() {
                return Ok(Some(Plan::new(key, Action::Forget)));
            }
        }
        // A step may have failed because Nomad ignored a field, and only the parsed job shows whether it still does.
        let must_look = last.state.is_unfinished() && self.policy.step != Step::Refresh;
        if !is_cached || must_look || self.has_rollout_to_await(last) || self.is_release_given_up(last, false)? {
            return Ok(None);
        }
        if matches!(self.observed.live.get(&key), Some(Live::NoRegion)) {
            return Ok(None);
        }
        let stub = self.stub(&key)?;
        let situation = self.situation(last, stub);
        if situation.rule() != Rule::UpToDate {
            return Ok(None);
        }
        let live = self.observed.live.get(&key).and_then(Live::job).cloned();
        let mut plan = Plan { live, order: Order::DeleteFirst, ..Plan::new(key, Action::Keep) };
        if let Some(stub) = stub {
            if !cache.is_at(stub) {
                let movement = if self.has_new_address(last) { None } else { self.movement(last)? };
                let Some(movement) = movement.filter(|it| it.changed.is_empty()) else { return Ok(None) };
                if self.live(&last.key)?.map_or(Ok(false), |live| self.is_restart_undone(last, &last.key, live))? {
                    return Ok(None);
                }
                let ignored =
                    relied_on(&self.policy.ignore_changes, movement.keeps_ignored || !cache.ignored.is_empty());
                plan.proof = Some(Proof { ignored, is_verbatim: cache.is_verbatim && !movement.keeps_values });
            }
            plan.notes = self.standing(last, stub, plan.live.as_deref())?;
        }
        Ok(Some(plan.noting(self.ignore_faults(None)).noting(self.never_ran_here(last, situation))))
    }

    /// The situation of a job whose content is as the cache has it.
    fn situation(&self, last: &LastApplied, live: Option<JobStub>) -> Situation {
        // A write that may have landed must not be followed by a rerun.
        let looks_for_work = self.policy.step != Step::Refresh && self.observed.attempt != Attempt::MayHaveLanded;
        Situation {
            presence: Presence::of(live, last.seen),
            is_one_shot: last.state.one_shot,
            program_changed: false,
            differs: false,
            wait_failed: looks_for_work && last.state.is_unfinished() && !self.policy.detach,
            rerun_if_dead: looks_for_work && self.policy.rerun_if_dead,
            ignores_modify_index: self.policy.rules.ignores_modify_index(),
        }
    }

    fn in_place(
        &self,
        parsed: &Arc<Parsed>,
        last: &LastApplied,
        key: &JobKey,
        live: Option<&Arc<Job>>,
    ) -> Result<Plan, Need> {
        let (mut merger, shape) = (self.merger(parsed, false), parsed.desired.job().shape());
        merger.rules.removed_meta = live.map(|live| last.removed_meta(live)).unwrap_or_default();
        merger.restart = self.restart(last, key, live.map(Arc::as_ref))?;
        let comparison = self.compare(&merger, live);
        let situation = Situation {
            is_one_shot: shape.is_one_shot(),
            program_changed: !comparison.decision.program_unchanged,
            differs: !comparison.decision.changes.is_empty(),
            ..self.situation(last, live.map(|live| live.as_ref().into()))
        };
        // A dry run can't make an unchanged program a changed one, so it has no say where differences don't count.
        if situation.heeds_differences() || !matches!(parsed.previous, Previous::Same) {
            self.dry_run(key, comparison, live)?;
        }
        let old_shape = match (live, parsed.last()) {
            (Some(live), _) => Some(live.shape()),
            (None, Last::Job(last)) => Some(last.job().shape()),
            (None, _) => None,
        };
        let keeps_shape = old_shape.is_none_or(|old| old == shape);
        let job = InPlace { last, key, live, merger, comparison, situation };

        let mut plan =
            if !keeps_shape && situation.heeds_differences() { self.change_type(&job)? } else { self.act(&job)? };
        if self.would_overwrite_foreign_job(&job, &plan)? {
            return Ok(Plan::new(key.clone(), Action::Refuse(Refusal::NotTheStoredJob)).because(Cause::Cluster));
        }
        // The old job must not make way for one that Nomad won't take.
        let is_rejected =
            matches!(comparison.dry_run, Some(DryRunOutcome::MissingParent(_) | DryRunOutcome::Rejected(_)));
        plan.order = if is_rejected { Order::CreateFirst } else { Order::DeleteFirst };
        plan.live = live.cloned();
        plan.proof = self.proof(comparison).filter(|_| keeps_shape);
        if self.policy.explains || !matches!(self.policy.may_undo, MayUndo::All) {
            self.explain(&job, &mut plan)?;
        }
        Ok(plan)
    }

    /// Nomad can't change a job's type, or whether it is periodic or parameterized.
    fn change_type(&self, job: &InPlace<'_>) -> Result<Plan, Need> {
        let plan = |action| Plan::new(job.key.clone(), action);
        let refuse = |refusal| plan(Action::Refuse(refusal)).because(Cause::Identity);
        let running = job.live.filter(|live| !live.is_over());
        if let Some(live) = running.filter(|_| self.policy.step != Step::Refresh)
            && !self.is_ours(job.last, job.key, live)?
        {
            return Ok(refuse(Refusal::ForeignOfOtherType));
        }
        Ok(match &job.comparison.dry_run {
            _ if self.policy.step == Step::Refresh => plan(Action::Replace).because(Cause::Drift),
            _ if !job.last.deregister_on_destroy => refuse(Refusal::MayNotStop),
            Some(DryRunOutcome::Rejected(error)) => refuse(Refusal::Rejected(error.clone())),
            Some(DryRunOutcome::MissingParent(error)) => {
                plan(Action::Replace).because(Cause::Edit).noting([Note::Rejected(error.clone())])
            }
            _ => plan(Action::Replace).because(Cause::Edit),
        }
        .noting([Note::ChangesType]))
    }

    fn act(&self, job: &InPlace<'_>) -> Result<Plan, Need> {
        let InPlace { last, key, live, situation, .. } = *job;
        let write = || Write { comparison: Arc::clone(job.comparison), merger: job.merger.clone(), yields: false };
        let register = || {
            let note = match situation.presence {
                Presence::Gone | Presence::GoneAfterStop => Some(Note::RegistersAgain),
                Presence::Stopped => Some(Note::Starts),
                Presence::Active | Presence::Dead => None,
            };
            (Action::Register(write()), note)
        };
        let (action, note) = match (situation.rule(), live) {
            (Rule::Register, _)
                if self.policy.step == Step::Refresh
                    && situation.presence == Presence::Gone
                    && !last.state.is_unfinished() =>
            {
                return Ok(Plan::new(key.clone(), Action::Forget));
            }
            (Rule::UpToDate, Some(live)) if self.is_release_given_up(last, situation.program_changed)? => {
                if !self.rollout(key, live)?.needs_restart() {
                    let plan = Plan { waits: true, ..Plan::new(key.clone(), Action::Keep) };
                    return Ok(plan.because(Cause::Rollout).noting([Note::ReleaseGivenUp, Note::AwaitsRollout]));
                }
                (Action::Restart(write()), Some(Note::RestartsRollout))
            }
            (Rule::UpToDate | Rule::StaysStopped | Rule::Tolerated, _) => return self.keep(job),
            (Rule::Retry, _) if self.is_outcome_unknown(job)? => (Action::Refuse(Refusal::OutcomeUnknown), None),
            (Rule::Register, _) | (_, None) => register(),
            (Rule::Rerun, _) if situation.presence == Presence::Stopped => {
                (Action::Restart(write()), Some(Note::Starts))
            }
            (Rule::Rerun, _) => (Action::Restart(write()), Some(Note::RunsAgain)),
            (Rule::Retry, Some(live)) => match situation.presence {
                _ if self.rollout(key, live)?.needs_restart() => {
                    (Action::Restart(write()), Some(Note::RestartsRollout))
                }
                Presence::Dead if situation.differs && situation.is_one_shot => {
                    (Action::Restart(write()), Some(Note::RunsAgain))
                }
                presence if situation.differs || presence == Presence::Stopped => register(),
                _ => return self.keep(job),
            },
        };
        let cause = match situation.rule() {
            _ if situation.program_changed => Cause::Edit,
            Rule::Retry | Rule::UpToDate => Cause::Rollout,
            _ => Cause::Drift,
        };
        let waits = !self.policy.detach && action.write().is_some();
        Ok(Plan { waits, ..Plan::new(key.clone(), action) }.because(cause).noting(note))
    }

    /// Failing to look is no verdict. A one-shot whose end nobody saw runs again only if Nomad still shows why it failed.
    fn is_outcome_unknown(&self, job: &InPlace<'_>) -> Result<bool, Need> {
        let Situation { presence, is_one_shot, program_changed, rerun_if_dead, differs, .. } = job.situation;
        if job.last.state.rollout != LastRollout::NotSeen || !is_one_shot || program_changed || rerun_if_dead {
            return Ok(false);
        }
        Ok(match (presence, job.live) {
            (Presence::Active, _) => false,
            (Presence::Dead, Some(live)) if !differs => {
                matches!(self.rollout(job.key, live)?, Verdict::Failed(failure) if failure.findings.causes.is_empty())
            }
            _ => true,
        })
    }

    /// Nothing is written, but there may be a rollout to wait for.
    fn keep(&self, job: &InPlace<'_>) -> Result<Plan, Need> {
        let InPlace { last, key, live, situation, .. } = *job;
        let mut plan = Plan::new(key.clone(), Action::Keep);
        if self.policy.step == Step::Refresh {
            let is_drift = situation.rule() == Rule::StaysStopped && !situation.ignores_modify_index;
            return Ok(if is_drift { plan.because(Cause::Drift) } else { plan });
        }
        let has_ended =
            situation.presence != Presence::Active && (situation.is_one_shot || situation.presence != Presence::Dead);
        plan.notes.extend((has_ended && *self.source == Source::WithStandIns).then_some(Note::MayRunAgain));
        let Some(live) = live.filter(|live| !self.policy.detach && !live.is_stopped()) else { return Ok(plan) };
        if self.has_rollout_to_await(last) || self.observed.attempt == Attempt::MayHaveLanded {
            plan.waits = true;
            return Ok(plan.because(Cause::Rollout).noting([Note::AwaitsRollout]));
        }
        // An update that is killed after its write leaves no trace in the state, and the next run must not take its
        // rollout for a success.
        if !situation.program_changed || situation.rule() != Rule::UpToDate || live.shape().is_parent() {
            return Ok(plan);
        }
        plan.waits = self.observed.was_rolling_out
            || match self.rollout(key, live)? {
                Verdict::Going(_) | Verdict::Failed(_) => true,
                // Canaries that await promotion are a success, but whatever promotes them needs the deployment's ID.
                Verdict::Healthy(health) | Verdict::Started(health) => health
                    .deployment
                    .as_ref()
                    .is_some_and(|it| it.status == DeploymentStatus::Running && it.id != last.deployment_id),
            };
        Ok(if plan.waits { plan.because(Cause::Rollout).noting([Note::NotHealthyYet]) } else { plan })
    }

    /// Whether `detach` is false, and no run has seen the job succeed.
    fn has_rollout_to_await(&self, last: &LastApplied) -> bool {
        let is_unproven = last.detach || last.state.is_unfinished() || self.policy.step == Step::Retry;
        is_unproven && !self.policy.detach && self.policy.step != Step::Refresh
    }

    /// State with no address can't show that the provider leads to another cluster. There, a running job is taken for
    /// someone else's if it neither descends from the stored one nor has the last run's values.
    fn would_overwrite_foreign_job(&self, job: &InPlace<'_>, plan: &Plan) -> Result<bool, Need> {
        let Some(live) = job.live.filter(|_| job.situation.presence == Presence::Active) else { return Ok(false) };
        Ok(plan.action.changes_job()
            && job.last.state.address.is_none()
            && self.policy.step != Step::Refresh
            && !self.policy.adopt_existing
            && job.comparison.decision.changes.iter().any(|change| change.origin == Origin::Outside)
            && !self.descends_from_stored(job.last, job.key, live)?)
    }

    /// Adds the changes, and the notes that no action needs.
    fn explain(&self, job: &InPlace<'_>, plan: &mut Plan) -> Result<(), Need> {
        let (decision, rule) = (&job.comparison.decision, job.situation.rule());
        let is_written = plan.action.changes_job();
        plan.notes.extend(self.ignore_faults(Some(job.merger.parsed.desired.job())));
        if is_written || job.live.is_some() {
            plan.notes.extend(decision.warnings.iter().cloned().map(Note::Ignore));
        }
        plan.notes.extend(self.never_ran_here(job.last, job.situation));
        if let Some(live) = job.live.filter(|_| plan.causes.is_empty()) {
            plan.notes.extend(self.standing(job.last, live.as_ref().into(), Some(live))?);
        }

        let may_be_reverted = rule == Rule::Retry || (job.situation.differs && (is_written || rule == Rule::Tolerated));
        let revert = match job.live {
            Some(live) if may_be_reverted => self.revert(job.last, job.key, live)?,
            _ => None,
        };
        if is_written {
            plan.changes = self.attributed_changes(job.last, &job.merger, decision, job.live, revert)?;
            plan.notes.extend(rejection(job.comparison));
            if let Some(live) = job.live.filter(|_| job.situation.program_changed) {
                plan.notes.extend(self.outdated_children(job.key, live)?);
            }
        }
        plan.notes.extend(match rule {
            Rule::StaysStopped => Some(Note::StaysStopped),
            Rule::Tolerated => revert.map(Note::StaysReverted),
            _ => revert.map(Note::Reverted),
        });
        if job.last.lacks_file_digests && job.situation.differs && matches!(rule, Rule::UpToDate | Rule::Tolerated) {
            plan.changes = self.attributed_changes(job.last, &job.merger, decision, job.live, None)?;
            plan.notes.push(Note::MayHideFileEdit);
        }
        Ok(())
    }

    fn ignore_faults(&self, job: Option<&Job>) -> Vec<Note> {
        let is_shown = self.policy.explains && self.policy.step != Step::Refresh;
        if is_shown { self.policy.rules.warnings(job).into_iter().map(Note::Ignore).collect() } else { Vec::new() }
    }

    fn never_ran_here(&self, last: &LastApplied, situation: Situation) -> Option<Note> {
        let is_gone = matches!(situation.presence, Presence::Gone | Presence::GoneAfterStop);
        (is_gone && situation.rule() == Rule::UpToDate && self.has_new_address(last)).then_some(Note::NeverRanHere)
    }
}
