//! Cuts text into tokens as Nomad does, and refuses what would make its parser recurse without bound.

use super::token::{Kind, Token, for_clause};
use crate::job::jobspec::error::{Cause, Flaw};
use crate::job::jobspec::limits::{self, Limit};

type Scanned<T> = Result<T, Flaw>;

/// The tokens of a whole file.
pub fn body(text: &str) -> Scanned<Vec<Token>> {
    bounded(Scanner::new(text).tokens(None)?)
}

/// The tokens of one expression, in which a newline ends nothing.
pub fn expression(text: &str) -> Scanned<Vec<Token>> {
    let mut tokens = Scanner::new(text).tokens(None)?;
    tokens.retain(|token| token.kind != Kind::Newline);
    bounded(tokens)
}

/// The interpolations and directives of a template with no quotes around it, as in HCL's JSON syntax.
pub fn template(text: &str) -> Scanned<Vec<Token>> {
    bounded(Scanner::new(text).template(0, End::Text)?)
}

fn bounded(tokens: Vec<Token>) -> Scanned<Vec<Token>> {
    longest_chain(&tokens)?;
    Ok(tokens)
}

/// An upper bound on the operators between the root of an expression and any of its leaves.
fn longest_chain(tokens: &[Token]) -> Scanned<usize> {
    let mut longest = 0;
    for expression in tokens.split(|token| token.kind == Kind::Newline || token.is(b',')) {
        let (mut own, mut below) = (0, 0);
        for token in expression {
            own += usize::from(matches!(token.kind, Kind::Mark(_) | Kind::Brackets));
            below = below.max(longest_chain(&token.children)?);
            if own + below > limits::CHAIN {
                return Err(Flaw::at(token.span.start, Cause::Limit(Limit::Chain)));
            }
        }
        longest = longest.max(own + below);
    }
    Ok(longest)
}

/// What ends a template.
#[derive(Clone, Copy, PartialEq)]
enum End<'a> {
    Quote,
    Marker(&'a str),
    Text,
}

/// An open bracket: where it is, and what closes it.
#[derive(Clone, Copy)]
struct Open(usize, u8);

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn rest_of_text(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn rest_of_line(&self) -> &'a str {
        self.rest_of_text().split('\n').next().unwrap_or_default()
    }

    fn deeper(&mut self, start: usize) -> Scanned<()> {
        self.depth += 1;
        if self.depth > limits::DEPTH { Err(Flaw::at(start, Cause::Limit(Limit::Depth))) } else { Ok(()) }
    }

    /// Reads through the bracket that closes `open`, or to the end of the text.
    fn tokens(&mut self, open: Option<Open>) -> Scanned<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            self.skip_blanks()?;
            match (self.rest().first(), open) {
                (None, None) => return Ok(tokens),
                (None, Some(Open(start, _))) => return Err(Flaw::syntax(start, "this bracket is never closed")),
                (Some(&byte), Some(Open(_, closer))) if byte == closer => {
                    self.at += 1;
                    return Ok(tokens);
                }
                (Some(b')' | b']' | b'}'), None) => return Err(Flaw::syntax(self.at, "this bracket closes nothing")),
                (Some(b')' | b']' | b'}'), Some(Open(start, _))) => {
                    return Err(Flaw::syntax(start, "this bracket is not closed, or is closed by another kind"));
                }
                (Some(&byte), _) => tokens.push(self.token(byte)?),
            }
        }
    }

    fn skip_blanks(&mut self) -> Scanned<()> {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'#', ..] | [b'/', b'/', ..] => self.rest_of_line().len(),
                [b'/', b'*', ..] => {
                    let length = self.rest_of_text().get(2..).and_then(|comment| comment.find("*/"));
                    length.ok_or(Flaw::syntax(self.at, "this comment is never closed"))? + 4
                }
                _ => return Ok(()),
            };
        }
    }

    fn token(&mut self, first: u8) -> Scanned<Token> {
        let start = self.at;
        match first {
            b'(' => self.group(Kind::Parens, 1, b')'),
            b'[' => self.group(Kind::Brackets, 1, b']'),
            b'{' => self.group(Kind::Braces, 1, b'}'),
            b'"' => self.string(Kind::Quoted, 1, End::Quote),
            b'<' if self.rest().starts_with(b"<<") => {
                let reason = "a heredoc opens with `<<NAME` at the very end of a line, with not even a space after it";
                let (length, marker) = heredoc_opening(self.rest_of_text()).ok_or(Flaw::syntax(start, reason))?;
                self.string(Kind::Heredoc, length, End::Marker(marker))
            }
            b'\n' => Ok(self.leaf(Kind::Newline, 1)),
            b'0'..=b'9' => Ok(self.leaf(Kind::Number, number_length(self.rest()))),
            b'_' | b'a'..=b'z' | b'A'..=b'Z' | 0x80.. => match name_length(self.rest_of_text()) {
                0 => Err(Flaw::syntax(start, "this is not a plain space or tab, but a character that looks like one")),
                length => Ok(self.leaf(Kind::Name, length)),
            },
            mark => Ok(self.leaf(Kind::Mark(mark), 1)),
        }
    }

    fn leaf(&mut self, kind: Kind, length: usize) -> Token {
        self.at += length;
        Token { kind, span: self.at - length..self.at, children: Box::default() }
    }

    fn group(&mut self, kind: Kind, opening: usize, closer: u8) -> Scanned<Token> {
        let start = self.at;
        self.deeper(start)?;
        self.at += opening;
        let mut children = self.tokens(Some(Open(start, closer)))?;
        self.depth -= 1;
        if kind != Kind::Braces || self.is_for_expression(&children) {
            children.retain(|token| token.kind != Kind::Newline);
        }
        if matches!(kind, Kind::Interpolation | Kind::Directive) {
            children.retain(|token| !token.is(b'~'));
        }
        Ok(Token { kind, span: start..self.at, children: children.into() })
    }

    fn is_for_expression(&self, children: &[Token]) -> bool {
        let words = children.iter().filter(|token| token.kind != Kind::Newline).take(5);
        let words: Vec<Token> =
            words.map(|word| Token { kind: word.kind, span: word.span.clone(), children: Box::default() }).collect();
        for_clause(self.text, &words).is_some()
    }

    fn string(&mut self, kind: Kind, opening: usize, end: End<'a>) -> Scanned<Token> {
        let start = self.at;
        self.at += opening;
        let children = self.template(start, end)?.into();
        Ok(Token { kind, span: start..self.at, children })
    }

    /// A heredoc starts at the newline after its opening, and ends before the one after its marker.
    fn template(&mut self, start: usize, end: End<'a>) -> Scanned<Vec<Token>> {
        let (mut parts, depth) = (Vec::new(), self.depth);
        loop {
            match (self.rest(), end) {
                ([], End::Text) => break,
                ([], End::Marker(_)) => return Err(Flaw::syntax(start, "this heredoc has no line that closes it")),
                ([] | [b'\n', ..] | [b'\\', b'\n', ..], End::Quote) => {
                    return Err(Flaw::syntax(start, "this string is not closed on its line"));
                }
                ([b'"', ..], End::Quote) => {
                    self.at += 1;
                    break;
                }
                ([b'\\', _, ..], End::Quote) => self.at += 2,
                ([b'\n', ..], End::Marker(marker)) => {
                    self.at += 1;
                    let line = self.rest_of_line();
                    if line.trim() == marker && line.len() < self.rest().len() {
                        self.at += line.len();
                        break;
                    }
                }
                ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => self.at += 3,
                ([b'$', b'{', ..], _) => parts.push(self.group(Kind::Interpolation, 2, b'}')?),
                ([b'%', b'{', ..], _) => parts.push(self.directive(depth)?),
                _ => self.at += 1,
            }
        }
        self.depth = depth;
        Ok(parts)
    }

    /// What stands between `if` or `for` and its end is one level deeper. `floor` is the template's own level.
    fn directive(&mut self, floor: usize) -> Scanned<Token> {
        let directive = self.group(Kind::Directive, 2, b'}')?;
        match directive.children.first().and_then(|keyword| keyword.name(self.text)) {
            Some("if" | "for") => self.deeper(directive.span.start)?,
            Some("endif" | "endfor") if self.depth > floor => self.depth -= 1,
            _ => {}
        }
        Ok(directive)
    }
}

fn name_length(text: &str) -> usize {
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || !(c.is_ascii() || c.is_whitespace());
    text.find(|c| !in_name(c)).unwrap_or(text.len())
}

fn number_length(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    while let [b'0'..=b'9', tail @ ..]
    | [b'.' | b'e' | b'E', b'0'..=b'9', tail @ ..]
    | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', tail @ ..] = rest
    {
        rest = tail;
    }
    bytes.len() - rest.len()
}

/// If the text starts with `<<END` or `<<-END` at the end of a line: that opening's length, and the marker.
fn heredoc_opening(text: &str) -> Option<(usize, &str)> {
    let rest = text.strip_prefix("<<")?;
    let rest = rest.strip_prefix('-').unwrap_or(rest);
    let (marker, after) = rest.split_at_checked(name_length(rest))?;
    let opens = (after.starts_with('\n') || after.starts_with("\r\n")) && crate::job::model::strings::is_name(marker);
    opens.then_some((text.len() - after.len(), marker))
}
