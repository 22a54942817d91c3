use super::*;

const UUIDS: [&str; 4] = [
    "0b1e6a52-7c1d-4f0e-9a3b-5d2c8e7f1a40",
    "0b9f3c17-7c1d-4a62-8e55-c41b09d6e2f0",
    "e47d20c9-15ab-4c38-b7f1-92a6d0354c8e",
    "73c5f8d1-9e40-4b27-a1d6-68f0b3e9c725",
];
const VALUE: &str = "/TaskGroups/0/Tasks/0/Env/VALUE";

/// The program is parsed twice, the last run's once, and the live job holds a fourth draw.
fn drawn(now: impl Fn(&str) -> Value, last: impl Fn(&str) -> Value, live: impl Fn(&str) -> Value) -> Decision {
    let parse = |job: Value| as_job(canonical(&job));
    let program = DesiredJob::from_hcl(parse(now(UUIDS[0]))).with_second_parse(&parse(now(UUIDS[1])));
    let last = DesiredJob::from_hcl(parse(last(UUIDS[2])));
    decide(&program, Last::Job(&last), Some(&parse(live(UUIDS[3]))), &IgnoreRules::default())
}

fn holding(text: &str) -> impl Fn(&str) -> Value + Copy {
    move |uuid| {
        let hash = format!("$2a$10${:.53}", uuid.replace('-', ".").repeat(2));
        web().with(VALUE, text.replace("UUID", uuid).replace("SHORT", &format!("{uuid:.8}")).replace("HASH", &hash))
    }
}

#[test]
fn a_new_draw_is_no_change() {
    for text in ["UUID", "id = UUID\nother = UUID\n", "run-SHORT", "admin:HASH", "é UUID é"] {
        let decision = drawn(holding(text), holding(text), holding(text));
        assert!(decision.changes.is_empty() && decision.program_unchanged, "{text}: {:?}", decision.changes);
    }
}

#[test]
fn an_edit_beside_a_random_value_is_a_change() {
    for (was, is) in
        [("v1-UUID", "v2-UUID"), ("aUUID", "bUUID"), ("v1-SHORT", "v2-SHORT"), ("x-UUID", "UUID"), ("aHASH", "bHASH")]
    {
        let decision = drawn(holding(is), holding(was), holding(was));
        assert_eq!(paths(&decision), ["taskGroups.web.tasks.app.env.VALUE"], "{is}");
        assert!(!decision.program_unchanged);
    }
}

#[test]
fn drift_beside_a_random_value_is_drift() {
    let decision = drawn(holding("v1-UUID"), holding("v1-UUID"), holding("v9-UUID"));
    assert_eq!(paths(&decision), ["taskGroups.web.tasks.app.env.VALUE!"]);
    assert_eq!(paths(&drawn(holding("UUID"), holding("UUID"), holding("set by hand"))), NONE);
}

#[test]
fn a_repair_keeps_the_live_draw_and_an_edit_brings_a_new_one() {
    let job = holding("UUID");
    let repair = drawn(job, job, |uuid| job(uuid).with(COUNT, 7));
    assert_eq!((paths(&repair), written(&repair, VALUE)), (vec!["taskGroups.web.count!".to_owned()], json!(UUIDS[3])));

    let edit = drawn(|uuid| job(uuid).with(COUNT, 7), job, job);
    assert_eq!(paths(&edit), ["taskGroups.web.count", "taskGroups.web.tasks.app.env.VALUE"]);
    assert_eq!(written(&edit, VALUE), UUIDS[0]);

    let caught_up = drawn(|uuid| job(uuid).with(COUNT, 7), job, |uuid| job(uuid).with(COUNT, 7));
    assert_eq!(paths(&caught_up), NONE);
}
