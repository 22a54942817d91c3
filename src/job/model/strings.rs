//! Strings on their way into HCL and out of it.

use std::fmt::Write;

use hcl_edit::Ident;
use hcl_edit::expr::Expression;

/// A literal that Nomad reads back as `text`.
///
/// `$${` would do for `${`, but Nomad takes quadratic time over a string full of `$` or `%`.
pub fn quote(text: &str) -> String {
    quote_hiding(text, |c| matches!(c, '$' | '%') || c.is_control())
}

/// The same literal as a person would write it, unless Nomad would be slow to read that.
pub fn quote_plainly(text: &str) -> String {
    if has_few_marks(text) { quote_hiding(&escape_markers(text), char::is_control) } else { quote(text) }
}

/// Whether Nomad is quick to read the text with its `$` and `%` as they are.
pub fn has_few_marks(text: &str) -> bool {
    const MOST: usize = 256;
    text.matches(['$', '%']).nth(MOST).is_none()
}

/// Keeps `${` and `%{` from starting an interpolation or a directive.
pub fn escape_markers(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

fn quote_hiding(text: &str, needs_code: fn(char) -> bool) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            c if needs_code(c) => drop(write!(quoted, "\\u{:04x}", u32::from(c))),
            c => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted
}

/// The value of a stretch of a quoted string that holds no interpolation. `None` if an escape is wrong.
pub fn unescape(literal: &str) -> Option<String> {
    if !literal.contains(['\\', '{']) {
        return Some(literal.to_owned());
    }
    match hcl_edit::parser::parse_expr(&format!("\"{literal}\"")).ok()? {
        Expression::String(value) => Some(value.into_value()),
        _ => None,
    }
}

pub fn is_name(text: &str) -> bool {
    Ident::try_new(text).is_ok()
}
