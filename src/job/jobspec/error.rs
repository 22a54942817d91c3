//! What is wrong with a jobspec, in words that are safe to show.

use super::files::Query;
use super::limits::Limit;
use super::text;

/// The most characters of one line that an error quotes. A JSON jobspec is often a single line.
const EXCERPT_WIDTH: usize = 120;

const FIELD_SUMMARIES: [&str; 3] = ["Missing required argument", "Unsupported argument", "Unsupported block type"];

/// The kinds of fault in a jobspec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Empty,
    /// The program has read a UTF-16 file as UTF-8.
    Utf16,
    /// `json` is set, and the text is something else.
    NotJson,
    /// What the JSON parser says, which never quotes its input.
    Json(String),
    JsonComment,
    /// JSON, but not a job.
    NoJob,
    Syntax(&'static str),
    Limit(Limit),
    /// `nearest` is the name and the line of the most similar declaration.
    Undeclared {
        name: String,
        file: Option<String>,
        nearest: Option<(String, usize)>,
    },
    Unset {
        name: String,
    },
    /// The value of a variable is at fault. It comes from `hcl2.vars`, or from a variable `file`.
    Value {
        name: String,
        file: Option<String>,
        cause: Box<Cause>,
    },
    /// The job names one namespace, and the input `namespace` another.
    OtherNamespace {
        named: String,
        given: String,
    },
    FilesNotAllowed,
    /// A file function is called where `var` names a loop's element, which hides the tables.
    VarShadowed,
    /// A file function has no answer. `reason` holds no path.
    File {
        query: Query,
        reason: String,
    },
    FileLimit {
        query: Query,
        limit: Limit,
    },
    /// The server ignored the variables that were sent.
    ServerTooOld,
    /// One of Nomad's diagnostics.
    Rejected {
        summary: String,
        detail: String,
    },
}

impl Cause {
    fn describe(&self, secret: bool) -> String {
        let call = |query: &Query| if secret { format!("{}(…)", query.function.name()) } else { query.to_string() };
        match self {
            Self::Empty => "the text is empty".to_owned(),
            Self::Utf16 => "the text looks like a UTF-16 file that was read as UTF-8".to_owned(),
            Self::NotJson => "`json` is true, but the text is not a JSON object".to_owned(),
            Self::Json(reason) => format!("not valid JSON: {reason}"),
            Self::JsonComment => "this is a comment, and JSON has none".to_owned(),
            Self::NoJob => "the JSON holds no job with an `ID`".to_owned(),
            Self::Syntax(reason) => (*reason).to_owned(),
            Self::Limit(limit) => limit.to_string(),
            Self::Undeclared { name, file, .. } => {
                let setter =
                    file.as_ref().map_or("`hcl2.vars`".to_owned(), |file| format!("the variable file {file:?}"));
                format!("{setter} sets `{name}`, which the jobspec does not declare")
            }
            Self::OtherNamespace { named, given } => {
                format!("the job names the namespace `{named}`, but the input `namespace` is `{given}`")
            }
            Self::Unset { .. } if secret => "a variable has no value".to_owned(),
            Self::Unset { name } => format!("variable `{name}` has no value"),
            Self::Value { name, file: Some(file), cause } => {
                format!("in the value of `{name}` in the variable file {file:?}: {}", cause.describe(secret))
            }
            Self::Value { name, cause, .. } => {
                format!("in the value of `hcl2.vars.{name}`: {}", cause.describe(secret))
            }
            Self::FilesNotAllowed => "a file function is called, but `hcl2.allowFs` is not set".to_owned(),
            Self::VarShadowed => "a file function is called in a loop whose element is named `var`".to_owned(),
            Self::File { query, reason } => format!("{} failed: {reason}", call(query)),
            Self::FileLimit { query, limit } => format!("{} failed: {limit}", call(query)),
            Self::ServerTooOld => "`hcl2.vars` and file functions need Nomad 1.6 or later".to_owned(),
            Self::Rejected { summary, .. } if secret => super::diagnostics::safe_summary(summary).to_owned(),
            Self::Rejected { summary, detail } if detail.is_empty() => summary.clone(),
            Self::Rejected { summary, detail } => format!("{summary}; {detail}"),
        }
    }

    fn hint(&self, secret: bool) -> String {
        match self {
            Self::Empty => "set `jobspec` to the text of a job, in HCL or JSON",
            Self::Utf16 => "save the file as UTF-8",
            Self::NotJson => "unset `json` if the jobspec is HCL",
            Self::JsonComment => "remove the comment",
            Self::NoJob => "give a job as `nomad job inspect` or `nomad job run -output` prints it",
            Self::Limit(limit) | Self::FileLimit { limit, .. } => limit.hint(),
            Self::Undeclared { nearest: Some((_, line)), .. } if secret => {
                return format!("did you mean the variable declared on line {line}?");
            }
            Self::Undeclared { nearest: Some((name, _)), .. } => return format!("did you mean `{name}`?"),
            Self::Undeclared { file: Some(_), .. } => "declare it in a `variable` block, or remove it from that file",
            Self::OtherNamespace { .. } => "take `namespace` out of the job, so that the input alone decides",
            Self::Undeclared { .. } => "declare it in a `variable` block, or remove it from `hcl2.vars`",
            Self::Unset { .. } => "set it in `hcl2.vars` or a variable file, or give it a default",
            Self::Value { cause, .. } if matches!(**cause, Self::Limit(_)) => return cause.hint(secret),
            Self::Value { file: Some(_), .. } => "give the variable a value of its type, with no calls or references",
            Self::Value { .. } => {
                "write the value as `nomad job run -var` takes it: plain text for a string or a number, \
                 and HCL such as `[\"a\", \"b\"]` for any other type"
            }
            Self::FilesNotAllowed => "set `hcl2.allowFs` to true to let the jobspec read this machine's files",
            Self::VarShadowed => "give the loop's element another name",
            Self::File { .. } => {
                "a relative path starts at `hcl2.baseDir`, or else at the folder that the Pulumi program runs in"
            }
            Self::ServerTooOld => "upgrade the agent that `nomad:address` names, or write the values into the jobspec",
            Self::Json(_) | Self::Syntax(_) | Self::Rejected { .. } if secret => {
                "the jobspec or a variable is secret, so neither is quoted; `nomad job validate` shows the details"
            }
            Self::Json(_) | Self::Syntax(_) | Self::Rejected { .. } => {
                "correct the jobspec; `nomad job validate` checks it without Pulumi"
            }
        }
        .to_owned()
    }
}

/// A cause, and the byte of the text where it is.
#[derive(Debug, PartialEq, Eq)]
pub struct Flaw {
    pub cause: Cause,
    pub offset: Option<usize>,
}

impl Flaw {
    pub fn at(offset: usize, cause: Cause) -> Self {
        Self { cause, offset: Some(offset) }
    }

    pub fn syntax(offset: usize, reason: &'static str) -> Self {
        Self::at(offset, Cause::Syntax(reason))
    }
}

impl From<Cause> for Flaw {
    fn from(cause: Cause) -> Self {
        Self { cause, offset: None }
    }
}

/// A cause, and where the user finds it.
pub struct Finding {
    pub cause: Cause,
    pub line: Option<usize>,
    pub column: Option<usize>,
}

/// A jobspec is wrong. It holds finished text alone, so nothing of a secret source can be printed from it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}\n\nhint: {hint}")]
pub struct Error {
    /// Each fault, with its line and an excerpt.
    pub message: String,
    /// The next step.
    pub hint: String,
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Self {
        Self { message: format!("invalid jobspec: {limit}"), hint: limit.hint().to_owned() }
    }
}

/// What a text is to the user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Jobspec,
    /// We wrote it from `spec`, so its lines mean nothing to the user.
    Spec,
    VarFile(String),
}

/// The one place where causes become errors, and so where a secret source is kept out of them.
#[derive(Default)]
pub struct Reporter {
    /// The jobspec, with the line numbers that the user knows.
    pub text: String,
    pub secret: bool,
    pub origin: Origin,
}

impl Reporter {
    pub fn error(&self, flaw: Flaw) -> Error {
        let (line, column) = flaw.offset.map(|offset| text::position(&self.text, offset)).unzip();
        self.report(&[Finding { cause: flaw.cause, line, column }], 0)
    }

    /// `more` is the number of findings left out.
    pub fn report(&self, findings: &[Finding], more: usize) -> Error {
        let mut parts: Vec<String> = findings.iter().map(|finding| self.describe(finding)).collect();
        if more > 0 {
            parts.push(format!("and {more} more"));
        }
        let hint = match (findings.first().map(|finding| &finding.cause), &self.origin) {
            (Some(Cause::Rejected { .. }), Origin::Spec) => {
                "Nomad names fields as HCL does; if it doesn't know one, upgrade Nomad or remove the field".to_owned()
            }
            (Some(Cause::Limit(Limit::Depth)), Origin::Spec) => "nest the objects in `config` less deeply".to_owned(),
            (Some(Cause::Json(_) | Cause::Syntax(_)), Origin::VarFile(_)) => {
                "write the file as `nomad job run -var-file` takes it: `name = value` lines, or a JSON object"
                    .to_owned()
            }
            (cause, _) => cause.map(|cause| cause.hint(self.secret)).unwrap_or_default(),
        };
        Error { message: parts.join("\n"), hint }
    }

    fn describe(&self, finding: &Finding) -> String {
        // What Nomad says of a field that it doesn't know holds nothing but names, which in a spec are ours.
        let names_a_field = matches!(&finding.cause, Cause::Rejected { summary, .. }
            if self.origin == Origin::Spec && FIELD_SUMMARIES.contains(&summary.as_str()));
        let cause = finding.cause.describe(self.secret && !names_a_field);
        let subject = match &self.origin {
            Origin::Jobspec => "jobspec".to_owned(),
            Origin::Spec => "`spec`".to_owned(),
            Origin::VarFile(path) => format!("variable file {path:?}"),
        };
        match finding.line.filter(|_| self.origin != Origin::Spec) {
            None if finding.cause == Cause::ServerTooOld => cause,
            None => format!("invalid {subject}: {cause}"),
            Some(line) => {
                let excerpt = self.excerpt(line, finding.column).unwrap_or_default();
                format!("invalid {subject}, line {line}: {cause}{excerpt}")
            }
        }
    }

    fn excerpt(&self, line: usize, column: Option<usize>) -> Option<String> {
        if self.secret {
            return None;
        }
        let whole = self.text.split('\n').nth(line.checked_sub(1)?).filter(|line| !line.trim().is_empty())?;
        let (length, caret) = (whole.chars().count(), column.unwrap_or(1).saturating_sub(1));
        let skip = caret.saturating_sub(EXCERPT_WIDTH / 2).min(length.saturating_sub(EXCERPT_WIDTH));
        let shown: String =
            whole.chars().skip(skip).take(EXCERPT_WIDTH).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let before = if skip > 0 { "…" } else { "" };
        let after = if skip + EXCERPT_WIDTH < length { "…" } else { "" };
        let mut excerpt = format!("\n  {line} | {before}{shown}{after}");
        if column.is_some() {
            let gutter = " ".repeat(line.to_string().len());
            let indent = " ".repeat((caret - skip).min(EXCERPT_WIDTH) + usize::from(skip > 0));
            excerpt += &format!("\n  {gutter} | {indent}^");
        }
        Some(excerpt)
    }
}
