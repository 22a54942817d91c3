//! Each line of the input is an entry of `ignoreChanges`.

#![no_main]

use std::sync::LazyLock;

use pulumi_resource_nomad::nomad::Job;
use pulumi_resource_nomad::job::diff::{IgnoreRules, Last, DesiredJob, decide};
use pulumi_resource_nomad::property::Path;
use serde_json::json;

fn job(version: u32) -> Job {
    let task = json!({ "Name": "app", "Config": { "image": version, "args": [version] }, "Env": { "A": "1" } });
    let group = json!({ "Name": "db.1", "Count": version, "Tasks": [task] });
    let job = json!({ "ID": "j", "Meta": { "a.b": version.to_string() }, "TaskGroups": [group] });
    serde_json::from_value(job).unwrap()
}

static PROGRAM: LazyLock<DesiredJob> = LazyLock::new(|| DesiredJob::from_hcl(job(1)));
static LIVE: LazyLock<Job> = LazyLock::new(|| job(2));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let entries: Vec<&str> = text.split('\n').take(3).collect();
    for path in entries.iter().filter_map(|entry| entry.parse::<Path>().ok()) {
        assert_eq!(path.to_string().parse(), Ok(path), "a printed path must parse back to itself");
    }
    let rules = IgnoreRules::new(&entries);
    rules.warnings(Some(&LIVE));

    // Deciding is by far the slowest part, so it runs only on inputs that end in a newline.
    if !text.ends_with('\n') {
        return;
    }
    let first = decide(&PROGRAM, Last::Job(&PROGRAM), Some(&LIVE), &rules);
    let second = decide(&PROGRAM, Last::Job(&PROGRAM), Some(&first.job), &rules);
    assert!(second.changes.is_empty(), "what was just written must be no change: {:?}", second.changes);
});
