//! Holds `docs/reference/troubleshooting.md` against the source, so that a search for a message finds its row.

use std::fs;

use regex::Regex;

use crate::support::tools;

/// The product's code without its comments and unit tests, and with the lines of each string joined.
fn source() -> String {
    let files = walkdir::WalkDir::new(tools::root().join("src")).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.is_file() && !path.ends_with("tests.rs"));
    let unwanted = Regex::new(r"\\\n\s*|(?m:^\s*//.*)|(?s:#\[cfg\(test\)\]\nmod \w+ \{.*)").unwrap();
    files.map(|path| unwanted.replace_all(&fs::read_to_string(path).unwrap(), "").into_owned()).collect()
}

#[test]
fn each_message_on_the_page_is_one_that_the_plugin_gives() {
    let (page, source) =
        (fs::read_to_string(tools::root().join("docs/reference/troubleshooting.md")).unwrap(), source());
    let rows = page
        .lines()
        .filter(|line| line.starts_with("| ") && !line.starts_with("| Message") && !line.starts_with("| -"));
    let mut messages = Vec::new();
    for cell in rows.map(|row| row.split('|').nth(1).unwrap()) {
        let quoted: Vec<&str> = cell.split('"').skip(1).step_by(2).collect();
        assert!(!quoted.is_empty(), "this row quotes no message: {cell}");
        messages.extend(quoted);
    }
    assert!(messages.len() > 10, "{messages:?}");

    // An ellipsis stands for a value that is filled in.
    messages.retain(|message| {
        let parts: Vec<String> = message.split('…').map(regex::escape).collect();
        !Regex::new(&parts.join(r"\{[^}]*\}")).unwrap().is_match(&source)
    });
    assert_eq!(messages, [""; 0], "the page quotes these, and the source has them no more");
}
