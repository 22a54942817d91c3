//! Takes the parts of secret inputs out of what Nomad says.
//!
//! Nomad, its parsers and its storage plugins quote whatever piece of a request they stumble on, and may escape it or
//! change its case. So texts are compared by their letters and digits alone.

use std::{collections::HashSet, iter};

const MASK: &str = "[secret]";

/// A run of this many letters in common hides a word. Shorter runs match by chance, and would garble every message.
const RUN: usize = 4;

const QUOTES: [char; 3] = ['"', '`', '\''];

/// The secret texts that came with one call. No `Debug`.
#[derive(Default)]
pub struct Secrets(pub Vec<String>);

impl Secrets {
    /// `message` without the words that share a run of letters with a secret, and without any quotation from one.
    pub fn mask(&self, message: &str) -> String {
        let secrets: Vec<Vec<char>> = self.0.iter().map(|secret| letters(secret.chars())).collect();
        let chars: Vec<char> = message.chars().collect();
        let mut hidden = shared_runs(&chars, &secrets);
        for quote in QUOTES {
            hidden.extend(quotations(&chars, quote, &secrets));
        }

        let mut masked = String::new();
        let placed: Vec<(usize, char)> = chars.into_iter().enumerate().collect();
        for word in placed.chunk_by(|(_, a), (_, b)| is_in_word(*a) && is_in_word(*b)) {
            if !word.iter().any(|(place, _)| hidden.contains(place)) {
                masked.extend(word.iter().map(|(_, letter)| letter));
            } else if !masked.ends_with(MASK) {
                masked.push_str(MASK);
            }
        }
        // A secret of punctuation has no letters to go by.
        let whole = self.0.iter().filter(|secret| secret.len() >= RUN && !MASK.contains(secret.as_str()));
        whole.fold(masked, |masked, secret| masked.replace(secret, MASK))
    }
}

fn is_in_word(letter: char) -> bool {
    !letter.is_whitespace() && !QUOTES.contains(&letter) && !",:;()[]{}".contains(letter)
}

fn letters(text: impl Iterator<Item = char>) -> Vec<char> {
    text.filter(|letter| letter.is_alphanumeric()).map(lower).collect()
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

/// The message's letters with their places. The `n` of an escape such as `\n` is no letter.
fn placed_letters(chars: &[char]) -> Vec<(usize, char)> {
    let before = iter::once(&' ').chain(chars);
    let is_letter =
        |letter: char, before: char| letter.is_alphanumeric() && !(before == '\\' && "nrt".contains(letter));
    let placed = chars.iter().zip(before).enumerate();
    placed.filter(|(_, (letter, before))| is_letter(**letter, **before)).map(|(at, (it, _))| (at, lower(*it))).collect()
}

/// The places of the letters that are in a run which a secret has too.
fn shared_runs(chars: &[char], secrets: &[Vec<char>]) -> HashSet<usize> {
    let (places, ours): (Vec<usize>, Vec<char>) = placed_letters(chars).into_iter().unzip();
    let all: HashSet<&[char]> = ours.windows(RUN).collect();
    let shared: HashSet<&[char]> =
        secrets.iter().flat_map(|secret| secret.windows(RUN)).filter(|run| all.contains(run)).collect();
    let runs = ours.windows(RUN).zip(places.windows(RUN));
    runs.filter(|(run, _)| shared.contains(run)).flat_map(|(_, places)| places).copied().collect()
}

/// The places between two quotes where a secret has those letters, however few. An apostrophe or a nested quote puts
/// the pairs out of step, so the text between any two neighbours counts.
fn quotations(chars: &[char], quote: char, secrets: &[Vec<char>]) -> Vec<usize> {
    let marks: Vec<usize> = chars.iter().enumerate().filter(|(_, it)| **it == quote).map(|(at, _)| at).collect();
    let is_secret = |span: &[char]| {
        let (_, quoted): (Vec<usize>, Vec<char>) = placed_letters(span).into_iter().unzip();
        match quoted.len() {
            // With no letters, it is a quoted sign, unless it is the comma or the space between two quotations.
            0 => !secrets.is_empty() && span.iter().all(|sign| !sign.is_whitespace()),
            length => secrets.iter().any(|secret| secret.windows(length).any(|run| run == quoted)),
        }
    };
    let spans = marks.iter().zip(marks.iter().skip(1)).map(|(open, close)| open + 1..*close);
    spans.filter(|span| chars.get(span.clone()).is_some_and(is_secret)).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_left_and_the_rest_stays() {
        for (secret, message, want) in [
            (
                "ns \"zebra-9\" {}",
                r#"invalid rule: {Name:"zebra-9", Id:7}"#,
                r#"invalid rule: {Name:"[secret]", Id:7}"#,
            ),
            ("Hunter2 and more", "cannot use HUNTER2 here", "cannot use [secret] here"),
            ("a very long passphrase", "near a very long pa...", "near [secret] [secret] [secret] [secret]"),
            ("my big dog", "near big dog: no luck", "near [secret] [secret]: no luck"),
            ("ab\ncd", r#"got "ab\ncd", sorry"#, r#"got "[secret]", sorry"#),
            ("x = q7", "can't read 'q7' or \"z\"", "can't read '[secret]' or \"z\""),
            ("x = @", "illegal char '@'", "illegal char '[secret]'"),
            ("pässwörd", "key pässw is odd", "key [secret] is odd"),
            ("!@#$%^", "no such user !@#$%^", "no such user [secret]"),
            ("hunter2", "namespace \"shop\" does not exist", "namespace \"shop\" does not exist"),
            ("", "volume is in use", "volume is in use"),
        ] {
            assert_eq!(Secrets(vec![secret.into()]).mask(message), want);
        }
        assert_eq!(Secrets::default().mask("illegal char '@'"), "illegal char '@'");
    }
}
