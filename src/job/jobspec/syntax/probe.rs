//! Writes the job whose parse tells which paths a jobspec computes.
//!
//! It has the jobspec's variables, the locals that the calls reach, and for each call a `meta` entry that lists its
//! keys. Whatever fails there counts as nothing, for it may only be waiting for a file that the next round brings.

use std::collections::BTreeSet;

use super::calls::{Call, Scope, key_opening};
use super::resolve::Locals;
use super::token::{Kind, Token, around, span_of};
use super::variables::Variables;
use crate::job::jobspec::limits::{self, Limit};
use crate::job::jobspec::text::{Edits, slice};
use crate::job::model::strings::unescape;

pub struct Probe<'a> {
    pub text: &'a str,
    pub edits: &'a Edits,
    pub variables: &'a Variables<'a>,
    pub locals: &'a Locals<'a>,
}

/// The `meta` key under which the probe lists the keys of its call number `index`.
pub fn meta_key(index: usize) -> String {
    format!("call{index}")
}

/// A step in ordering the locals.
enum Visit<'a> {
    Enter(&'a str),
    Leave(&'a str, &'a [Token]),
    /// `local` is used as a whole.
    All,
}

impl<'a> Probe<'a> {
    pub fn write(&self, calls: &[&Call<'a>]) -> Result<String, Limit> {
        let (mut meta, mut reached) = (String::new(), Vec::new());
        for (index, call) in calls.iter().enumerate() {
            meta += &format!("{} = jsonencode(flatten({}))\n", meta_key(index), self.keys(call));
            if meta.len() > limits::TEXT_BYTES {
                return Err(Limit::Probe);
            }
            self.references(&call.arguments.children, &mut reached);
            for scope in &call.scopes {
                self.references(scope.collection, &mut reached);
                self.references(scope.condition.unwrap_or_default(), &mut reached);
            }
        }
        let mut probe: String = self.variables.blocks.iter().flat_map(|span| [slice(self.text, span), "\n"]).collect();
        // Nomad evaluates `locals` blocks in order, but the entries of one block at random.
        for (name, value) in self.in_order(reached) {
            probe += &format!("locals {{\n{name} = try({}, null)\n}}\n", self.expression(value));
        }
        Ok(probe + &format!("job \"probe\" {{\nmeta {{\n{meta}}}\n}}\n"))
    }

    /// The newline ends a heredoc that the expression may end in.
    fn expression(&self, tokens: &[Token]) -> String {
        format!("({}\n)", self.edits.apply(self.text, &span_of(tokens)))
    }

    fn keys(&self, call: &Call<'_>) -> String {
        let arguments = self.edits.apply(self.text, &call.arguments.inside());
        let key = format!("try([{}{arguments})], [])", key_opening(call.function));
        call.scopes.iter().rev().fold(key, |inner, scope| self.repeat(scope, &inner))
    }

    fn repeat(&self, scope: &Scope<'_>, inner: &str) -> String {
        let (names, collection) = (scope.names.join(", "), self.expression(scope.collection));
        if scope.dynamic {
            let elements = format!("[for k, v in {collection} : {{ key = k, value = v }}]");
            return format!("try([for {names} in {elements} : {inner}], [])");
        }
        let condition = scope.condition.map(|condition| format!(" if try({}, false)", self.expression(condition)));
        format!("try([for {names} in {collection} : {inner}{}], [])", condition.unwrap_or_default())
    }

    /// The locals that `pending` reach, each after those that it uses. A chain of them can be too long to recurse on.
    fn in_order(&self, mut pending: Vec<Visit<'a>>) -> Vec<(&'a str, &'a [Token])> {
        let (mut seen, mut ordered, mut all) = (BTreeSet::new(), Vec::new(), Some(self.locals.keys()));
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Enter(name) if seen.insert(name) => {
                    let Some(value) = self.locals.get(name) else { continue };
                    pending.push(Visit::Leave(name, value));
                    self.references(value, &mut pending);
                }
                Visit::Enter(_) => {}
                Visit::Leave(name, value) => ordered.push((name, value)),
                Visit::All => pending.extend(all.take().into_iter().flatten().map(|name| Visit::Enter(name))),
            }
        }
        ordered
    }

    fn references(&self, tokens: &[Token], found: &mut Vec<Visit<'a>>) {
        for (index, token) in tokens.iter().enumerate() {
            self.references(&token.children, found);
            let (before, after) = around(tokens, index);
            if token.name(self.text) != Some("local") || before.last().is_some_and(|previous| previous.is(b'.')) {
                continue;
            }
            let name = match after {
                [dot, name, ..] if dot.is(b'.') => Some(name.text(self.text).to_owned()),
                [index, ..] if index.kind == Kind::Brackets => self.literal(&index.children),
                _ => None,
            };
            match name {
                Some(name) => {
                    found.extend(self.locals.get_key_value(name.as_str()).map(|(name, _)| Visit::Enter(name)))
                }
                None => found.push(Visit::All),
            }
        }
    }

    fn literal(&self, tokens: &[Token]) -> Option<String> {
        match tokens {
            [only] if only.kind == Kind::Quoted && only.children.is_empty() => {
                unescape(slice(self.text, &only.inside()))
            }
            _ => None,
        }
    }
}
