//! Values from `uuidv4()` and `bcrypt()`, which differ in every parse.
//!
//! Only the random characters of a value are random. An edit to the rest of a template that holds one is an edit.

use std::ops::Range;

use serde_json::Value;

use super::compare::{Difference, Nature, diff};
use super::place::Patterns;
use crate::property::Path;

const UUID: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
/// What precedes the salt and the hash, such as `$2a$10$`.
const BCRYPT_HEAD: usize = 7;
const BCRYPT_LEN: usize = 60;

/// A value that two parses of one text disagree on.
#[derive(Clone, Debug)]
pub struct Draw {
    path: Path,
    /// The value's bytes, with `None` for the random ones. Empty if nothing about the value is fixed.
    pattern: Vec<Option<u8>>,
}

/// Compares the normal forms of two parses.
pub fn draws(first: &Value, second: &Value) -> Vec<Draw> {
    let differences = diff(first, second, &Patterns::default());
    (differences.iter().filter(|difference| difference.nature == Nature::Value))
        .filter_map(|difference| {
            let pattern = match (difference.old.as_ref()?, difference.new.as_ref()?) {
                (Value::String(a), Value::String(b)) if a.len() == b.len() => pattern(a.as_bytes(), b.as_bytes()),
                _ => Vec::new(),
            };
            Some(Draw { path: difference.place.path(), pattern })
        })
        .collect()
}

impl Draw {
    /// Whether the old side of a difference is what another parse might have given.
    pub fn explains(&self, difference: &Difference) -> bool {
        let fits = |text: &str| {
            text.len() == self.pattern.len()
                && text.bytes().zip(&self.pattern).all(|(byte, fixed)| fixed.is_none_or(|fixed| fixed == byte))
        };
        self.is_at(difference)
            && difference.old.as_ref().is_some_and(|old| self.pattern.is_empty() || old.as_str().is_some_and(fits))
    }

    /// Whether the program has no say in a value: it is another draw, or the program fixes no part of it.
    pub fn disowns(&self, difference: &Difference) -> bool {
        self.explains(difference)
            || (self.is_at(difference) && difference.old.is_some() && self.pattern.iter().all(Option::is_none))
    }

    pub fn is_at(&self, difference: &Difference) -> bool {
        difference.nature == Nature::Value && difference.new.is_some() && difference.place.path() == self.path
    }
}

/// Two draws agree in some characters by chance, so each disagreement is widened to the token that holds it.
fn pattern(a: &[u8], b: &[u8]) -> Vec<Option<u8>> {
    let mut pattern: Vec<Option<u8>> = a.iter().copied().map(Some).collect();
    let mut from = 0;
    while let Some(at) = (from..a.len()).find(|at| a.get(*at) != b.get(*at)) {
        let token = uuid_around(a, at).or_else(|| bcrypt_around(a, at)).unwrap_or_else(|| word_around(a, b, at));
        from = token.end;
        pattern.get_mut(token).unwrap_or_default().fill(None);
    }
    pattern
}

fn uuid_around(text: &[u8], at: usize) -> Option<Range<usize>> {
    let fits = |(byte, shape): (&u8, &u8)| if *shape == b'x' { byte.is_ascii_hexdigit() } else { byte == shape };
    window_around(text, at, UUID.len(), |window| window.iter().zip(UUID).all(fits))
}

fn bcrypt_around(text: &[u8], at: usize) -> Option<Range<usize>> {
    let hash = window_around(text, at, BCRYPT_LEN, |window| matches!(window, [b'$', b'2', _, b'$', _, _, b'$', ..]))?;
    Some((hash.start + BCRYPT_HEAD).min(at)..hash.end)
}

fn window_around(text: &[u8], at: usize, len: usize, fits: impl Fn(&[u8]) -> bool) -> Option<Range<usize>> {
    let mut windows = ((at + 1).saturating_sub(len)..=at).map(|start| start..start + len);
    windows.find(|window| text.get(window.clone()).is_some_and(&fits))
}

/// For a value made from a random one, by `substr`, `md5`, `base64encode` and the like.
fn word_around(a: &[u8], b: &[u8], at: usize) -> Range<usize> {
    let in_word = |at: &usize| {
        a.get(*at) != b.get(*at) || a.get(*at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'+')
    };
    let start = (0..at).rev().take_while(in_word).last().unwrap_or(at);
    start..(at..a.len()).take_while(in_word).last().unwrap_or(at) + 1
}
