use super::*;

fn autoscaled() -> Value {
    web().with(SCALING, json!({"Min": 2, "Max": 10}))
}

#[test]
fn tells_an_edit_from_drift() {
    let (edited, drifted) = (web().with(IMAGE, "app:2"), web().with(COUNT, 7));
    let decision = run(&edited, &web(), &drifted, &[]);
    assert_eq!(paths(&decision), ["taskGroups.web.count!", "taskGroups.web.tasks.app.config.image"]);
    assert_eq!(json!(*decision.job), edited);
    assert!(!decision.program_unchanged);
    assert!(run(&web(), &web(), &drifted, &[]).program_unchanged);
    assert_eq!(
        paths(&run(&edited, &web(), &web().with(IMAGE, "app:9"), &[])),
        ["taskGroups.web.tasks.app.config.image!"]
    );
}

#[test]
fn a_program_that_catches_up_with_a_fix_changes_nothing() {
    let fixed = web().with(IMAGE, "app:2");
    assert_eq!(paths(&run(&fixed, &web(), &fixed, &[])), NONE);
}

#[test]
fn keeps_a_stamp_at_every_level_even_if_it_is_empty() {
    let base = web().with("/TaskGroups/0/Services", json!([{"Name": "http"}]));
    for owner in ["", "/TaskGroups/0", "/TaskGroups/0/Tasks/0", "/TaskGroups/0/Services/0"] {
        for value in ["now", ""] {
            let stamp = format!("{owner}/Meta/stamp");
            let live = base.with(&stamp, value);
            assert_eq!(paths(&run(&base, &base, &live, &[])), NONE, "{stamp}");
            let update = run(&base.with(COUNT, 4), &base, &live, &[]);
            assert_eq!(paths(&update), ["taskGroups.web.count"]);
            assert_eq!(written(&update, &stamp), value);

            let dropped = run(&base, &live, &live, &[]);
            assert_eq!(dropped.changes.len(), 1, "{stamp} was declared in the last run");
            assert_eq!(written(&dropped, &stamp), Value::Null);
            assert_eq!(run(&live, &base, &base, &[]).changes.len(), 1, "{stamp} is declared now");
        }
    }
}

#[test]
fn only_meta_has_stamps() {
    for (pointer, path) in [("Env/STAMP", "env.STAMP!"), ("Config/Meta/stamp", "config.Meta!")] {
        let live = web().with(&format!("/TaskGroups/0/Tasks/0/{pointer}"), "now");
        assert_eq!(paths(&run(&web(), &web(), &live, &[])), [format!("taskGroups.web.tasks.app.{path}")]);
    }
}

#[test]
fn a_summary_stands_in_for_the_last_run() {
    let last = autoscaled().with("/Meta/gone", "x");
    let declared: Declared = serde_json::from_value(json!(program(&last).declared())).unwrap();
    let live = as_job(canonical(&last.with("/Meta/stamp", "now").with(COUNT, 7)));
    let decide = |now: &Value, last| decide(&program(now), last, Some(&live), &IgnoreRules::default());

    assert_eq!(paths(&decide(&autoscaled(), Last::Declared(&declared))), ["meta.gone"]);
    assert_eq!(paths(&decide(&last.with(COUNT, 4), Last::Declared(&declared))), ["taskGroups.web.count"]);
    assert!(decide(&last, Last::Declared(&declared)).program_unchanged);
    assert!(!decide(&autoscaled(), Last::Declared(&declared)).program_unchanged);
    assert_eq!(paths(&decide(&autoscaled(), Last::None)), NONE, "an imported job's meta is undeclared");
}

#[test]
fn an_autoscaler_owns_the_count_within_its_bounds() {
    let base = autoscaled();
    let off = base.with("/TaskGroups/0/Scaling/Enabled", false);
    for (now, last, count, changed) in [
        (base.clone(), &base, 7, vec![]),
        (base.with(COUNT, 5), &base, 5, vec!["count!"]),
        (base.with("/TaskGroups/0/Scaling/Max", 5), &base, 5, vec!["count!", "scaling.max"]),
        (base.with(COUNT, Value::Null), &base, 7, vec![]),
        (base.with(COUNT, Value::Null).with("/TaskGroups/0/Scaling/Min", 8), &base, 8, vec!["count!", "scaling.min"]),
        (off.clone(), &base, 3, vec!["count!", "scaling.enabled"]),
        (web(), &base, 3, vec!["count!", "scaling"]),
    ] {
        let decision = run(&now, last, &last.with(COUNT, 7), &[]);
        assert_eq!(paths(&decision), changed.iter().map(|it| format!("taskGroups.web.{it}")).collect::<Vec<_>>());
        assert_eq!(written(&decision, COUNT), count, "{now}");
    }
}

#[test]
fn a_kept_count_does_not_drag_an_unstated_minimum_along() {
    let base = web().with(SCALING, json!({"Max": 10}));
    let decision = run(&base.with(IMAGE, "app:2"), &base, &canonical(&base).with(COUNT, 7), &[]);
    assert_eq!(paths(&decision), ["taskGroups.web.tasks.app.config.image"]);
    assert_eq!(written(&decision, SCALING), json!({"Min": 3, "Max": 10}));
}

#[test]
fn hcl_needs_its_plain_parse_to_tell_a_count_from_a_minimum() {
    let last = autoscaled().with(COUNT, Value::Null);
    let now = last.with("/TaskGroups/0/Scaling/Min", 4);
    let hcl = |job: &Value| DesiredJob::from_hcl(as_job(canonical(job)));
    assert!(
        hcl(&now).needs_plain_parse() && !hcl(&autoscaled()).needs_plain_parse() && !hcl(&web()).needs_plain_parse()
    );

    let live = as_job(canonical(&last.with(COUNT, 7)));
    for (plain, count) in [(now.clone(), 7), (now.with(COUNT, 4), 4)] {
        let program = hcl(&now).with_plain_parse(&as_job(plain));
        let decision = decide(&program, Last::Job(&hcl(&last)), Some(&live), &IgnoreRules::default());
        assert_eq!(written(&decision, COUNT), count);
    }
}

#[test]
fn a_stop_does_not_turn_scaling_off_for_good() {
    let stopped = autoscaled().with("/Stop", true).with(COUNT, 7).with("/TaskGroups/0/Scaling/Enabled", false);
    for ignore in [&[][..], &["taskGroups[*].scaling"], &["taskGroups.web", "stop"]] {
        let decision = run(&autoscaled(), &autoscaled(), &stopped, ignore);
        assert_eq!(paths(&decision), ["stop!"]);
        assert_ne!(written(&decision, "/TaskGroups/0/Scaling/Enabled"), false);
        assert_eq!(written(&decision, COUNT), 7);
    }
}

#[test]
fn groups_go_by_name_and_their_order_counts() {
    let swapped = web().with("/TaskGroups/0", Value::Null).with("/TaskGroups/1", web()["TaskGroups"][0].clone());
    let decision = run(&swapped, &web(), &web().with(COUNT, 7), &["taskGroups[*].count"]);
    assert_eq!(paths(&decision), ["taskGroups"]);
    assert_eq!([written(&decision, COUNT), written(&decision, "/TaskGroups/1/Count")], [1, 7]);
}

#[test]
fn a_removed_group_is_one_change_whatever_others_did_to_it() {
    let decision =
        run(&web().with("/TaskGroups/0", Value::Null), &web(), &web().with(COUNT, 7), &["taskGroups[*].count"]);
    assert_eq!(paths(&decision), ["taskGroups.web"]);
}

#[test]
fn config_values_are_exact_but_for_the_form_of_numbers() {
    let pointer = "/TaskGroups/0/Tasks/0/Config/n";
    for (a, b, differ) in [
        (json!(1), json!(1.0), false),
        (json!(9_007_199_254_740_993_u64), json!(9_007_199_254_740_992.0), false),
        (json!(1), json!("1"), true),
        (json!(0), json!(false), true),
        (json!(""), Value::Null, true),
        (json!([]), Value::Null, true),
        (json!(0.1), json!(0.100_000_1), true),
    ] {
        let now = web().with(pointer, a.clone());
        assert_eq!(run(&now, &now, &web().with(pointer, b.clone()), &[]).changes.len(), usize::from(differ), "{a} {b}");
    }
}

#[test]
fn the_output_of_inspect_is_written_without_its_bookkeeping() {
    let inspected = web().with("/Version", 7).with("/VersionTag/Name", "golden");
    assert_eq!(json!(program(&inspected).job()), web());
}

#[test]
fn nonsense_is_compared_and_never_panics() {
    let odd = [json!(1), json!("x"), json!([null, 1, [], {}]), json!({"a": [1]}), json!([{"Name": 1}, {"Name": 1}])];
    let rules = ["taskGroups[*].tasks[0].config.a[0]", "*.count", "meta.a", "taskGroups.web.scaling.min"];
    for pointer in ["/TaskGroups", "/Meta", "/Update", SCALING, "/TaskGroups/0/Tasks", "/TaskGroups/0/Services", IMAGE]
    {
        for value in &odd {
            let job = web().with(pointer, value.clone());
            let decision = decide(&program(&web()), Last::None, Some(&as_job(job.clone())), &IgnoreRules::new(&rules));
            assert_eq!(decision.job.id(), "web");
            assert_eq!(run(&job, &web(), &web(), &rules).job.id(), "web");
            assert_eq!(importable(&as_job(job)).id(), "web");
        }
    }
}
