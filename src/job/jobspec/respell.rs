//! Other spellings of an imported jobspec. Those of HCL go by the text alone, so Nomad must confirm that the job is the same.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::syntax::scan;
use super::syntax::token::{Kind, Token};
use super::text;
use crate::job::model::strings::unescape;
use crate::project::Language;

/// Where a reference starts with one of these, Nomad's parser evaluates it. It leaves any other for run time.
const EVALUATED: [&str; 6] = ["var", "local", "path", "true", "false", "null"];

/// Generated HCL as a person would have written it: `${NOMAD_TASK_DIR}` with no escape.
pub fn as_by_hand(text: &str) -> String {
    rewrite_dollars(text, |count, rest| (count == 2 && is_runtime_reference(rest)).then(|| "$".to_owned()))
}

/// The same HCL in a spelling that `pulumi import` can write in this language. What its generator would change becomes an
/// interpolation that gives the same characters. `None` if that is not enough.
pub fn hcl_for(language: Language, text: &str) -> Option<String> {
    if language.keeps(text) {
        return Some(text.to_owned());
    }
    let text: String = text::clean(text).nfc().collect();
    // In `$${`, the first of the two is an escape.
    let dollars = |one: &str, count: usize, rest: &str| one.repeat(count - usize::from(rest.starts_with('{')));
    let respelled = match language {
        Language::Yaml => rewrite_dollars(&text, |count, rest| (count > 1).then(|| dollars(r#"${"$"}"#, count, rest))),
        Language::TypeScript => rewrite_dollars(&text, |count, rest| {
            (count > 1 || !rest.starts_with('{')).then(|| dollars(r#"${"\u0024"}"#, count, rest))
        }),
        Language::Python => without_backslashes(&text)?,
        Language::Go | Language::Other => text,
    };
    language.keeps(&respelled).then_some(respelled)
}

/// The job as JSON that `pulumi import` can write in this language. That is a single line, if it must be.
pub fn json_for(language: Language, job: &Value) -> String {
    let escape = |text: String| {
        let text = if language.keeps(&text) { text } else { text.replace('$', "\\u0024") };
        if is_nfc(&text) {
            return text;
        }
        let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii).map(|byte| char::from(byte).to_string());
        text.encode_utf16().map(|unit| plain(unit).unwrap_or_else(|| format!("\\u{unit:04x}"))).collect()
    };
    Some(escape(format!("{job:#}\n"))).filter(|text| language.keeps(text)).unwrap_or_else(|| escape(job.to_string()))
}

/// The same HCL with no backslash and no three quotes in a row. Only a function can give those without them.
fn without_backslashes(text: &str) -> Option<String> {
    let mut is_quoted = vec![false; text.len()];
    mark_quoted(&scan::body(text).ok()?, &mut is_quoted);
    let (mut respelled, mut rest) = (String::new(), text);
    while let Some(next) = rest.chars().next() {
        let in_quotes = is_quoted.get(text.len() - rest.len()) == Some(&true);
        let length = match rest.as_bytes() {
            [b'\\', b'u', ..] if in_quotes => 6,
            [b'\\', b'U', ..] if in_quotes => 10,
            [b'\\', ..] if in_quotes => 2,
            [b'"', b'"', b'"', ..] if !in_quotes => 3,
            _ => next.len_utf8(),
        };
        let (part, after) = rest.split_at_checked(length)?;
        rest = after;
        if next != '\\' && part != "\"\"\"" {
            respelled.push_str(part);
            continue;
        }
        // A `$` in front would turn the interpolation into text, so it goes inside.
        let mut hidden = respelled.split_off(respelled.trim_end_matches('$').len());
        hidden += &if in_quotes { unescape(part)? } else { part.to_owned() };
        respelled.extend(["${base64decode(\"", &BASE64_STANDARD.encode(hidden), "\")}"]);
    }
    Some(respelled)
}

/// Marks the bytes of quoted strings, where a backslash starts an escape. In a heredoc it stands for itself.
fn mark_quoted(tokens: &[Token], is_quoted: &mut [bool]) {
    for token in tokens {
        is_quoted.get_mut(token.span.clone()).unwrap_or_default().fill(token.kind == Kind::Quoted);
        mark_quoted(&token.children, is_quoted);
    }
}

/// Whether the text starts with something like `{attr.kernel.name}`.
fn is_runtime_reference(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('{') else { return false };
    let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-.".contains(letter));
    let Some((reference, after)) = end.and_then(|end| rest.split_at_checked(end)) else { return false };
    let is_name = |step: &str| step.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let root = reference.split('.').next().unwrap_or_default();
    after.starts_with('}') && reference.split('.').all(is_name) && !EVALUATED.contains(&root)
}

/// Replaces the runs of `$` for which `replacement` has one. It gets the run's length and the text after it.
fn rewrite_dollars(mut text: &str, replacement: impl Fn(usize, &str) -> Option<String>) -> String {
    let mut rewritten = String::with_capacity(text.len());
    while let Some((before, after_first)) = text.split_once('$') {
        text = after_first.trim_start_matches('$');
        let count = 1 + after_first.len() - text.len();
        rewritten.push_str(before);
        rewritten.push_str(&replacement(count, text).unwrap_or_else(|| "$".repeat(count)));
    }
    rewritten + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reference_that_nomad_leaves_alone_loses_its_escape() {
        let text = "$${NOMAD_TASK_DIR}/$${attr.unique.network.ip-address}";
        assert_eq!(as_by_hand(text), "${NOMAD_TASK_DIR}/${attr.unique.network.ip-address}");
        for text in ["$${var.x}", "$${HOME:-/}", "$${1}", "$${a.}", "$$${HOME}", "$${é}", "$${", "$$", "$"] {
            assert_eq!(as_by_hand(text), text);
        }
    }

    #[test]
    fn json_keeps_its_meaning() {
        let value = serde_json::json!({ "$$$": "\\$$ $HOME cafe\u{301} 🦀 \"\"\"" });
        for language in [Language::TypeScript, Language::Python, Language::Go, Language::Yaml] {
            let text = json_for(language, &value);
            assert!(language.keeps(&text), "{language:?}: {text}");
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
        }
    }

    #[test]
    fn only_what_the_generator_would_change_is_respelled() {
        for (language, text, want) in [
            (Language::Yaml, r#""${a} $b \n""#, r#""${a} $b \n""#),
            (Language::Yaml, r#""$${a} $$""#, r#""${"$"}{a} ${"$"}${"$"}""#),
            (Language::Yaml, r#""$$${a}""#, r#""${"$"}${"$"}{a}""#),
            (Language::TypeScript, r#""${a} $b \n""#, r#""${a} ${"\u0024"}b \n""#),
            (Language::TypeScript, r#""$${a}""#, r#""${"\u0024"}{a}""#),
            (Language::Python, r#""$b\n""#, r#""$b${base64decode("Cg==")}""#),
            (Language::Python, r#""$\u0024""#, r#""${base64decode("JCQ=")}""#),
            (Language::Python, "<<E\n\\n \"\"\"\nE", "<<E\n${base64decode(\"XA==\")}n ${base64decode(\"IiIi\")}\nE"),
            (Language::Go, r#""$$ $b \n""#, r#""$$ $b \n""#),
        ] {
            let file = |value| format!("locals {{\n  a = {value}\n}}\n");
            assert_eq!(hcl_for(language, &file(text)), Some(file(want)), "{language:?}");
        }
    }
}
