//! How each language spells text and names.

use crate::schema::{capitalized, snake_case};

/// Pulumi YAML takes the key `<<` for a merge and one with `fn::` for a call, and can't load a text of several
/// lines that starts with a tab. Quotes don't help, so this reference to an empty variable breaks up such text.
pub const NOTHING: &str = "${nothing}";

/// The names that Pulumi's SDKs for Python end with `_`.
const PYTHON_KEYWORDS: &str = "and as assert async await break class continue def del elif else except exec finally \
    for from global if import in is lambda nonlocal not or pass print raise return try while with yield";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Language {
    TypeScript,
    Python,
    Go,
    Yaml,
}

impl Language {
    pub(super) fn indent(self, depth: usize) -> String {
        match self {
            Self::TypeScript | Self::Yaml => "  ",
            Self::Python => "    ",
            Self::Go => "\t",
        }
        .repeat(depth)
    }

    /// A literal on one line.
    pub(super) fn quote(self, text: &str) -> String {
        match self {
            Self::Yaml if text.starts_with('\t') && text.contains('\n') => after_nothing(text),
            Self::Yaml => yaml_scalar(&text.replace('$', "$$")),
            _ => quoted(text),
        }
    }

    /// A literal that keeps the lines of the text, where the language can do so.
    pub(super) fn text(self, text: &str, depth: usize) -> String {
        let is_legible = text.chars().all(|letter| matches!(letter, '\n' | '\t') || !is_hidden(letter));
        if !is_legible || !text.trim_end().contains('\n') {
            return self.quote(text);
        }
        match self {
            Self::TypeScript => format!("`{}`", text.replace('\\', r"\\").replace('`', r"\`").replace("${", r"\${")),
            Self::Python if !text.ends_with('"') => {
                format!("\"\"\"\\\n{}\"\"\"", text.replace('\\', r"\\").replace(r#"""""#, r#"\"\"\""#))
            }
            Self::Go if !text.contains('`') => format!("`{text}`"),
            // A block takes its indentation from its first line, and drops blank lines at its end.
            Self::Yaml if text.strip_suffix('\n').unwrap_or(text) == text.trim() => {
                let indent = |line: &str| if line.is_empty() { String::new() } else { self.indent(depth + 1) + line };
                let lines = text.lines().map(|line| format!("\n{}", indent(&line.replace('$', "$$"))));
                format!("|{}{}", if text.ends_with('\n') { "" } else { "-" }, lines.collect::<String>())
            }
            _ => self.quote(text),
        }
    }

    /// The key of a map.
    pub(super) fn key(self, key: &str) -> String {
        let is_word = key.starts_with(|first: char| first.is_ascii_alphabetic())
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        match self {
            // Only as a computed key is this a property, and not the object's prototype.
            Self::TypeScript if key == "__proto__" => format!("[{}]", quoted(key)),
            Self::TypeScript if is_word => key.to_owned(),
            Self::Yaml if key == "<<" || key.to_lowercase().contains("fn::") => after_nothing(key),
            _ => self.quote(key),
        }
    }

    /// A property of the schema, as the language's SDK has it.
    pub(super) fn property(self, name: &str) -> String {
        match self {
            Self::TypeScript | Self::Yaml => name.to_owned(),
            Self::Go => capitalized(name),
            Self::Python if PYTHON_KEYWORDS.split(' ').any(|word| word == name) => format!("{name}_"),
            Self::Python => snake_case(name),
        }
    }

    /// The variable for a resource whose name is words with hyphens.
    pub(super) fn variable(self, name: &str) -> String {
        match (self, name.split_once('-')) {
            (Self::Yaml, _) | (_, None) => name.to_owned(),
            (Self::Python, _) => name.replace('-', "_"),
            (_, Some((first, rest))) => first.to_owned() + &rest.split('-').map(capitalized).collect::<String>(),
        }
    }
}

fn after_nothing(text: &str) -> String {
    quoted(&format!("{NOTHING}{}", text.replace('$', "$$").replace("::", &format!(":{NOTHING}:"))))
}

fn yaml_scalar(text: &str) -> String {
    const NO_STRINGS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-./@".contains(letter))
        && !NO_STRINGS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain { text.to_owned() } else { quoted(text) }
}

/// All four languages read these escapes alike.
fn quoted(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if is_hidden(letter) => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

/// What some parser refuses or takes for a line break, and what would make an editor show the code in another order.
fn is_hidden(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
