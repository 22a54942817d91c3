//! Other spellings of an imported jobspec. Those of HCL go by the text alone, so Nomad must confirm that the job is the same.

use unicode_normalization::is_nfc;

/// Where a reference starts with one of these, Nomad's parser evaluates it. It leaves any other for run time.
const EVALUATED: [&str; 6] = ["var", "local", "path", "true", "false", "null"];

/// Generated HCL as a person would have written it: `${NOMAD_TASK_DIR}` with no escape.
pub fn as_by_hand(text: &str) -> String {
    rewrite_dollars(text, |count, rest| (count == 2 && is_runtime_reference(rest)).then(|| "$".to_owned()))
}

/// The same HCL with no `$$` in it. In a Pulumi YAML program `$$` stands for `$`, and the code that `pulumi import`
/// generates doesn't allow for that.
pub fn without_double_dollars(text: &str) -> String {
    // In `$${`, the first of the two is an escape.
    rewrite_dollars(text, |count, rest| {
        (count > 1).then(|| r#"${"$"}"#.repeat(count - usize::from(rest.starts_with('{'))))
    })
}

/// The same JSON, with escapes for what generated code would change: `$$`, and a letter that is followed by its accent.
pub fn json_for_any_language(text: &str) -> String {
    let text = text.replace("$$", "$\\u0024");
    if is_nfc(&text) {
        return text;
    }
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii).map(|byte| char::from(byte).to_string());
    text.encode_utf16().map(|unit| plain(unit).unwrap_or_else(|| format!("\\u{unit:04x}"))).collect()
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
        let value = serde_json::json!({ "$$$": "\\$$ cafe\u{301} 🦀" });
        let text = json_for_any_language(&value.to_string());
        assert!(text.is_ascii() && !text.contains("$$"), "{text}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), value);
    }

    #[test]
    fn no_two_dollars_stay_together() {
        for (text, want) in [("${a} $b", "${a} $b"), ("$${a}", "D{a}"), ("kill $$", "kill DD"), ("$$${a}", "DD{a}")] {
            assert_eq!(without_double_dollars(text), want.replace('D', r#"${"$"}"#));
        }
    }
}
