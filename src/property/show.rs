//! How a preview prints a value that changes.

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::Path;

/// How many characters of a value fit on a line.
const WIDTH: usize = 100;
/// How many lines of a line diff are shown.
const HEIGHT: usize = 12;
/// Past this many lines, finding the shortest line diff could hold up a preview.
const MOST_LINES: usize = 5_000;

/// A place whose value in the cluster is `old` and will be `new`. `None` means that there is no value.
pub struct ChangedValue<'a> {
    pub path: &'a Path,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
    /// Whether someone has changed it outside Pulumi.
    pub is_outside: bool,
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
        let Self { path, old, new, is_outside } = *self;
        let origin = if is_outside { "   (changed outside Pulumi)" } else { "" };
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
            (Some(only), None, _) | (None, Some(only), _) => vec![line(&format!(": {}", excerpt(&inline(only), 0)))],
            (None, None, _) => vec![line("")],
        }
    }
}

/// The one message about an object: what it is, and below that the lines.
pub fn message(subject: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let add = |message, line: &str| format!("{message}\n  {}", printable(line));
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

/// A number with its noun, such as `1 line` or `2 lines`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
