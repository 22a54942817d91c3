//! Works out the strings that need no evaluator: literals, string variables, locals, and templates of those.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use super::token::{Kind, Token};
use super::variables::{Assignment, Given, Type, Variables};
use crate::job::jobspec::text::slice;
use crate::job::model::strings::unescape;

/// No path or name is longer, and locals that refer to each other twice over must not be followed for ever.
const MAX_BYTES: usize = 4096;
const MAX_STEPS: usize = 100;

pub type Locals<'a> = BTreeMap<&'a str, &'a [Token]>;

pub struct Resolver<'a> {
    pub text: &'a str,
    pub variables: &'a Variables<'a>,
    /// In the order of their names.
    pub values: &'a [Assignment],
    pub locals: &'a Locals<'a>,
}

impl Resolver<'_> {
    /// The value as Nomad would have it, which is in Unicode's composed form. `None` if only Nomad can tell.
    pub fn string(&self, expression: &[Token]) -> Option<String> {
        let (mut value, mut steps) = (String::new(), MAX_STEPS);
        self.append(expression, &mut value, &mut steps)?;
        Some(value.nfc().collect())
    }

    fn append(&self, expression: &[Token], value: &mut String, steps: &mut usize) -> Option<()> {
        *steps = steps.checked_sub(1)?;
        match expression {
            [only] if only.kind == Kind::Parens => self.append(&only.children, value, steps),
            [only] if only.kind == Kind::Quoted => self.append_template(only, value, steps),
            [root, dot, name] if dot.is(b'.') => match (root.name(self.text)?, name.name(self.text)?) {
                ("local", name) => self.append(self.locals.get(name)?, value, steps),
                ("var", name) => {
                    let declaration = self.variables.declared.get(name).filter(|it| it.kind == Type::Text)?;
                    let position = self.values.binary_search_by(|given| given.name.as_str().cmp(name)).ok();
                    match position.and_then(|position| self.values.get(position)).map(|given| &given.value) {
                        Some(Given::Text(text)) => {
                            (value.len() + text.len() <= MAX_BYTES).then(|| value.push_str(text))
                        }
                        Some(Given::Expression(_)) => None,
                        None => self.append(declaration.default?, value, steps),
                    }
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn append_template(&self, quoted: &Token, value: &mut String, steps: &mut usize) -> Option<()> {
        if value.len() + quoted.span.len() > MAX_BYTES {
            return None;
        }
        let mut done = quoted.inside().start;
        for part in &quoted.children {
            if part.kind != Kind::Interpolation || part.text(self.text).contains('~') {
                return None;
            }
            value.push_str(&unescape(slice(self.text, &(done..part.span.start)))?);
            self.append(&part.children, value, steps)?;
            done = part.span.end;
        }
        value.push_str(&unescape(slice(self.text, &(done..quoted.inside().end)))?);
        Some(())
    }
}
