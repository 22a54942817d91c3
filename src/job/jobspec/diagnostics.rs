//! Reads the prose in which the parse endpoint refuses a jobspec.

/// The most characters of a diagnostic that are kept. Nomad quotes whole values in some.
const MAX_LENGTH: usize = 500;

/// Summaries that hold nothing of the jobspec. Others name its blocks and variables, or may be lines of a value.
const SAFE_SUMMARIES: &[&str] = &[
    "Attribute redefined",
    "Call to unknown function",
    "Duplicate argument",
    "Duplicate object key",
    "Duplicate variable",
    "Error in function call",
    "Extraneous JSON object property",
    "Inconsistent conditional result types",
    "Incorrect attribute value type",
    "Invalid character",
    "Invalid default value for variable",
    "Invalid dynamic for_each value",
    "Invalid escape sequence",
    "Invalid expression",
    "Invalid function argument",
    "Invalid index",
    "Invalid operand",
    "Invalid template interpolation value",
    "Invalid type specification",
    "Invalid value for default variable",
    "Invalid value for variable",
    "Missing attribute separator",
    "Missing item separator",
    "Missing job block",
    "Missing newline after argument",
    "Missing required argument",
    "Not enough function arguments",
    "Too many function arguments",
    "Unknown variable",
    "Unsuitable value type",
    "Unsupported argument",
    "Unsupported attribute",
    "Unsupported block type",
    "Variables not allowed",
];

/// One fault: `input.hcl:LINE,COLUMNS: Summary; detail`.
#[derive(Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The line and the column in the request.
    pub position: Option<(usize, usize)>,
    pub summary: String,
    pub detail: String,
}

/// There is always at least one. A reply in an unknown form is one diagnostic with no position.
pub fn parse(reply: &str) -> Vec<Diagnostic> {
    let reply = ["Failed to parse job: ", "unable to parse var content: "]
        .iter()
        .fold(reply.trim(), |reply, prefix| reply.strip_prefix(prefix).unwrap_or(reply));
    let mut found: Vec<(Option<(usize, usize)>, String)> = Vec::new();
    for line in reply.split('\n') {
        match (start_of_diagnostic(line), found.last_mut()) {
            (Some((position, rest)), _) => found.push((position, rest.to_owned())),
            (None, Some(_)) if line.trim().is_empty() => {}
            (None, Some((_, text))) => text.extend([" ", line]),
            (None, None) => found.push((None, line.to_owned())),
        }
    }
    found.into_iter().map(|(position, text)| diagnostic(position, &text)).collect()
}

fn diagnostic(position: Option<(usize, usize)>, text: &str) -> Diagnostic {
    let mut short: String = text.chars().take(MAX_LENGTH).collect();
    if short.len() < text.len() {
        short.push('…');
    }
    let short = short.replace("input.hcl:", "line ");
    let (summary, detail) = short.split_once("; ").unwrap_or((&short, ""));
    Diagnostic { position, summary: summary.to_owned(), detail: detail.trim().to_owned() }
}

fn start_of_diagnostic(line: &str) -> Option<(Option<(usize, usize)>, &str)> {
    if let Some(rest) = line.strip_prefix("<nil>: ") {
        return Some((None, rest));
    }
    let (range, rest) = line.strip_prefix("input.hcl:")?.split_once(": ")?;
    let (line, column) = range.split('-').next()?.split_once(',')?;
    Some((Some((line.parse().ok()?, column.parse().ok()?)), rest))
}

/// What can be said of a diagnostic when the source is secret.
pub fn safe_summary(summary: &str) -> &'static str {
    if summary == "Invalid value for varfile variable" {
        return "it fails the variable's validation rule";
    }
    SAFE_SUMMARIES.iter().find(|safe| **safe == summary).copied().unwrap_or("Nomad does not accept it")
}
