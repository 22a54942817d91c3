//! Replays rollouts that `tools/record_rollouts.py` recorded on real agents.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::job::plan::{Remedy, remedies};
use crate::nomad::{Allocation, AllocationStatus, DeploymentStatus, Evaluation, EvaluationStatus, Job, TaskState};

const RECORDINGS: [(&str, &str); 3] = [
    ("1.11.3", include_str!("../../../tests/data/rollouts/1.11.3.jsonl")),
    ("1.9.7", include_str!("../../../tests/data/rollouts/1.9.7.jsonl")),
    ("1.6.3", include_str!("../../../tests/data/rollouts/1.6.3.jsonl")),
];

struct Recording {
    nomad: &'static str,
    name: String,
    written: Job,
    looks: Vec<Observation>,
}

fn recordings() -> Vec<Recording> {
    let mut all: Vec<Recording> = Vec::new();
    for (nomad, line) in RECORDINGS.iter().flat_map(|(nomad, text)| text.lines().map(move |line| (*nomad, line))) {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if let Some(name) = line["scenario"].as_str() {
            let written = serde_json::from_value(line["written"].clone()).unwrap();
            all.push(Recording { nomad, name: name.to_owned(), written, looks: Vec::new() });
            continue;
        }
        let recording = all.last_mut().unwrap();
        line.as_object_mut().unwrap().entry("job").or_insert(Value::Object(recording.written.0.clone()));
        recording.looks.push(serde_json::from_value(line).unwrap());
    }
    all
}

/// The recording of a scenario on the newest Nomad.
fn recording(name: &str) -> Recording {
    recordings().into_iter().find(|each| each.name == name).unwrap()
}

fn recording_on(nomad: &str, name: &str) -> Recording {
    recordings().into_iter().find(|each| each.name == name && each.nomad == nomad).unwrap()
}

impl Recording {
    fn last(&mut self) -> &mut Observation {
        self.looks.last_mut().unwrap()
    }

    fn verdict(&self) -> Verdict {
        judge(&self.written, self.looks.last().unwrap(), false)
    }

    /// Makes the last look one at a later version.
    fn supersede(&mut self, edit: impl FnOnce(&mut Value)) {
        let mut job = json!(self.written);
        job["Version"] = json!(self.written.version() + 1);
        job["JobModifyIndex"] = json!(1_000_000);
        edit(&mut job);
        self.last().job = serde_json::from_value(job).unwrap();
    }
}

/// The kind of a verdict, and all its text.
fn told(verdict: &Verdict) -> (&'static str, String) {
    match verdict {
        Verdict::Healthy(health) => ("healthy", format!("{health:?}")),
        Verdict::Started(health) => ("started", format!("{health:?}")),
        Verdict::Failed(failure) => ("failed", failure.to_string()),
        Verdict::Going(progress) if progress.progress_deadline.is_some() => {
            ("stuck", progress.clone().ended("").to_string())
        }
        Verdict::Going(progress) => ("going", progress.clone().ended("").to_string()),
    }
}

/// Each scenario's last verdict, and a piece of its text.
const ENDINGS: [(&str, &str, &str); 36] = [
    ("healthy", "healthy", "Successful"),
    ("crash", "failed", "did not become healthy: Failed due to progress deadline"),
    ("no-command", "failed", "Driver Failure: failed to launch command"),
    ("in-place", "healthy", "Successful"),
    ("one-group-changed", "healthy", "Successful"),
    ("auto-revert", "failed", "rolling back to job version 0"),
    ("manual-canary", "healthy", "1 canary became healthy"),
    ("auto-canary", "healthy", "Successful"),
    ("no-room", "stuck", "group `web` cannot be placed: memory exhausted on 1 node"),
    ("no-match", "stuck", "`${attr.kernel.name} = hunter2` excludes 1 node"),
    ("unwatched", "started", "deployment: None"),
    ("unwatched-crash", "failed", "Exit Code: 3"),
    ("unwatched-retry", "stuck", "web: 0/1 running, 1 failing (Exit Code: 3), to be rescheduled"),
    ("count-0", "healthy", "deployment: None"),
    ("half-stuck", "failed", "Nomad will not replace what failed"),
    ("delayed", "stuck", "to be rescheduled"),
    ("superseded", "failed", "version 1 replaced our version 0"),
    ("stopped", "failed", "was stopped"),
    ("purged", "failed", "was removed"),
    ("scaled", "started", ""),
    ("batch", "healthy", ""),
    ("batch-crash", "failed", "Exit Code: 3"),
    ("batch-retries", "failed", "Exit Code: 3"),
    ("batch-second-try", "healthy", ""),
    ("batch-stopped", "failed", "was stopped"),
    ("sysbatch", "healthy", ""),
    ("sysbatch-crash", "failed", "Exit Code: 3"),
    ("sysbatch-not-rerun", "failed", "did not run"),
    ("system", "healthy", "Successful"),
    ("system-crash", "failed", "Exit Code: 3"),
    ("system-no-match", "failed", "cannot be placed"),
    ("system-no-room", "stuck", "memory exhausted on 1 node"),
    ("system-no-node", "stuck", "no node is ready"),
    ("periodic", "healthy", ""),
    ("parameterized", "healthy", ""),
    ("collected", "failed", "lacks allocations"),
];

#[test]
fn every_recorded_rollout_ends_as_it_should_on_every_version() {
    let all = recordings();
    assert_eq!(all.len(), ENDINGS.len() * RECORDINGS.len());
    for each in all {
        let (_, kind, text) = match (each.name.as_str(), each.nomad) {
            ("system", "1.9.7" | "1.6.3") => ("", "started", "deployment: None"),
            (name, _) => *ENDINGS.iter().find(|ending| ending.0 == name).unwrap(),
        };
        let got = told(&each.verdict());
        assert!(got.0 == kind && got.1.contains(text), "{} on {}: {got:?}", each.name, each.nomad);
    }
}

#[test]
fn a_success_or_a_failure_is_never_taken_back() {
    for each in recordings() {
        let kinds: Vec<_> = each.looks.iter().map(|look| told(&judge(&each.written, look, false)).0).collect();
        let mut decided = kinds.iter().skip_while(|kind| !matches!(**kind, "healthy" | "failed"));
        let first = decided.next();
        assert!(decided.all(|kind| Some(kind) == first), "{} on {}: {kinds:?}", each.name, each.nomad);
    }
}

#[test]
fn a_secret_job_keeps_its_values_and_its_exit_codes() {
    let mut leaks = 0;
    for each in recordings() {
        for look in &each.looks {
            let [open, secret] = [false, true].map(|secret| told(&judge(&each.written, look, secret)));
            assert_eq!(open.0, secret.0);
            assert!(!secret.1.contains("hunter2"), "{}", secret.1);
            assert_eq!(open.1.contains("Exit Code: 3"), secret.1.contains("Exit Code: 3"), "{}", secret.1);
            leaks += usize::from(open.1.contains("hunter2"));
        }
    }
    assert!(leaks > 0, "the recordings hold nothing to hide");
}

#[test]
fn a_failure_names_the_event_and_the_command_for_the_logs() {
    let mut crash = recording("crash");
    crash.written.0.extend([("Namespace".into(), json!("shop")), ("Region".into(), json!("us west"))]);
    crash.last().allocations[0].id = "30d22bf4-0000-0000-0000-000000000000".into();
    assert_eq!(
        told(&crash.verdict()).1,
        "did not become healthy: Failed due to progress deadline
  group `web`, task `app`, allocation 30d22bf4: Exit Code: 3

hint: read the logs with `nomad alloc logs -namespace=shop -region='us west' -stderr 30d22bf4 app`
hint: see every event with `nomad alloc status -namespace=shop -region='us west' 30d22bf4`"
    );
}

#[test]
fn canaries_are_not_ready_while_promotion_is_automatic_or_the_deployment_is_paused() {
    let line = |recording: &Recording| match recording.verdict() {
        Verdict::Going(progress) => progress.line,
        other => panic!("{other:?}"),
    };
    let ours =
        |recording: &mut Recording| recording.last().deployments.iter().position(|d| d.job_version == 1).unwrap();

    let mut automatic = recording("manual-canary");
    let at = ours(&mut automatic);
    automatic.last().deployments[at].task_groups.values_mut().flatten().for_each(|state| state.auto_promote = true);
    assert_eq!(line(&automatic), "web: 1/2 healthy, 1 canary");

    let mut paused = recording("manual-canary");
    let deployment = &mut paused.last().deployments[at];
    (deployment.status, deployment.status_description) = (DeploymentStatus::Paused, "Deployment is paused".into());
    assert_eq!(line(&paused), "web: 1/2 healthy, 1 canary; Deployment is paused");
}

#[test]
fn a_group_without_room_is_given_its_progress_deadline() {
    let Verdict::Going(progress) = recording("no-room").verdict() else { panic!() };
    assert_eq!(progress.progress_deadline, Some(Duration::from_secs(30)));
    assert_eq!(progress.line, "web: 0/1 healthy, not placed (memory exhausted on 1 node)");
}

#[test]
fn a_restart_is_for_what_has_failed_or_sits_out_a_reschedule_delay() {
    for (name, kind, _) in ENDINGS {
        let want = kind == "failed" || matches!(name, "delayed" | "unwatched-retry");
        assert_eq!(recording(name).verdict().needs_restart(), want, "{name}");
    }
}

#[test]
fn a_later_version_is_followed_only_if_it_is_a_scale() {
    let after = |name, edit: fn(&mut Value)| {
        let mut recording = recording(name);
        recording.supersede(edit);
        told(&recording.verdict()).0
    };
    // The scale's evaluation is not there yet, and no allocation has the new version.
    assert_eq!(after("unwatched", |job| job["TaskGroups"][0]["Count"] = json!(5)), "going");
    assert_eq!(after("unwatched", |job| job["TaskGroups"][0]["Count"] = json!(0)), "failed");
    assert_eq!(after("unwatched", |job| job["Meta"] = json!({ "stamp": "1" })), "failed");
    assert_eq!(after("unwatched", |job| job["CreateIndex"] = json!(999_999)), "failed");
    // What was decided before the later version came stands.
    assert_eq!(after("healthy", |job| job["Meta"] = json!({ "stamp": "1" })), "healthy");
    assert_eq!(after("batch", |job| job["Stop"] = json!(true)), "healthy");
    assert_eq!(after("crash", |job| job["TaskGroups"][0]["Count"] = json!(5)), "failed");
    assert_eq!(after("half-stuck", |job| job["Meta"] = json!({ "stamp": "1" })), "failed");
}

#[test]
fn an_allocation_runs_only_once_all_its_tasks_do_but_those_for_after_the_stop() {
    let mut recording = recording("unwatched");
    let pending = TaskState { state: "pending".into(), ..TaskState::default() };
    recording.last().allocations[0].task_states.insert("late".into(), pending);
    assert_eq!(told(&recording.verdict()).0, "going");

    let tasks = recording.written.0["TaskGroups"][0]["Tasks"].as_array_mut().unwrap();
    tasks.push(json!({ "Name": "late", "Lifecycle": { "Hook": "poststop" } }));
    assert_eq!(told(&recording.verdict()).0, "started");
}

/// Nomad 2.0 is not among the recordings. The two fields are set as its client sets them.
#[test]
fn a_batch_that_was_cut_off_has_failed_although_it_is_complete() {
    for (name, secret) in [("batch", false), ("batch", true), ("sysbatch", false)] {
        let mut recording = recording(name);
        assert_eq!(told(&recording.verdict()).0, "healthy");
        recording.last().allocations[0].client_description = "allocation exceeded max_run_duration".into();
        let (kind, text) = told(&judge(&recording.written.clone(), recording.last(), secret));
        assert_eq!(kind, "failed", "{name}");
        assert!(text.contains("cut off by `max_run_duration`") && text.contains("hint: raise the group's"), "{text}");
    }
}

#[test]
fn a_system_job_without_a_deployment_needs_every_node() {
    let mut recording = recording_on("1.9.7", "system");
    recording.written.0.insert("Version".into(), json!(1));
    recording.last().job = Some(recording.written.clone());
    let look = recording.last();
    let updated = Allocation { node_id: "other".into(), job_version: 1, ..look.allocations[0].clone() };
    look.allocations.push(updated);
    // A rolling update, with the next node's turn a `stagger` away.
    look.evaluations.push(Evaluation { status: EvaluationStatus::Pending, wait: 30, ..look.evaluations[0].clone() });
    assert!(told(&recording.verdict()).1.contains("web: 1/2 running"));

    recording.last().evaluations.pop();
    let first = &mut recording.last().allocations[0];
    (first.job_version, first.client_status) = (1, AllocationStatus::Failed);
    assert_eq!(told(&recording.verdict()).0, "failed");

    let look = recording.last();
    let successor =
        Allocation { client_status: AllocationStatus::Running, create_index: u64::MAX, ..look.allocations[0].clone() };
    look.allocations.push(successor);
    assert_eq!(told(&recording.verdict()).0, "started");
}

#[test]
fn an_evaluation_for_a_purged_job_of_another_type_holds_nothing_up() {
    for (kind, trigger, want) in [
        ("service", "job-deregister", "started"),
        ("service", "failed-follow-up", "started"),
        ("system", "failed-follow-up", "going"),
        ("service", "job-scaling", "going"),
    ] {
        let mut recording = recording_on("1.6.3", "system");
        let evaluations = &mut recording.last().evaluations;
        let (kind, triggered_by, status) = (kind.into(), trigger.into(), EvaluationStatus::Pending);
        evaluations.push(Evaluation { kind, triggered_by, status, modify_index: u64::MAX, ..evaluations[0].clone() });
        assert_eq!(told(&recording.verdict()).0, want, "{trigger}");
    }
}

#[test]
fn the_cause_is_the_event_that_started_the_trouble() {
    for (events, want) in [
        (&["Started", "Terminated", "Not Restarting!"][..], Some("Terminated")),
        (&["Driver Failure", "Restarting", "Driver Failure", "Not Restarting!", "Killing"], Some("Driver Failure")),
        (&["Template", "Alloc Unhealthy", "Killing"], Some("Template")),
        (&["Template", "Started", "Alloc Unhealthy"], Some("Alloc Unhealthy")),
        (&["Template", "Killing!"], Some("Killing")),
        (&["Started", "Restart Signaled", "Terminated", "Not Restarting!"], Some("Restart Signaled")),
        (&["Started", "Sibling Task Failed", "Killing", "Terminated", "Killed"], None),
        (&["Something New!"], Some("Something New")),
    ] {
        let event = |kind: &&str| {
            let fails = kind.ends_with('!');
            json!({ "Type": kind.trim_end_matches('!'), "FailsTask": fails, "ExitCode": 1, "DisplayMessage": "Missing" })
        };
        let task = serde_json::from_value(json!({ "Events": events.iter().map(event).collect::<Vec<_>>() })).unwrap();
        assert_eq!(tally::cause(&task).map(|event| event.kind.as_str()), want, "{events:?}");
    }
}

#[test]
fn only_a_rollback_by_nomad_counts_as_an_auto_revert() {
    for each in recordings() {
        let look = each.looks.last().unwrap();
        let Some(live) = &look.job else { continue };
        let want = (each.name == "auto-revert").then_some(AutoRevert { failed_version: 1, restored_version: 0 });
        assert_eq!(auto_revert(live, &look.deployments, Some(each.written.modify_index())), want, "{}", each.name);
        assert_eq!(auto_revert(live, &look.deployments, None), want, "{}", each.name);
        assert_eq!(auto_revert(live, &look.deployments, Some(1)), None);
    }
}

#[test]
fn a_group_that_may_not_reschedule_is_allowed_to_for_its_stranded_allocation() {
    let mut stuck = recording("half-stuck");
    let seen = stuck.last().clone();
    let steps = remedies(&stuck.written, &stuck.written, Some(&seen)).unwrap();
    let [Remedy::RescheduleThrough(allowed)] = steps.as_slice() else { panic!("{steps:?}") };
    assert!(matches!(remedies(allowed, allowed, Some(&seen)).unwrap()[..], [Remedy::Reschedule, ..]));

    let mut healthy = recording("healthy");
    let seen = healthy.last().clone();
    assert!(remedies(&healthy.written, &healthy.written, Some(&seen)).unwrap().is_empty());
}
