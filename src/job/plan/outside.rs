//! What has changed in a job outside Pulumi, when that was, and whether a step may undo it.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde_json::json;

use super::{
    Action, Attempt, Cause, LastApplied, Live, Merger, Need, Note, Plan, Planner, Previous, Refusal, Source, Step,
};
use crate::{
    job::{
        diff::{Change, Decision, Fingerprint, Movement, Origin, Since},
        rollout::{AutoRevert, auto_revert},
        state::digest,
    },
    nomad::{Job, JobKey, JobStub},
    outside::Outside,
    property::{Path, show::some_of},
    units::ago,
};

impl Planner<'_> {
    /// What a saved plan is held against. It asks for no more than the plan of a Diff does, and where the state has a
    /// fingerprint for no parse, since the caller may not know all that the program ignores.
    pub fn changed_outside(&self, last: &LastApplied) -> Result<Outside, Need> {
        let (key, cache) = (&last.key, &last.state.cache);
        let is_unedited = matches!(self.source, Source::AsLastRun(_));
        if is_unedited && self.policy.rules.ignores_modify_index() {
            return Ok(Outside::default());
        }
        let has_fingerprint = last.is_cache_current && cache.fingerprint.is_some();
        let is_cached = is_unedited && last.is_cache_current;
        if !is_cached && !has_fingerprint {
            self.parsed(Some(key))?;
        }
        let stub = if is_cached { self.stub(key)? } else { self.live(key)?.map(|live| live.as_ref().into()) };
        let fields = match stub {
            // Nomad collects a job that is over.
            None if last.state.one_shot || last.seen.is_stopped => Vec::new(),
            None => return Ok(Outside::gone()),
            Some(stub) if (has_fingerprint || is_cached) && cache.is_at(stub) => Vec::new(),
            Some(_) if let Some(movement) = self.movement(last)? => movement.changed,
            Some(_) => {
                let parsed = self.parsed(Some(key))?;
                let changes = &self.compare(&self.merger(parsed, false), self.live(key)?).decision.changes;
                // If the last run's files have changed, any difference may be from outside.
                let is_blind = matches!(parsed.previous, Previous::Summary(_));
                let outside = changes.iter().filter(|change| is_blind || change.origin == Origin::Outside);
                outside.map(|change| (change.path.clone(), digest(&json!(change.old), ""))).collect()
            }
        };
        let name = |path: Path| if path.0.is_empty() { "the job".to_owned() } else { path.to_string() };
        let fields = fields.into_iter().map(|(path, value)| (name(path), value)).collect();
        Ok(Outside { fields, is_secret: last.state.had_secret })
    }

    /// `None` for a job that is gone.
    pub(super) fn stub(&self, key: &JobKey) -> Result<Option<JobStub>, Need> {
        match (self.observed.live.get(key), self.observed.stub) {
            (Some(live), _) => Ok(live.job().map(|job| job.as_ref().into())),
            (None, Some(stub)) => Ok(Some(stub)),
            (None, None) => Err(Need::Stub(key.clone())),
        }
    }

    /// How the live job differs from the version that last matched. `None` if the state can't tell, or the job is gone.
    pub(super) fn movement(&self, last: &LastApplied) -> Result<Option<Movement>, Need> {
        let (key, state) = (&last.key, &last.state);
        let fingerprint = state.cache.fingerprint.as_deref().filter(|_| last.is_cache_current);
        let Some(fingerprint) = fingerprint.and_then(Fingerprint::parse) else { return Ok(None) };
        let live = self.observed.live.get(key).ok_or_else(|| Need::Moved(key.clone(), state.cache.index))?;
        // A key that the program has removed may have come back with a revert.
        let is_stamp = |key: &str| !state.is_unfinished() && state.removed_meta.iter().all(|(path, _)| path != key);
        Ok(Live::job(live).map(|live| fingerprint.compare(live, &self.policy.rules, is_stamp)))
    }

    /// Nomad's own revert is no drift in this sense: the program must be able to try a release again. A
    /// forced replacement leaves drift as it is.
    pub(super) fn unless_undoing(&self, last: &LastApplied, plan: Plan) -> Result<Plan, Need> {
        let is_exempt = self.policy.step == Step::Refresh || self.observed.attempt == Attempt::MayHaveLanded;
        if is_exempt
            || self.policy.trigger.is_forced()
            || !plan.action.changes_job()
            || self.policy.rules.ignores_modify_index()
        {
            return Ok(plan);
        }
        let was_running = !last.state.one_shot && !last.state.is_unfinished();
        let undone = match plan.notes.iter().any(|note| matches!(note, Note::RegistersAgain)) {
            true if was_running => some_of(Outside::gone().names()),
            _ => some_of(plan.changes.iter().filter(|it| it.origin == Origin::Outside).map(|it| &it.path)),
        };
        let why = if undone.is_empty() { None } else { self.policy.may_undo.judge(|| self.changed_outside(last))? };
        let Some(why) = why else { return Ok(plan) };
        // The engine may delete the old job before it creates the new one, so Diff has to refuse that.
        let plan = if matches!(plan.action, Action::Replace) { plan.because(Cause::Identity) } else { plan };
        Ok(Plan { action: Action::Refuse(Refusal::Undoes(why, undone)), waits: false, notes: Vec::new(), ..plan })
    }

    /// Whether Nomad has rolled our version back.
    pub(super) fn revert(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<Option<AutoRevert>, Need> {
        let written = Some(last.state.cache.index).filter(|index| *index != 0);
        if written == Some(live.modify_index()) {
            return Ok(None);
        }
        let deployments = self.observed.deployments.as_ref().ok_or_else(|| Need::Deployments(key.clone()))?;
        Ok(auto_revert(live, deployments, written))
    }

    /// The changes, with who has made them and when, and without values that may be an old secret.
    pub(super) fn attributed_changes(
        &self,
        last: &LastApplied,
        merger: &Merger,
        decision: &Decision,
        live: Option<&Arc<Job>>,
        revert: Option<AutoRevert>,
    ) -> Result<Vec<Change>, Need> {
        let mut changes = decision.changes.clone();
        let Some(live) = live else { return Ok(changes) };
        let knows_last_run =
            !matches!(merger.parsed.previous, Previous::Summary(_) | Previous::Imported(_) | Previous::None);
        if !knows_last_run && let Some(Movement { changed, .. }) = self.movement(last)? {
            let has_moved = |change: &&mut Change| changed.iter().any(|(path, _)| path.overlaps(&change.path));
            changes.iter_mut().filter(has_moved).for_each(|change| change.origin = Origin::Outside);
        }
        let values_in = |version: &Job| -> BTreeMap<_, _> {
            let found = if version.version() == live.version() {
                decision.changes.clone()
            } else {
                merger.merge(Some(version)).changes
            };
            found.into_iter().map(|change| (change.path, change.old)).collect()
        };
        let is_in = |values: &BTreeMap<_, _>, it: &Change| {
            it.origin == Origin::Outside && values.get(&it.path) == Some(&it.old)
        };

        if let Some(restored) = revert.map(|revert| revert.failed_version.saturating_add(1)) {
            let version = match live.version() == restored {
                true => Some(live.as_ref()),
                false => self.history(&last.key)?.iter().find(|version| version.version() == restored),
            };
            let by_revert = version.map(values_in).unwrap_or_default();
            changes.iter_mut().filter(|it| is_in(&by_revert, it)).for_each(|change| change.origin = Origin::Revert);
        }

        // From the live version back, for as long as each has the value.
        let mut undated: Vec<&mut Change> = changes.iter_mut().filter(|it| it.origin == Origin::Outside).collect();
        if self.policy.explains && !undated.is_empty() {
            let mut history =
                Vec::from_iter(self.history(&last.key)?.iter().filter(|it| it.version() <= live.version()));
            history.sort_by_key(|version| version.version());
            while let Some(version) = history.pop().filter(|_| !undated.is_empty()) {
                let values = values_in(version);
                undated.retain(|change| is_in(&values, change));
                let time = Timestamp::from_nanosecond(version.number("SubmitTime").into()).unwrap_or(self.policy.now);
                let (version, age) = (version.version(), ago(time, self.policy.now));
                let since = Since { version, or_earlier: history.is_empty() && version > 0, age };
                undated.iter_mut().for_each(|change| change.since = Some(since.clone()));
            }
        }

        if last.state.had_secret {
            // Only a value that the last run's job has too is known to be no secret. A block that goes away takes
            // along whatever others have put into it.
            for change in &mut changes {
                let is_scalar = change.old.as_ref().is_none_or(|old| !old.is_object() && !old.is_array());
                change.is_secret |= !(knows_last_run && change.origin == Origin::Program && is_scalar);
            }
        }
        Ok(changes)
    }
}
