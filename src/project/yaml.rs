//! A YAML or JSON document that knows where in the text each of its nodes is.

use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser};
use serde_json::Value;

/// Far above any project file, and low enough for the functions that recurse.
const DEEPEST: usize = 200;

pub struct Node {
    /// In bytes. A block ends with its last scalar, and a flow collection with its bracket.
    pub span: Range<usize>,
    kind: Kind,
    /// A mapping's keys and values, in turn, or a sequence's items.
    children: Vec<Node>,
}

enum Kind {
    Scalar(String),
    Mapping,
    Sequence,
}

/// A key with its value, or an item of a sequence, which is both.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: &'a Node,
    pub value: &'a Node,
}

/// The first document in the text, which is all that Pulumi reads.
pub fn parse(text: &str) -> Result<Node, String> {
    let offsets: Vec<usize> = text.char_indices().map(|(offset, _)| offset).collect();
    let offset = |marker: Marker| offsets.get(marker.index()).copied().unwrap_or(text.len());
    let mut open: Vec<Node> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| format!("line {}: {}", error.marker().line(), error.info()))?;
        let node = |kind| Node { span: offset(span.start)..offset(span.end), kind, children: Vec::new() };
        let complete = match event {
            Event::MappingStart(..) | Event::SequenceStart(..) if open.len() == DEEPEST => {
                return Err(format!("it nests more than {DEEPEST} levels deep"));
            }
            Event::MappingStart(..) => {
                open.push(node(Kind::Mapping));
                continue;
            }
            Event::SequenceStart(..) => {
                open.push(node(Kind::Sequence));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let Some(mut closed) = open.pop() else { continue };
                closed.span.end = match closed.children.last() {
                    Some(last) if !closed.is_flow(text) => last.span.end,
                    _ => offset(span.start) + 1,
                };
                closed
            }
            Event::Scalar(value, ..) => node(Kind::Scalar(value.into_owned())),
            Event::Alias(anchor) => node(Kind::Scalar(format!("*{anchor}"))),
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.children.push(complete),
            None => return Ok(complete),
        }
    }
    Err("it is empty".into())
}

impl Node {
    /// Whether it is written in brackets, as JSON is.
    pub fn is_flow(&self, text: &str) -> bool {
        text.get(self.span.start..).is_some_and(|rest| rest.starts_with(['{', '[']))
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self.kind, Kind::Mapping)
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        let width = if self.is_mapping() { 2 } else { 1 };
        self.children.chunks(width).filter_map(|nodes| Some(Member { key: nodes.first()?, value: nodes.last()? }))
    }

    pub fn member(&self, key: &str) -> Option<Member<'_>> {
        self.members().find(|member| self.is_mapping() && member.key.text() == Some(key))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text) => Some(text),
            Kind::Mapping | Kind::Sequence => None,
        }
    }

    /// What the node says, apart from how it is laid out. Every scalar is text.
    pub fn content(&self) -> Value {
        let key = |node: &Self| node.text().map_or_else(|| node.content().to_string(), str::to_owned);
        match &self.kind {
            Kind::Scalar(text) => text.as_str().into(),
            Kind::Mapping => self.members().map(|member| (key(member.key), member.value.content())).collect(),
            Kind::Sequence => self.children.iter().map(Self::content).collect(),
        }
    }
}
