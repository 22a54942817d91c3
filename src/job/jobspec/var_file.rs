//! Variable files, as `nomad job run -var-file` takes them: HCL attributes, or one JSON object.

use std::collections::BTreeSet;

use super::error::{Cause, Error, Flaw, Origin, Reporter};
use super::files::{Answer, Digests};
use super::json::{self, Node};
use super::limits::{self, Limit};
use super::syntax::outline::Body;
use super::syntax::scan;
use super::syntax::token::{Kind, span_of};
use super::syntax::variables::{Assignment, Given};
use super::text::{self, slice};
use crate::job::model::strings::{quote, unescape};

/// One entry of `hcl2.varFiles`.
#[derive(Clone, PartialEq, Eq)]
pub struct VarFile {
    /// As the program gives it.
    pub path: String,
    pub text: String,
}

impl VarFile {
    /// Its key in [`Digests`].
    pub fn key(path: &str) -> String {
        format!("varFile({})", serde_json::Value::from(path))
    }

    /// The reverse of [`Self::key`].
    pub fn path_in(key: &str) -> Option<String> {
        serde_json::from_str(key.strip_prefix("varFile(")?.strip_suffix(')')?).ok()
    }

    pub(super) fn digests(files: &[Self]) -> Digests {
        files.iter().map(|file| (Self::key(&file.path), Answer::Text(text::clean(&file.text)).digest())).collect()
    }

    pub(super) fn assignments(&self, secret: bool) -> Result<Vec<Assignment>, Error> {
        // A heredoc can't end on a last line that has no newline.
        let reporter =
            Reporter { text: text::clean(&self.text) + "\n", secret, origin: Origin::VarFile(self.path.clone()) };
        let entries = entries(&reporter.text).map_err(|flaw| reporter.error(flaw))?;
        let mut seen = BTreeSet::new();
        if let Some(again) = entries.iter().find(|entry| !seen.insert(&entry.name)) {
            return Err(reporter.error(Flaw::syntax(again.offset, "the file sets this variable twice")));
        }
        let assignment = |Entry { name, value, .. }| Assignment { name, value, file: Some(self.path.clone()) };
        Ok(entries.into_iter().map(assignment).collect())
    }
}

pub struct Entry {
    pub name: String,
    pub value: Given,
    offset: usize,
}

/// What a cleaned text sets, in its order.
pub fn entries(text: &str) -> Result<Vec<Entry>, Flaw> {
    if text.len() > limits::VARIABLE_BYTES {
        return Err(Cause::Limit(Limit::Variables).into());
    }
    if text::looks_like_utf16(text) {
        return Err(Cause::Utf16.into());
    }
    if text::is_json(text) { json_entries(text) } else { native_entries(text) }
}

fn native_entries(text: &str) -> Result<Vec<Entry>, Flaw> {
    let tokens = scan::body(text)?;
    let body = Body::parse(text, &tokens)?;
    if let Some(block) = body.blocks.first() {
        return Err(Flaw::syntax(block.span.start, "a variable file holds only `name = value`, and no blocks"));
    }
    let mut entries = Vec::new();
    for attribute in &body.attributes {
        let literal = match attribute.value {
            [] => return Err(Flaw::syntax(attribute.offset, "expected an expression, found nothing")),
            [only] if only.kind == Kind::Quoted && only.children.is_empty() => unescape(slice(text, &only.inside())),
            _ => None,
        };
        let expression = || Given::Expression(slice(text, &span_of(attribute.value)).to_owned());
        let (name, offset) = (attribute.name.to_owned(), attribute.offset);
        entries.push(Entry { name, value: literal.map_or_else(expression, Given::Text), offset });
    }
    Ok(entries)
}

/// In JSON the strings are literal, and the key `//` holds a comment.
fn json_entries(text: &str) -> Result<Vec<Entry>, Flaw> {
    let root = json::parse(text)?;
    let entry = |(key, value): &(Node, Node)| {
        let name = key.text().filter(|name| *name != "//")?.to_owned();
        let expression = || Given::Expression(expression(text, value));
        Some(Entry {
            name,
            value: value.text().map_or_else(expression, |it| Given::Text(it.into())),
            offset: key.span.start,
        })
    };
    Ok(root.members().into_iter().filter_map(entry).collect())
}

fn expression(text: &str, node: &Node) -> String {
    let listed = |items: Vec<String>| items.join(", ");
    match &node.value {
        json::Value::Plain => slice(text, &node.span).to_owned(),
        json::Value::Text(string) => quote(string),
        json::Value::Array(items) => format!("[{}]", listed(items.iter().map(|it| expression(text, it)).collect())),
        json::Value::Object(members) => {
            let member =
                |(key, value): &(Node, Node)| format!("{} = {}", expression(text, key), expression(text, value));
            format!("{{{}}}", listed(members.iter().map(member).collect()))
        }
    }
}
