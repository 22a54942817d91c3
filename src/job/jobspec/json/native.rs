//! Says in native syntax as much of a jobspec in HCL's JSON syntax as its analysis looks at.
//!
//! That is the variables, the locals, the job's ID and namespace, the `dynamic` blocks, and each string with a
//! template in it. Nomad is sent the JSON itself, since only its schema tells a block from a map.

use std::ops::Range;

use super::tree::{Node, Value};
use crate::job::jobspec::error::{Cause, Flaw};
use crate::job::jobspec::syntax::calls::Calls;
use crate::job::jobspec::syntax::scan;
use crate::job::jobspec::text::{Edits, slice};
use crate::job::model::strings::{is_name, quote};

/// Whether the document is HCL's. Go matches the API's `Job` in any case, so `job` alone does not settle it.
pub fn is_hcl(root: &Node) -> bool {
    let Value::Object(members) = &root.value else { return false };
    let has_id = |job: &Node| {
        let is_id = |key: &Node| key.text().is_some_and(|key| key.eq_ignore_ascii_case("id"));
        job.members().iter().any(|(key, value)| is_id(key) && value.text().is_some())
    };
    !has_id(root)
        && members.iter().any(|(key, value)| match key.text() {
            Some("job") => !has_id(value),
            key => matches!(key, Some("variable" | "variables" | "locals")),
        })
}

pub struct Native<'a> {
    pub text: String,
    /// Turn the calls in the JSON text into lookups.
    pub edits: Edits,
    /// Offsets in `text`, each with the offset in the JSON that the text from there on stands for.
    origins: Vec<(usize, usize)>,
    json: &'a str,
    allow_fs: bool,
}

type Written = Result<(), Flaw>;

impl<'a> Native<'a> {
    pub fn of(json: &'a str, root: &Node, allow_fs: bool) -> Result<Self, Flaw> {
        let mut native = Self { text: String::new(), edits: Edits::default(), origins: Vec::new(), json, allow_fs };
        for (kind, blocks) in root.members() {
            for (key, value) in blocks.members() {
                let name = key.text().unwrap_or_default();
                match kind.text() {
                    Some("variable") => native.variable(key, value)?,
                    Some("job") => native.block(key, "job", |native| native.job(value))?,
                    Some(kind @ ("variables" | "locals")) if is_name(name) => {
                        native.write(key, &format!("{kind} {{\n"));
                        native.attribute(name, value, kind == "locals")?;
                        native.text += "}\n";
                    }
                    _ => {}
                }
            }
        }
        Ok(native)
    }

    pub fn origin(&self, offset: usize) -> usize {
        let after = self.origins.partition_point(|(start, _)| *start <= offset);
        self.origins.get(after.wrapping_sub(1)).map_or(0, |(_, origin)| *origin)
    }

    fn write(&mut self, origin: &Node, text: &str) {
        self.origins.push((self.text.len(), origin.span.start));
        self.text += text;
    }

    fn block(&mut self, label: &Node, kind: &str, body: impl FnOnce(&mut Self) -> Written) -> Written {
        self.write(label, &format!("{kind} {} {{\n", quote(label.text().unwrap_or_default())));
        body(self)?;
        self.text += "}\n";
        Ok(())
    }

    fn variable(&mut self, name: &Node, body: &Node) -> Written {
        self.block(name, "variable", |native| {
            body.members().into_iter().try_for_each(|(key, value)| match key.text() {
                Some("type") => native.bare("type", value),
                Some("default") => native.attribute("default", value, false),
                _ => native.templates(value, false),
            })
        })
    }

    fn job(&mut self, body: &Node) -> Written {
        body.members().into_iter().try_for_each(|(key, value)| match key.text() {
            Some(name @ ("id" | "namespace")) => self.attribute(name, value, true),
            _ => self.member(key, value, true),
        })
    }

    fn member(&mut self, key: &Node, value: &Node, rewrite: bool) -> Written {
        if key.text() != Some("dynamic") || !matches!(value.value, Value::Object(_) | Value::Array(_)) {
            self.templates(key, rewrite)?;
            return self.templates(value, rewrite);
        }
        for (label, bodies) in value.members() {
            let several = if let Value::Array(bodies) = &bodies.value { bodies } else { std::slice::from_ref(bodies) };
            for body in several {
                self.block(label, "dynamic", |native| native.dynamic(body, rewrite))?;
            }
        }
        Ok(())
    }

    fn dynamic(&mut self, body: &Node, rewrite: bool) -> Written {
        let Value::Object(members) = &body.value else { return self.templates(body, rewrite) };
        members.iter().try_for_each(|(key, value)| match key.text() {
            Some("for_each") if rewrite => self.attribute("for_each", value, true),
            Some("iterator") if value.text().is_some() => self.bare("iterator", value),
            _ => self.member(key, value, rewrite),
        })
    }

    /// Writes an attribute for each template in `node`. Without `rewrite` they are only held to the limits.
    fn templates(&mut self, node: &Node, rewrite: bool) -> Written {
        match &node.value {
            Value::Text(text) if !text.contains("${") && !text.contains("%{") => Ok(()),
            Value::Text(_) if rewrite => self.attribute("_", node, true),
            Value::Text(text) => match scan::template(text) {
                Err(flaw) if matches!(flaw.cause, Cause::Limit(_)) => Err(at(node, flaw)),
                _ => Ok(()),
            },
            Value::Array(items) => items.iter().try_for_each(|item| self.templates(item, rewrite)),
            Value::Object(members) => members.iter().try_for_each(|(key, value)| self.member(key, value, rewrite)),
            Value::Plain => Ok(()),
        }
    }

    /// An attribute whose string is an expression rather than a template.
    fn bare(&mut self, name: &str, value: &Node) -> Written {
        let expression = value.text().unwrap_or_default();
        let tokens = scan::expression(expression).map_err(|flaw| at(value, flaw))?;
        let words: Vec<&str> = tokens.iter().map(|token| token.text(expression)).collect();
        self.write(value, &format!("{name} = {}\n", words.join(" ")));
        Ok(())
    }

    fn attribute(&mut self, name: &str, value: &Node, templates: bool) -> Written {
        self.write(value, &format!("{name} = "));
        self.expression(value, templates)?;
        self.text += "\n";
        Ok(())
    }

    /// In a variable's default, strings are not templates.
    fn expression(&mut self, node: &Node, templates: bool) -> Written {
        match &node.value {
            Value::Plain => self.write(node, slice(self.json, &node.span)),
            Value::Text(text) if templates => self.template(node, text)?,
            Value::Text(text) => self.write(node, &quote(text)),
            Value::Array(items) => {
                self.text += "[";
                for item in items {
                    self.expression(item, templates)?;
                    self.text += ",";
                }
                self.text += "]";
            }
            Value::Object(members) => {
                self.text += "{";
                for (key, value) in members {
                    self.expression(key, templates)?;
                    self.text += " = ";
                    self.expression(value, templates)?;
                    self.text += ",";
                }
                self.text += "}";
            }
        }
        Ok(())
    }

    fn template(&mut self, node: &Node, template: &str) -> Written {
        let parts = scan::template(template).map_err(|flaw| at(node, flaw))?;
        let literal = |span: Range<usize>| {
            slice(template, &span).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
        };
        let (mut quoted, mut done) = ("\"".to_owned(), 0);
        for part in &parts {
            quoted.extend([&literal(done..part.span.start), part.text(template)]);
            done = part.span.end;
        }
        quoted.extend([&literal(done..template.len()), "\""]);
        self.write(node, &quoted);

        let edits = Calls::in_template(template, &parts).edits(self.allow_fs);
        if !edits.is_empty() {
            let rewritten = serde_json::Value::from(edits.apply(template, &(0..template.len())));
            self.edits.push(node.span.clone(), rewritten.to_string());
        }
        Ok(())
    }
}

fn at(node: &Node, flaw: Flaw) -> Flaw {
    Flaw::at(node.span.start, flaw.cause)
}
