//! Cleaning, cutting and locating text.

use std::ops::Range;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Drops what an editor or a checkout adds, since a heredoc would carry its line endings into the job.
pub fn clean(text: &str) -> String {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if !text.contains('\n') {
        return text.replace('\r', "\n");
    }
    text.split('\n').map(|line| line.trim_end_matches('\r')).collect::<Vec<_>>().join("\n")
}

/// Whether the text is meant as JSON: after any comments, it opens a bracket, as no HCL does.
pub fn is_json(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        let comment = match text.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => text.split_once('\n'),
            [b'/', b'*', ..] => text.get(2..).and_then(|comment| comment.split_once("*/")),
            _ => None,
        };
        let Some((_, after)) = comment else { return text.starts_with(['{', '[']) };
        text = after;
    }
}

pub fn slice<'a>(text: &'a str, span: &Range<usize>) -> &'a str {
    text.get(span.clone()).unwrap_or_default()
}

pub fn count_newlines(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

/// The line and the column of a byte offset, both from 1.
pub fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = slice(text, &(0..text.floor_char_boundary(offset)));
    (count_newlines(before) + 1, before.rsplit('\n').next().unwrap_or_default().chars().count() + 1)
}

/// Finds the lines of many offsets in one text.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    pub fn of(&self, offset: usize) -> usize {
        self.0.partition_point(|&newline| newline < offset) + 1
    }
}

/// Replacements in a text, in order and not overlapping. Everything else stays byte for byte.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    /// `span` must come after every span so far.
    pub fn push(&mut self, span: Range<usize>, replacement: String) {
        self.0.push((span, replacement));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The part `span` of `text`, with the edits that lie in it.
    pub fn apply(&self, text: &str, span: &Range<usize>) -> String {
        let first = self.0.partition_point(|(edit, _)| edit.start < span.start);
        let (mut out, mut done) = (String::new(), span.start);
        for (edit, replacement) in self.0.iter().skip(first).take_while(|(edit, _)| edit.end <= span.end) {
            out.push_str(slice(text, &(done..edit.start)));
            out.push_str(replacement);
            done = edit.end;
        }
        out + slice(text, &(done..span.end))
    }
}

/// Whether the text is a UTF-16 file that was read as UTF-8.
pub fn looks_like_utf16(text: &str) -> bool {
    text.trim_start().chars().take(8).filter(|&c| c == '\0').count() > 2
}
