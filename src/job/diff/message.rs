//! What a preview says about a job that will change.

use super::change::{Change, Origin, Since};
use super::place::Hop;
use super::reply::{DryRun, Updates};
use super::secrecy::Secrecy;
use crate::nomad::{Job, JobKey, Placement};
use crate::property::Path;
use crate::property::show::{self, ChangedValue, Detail, counted, without_markup};

/// How many changes a message lists, and how many lines of each other kind.
const MOST_LISTED: usize = 10_000;

const NO_NODE: &str = "no node is ready in the job's datacenters and node pool";

/// One message for a job: its changes and, from the job to write and its dry run, their effects.
/// Of what is secret it gives the path, and no value.
pub fn describe(key: &JobKey, changes: &[Change], plan: Option<(&Job, &DryRun)>, secrecy: &Secrecy) -> String {
    let secret = secrecy.hides_nomads_words();
    let mut lines: Vec<String> = listed(changes, secrecy);
    if let Some((job, plan)) = plan {
        let shape = job.shape();
        let rolls = !shape.kind.ends_with("batch");
        let unplaced = |name| plan.unplaced.get(name).map_or(0, Placement::count);
        // Nomad plans a periodic or parameterized job as if it ran now, though registering one starts nothing.
        let groups = plan.annotations.groups.iter().filter(|_| !shape.periodic && !shape.parameterized);
        lines.extend(capped(groups.filter_map(|(name, it)| effects(name, it, unplaced(name), rolls)), "more group"));
        let failures = plan.unplaced.iter().map(|(name, unplaced)| placement_failure(name, unplaced, secret));
        lines.extend(capped(failures, "more unplaced group"));
        // Where a system job has no node, Nomad's plan has nothing to place, and so no failure.
        let has_no_node = plan.unplaced.is_empty() && plan.annotations.groups.values().all(Updates::leaves_none);
        if shape.kind.starts_with("sys") && !shape.is_parent() && has_no_node {
            lines.push(format!("it cannot be placed: {NO_NODE}"));
        }
        lines.extend(capped(nomad_warnings(&plan.warnings, secret).into_iter(), "more warning"));
    }
    message(key, &lines)
}

/// The message for a job of which the values at the `unknown` paths are not known yet.
pub fn describe_in_part(key: &JobKey, changes: &[Change], unknown: &[&Path], secrecy: &Secrecy) -> String {
    let known = listed(changes, secrecy).into_iter();
    message(key, &Vec::from_iter(known.chain(unknown.iter().map(|path| format!("~ {path}: [unknown]")))))
}

/// In a list that has to be cut short, what was changed outside Pulumi comes first, since no review of the program shows it.
fn listed(changes: &[Change], secrecy: &Secrecy) -> Vec<String> {
    let mut changes: Vec<&Change> = changes.iter().collect();
    if changes.len() > MOST_LISTED {
        changes.sort_by_key(|change| change.origin == Origin::Program);
    }
    let (shown, left_out) = changes.split_at(changes.len().min(MOST_LISTED));
    let lines = shown.iter().flat_map(|change| change_lines(change, secrecy));
    lines.chain(rest(left_out.len(), "more change")).collect()
}

fn capped(mut lines: impl Iterator<Item = String>, noun: &str) -> Vec<String> {
    let shown: Vec<String> = lines.by_ref().take(MOST_LISTED).collect();
    shown.into_iter().chain(rest(lines.count(), noun)).collect()
}

fn rest(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("… and {}", counted(count as u64, noun)))
}

fn message(key: &JobKey, lines: &[String]) -> String {
    show::message(&format!("job {} (namespace {})", key.id, key.namespace), lines)
}

fn change_lines(change: &Change, secrecy: &Secrecy) -> Vec<String> {
    let Change { path, old, new, .. } = change;
    let is_whole_part = old.is_some() != new.is_some() && matches!(change.place.0.last(), Some(Hop::Named(..)));
    let detail = match change.reorders {
        _ if secrecy.hides(change) || change.is_secret || is_whole_part => Detail::PathAlone,
        true => Detail::Order,
        false => Detail::Values,
    };
    let origin = match (change.origin, &change.since) {
        (Origin::Program, _) => None,
        (Origin::Revert, _) => Some("reverted by Nomad".to_owned()),
        (Origin::Outside, None) => Some("changed outside Pulumi".to_owned()),
        (Origin::Outside, Some(Since { version, or_earlier, age })) => Some(format!(
            "changed outside Pulumi in version {version}{}, {age}",
            if *or_earlier { " or earlier" } else { "" }
        )),
    };
    ChangedValue { path, old: old.as_ref(), new: new.as_ref(), origin: origin.as_deref() }.lines(detail)
}

/// A plan covers the first step of a rollout. In a job that `rolls`, what that step ignores is replaced later.
fn effects(group: &str, updates: &Updates, unplaced: u64, rolls: bool) -> Option<String> {
    let first = updates.destructive_update;
    let later = if rolls && [first, updates.canary, updates.place] != [0; 3] { updates.ignore } else { 0 };
    let replaced = match (first, later) {
        (_, 0) => "replaced".to_owned(),
        _ if updates.canary > 0 => "replaced after promotion".to_owned(),
        (0, _) => "replaced".to_owned(),
        _ => format!("replaced ({first} at a time)"),
    };
    let effects = [
        (updates.canary, if updates.canary == 1 { "started as a canary" } else { "started as canaries" }),
        (first.saturating_add(later), replaced.as_str()),
        (updates.in_place_update, "updated in place"),
        (updates.place.saturating_sub(unplaced), "started"),
        (updates.migrate, "moved"),
        (updates.stop, "stopped"),
        (updates.preemptions, "of other jobs evicted"),
    ];
    let mut effects = effects.into_iter().filter(|(count, _)| *count > 0);
    let head =
        effects.next().map(|(count, effect)| format!("group {group}: {} {effect}", counted(count, "allocation")))?;
    Some(effects.fold(head, |line, (count, effect)| format!("{line}, {count} {effect}")))
}

fn placement_failure(group: &str, unplaced: &Placement, secret: bool) -> String {
    let nodes = |count: &u64| counted(*count, "node");
    let mut reasons = Vec::new();
    if unplaced.nodes_evaluated == 0 {
        reasons.push(NO_NODE.to_owned());
    }
    if !secret {
        reasons
            .extend(unplaced.dimension_exhausted.iter().map(|(what, n)| format!("{what} exhausted on {}", nodes(n))));
        reasons.extend(unplaced.constraint_filtered.iter().map(|(what, n)| format!("`{what}` rules out {}", nodes(n))));
        reasons.extend(unplaced.quota_exhausted.iter().map(|what| format!("quota reached: {what}")));
    }
    let count = counted(unplaced.count(), "allocation");
    format!(
        "group {group}: {count} cannot be placed{}{}",
        if reasons.is_empty() { "" } else { ": " },
        reasons.join("; ")
    )
}

/// The `Warnings` of a plan or a register, one to a line, without Nomad's counts and bullets.
pub fn nomad_warnings(text: &str, secret: bool) -> Vec<String> {
    let text = text.trim();
    if text.is_empty() {
        return Vec::new();
    }
    if secret {
        return vec!["Nomad has warnings about this job, which may quote secrets and are not shown".to_owned()];
    }
    let bullets = text.split_once("\n* ").map_or(text, |(_, bullets)| bullets);
    let line =
        |text: &str| without_markup(&format!("Nomad warns: {}", Vec::from_iter(text.split_whitespace()).join(" ")));
    // A group's warnings are nested: `Group "web" has warnings: 2 errors occurred:`, and then bullets again.
    let flatten = |bullet: &str| match bullet.split_once(" has warnings: ").zip(bullet.split_once("\n\t* ")) {
        Some(((owner, _), (_, nested))) => nested.split("\n\t* ").map(|it| line(&format!("{owner}: {it}"))).collect(),
        None => vec![line(bullet)],
    };
    bullets.split("\n* ").flat_map(flatten).collect()
}
