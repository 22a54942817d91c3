//! Lets Nomad's plan correct the local comparison, where the plan can be trusted.
//!
//! A plan is blind to a job's spreads, update strategy and empty meta values, and to the order of its lists. Within a
//! group it notices every change, but often names no field, and it calls any group with a `scaling` block edited.

use serde_json::Value;

use super::change::Change;
use super::decide::{Basis, Decision};
use super::doubt::Doubt;
use super::place::{Hop, Place};
use super::reply::{DryRun, Node};
use crate::job::model::schema::{JOB, Kind, same_name};

impl Decision {
    /// Whether a plan could alter the changes, or say what they will do.
    pub fn needs_dry_run(&self) -> bool {
        !self.changes.is_empty() || self.basis.as_ref().is_none_or(|it| it.touched || !it.doubts.is_empty())
    }

    /// Whether the live job surely matches the program: nothing differs, and no doubt is left for want of a dry run.
    pub fn proves_match(&self) -> bool {
        self.changes.is_empty() && self.basis.is_some() && (self.is_confirmed || !self.needs_dry_run())
    }

    /// Corrects `changes` by the plan of `job`. A plan that was made against another live job says nothing about ours.
    pub fn apply_dry_run(&mut self, plan: &DryRun) {
        let (Some(basis), Some(job)) = (&self.basis, &plan.diff) else { return };
        if plan.job_modify_index != basis.index {
            return;
        }
        self.is_confirmed = true;
        self.changes.retain(|change| !dismisses(job, change));
        let confirmed = basis.doubts.iter().filter(|(doubt, change)| confirms(job, *doubt, change, &self.changes));
        self.changes.extend(confirmed.map(|(_, change)| change.clone()).collect::<Vec<_>>());
        if self.changes.is_empty() && basis.touched {
            self.changes = named_fields(job, basis);
            self.program_unchanged &= self.changes.is_empty();
        }
    }
}

fn dismisses(job: &Node, change: &Change) -> bool {
    let is_scalar = |value: &Option<Value>| value.as_ref().is_none_or(|value| !value.is_array() && !value.is_object());
    match (change.place.in_group(), change.place.0.as_slice()) {
        (Some((group, _)), _) => job.part(group).is_some_and(|group| !group.is_changed()),
        (None, [Hop::Field(field)]) if is_scalar(&change.old) && is_scalar(&change.new) => !names(job, field),
        _ => false,
    }
}

fn confirms(job: &Node, doubt: Doubt, change: &Change, certain: &[Change]) -> bool {
    let group = change.place.in_group().map(|(group, _)| group);
    let task = change.place.in_task().map(|(_, task, _)| task);
    let Some(owner) = group.into_iter().chain(task).try_fold(job, Node::part) else { return false };
    let field =
        change.place.0.iter().rev().find_map(|hop| if let Hop::Field(field) = hop { Some(field) } else { None });
    // A proxy may be edited in a field that plans never name. Then it is enough that nothing else accounts for it.
    let is_explained = || certain.iter().any(|other| other.place.in_group().map(|(group, _)| group) == group);
    field.is_some_and(|field| names(owner, field))
        || (doubt == Doubt::InjectedProxy && owner.is_changed() && !is_explained())
}

/// Whether a change to this field shows anywhere in a job, group or task, apart from its groups and tasks.
fn names(owner: &Node, field: &str) -> bool {
    owner.changed_members().any(|member| is_called(member, field) || names(member, field))
}

/// A plan calls each element of a list by the singular, and a map's entry `Env[key]`.
fn is_called(node: &Node, field: &str) -> bool {
    let name = node.name.split('[').next().unwrap_or_default();
    let singular = field.strip_suffix("ies").map(|stem| format!("{stem}y"));
    same_name(name, field) || singular.as_deref().or(field.strip_suffix('s')).is_some_and(|it| same_name(name, it))
}

/// The fields that a plan names, for an edit that the local comparison missed.
fn named_fields(job: &Node, basis: &Basis) -> Vec<Change> {
    let mut found = Vec::new();
    collect(job, JOB, &Place::default(), &mut found);
    found.retain(|change| !basis.ignored.cover(&change.place));
    found
}

fn collect(owner: &Node, kind: Kind, place: &Place, found: &mut Vec<Change>) {
    for member in owner.changed_members() {
        let known = kind.fields().iter().find(|(field, _)| is_called(member, field));
        let place = place.join(Hop::Field(known.map_or(member.name.as_str(), |(field, _)| field).to_owned()));
        match known.map(|(_, kind)| kind.required()) {
            Some(Kind::Address | Kind::Discarded) => {}
            Some(block @ Kind::Block(_)) => collect(member, block, &place, found),
            _ => found.extend(change(member, place)),
        }
    }
    // A sidecar with a random name comes and goes in every plan. Other groups and tasks can't do so unnoticed.
    let list = if place.0.is_empty() { "TaskGroups" } else { "Tasks" };
    for part in owner.parts.iter().filter(|part| part.verdict == "Edited") {
        let place = place.join(Hop::Field(list.to_owned())).join(Hop::Named(part.name.clone(), None));
        collect(part, kind.member(list).element(), &place, found);
    }
}

/// A plan doesn't say which element of a list changes, so the values say which of its fields do.
fn change(member: &Node, place: Place) -> Option<Change> {
    let mut fields = Vec::new();
    changed_fields(member, &mut fields);
    let side = |text: fn(&Node) -> &str| match fields.as_slice() {
        [only] if std::ptr::eq(*only, member) => Some(Value::from(text(only))),
        _ => Some(fields.iter().map(|field| (field.name.as_str(), text(field))).collect()),
    };
    let (old, new) = (side(|field| &field.old), side(|field| &field.new));
    (!fields.is_empty()).then(|| Change { old, new, ..Change::at(place) })
}

fn changed_fields<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    // A block of nothing but `false` says no more than no block.
    if node.old != node.new && ![&node.old, &node.new].iter().all(|text| matches!(text.as_str(), "" | "false")) {
        found.push(node);
    }
    // The check of a Connect-native service gets its task only when the job is stored, so every plan takes it away.
    let is_phantom = |member: &Node| node.name == "Check" && member.name == "TaskName" && member.new.is_empty();
    node.changed_members().filter(|member| !is_phantom(member)).for_each(|member| changed_fields(member, found));
}
