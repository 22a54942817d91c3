use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const ENV: &str = "/TaskGroups/0/Tasks/0/Env";

fn scaled() -> Value {
    (web().with(SCALING, json!({"Enabled": true, "Min": 0, "Max": 9})))
        .with(ENV, json!({"A": "1", "B": ""}))
        .with("/TaskGroups/0/Tasks/0/Config/args", json!(["a", 0, {"deep": [false]}]))
}

/// The places that count as changed in `live`, where the version that matched had another tool's key too.
fn changed(live: &Value, ignore: &[&str]) -> Vec<String> {
    let matched = as_job(canonical(&scaled().with("/Meta/stamp", "1")));
    let fingerprint = Fingerprint::parse(&Fingerprint::print(&matched, Some(&program(&scaled())))).unwrap();
    let movement =
        fingerprint.compare(&as_job(canonical(live)), &IgnoreRules::new(ignore), |key| key != "meta.dropped");
    movement.changed.iter().map(|(path, _)| path.to_string()).collect()
}

fn edits() -> Vec<(&'static str, Value)> {
    vec![
        ("/Meta/stamp", "2".into()),
        ("/TaskGroups/0/Meta/new", "".into()),
        ("/Meta/release", "two".into()),
        ("/Meta/release", Value::Null),
        (COUNT, 0.into()),
        (COUNT, 10.into()),
        ("/TaskGroups/0/Scaling/Enabled", false.into()),
        ("/TaskGroups/1/Count", 0.into()),
        (IMAGE, "app:2".into()),
        ("/TaskGroups/0/Tasks/0/Env/A", Value::Null),
        ("/TaskGroups/0/Tasks/0/Env/B", Value::Null),
        ("/TaskGroups/0/Tasks/0/Env/C", "".into()),
        ("/TaskGroups/0/Tasks/0/Config/args", json!(["a", 0, {"deep": []}])),
        ("/TaskGroups/0/Tasks/0/Config/args", json!(["a"])),
        ("/TaskGroups/0/Tasks/0/Config/tty", false.into()),
        ("/TaskGroups/0/Tasks/0/Lifecycle", json!({})),
        ("/TaskGroups/0/Constraints", json!([{"LTarget": "a", "Operand": "is_set"}])),
        ("/TaskGroups/0/Tasks/1", json!({"Name": "more", "Driver": "exec"})),
        ("/Stop", true.into()),
    ]
}

#[test]
fn what_others_may_change_is_no_change() {
    let (env, image) = ("taskGroups.web.tasks.app.env", "taskGroups.web.tasks.app.config.image");
    let one_key = format!("{env}.A");
    for (pointer, value, ignore, want) in [
        ("/JobModifyIndex", json!(99), &[][..], &[][..]),
        ("/Meta/stamp", json!("2"), &[], &[]),
        ("/TaskGroups/0/Tasks/0/Meta/by", json!("ci"), &[], &[]),
        ("/Meta/dropped", json!("back"), &[], &["meta.dropped"]),
        ("/Meta/release", json!("two"), &[], &["meta.release"]),
        ("/Meta/release", Value::Null, &[], &["meta"]),
        (COUNT, json!(0), &[], &[]),
        (COUNT, json!(10), &[], &["taskGroups.web.count"]),
        (COUNT, json!(5), &["taskGroups.*.scaling"], &["taskGroups.web.count"]),
        ("/TaskGroups/1/Count", json!(0), &["taskGroups.*.count"], &[]),
        (IMAGE, json!("app:2"), &[], &[image]),
        (IMAGE, json!("app:2"), &[image], &[]),
        (ENV, json!({"B": ""}), &[], &[env]),
        (ENV, json!({"B": ""}), &[&one_key], &[]),
        (ENV, json!({"C": "3"}), &[env], &[]),
    ] {
        assert_eq!(changed(&scaled().with(pointer, value.clone()), ignore), want, "{pointer} = {value}, {ignore:?}");
    }
}

#[test]
fn the_last_of_another_tools_meta_keys_may_go() {
    let bare = scaled().with("/Meta", Value::Null);
    let mut with_null = bare.clone();
    with_null["Meta"] = Value::Null;
    for pointer in ["/Meta/stamp", "/TaskGroups/0/Meta/stamp", "/TaskGroups/0/Tasks/0/Meta/stamp"] {
        let matched = as_job(canonical(&bare.with(pointer, "1")));
        let fingerprint = Fingerprint::parse(&Fingerprint::print(&matched, Some(&program(&bare)))).unwrap();
        for live in [bare.clone(), with_null.clone(), bare.with(pointer.trim_end_matches("/stamp"), json!({}))] {
            let movement = fingerprint.compare(&as_job(canonical(&live)), &IgnoreRules::default(), |_| true);
            assert_eq!(movement.changed, [], "{pointer}");
        }
    }
}

#[test]
fn a_scaling_block_from_outside_leaves_the_count_to_the_program() {
    for declared in [web(), scaled().with("/TaskGroups/0/Scaling/Enabled", false)] {
        let printed = Fingerprint::print(&as_job(canonical(&declared)), Some(&program(&declared)));
        let live = as_job(canonical(&declared.with(SCALING, json!({"Enabled": true, "Max": 9})).with(COUNT, 8)));
        let movement = Fingerprint::parse(&printed).unwrap().compare(&live, &IgnoreRules::default(), |_| true);
        assert!(movement.changed.iter().any(|(path, _)| path.to_string() == "taskGroups.web.count"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn it_misses_nothing_that_the_full_comparison_finds(
        edits in prop::sample::subsequence(edits(), 0..3),
        ignore in prop::sample::subsequence(vec!["meta", "taskGroups.*.count", "taskGroups.web.scaling", "taskGroups[0].tasks.*.env.A", "taskGroups.web.tasks.app.config"], 0..3),
    ) {
        let live = edits.into_iter().fold(scaled(), |job, (pointer, value)| job.with(pointer, value));
        let found = paths(&run(&scaled(), &scaled(), &live, &ignore));
        prop_assert!(found.is_empty() || !changed(&live, &ignore).is_empty(), "{found:?}");
    }
}
