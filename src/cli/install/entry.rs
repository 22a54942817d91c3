//! This plugin's entry under `plugins.providers` in a project file, and the one under `packages`.
//!
//! Adding it only inserts text, and removing it only cuts text, so comments and layout stay. Each edit is parsed again
//! and counts only if the rest of the file says what it said before.

use std::ops::Range;

use serde_json::Value;

use crate::{
    error::{Error, Result},
    project::yaml::{self, Member, Node},
    version::PACKAGE_VERSION,
};

/// Where the binary goes, beside the project file. A relative path is the same in every clone.
pub const FOLDER: &str = ".pulumi-resource-nomad/bin";

const COMMENT: &str = "# Run `pulumi-resource-nomad install` once in each clone, to put the `nomad` plugin in place.";

/// The keys that lead to the list of providers.
const KEYS: [&str; 2] = ["plugins", "providers"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Absent,
    /// Pulumi takes the first entry with the name that it looks for.
    First,
    BehindAnother,
}

pub fn standing(text: &str) -> Result<Standing> {
    Ok(standing_in(&parse(text)?.content()))
}

/// The text with the entry in front of all others.
pub fn add(text: &str) -> Result<String> {
    let root = parse(text)?;
    if standing_in(&root.content()) == Standing::First {
        return Ok(text.to_owned());
    }
    let path = path_to_list(&root);
    let missing = KEYS.get(path.len()..).unwrap_or_default();
    let parent = path.last().map_or(&root, |member| member.value);
    // Nothing can be inserted into `null`, or into empty brackets of the other kind.
    let (brackets, other) = if missing.is_empty() { ("[]", "{}") } else { ("{}", "[]") };
    if text.get(parent.span.clone()).is_some_and(|word| ["~", "null", "Null", "NULL", other].contains(&word)) {
        return add(&splice(text, parent.span.clone(), brackets));
    }
    let first = parent.members().next().map(|member| member.key.span.start);

    let edits = if parent.is_flow(text) {
        vec![insert_in_flow(text, parent.span.start + 1, first, missing)]
    } else if let Some(Member { key, .. }) = path.last() {
        let below = line_end(text, key.span.start);
        let indent = if first.is_some() { indent_from(text, below) } else { indent_at(text, key.span.start) + 2 };
        vec![insert_lines(text, below, indent, missing)]
    } else {
        let top = line_start(text, first.unwrap_or_default());
        let indent = indent_at(text, top);
        // The end is the better place, but a line break would become part of a block of text that ends the file.
        let may_end_in_text = indent_at(text, text.len()) > indent;
        let places = [text.len(), top].into_iter().skip(may_end_in_text.into());
        places.map(|at| insert_lines(text, at, indent, missing)).collect()
    };
    edits.into_iter().find(|edit| is_faithful(&root, edit, Standing::First)).ok_or_else(|| {
        Error::new("its `plugins` are written in a way that this command can't add to").hint(format_args!(
            "put `{{ name: nomad, path: {FOLDER} }}` first in the list `plugins.providers`, and run the command again"
        ))
    })
}

/// The text without the entry, and without the keys that were added for it.
pub fn remove(text: &str) -> Result<String> {
    let root = parse(text)?;
    if standing_in(&root.content()) == Standing::Absent {
        return Ok(text.to_owned());
    }
    let mut path = path_to_list(&root);
    path.extend(path.last().and_then(|list| list.value.members().find(|item| is_ours(&item.value.content()))));
    let parents = [&root].into_iter().chain(path.iter().map(|member| member.value));
    let edits: Vec<String> = (parents.zip(&path))
        .map(|(parent, member)| without_comment(&splice(text, extent(text, parent, *member), "")))
        .filter(|edit| is_faithful(&root, edit, Standing::Absent))
        .collect();

    // An empty list that was there before the entry stays.
    let original = edits.iter().find(|edit| add(edit).is_ok_and(|again| again == text));
    original.or(edits.first()).cloned().ok_or_else(|| {
        Error::new("its `plugins` are written in a way that this command can't take from").hint(format_args!(
            "delete the entry with the path `{FOLDER}` from `plugins.providers`, and run the command again"
        ))
    })
}

/// `pulumi package add` records a binary by its name and version, which `pulumi install` takes for the official plugin's.
/// This puts the folder in their place.
pub fn take_package(text: &str) -> Result<String> {
    replace_package(text, |source| source == official_package(), &format!("./{FOLDER}"))
}

pub fn give_back_package(text: &str) -> Result<String> {
    replace_package(text, is_our_path, &official_package())
}

fn official_package() -> String {
    format!("nomad@{PACKAGE_VERSION}")
}

fn replace_package(text: &str, is_old: impl Fn(&str) -> bool, new: &str) -> Result<String> {
    let root = parse(text)?;
    let edited = root.member("packages").and_then(|packages| {
        let source = packages.value.member("nomad")?.value;
        let old = source.text().filter(|old| is_old(old))?;
        // Quotes around it stay.
        Some(splice(text, source.span.clone(), &text.get(source.span.clone())?.replacen(old, new, 1)))
    });
    Ok(edited.unwrap_or_else(|| text.to_owned()))
}

fn parse(text: &str) -> Result<Node> {
    let mapping = |root: Node| if root.is_mapping() { Ok(root) } else { Err("it holds no keys".to_owned()) };
    yaml::parse(text).and_then(mapping).map_err(|cause| Error::new(cause).hint("correct the file, and run again"))
}

/// As many of the [`KEYS`] as the file has.
fn path_to_list(root: &Node) -> Vec<Member<'_>> {
    let [outer, list] = KEYS;
    let plugins = root.member(outer);
    plugins.into_iter().chain(plugins.and_then(|plugins| plugins.value.member(list))).collect()
}

fn is_nomad(entry: &Value) -> bool {
    entry.get("name").is_some_and(|name| name == "nomad")
}

fn is_ours(entry: &Value) -> bool {
    is_nomad(entry) && entry.get("path").and_then(Value::as_str).is_some_and(is_our_path)
}

fn is_our_path(path: &str) -> bool {
    path.trim_start_matches("./").trim_end_matches('/') == FOLDER
}

fn standing_in(project: &Value) -> Standing {
    let entries = project.pointer("/plugins/providers").and_then(Value::as_array).into_iter().flatten();
    match entries.filter(|entry| is_nomad(entry)).position(is_ours) {
        None => Standing::Absent,
        Some(0) => Standing::First,
        Some(_) => Standing::BehindAnother,
    }
}

/// Whether the edit has the wanted effect, and no other.
fn is_faithful(before: &Node, edit: &str, wanted: Standing) -> bool {
    let after = parse(edit).map(|root| root.content());
    after.is_ok_and(|after| standing_in(&after) == wanted && all_but_ours(after) == all_but_ours(before.content()))
}

/// The project without the entry, and without the keys around it if they hold nothing else.
fn all_but_ours(mut project: Value) -> Value {
    if let Some(Value::Array(entries)) = project.pointer_mut("/plugins/providers") {
        entries.retain(|entry| !is_ours(entry));
    }
    let is_empty = |value: &Value| match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        scalar => matches!(scalar.as_str(), Some("" | "~")),
    };
    for (parent, key) in [("/plugins", "providers"), ("", "plugins")] {
        if let Some(Value::Object(members)) = project.pointer_mut(parent) {
            members.retain(|name, value| name != key || !is_empty(value));
        }
    }
    project
}

/// Inserts JSON, which is YAML too, at the front of a collection whose bracket ends at `inside`.
fn insert_in_flow(text: &str, inside: usize, first: Option<usize>, keys: &[&str]) -> String {
    let entry = format!(r#"{{ "name": "nomad", "path": "{FOLDER}" }}"#);
    let member = match keys {
        [] => entry,
        [list] => format!(r#""{list}": [{entry}]"#),
        [outer, list, ..] => format!(r#""{outer}": {{ "{list}": [{entry}] }}"#),
    };
    let Some(first) = first else { return splice(text, inside..inside, &member) };
    let gap = text.get(inside..first).filter(|gap| !gap.is_empty() && gap.trim().is_empty()).unwrap_or(" ");
    splice(text, first..first, &format!("{member},{gap}"))
}

/// Inserts the keys and the entry as a block. `at` is the start of a line, or the end of the text.
fn insert_lines(text: &str, at: usize, indent: usize, keys: &[&str]) -> String {
    let entry = ["- name: nomad".to_owned(), format!("  path: {FOLDER}")];
    let keyed = keys.iter().map(|key| format!("{key}:")).enumerate();
    let lines = [(0, COMMENT.to_owned())].into_iter().chain(keyed).chain(entry.map(|line| (keys.len(), line)));
    let lines: Vec<_> = lines.map(|(depth, line)| " ".repeat(indent + 2 * depth) + &line).collect();

    let newline = line_ending(text);
    let block = lines.join(newline);
    let is_mid_line = at == text.len() && !text.ends_with(LINE_ENDS);
    splice(text, at..at, &if is_mid_line { format!("{newline}{block}") } else { block + newline })
}

/// The text that goes with a member: its lines in a block, and one of the commas beside it in brackets.
fn extent(text: &str, parent: &Node, member: Member<'_>) -> Range<usize> {
    let Range { start, end } = member.key.span.start..member.value.span.end;
    if parent.is_flow(text) {
        let next = parent.members().map(|other| other.key.span.start).find(|other| *other > start);
        let previous = parent.members().map(|other| other.value.span.end).filter(|other| *other <= start).last();
        return next.map_or(previous.unwrap_or(start)..end, |next| start..next);
    }
    whole_lines(text, start..end)
}

fn without_comment(text: &str) -> String {
    let is_alone =
        |at: &usize| text.get(line_start(text, *at)..line_end(text, *at)).is_some_and(|line| line.trim() == COMMENT);
    text.find(COMMENT)
        .filter(is_alone)
        .map_or_else(|| text.to_owned(), |at| splice(text, whole_lines(text, at..at), ""))
}

/// The lines that a range touches. A last line with no line break takes the one before it along.
fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let Range { start, end } = line_start(text, range.start)..line_end(text, range.end);
    let is_unended = end == text.len() && !text.ends_with(LINE_ENDS);
    let head = text.get(..start).filter(|_| is_unended).and_then(|head| head.strip_suffix(line_ending(text)));
    head.map_or(start, str::len)..end
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// That of the first line.
fn line_ending(text: &str) -> &'static str {
    let first = text.get(..line_end(text, 0)).unwrap_or_default();
    ["\r\n", "\r"].into_iter().find(|ending| first.ends_with(ending)).unwrap_or("\n")
}

fn line_start(text: &str, at: usize) -> usize {
    text.get(..at).and_then(|head| head.rfind(LINE_ENDS)).map_or(0, |end| end + 1)
}

/// Where the next line starts.
fn line_end(text: &str, at: usize) -> usize {
    let Some(end) = text.get(at..).and_then(|rest| rest.find(LINE_ENDS)).map(|found| at + found) else {
        return text.len();
    };
    end + if text.get(end..end + 2) == Some("\r\n") { 2 } else { 1 }
}

fn indent_at(text: &str, at: usize) -> usize {
    indent_from(text, line_start(text, at))
}

/// The indentation of the first line from `start` on that is neither blank nor a comment.
fn indent_from(text: &str, start: usize) -> usize {
    let mut lines = text.get(start..).unwrap_or_default().split(LINE_ENDS);
    let line = lines.find(|line| !line.trim().is_empty() && !line.trim().starts_with('#')).unwrap_or_default();
    line.bytes().take_while(|byte| *byte == b' ').count()
}

fn splice(text: &str, range: Range<usize>, new: &str) -> String {
    [text.get(..range.start).unwrap_or_default(), new, text.get(range.end..).unwrap_or_default()].concat()
}

#[cfg(test)]
mod tests;
