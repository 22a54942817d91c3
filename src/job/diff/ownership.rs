//! The fields that a program leaves to others, whose live values an update keeps.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::compare::{Difference, diff};
use super::desired::{Declared, DesiredJob, as_job};
use super::doubt::is_inside_injected_proxy;
use super::graft::graft;
use super::place::Patterns;
use crate::job::model::normal::is_stray_proxy;
use crate::job::model::tree::Tree;
use crate::job::state::{RemovedMeta, digest};
use crate::nomad::Job;

/// In API JSON a grafted value can alter the defaults of others: a job's reach its groups, and a group's its tasks.
const PASSES: usize = 3;

pub struct Ownership<'a> {
    pub program: &'a DesiredJob,
    /// The program's job in normal form.
    pub wanted: &'a Value,
    pub last: &'a Declared,
    pub removed: &'a [RemovedMeta],
    pub ignored: &'a Patterns,
    pub draws: Keep,
}

/// Which live values stay where the program has a random one. They stay until the program's job changes otherwise.
#[derive(Clone, Copy)]
pub enum Keep {
    /// Other draws, and anything at all where the program fixes no part of the value.
    All,
    OtherDraws,
    None,
}

/// The program's job with the live values of the fields that it doesn't own. A large job takes megabytes, so it is
/// copied only if there is such a value.
pub struct Merged<'a> {
    pub job: Arc<Job>,
    pub form: Cow<'a, Value>,
    /// How the live job differs from it. An ignored difference is a live value that could not be kept.
    pub differences: Vec<Difference>,
    /// The live values that took the place of the program's.
    pub kept: Vec<Difference>,
}

impl<'a> Ownership<'a> {
    /// Takes the live job in normal form, and as Nomad gave it.
    pub fn merge(&self, live: &Value, stored: &Value) -> Merged<'a> {
        let (mut job, mut form, mut kept) = (Arc::clone(&self.program.job), Cow::Borrowed(self.wanted), Vec::new());
        let mut differences = diff(live, &form, self.ignored);
        for pass in 0..PASSES {
            let mut foreign: Vec<Difference> = differences.iter().filter(|found| !self.owns(found)).cloned().collect();
            // A graft into a proxy spells out the whole task, so what the task is made from has to be settled first.
            let is_in_proxy = |found: &Difference| is_inside_injected_proxy(found, &job, &form);
            if pass == 0 && !foreign.iter().all(is_in_proxy) {
                foreign.retain(|found| !is_in_proxy(found));
            }
            if foreign.is_empty() {
                break;
            }
            let mut tree = Value::Object(Arc::unwrap_or_clone(job).0);
            graft(&mut tree, &form, &foreign);
            self.hold_counts(&mut tree);
            kept.extend(foreign);
            form = Cow::Owned(self.program.form_of(tree.clone(), Some(stored)));
            self.drop_stray_proxies(&mut tree, form.to_mut());
            job = Arc::new(as_job(tree));
            differences = diff(live, &form, self.ignored);
        }
        Merged { job, form, differences, kept }
    }

    fn owns(&self, difference: &Difference) -> bool {
        !(difference.ignored
            || self.is_stamp(difference)
            || difference.place.count_of().is_some_and(|group| self.is_autoscaled(group))
            || self.is_random(difference))
    }

    fn is_random(&self, difference: &Difference) -> bool {
        self.program.draws.iter().any(|draw| match self.draws {
            Keep::All => draw.disowns(difference),
            Keep::OtherDraws => draw.explains(difference),
            Keep::None => false,
        })
    }

    fn earlier_runs(&self) -> impl Iterator<Item = &Declared> {
        std::iter::once(self.last).chain(&self.program.settled)
    }

    /// A meta key that the program neither declares nor declared in its last run, and that is not one which it has
    /// removed and Nomad has brought back.
    fn is_stamp(&self, difference: &Difference) -> bool {
        let Some(path) = difference.place.meta_key().filter(|_| difference.new.is_none()) else { return false };
        let value = difference.old.as_ref().map(|value| digest(value, ""));
        let is_back = |(removed, was): &RemovedMeta| *removed == path && (was.is_none() || *was == value);
        !self.earlier_runs().any(|run| run.meta.contains(&path)) && !self.removed.iter().any(is_back)
    }

    /// The count belongs to the autoscaler, except in the run that edits a stated count.
    fn is_autoscaled(&self, name: &str) -> bool {
        self.wanted.named("TaskGroups", name).is_some_and(|group| {
            let moved =
                self.earlier_runs().filter_map(|run| run.counts.get(name)).any(|was| Some(*was) != group.int("Count"));
            group.at("Scaling").flag("Enabled") && !(moved && self.program.states_count(name))
        })
    }

    /// A proxy goes with its service, also from among tasks that are ignored: Nomad refuses one that is left behind.
    fn drop_stray_proxies(&self, job: &mut Value, form: &mut Value) {
        for (group, formed) in job.items_mut("TaskGroups").iter_mut().zip(form.items_mut("TaskGroups")) {
            let wanted = self.wanted.named("TaskGroups", formed.text("Name")).unwrap_or(&Value::Null);
            let strays: Vec<String> = (formed.items("Tasks").iter())
                .filter(|task| is_stray_proxy(task, formed) && wanted.named("Tasks", task.text("Name")).is_none())
                .map(|task| task.text("Name").to_owned())
                .collect();
            for tasks in [group, formed].into_iter().filter_map(|group| group.list_mut("Tasks")) {
                tasks.retain(|task| !strays.iter().any(|name| name == task.text("Name")));
            }
        }
    }

    /// Nomad refuses a count outside the scaling bounds, and takes a missing `min` from the count.
    fn hold_counts(&self, job: &mut Value) {
        for group in job.items_mut("TaskGroups").iter_mut().filter(|group| group.has("Scaling")) {
            let Some(wanted) = self.wanted.named("TaskGroups", group.text("Name")) else { continue };
            let Some(count) = group.int("Count").filter(|count| Some(*count) != wanted.int("Count")) else { continue };
            let scaling = group.slot("Scaling");
            scaling.fill("Min", wanted.at("Scaling").at("Min").clone());
            let (min, max) = (scaling.int("Min").unwrap_or(0), scaling.int("Max").unwrap_or(i64::MAX));
            group.set("Count", count.min(max).max(min));
        }
    }
}

/// Stopping a job turns its scaling policies off. That is no edit, and must not outlast the stop.
pub fn undo_stopped_scaling(live: &mut Value, wanted: &Value) {
    if !live.flag("Stop") {
        return;
    }
    let restore = |policy: &mut Value, wanted: &Value| policy.set("Enabled", wanted.at("Enabled") != false);
    for group in live.items_mut("TaskGroups") {
        let wanted = wanted.named("TaskGroups", group.text("Name")).unwrap_or(&Value::Null);
        group.block_mut("Scaling").into_iter().for_each(|policy| restore(policy, wanted.at("Scaling")));
        for task in group.items_mut("Tasks") {
            let wanted = wanted.named("Tasks", task.text("Name")).unwrap_or(&Value::Null).items("ScalingPolicies");
            task.items_mut("ScalingPolicies")
                .iter_mut()
                .zip(wanted)
                .for_each(|(policy, wanted)| restore(policy, wanted));
        }
    }
}
