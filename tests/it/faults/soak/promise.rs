//! Holds an `up` against the preview before it. It goes by what a user reads, and knows nothing of the rules.

use std::collections::BTreeSet;

use super::model::Live;
use crate::support::{Op, Report};

/// What a preview says, besides a list of changed fields, when the update will register the job.
const WRITES: [&str; 4] = ["will be registered again", "will be started", "will run again", RESTARTS];
const RESTARTS: &str = "so its allocations will be replaced";

/// The job that the program names, before and after the `up`.
pub struct Change<'a> {
    pub before: Option<&'a Live>,
    pub after: Option<&'a Live>,
    /// Whether the `up` sent any request that can change the cluster, for this job or another.
    pub sent_writes: bool,
    /// Whether the `up` also had resources to delete that an earlier run replaced.
    pub had_leftovers: bool,
}

/// Whether the step ended with an error and stored nothing. The preview of a new resource can only warn of that, since
/// the same run may delete the job that is in the way.
pub fn is_refusal(report: &Report) -> bool {
    report.failure.as_ref().is_some_and(|failure| failure.partial.is_none())
        || report.messages.contains("unless this run deletes")
}

/// The first way in which the `up` departed from its preview.
pub fn broken(preview: &Report, up: &Report, change: &Change) -> Option<String> {
    let Change { before, after, sent_writes, had_leftovers } = *change;
    let says = |text: &str| preview.messages.contains(text);
    let fault = |is_broken: bool, text: &str| is_broken.then(|| text.to_owned());
    if is_refusal(preview) || is_refusal(up) {
        return fault(!is_refusal(preview), "it refused, and the preview did not")
            .or(fault(!is_refusal(up), "the preview refused, and it did not"))
            .or(fault(sent_writes, "it wrote before it refused"));
    }
    if preview.op != up.op {
        return Some(format!("the preview's step was {:?}, and its own {:?}", preview.op, up.op));
    }

    let listed = listed_fields(&preview.messages);
    let is_new = matches!(preview.op, Some(Op::Create | Op::Replace));
    let may_write = if is_new {
        !says("will be adopted") && !says("is borrowed")
    } else {
        !listed.is_empty() || WRITES.into_iter().any(says)
    };
    // A service that is started anew gets a new version only if it has a deployment that failed.
    let promises_write = may_write && !(says("started anew") && listed.is_empty());
    let was_purged = before.is_some_and(|old| after.is_none_or(|new| new.created != old.created));
    fault(before != after && !may_write, "it changed the job unannounced")
        .or(fault(before == after && promises_write, "it skipped the announced write"))
        .or(fault(sent_writes && !may_write && !is_new && !had_leftovers, "it sent a write unannounced"))
        .or(fault(before.is_some() && was_purged != says("purged"), "the preview was wrong about a purge"))
        .or_else(|| {
            let (old, new) = before.zip(after).filter(|(old, _)| !is_new && !old.is_stopped)?;
            let is_announced = says(RESTARTS) || says("so it will run again");
            fault((old.token != new.token) != is_announced, "the preview was wrong about a restart")
                .or_else(|| wrong_field(&listed, old, new))
        })
}

/// The path and the rest of each line such as `  ~ taskGroups.main.count: 7 => 3`.
fn listed_fields(messages: &str) -> Vec<(&str, &str)> {
    let lines =
        messages.lines().filter_map(|line| ["  ~ ", "  + ", "  - "].iter().find_map(|it| line.strip_prefix(it)));
    lines.map(|line| line.split_once([':', ' ']).unwrap_or((line, ""))).collect()
}

fn wrong_field(listed: &[(&str, &str)], old: &Live, new: &Live) -> Option<String> {
    let paths = old.fields.keys().chain(new.fields.keys()).copied();
    let changed: BTreeSet<&str> = paths.filter(|path| old.fields.get(path) != new.fields.get(path)).collect();
    for path in &changed {
        let Some((_, rest)) = listed.iter().find(|(shown, _)| path.starts_with(shown)) else {
            return Some(format!("it changed `{path}`, which the preview did not list"));
        };
        let shown = rest.split_once(" => ").and_then(|(_, value)| value.split(' ').next());
        if shown.is_some_and(|value| Some(value.trim_matches('"')) != new.fields.get(path).map(String::as_str)) {
            return Some(format!("it gave `{path}` another value than the preview showed"));
        }
    }
    let skipped = listed.iter().find(|(shown, _)| !changed.iter().any(|path| path.starts_with(shown)));
    skipped.map(|(path, _)| format!("it left `{path}` as it was, although the preview listed it"))
}
