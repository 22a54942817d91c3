//! The blocks and attributes of a file. Expressions stay tokens.
//!
//! A malformed body is refused here rather than by Nomad, whose recovery from such an error skips closing braces, and
//! so can nest deeper than the brackets do.

use std::ops::Range;

use super::token::{Kind, Token, span_of};
use crate::job::jobspec::error::Flaw;
use crate::job::jobspec::text::slice;
use crate::job::model::strings::unescape;

#[derive(Default)]
pub struct Body<'a> {
    pub attributes: Vec<Attribute<'a>>,
    pub blocks: Vec<Block<'a>>,
}

pub struct Attribute<'a> {
    pub name: &'a str,
    pub offset: usize,
    pub value: &'a [Token],
}

pub struct Block<'a> {
    pub kind: &'a str,
    /// The first label, which is all that Nomad's own blocks have.
    pub label: Option<String>,
    pub span: Range<usize>,
    /// Just after the `{`, unless the whole block is one line.
    pub first_line: Option<usize>,
    pub body: Body<'a>,
}

impl<'a> Body<'a> {
    pub fn parse(text: &'a str, tokens: &'a [Token]) -> Result<Self, Flaw> {
        let mut body = Self::default();
        for line in tokens.split(|token| token.kind == Kind::Newline) {
            let Some((first, rest)) = line.split_first() else { continue };
            let offset = first.span.start;
            match (first.name(text), rest) {
                (Some(name), [equals, value @ ..]) if equals.is(b'=') => {
                    body.attributes.push(Attribute { name, offset, value });
                }
                (Some(kind), [labels @ .., braces]) if braces.kind == Kind::Braces && labels.iter().all(is_label) => {
                    let label = labels.first().and_then(|label| label_text(text, label));
                    let has_lines = braces.children.first().is_some_and(|token| token.kind == Kind::Newline);
                    let (span, first_line) = (span_of(line), has_lines.then_some(braces.inside().start));
                    body.blocks.push(Block { kind, label, span, first_line, body: Self::within(text, braces)? });
                }
                _ => return Err(malformed(offset, line)),
            }
        }
        Ok(body)
    }

    fn within(text: &'a str, braces: &'a Token) -> Result<Self, Flaw> {
        let body = Self::parse(text, &braces.children)?;
        let is_newline = |token: &Token| token.kind == Kind::Newline;
        let (Some(first), Some(last)) = (braces.children.first(), braces.children.last()) else { return Ok(body) };
        if is_newline(first) && !is_newline(last) {
            return Err(Flaw::syntax(braces.inside().end, "the `}` of a block of several lines needs its own line"));
        }
        if !is_newline(first) && (!body.blocks.is_empty() || braces.children.iter().any(is_newline)) {
            let reason = "start a new line after `{`, unless the block is one line with a single `name = value`";
            return Err(Flaw::syntax(first.span.start, reason));
        }
        Ok(body)
    }

    pub fn attribute(&self, name: &str) -> Option<&'a [Token]> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| attribute.value)
    }

    pub fn blocks_of(&self, kind: &'static str) -> impl Iterator<Item = &Block<'a>> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}

fn is_label(token: &Token) -> bool {
    matches!(token.kind, Kind::Name | Kind::Quoted)
}

fn label_text(text: &str, label: &Token) -> Option<String> {
    match label.kind {
        Kind::Quoted if label.children.is_empty() => unescape(slice(text, &label.inside())),
        _ => label.name(text).map(str::to_owned),
    }
}

fn malformed(offset: usize, line: &[Token]) -> Flaw {
    let name = line.iter().position(|token| token.is(b'=')).and_then(|equals| line.get(..equals)).unwrap_or_default();
    let is_map_key = |token: &Token| token.kind == Kind::Quoted || token.is(b'.');
    let reason = if matches!(name, [key] | [_, key, _, ..] if is_map_key(key)) {
        "a name in a block can't be quoted or hold a dot; for such keys write a map, as in `meta = { \"a.b\" = 1 }`"
    } else {
        "expected `name = value` or a block, alone on its line"
    };
    Flaw::syntax(offset, reason)
}
