//! Follows a page of the manual as a reader would.
//!
//! | A fenced block that is marked | Is |
//! | --- | --- |
//! | `console` | Run: each line after a `$ `, which must print the lines below it. It must fail if, and only if, one of them starts with `error:` |
//! | `diff title="FILE"` | Applied to that file |
//! | Any other language, with `title="FILE"` | Saved as that file |
//! | Anything else | Passed over |
//!
//! In an output, a line `...` stands for any lines, and `...` within a line for any text. Blank lines don't count.

use std::{fs, path::PathBuf};

use regex::Regex;

use crate::support::tools;

/// Where the reader types.
pub trait Terminal {
    /// Runs a line of shell, and returns whether it succeeded and all that it printed.
    fn run(&mut self, command: &str) -> (bool, String);

    /// The folder that the reader is in.
    fn dir(&self) -> PathBuf;
}

pub fn follow(page: &str, terminal: &mut impl Terminal) {
    let text = fs::read_to_string(tools::root().join(page)).unwrap();
    assert!(text.contains("```console\n$ "), "{page} has no command");
    let fenced = Regex::new(r#"(?m)^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```$"#).unwrap();
    for block in fenced.captures_iter(&text) {
        let (file, body) = (block.get(2).map(|title| terminal.dir().join(title.as_str())), &block[3]);
        match (&block[1], file) {
            ("console", _) => run_all(page, body, terminal),
            ("diff", Some(file)) => fs::write(&file, patched(&fs::read_to_string(&file).unwrap(), body)).unwrap(),
            (_, Some(file)) => fs::write(file, body).unwrap(),
            (_, None) => {}
        }
    }
}

fn run_all(page: &str, session: &str, terminal: &mut impl Terminal) {
    for exchange in format!("\n{session}").split("\n$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let (succeeded, printed) = terminal.run(command);
        let should_succeed = !shown.lines().any(|line| line.trim_start().starts_with("error:"));
        assert_eq!(succeeded, should_succeed, "{page}: the success of `{command}`, which printed:\n{printed}");
        assert!(shows(shown, &printed), "{page} says that `{command}` prints:\n{shown}\nIt printed:\n{printed}");
    }
}

fn patched(text: &str, diff: &str) -> String {
    let without =
        |sign| -> String { diff.split_inclusive('\n').filter(|it| !it.starts_with(sign)).map(|it| &it[1..]).collect() };
    let (old, new) = (without('+'), without('-'));
    assert_eq!(text.matches(&old).count(), 1, "the places where\n{diff}\nfits in\n{text}");
    text.replace(&old, &new)
}

fn shows(shown: &str, printed: &str) -> bool {
    let lines = |text: &str| -> Vec<String> {
        text.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
    };
    let pattern = |line: &String| match line.trim() {
        "..." => "(?:.*\n)*".to_owned(),
        _ => line.split("...").map(regex::escape).collect::<Vec<_>>().join(".*"),
    };
    let whole: String = lines(shown).iter().map(pattern).collect();
    Regex::new(&format!("^{whole}$")).unwrap().is_match(&lines(printed).concat())
}

#[test]
fn only_what_the_page_marks_may_differ() {
    for (shown, printed, want) in [
        ("a\nb", "a  \n\nb\n", true),
        ("...\nb\n...", "b", true),
        ("...\nb\n...", "a\nb\nc\nd", true),
        ("took ...s", "took 3s", true),
        ("", "a", false),
        ("a", "a\nb", false),
        ("...\nb", "ab", false),
        ("...\nb\na", "a\nb", false),
        ("a...c", "a\nc", false),
        ("a.c", "abc", false),
    ] {
        assert_eq!(shows(shown, printed), want, "{shown:?} against {printed:?}");
    }
}
