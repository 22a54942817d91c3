//! A job's life as tables. Each row is a [`World`], and the plan for it as `Action [waits] Cause… / Note…`.
//! A row with no cause is no change.

mod outside;
mod world;

use serde_json::{from_value, json};

use self::world::{World, job, name};
use super::*;
use crate::job::diff::Origin;

fn summary(plan: &Plan) -> String {
    let action = match &plan.action {
        Action::Keep => "Keep".into(),
        Action::Adopt => "Adopt".into(),
        Action::Register(_) => "Register".into(),
        Action::Restart(_) => "Restart".into(),
        Action::PurgeAndRegister(_) => "PurgeAndRegister".into(),
        Action::Replace => format!("Replace({:?})", plan.order),
        Action::Stop => "Stop".into(),
        Action::Purge => "Purge".into(),
        Action::Forget => "Forget".into(),
        Action::Undecided => "Undecided".into(),
        Action::Refuse(refusal) => format!("Refuse({})", name(refusal)),
    };
    let mut words = vec![action];
    words.extend(plan.waits.then(|| "waits".to_owned()));
    words.extend(plan.is_borrowed.then(|| "borrowed".to_owned()));
    words.extend(plan.causes.iter().map(name));
    words.extend((!plan.notes.is_empty()).then(|| "/".to_owned()));
    words.extend(plan.notes.iter().map(name));
    words.join(" ")
}

#[track_caller]
fn assert_rows(rows: &[(&'static str, &str)]) {
    let wrong = rows.iter().filter_map(|(words, want)| {
        let got = summary(&World::new(words).plan().0);
        (got != *want).then(|| format!("`{words}`: got `{got}`, want `{want}`"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_first_row_that_fits_decides_whether_a_job_has_changed() {
    assert_rows(&[
        // Part of the job is unknown.
        ("unknown", "Undecided Edit"),
        ("stand-ins one-shot dead", "Undecided Edit / MayRunAgain"),
        ("stand-ins dead", "Undecided Edit"),
        ("stand-ins stopped", "Undecided Edit / MayRunAgain"),
        ("stand-ins edited rejected", "Undecided Edit"),
        ("stand-ins new-type rejected", "Undecided Edit / ChangesType"),
        ("stand-ins new-id", "Replace(CreateFirst) Edit / Moves"),
        ("stand-ins new-id taken", "Undecided Edit / MayBeRefused"),
        ("stand-ins new-type never-stops", "Refuse(MayNotStop) Identity / ChangesType"),
        // A new ID, namespace or region.
        ("new-id", "Replace(CreateFirst) Edit / Moves"),
        ("new-namespace", "Replace(CreateFirst) Edit / Moves"),
        ("new-region", "Replace(CreateFirst) Edit / Moves"),
        ("new-id new-type never-stops", "Replace(CreateFirst) Edit / Moves"),
        ("new-id keeps-old-id", "Register Edit / Moves"),
        ("new-namespace keeps-old-id", "Replace(CreateFirst) Edit / Moves"),
        ("new-id taken", "Refuse(Taken) Identity"),
        ("new-id taken keeps-old-id", "Refuse(Taken) Edit / Moves"),
        ("new-id taken stopped other-type", "Replace(CreateFirst) Edit / Moves"),
        ("new-region multiregion", "Keep"),
        // A new address.
        ("new-address", "Keep"),
        ("new-address drifted", "Register Drift"),
        ("new-address recreated drifted", "Refuse(NotTheStoredJob) Cluster"),
        ("new-address recreated autoscaled scaled unsettled-count", "Adopt borrowed Cluster / Borrows"),
        ("new-address recreated drifted ignores-index", "Refuse(NotTheStoredJob) Cluster"),
        ("new-address twin drifted", "Refuse(NotTheStoredJob) Cluster"),
        ("new-address recreated drifted adopt-existing", "Register Cluster / Overwrites"),
        ("new-address recreated", "Adopt borrowed Cluster / Borrows"),
        ("new-address recreated our-mark", "Adopt Cluster / Adopts"),
        ("new-address recreated their-mark", "Refuse(OtherStack) Cluster"),
        ("new-address recreated stopped", "Register Cluster / Starts"),
        ("new-address gone", "Register Drift / RegistersAgain"),
        ("new-address gone one-shot", "Keep / NeverRanHere"),
        ("new-address gone one-shot rerun", "Register Drift / RegistersAgain"),
        ("recreated drifted", "Register Drift"),
        ("no-address recreated drifted", "Refuse(NotTheStoredJob) Cluster"),
        ("no-address recreated edited", "Register Edit"),
        ("no-address drifted", "Register Drift"),
        // A new type.
        ("new-type", "Replace(DeleteFirst) Edit / ChangesType"),
        ("one-shot periodic", "Replace(DeleteFirst) Edit / ChangesType"),
        ("new-type recreated", "Replace(DeleteFirst) Edit / ChangesType"),
        ("new-type recreated drifted", "Refuse(ForeignOfOtherType) Identity"),
        ("new-type recreated drifted stopped", "Replace(DeleteFirst) Edit / ChangesType"),
        ("recreated other-type", "Refuse(ForeignOfOtherType) Identity"),
        ("recreated other-type adopt-existing", "Refuse(ForeignOfOtherType) Identity"),
        ("new-type never-stops", "Refuse(MayNotStop) Identity / ChangesType"),
        ("new-type rejected", "Refuse(Rejected) Identity / ChangesType"),
        ("new-type no-pool", "Replace(CreateFirst) Edit / Rejected ChangesType"),
        // The last wait failed.
        ("awaits last-failed failing", "Restart waits Rollout / RestartsRollout"),
        ("awaits last-failed failing ignores-index", "Restart waits Rollout / RestartsRollout"),
        ("awaits last-failed", "Keep waits Rollout / AwaitsRollout"),
        ("awaits last-unseen going", "Keep waits Rollout / AwaitsRollout"),
        ("awaits last-unseen drifted", "Register waits Rollout"),
        ("awaits last-unseen gone", "Register waits Rollout / RegistersAgain"),
        ("last-failed failing", "Keep Rollout"),
        // A one-shot has finished, or is gone.
        ("one-shot dead", "Keep"),
        ("one-shot dead drifted", "Keep"),
        ("one-shot dead comment", "Keep"),
        ("one-shot dead edited caught-up", "Keep"),
        ("one-shot dead edited", "Restart Edit / RunsAgain"),
        ("one-shot dead rerun ignores-index", "Restart Drift / RunsAgain"),
        ("one-shot sysbatch dead edited", "PurgeAndRegister Edit / RunsAgain PurgesLastRun"),
        ("one-shot sysbatch stopped rerun", "PurgeAndRegister Drift / Starts PurgesLastRun"),
        ("one-shot sysbatch edited", "Register Edit"),
        ("one-shot rerun", "Keep"),
        ("one-shot gone", "Keep"),
        ("one-shot gone last-stopped", "Keep"),
        ("one-shot gone edited", "Register Edit / RegistersAgain"),
        ("one-shot gone rerun", "Register Drift / RegistersAgain"),
        // Someone stopped the job.
        ("stopped", "Keep / StaysStopped"),
        ("stopped one-shot", "Keep / StaysStopped"),
        ("gone last-stopped", "Keep / StaysStopped"),
        ("stopped edited", "Register Edit / Starts"),
        ("stopped rerun ignores-index", "Register Drift / Starts"),
        ("stopped one-shot edited", "Restart Edit / Starts"),
        ("gone last-stopped edited", "Register Edit / RegistersAgain"),
        // The job is gone.
        ("gone", "Register Drift / RegistersAgain"),
        ("gone ignores-index", "Register Drift / RegistersAgain"),
        // `modifyIndex` is ignored.
        ("ignores-index drifted", "Keep"),
        ("ignores-index reverted", "Keep / StaysReverted"),
        ("ignores-index drifted edited", "Register Edit"),
        // The live job differs.
        ("drifted", "Register Drift"),
        ("dead drifted", "Register Drift"),
        ("one-shot drifted", "Register Drift"),
        ("edited", "Register Edit"),
        ("edited awaits", "Register waits Edit"),
        ("edited rejected", "Register Edit / Rejected"),
        ("reverted", "Register Drift / Reverted"),
        ("sidecar", "Register Drift"),
        // Anything else.
        ("", "Keep"),
        ("moved", "Keep"),
        ("comment", "Keep"),
        ("autoscaled scaled", "Keep"),
        ("edited caught-up", "Keep"),
        ("dead rerun", "Keep"),
    ]);
}

#[test]
fn a_one_shot_runs_again_only_on_a_verdict_or_when_asked() {
    assert_rows(&[
        ("awaits one-shot last-failed gone", "Register waits Rollout / RegistersAgain"),
        ("awaits one-shot last-failed dead failing", "Restart waits Rollout / RestartsRollout"),
        ("awaits one-shot last-unseen dead failing", "Restart waits Rollout / RestartsRollout"),
        ("awaits one-shot last-unseen dead", "Keep waits Rollout / AwaitsRollout"),
        ("awaits one-shot last-unseen going", "Keep waits Rollout / AwaitsRollout"),
        ("awaits one-shot last-unseen gone", "Refuse(OutcomeUnknown) Rollout"),
        ("awaits one-shot last-unseen gone comment", "Refuse(OutcomeUnknown) Rollout"),
        ("awaits one-shot last-unseen stopped vanished", "Refuse(OutcomeUnknown) Rollout"),
        ("awaits one-shot last-unseen dead vanished", "Refuse(OutcomeUnknown) Rollout"),
        ("awaits one-shot last-unseen dead drifted", "Refuse(OutcomeUnknown) Rollout"),
        ("awaits one-shot last-unseen gone rerun", "Register waits Rollout / RegistersAgain"),
        ("awaits one-shot last-unseen gone edited", "Register waits Edit Rollout / RegistersAgain"),
        ("one-shot last-unseen gone", "Keep Rollout"),
        ("awaits one-shot dead rerun may-have-landed moved", "Keep waits Rollout / AwaitsRollout"),
    ]);
}

#[test]
fn a_comment_never_decides_whether_the_update_waits() {
    assert_rows(&[
        ("detach-turned-off going", "Keep waits Rollout / AwaitsRollout"),
        ("detach-turned-off going comment", "Keep waits Rollout / AwaitsRollout"),
        ("detach-turned-off stopped", "Keep / StaysStopped"),
        ("awaits going", "Keep"),
        ("awaits going comment", "Keep"),
        ("awaits going retry no-cache", "Keep waits Rollout / AwaitsRollout"),
        ("awaits going edited caught-up", "Keep waits Rollout / NotHealthyYet"),
        ("awaits canary edited caught-up", "Keep waits Rollout / NotHealthyYet"),
        ("awaits edited caught-up", "Keep"),
    ]);
}

#[test]
fn a_release_that_was_given_up_leaves_no_dead_deployment_in_the_state() {
    const FOLLOWS: &str = "Keep waits Rollout / ReleaseGivenUp AwaitsRollout";
    assert_rows(&[
        ("awaits left-canaries", "Keep"),
        ("awaits left-canaries promoted", "Keep"),
        ("awaits left-canaries collected", "Keep"),
        ("awaits left-canaries never-stable", "Keep"),
        ("awaits left-canaries collected never-stable failing", "Restart waits Rollout / RestartsRollout"),
        ("awaits left-canaries collected never-stable failing moved", "Keep"),
        ("awaits left-canaries collected never-stable canary", FOLLOWS),
        ("awaits left-canaries promoted edited caught-up", "Keep"),
        ("awaits left-canaries given-up edited caught-up", FOLLOWS),
        ("awaits left-canaries collected edited caught-up", FOLLOWS),
        ("awaits left-canaries given-up moved", FOLLOWS),
        ("awaits left-canaries given-up failing", "Restart waits Rollout / RestartsRollout"),
        ("awaits left-canaries given-up failing ignores-index", "Keep"),
        ("awaits left-canaries given-up failing refresh", "Keep"),
        ("awaits left-canaries given-up stopped", "Keep / StaysStopped"),
        ("left-canaries given-up failing", "Keep"),
    ]);
}

#[test]
fn create_takes_over_nobodys_job() {
    assert_rows(&[
        ("first-run gone", "Register"),
        ("first-run gone awaits", "Register waits"),
        ("first-run", "Adopt borrowed / Borrows"),
        ("first-run one-shot dead", "Adopt borrowed / Borrows"),
        ("first-run our-mark", "Adopt / Adopts"),
        ("first-run our-mark one-shot dead", "Adopt / Adopts"),
        ("first-run our-mark early-mark moved", "Adopt / Adopts"),
        ("first-run our-mark early-mark retaken", "Adopt borrowed / Borrows"),
        ("first-run our-mark drifted", "Refuse(Taken)"),
        ("first-run may-have-landed", "Adopt / Adopts"),
        ("first-run adopt-existing", "Adopt / Adopts"),
        ("first-run their-mark", "Refuse(OtherStack)"),
        ("first-run their-mark early-mark drifted", "Refuse(OtherStack)"),
        ("first-run their-mark one-shot dead drifted", "Refuse(OtherStack)"),
        ("first-run their-mark may-have-landed", "Refuse(OtherStack)"),
        ("first-run their-mark first-was-ours moved", "Refuse(OtherStack)"),
        ("first-run their-mark stopped", "Register / Starts"),
        ("first-run their-mark drifted adopt-existing", "Register / Overwrites"),
        ("new-id taken their-mark", "Refuse(OtherStack) Identity"),
        ("first-run drifted", "Refuse(Taken)"),
        ("first-run sidecar", "Refuse(Taken)"),
        ("first-run other-type adopt-existing", "Refuse(Taken)"),
        ("first-run drifted adopt-existing", "Register / Overwrites"),
        ("first-run stopped", "Register / Starts"),
        ("first-run one-shot dead drifted", "Restart / RunsAgain"),
        ("first-run stopped other-type", "PurgeAndRegister / PurgesOtherType"),
    ]);
}

#[test]
fn a_borrowed_job_is_neither_written_nor_deleted() {
    assert_rows(&[
        ("borrowed", "Keep borrowed"),
        ("borrowed comment", "Keep borrowed"),
        ("borrowed edited", "Refuse(Borrowed) Edit"),
        ("borrowed drifted", "Refuse(Borrowed) Drift"),
        ("borrowed stopped", "Keep borrowed / StaysStopped"),
        ("borrowed stopped rerun", "Refuse(Borrowed) Drift"),
        ("borrowed one-shot sysbatch dead edited", "Refuse(Borrowed) Edit"),
        ("borrowed awaits last-failed failing", "Refuse(Borrowed) Rollout"),
        ("borrowed new-type", "Refuse(Borrowed) Identity"),
        ("borrowed new-id", "Replace(CreateFirst) Edit / Moves"),
        ("borrowed gone", "Register Drift / RegistersAgain"),
        ("borrowed may-have-landed recreated", "Keep"),
        ("borrowed adopt-existing", "Keep Ownership / BecomesOwn"),
        ("borrowed adopt-existing edited", "Register Edit / BecomesOwn"),
        ("borrowed our-mark edited", "Register Edit"),
        ("borrowed recreate", "Adopt borrowed / TakesOverFromPredecessor"),
        ("borrowed preview-recreate edited", "Refuse(Borrowed)"),
        ("borrowed refresh drifted", "Register Drift"),
        ("borrowed delete purges", "Keep / LeavesBorrowed"),
        ("borrowed delete our-mark", "Stop"),
        ("borrowed preview-recreate new-type our-mark", "Undecided"),
    ]);
    for (words, is_stopped) in [("borrowed new-id", false), ("borrowed new-id our-mark", true)] {
        let notes = World::new(words).plan().0.notes;
        assert!(matches!(notes[..], [Note::Moves { stops_old, .. }] if stops_old == is_stopped), "{words}");
    }
}

#[test]
fn another_stack_that_has_taken_the_id_keeps_its_job() {
    assert_rows(&[
        ("their-mark recreated drifted", "Refuse(OtherStack) Cluster"),
        ("their-mark retaken edited", "Refuse(OtherStack) Cluster"),
        ("their-mark retaken delete", "Keep / SomeoneElses"),
        ("their-mark recreated delete", "Keep / SomeoneElses"),
        // An imported job has its old stack's mark, and so has a version that inherits the first one's source.
        ("their-mark edited", "Register Edit"),
        ("their-mark drifted delete", "Stop"),
        ("their-mark retaken had-source delete", "Stop"),
        ("our-mark retaken edited", "Register Edit"),
    ]);
}

#[test]
fn no_version_carries_the_source_of_another() {
    for (words, source) in [
        ("edited had-source", Some(1)),
        ("edited secret", None),
        ("edited secret had-source", Some(83)),
        ("edited secret had-source gone", None),
        ("edited secret had-source one-shot sysbatch dead", None),
        ("recreate forced secret", None),
        ("recreate forced late secret", Some(83)),
        ("edited large", Some(1_000_000)),
        ("edited large had-source", Some(83)),
    ] {
        let sent = World::new(words).ask(|planner, last| planner.submission(&planner.plan(Some(last))?)).0;
        assert!(sent.iter().all(|it| it.variables.contains(r#""stack":"dev""#)), "{words}");
        assert_eq!(sent.map(|it| it.source.len()), source, "{words}");
    }
}

#[test]
fn a_meta_key_that_the_program_has_removed_stays_its_to_remove() {
    assert_rows(&[
        ("key-back", "Keep"),
        ("key-back removed-key", "Register Drift"),
        ("key-back removed-key other-value", "Keep"),
        ("key-back removed-key other-value restored", "Register Drift"),
        ("key-back restored", "Keep"),
    ]);
}

#[test]
fn a_trigger_restarts_a_job_once() {
    assert_rows(&[
        ("triggered", "Register Edit / Restarts"),
        ("triggered has-old-token awaits", "Register waits Edit / Restarts"),
        ("triggered ignores-index", "Register Edit / Restarts"),
        ("triggered one-shot dead", "Restart Edit / RunsAgain Restarts"),
        ("triggered one-shot sysbatch dead", "Restart Edit / RunsAgain Restarts"),
        ("triggered one-shot gone", "Register Edit / RegistersAgain"),
        ("triggered borrowed", "Refuse(RestartOfBorrowed) Edit"),
        ("unknown-triggers", "Undecided Edit / MayRestart"),
        ("unknown-triggers edited", "Register Edit / MayRestart"),
        // A killed run has written the token already.
        ("triggered has-new-token moved", "Keep"),
        ("triggered has-new-token moved one-shot dead", "Keep"),
        ("triggered has-new-token moved awaits going", "Keep waits Rollout / NotHealthyYet"),
        // The triggers are as they were, and the live token is not.
        ("triggers moved", "Keep"),
        ("triggers moved has-forced-token", "Keep"),
        ("triggers moved has-old-token", "Register Drift / Restarts"),
        ("triggers moved has-old-token ignores-index", "Keep"),
        ("triggers moved has-old-token one-shot dead", "Keep"),
        ("triggers moved has-old-token borrowed", "Keep borrowed"),
        ("triggers moved awaits last-failed", "Register waits Rollout / Restarts"),
        ("triggers reverted", "Register Drift / Reverted Restarts"),
        ("moved has-old-token", "Keep"),
        ("first-run triggers our-mark has-old-token", "Adopt / Adopts"),
    ]);
}

#[test]
fn a_forced_replacement_restarts_a_job_once_and_never_stops_it() {
    assert_rows(&[
        ("recreate forced", "Register / Restarts"),
        ("preview-recreate forced edited awaits", "Register waits / Restarts"),
        ("recreate forced one-shot sysbatch dead", "Register / Restarts"),
        ("recreate forced one-shot dead has-forced-token", "Adopt"),
        ("recreate forced one-shot stopped", "Restart / RunsAgain"),
        ("recreate forced late our-mark", "Register / Restarts"),
        ("recreate forced late", "Register / OwnAfterAll Restarts"),
        ("recreate forced gone", "Register"),
        ("recreate forced borrowed", "Refuse(RestartOfBorrowed)"),
        ("recreate forced their-mark recreated", "Refuse(OtherStack) Cluster"),
    ]);
    for (words, drifted) in [
        ("recreate forced edited scaled", &["taskGroups.web.count"][..]),
        ("recreate forced stopped", &[]),
        ("recreate forced new-id scaled", &[]),
        ("recreate forced new-address recreated scaled", &[]),
    ] {
        assert_eq!(World::new(words).ask(|planner, last| planner.drifted_paths(last)).0, drifted, "{words}");
    }
}

#[test]
fn the_create_of_a_replacement_knows_what_it_replaces() {
    assert_rows(&[
        ("preview-recreate edited", "Undecided / StopsAndStarts"),
        ("preview-recreate edited recreated", "Undecided / StopsAndStarts"),
        ("preview-recreate edited recreated drifted", "Register / TakesOverFromPredecessor"),
        ("recreate edited recreated drifted", "Register / TakesOverFromPredecessor"),
        ("preview-recreate new-type", "Undecided"),
        ("recreate one-shot dead their-mark", "Adopt / Adopts"),
        ("recreate edited stopped", "Register / Starts"),
        ("recreate new-type stopped", "PurgeAndRegister / PurgesOtherType"),
        ("preview-recreate edited never-stops", "Register / TakesOverFromPredecessor"),
        ("recreate edited never-stops", "Register / TakesOverFromPredecessor"),
        ("recreate never-stops", "Adopt / TakesOverFromPredecessor"),
        ("recreate never-stops new-address recreated drifted", "Refuse(Taken) Cluster"),
        ("preview-recreate new-id taken stopped other-type", "PurgeAndRegister / PurgesOtherType"),
    ]);
}

#[test]
fn delete_stops_only_the_job_that_the_state_knows() {
    assert_rows(&[
        ("delete", "Stop"),
        ("delete awaits drifted", "Stop waits"),
        ("delete purges", "Purge"),
        ("delete purges awaits", "Stop waits"),
        ("delete awaits after-stop stopped", "Keep"),
        ("delete purges awaits after-stop stopped", "Purge"),
        ("delete purges awaits after-stop gone", "Keep"),
        ("delete purges awaits after-stop drifted", "Keep / RegisteredAfterStop"),
        ("delete purges awaits after-stop recreated stopped", "Keep / RegisteredAfterStop"),
        ("delete never-stops", "Keep"),
        ("delete gone", "Keep"),
        ("delete recreated", "Stop"),
        ("delete recreated drifted", "Keep / SomeoneElses"),
        ("delete no-address recreated drifted", "Keep / SomeoneElses"),
        ("delete new-address drifted", "Stop"),
        ("delete new-address recreated", "Keep / SomeoneElses"),
        ("delete new-address twin", "Keep / SomeoneElses"),
    ]);
}

#[test]
fn a_refresh_finds_drift_and_no_work() {
    assert_rows(&[
        ("refresh gone", "Forget"),
        ("refresh gone no-cache", "Forget"),
        ("refresh gone one-shot", "Keep"),
        ("refresh gone one-shot no-cache", "Keep"),
        ("refresh gone one-shot rerun", "Keep"),
        ("refresh gone last-stopped", "Keep Drift / StaysStopped"),
        ("refresh gone last-failed awaits", "Register waits Drift / RegistersAgain"),
        ("refresh last-failed awaits failing", "Keep"),
        ("refresh stopped", "Keep Drift / StaysStopped"),
        ("refresh stopped ignores-index", "Keep / StaysStopped"),
        ("refresh drifted", "Register Drift"),
        ("refresh new-address recreated", "Keep Cluster / SomeoneElses"),
    ]);
}

#[test]
fn a_refresh_stores_what_it_has_proved_of_our_own_job() {
    for (words, want) in [
        ("refresh listed", "Current"),
        ("refresh listed reads-allocations", "Found"),
        ("refresh listed no-cache", "Found proved"),
        ("refresh listed moved", "Found proved"),
        ("refresh drifted", "Found"),
        ("refresh moved unparsable", "Found"),
        ("refresh moved unparsable new-address", "Foreign"),
        ("refresh new-address recreated", "Foreign"),
        ("refresh their-mark retaken", "Foreign"),
        ("refresh gone", "Forget"),
        ("refresh gone one-shot last-failed", "Gone"),
        ("refresh gone last-failed", "Gone unmatched"),
        ("refresh gone one-shot new-address", "Gone noted"),
    ] {
        let reading = World::new(words).ask(|planner, last| planner.read(last)).0;
        let detail = match reading {
            Reading::Found(_, Some(_)) => " proved",
            Reading::Gone { drops_match: true, .. } => " unmatched",
            Reading::Gone { note: Some(_), .. } => " noted",
            _ => "",
        };
        assert_eq!(name(&reading) + detail, want, "{words}");
    }
}

#[test]
fn a_write_stores_the_job_if_it_may_have_started_and_keeps_only_what_is_true_of_it() {
    for (words, writes, is_stored, is_stored_job) in [
        ("edited", Writes::None, false, true),
        ("edited", Writes::Made, true, true),
        ("edited awaits", Writes::Unconfirmed, false, true),
        ("edited one-shot", Writes::Unconfirmed, false, true),
        ("edited one-shot awaits", Writes::Unconfirmed, true, true),
        ("first-run gone one-shot awaits", Writes::Unconfirmed, false, false),
        ("new-id keeps-old-id", Writes::Made, true, false),
        ("new-address recreated stopped", Writes::Made, true, false),
    ] {
        let plan = World::new(words).plan().0;
        let got = (plan.is_stored_after(writes, !words.contains("first-run")), plan.is_stored_job);
        assert_eq!(got, (is_stored, is_stored_job), "{words} {writes:?}");
    }
}

#[test]
fn a_restart_does_no_more_than_nomad_needs() {
    for (kind, version, attempts, allocation, deployment, want) in [
        ("batch", 0, 1, "failed", "", "NewVersion"),
        ("batch", 1, 1, "failed", "", ""),
        ("service", 0, 1, "running", "successful", ""),
        ("service", 0, 1, "running", "failed", "NewVersion"),
        ("service", 0, 1, "failed", "failed", "Reschedule NewVersion"),
        ("service", 1, 1, "failed", "failed", "Reschedule"),
        ("service", 0, 0, "failed", "failed", "RescheduleThrough"),
        ("system", 0, 0, "failed", "failed", "NewVersion"),
        ("system", 0, 0, "failed", "successful", ""),
    ] {
        let group = json!({ "Name": "web", "ReschedulePolicy": { "Attempts": attempts } });
        let seen = json!({
            "evaluations": [],
            "deployments": [{ "JobVersion": version, "Status": deployment }],
            "allocations": [{ "TaskGroup": "web", "DesiredStatus": "run", "ClientStatus": allocation }],
        });
        let registered = job(json!({ "Type": kind, "Version": version, "TaskGroups": [group] }));
        let got = remedies(&Job::default(), &registered, Some(&from_value(seen).unwrap())).unwrap();
        assert_eq!(Vec::from_iter(got.iter().map(name)).join(" "), want, "{kind} {version} {allocation} {deployment}");
    }
}

#[test]
fn what_is_left_standing_is_told_and_is_no_change() {
    assert_rows(&[
        ("canary", "Keep / AwaitsPromotion"),
        ("canary comment", "Keep / AwaitsPromotion"),
        ("canary edited", "Register Edit"),
        ("awaits idle", "Keep / NothingRuns"),
        ("awaits dead moved", "Keep / NothingRuns"),
        ("idle", "Keep"),
        ("awaits one-shot dead", "Keep"),
        ("delete one-shot parent", "Stop / ChildrenRun"),
        ("new-id autoscaled scaled", "Replace(CreateFirst) Edit / Moves CountStartsAgain"),
        ("new-id autoscaled", "Replace(CreateFirst) Edit / Moves"),
        ("new-id scaled", "Replace(CreateFirst) Edit / Moves"),
    ]);
}

#[test]
fn only_a_match_without_doubt_is_a_proof() {
    for (words, is_proved) in [
        ("refresh moved", true),
        ("refresh moved read-only", true),
        ("refresh drifted", false),
        ("refresh stopped", false),
        ("refresh sidecar", false),
        ("refresh sidecar read-only", false),
        ("first-run sidecar read-only", false),
    ] {
        assert_eq!(World::new(words).plan().0.proof.is_some(), is_proved, "{words}");
    }
}

#[test]
fn without_the_cluster_the_inputs_decide() {
    assert_rows(&[
        ("offline drifted", "Undecided"),
        ("offline comment", "Undecided Edit"),
        ("offline new-id", "Replace(CreateFirst) Edit / Moves"),
        ("offline new-id keeps-old-id", "Undecided Edit / Moves"),
        ("offline last-failed", "Undecided Rollout"),
    ]);
}

#[test]
fn a_change_says_where_it_comes_from_and_hides_what_may_be_an_old_secret() {
    for (words, want) in [
        ("drifted", vec![(Origin::Outside, false)]),
        ("reverted edited", vec![(Origin::Program, false), (Origin::Revert, false)]),
        ("drifted edited had-secret", vec![(Origin::Program, false), (Origin::Outside, true)]),
        ("reverted had-secret", vec![(Origin::Revert, true)]),
    ] {
        let changes = World::new(words).plan().0.changes;
        assert_eq!(changes.iter().map(|change| (change.origin, change.is_secret)).collect::<Vec<_>>(), want, "{words}");
    }
}

#[test]
fn the_cheap_path_stays_cheap() {
    for (words, needs) in [
        ("", "Stub"),
        ("one-shot gone", "Stub"),
        ("moved", "Stub Parsed"),
        ("autoscaled scaled", "Stub Moved"),
        ("autoscaled scaled drifted", "Stub Moved Parsed DryRun Deployments History"),
        ("ignores-index edited", "Parsed DryRun"),
        ("first-run gone", "Parsed Live DryRun"),
        ("first-run our-mark", "Parsed Live Submission"),
        ("borrowed", "Stub"),
        ("delete", "Live"),
        ("refresh gone", ""),
    ] {
        assert_eq!(World::new(words).plan().1.join(" "), needs, "{words}");
    }
}
