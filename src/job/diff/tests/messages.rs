use insta::assert_snapshot;

use super::*;
use crate::nomad::JobKey;

const TEMPLATES: &str = "/TaskGroups/0/Tasks/0/Templates";

fn message(decision: &Decision, reply: Option<Value>, secret: bool) -> String {
    let key = JobKey { region: None, namespace: "shop".into(), id: "web".into() };
    let secrecy = if secret { Secrecy::All } else { Secrecy::None };
    describe(&key, &decision.changes, reply.map(plan).as_ref().map(|reply| (&*decision.job, reply)), &secrecy)
}

fn eventful_plan() -> Value {
    json!({
        "Annotations": {"DesiredTGUpdates": {
            "web": {"DestructiveUpdate": 1, "Ignore": 2, "Stop": 4},
            "canary": {"Canary": 1, "Ignore": 3},
            "db.1": {"InPlaceUpdate": 1},
            "idle": {"Ignore": 2},
        }},
        "FailedTGAllocs": {"web": {
            "CoalescedFailures": 1, "NodesEvaluated": 3, "QuotaExhausted": null,
            "DimensionExhausted": {"memory": 2}, "ConstraintFiltered": {"${meta.rack} = hunter2": 1},
        }},
        "Warnings": "2 warnings:\n\n* Group \"web\" has warnings: 1 error occurred:\n\t* hunter2 is odd\n\n\n* Another\n",
    })
}

#[test]
fn lists_changes_and_their_effects() {
    let last = web().with("/Datacenters", json!(["a"]));
    let now = (last.with(IMAGE, "app:2").with("/Meta/release", Value::Null).with("/Meta/team", ""))
        .with("/Datacenters", json!(["a", "b"]))
        .with("/TaskGroups/0/Tasks/0/KillTimeout", 90_000_000_000_u64)
        .with("/TaskGroups/0/Tasks/0/User", "nobody")
        .with("/TaskGroups/0/Constraints", json!([{"LTarget": "${meta.rack}", "Operand": "is_set"}]))
        .with("/TaskGroups/1", Value::Null);
    assert_snapshot!(message(&run(&now, &last, &last.with(COUNT, 7), &[]), Some(eventful_plan()), false));
}

#[test]
fn shows_long_values_where_they_differ() {
    let lines = |changed: &[usize]| -> String {
        (0..60).map(|n| format!("line {n}{}\n", if changed.contains(&n) { " changed" } else { "" })).collect()
    };
    let job = |template: String, end: &str| {
        (web().with(TEMPLATES, json!([{"DestPath": "a", "EmbeddedTmpl": template}])))
            .with("/Meta/long", format!("{}{end}", "é".repeat(300)))
    };
    let last = job(lines(&[]), "old");
    assert_snapshot!(message(&run(&job(lines(&[5, 20, 30, 40]), "new"), &last, &last, &[]), None, false));
    let crlf = message(&run(&job(lines(&[]).replace('\n', "\r\n"), "old"), &last, &last, &[]), None, false);
    assert!(crlf.ends_with("(only the line endings differ)"), "{crlf}");
}

#[test]
fn only_unchanged_text_is_left_out() {
    let said = |old: String, new: String| {
        let [old, new] = [old, new].map(|text| web().with(TEMPLATES, json!([{"DestPath": "a", "EmbeddedTmpl": text}])));
        message(&run(&new, &old, &old, &[]), None, false)
    };
    let lines = |count: usize, word: &str| (0..count).map(|n| format!("{word} {n}\n")).collect::<String>();
    let all = said(lines(300, "old"), lines(310, "new"));
    assert_eq!([all.matches("- old ").count(), all.matches("+ new ").count()], [300, 310]);
    assert!(
        said(lines(10_001, "a"), lines(3, "a"))
            .ends_with("10001 lines => 3 lines, none of them shown: the limit is 10000")
    );

    let (same, middle) = ("=".repeat(500), "-".repeat(200));
    for end in ["", "\n"] {
        let long = said(format!("{same}a{middle}b{same}{end}"), format!("{same}c{middle}d{same}{end}"));
        assert!(long.contains(&format!("=a{middle}b=")) && long.contains(&format!("=c{middle}d=")), "{long}");
        assert!(!long.contains(&"=".repeat(26)), "{long}");
    }
    assert!(said("a".into(), "b".repeat(100_010)).contains("… (12 more characters)"));
}

#[test]
fn a_secret_job_shows_paths_alone() {
    let now = web().with(IMAGE, "hunter2").with(TEMPLATES, json!([{"EmbeddedTmpl": "a\nhunter2"}]));
    assert_snapshot!(message(&run(&now, &web(), &web(), &[]), Some(eventful_plan()), true));
}

#[test]
fn nothing_reads_as_colour() {
    let now = web().with("/Meta/<{%fg 1%}>", "<{%reset%}>").with("/Meta/lines", "\u{1b}[31m\n<{%fg 2%}>");
    let decision = run(&now, &web(), &web(), &[]);
    let text = message(&decision, None, false);
    assert!(!text.contains("<{%") && !text.contains('\u{1b}'), "{text}");
    let printed = text.lines().nth(1).unwrap().trim_start_matches("  + ").split(": ").next().unwrap();
    assert_eq!(printed.parse(), Ok(decision.changes[0].path.clone()));
}

#[test]
fn a_long_list_is_cut_short_and_keeps_the_drift() {
    const ENV: &str = "/TaskGroups/0/Tasks/0/Env";
    let with_env = |value: &str| web().with(ENV, Value::from_iter((0..10_030).map(|key| (format!("K{key}"), value))));
    let live = with_env("old").with("/TaskGroups/1/Count", 7);
    let decision = run(&with_env("new"), &with_env("old"), &live, &[]);
    let key = crate::nomad::JobKey { region: None, namespace: "shop".into(), id: "web".into() };
    let message = describe(&key, &decision.changes, None, &Secrecy::None);
    let lines: Vec<&str> = message.lines().collect();
    assert!(lines[1].contains("count: 7 => 1   (changed outside Pulumi)"), "{}", lines[1]);
    assert_eq!((lines.len(), lines[10_001]), (10_002, "  … and 31 more changes"));
}

#[test]
fn registering_a_parent_job_announces_no_allocation() {
    let reply = plan(json!({ "Annotations": { "DesiredTGUpdates": { "web": { "Place": 1 } } } }));
    let key = crate::nomad::JobKey { region: None, namespace: "shop".into(), id: "web".into() };
    for (block, is_announced) in [("/Meta", true), ("/Periodic", false), ("/ParameterizedJob", false)] {
        let job = as_job(web().with(block, json!({})));
        let message = describe(&key, &[], Some((&job, &reply)), &Secrecy::None);
        assert_eq!(message.contains("1 allocation started"), is_announced, "{block}");
    }
}
