//! What a preview says about a job that will change.

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::change::Change;
use super::decide::Decision;
use super::place::Hop;
use super::reply::{DryRun, Unplaced, Updates};
use crate::nomad::JobKey;

/// How many characters of a value fit on a line.
const WIDTH: usize = 100;
/// How many lines of a line diff are shown.
const HEIGHT: usize = 12;
/// Past this many lines, finding the shortest line diff could hold up a preview.
const MOST_LINES: usize = 5_000;

/// One message for a job: its changes and, from Nomad's plan, their effects.
/// For a `secret` job it holds paths and numbers of allocations, but no value and no text of Nomad's.
pub fn describe(key: &JobKey, decision: &Decision, plan: Option<&DryRun>, secret: bool) -> String {
    let mut lines: Vec<String> = decision.changes.iter().flat_map(|change| change_lines(change, secret)).collect();
    if let Some(plan) = plan {
        let rolls = !decision.job.shape().kind.ends_with("batch");
        for (name, updates) in &plan.annotations.groups {
            lines.extend(effects(name, updates, plan.unplaced.get(name).map_or(0, Unplaced::count), rolls));
        }
        lines.extend(plan.unplaced.iter().map(|(name, unplaced)| placement_failure(name, unplaced, secret)));
        lines.extend(nomad_warnings(&plan.warnings, secret));
    }
    let head = format!("job {} (namespace {})", key.id, key.namespace);
    without_markup(&lines.iter().fold(head, |message, line| format!("{message}\n  {}", printable(line))))
}

/// Pulumi reads `<{%…%}>` as a colour. The escape means the same in a quoted value or key.
pub(super) fn without_markup(text: &str) -> String {
    text.replace("<{%", "\\u003c{%")
}

fn printable(line: &str) -> String {
    let escaped = |c: char| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.to_string() };
    line.chars().map(escaped).collect()
}

fn change_lines(change: &Change, secret: bool) -> Vec<String> {
    let Change { path, old, new, .. } = change;
    let origin = if change.outside { "   (changed outside Pulumi)" } else { "" };
    let sign = match (old, new) {
        (None, Some(_)) => '+',
        (Some(_), None) => '-',
        _ => '~',
    };
    let line = |values: &str| format!("{sign} {path}{values}{origin}");
    let text = |value: &'_ Option<Value>| value.as_ref().map_or(Some(""), Value::as_str).map(str::to_owned);
    let is_whole_part = sign != '~' && matches!(change.place.0.last(), Some(Hop::Named(..)));
    match (old, new, text(old).zip(text(new))) {
        _ if secret || is_whole_part => vec![line("")],
        (_, _, Some((old, new))) if old.contains('\n') || new.contains('\n') => {
            [line(":")].into_iter().chain(line_diff(&old, &new)).collect()
        }
        (Some(old), Some(new), _) => {
            let (old, new) = excerpts(&inline(old), &inline(new));
            vec![line(&format!(": {}{old} => {new}", if change.reorders { "order " } else { "" }))]
        }
        (Some(only), None, _) | (None, Some(only), _) => vec![line(&format!(": {}", excerpt(&inline(only), 0)))],
        (None, None, _) => vec![line("")],
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members: Vec<String> = members.iter().map(|(key, value)| format!("{key}: {}", inline(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// Shortens two long texts to the part where they begin to differ.
fn excerpts(old: &str, new: &str) -> (String, String) {
    let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let from = if shared < WIDTH * 3 / 4 || old.len().max(new.len()) <= WIDTH { 0 } else { shared - WIDTH / 4 };
    (excerpt(old, from), excerpt(new, from))
}

fn excerpt(text: &str, from: usize) -> String {
    let shown: String = text.chars().skip(from).take(WIDTH).collect();
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    format!("{}{shown}{}", ellipsis(from > 0), ellipsis(text.chars().nth(from + WIDTH).is_some()))
}

fn line_diff(old: &str, new: &str) -> Vec<String> {
    let (before, after) = (old.lines().count(), new.lines().count());
    if before.max(after) > MOST_LINES {
        return vec![format!("    {} => {}", counted(before as u64, "line"), counted(after as u64, "line"))];
    }
    if old.lines().eq(new.lines()) {
        return vec!["    (only the line endings differ)".to_owned()];
    }
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::from_slices(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(1) {
        if !lines.is_empty() {
            lines.push("      …".to_owned());
        }
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("    {sign} {}", excerpt(change.value(), 0)).trim_end().to_owned());
        }
    }
    if lines.len() > HEIGHT + 1 {
        let hidden = lines.split_off(HEIGHT).len();
        lines.push(format!("      … {hidden} more lines"));
    }
    lines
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

fn placement_failure(group: &str, unplaced: &Unplaced, secret: bool) -> String {
    let nodes = |count: &u64| counted(*count, "node");
    let mut reasons = Vec::new();
    if unplaced.nodes_evaluated == 0 {
        reasons.push("no node is ready in the job's datacenters and node pool".to_owned());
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

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
