//! Which fields of the live job an update would change, and the job that it would write.

use std::sync::Arc;

use serde_json::Value;

use super::change::{Change, Origin};
use super::compare::{Difference, Nature, alike, diff};
use super::desired::{Declared, DesiredJob, Last, compact_form, likeness};
use super::doubt::{Doubt, doubt};
use super::graft::graft;
use super::ignore::IgnoreRules;
use super::ownership::{Keep, Merged, Ownership, undo_stopped_scaling};
use super::place::{Patterns, Places};
use super::warning::Warning;
use crate::job::state::{RemovedMeta, digest};
use crate::nomad::Job;

#[derive(Clone, Debug)]
pub struct Decision {
    /// What to register: the program's job, with the live values of the fields that it doesn't own.
    pub job: Arc<Job>,
    /// How that would change the live job. Empty if there is no live job. ID, namespace and region are not compared.
    pub changes: Vec<Change>,
    /// Whether the program's job is the same as in the last run, outside ignored paths and random values.
    /// Where that job is not at hand, the live job stands in for it.
    pub program_unchanged: bool,
    /// What the ignore rules hold back in this run. [`IgnoreRules::warnings`] has their faults.
    pub warnings: Vec<Warning>,
    /// Whether `job` has a live value only because an ignore path covers it.
    pub keeps_ignored: bool,
    /// Whether `job` has any live value in place of the program's, other than a count.
    pub keeps_values: bool,
    /// Whether a dry run has checked the changes.
    pub(super) is_confirmed: bool,
    /// `None` if there is no live job.
    pub(super) basis: Option<Basis>,
}

/// What a dry run needs to know of how a decision came about.
#[derive(Clone, Debug)]
pub(super) struct Basis {
    /// The `JobModifyIndex` of the live job.
    pub index: u64,
    /// What it takes to make the normal form of the job to write again. That is too large to keep for a rare race.
    program: DesiredJob,
    like: Value,
    /// Changes that count only if Nomad's plan confirms them.
    pub doubts: Vec<(Doubt, Change)>,
    /// Whether the program's job differs in any way from the last run's, even one that the normal form hides.
    pub touched: bool,
    pub ignored: Patterns,
}

/// Decides what to write, and what that changes.
pub fn decide(program: &DesiredJob, last: Last<'_>, live: Option<&Job>, rules: &IgnoreRules) -> Decision {
    // Where either run's job has no order of its own, a difference in order is no edit.
    let like = live.or(last.program().map(DesiredJob::job)).filter(|_| program.is_unordered);
    let arranged = like.map(|like| program.arranged_like(like));
    let program = arranged.as_ref().unwrap_or(program);
    let arranged_last = last.program().and_then(|last| match live {
        _ if program.is_unordered => Some(last.arranged_like(program.job())),
        live => last.is_unordered.then(|| last.arranged_like(live.unwrap_or(program.job()))),
    });
    let last = arranged_last.as_ref().map_or(last, Last::Job);
    match live {
        Some(live) => update(program, last, live, rules),
        None => create(program, last, rules),
    }
}

impl Decision {
    /// The meta keys that a write of the job takes away.
    pub fn removed_meta(&self) -> Vec<RemovedMeta> {
        let removals = self.changes.iter().filter(|change| change.new.is_none());
        removals.filter_map(|it| Some((it.place.meta_key()?, Some(digest(it.old.as_ref()?, ""))))).collect()
    }

    /// Whether registering the job would alter `current` in any field, owned or not.
    /// After a lost race, this tells whether there is anything to put back.
    pub fn would_alter(&self, current: &Job) -> bool {
        let Some(Basis { program, like, .. }) = &self.basis else { return true };
        let form = &program.form_of(Value::Object(self.job.0.clone()), Some(like));
        let differences = diff(&compact_form(current), form, &Patterns::default());
        differences.iter().any(|found| doubt(found, &self.job, form).is_none())
    }
}

fn create(program: &DesiredJob, last: Last<'_>, rules: &IgnoreRules) -> Decision {
    let canonical = [Some(program), last.program()].into_iter().flatten().find(|program| program.canonical);
    let like = canonical.map(|program| likeness(program.job()));
    let mut warnings = Vec::new();
    if !matches!(last, Last::None) && !rules.entries().is_empty() {
        warnings.push(Warning::FallsBack(rules.entries()));
    }
    let is_unedited = || Run::new(program, last, like.as_ref(), rules).is_unedited() == Some(true);
    let program_unchanged = last.program().is_some() && is_unedited();
    Decision {
        job: Arc::clone(&program.job),
        changes: Vec::new(),
        program_unchanged,
        warnings,
        keeps_ignored: false,
        keeps_values: false,
        is_confirmed: false,
        basis: None,
    }
}

fn update(program: &DesiredJob, last: Last<'_>, live_job: &Job, rules: &IgnoreRules) -> Decision {
    let like = likeness(live_job);
    let run = Run::new(program, last, Some(&like), rules);
    let mut live = compact_form(live_job);
    undo_stopped_scaling(&mut live, &run.wanted);

    let draws = if run.is_unedited() == Some(true) { Keep::All } else { Keep::OtherDraws };
    let removed = &rules.removed_meta;
    let owner = Ownership { program, wanted: &run.wanted, last: &run.declared, removed, ignored: &run.ignored, draws };
    let mut merged = owner.merge(&live, &like);
    let (mut changes, mut doubts) = run.changes(&merged);
    let program_unchanged = run.is_unedited().unwrap_or_else(|| changes.iter().all(Change::is_stop));
    // Fresh random values go out with a change, and are never the only one.
    if !program_unchanged && !changes.is_empty() && !program.draws.is_empty() {
        merged = Ownership { draws: Keep::None, ..owner }.merge(&live, &like);
        (changes, doubts) = run.changes(&merged);
    }

    let mut warnings = run.ignored_edits(&merged);
    if !changes.is_empty() {
        let moved = merged.differences.iter().filter(|found| found.ignored && found.place.count_of().is_some());
        warnings.extend(moved.map(|found| Warning::CountOutOfBounds(found.place.path())));
    }
    let touched = match last {
        Last::Job(last) => last.job() != program.job(),
        Last::Declared(_) => true,
        Last::None => false,
    };
    let index = live_job.modify_index();
    let keeps_ignored = merged.kept.iter().chain(&merged.differences).any(|found| found.ignored);
    let Merged { job, kept, .. } = merged;
    let basis = Some(Basis { index, program: program.clone(), like, doubts, touched, ignored: run.ignored });
    Decision {
        job,
        changes,
        program_unchanged,
        warnings,
        keeps_ignored,
        keeps_values: kept.iter().any(|kept| kept.place.count_of().is_none()),
        is_confirmed: false,
        basis,
    }
}

/// The program's job, held against the last run's.
struct Run<'a> {
    program: &'a DesiredJob,
    /// The program's job in normal form.
    wanted: Value,
    ignored: Patterns,
    /// What the last run declared.
    declared: Declared,
    /// What has been edited since, if that run's job is at hand.
    edits: Option<Vec<Difference>>,
    edited: Places,
}

impl<'a> Run<'a> {
    fn new(program: &'a DesiredJob, last: Last<'_>, like: Option<&Value>, rules: &IgnoreRules) -> Self {
        let ignored = rules.patterns(|| program.with_defaults(program.tree(), like));
        let wanted = program.form(like);
        let mut run =
            Self { program, wanted, ignored, declared: Declared::default(), edits: None, edited: Places::default() };
        (run.declared, run.edits) = match last {
            Last::Job(last) if std::ptr::eq(last, program) => (Declared::of(&run.wanted), Some(Vec::new())),
            Last::Job(last) => {
                let form = last.form(like);
                (Declared::of(&form), Some(run.edits_since(&form)))
            }
            Last::Declared(declared) => (declared.clone(), None),
            Last::None => (Declared::default(), None),
        };
        run.edited = Places::of(run.edits.iter().flatten().map(|edit| &edit.place));
        run
    }

    fn edits_since(&self, last: &Value) -> Vec<Difference> {
        if self.program.draws.is_empty() {
            return diff(last, &self.wanted, &self.ignored);
        }
        let mut redrawn = diff(last, &self.wanted, &Patterns::default());
        redrawn.retain(|difference| self.is_redrawn(difference));
        let mut with_last_draws = self.wanted.clone();
        graft(&mut with_last_draws, &self.wanted, &redrawn);
        diff(last, &with_last_draws, &self.ignored)
    }

    /// `None` if the last run's job is not at hand.
    fn is_unedited(&self) -> Option<bool> {
        self.edits.as_ref().map(|edits| edits.iter().all(|edit| edit.ignored))
    }

    fn is_redrawn(&self, difference: &Difference) -> bool {
        self.program.draws.iter().any(|draw| draw.explains(difference))
    }

    fn edits_at(&self, difference: &Difference) -> impl Iterator<Item = &Difference> {
        self.edited.overlapping(&difference.place).filter_map(|position| self.edits.as_ref()?.get(position))
    }

    /// The changes that are certain, and those that are in doubt.
    fn changes(&self, merged: &Merged) -> (Vec<Change>, Vec<(Doubt, Change)>) {
        let (mut changes, mut doubts) = (Vec::new(), Vec::new());
        for difference in merged.differences.iter().filter(|difference| !difference.ignored) {
            let origin = if self.is_from_outside(difference) { Origin::Outside } else { Origin::Program };
            let change = Change::new(difference.clone(), origin);
            match doubt(difference, &merged.job, &merged.form) {
                Some(doubt) if self.edits_at(difference).next().is_none() => doubts.push((doubt, change)),
                _ => changes.push(change),
            }
        }
        (changes, doubts)
    }

    /// Whether something other than the program's edit has made the live value differ.
    fn is_from_outside(&self, difference: &Difference) -> bool {
        let accounts_for_it = |edit: &Difference| {
            let is_same_place = edit.place.0.len() == difference.place.0.len();
            match (&edit.old, &difference.old, &difference.new) {
                // What goes away takes along whatever others have added to it.
                (Some(_), Some(Value::Object(_)), None | Some(Value::Null)) => is_same_place,
                _ if difference.nature == Nature::Order => edit.nature == Nature::Order,
                (was, is, _) => {
                    let [was, is] = [was, is].map(|value| value.as_ref().unwrap_or(&Value::Null));
                    is_same_place && (alike(was, is, difference.kind) || self.is_other_draw(edit, difference))
                }
            }
        };
        self.edits.is_some() && !self.is_redrawn(difference) && !self.edits_at(difference).any(accounts_for_it)
    }

    /// The last run's parse and the live job hold different draws, so they can't be compared.
    fn is_other_draw(&self, edit: &Difference, difference: &Difference) -> bool {
        self.program.draws.iter().any(|draw| draw.is_at(edit) && draw.is_at(difference))
    }

    /// Edits that will not be deployed. One that only catches up with the live job is no loss.
    fn ignored_edits(&self, merged: &Merged) -> Vec<Warning> {
        let kept = Places::of(merged.kept.iter().map(|kept| &kept.place));
        (self.edits.iter().flatten())
            .filter(|edit| edit.ignored && edit.place.count_of().is_none_or(|group| self.program.states_count(group)))
            .filter(|edit| kept.overlapping(&edit.place).next().is_some())
            .map(|edit| Warning::EditIgnored(edit.place.path()))
            .collect()
    }
}
