//! Every link between the pages leads to a file, and to a heading if it names one.

use std::{fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

use crate::support::tools;

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_')).collect()
    };
    fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^)#:\s]*)(?:#([^)]+))?\)").unwrap();
    let walk = |top: &str| WalkDir::new(tools::root().join(top)).max_depth(2);
    let files = ["README.md", "CHANGELOG.md", "docs", "examples"].into_iter().flat_map(walk);
    let pages = files.map(|entry| entry.unwrap().into_path()).filter(|it| it.extension().is_some_and(|it| it == "md"));
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading =
                || found.get(2).is_none_or(|it| anchors(&target).iter().any(|anchor| anchor == it.as_str()));
            if !target.exists() || !has_heading() {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
            followed += 1;
        }
    }
    assert!(followed > 100, "only {followed} links were found");
    assert_eq!(broken, [""; 0]);
}
