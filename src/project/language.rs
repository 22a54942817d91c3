//! A project's language, and the strings that `pulumi import` can write in it.

use unicode_normalization::is_nfc;

use super::yaml::Node;
use crate::property::{Object, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    TypeScript,
    Python,
    Go,
    Yaml,
    Other,
}

impl Language {
    /// `settings` are what the project file holds.
    pub fn of(settings: &Node) -> Self {
        let runtime = settings.member("runtime").map(|runtime| runtime.value);
        match runtime.and_then(|runtime| runtime.member("name").map_or(runtime, |name| name.value).text()) {
            Some("nodejs" | "bun") => Self::TypeScript,
            Some("python") => Self::Python,
            Some("go") => Self::Go,
            Some("yaml") => Self::Yaml,
            _ => Self::Other,
        }
    }

    /// Whether the code that Pulumi generates for this string evaluates to the same string.
    ///
    /// Every generator joins a letter with its accent. The one for YAML doesn't escape `$$`. In a string of several lines,
    /// the one for TypeScript drops a `$` that no `{` follows, the one for Python escapes neither backslashes nor quotes,
    /// and the one for Go escapes nothing.
    pub fn keeps(self, text: &str) -> bool {
        let breaks = text.matches('\n').count();
        let is_one_line = breaks == 0 || breaks == 1 && (text.starts_with('\n') || text.ends_with('\n'));
        let is_spoiled = match self {
            Self::Yaml => text.contains("$$"),
            _ if is_one_line => false,
            Self::TypeScript => text.split('$').skip(1).any(|after| !after.starts_with('{')),
            Self::Python => text.contains('\\') || text.contains("\"\"\"") || text.ends_with('"'),
            Self::Go => breaks >= 5 && !text.contains('`') && text.contains(['\r', '\0', '\u{feff}']),
            Self::Other => false,
        };
        is_nfc(text) && !is_spoiled
    }

    /// Names the inputs of an imported object that generated code would get wrong. They may be secret, so it quotes none.
    pub fn import_warning(self, inputs: &Object) -> Option<String> {
        let strings = inputs.iter().flat_map(|(name, value)| Path::default().join(&**name).strings_in(value));
        let spoiled =
            Vec::from_iter(strings.filter(|(_, text)| !self.keeps(text)).map(|(path, _)| format!("`{path}`")));
        (self != Self::Other && !spoiled.is_empty()).then(|| {
            format!(
                "code that `pulumi import` generates gets the text of {} wrong, and the next `up` would write that to \
                 Nomad\n\nhint: if you use such code, correct it until the preview shows no change. A program that \
                 `pulumi-resource-nomad init` writes keeps every value",
                spoiled.join(", ")
            )
        })
    }
}
