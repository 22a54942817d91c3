//! Prints a value as an expression. The package schema tells a record from a map, and gives Go its types.

use std::collections::BTreeMap;

use serde_json::Value;

use super::language::Language::{self, Go, Python, TypeScript, Yaml};
use crate::{job::model::tree::Tree, property::Path};

/// The most characters between two brackets on one line.
const WIDTH: usize = 72;

/// These say what a record is, so they come first in it.
const LEADING: [&str; 4] = ["id", "name", "path", "driver"];

/// Where a program gets a string that it doesn't spell out.
pub enum Source {
    File(String),
    /// A key of the stack's configuration.
    Secret(String),
    /// A resource's name, and its property.
    Output(String, &'static str),
}

/// What comes before a value between brackets, such as `name:`, and the value.
pub(super) type Entry = (String, String);

pub struct Printer<'a> {
    pub language: Language,
    /// The package schema.
    pub package: &'a Value,
    /// These stand in for the values at their paths.
    pub sources: &'a BTreeMap<Path, Source>,
}

impl Printer<'_> {
    /// A value of the type that `schema` describes, or with null of no type, as the text of a whole file.
    pub fn expression(&self, value: &Value, schema: &Value) -> String {
        let text = self.value(value, schema, &Path::default(), 0);
        if self.language == Yaml { text.replace("\n  ", "\n").trim_start().to_owned() } else { text }
    }

    /// `depth` is the indentation of the line on which the value starts.
    pub(super) fn value(&self, value: &Value, schema: &Value, path: &Path, depth: usize) -> String {
        let language = self.language;
        let go = |otherwise: &str| go_type(schema).unwrap_or_else(|| format!("pulumi.{otherwise}"));
        let scalar = |kind, text: String| if language == Go { format!("{}({text})", go(kind)) } else { text };
        if let Some(source) = self.sources.get(path) {
            return self.source(source, depth);
        }
        match (value, language) {
            (Value::Null, Python) => "None".to_owned(),
            (Value::Null, Go) => "nil".to_owned(),
            (Value::Null, _) => "null".to_owned(),
            (Value::Bool(flag), Python) => if *flag { "True" } else { "False" }.to_owned(),
            (Value::Bool(flag), _) => scalar("Bool", flag.to_string()),
            (Value::Number(number), _) => scalar(if number.is_i64() { "Int" } else { "Float64" }, number.to_string()),
            (Value::String(text), _) => scalar("String", language.text(text, depth)),
            (Value::Array(items), _) => {
                let item = |(index, item)| self.value(item, schema.at("items"), &path.join(index), depth + 1);
                self.list(&go("Array"), items.iter().enumerate().map(item), depth)
            }
            (Value::Object(_), _) => {
                let token = schema.at("$ref").as_str().and_then(|reference| reference.strip_prefix("#/types/"));
                let Some(record) = token.and_then(|token| self.package.at("types").get(token)) else {
                    let entry = |(key, member): (&String, _)| {
                        let member =
                            self.value(member, schema.at("additionalProperties"), &path.join(&**key), depth + 1);
                        (language.key(key) + ":", member)
                    };
                    return self.map(&go("Map"), value.as_object().into_iter().flatten().map(entry).collect(), depth);
                };
                let mut fields = self.fields(value, record.at("properties"), path, depth);
                for (name, _) in &mut fields {
                    *name = if language == Python { format!("\"{name}\":") } else { format!("{name}:") };
                }
                self.map(&(go("") + "Args"), fields, depth)
            }
        }
    }

    /// The fields of a record, under their names in the SDK. Plain values come before blocks.
    pub(super) fn fields(&self, record: &Value, properties: &Value, path: &Path, depth: usize) -> Vec<Entry> {
        let is_block = |value: &Value| value.is_object() || value.get(0).is_some_and(Value::is_object);
        let mut fields = Vec::from_iter(record.as_object().into_iter().flatten());
        fields.retain(|(name, value)| !value.is_null() && properties.get(name).is_some());
        fields.sort_by_key(|(name, value)| (!LEADING.contains(&name.as_str()), is_block(value), *name == "groups"));
        let field = |(name, value): (&String, _)| {
            (self.language.property(name), self.value(value, properties.at(name), &path.join(&**name), depth + 1))
        };
        fields.into_iter().map(field).collect()
    }

    fn source(&self, source: &Source, depth: usize) -> String {
        let language = self.language;
        match (source, language) {
            (Source::File(path), Yaml) => self.map("", vec![("fn::readFile:".into(), language.quote(path))], depth),
            (Source::File(path), _) => format!("read({})", language.quote(path)),
            (Source::Secret(key), Yaml) => format!("${{{key}}}"),
            (Source::Secret(key), Go) => format!("cfg.RequireSecret({})", language.quote(key)),
            (Source::Secret(key), _) => {
                format!("config.{}({})", language.property("requireSecret"), language.quote(key))
            }
            (Source::Output(name, property), Yaml) => format!("${{{name}.{property}}}"),
            (Source::Output(name, "id"), Go) => format!("{}.ID()", language.variable(name)),
            (Source::Output(name, property), _) => {
                format!("{}.{}", language.variable(name), language.property(property))
            }
        }
    }

    pub(super) fn list(&self, go_type: &str, items: impl Iterator<Item = String>, depth: usize) -> String {
        let entries = items.map(|item| (String::new(), item)).collect();
        match self.language {
            Go => self.map(go_type, entries, depth),
            _ => self.enclose("[", entries, "]", depth),
        }
    }

    pub(super) fn map(&self, go_type: &str, entries: Vec<Entry>, depth: usize) -> String {
        self.enclose(&format!("{}{{", if self.language == Go { go_type } else { "" }), entries, "}", depth)
    }

    /// On one line if the entries are short, and otherwise as a [block](Self::block).
    pub(super) fn enclose(&self, open: &str, entries: Vec<Entry>, close: &str, depth: usize) -> String {
        let line = Vec::from_iter(entries.iter().map(|entry| joined(entry, 0))).join(", ");
        if line.len() > WIDTH || line.contains('\n') || (self.language == Yaml && !entries.is_empty()) {
            return self.block(open, entries, close, depth);
        }
        let gap = if self.language == TypeScript && close == "}" && !line.is_empty() { " " } else { "" };
        format!("{open}{gap}{line}{gap}{close}")
    }

    /// Each entry on a line of its own. YAML needs no brackets for that.
    pub(super) fn block(&self, open: &str, entries: Vec<Entry>, close: &str, depth: usize) -> String {
        let (language, indent) = (self.language, self.language.indent(depth + 1));
        if language == Yaml && !entries.is_empty() {
            let line = |(key, value): &Entry| match key.as_str() {
                "" => format!("\n{indent}- {}", value.trim_start()),
                _ => format!("\n{indent}{key}{}{value}", if value.starts_with('\n') { "" } else { " " }),
            };
            return entries.iter().map(line).collect();
        }
        let mut text = format!("{open}\n");
        for run in entries.chunk_by(|a, b| !a.1.contains('\n') && !b.1.contains('\n')) {
            // As gofmt does, which lines up the values of neighbours that have one line each.
            let width = run.iter().map(|(key, _)| key.chars().count()).max().filter(|_| language == Go);
            text.extend(run.iter().map(|entry| format!("{indent}{},\n", joined(entry, width.unwrap_or(0)))));
        }
        format!("{text}{}{close}", language.indent(depth))
    }
}

fn joined((key, value): &Entry, width: usize) -> String {
    if key.ends_with(':') { format!("{key:width$} {value}") } else { format!("{key}{value}") }
}

/// `None` where any value will do.
fn go_type(schema: &Value) -> Option<String> {
    let of = |element: &str| go_type(schema.at(element)).unwrap_or_else(|| "pulumi.".to_owned());
    Some(match schema.at("type").as_str() {
        Some("string") => "pulumi.String".to_owned(),
        Some("integer") => "pulumi.Int".to_owned(),
        Some("number") => "pulumi.Float64".to_owned(),
        Some("boolean") => "pulumi.Bool".to_owned(),
        Some("array") => of("items") + "Array",
        Some(_) => of("additionalProperties") + "Map",
        None => format!("nomad.{}", schema.at("$ref").as_str()?.rsplit_once(':')?.1),
    })
}
