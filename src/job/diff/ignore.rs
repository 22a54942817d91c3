//! A resource's `ignoreChanges`, read as paths into the job.

use serde_json::Value;

use super::compare::alike;
use super::place::{Hop, Patterns, Place};
use super::suggest::{self, INPUTS};
use super::warning::Warning;
use crate::job::model::schema::{JOB, Kind, same_name};
use crate::job::model::tree::Tree;
use crate::job::state::RemovedMeta;
use crate::nomad::Job;
use crate::property::{Ignored, Path, Step, root_key};

/// Outputs that there is nothing to ignore about, besides the fields that the server sets.
const INERT: [&str; 5] = ["allocationIds", "deploymentId", "deploymentStatus", "stop", "type"];

#[derive(Clone, Debug, Default)]
pub struct IgnoreRules {
    paths: Vec<Path>,
    malformed: Vec<Warning>,
    modify_index: bool,
    preserve_counts: bool,
    preserve_resources: bool,
    /// Meta keys that are the program's to remove, although it no longer declares them.
    pub removed_meta: Vec<RemovedMeta>,
}

impl IgnoreRules {
    /// From the list as the engine sends it, which may hold any text at all.
    pub fn new(list: &[impl AsRef<str>]) -> Self {
        let ignored = Ignored::new(list);
        let mut rules = Self { modify_index: ignored.covers_drift(), ..Self::default() };
        ignored.paths.into_iter().filter(|path| !Ignored::means_drift(path)).for_each(|path| rules.add(path));
        let warn = |(text, error): (String, _)| Warning::Malformed { nearest: suggest::mend(&text), text, error };
        rules.malformed = ignored.malformed.into_iter().map(warn).collect();
        rules
    }

    /// Adds the `preserveCounts` input, which ignores every group's count.
    #[must_use]
    pub fn preserving_counts(self, preserve_counts: bool) -> Self {
        Self { preserve_counts, ..self }
    }

    /// Adds the `preserveResources` input, which ignores every task's `resources`.
    #[must_use]
    pub fn preserving_resources(self, preserve_resources: bool) -> Self {
        Self { preserve_resources, ..self }
    }

    /// Whether changes made outside Pulumi are no drift.
    pub fn ignores_modify_index(&self) -> bool {
        self.modify_index
    }

    /// The entries that ignore nothing. The program's job, if at hand, vouches for the fields of a newer Nomad and
    /// shows up misspelled names of groups and tasks.
    pub fn warnings(&self, job: Option<&Job>) -> Vec<Warning> {
        let job = job.filter(|_| !self.paths.is_empty()).map(|job| Value::Object(job.0.clone())).unwrap_or_default();
        let unknown = self.paths.iter().filter_map(|path| {
            let nearest = suggest::nearest(path, &job);
            (nearest.as_ref() != Some(path)).then(|| Warning::Unknown { path: path.clone(), nearest })
        });
        self.malformed.iter().cloned().chain(unknown).collect()
    }

    fn add(&mut self, mut path: Path) {
        // `constraints[*]` is all of `constraints`, their order included.
        while path.0.len() > 1 && path.0.last() == Some(&Step::Any) {
            path.0.pop();
        }
        if !root_key(&path).is_some_and(is_no_content) {
            self.paths.push(path);
        }
    }

    /// Whether a path covers the count of this group, which it names or matches with `*`.
    pub fn ignores_count_of(&self, group: &str) -> bool {
        let hops = [Hop::Field("TaskGroups".into()), Hop::Named(group.into(), None), Hop::Field("Count".into())];
        Patterns(self.entries()).cover(&Place(hops.into()))
    }

    /// Whether no path can reach a group's `scaling` block.
    pub fn spares_scaling(&self) -> bool {
        let differs = |step: &Step, field| matches!(step, Step::Key(name) if !same_name(name, field));
        self.paths.iter().all(|path| match path.0.as_slice() {
            [first, ..] if differs(first, "TaskGroups") => true,
            [_, _, third, ..] => differs(third, "Scaling"),
            _ => false,
        })
    }

    /// The paths into the job, as they were given.
    pub(super) fn entries(&self) -> Vec<Path> {
        let counts = self.preserve_counts.then(|| Path(vec!["taskGroups".into(), Step::Any, "count".into()]));
        let resources = || Path(vec!["taskGroups".into(), Step::Any, "tasks".into(), Step::Any, "resources".into()]);
        self.paths.iter().cloned().chain(counts).chain(self.preserve_resources.then(resources)).collect()
    }

    /// All that is ignored in one job, given with its defaults filled in.
    pub(super) fn patterns(&self, job: impl FnOnce() -> Value) -> Patterns {
        let mut patterns = Patterns(self.entries());
        if !self.paths.is_empty() {
            cover_copies(&mut patterns, &job());
        }
        patterns
    }
}

fn is_no_content(name: &str) -> bool {
    INPUTS.iter().chain(&INERT).any(|known| same_name(known, name))
        || matches!(JOB.field(name), Some((_, Kind::Address | Kind::Discarded)))
}

/// Nomad copies some blocks into the level below. To ignore `update.canary` is to ignore the groups' copies of it too.
fn cover_copies(patterns: &mut Patterns, job: &Value) {
    let job = Node { place: Place::default(), value: job, kind: JOB };
    for group in job.elements("TaskGroups") {
        for (of_job, of_group) in [("Update", "Update"), ("Migrate", "Migrate"), ("Reschedule", "ReschedulePolicy")] {
            cover_copy(patterns, &job.field(of_job), &group.field(of_group));
        }
        let mut services = group.elements("Services");
        for task in group.elements("Tasks") {
            cover_copy(patterns, &group.field("RestartPolicy"), &task.field("RestartPolicy"));
            services.extend(task.elements("Services"));
        }
        for service in services {
            for check in service.elements("Checks") {
                cover_copy(patterns, &service.field("CheckRestart"), &check.field("CheckRestart"));
            }
        }
    }
}

/// A copy that the program gives a value of its own is no copy.
fn cover_copy(patterns: &mut Patterns, original: &Node, copy: &Node) {
    for (name, kind) in original.kind.fields() {
        let (original, copy) = (original.field(name), copy.field(name));
        if patterns.cover(&original.place) && (original.value.is_null() || alike(original.value, copy.value, *kind)) {
            patterns.0.push(copy.place.path());
        }
    }
}

struct Node<'a> {
    place: Place,
    value: &'a Value,
    kind: Kind,
}

impl Node<'_> {
    fn field(&self, name: &str) -> Self {
        Self {
            place: self.place.join(Hop::Field(name.to_owned())),
            value: self.value.at(name),
            kind: self.kind.member(name),
        }
    }

    fn elements(&self, name: &str) -> Vec<Self> {
        let list = self.field(name);
        let element = |(position, value)| Self {
            place: list.place.join(Hop::to_element(list.kind, value, position)),
            value,
            kind: list.kind.element(),
        };
        self.value.items(name).iter().enumerate().map(element).collect()
    }
}
