//! Finds the writes that got past Nomad's index check.
//!
//! Nomad 1.x checks `EnforceIndex` on a snapshot and writes afterwards, and a scale works the same way. So two writers
//! who read one version can both succeed, and the later one undoes the earlier. Only the version history shows it.

use serde_json::Value;

use super::compare::{alike, diff, differing_keys};
use super::desired::{DesiredJob, as_job, likeness, stored_form};
use super::doubt::doubt;
use super::place::Patterns;
use crate::job::model::schema::{JOB, Kind, Match};
use crate::job::model::tree::Tree;
use crate::nomad::Job;

/// How many versions back a writer's snapshot may lie. It bounds the work, during which yet more writers can come.
const MOST_STALE: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Race {
    /// The newest version holds everyone's work.
    Settled,
    /// Some write was undone, ours or another's.
    ///
    /// Decide again with `from` as the live job. If that decision [would alter](super::Decision::would_alter)
    /// `current`, register it against the index of `current`, and check again with `current` as what was read.
    MergeAgain {
        /// What the job would be if the writers had taken turns. It carries the index and version of `current`.
        from: Job,
        /// The newest version.
        current: Job,
    },
}

/// Judges a write, given the job that it was merged from, the `JobModifyIndex` of the reply, and the `Versions` of
/// `/v1/job/:id/versions`.
pub fn check_race(read: Option<&Job>, reply_index: u64, versions: &[Job]) -> Race {
    let since = read.map_or(0, Job::modify_index);
    let mut written: Vec<&Job> = versions.iter().filter(|version| version.modify_index() > since).collect();
    written.sort_by_key(|version| version.modify_index());
    let (Some(oldest), Some(&current)) = (written.first(), written.last()) else { return Race::Settled };
    let from = match written.iter().position(|version| version.modify_index() == reply_index) {
        Some(_) if written.len() == 1 => return Race::Settled,
        Some(ours) => in_turns(read, &written, ours),
        // Nomad keeps six versions, and ours has already gone.
        None if reply_index < oldest.modify_index() && oldest.version() > read.map_or(0, |read| read.version() + 1) => {
            return Race::MergeAgain { from: current.clone(), current: current.clone() };
        }
        // Our register changed nothing, so it undid nothing.
        None => return Race::Settled,
    };
    if alike(&from, &stored_form(current), JOB) {
        return Race::Settled;
    }
    let mut from = as_job(from);
    from.0.extend(
        current.0.iter().filter(|(name, _)| JOB.member(name) == Kind::Discarded).map(|(k, v)| (k.clone(), v.clone())),
    );
    Race::MergeAgain { from, current: current.clone() }
}

/// The version that got under the ID between our read and our write, unless it was a stop. Two creators can both pass
/// Nomad's check, and only the later one can see the other in the history.
pub fn first_claim<'a>(read: Option<&Job>, reply_index: u64, versions: &'a [Job]) -> Option<&'a Job> {
    let since = read.map_or(0, Job::modify_index);
    let is_between = |version: &&Job| since < version.modify_index() && version.modify_index() < reply_index;
    let has_ours = versions.iter().any(|version| version.modify_index() == reply_index);
    let rivals = versions.iter().filter(is_between).filter(|version| has_ours && !version.is_stopped());
    rivals.min_by_key(|version| version.modify_index())
}

/// The version after `index` that holds `job`, for a register whose reply was lost.
pub fn find_written<'a>(job: &Job, index: u64, versions: &'a [Job]) -> Option<&'a Job> {
    let written = DesiredJob::from_json(job.clone());
    let holds_it = |version: &&Job| {
        let form = written.form(Some(&likeness(version)));
        diff(&stored_form(version), &form, &Patterns::default()).iter().all(|it| doubt(it, job, &form).is_some())
    };
    versions.iter().filter(|version| version.modify_index() > index).filter(holds_it).min_by_key(|it| it.modify_index())
}

/// Our version, with what each of the other writers meant to change.
fn in_turns(read: Option<&Job>, written: &[&Job], ours: usize) -> Value {
    let mut earlier: Vec<Value> = read.map(stored_form).into_iter().collect();
    let mut job = written.get(ours).map(|ours| stored_form(ours)).unwrap_or_default();
    for (position, version) in written.iter().map(|version| stored_form(version)).enumerate() {
        if position != ours {
            // Nomad doesn't record which version a writer had read. It is the most similar one, or else the latest.
            let distance = |base: &&Value| diff(base, &version, &Patterns::default()).len();
            match earlier.iter().rev().take(MOST_STALE).min_by_key(distance) {
                Some(base) => replay(base, &version, &mut job, JOB),
                None => job = version.clone(),
            }
        }
        earlier.push(version);
    }
    job
}

/// Does to `target` what turned `before` into `after`.
fn replay(before: &Value, after: &Value, target: &mut Value, kind: Kind) {
    if alike(before, after, kind) {
        return;
    }
    let has_members = matches!(kind, Kind::Map(_)) || [before, after, target].iter().all(|value| value.is_object());
    match (before, after, &mut *target) {
        _ if has_members => {
            for name in differing_keys(before, after) {
                match (before.get(name), after.get(name)) {
                    (Some(before), Some(after)) => replay(before, after, target.slot(name), kind.member(name)),
                    (_, Some(added)) => target.set(name, added.clone()),
                    (_, None) => drop(target.unset(name)),
                }
            }
        }
        (Value::Array(before), Value::Array(after), Value::Array(items))
            if matches!(kind, Kind::List(_, Match::Name)) =>
        {
            replay_by_name(before, after, items, kind.element());
        }
        _ => *target = after.clone(),
    }
}

fn replay_by_name(before: &[Value], after: &[Value], items: &mut Vec<Value>, kind: Kind) {
    let find = |list: &[Value], like: &Value| list.iter().position(|item| item.at("Name") == like.at("Name"));
    items.retain(|item| find(after, item).is_some() || find(before, item).is_none());
    for new in after {
        let old = find(before, new).and_then(|position| before.get(position));
        match (old, find(items, new).and_then(|position| items.get_mut(position))) {
            (Some(old), Some(item)) => replay(old, new, item, kind),
            (None, Some(item)) => item.clone_from(new),
            (None, None) => items.push(new.clone()),
            (Some(_), None) => {}
        }
    }
}
