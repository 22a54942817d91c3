//! How a preview prints a value that changes.

use serde_json::Value;
use similar::{DiffOp, DiffTag, TextDiff};

use super::Path;

/// A line that is no longer than this is printed whole.
const WIDTH: usize = 100;
/// The most characters that are printed of one line's change.
const MOST_CHARACTERS: usize = 100_000;
/// The longest text that gets a line diff. Finding one for a longer text could hold up a preview.
const MOST_LINES: usize = 10_000;

/// A place whose value in the cluster is `old` and will be `new`. `None` means that there is no value.
pub struct ChangedValue<'a> {
    pub path: &'a Path,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
    /// Where the old value has come from, if not from the program.
    pub origin: Option<&'a str>,
}

/// How much of a change is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    PathAlone,
    Values,
    /// The values, which are the same items in another order.
    Order,
}

impl ChangedValue<'_> {
    /// One line such as `~ count: 7 => 3`, or a line diff for text of several lines.
    pub fn lines(&self, detail: Detail) -> Vec<String> {
        let Self { path, old, new, origin } = *self;
        let origin = origin.map(|origin| format!("   ({origin})")).unwrap_or_default();
        let sign = match (old, new) {
            (None, Some(_)) => '+',
            (Some(_), None) => '-',
            _ => '~',
        };
        let line = |values: &str| format!("{sign} {path}{values}{origin}");
        match (old, new, old.map_or(Some(""), Value::as_str).zip(new.map_or(Some(""), Value::as_str))) {
            _ if detail == Detail::PathAlone => vec![line("")],
            (_, _, Some((old, new))) if old.contains('\n') || new.contains('\n') => {
                [line(":")].into_iter().chain(line_diff(old, new)).collect()
            }
            (Some(old), Some(new), _) => {
                let (old, new) = excerpts(&inline(old), &inline(new));
                vec![line(&format!(": {}{old} => {new}", if detail == Detail::Order { "order " } else { "" }))]
            }
            (Some(only), None, _) | (None, Some(only), _) => {
                vec![line(&format!(": {}", at_most(MOST_CHARACTERS, &inline(only))))]
            }
            (None, None, _) => vec![line("")],
        }
    }
}

/// The one message about an object: what it is, and below that the lines.
pub fn message(subject: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let add = |message: String, line: &str| message + "\n  " + &printable(line);
    without_markup(&lines.into_iter().fold(printable(subject), |message, line| add(message, line.as_ref())))
}

/// Pulumi reads `<{%…%}>` as a colour. The escape means the same in a quoted value or key.
pub fn without_markup(text: &str) -> String {
    text.replace("<{%", "\\u003c{%")
}

/// The line with its control characters escaped.
pub fn printable(line: &str) -> String {
    let escaped = |c: char| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.to_string() };
    line.chars().map(escaped).collect()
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

/// Two long texts without most of what both begin and end with.
fn excerpts(old: &str, new: &str) -> (String, String) {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.chars()));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old.iter().skip(start).rev().zip(new.iter().skip(start).rev()).take_while(|(a, b)| a == b).count();
    let is_long = old.len().max(new.len()) > WIDTH;
    let [start, end] = [start, end].map(|shared| if is_long && shared > WIDTH / 2 { shared - WIDTH / 4 } else { 0 });
    let excerpt = |text: &[char]| {
        let shown = String::from_iter(text.get(start..text.len() - end).unwrap_or_default());
        let ellipsis = |cut: usize| if cut > 0 { "…" } else { "" };
        format!("{}{}{}", ellipsis(start), at_most(MOST_CHARACTERS, &shown), ellipsis(end))
    };
    (excerpt(&old), excerpt(&new))
}

fn at_most(characters: usize, text: &str) -> String {
    match text.chars().count().saturating_sub(characters) {
        0 => text.to_owned(),
        rest => format!(
            "{}… ({})",
            String::from_iter(text.chars().take(characters)),
            counted(rest as u64, "more character")
        ),
    }
}

/// Every line that changes, between one that doesn't on either side.
fn line_diff(old: &str, new: &str) -> Vec<String> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    if old == new {
        return vec!["    (only the line endings differ)".to_owned()];
    }
    if old.len().max(new.len()) > MOST_LINES {
        let [before, after] = [&old, &new].map(|lines| counted(lines.len() as u64, "line"));
        return vec![format!("    {before} => {after}, none of them shown: the limit is {MOST_LINES}")];
    }
    let mut lines = Vec::new();
    for hunk in TextDiff::from_slices(&old, &new).grouped_ops(1) {
        lines.extend((!lines.is_empty()).then(|| (' ', "…".to_owned())));
        for (tag, before, after) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (before, after) = (old.get(before).unwrap_or_default(), new.get(after).unwrap_or_default());
            let whole = |lines: &[&str]| lines.iter().map(|line| at_most(MOST_CHARACTERS, line)).collect();
            let (removed, added): (Vec<String>, Vec<String>) = match tag {
                DiffTag::Equal => {
                    lines.extend(before.iter().map(|line| (' ', at_most(WIDTH, line))));
                    continue;
                }
                _ if before.len() == after.len() => before.iter().zip(after).map(|(a, b)| excerpts(a, b)).unzip(),
                _ => (whole(before), whole(after)),
            };
            lines.extend(removed.into_iter().map(|line| ('-', line)).chain(added.into_iter().map(|line| ('+', line))));
        }
    }
    lines.into_iter().map(|(sign, line)| format!("    {sign} {line}").trim_end().to_owned()).collect()
}

/// The first ten names, and how many more there are.
pub fn some_of(mut names: impl Iterator<Item = impl ToString>) -> String {
    let mut shown: Vec<String> = names.by_ref().take(10).map(|name| name.to_string()).collect();
    shown.extend(Some(names.count()).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more")));
    shown.join(", ")
}

/// A number with its noun, such as `1 line` or `2 lines`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
