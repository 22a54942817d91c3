use super::*;
use crate::nomad::Job;

/// Version `n` has the index `10 * (n + 1)`.
fn version(number: u64, job: &Value) -> Job {
    as_job(canonical(job).with("/Version", number).with("/JobModifyIndex", 10 * (number + 1)))
}

fn base() -> Value {
    web().with(SCALING, json!({"Min": 1, "Max": 10}))
}

fn ours() -> Value {
    base().with(IMAGE, "app:2")
}

/// We read version 0. The history follows it, and `position` is ours. Returns the job to write again, if any.
fn repair(history: &[Value], position: u64) -> Option<Value> {
    let mut versions: Vec<Job> = [base()].iter().chain(history).zip(0..).map(|(job, n)| version(n, job)).collect();
    versions.reverse();
    let Race::MergeAgain { from, current } = check_race(versions.last(), 10 * (position + 2), &versions) else {
        return None;
    };
    assert_eq!((&current, from.modify_index()), (&versions[0], current.modify_index()));
    let decision = decide(&program(&ours()), Last::Job(&program(&base())), Some(&from), &IgnoreRules::default());
    decision.would_alter(&current).then(|| json!(*decision.job))
}

#[test]
fn writers_who_took_turns_need_no_repair() {
    assert_eq!(repair(&[ours()], 0), None);
    assert_eq!(repair(&[ours(), ours().with(COUNT, 7)], 0), None);
    assert_eq!(repair(&[ours(), ours().with(IMAGE, "app:3")], 0), None, "a later edit is drift for the next run");
}

#[test]
fn puts_back_what_we_overwrote() {
    assert_eq!(repair(&[base().with(COUNT, 7), ours()], 1), Some(ours().with(COUNT, 7)));
    assert_eq!(repair(&[base().with("/Meta/stamp", "1"), ours()], 1), Some(ours().with("/Meta/stamp", "1")));
    assert_eq!(repair(&[base().with("/Priority", 70), ours()], 1), None, "the program owns that");
}

#[test]
fn puts_back_what_a_stale_scale_overwrote() {
    assert_eq!(repair(&[ours(), base().with(COUNT, 7)], 0), Some(ours().with(COUNT, 7)));
    assert_eq!(repair(&[ours(), base()], 0), Some(ours()), "a scale to the same count");
}

#[test]
fn keeps_the_work_of_writers_on_both_sides_of_ours() {
    let all = Some(ours().with("/Meta/stamp", "1").with(COUNT, 7));
    let stamped = base().with("/Meta/stamp", "1");
    assert_eq!(repair(&[stamped.clone(), ours(), ours().with(COUNT, 7)], 1), all);
    assert_eq!(repair(&[stamped.clone(), ours(), base().with(COUNT, 7)], 1), all);
    assert_eq!(repair(&[stamped, base().with(COUNT, 7), ours()], 2), all);
    assert_eq!(repair(&[base().with(COUNT, 5), ours(), ours().with(COUNT, 7)], 1), None, "the later count wins");
}

#[test]
fn a_register_that_changed_nothing_lost_nothing() {
    let read = version(0, &base());
    for reply in [10, 15] {
        assert_eq!(check_race(Some(&read), reply, std::slice::from_ref(&read)), Race::Settled);
        assert_eq!(check_race(Some(&read), reply, &[version(1, &ours()), read.clone()]), Race::Settled);
    }
    assert_eq!(check_race(Some(&read), 20, &[]), Race::Settled);
}

#[test]
fn looks_again_if_our_version_has_left_the_history() {
    let versions: Vec<Job> = (2..8).rev().map(|n| version(n, &base())).collect();
    let newest = versions[0].clone();
    assert_eq!(
        check_race(Some(&version(0, &base())), 20, &versions),
        Race::MergeAgain { from: newest.clone(), current: newest }
    );
}

#[test]
fn finds_our_version_when_the_reply_was_lost() {
    let versions = [version(3, &ours().with(COUNT, 7)), version(2, &ours()), version(1, &base()), version(0, &ours())];
    assert_eq!(find_written(&as_job(ours()), 10, &versions), Some(&versions[1]));
    assert_eq!(find_written(&as_job(ours()), 30, &versions), None);
}

#[test]
fn a_create_that_lost_merges_from_the_winner() {
    let versions = [version(1, &ours()), version(0, &base().with("/Meta/stamp", "1"))];
    let Race::MergeAgain { from, .. } = check_race(None, 20, &versions) else { panic!("settled") };
    assert_eq!(from.0["Meta"]["stamp"], "1");
    assert_eq!(check_race(None, 10, &versions[1..]), Race::Settled);
}
