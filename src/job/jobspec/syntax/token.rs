//! Tokens, nested by their brackets.

use std::ops::Range;

use crate::job::jobspec::text::slice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// One character of an operator or a separator.
    Mark(u8),
    /// Present only where it ends something: in a body or an object.
    Newline,
    Parens,
    Brackets,
    Braces,
    /// `"…"`. Its children are its interpolations and directives.
    Quoted,
    /// `<<END … END`, with children like those of a quoted string.
    Heredoc,
    /// `${…}`
    Interpolation,
    /// `%{…}`
    Directive,
}

#[derive(Debug)]
pub struct Token {
    pub kind: Kind,
    /// With the brackets or quotes.
    pub span: Range<usize>,
    pub children: Box<[Token]>,
}

impl Token {
    pub fn text<'a>(&self, text: &'a str) -> &'a str {
        slice(text, &self.span)
    }

    pub fn name<'a>(&self, text: &'a str) -> Option<&'a str> {
        (self.kind == Kind::Name).then(|| self.text(text))
    }

    pub fn is(&self, mark: u8) -> bool {
        self.kind == Kind::Mark(mark)
    }

    /// The span less its first and last byte.
    pub fn inside(&self) -> Range<usize> {
        self.span.start + 1..self.span.end.saturating_sub(1)
    }
}

/// From the first token to the last.
pub fn span_of(tokens: &[Token]) -> Range<usize> {
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end)
}

/// The tokens on each side of the one at `index`.
pub fn around(tokens: &[Token], index: usize) -> (&[Token], &[Token]) {
    (tokens.get(..index).unwrap_or_default(), tokens.get(index + 1..).unwrap_or_default())
}

/// Splits at the first `:` that answers no `?` among these tokens.
pub fn split_at_colon(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let mut questions = 0_usize;
    let colon = tokens.iter().position(|token| {
        match token.kind {
            Kind::Mark(b'?') => questions += 1,
            Kind::Mark(b':') if questions == 0 => return true,
            Kind::Mark(b':') => questions -= 1,
            _ => {}
        }
        false
    })?;
    Some(around(tokens, colon))
}

/// If the tokens begin with `for KEY, VALUE in`: the names, and what follows.
pub fn for_clause<'a>(text: &'a str, tokens: &'a [Token]) -> Option<(Vec<&'a str>, &'a [Token])> {
    let is = |token: &Token, word| token.name(text) == Some(word);
    match tokens {
        [first, ..] if !is(first, "for") => None,
        [_, key, comma, value, within, rest @ ..] if comma.is(b',') && is(within, "in") => {
            Some((vec![key.name(text)?, value.name(text)?], rest))
        }
        [_, value, within, rest @ ..] if is(within, "in") => Some((vec![value.name(text)?], rest)),
        _ => None,
    }
}
