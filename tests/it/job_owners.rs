//! Whose a job, its source and its meta keys are. `src/job/plan/tests/` has the rules.

use serde_json::{Value, json};

use crate::support::{
    Agent, Declared, JOB, NO_RESCHEDULE, Op, Plugin, Relay, Reply, Request, SERVE, Script, Slot, secret, wait_until,
};

fn service() -> Script {
    Script::new("service", SERVE)
}

fn in_stack(stack: &'static str, script: &Script) -> Declared {
    Declared { stack, ..Declared::new(JOB, "web", json!({ "jobspec": script.hcl() })) }
}

fn in_secret(script: &Script) -> Declared {
    Declared::new(JOB, "web", json!({ "jobspec": secret(script.hcl()) }))
}

/// Returns what the delete said.
fn delete(nomad: &Agent, slot: &Slot) -> String {
    let plugin = Plugin::new(nomad.address());
    plugin.delete(slot.current.as_ref().unwrap()).unwrap();
    plugin.take_messages()
}

#[test]
fn a_job_that_another_stack_has_marked_is_refused_whatever_others_have_done_to_it() {
    let nomad = Agent::shared();
    let (run, script) = (|| Plugin::new(nomad.address()), service().in_group("scaling {\nmin = 1\nmax = 3\n}"));
    let (id, mut production) = (script.id.as_str(), Slot::default());
    in_stack("prod", &script).up(&run(), &mut production).success(Op::Create);
    let assert_refused = || {
        let (copy, version) = (in_stack("copy", &script), nomad.version(id));
        copy.preview(&run(), &Slot::default()).failure("belongs to stack `prod` of project `test`");
        copy.up(&run(), &mut Slot::default()).failure("belongs to stack `prod`").assert_says("adoptExisting");
        assert_eq!(nomad.version(id), version);
    };
    assert_refused();
    nomad.scale(id, "web", 2);
    assert_refused();
    if nomad.release() >= (1, 10) {
        nomad.stop(id);
        nomad.cli(&["job", "start", "-detach", id]);
        assert_eq!(nomad.job(id)["TaskGroups"][0]["Scaling"]["Enabled"], true);
        assert_refused();
    }
    let by_hand = json!({ "Source": script.hcl(), "Format": "hcl2" });
    nomad.put("/v1/jobs", json!({ "Job": nomad.parse(&script.count(3).hcl()), "Submission": by_hand }));
    assert_refused();
    in_stack("prod", &script).up(&run(), &mut Slot::default()).success(Op::Create);

    // Once it is stopped, the ID is free, and the first stack has lost it.
    nomad.stop(id);
    in_stack("copy", &script).up(&run(), &mut Slot::default()).success(Op::Create);
    in_stack("prod", &script.in_job("priority = 60")).up(&run(), &mut production).failure("belongs to stack `copy`");
    assert!(delete(nomad, &production).contains("left alone") && nomad.job(id)["Stop"] == false);
}

#[test]
fn an_equal_job_with_no_mark_is_borrowed_and_never_changed_until_it_is_adopted() {
    let nomad = Agent::shared();
    let (run, script, mut slot) = (|| Plugin::new(nomad.address()), service(), Slot::default());
    let (equal, edited) = (in_stack("dev", &script), in_stack("dev", &script.count(2)));
    nomad.register(&script.hcl());

    equal.preview(&run(), &slot).assert_says("is borrowed");
    let said = equal.up(&run(), &mut slot).success(Op::Create).assert_says("alias").messages;
    assert_eq!(said.matches("is borrowed").count(), 1, "{said}");
    slot.current = run().read(slot.current.as_ref().unwrap()).unwrap();
    assert_eq!(equal.up(&run(), &mut slot).success(Op::Same).messages, "");
    edited.preview(&run(), &slot).failure("has only borrowed it");
    edited.up(&run(), &mut slot).failure("has only borrowed it");
    assert!(delete(nomad, &slot).contains("stays in place, because this stack has only borrowed it"));

    let adopter = Plugin::with_config(&json!({ "address": nomad.address(), "adoptExisting": true }));
    equal.up(&adopter, &mut slot).success(Op::Update);
    assert_eq!(nomad.version(&script.id), 0);
    delete(nomad, &slot);
    assert_eq!(nomad.job(&script.id)["Stop"], true);
}

#[test]
fn a_secret_job_has_no_mark_and_is_the_stacks_own_after_a_lost_reply() {
    let (nomad, script, mut slot) = (Agent::shared(), service(), Slot::default());
    let relay = Relay::to(nomad.address());
    relay.once(Request::is_register, |call| (call.forward(), Reply::Reset).1);
    assert_eq!(in_secret(&script).up(&Plugin::new(relay.address()), &mut slot).success(Op::Create).messages, "");
    delete(nomad, &slot);
    assert_eq!(nomad.job(&script.id)["Stop"], true);
}

#[test]
fn no_version_carries_the_source_of_another() {
    let nomad = Agent::shared();
    let padded = |script: &Script| in_stack("dev", &script.in_job(&format!("# {}", "x".repeat(1_000_000))));
    for declare in [in_secret, padded] {
        let (run, script, mut slot) = (|| Plugin::new(nomad.address()), service(), Slot::default());
        in_stack("dev", &script).up(&run(), &mut slot).success(Op::Create);
        declare(&script.in_job("meta { password = \"hunter2\" }")).up(&run(), &mut slot).success(Op::Update);
        let kept = nomad.get(&format!("/v1/job/{}/submission?version=1", script.id));
        let source = kept["Source"].as_str().unwrap();
        assert!(source.starts_with("# Pulumi has stored no source") && !kept.to_string().contains("hunter2"), "{kept}");
    }
}

#[test]
fn a_meta_key_that_a_failed_release_removed_is_removed_again_after_nomads_revert() {
    let nomad = Agent::shared_with_client();
    let (run, mut slot) = (|| Plugin::new(nomad.address()), Slot::default());
    let script = service().in_group(NO_RESCHEDULE);
    let script = script.update("auto_revert = true\nmin_healthy_time = \"10ms\"\nprogress_deadline = \"0s\"");
    let (id, is_stable) =
        (&script.id, |version| nomad.version(&script.id) == version && nomad.job(&script.id)["Stable"] == true);
    in_stack("dev", &script.in_job("meta { owner = \"ann\" }")).up(&run(), &mut slot).success(Op::Create);
    wait_until("the first release", || is_stable(0));
    in_stack("dev", &script.after("exit 3")).up(&run(), &mut slot).success(Op::Update);
    wait_until("the revert", || is_stable(2));

    let fixed = in_stack("dev", &script.after("true"));
    fixed.up(&run(), &mut slot).success(Op::Update).assert_says("- meta.owner");
    assert_eq!(nomad.job(id)["Meta"], Value::Null);
    nomad.stamp(id, "owner", "another tool");
    fixed.up(&run(), &mut slot).success(Op::Same);
    nomad.stop(id);
}

#[test]
fn a_meta_key_that_a_restored_snapshot_brings_back_is_drift() {
    let nomad = Agent::builder().start();
    let (run, script, mut slot) = (|| Plugin::new(nomad.address()), service(), Slot::default());
    let owned_by = |name: &str| in_stack("dev", &script.in_job(&format!("meta {{ owner = {name:?} }}")));
    let snapshot = nomad.dir().join("backup.snap").display().to_string();
    owned_by("ann").up(&run(), &mut slot).success(Op::Create);
    nomad.cli(&["operator", "snapshot", "save", &snapshot]);
    owned_by("bo").up(&run(), &mut slot).success(Op::Update);
    in_stack("dev", &script).up(&run(), &mut slot).success(Op::Update);
    nomad.cli(&["operator", "snapshot", "restore", &snapshot]);

    let (refreshed, diff) = run().refresh(slot.current.as_ref().unwrap(), &[]).unwrap().unwrap();
    assert!(diff.changes);
    slot.current = Some(refreshed);
    in_stack("dev", &script).up(&run(), &mut slot).success(Op::Update).assert_says("- meta.owner");
    assert_eq!(nomad.job(&script.id)["Meta"], Value::Null);
}
