use super::*;

/// A plan in which only the group `web` may be edited, through these members.
fn plan_with(verdict: &str, objects: Value) -> DryRun {
    let groups = json!([{"Type": verdict, "Name": "web", "Objects": objects}, {"Type": "None", "Name": "db.1"}]);
    plan(json!({"Diff": {"Type": verdict, "Fields": null, "TaskGroups": groups}}))
}

fn edited(object: &str, field: &str, old: &str, new: &str) -> Value {
    json!({"Type": "Edited", "Name": object, "Fields": [{"Type": "Edited", "Name": field, "Old": old, "New": new}]})
}

fn corrected(mut decision: Decision, plan: &DryRun) -> Vec<String> {
    decision.apply_dry_run(plan);
    paths(&decision)
}

#[test]
fn an_unchanged_job_needs_no_plan() {
    assert!(!run(&web(), &web(), &web(), &[]).needs_dry_run());
    assert!(run(&web(), &web(), &web().with(COUNT, 7), &[]).needs_dry_run());
    assert!(decide(&program(&web()), Last::None, None, &IgnoreRules::default()).needs_dry_run());
}

#[test]
fn a_plan_dismisses_what_it_can_see_and_does_not_find() {
    let live = web().with(COUNT, 7).with("/NodePool", "of-the-namespace");
    assert_eq!(corrected(run(&web(), &web(), &live, &[]), &plan_with("None", Value::Null)), NONE);
    assert_eq!(
        corrected(run(&web(), &web(), &live, &[]), &plan_with("Edited", Value::Null)),
        ["taskGroups.web.count!"]
    );
}

#[test]
fn a_plan_dismisses_nothing_in_its_blind_spots() {
    let base = web().with("/Datacenters", json!(["a", "b"]));
    for (pointer, value) in [
        ("/Spreads", json!([{"Attribute": "${node.datacenter}"}])),
        ("/Update/Stagger", json!(1)),
        ("/Meta/empty", json!("")),
        ("/Datacenters", json!(["b", "a"])),
        ("/TaskGroups", json!([base["TaskGroups"][1], base["TaskGroups"][0]])),
    ] {
        let decision = run(&base.with(pointer, value), &base, &base, &[]);
        assert_ne!(corrected(decision, &plan_with("None", Value::Null)), NONE, "{pointer}");
    }
}

#[test]
fn a_plan_of_another_live_job_is_no_evidence() {
    let live = web().with(COUNT, 7).with("/JobModifyIndex", 9);
    assert_eq!(corrected(run(&web(), &web(), &live, &[]), &plan_with("None", Value::Null)), ["taskGroups.web.count!"]);
}

#[test]
fn a_doubt_counts_if_the_plan_names_it_or_the_last_run_set_it() {
    let base = web().with("/TaskGroups/0/Services", json!([{"Name": "http"}]));
    let identity = json!({"Type": "Edited", "Name": "Service", "Objects": [edited("Identity", "TTL", "1", "")]});
    for (pointer, value, named, path) in [
        ("/TaskGroups/0/Services/0/Identity/TTL", 1, identity, "taskGroups.web.services[0].identity"),
        ("/TaskGroups/0/Quantum/Level", 1, edited("Quantum", "Level", "1", ""), "taskGroups.web.quantum"),
    ] {
        let live = base.with(pointer, value);
        let decision = run(&base, &base, &live, &[]);
        assert!(decision.changes.is_empty() && decision.needs_dry_run());
        assert_eq!(corrected(decision.clone(), &plan_with("Edited", json!([edited("Other", "A", "1", "2")]))), NONE);
        assert_eq!(corrected(decision, &plan_with("Edited", json!([named]))), [format!("{path}!")]);
        assert_eq!(paths(&run(&base, &live, &live, &[])), [path]);
    }
}

#[test]
fn a_field_that_the_plan_names_counts_only_after_an_edit() {
    let named = plan_with("Edited", json!([edited("EphemeralDisk", "SizeMB", "300", "301")]));
    let respelled = web().with("/Priority", 50);
    assert_eq!(corrected(run(&web(), &web(), &web(), &[]), &named), NONE);
    assert_eq!(corrected(run(&respelled, &web(), &web(), &[]), &named), ["taskGroups.web.ephemeralDisk.sizeMB"]);
    assert_eq!(corrected(run(&respelled, &web(), &web(), &["taskGroups.web.ephemeralDisk"]), &named), NONE);

    let native = json!({"Type": "Edited", "Name": "Service", "Objects": [edited("Check", "TaskName", "app", "")]});
    let phantoms = plan_with("Edited", json!([{"Type": "Edited", "Name": "Scaling"}, native]));
    assert_eq!(corrected(run(&respelled, &web(), &web(), &[]), &phantoms), NONE);
}
