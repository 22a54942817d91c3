//! The valid path that is nearest to a faulty one.

use serde_json::Value;

use crate::job::model::schema::{JOB, Kind, Match, camel_case, folded, same_name};
use crate::job::model::tree::Tree;
use crate::property::{Path, Step};

/// The resource's inputs, which the engine itself ignores when it is told to.
pub(super) const INPUTS: [&str; 16] = [
    "consulToken",
    "deregisterOnDestroy",
    "deregisterOnIdChange",
    "detach",
    "hcl1",
    "hcl2",
    "jobspec",
    "json",
    "policyOverride",
    "preserveCounts",
    "preserveResources",
    "purgeOnDestroy",
    "readAllocationIds",
    "rerunIfDead",
    "restartTriggers",
    "vaultToken",
];

/// How alike two names must be, from 0 to 1, for one to be offered for the other.
const LEAST_LIKENESS: f64 = 0.8;

/// Words of the jobspec language and of the resource's outputs that are unlike the fields they stand for.
const SYNONYMS: [(&str, &str); 11] = [
    ("group", "TaskGroups"),
    ("groups", "TaskGroups"),
    ("data", "EmbeddedTmpl"),
    ("destination", "DestPath"),
    ("destination", "RelativeDest"),
    ("source", "GetterSource"),
    ("attribute", "LTarget"),
    ("value", "RTarget"),
    ("operator", "Operand"),
    ("cron", "Spec"),
    ("logs", "LogConfig"),
];

/// The path itself if it is valid. `job` may be null.
pub fn nearest(path: &Path, job: &Value) -> Option<Path> {
    let Some(Step::Key(first)) = path.0.first() else { return walk(&path.0, JOB, job).map(Path) };
    // `count` and `config.image` leave out the way to a group or a task.
    let group = JOB.member("TaskGroups").element();
    let way: Vec<Step> = match [JOB, group, group.member("Tasks").element()].map(|it| it.field(first).is_some()) {
        [false, true, _] => vec!["taskGroups".into(), Step::Any],
        [false, _, true] => vec!["taskGroups".into(), Step::Any, "tasks".into(), Step::Any],
        _ => Vec::new(),
    };
    let input = || closest(first, INPUTS.into_iter()).map(|name| vec![name.into()]);
    walk(&[way, path.0.clone()].concat(), JOB, job).or_else(input).map(Path)
}

/// The nearest valid path to text that is no path at all.
pub fn mend(text: &str) -> Option<Path> {
    let words = text.split(['.', '[', ']', '"', '\'']).map(str::trim).filter(|word| !word.is_empty());
    let step =
        |word: &str| if word == "*" { Step::Any } else { word.parse().map_or_else(|_| word.into(), Step::Index) };
    nearest(&Path(words.map(step).collect()), &Value::Null).filter(|path| !path.0.is_empty())
}

fn walk(steps: &[Step], kind: Kind, value: &Value) -> Option<Vec<Step>> {
    let Some((step, rest)) = steps.split_first() else { return Some(Vec::new()) };
    let then = |step: Step, rest: &[Step], kind, value| Some([vec![step], walk(rest, kind, value)?].concat());
    match (kind.required(), step) {
        (Kind::Free | Kind::Unknown | Kind::Discarded, _) => Some(steps.to_vec()),
        (Kind::Block(_), Step::Key(name)) => {
            let (step, field, kind) = field(name, kind, value)?;
            then(step, rest, kind, value.at(field))
        }
        (Kind::Block(fields), Step::Any) => {
            let fits = fields.iter().any(|(_, kind)| walk(rest, *kind, &Value::Null).as_deref() == Some(rest));
            fits.then(|| steps.to_vec())
        }
        // A key with dots in it has to be quoted.
        (Kind::Map(Kind::Plain), Step::Key(_)) if !rest.is_empty() => {
            Some(vec![steps.iter().map(word).collect::<Vec<_>>().join(".").into()])
        }
        (Kind::Map(kind), Step::Key(_) | Step::Any) => then(step.clone(), rest, *kind, &Value::Null),
        (Kind::List(element, by), Step::Key(name)) => {
            let items = value.as_array().map(Vec::as_slice).unwrap_or_default();
            match (by, name.parse()) {
                (Match::Name, _) => named(name, rest, *element, items),
                (_, Ok(index)) => then(Step::Index(index), rest, *element, &Value::Null),
                _ => then(Step::Any, steps, *element, &Value::Null)
                    .or_else(|| then(Step::Any, rest, *element, &Value::Null)),
            }
        }
        (Kind::List(element, _), _) => then(step.clone(), rest, *element, value.get(0).unwrap_or(&Value::Null)),
        // A position in what is no list.
        (Kind::Block(_) | Kind::Map(_), _) => walk(rest, kind, value),
        _ => Some(Vec::new()),
    }
}

/// The field that a name stands for, and the step to write for it.
fn field<'a>(name: &str, block: Kind, value: &'a Value) -> Option<(Step, &'a str, Kind)> {
    if let Some((field, kind)) = block.field(name) {
        return Some((name.into(), field, kind));
    }
    if let Some(field) = value.as_object().and_then(|members| members.keys().find(|field| same_name(field, name))) {
        return Some((name.into(), field, Kind::Unknown));
    }
    let synonym = SYNONYMS.iter().filter(|(word, _)| same_name(word, name)).find_map(|(_, field)| block.field(field));
    let fields = block.fields().iter().map(|(field, _)| *field);
    let (field, kind) = synonym.or_else(|| block.field(closest(name, fields)?))?;
    Some((camel_case(field).into(), field, kind))
}

/// A group or a task. One list may serve many jobs, so a name that the job lacks is a fault only if it looks like one.
fn named(name: &str, rest: &[Step], element: Kind, items: &[Value]) -> Option<Vec<Step>> {
    let then = |step: Step, rest: &[Step], value| Some([vec![step], walk(rest, element, value)?].concat());
    if let Some(item) = items.iter().find(|item| item.text("Name") == name) {
        return then(name.into(), rest, item);
    }
    let dotted = (1..=rest.len()).filter_map(|n| rest.split_at_checked(n)).find_map(|(parts, rest)| {
        let whole = parts.iter().fold(name.to_owned(), |whole, part| format!("{whole}.{}", word(part)));
        items.iter().find(|item| item.text("Name") == whole).map(|item| (item, rest))
    });
    let slip = || items.iter().find(|item| is_slip(name, item.text("Name"))).map(|item| (item, rest));
    match dotted.or_else(slip) {
        Some((item, rest)) => then(item.text("Name").into(), rest, item),
        // `taskGroups.count` leaves the name out.
        None if rest.is_empty() && element.field(name).is_some() => Some(vec![Step::Any, name.into()]),
        None => then(name.into(), rest, &Value::Null),
    }
}

/// One slip of the fingers apart. Names that differ in a digit are siblings.
fn is_slip(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    a.eq_ignore_ascii_case(b) || strsim::osa_distance(&letters(a), &letters(b)) == 1
}

fn closest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = folded(name).collect();
    let scored = candidates.map(|it| (strsim::jaro_winkler(&name, &folded(it).collect::<String>()), it));
    scored.filter(|(score, _)| *score >= LEAST_LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

fn word(step: &Step) -> String {
    match step {
        Step::Key(key) => key.clone(),
        Step::Index(index) => index.to_string(),
        Step::Any => "*".to_owned(),
    }
}
