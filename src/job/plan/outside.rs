//! What has changed in a job outside Pulumi, when that was, and whether a step may undo it.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde_json::json;

use super::{Action, Attempt, LastApplied, Live, Merger, Need, Note, Plan, Planner, Policy, Refusal, Source, Step};
use crate::{
    job::{
        diff::{Change, Decision, Fingerprint, Movement, Origin, Since},
        rollout::{AutoRevert, auto_revert},
        state::digest,
    },
    nomad::{Job, JobKey, JobStub},
    outside::{MayUndo, Outside},
    property::{Path, show::some_of},
    units::ago,
};

impl Planner<'_> {
    /// What a saved plan is held against. It asks for no more than the plan of a Diff does. A job with a fingerprint is
    /// parsed only if it was edited, since the caller may not know all that the program ignores.
    pub fn changed_outside(&self, last: &LastApplied) -> Result<Outside, Need> {
        let (key, cache) = (&last.key, &last.state.cache);
        let is_unedited = matches!(self.source, Source::AsLastRun(_));
        if is_unedited && self.policy.rules.ignores_modify_index() {
            return Ok(Outside::default());
        }
        let is_cached = is_unedited && last.is_cache_current;
        if !is_cached && *self.source != Source::Unknown {
            self.parsed(Some(key))?;
        }
        let stub = if is_cached { self.stub(key)? } else { self.live(key)?.map(|live| live.as_ref().into()) };
        let mut fields = match stub {
            // Nomad collects a job that is over.
            None if last.state.one_shot || last.seen.is_stopped => Vec::new(),
            None => return Ok(Outside::gone()),
            Some(stub) if last.is_cache_current && cache.is_at(stub) => Vec::new(),
            Some(_) => match self.movement(last)? {
                // An edit may take over a meta key or a count that the last run has left to others.
                Some(it) if *self.source == Source::Edited => {
                    [it.changed, self.differing(key, Change::is_shared)?].concat()
                }
                Some(movement) => movement.changed,
                None => self.differing(key, |_| true)?,
            },
        };
        if self.is_release_given_up(last, false)? {
            fields.push((Path(vec!["deploymentStatus".into()]), String::new()));
        }
        let name = |path: Path| if path.0.is_empty() { "the job".to_owned() } else { path.to_string() };
        let fields = fields.into_iter().map(|(path, value)| (name(path), value)).collect();
        Ok(Outside { fields, is_secret: last.state.had_secret })
    }

    /// The differences that may be from outside, each with a digest of the live value. Without the last run's job, any may.
    fn differing(&self, key: &JobKey, is_wanted: fn(&Change) -> bool) -> Result<Vec<(Path, String)>, Need> {
        let parsed = self.parsed(Some(key))?;
        let changes = self.merger(parsed, false).merge(self.live(key)?.map(Arc::as_ref)).changes;
        let outside = changes
            .into_iter()
            .filter(|it| is_wanted(it) && (!parsed.knows_last_run() || it.origin == Origin::Outside));
        Ok(outside.map(|change| (change.path, digest(&json!(change.old), ""))).collect())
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

    /// Nomad's own revert is no drift in this sense: the program must be able to try a release again. A forced
    /// replacement leaves drift as it is.
    pub(super) fn unless_undoing(&self, last: &LastApplied, plan: Plan) -> Result<Plan, Need> {
        let Policy { may_undo, step, trigger, rules, .. } = self.policy;
        let is_exempt = matches!(may_undo, MayUndo::All) || trigger.is_forced() || rules.ignores_modify_index();
        let may_have_landed = self.observed.attempt == Attempt::MayHaveLanded;
        if is_exempt || may_have_landed || *step == Step::Refresh || !plan.action.changes_job() {
            return Ok(plan);
        }
        let is_blind = self.observed.parsed.as_ref().is_some_and(|it| !it.knows_last_run()) && !last.has_fingerprint();
        let undone = match plan.notes.iter().any(|note| matches!(note, Note::RegistersAgain)) {
            true if last.state.one_shot || last.state.is_unfinished() => String::new(),
            true => some_of(Outside::gone().names()),
            // The plan of a move lists no changes, and the old job's go with it.
            _ if *step == Step::Deploy && (is_blind || !last.is_at(&plan.key)) => some_of(
                Some(self.changed_outside(last)?).filter(|it| *it != Outside::gone()).unwrap_or_default().names(),
            ),
            _ => some_of(plan.changes.iter().filter(|it| it.origin == Origin::Outside).map(|it| &it.path)),
        };
        let why = if undone.is_empty() { None } else { may_undo.judge(|| self.changed_outside(last))? };
        let Some(why) = why else { return Ok(plan) };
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
        let knows_last_run = merger.parsed.knows_last_run();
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
