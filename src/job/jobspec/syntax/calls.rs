//! Finds the calls of file functions, and turns each into a lookup in a table that travels as a variable.
//!
//! `file(PATH)` becomes `var.__pulumi_file[format("%s", PATH)]`. The arguments stay as they are and no line moves. A
//! call that fails has no entry in the table, so `try`, `can` and untaken branches behave as they do in the CLI.

use std::ops::Range;
use std::rc::Rc;

use super::outline::{Block, Body};
use super::token::{Kind, Token, around, for_clause, split_at_colon};
use crate::job::jobspec::files::Function;
use crate::job::jobspec::text::Edits;

/// Starts the name of each variable that is added to a jobspec.
pub const PREFIX: &str = "__pulumi_";

/// A loop around a call.
pub struct Scope<'a> {
    /// One or two names for a `for`. For a `dynamic` block, its iterator.
    pub names: Vec<&'a str>,
    pub collection: &'a [Token],
    /// The `if` of a `for` expression.
    pub condition: Option<&'a [Token]>,
    pub dynamic: bool,
}

pub struct Call<'a> {
    pub function: Function,
    pub name: &'a Token,
    pub arguments: &'a Token,
    /// From the outermost.
    pub scopes: Vec<Rc<Scope<'a>>>,
}

impl Call<'_> {
    pub fn binds(&self, name: &str) -> bool {
        binds(&self.scopes, name)
    }
}

fn binds(scopes: &[Rc<Scope<'_>>], name: &str) -> bool {
    scopes.iter().any(|scope| scope.names.contains(&name))
}

/// What a walk over the text finds.
#[derive(Default)]
pub struct Calls<'a> {
    pub files: Vec<Call<'a>>,
    /// Whether `uuidv4` or `bcrypt` is called.
    pub volatile: bool,
    /// Uses of `var` as a whole, which would show the added variables.
    whole_var: Vec<Range<usize>>,
    text: &'a str,
    scopes: Vec<Rc<Scope<'a>>>,
}

impl<'a> Calls<'a> {
    /// Variable blocks are left out: Nomad allows no file function in them, whoever parses.
    pub fn in_file(text: &'a str, file: &'a Body<'a>) -> Self {
        let mut calls = Self { text, ..Self::default() };
        for block in file.blocks.iter().filter(|block| !matches!(block.kind, "variable" | "variables")) {
            calls.block(block);
        }
        calls
    }

    pub fn in_template(text: &'a str, parts: &'a [Token]) -> Self {
        let mut calls = Self { text, ..Self::default() };
        calls.template(parts);
        calls
    }

    /// The edits for a request that adds variables. With `allow_fs` off the calls stay, and Nomad refuses them.
    pub fn edits(&self, allow_fs: bool) -> Edits {
        let mut edits = Vec::new();
        for call in self.files.iter().filter(|_| allow_fs) {
            let Range { start, end } = call.arguments.span;
            edits.push((call.name.span.clone(), format!("var.{PREFIX}{}", call.function.name())));
            edits.push((start..start + 1, format!("[{}", key_opening(call.function))));
            edits.push((end - 1..end, ")]".to_owned()));
        }
        let own = format!(r#"({{for k, v in var : k => v if substr(k, 0, {}) != "{PREFIX}"}})"#, PREFIX.len());
        edits.extend(self.whole_var.iter().map(|span| (span.clone(), own.clone())));
        edits.sort_by_key(|(span, _)| span.start);
        let mut ordered = Edits::default();
        edits.into_iter().for_each(|(span, replacement)| ordered.push(span, replacement));
        ordered
    }

    fn block(&mut self, block: &'a Block<'a>) {
        let (body, depth) = (&block.body, self.scopes.len());
        let for_each = body.attribute("for_each").filter(|_| block.kind == "dynamic");
        if let Some(collection) = for_each {
            self.expression(collection);
            let iterator = body.attribute("iterator").and_then(|name| name.first()?.name(self.text));
            let names = iterator.or(block.label.as_deref()).into_iter().collect();
            self.scopes.push(Rc::new(Scope { names, collection, condition: None, dynamic: true }));
        }
        for attribute in &body.attributes {
            if for_each.is_none() || !matches!(attribute.name, "for_each" | "iterator") {
                self.expression(attribute.value);
            }
        }
        body.blocks.iter().for_each(|inner| self.block(inner));
        self.scopes.truncate(depth);
    }

    fn expression(&mut self, tokens: &'a [Token]) {
        for (index, token) in tokens.iter().enumerate() {
            match token.kind {
                Kind::Name => self.name(token, around(tokens, index)),
                Kind::Quoted | Kind::Heredoc => self.template(&token.children),
                Kind::Brackets | Kind::Braces => self.collection(token),
                _ => self.expression(&token.children),
            }
        }
    }

    fn name(&mut self, name: &'a Token, (before, after): (&'a [Token], &'a [Token])) {
        if before.last().is_some_and(|previous| previous.is(b'.')) {
            return;
        }
        match (name.text(self.text), after.first()) {
            (called, Some(arguments)) if arguments.kind == Kind::Parens => {
                self.volatile |= matches!(called, "uuidv4" | "bcrypt");
                if let Some(function) = Function::named(called) {
                    self.files.push(Call { function, name, arguments, scopes: self.scopes.clone() });
                }
            }
            ("var", _) if is_whole_value(self.text, before, after) && !binds(&self.scopes, "var") => {
                self.whole_var.push(name.span.clone());
            }
            _ => {}
        }
    }

    fn collection(&mut self, token: &'a Token) {
        let clause = for_clause(self.text, &token.children);
        let Some((names, (collection, rest))) = clause.and_then(|(names, rest)| Some((names, split_at_colon(rest)?)))
        else {
            return self.expression(&token.children);
        };
        let is_attribute =
            |index| matches!(around(rest, index).0, [.., dot] if dot.is(b'.') && !ends_in_dots(rest, index));
        let keyword = rest.iter().enumerate().rposition(|(i, it)| it.name(self.text) == Some("if") && !is_attribute(i));
        let (result, condition) = keyword.map(|index| around(rest, index)).unzip();
        self.expression(collection);
        for (part, condition) in [(result.unwrap_or(rest), condition), (condition.unwrap_or_default(), None)] {
            self.scopes.push(Rc::new(Scope { names: names.clone(), collection, condition, dynamic: false }));
            self.expression(part);
            self.scopes.pop();
        }
    }

    fn template(&mut self, parts: &'a [Token]) {
        let depth = self.scopes.len();
        for part in parts {
            let keyword = part.children.first().filter(|_| part.kind == Kind::Directive);
            match (keyword.and_then(|keyword| keyword.name(self.text)), for_clause(self.text, &part.children)) {
                (Some("for"), Some((names, collection))) => {
                    self.expression(collection);
                    self.scopes.push(Rc::new(Scope { names, collection, condition: None, dynamic: false }));
                }
                (Some("endfor"), _) if self.scopes.len() > depth => drop(self.scopes.pop()),
                _ => self.expression(&part.children),
            }
        }
        self.scopes.truncate(depth);
    }
}

/// Whether the `...` that groups the values of a `for` expression stands before `index`.
fn ends_in_dots(tokens: &[Token], index: usize) -> bool {
    matches!(around(tokens, index).0, [.., first, second] if first.is(b'.') && second.is(b'.'))
}

/// Whether a name between these tokens stands where a value may, and is neither the start of a traversal nor the key of
/// an object.
fn is_whole_value(text: &str, before: &[Token], after: &[Token]) -> bool {
    // After a name that is no keyword it is a syntax error, which parentheses around it would turn into a call.
    if before.last().and_then(|previous| previous.name(text)).is_some_and(|name| !matches!(name, "in" | "if")) {
        return false;
    }
    let starts_item = before.last().is_none_or(|previous| previous.kind == Kind::Newline || previous.is(b','));
    match after {
        [next, ..] if next.is(b'.') || next.kind == Kind::Brackets => false,
        [next, then, ..] if next.is(b':') || (next.is(b'=') && !then.is(b'=')) => !starts_item,
        _ => true,
    }
}

/// Takes the place of a call's `(`. `format` converts and counts the arguments much as the function itself would.
pub fn key_opening(function: Function) -> &'static str {
    if function == Function::FileSet { r#"format("%s\u0000%s", "# } else { r#"format("%s", "# }
}
