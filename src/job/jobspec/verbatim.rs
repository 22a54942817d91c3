//! For a jobspec and a variable file that go to Nomad as they are.

use super::{
    diagnostics,
    error::{Cause, Error, Finding, Flaw, Origin, Reporter},
    json,
    limits::{self, Limit},
    syntax::{outline::Body, scan},
    text,
};

/// Refuses text that is past the [`limits`], which keep Nomad's parser from exhausting the agent's stack.
pub fn check(jobspec: &str, variables: &str, secret: bool) -> Result<(), Error> {
    if jobspec.len() > limits::TEXT_BYTES {
        return Err(Limit::Text.into());
    }
    if variables.len() > limits::VARIABLE_BYTES {
        return Err(Limit::Variables.into());
    }
    check_text(jobspec, secret)?;
    check_text(variables, secret).map_err(|error| Error {
        message: error.message.replacen("invalid jobspec", "invalid variable file", 1),
        ..error
    })
}

fn check_text(text: &str, secret: bool) -> Result<(), Error> {
    let reporter = Reporter { text: text::clean(text), secret, origin: Origin::Jobspec };
    let text = &reporter.text;
    let checked = if text::is_json(text) { check_json(text) } else { check_native(text) };
    checked.map_err(|flaw| reporter.error(flaw))
}

fn check_native(text: &str) -> Result<(), Flaw> {
    Body::parse(text, &scan::body(text)?).map(drop)
}

fn check_json(text: &str) -> Result<(), Flaw> {
    let root = json::parse(text)?;
    if !json::is_hcl(&root) {
        return Ok(());
    }
    let native = json::Native::of(text, &root, false)?;
    let scanned = scan::body(&native.text).map(drop);
    scanned.map_err(|flaw| Flaw { offset: flaw.offset.map(|offset| native.origin(offset)), ..flaw })
}

/// Nomad's refusal as an error. It quotes no line, since Nomad doesn't say which of the two texts a number is in.
pub fn explain(reply: &str, secret: bool) -> Error {
    let finding = |diagnostic: diagnostics::Diagnostic| Finding {
        line: diagnostic.position.map(|(line, _)| line),
        column: None,
        cause: Cause::Rejected { summary: diagnostic.summary, detail: diagnostic.detail },
    };
    let findings: Vec<_> = diagnostics::parse(reply).into_iter().map(finding).collect();
    Reporter { text: String::new(), secret, origin: Origin::Jobspec }.report(&findings, 0)
}
