//! Gives `hcl2.vars` the meaning of `-var`, though the endpoint takes only the text of a variable file.

use std::collections::BTreeMap;
use std::ops::Range;

use super::outline::Body;
use super::scan;
use super::token::{Kind, Token, around, split_at_colon};
use crate::job::jobspec::error::{Cause, Flaw};
use crate::job::jobspec::limits::{self, Limit};
use crate::job::model::strings;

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

/// A variable's value.
pub struct Assignment {
    pub name: String,
    pub value: Given,
    /// The variable file that it comes from. `None` for `hcl2.vars`.
    pub file: Option<String>,
}

pub enum Given {
    Text(String),
    /// One expression, whose brackets balance.
    Expression(String),
}

impl Given {
    fn as_str(&self) -> &str {
        let (Self::Text(text) | Self::Expression(text)) = self;
        text
    }

    /// What a variable file has after the `=`. The parentheses keep an expression from spilling into a second assignment.
    pub fn to_hcl(&self) -> String {
        match self {
            Self::Text(text) => strings::quote(text),
            Self::Expression(text) => format!("(\n{text}\n)"),
        }
    }

    /// The same value as a person would write it.
    pub fn to_plain_hcl(&self) -> String {
        match self {
            Self::Text(text) => strings::quote_plainly(text),
            Self::Expression(text) if !text.contains('\n') => text.clone(),
            Self::Expression(_) => self.to_hcl(),
        }
    }
}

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

    /// The value that counts for each variable, in the order of their names. `vars` beats the files, and a later file an
    /// earlier one. `line_of` gives the user's line for an offset.
    pub fn assign(
        &self,
        from_files: Vec<Assignment>,
        vars: &BTreeMap<String, String>,
        line_of: impl Fn(usize) -> usize,
    ) -> Result<Vec<Assignment>, Flaw> {
        let from_vars = vars.iter().map(|(name, text)| Assignment {
            name: name.clone(),
            value: Given::Text(text.clone()),
            file: None,
        });
        let mut values: BTreeMap<_, _> =
            from_files.into_iter().chain(from_vars).map(|it| (it.name.clone(), it)).collect();
        if values.values().map(|given| given.value.as_str().len()).sum::<usize>() > limits::VARIABLE_BYTES {
            return Err(Cause::Limit(Limit::Variables).into());
        }
        for Assignment { name, value, file } in values.values_mut() {
            let Some(declaration) = self.declared.get(name.as_str()) else {
                let nearest = self.nearest(name).map(|(nearest, offset)| (nearest.to_owned(), line_of(offset)));
                return Err(Cause::Undeclared { name: name.clone(), file: file.clone(), nearest }.into());
            };
            if declaration.kind == Type::Other && file.is_none() {
                *value = expression(value.as_str()).map_err(|flaw| Cause::Value {
                    name: name.clone(),
                    file: None,
                    cause: Box::new(flaw.cause),
                })?;
            }
        }
        let unset = self.declared.iter().filter(|(name, it)| it.default.is_none() && !values.contains_key(**name));
        match unset.min_by_key(|(_, declaration)| declaration.offset) {
            Some((name, declaration)) => Err(Flaw::at(declaration.offset, Cause::Unset { name: (*name).to_owned() })),
            None => Ok(values.into_values().collect()),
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

fn expression(value: &str) -> Result<Given, Flaw> {
    if scan::expression(value)?.is_empty() {
        return Err(Flaw::syntax(0, "expected an expression, found nothing"));
    }
    Ok(Given::Expression(value.to_owned()))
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
