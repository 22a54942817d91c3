//! The patterns of `fileset`.
//!
//! `globset` is no fit: its `?` and `[…]` match bytes where Nomad's match characters.

use std::ops::RangeInclusive;

use super::limits::{self, Limit};

/// A pattern with no `{a,b}` left in it: one step for each element of a path.
#[derive(Debug, PartialEq, Eq)]
pub struct Glob(pub Vec<Step>);

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Exactly this name, which needs no listing.
    Name(String),
    /// `**`: any number of folders.
    Descend,
    Wildcard(Wildcard),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Wildcard(Vec<Piece>);

#[derive(Debug, PartialEq, Eq)]
enum Piece {
    Char(char),
    /// `*`
    Run,
    /// `[…]`, and `?`, which excludes nothing.
    Class {
        negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
}

impl Glob {
    /// Spells out the `{a,b}` groups of a relative pattern. `None` if it is malformed.
    pub fn parse(pattern: &str) -> Result<Option<Vec<Self>>, Limit> {
        let (mut open, mut globs) = (vec![pattern.to_owned()], Vec::new());
        for _ in 0..2 * limits::ALTERNATIVES {
            let Some(pattern) = open.pop() else { return Ok(Some(globs)) };
            if let Some((before, choices, after)) = first_group(&pattern) {
                if open.len() + globs.len() + choices.len() > limits::ALTERNATIVES {
                    break;
                }
                open.extend(choices.iter().map(|choice| format!("{before}{choice}{after}")));
                continue;
            }
            let steps = pattern.split('/').filter(|part| !part.is_empty()).map(step).collect();
            let Some(steps) = steps else { return Ok(None) };
            globs.push(Self(steps));
        }
        Err(Limit::Alternatives)
    }
}

/// The text before the first whole `{…}`, its choices, and the text after it.
fn first_group(pattern: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (mut depth, mut start, mut choice_start, mut choices) = (0_usize, 0, 0, Vec::new());
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, depth) {
            ('\\', _) => drop(chars.next()),
            ('[', _) => drop(chars.find(|(_, c)| *c == ']')),
            ('{', 0) => (depth, start, choice_start) = (1, at, at + 1),
            ('{', _) => depth += 1,
            (',' | '}', 1) => {
                choices.push(pattern.get(choice_start..at)?);
                choice_start = at + 1;
                if c == '}' {
                    return Some((pattern.get(..start)?, choices, pattern.get(at + 1..)?));
                }
            }
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

fn step(part: &str) -> Option<Step> {
    if part == "**" {
        return Some(Step::Descend);
    }
    let (mut pieces, mut chars) = (Vec::new(), part.chars());
    while let Some(c) = chars.next() {
        pieces.push(match c {
            '*' => Piece::Run,
            '?' => Piece::Class { negated: true, ranges: Vec::new() },
            '[' => class(&mut chars)?,
            '{' => return None,
            '\\' => Piece::Char(chars.next()?),
            c => Piece::Char(c),
        });
    }
    let name = pieces.iter().map(|piece| if let Piece::Char(c) = piece { Some(*c) } else { None }).collect();
    Some(Option::map_or(name, Step::Wildcard(Wildcard(pieces)), Step::Name))
}

fn class(chars: &mut std::str::Chars<'_>) -> Option<Piece> {
    let take = |chars: &mut std::str::Chars<'_>, c| chars.as_str().starts_with(c) && chars.next().is_some();
    let member = |chars: &mut std::str::Chars<'_>| match chars.next()? {
        '\\' => chars.next(),
        '-' | ']' => None,
        c => Some(c),
    };
    let (negated, mut ranges) = (take(chars, '^'), Vec::new());
    loop {
        let low = member(chars)?;
        ranges.push(low..=if take(chars, '-') { member(chars)? } else { low });
        if take(chars, ']') {
            return Some(Piece::Class { negated, ranges });
        }
    }
}

impl Wildcard {
    pub fn matches(&self, name: &str) -> bool {
        let (mut pieces, mut rest) = (self.0.iter(), name.chars());
        // Only the latest `*` ever has to give way, which keeps this from taking exponential time.
        let mut retry = None;
        loop {
            let piece = pieces.next();
            if piece == Some(&Piece::Run) {
                retry = Some((pieces.clone(), rest.clone()));
                continue;
            }
            let fits = match (piece, rest.next()) {
                (None, None) => return true,
                (Some(Piece::Char(wanted)), Some(c)) => *wanted == c,
                (Some(Piece::Class { negated, ranges }), Some(c)) => ranges.iter().any(|r| r.contains(&c)) != *negated,
                _ => false,
            };
            if !fits {
                let Some((after_run, from)) = &mut retry else { return false };
                if from.next().is_none() {
                    return false;
                }
                (pieces, rest) = (after_run.clone(), from.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, name: &str) -> bool {
        Glob::parse(pattern).unwrap().unwrap().iter().any(|glob| match &glob.0[..] {
            [Step::Name(exact)] => exact == name,
            [Step::Wildcard(wildcard)] => wildcard.matches(name),
            steps => panic!("{steps:?}"),
        })
    }

    #[test]
    fn a_pattern_matches_characters() {
        for (pattern, hit, miss) in [
            ("*.txt", ".a.txt", "a.txt~"),
            ("?.txt", "é.txt", "ab.txt"),
            ("a*b*c", "abbcbc", "abcb"),
            ("[a-cé]", "é", "d"),
            ("[^a]", "b", "a"),
            ("[!a]", "!", "b"),
            (r"\*", "*", "a"),
            ("{a,b{c,d}}x", "bdx", "bx"),
            ("[{]a,b}", "{a,b}", "a"),
        ] {
            assert!(matches(pattern, hit) && !matches(pattern, miss), "{pattern}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        for pattern in ["[", "[]", "[a-]", "{a", "a\\"] {
            assert_eq!(Glob::parse(pattern), Ok(None), "{pattern}");
        }
        assert_eq!(Glob::parse(&"{a,b}".repeat(40)), Err(Limit::Alternatives));
    }
}
