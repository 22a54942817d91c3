//! Gives `hcl2.vars` the meaning of `-var`, though the endpoint takes only the text of a variable file.

use std::collections::BTreeMap;
use std::ops::Range;

use super::outline::Body;
use super::token::{Kind, Token, around, split_at_colon};
use super::{scan, strings};
use crate::job::hcl::error::{Cause, Flaw};
use crate::job::hcl::limits::{self, Limit};

/// What `-var` needs to know of a variable's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// The value is the text as it stands.
    Text,
    /// The value is the text, converted.
    Number,
    /// The text is an expression.
    Other,
}

pub struct Declaration<'a> {
    pub kind: Type,
    pub default: Option<&'a [Token]>,
    pub offset: usize,
}

pub struct Variables<'a> {
    pub declared: BTreeMap<&'a str, Declaration<'a>>,
    /// The `variable` and `variables` blocks.
    pub blocks: Vec<Range<usize>>,
}

/// A variable's name, and the expression that a variable file would give it.
pub type Assignment = (String, String);

impl<'a> Variables<'a> {
    pub fn declared_in(text: &'a str, file: &'a Body<'a>) -> Self {
        let mut variables = Self { declared: BTreeMap::new(), blocks: Vec::new() };
        for block in file.blocks_of("variable") {
            let Some(name) = block.label.as_deref().filter(|name| strings::is_name(name)) else { continue };
            let default = block.body.attribute("default");
            let kind = match block.body.attribute("type") {
                Some([only]) if only.name(text) == Some("string") => Type::Text,
                Some([only]) if only.name(text) == Some("number") => Type::Number,
                Some(_) => Type::Other,
                None => default.map_or(Type::Text, type_of),
            };
            variables.declared.insert(name, Declaration { kind, default, offset: block.span.start });
            variables.blocks.push(block.span.clone());
        }
        for block in file.blocks_of("variables") {
            for entry in &block.body.attributes {
                let (kind, default) = (type_of(entry.value), Some(entry.value));
                variables.declared.insert(entry.name, Declaration { kind, default, offset: entry.offset });
            }
            variables.blocks.push(block.span.clone());
        }
        variables
    }

    /// `line_of` gives the user's line for an offset.
    pub fn assign(
        &self,
        values: &BTreeMap<String, String>,
        line_of: impl Fn(usize) -> usize,
    ) -> Result<Vec<Assignment>, Flaw> {
        if values.values().map(String::len).sum::<usize>() > limits::VARIABLE_BYTES {
            return Err(Cause::Limit(Limit::Variables).into());
        }
        let mut assignments = Vec::new();
        for (name, value) in values {
            let Some(declaration) = self.declared.get(name.as_str()) else {
                let nearest = self.nearest(name).map(|(nearest, offset)| (nearest.to_owned(), line_of(offset)));
                return Err(Cause::Undeclared { name: name.clone(), nearest }.into());
            };
            let expression = expression(declaration.kind, value)
                .map_err(|flaw| Cause::Value { name: name.clone(), cause: Box::new(flaw.cause) })?;
            assignments.push((name.clone(), expression));
        }
        let unset = self.declared.iter().filter(|(name, it)| it.default.is_none() && !values.contains_key(**name));
        match unset.min_by_key(|(_, declaration)| declaration.offset) {
            Some((name, declaration)) => Err(Flaw::at(declaration.offset, Cause::Unset { name: (*name).to_owned() })),
            None => Ok(assignments),
        }
    }

    fn nearest(&self, name: &str) -> Option<(&'a str, usize)> {
        // Edit distance is quadratic, and the start of a name says enough.
        let start = |name: &str| name.chars().take(64).collect::<String>().to_lowercase();
        let wanted = start(name);
        let nearest = self.declared.iter().min_by_key(|(declared, _)| strsim::osa_distance(&wanted, &start(declared)));
        nearest.map(|(name, declaration)| (*name, declaration.offset))
    }
}

/// A value whose brackets balance can't spill out of the parentheses into a second assignment.
fn expression(kind: Type, value: &str) -> Result<String, Flaw> {
    if kind != Type::Other {
        return Ok(strings::quote(value));
    }
    if scan::expression(value)?.is_empty() {
        return Err(Flaw::syntax(0, "expected an expression, found nothing"));
    }
    Ok(format!("(\n{value}\n)"))
}

/// The type of a default, in which Nomad allows no call and no reference, told from its outermost operator.
fn type_of(default: &[Token]) -> Type {
    let has = |marks: &[u8]| default.iter().any(|token| marks.iter().any(|&mark| token.is(mark)));
    if let Some(question) = default.iter().position(|token| token.is(b'?')) {
        let branches = split_at_colon(around(default, question).1);
        return match branches.map(|(yes, no)| (type_of(yes), type_of(no))) {
            Some((Type::Text, _) | (_, Type::Text)) => Type::Text,
            Some((Type::Number, _) | (_, Type::Number)) => Type::Number,
            _ => Type::Other,
        };
    }
    match default {
        _ if has(b"=<>!&|") => Type::Other,
        _ if has(b"+-*/%") => Type::Number,
        [only] => match (only.kind, &*only.children) {
            (Kind::Parens, inner) => type_of(inner),
            // A string that is one interpolation has the type of what it interpolates.
            (Kind::Quoted, [part]) if part.span == only.inside() => type_of(&part.children),
            (Kind::Quoted | Kind::Heredoc, _) => Type::Text,
            (Kind::Number, _) => Type::Number,
            _ => Type::Other,
        },
        _ => Type::Other,
    }
}
