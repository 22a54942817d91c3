//! Writes a spec as HCL that Nomad reads back to the letter, and that a person can read too.

use std::ptr;

use hcl::{
    Attribute, BlockLabel, Body, Expression, Identifier, ObjectKey, Structure,
    expr::{Heredoc, TemplateExpr},
    format::{Format, Formatter},
};
use serde_json::Value;

use super::{
    Spec,
    blocks::{JOB, TASK},
    shape::{Block, Kind, MapSyntax},
    typed_driver::untyped,
};
use crate::{
    job::model::strings::{escape_markers, has_few_marks, quote_plainly},
    property::{Object, Path},
};

impl Spec {
    /// The jobspec. Labelled blocks are in the order of their names, or of the job that the spec was made from.
    pub fn to_hcl(&self) -> String {
        let mut fields = self.value.as_object().cloned().unwrap_or_default();
        let id = fields.remove("id").unwrap_or_default();
        let body = self.body(&JOB, &fields, &Path::default());
        let job = block("job", id.as_str(), body);
        // `hcl-rs` indents the brace that closes an empty block. No string holds a bare NUL, so with that as the indent,
        // mending it can't touch a user's text.
        let mut formatter = Formatter::builder().compact_arrays(true).indent(b"\0").build_vec();
        // Only the writer can fail, and this one is a buffer.
        let text = job.format_string(&mut formatter).unwrap_or_default();
        let indented = |line: &str| {
            let rest = line.trim_start_matches('\0');
            "  ".repeat(line.len() - rest.len()) + &rest.replace('\0', "")
        };
        text.split_inclusive('\n').map(indented).collect()
    }

    fn body(&self, shape: &Block, members: &Object, path: &Path) -> Vec<Structure> {
        let untyped = if ptr::eq(shape, &TASK) { untyped(members) } else { None };
        let members = untyped.as_ref().unwrap_or(members);
        let mut body = Vec::new();
        for field in shape.fields {
            let Some(value) = members.get(field.name).filter(|value| !value.is_null()) else { continue };
            let (name, path) = (field.hcl_name(), path.join(field.name));
            let nested = |shape, label, value: &Value, path: &Path| {
                block(&name, label, value.as_object().map(|it| self.body(shape, it, path)).unwrap_or_default())
            };
            match (field.kind, value) {
                (Kind::Block(shape), _) => body.push(nested(shape, None, value, &path)),
                (Kind::Repeated(shape), Value::Array(items)) => {
                    body.extend(items.iter().enumerate().map(|(index, it)| nested(shape, None, it, &path.join(index))));
                }
                (Kind::Labelled(shape, _), Value::Object(members)) => {
                    let mut labelled = Vec::from_iter(members.iter().map(|(key, it)| (path.join(&**key), key, it)));
                    labelled.sort_by_key(|(path, ..)| self.positions.get(path));
                    body.extend(labelled.iter().map(|(path, label, it)| nested(shape, Some(label), it, path)));
                }
                (Kind::Map(_, MapSyntax::Either), Value::Object(members)) if has_plain_keys(members) => {
                    body.push(block(&name, None, free_body(members)));
                }
                (Kind::Free | Kind::Map(_, MapSyntax::Block), Value::Object(members)) => {
                    let literals = self.literals.get(&path).into_iter().flatten();
                    let literals =
                        literals.map(|(key, it)| Attribute::new(Identifier::sanitized(key), literal(it)).into());
                    body.push(block(
                        &name,
                        None,
                        attributes_first(free_body(members).into_iter().chain(literals).collect()),
                    ));
                }
                _ => body.push(attribute(&name, value)),
            }
        }
        attributes_first(body)
    }
}

/// In a driver's `config`, an object is a block and a list of objects is a repeated block.
fn free_body(members: &Object) -> Vec<Structure> {
    let mut body = Vec::new();
    for (name, value) in members {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let blocks: Option<Vec<_>> = items.iter().map(|it| it.as_object().filter(|it| has_plain_keys(it))).collect();
        match blocks.filter(|blocks| !blocks.is_empty() && name != "dynamic") {
            Some(blocks) => body.extend(blocks.into_iter().map(|it| block(name, None, free_body(it)))),
            None => body.push(attribute(name, value)),
        }
    }
    attributes_first(body)
}

fn has_plain_keys(members: &Object) -> bool {
    members.keys().all(|key| is_plain(key))
}

/// Whether a key can do without quotes in every version of Nomad.
fn is_plain(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

fn attributes_first(mut body: Vec<Structure>) -> Vec<Structure> {
    body.sort_by_key(Structure::is_block);
    body
}

fn block(name: &str, label: Option<&str>, body: Vec<Structure>) -> Structure {
    let labels = Vec::from_iter(label.map(|label| BlockLabel::Identifier(Identifier::unchecked(quote_plainly(label)))));
    hcl::Block { identifier: Identifier::sanitized(name), labels, body: Body(body) }.into()
}

fn attribute(name: &str, value: &Value) -> Structure {
    let value = value.as_str().and_then(heredoc).unwrap_or_else(|| expression(value));
    Attribute::new(Identifier::sanitized(name), value).into()
}

fn expression(value: &Value) -> Expression {
    match value {
        Value::Null => Expression::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(0.0).into(), Into::into),
        Value::String(text) => string(text),
        Value::Array(items) => Expression::Array(items.iter().map(expression).collect()),
        Value::Object(members) => {
            // Nomad's parser makes a list of one from a block. An object within an object must come out the same.
            let member =
                |it: &Value| if it.is_object() { Expression::Array(vec![expression(it)]) } else { expression(it) };
            Expression::Object(
                members.iter().map(|(key, it)| (ObjectKey::Expression(string(key)), member(it))).collect(),
            )
        }
    }
}

/// The value with every object as it is, and none made a list of one.
fn literal(value: &Value) -> Expression {
    match value {
        Value::Array(items) => Expression::Array(items.iter().map(literal).collect()),
        Value::Object(members) => Expression::Object(
            members.iter().map(|(key, it)| (ObjectKey::Expression(string(key)), literal(it))).collect(),
        ),
        scalar => expression(scalar),
    }
}

/// `hcl-rs` leaves `$${` as it is once it has met a `${`, which loses a `$`. So it is handed finished literals.
fn string(text: &str) -> Expression {
    let quoted = quote_plainly(text);
    TemplateExpr::QuotedString(quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()).into()
}

/// Several whole lines read best as they are. A heredoc has no escape for a control character.
fn heredoc(text: &str) -> Option<Expression> {
    let is_printable = |letter: char| !letter.is_control() || matches!(letter, '\n' | '\t');
    if !text.strip_suffix('\n')?.contains('\n') || !text.chars().all(is_printable) || !has_few_marks(text) {
        return None;
    }
    let delimiter = ["EOT", "EOF", "END_OF_TEXT"].into_iter().find(|delimiter| !text.contains(delimiter))?;
    Some(TemplateExpr::Heredoc(Heredoc::new(Identifier::sanitized(delimiter), escape_markers(text))).into())
}
