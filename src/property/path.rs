//! Pulumi's syntax for naming a place in a tree of values: `a.b`, `a["x.y"]`, `a[0]`, `a[*]`, `a.*`.

use std::fmt;
use std::str::FromStr;

use serde_json::{Map, Value};

/// A place in a tree of values. Every path but the empty one prints as text that parses back to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A member of an object.
    Key(String),
    /// A position in a list.
    Index(usize),
    /// `*`: every member or position. A key that is itself `*` is written `["*"]`.
    Any,
}

/// Why some text is no path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("a name is missing")]
    MissingName,
    #[error("a `[` is never closed")]
    UnclosedBracket,
    #[error("a quoted name is not a valid string")]
    BadString,
    #[error("`[{0}]` holds neither a position, `*` nor a quoted name")]
    BadSubscript(String),
    #[error("`{0}` stands where `.` or `[` should")]
    Unexpected(char),
}

impl Path {
    /// This path, one step longer.
    #[must_use]
    pub fn join(&self, step: impl Into<Step>) -> Self {
        Self(self.0.iter().cloned().chain([step.into()]).collect())
    }

    /// Whether this path, which may hold `*`, names the place or one that holds it.
    pub fn covers(&self, place: &Self) -> bool {
        self.0.len() <= place.0.len() && self.overlaps(place)
    }

    /// Whether it covers the place, or lies within it.
    pub fn overlaps(&self, place: &Self) -> bool {
        self.0.iter().zip(&place.0).all(|(step, other)| *step == Step::Any || step == other)
    }

    /// Each string in the value that stands at this path, with its own path.
    pub fn strings_in(self, value: &Value) -> Vec<(Self, &str)> {
        match value {
            Value::String(text) => vec![(self, text)],
            Value::Array(items) => items.iter().enumerate().flat_map(|(at, it)| self.join(at).strings_in(it)).collect(),
            Value::Object(members) => members.iter().flat_map(|(key, it)| self.join(&**key).strings_in(it)).collect(),
            _ => Vec::new(),
        }
    }

    pub fn find_in<'a>(&self, properties: &'a Map<String, Value>) -> Option<&'a Value> {
        self.0.iter().skip(1).try_fold(properties.get(root_key(self)?)?, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.get(index),
            Step::Any => None,
        })
    }
}

/// The name of the property that a path leads into.
pub fn root_key(path: &Path) -> Option<&str> {
    match path.0.first()? {
        Step::Key(key) => Some(key),
        Step::Index(_) | Step::Any => None,
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<String> for Step {
    fn from(key: String) -> Self {
        Self::Key(key)
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let (first, mut rest) = step(text)?;
        let mut steps = vec![first];
        while let Some(next) = rest.chars().next() {
            let (step, after) = match rest.strip_prefix('.') {
                Some(after_dot) => step(after_dot)?,
                None if next == '[' => step(rest)?,
                None => return Err(PathError::Unexpected(next)),
            };
            steps.push(step);
            rest = after;
        }
        Ok(Self(steps))
    }
}

/// Reads one name or subscript, and returns it with the text that follows.
fn step(text: &str) -> Result<(Step, &str), PathError> {
    match text.strip_prefix('[') {
        Some(inside) if inside.starts_with('"') => quoted(inside),
        Some(inside) => subscript(inside),
        None => match text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len())) {
            ("", _) => Err(PathError::MissingName),
            ("*", rest) => Ok((Step::Any, rest)),
            (name, rest) => Ok((name.into(), rest)),
        },
    }
}

fn quoted(text: &str) -> Result<(Step, &str), PathError> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let key = strings.next().and_then(Result::ok).ok_or(PathError::BadString)?;
    let rest = text.get(strings.byte_offset()..).and_then(|rest| rest.strip_prefix(']'));
    Ok((Step::Key(key), rest.ok_or(PathError::UnclosedBracket)?))
}

fn subscript(text: &str) -> Result<(Step, &str), PathError> {
    let (inside, rest) = text.split_once(']').ok_or(PathError::UnclosedBracket)?;
    match inside.parse() {
        Ok(index) => Ok((Step::Index(index), rest)),
        Err(_) if inside == "*" => Ok((Step::Any, rest)),
        Err(_) => Err(PathError::BadSubscript(inside.to_owned())),
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if is_plain(key) && position == 0 => f.write_str(key)?,
                Step::Key(key) if is_plain(key) => write!(f, ".{key}")?,
                Step::Key(key) => write!(f, "[{}]", serde_json::Value::from(key.as_str()))?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Any if position == 0 => f.write_str("*")?,
                Step::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

fn is_plain(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn reads_every_spelling() {
        let key = Step::from;
        for (text, steps) in [
            ("a", vec![key("a")]),
            ("a.b-c.0", vec![key("a"), key("b-c"), key("0")]),
            (r#"a["x.y"].z"#, vec![key("a"), key("x.y"), key("z")]),
            (r#"["a \"b\" ]"][""]"#, vec![key("a \"b\" ]"), key("")]),
            ("a[0][12]", vec![key("a"), Step::Index(0), Step::Index(12)]),
            ("a.[0]", vec![key("a"), Step::Index(0)]),
            ("a[*].b", vec![key("a"), Step::Any, key("b")]),
            ("a.*.b", vec![key("a"), Step::Any, key("b")]),
            ("*", vec![Step::Any]),
            (r#"a["*"]"#, vec![key("a"), key("*")]),
            ("meta.team/owner", vec![key("meta"), key("team/owner")]),
        ] {
            assert_eq!(text.parse(), Ok(Path(steps)), "{text}");
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (text, error) in [
            ("", PathError::MissingName),
            (".a", PathError::MissingName),
            ("a.", PathError::MissingName),
            ("a..b", PathError::MissingName),
            ("a[", PathError::UnclosedBracket),
            (r#"a["b""#, PathError::UnclosedBracket),
            (r#"a["b]"#, PathError::BadString),
            ("a[web].count", PathError::BadSubscript("web".into())),
            ("a[-1]", PathError::BadSubscript("-1".into())),
            ("a[0]b", PathError::Unexpected('b')),
            ("a]", PathError::Unexpected(']')),
        ] {
            assert_eq!(text.parse::<Path>(), Err(error), "{text}");
        }
    }

    fn any_step() -> impl Strategy<Value = Step> {
        prop_oneof![
            r#"[a-c0-9_.*"\\\[\] \n-]{0,5}"#.prop_map(Step::Key),
            any::<String>().prop_map(Step::Key),
            any::<usize>().prop_map(Step::Index),
            Just(Step::Any),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_printed_path_parses_back_to_itself(steps in prop::collection::vec(any_step(), 1..6)) {
            let path = Path(steps);
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }
}
