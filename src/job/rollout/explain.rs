//! Puts a rollout into words.
//!
//! Nomad's messages quote the job: a command, an image, a template, a constraint. For a secret job only the kind of
//! event and its numbers are told.

use std::collections::BTreeSet;

use super::tally::{Group, Rollout, cause};
use super::verdict::{DeploymentRef, Findings, TaskRef};
use crate::job::model::tree::Tree;
use crate::nomad::{Allocation, AllocationStatus, Deployment, DeploymentStatus, Placement, TaskEvent};
use crate::property::show::counted;

const GROUPS_IN_LINE: usize = 3;
const CAUSES_PER_GROUP: usize = 3;
const CAUSE_IN_LINE: usize = 80;
pub(super) const CAUSE_IN_ERROR: usize = 1000;

/// What happened to one allocation.
struct Trouble<'a> {
    allocation: &'a Allocation,
    task: Option<&'a str>,
    text: String,
}

impl Rollout<'_> {
    pub fn deployment_ref(&self) -> Option<DeploymentRef> {
        self.deployment.map(|each| DeploymentRef { id: each.id.clone(), status: each.status.clone() })
    }

    /// The status line. With many groups, those that are behind come first.
    pub fn line(&self) -> String {
        let mut groups: Vec<_> = self.groups.iter().collect();
        if groups.len() > GROUPS_IN_LINE {
            groups.sort_by_key(|group| {
                (group.unplaced.is_none(), group.troubled.is_empty(), reached(group) >= group.wanted)
            });
        }
        let mut parts: Vec<_> = groups.iter().take(GROUPS_IN_LINE).map(|group| self.group_line(group)).collect();
        if groups.len() > GROUPS_IN_LINE {
            parts.push(format!("{} more", groups.len() - GROUPS_IN_LINE));
        }
        match self.deployment {
            Some(each) if each.is_active() && each.status != DeploymentStatus::Running => {
                parts.push(each.status_description.clone())
            }
            _ if parts.is_empty() => parts.push("waiting for the scheduler".to_owned()),
            _ => {}
        }
        parts.join("; ")
    }

    fn group_line(&self, group: &Group) -> String {
        let state = match (self.runs_once, group.deployment) {
            (true, _) => "complete",
            (false, Some(_)) => "healthy",
            (false, None) => "running",
        };
        let mut parts = vec![format!("{}: {}/{} {state}", group.name, reached(group), group.wanted)];
        if group.canaries > 0 {
            parts.push(plural(group.canaries, "canary", "canaries"));
        }
        if let Some(trouble) = self.troubles(group).first() {
            parts.push(format!("{} failing ({})", group.troubled.len(), shorten(&trouble.text, CAUSE_IN_LINE)));
        }
        if group.retrying > 0 && !group.is_done() {
            parts.push("to be rescheduled".to_owned());
        }
        if let Some(reason) = self.why_unplaced(group) {
            parts.push(format!("not placed ({})", shorten(&reason, CAUSE_IN_LINE)));
        }
        parts.join(", ")
    }

    pub fn findings(&self) -> Findings {
        let mut findings = Findings { deployment: self.deployment_ref(), ..Findings::default() };
        let mut first = None;
        for group in &self.groups {
            if let Some(reason) = self.why_unplaced(group) {
                findings.causes.push(format!("group `{}` cannot be placed: {reason}", group.name));
                findings.hints.extend(self.missing_drivers(group));
            }
            for Trouble { allocation, task, text } in self.troubles(group) {
                findings
                    .tasks
                    .extend(task.map(|task| TaskRef { allocation: allocation.id.clone(), task: task.to_owned() }));
                let (id, text) = (short(&allocation.id), shorten(&text, CAUSE_IN_ERROR));
                let of_task = task.map(|task| format!(", task `{task}`")).unwrap_or_default();
                findings.causes.push(format!("group `{}`{of_task}, allocation {id}: {text}", group.name));
                first = first.or(Some((id, task)));
            }
        }
        if self.groups.iter().flat_map(|group| &group.troubled).any(|each| each.was_cut_off()) {
            findings.hints.push("raise the group's `max_run_duration`, or give the job less to do".to_owned());
        }
        let scope = self.scope();
        if let Some((id, Some(task))) = first {
            findings.hints.push(format!("read the logs with `nomad alloc logs {scope} -stderr {id} {}`", quote(task)));
        }
        findings.hints.push(match first {
            Some((id, _)) => format!("see every event with `nomad alloc status {scope} {id}`"),
            None => format!("see where it stands with `nomad job status {scope} {}`", quote(self.job.id())),
        });
        findings
    }

    /// Why a group will never make up its number, as the rest of a sentence about the job.
    pub fn shortfall(&self, group: &Group) -> &'static str {
        let Rollout { runs_once, per_node, evaluations, .. } = self;
        match (group.unplaced, group.troubled.is_empty()) {
            (Some(_), _) => "cannot be placed",
            (None, false) if *runs_once => "did not succeed, and Nomad will not try again",
            (None, false) => "did not become healthy, and Nomad will not replace what failed",
            (None, true) if *runs_once && *per_node && !evaluations.is_empty() => {
                "did not run: no node is ready for it, or each has run the same tasks before"
            }
            (None, true) => "lacks allocations, and Nomad is not going to place them",
        }
    }

    /// Pulumi prints this at the end of the run, so it has to hold after a promotion too, and after a gate has failed.
    pub fn promotion(&self, deployment: &Deployment) -> String {
        let canaries = self.groups.iter().map(|group| group.healthy_canaries).sum();
        format!(
            "{} healthy. The old allocations run until promotion, which a `DeploymentPromotion` does once its gate has \
             passed. Only if the program has none, promote with `nomad deployment promote {} {}`",
            plural(canaries, "canary became", "canaries became"),
            self.scope(),
            short(&deployment.id),
        )
    }

    fn scope(&self) -> String {
        let job = self.job;
        let region = job.region().map(|region| format!(" -region={}", quote(region))).unwrap_or_default();
        format!("-namespace={}{region}", quote(job.namespace()))
    }

    /// A group's distinct troubles, newest first.
    fn troubles<'g>(&self, group: &Group<'g>) -> Vec<Trouble<'g>> {
        let mut distinct: Vec<Trouble> = Vec::new();
        for trouble in group.troubled.iter().map(|allocation| self.trouble(allocation)) {
            if distinct.len() < CAUSES_PER_GROUP && distinct.iter().all(|seen| seen.text != trouble.text) {
                distinct.push(trouble);
            }
        }
        distinct
    }

    fn trouble<'g>(&self, allocation: &'g Allocation) -> Trouble<'g> {
        if allocation.was_cut_off() {
            let task = allocation.task_states.keys().next().filter(|_| allocation.task_states.len() == 1);
            return Trouble {
                allocation,
                task: task.map(String::as_str),
                text: "cut off by `max_run_duration`".to_owned(),
            };
        }
        let causes = allocation.task_states.iter().filter_map(|(task, state)| Some((task, state, cause(state)?)));
        match causes.min_by_key(|(_, state, event)| (!state.failed, event.kind == "Alloc Unhealthy")) {
            Some((task, _, event)) => Trouble { allocation, task: Some(task), text: self.event(event) },
            None if allocation.client_status == AllocationStatus::Lost => {
                Trouble { allocation, task: None, text: "lost with its node".to_owned() }
            }
            None if allocation.has_failed() => Trouble { allocation, task: None, text: "failed".to_owned() },
            None => Trouble { allocation, task: None, text: "unhealthy".to_owned() },
        }
    }

    fn event(&self, event: &TaskEvent) -> String {
        let TaskEvent { kind, display_message, exit_code, signal, .. } = event;
        match (kind.as_str(), self.secret) {
            ("Terminated", true) if *signal == 0 => format!("Exit Code: {exit_code}"),
            ("Terminated", true) => format!("Exit Code: {exit_code}, Signal: {signal}"),
            ("Terminated", false) => display_message.clone(),
            (_, true) => format!("{kind} (the message is hidden, as the job is secret)"),
            (_, false) => format!("{kind}: {display_message}"),
        }
    }

    /// Nomad says only that some driver is missing, which is also all that it says of a misspelt one.
    fn missing_drivers(&self, group: &Group) -> Option<String> {
        group
            .unplaced
            .filter(|placement| !self.secret && placement.constraint_filtered.contains_key("missing drivers"))?;
        let spec = self.job.groups().find(|spec| spec.text("Name") == group.name)?;
        let drivers = Vec::from_iter(BTreeSet::from_iter(spec.items("Tasks").iter().map(|task| task.text("Driver"))));
        Some(format!(
            "group `{}` needs the {} `{}`; `nomad node status -verbose NODE` shows which drivers a node has",
            group.name,
            if drivers.len() == 1 { "driver" } else { "drivers" },
            drivers.join("`, `"),
        ))
    }

    fn why_unplaced(&self, group: &Group) -> Option<String> {
        const NO_NODE: &str = "no node is ready in the job's datacenters and node pool";
        let Some(placement) = group.unplaced else {
            let is_empty = group.done + group.underway == 0 && group.troubled.is_empty();
            return (self.per_node && !self.runs_once && self.was_tried() && is_empty).then(|| NO_NODE.to_owned());
        };
        let Placement { nodes_evaluated, nodes_filtered, constraint_filtered, .. } = placement;
        let nodes = |count: &u64| counted(*count, "node");
        let mut reasons = Vec::new();
        for (dimension, count) in &placement.dimension_exhausted {
            // What follows a colon may be a port or a device: `network: reserved port collision http=80`.
            let shown = if self.secret { dimension.split(':').next().unwrap_or_default() } else { dimension };
            reasons.push(format!("{shown} exhausted on {}", nodes(count)));
        }
        reasons.extend(placement.quota_exhausted.iter().map(|limit| match self.secret {
            true => "quota exhausted".to_owned(),
            false => format!("quota: {limit}"),
        }));
        if !self.secret && !constraint_filtered.is_empty() {
            reasons
                .extend(constraint_filtered.iter().map(|(rule, count)| format!("`{rule}` excludes {}", nodes(count))));
        } else if *nodes_filtered > 0 {
            reasons.push(format!("constraints exclude {}", nodes(nodes_filtered)));
        }
        Some(match (reasons.is_empty(), nodes_evaluated) {
            (true, 0) => NO_NODE.to_owned(),
            (true, _) => format!("none of {} fits", nodes(nodes_evaluated)),
            (false, _) => reasons.join(", "),
        })
    }
}

fn reached(group: &Group) -> u64 {
    if group.deployment.is_some() { group.healthy } else { group.done }
}

fn plural(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// An ID as Nomad's CLI prints and accepts it.
pub(super) fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// `text` on one line of at most `limit` characters.
pub(super) fn shorten(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit { line } else { line.chars().take(limit - 1).chain(['…']).collect() }
}

/// `word` as a shell takes it.
pub(super) fn quote(word: &str) -> String {
    let is_plain = word.chars().all(|each| each.is_ascii_alphanumeric() || "-_./".contains(each));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
