//! The body of a parse request.

use std::collections::BTreeSet;
use std::fmt;

use super::files::{Answer, Answers, Function};
use super::syntax::calls::PREFIX;
use super::syntax::variables::Assignment;
use super::text::count_newlines;
use crate::job::model::strings::quote;

/// A jobspec that Nomad can parse with no help, as often as it is asked to.
pub struct Request {
    /// `JobHCL`.
    pub text: String,
    /// `Variables`.
    pub variables: String,
    /// The line of `variables` on which each of the program's values starts.
    starts: Vec<usize>,
    /// The line after the last of those values.
    end: usize,
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").finish_non_exhaustive()
    }
}

/// A variable that the request declares besides the jobspec's own.
struct Added {
    name: String,
    kind: &'static str,
    value: String,
}

/// What a request is made from, besides a text.
pub struct Values<'a> {
    pub assignments: &'a [Assignment],
    pub functions: &'a BTreeSet<Function>,
    pub answers: &'a Answers,
}

impl Request {
    /// `json` tells that `text` is in HCL's JSON syntax.
    pub(super) fn new(text: &str, json: bool, values: &Values<'_>) -> Self {
        let mut added: Vec<Added> = values.functions.iter().map(|function| table(*function, values.answers)).collect();
        if added.is_empty() && !values.assignments.is_empty() {
            // Before 1.6 Nomad ignores `Variables` in silence, and would use the defaults. This has none.
            added.push(Added { name: format!("{PREFIX}variables"), kind: "bool", value: "true".to_owned() });
        }
        let text = if json { declare_in_json(text, &added) } else { declare(text, &added) };
        // Nomad calls both texts `input.hcl`. Numbering on from the jobspec's last line tells them apart.
        let padding = if added.is_empty() { 0 } else { count_newlines(&text) + 1 };
        let (mut variables, mut starts, mut end) = ("\n".repeat(padding), Vec::new(), padding + 1);
        for Assignment { name, value, .. } in values.assignments {
            let value = value.to_hcl();
            starts.push(end);
            variables.extend([name, " = ", &value, "\n"]);
            end += count_newlines(&value) + 1;
        }
        variables.extend(added.iter().flat_map(|added| [&added.name, " = ", &added.value, "\n"]));
        Self { text, variables, starts, end }
    }

    /// The position of the assignment whose value holds this line of a diagnostic.
    pub(super) fn assignment_at(&self, line: usize) -> Option<usize> {
        self.starts.iter().rposition(|start| (*start..self.end).contains(&line))
    }
}

fn declare(text: &str, added: &[Added]) -> String {
    let blocks = added.iter().map(|Added { name, kind, .. }| format!("\nvariable \"{name}\" {{ type = {kind} }}\n"));
    std::iter::once(text.to_owned()).chain(blocks).collect()
}

/// Nomad takes a text for JSON only if nothing but spaces come before the brace, so the brace moves to the front. A
/// key may repeat in this syntax.
fn declare_in_json(text: &str, added: &[Added]) -> String {
    let (blank, rest) = text.split_once('{').unwrap_or(("", text));
    let members = rest.trim_end().strip_suffix('}').unwrap_or(rest);
    let blocks: String = added
        .iter()
        .map(|Added { name, kind, .. }| format!(r#","variable":{{"{name}":{{"type":"{kind}"}}}}"#))
        .collect();
    format!("{{{blank}{members}{blocks}}}")
}

fn table(function: Function, answers: &Answers) -> Added {
    let mut value = "{\n".to_owned();
    for (query, answer) in answers.iter().filter(|(query, _)| query.function == function) {
        let entry = match answer {
            Answer::Text(text) => quote(text),
            Answer::Exists(exists) => exists.to_string(),
            Answer::Names(names) => {
                format!("[{}]", names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", "))
            }
            Answer::Failed(_) => continue,
        };
        value.extend([&quote(&query.key()), " = ", &entry, "\n"]);
    }
    let kind = match function {
        Function::FileExists => "map(bool)",
        Function::FileSet => "map(set(string))",
        _ => "map(string)",
    };
    Added { name: format!("{PREFIX}{}", function.name()), kind, value: value + "}" }
}
