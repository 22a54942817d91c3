use super::*;

#[test]
fn a_saved_plan_is_held_against_what_a_write_would_undo() {
    let image = "taskGroups.web.tasks.app.config.image";
    for (words, want, needs) in [
        ("fingerprint", "", "Stub"),
        ("fingerprint moved", "", "Stub Moved"),
        ("autoscaled scaled", "", "Stub Moved"),
        ("fingerprint scaled", "taskGroups.web.count", "Stub Moved"),
        ("fingerprint drifted edited", image, "Parsed"),
        ("fingerprint stopped", "stop", "Stub Moved"),
        ("fingerprint drifted ignores-index", "", ""),
        ("gone", "it was deleted", "Stub"),
        ("fingerprint awaits left-canaries given-up", "deploymentStatus", "Stub Canaries"),
        ("gone one-shot", "", "Stub"),
        ("drifted", image, "Stub Parsed"),
        ("moved edited", "", "Parsed"),
        ("drifted no-cache", image, "Parsed"),
    ] {
        let (outside, asked) = World::new(words).changed_outside();
        assert_eq!(
            (Vec::from_iter(outside.names()).join(" "), asked.join(" ")),
            (want.into(), needs.into()),
            "{words}"
        );
    }
}

#[test]
fn a_change_from_outside_is_undone_only_where_that_is_allowed() {
    assert_rows(&[
        ("fails-on-drift drifted", "Refuse(Undoes) Drift"),
        ("fails-on-drift drifted edited", "Refuse(Undoes) Edit"),
        ("fails-on-drift drifted new-type", "Refuse(Undoes) Edit"),
        ("fails-on-drift drifted new-id", "Refuse(Undoes) Edit"),
        ("fails-on-drift gone new-id", "Replace(CreateFirst) Edit / Moves"),
        ("fails-on-drift gone", "Refuse(Undoes) Drift"),
        ("fails-on-drift stopped edited", "Refuse(Undoes) Edit"),
        ("fails-on-drift stopped", "Keep / StaysStopped"),
        ("fails-on-drift edited", "Register Edit"),
        ("fails-on-drift edited autoscaled scaled", "Register Edit"),
        ("fails-on-drift edited drifted ignores-index", "Register Edit"),
        ("fails-on-drift edited one-shot gone", "Register Edit / RegistersAgain"),
        ("fails-on-drift reverted", "Register Drift / Reverted"),
        ("fails-on-drift drifted refresh", "Register Drift"),
        ("fingerprint checked-as-is drifted", "Register Drift"),
        ("fingerprint checked-as-is drifted scaled", "Refuse(Undoes) Drift"),
        ("fingerprint checked-clean drifted edited", "Refuse(Undoes) Edit"),
        ("fingerprint checked-clean edited", "Register Edit"),
    ]);
}
