//! JSON with the place of each value, and with keys that repeat, as HCL's JSON syntax allows.

use std::ops::Range;

use serde::de::IgnoredAny;

use crate::job::jobspec::error::{Cause, Flaw};
use crate::job::jobspec::limits::{self, Limit};
use crate::job::jobspec::text::slice;

pub struct Node {
    pub span: Range<usize>,
    pub value: Value,
}

pub enum Value {
    /// A number, `true`, `false` or `null`.
    Plain,
    Text(String),
    Array(Vec<Node>),
    /// Each key is a `Text`.
    Object(Vec<(Node, Node)>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// The members of an object, or of each object in an array, which HCL takes for the same.
    pub fn members(&self) -> Vec<&(Node, Node)> {
        match &self.value {
            Value::Object(members) => members.iter().collect(),
            Value::Array(items) => items.iter().flat_map(Self::members).collect(),
            Value::Plain | Value::Text(_) => Vec::new(),
        }
    }
}

pub fn parse(text: &str) -> Result<Node, Flaw> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| invalid(text, &error))?;
    Reader { text, at: 0 }.node(1)
}

pub fn invalid(text: &str, error: &serde_json::Error) -> Flaw {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = line_start + error.column().saturating_sub(1);
    let is_comment = matches!(text.as_bytes().get(offset..), Some([b'#', ..] | [b'/', b'/' | b'*', ..]));
    Flaw::at(offset, if is_comment { Cause::JsonComment } else { Cause::Json(reason(error)) })
}

fn reason(error: &serde_json::Error) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().to_owned()
}

/// Walks text that is known to be JSON, so it has no need to look at commas and colons.
struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl Reader<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip_while(&mut self, skip: impl Fn(u8) -> bool) {
        while self.peek().is_some_and(&skip) {
            self.at += 1;
        }
    }

    fn skip_separators(&mut self) {
        self.skip_while(|byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b':'));
    }

    fn node(&mut self, depth: usize) -> Result<Node, Flaw> {
        self.skip_separators();
        let (start, first) = (self.at, self.peek());
        self.at += 1;
        let value = match first {
            Some(b'{' | b'[') if depth > limits::DEPTH => return Err(Flaw::at(start, Cause::Limit(Limit::Depth))),
            Some(b'{') => Value::Object(self.items(|reader| Ok((reader.node(depth + 1)?, reader.node(depth + 1)?)))?),
            Some(b'[') => Value::Array(self.items(|reader| reader.node(depth + 1))?),
            Some(b'"') => Value::Text(self.string(start)?),
            _ => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-'));
                Value::Plain
            }
        };
        Ok(Node { span: start..self.at, value })
    }

    fn items<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Flaw>) -> Result<Vec<T>, Flaw> {
        let mut items = Vec::new();
        loop {
            self.skip_separators();
            if matches!(self.peek(), None | Some(b'}' | b']')) {
                self.at += 1;
                return Ok(items);
            }
            items.push(item(self)?);
        }
    }

    fn string(&mut self, start: usize) -> Result<String, Flaw> {
        while let Some(byte) = self.peek().filter(|&byte| byte != b'"') {
            self.at += if byte == b'\\' { 2 } else { 1 };
        }
        self.at += 1;
        serde_json::from_str(slice(self.text, &(start..self.at)))
            .map_err(|it| Flaw::at(start, Cause::Json(reason(&it))))
    }
}
