//! `up` does what the preview said, and a refresh stores only what it proved.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{
    Agent, JOB, NO_RESCHEDULE, Plugin, Relay, Reply, Request, Resource, Response, SERVE, Script, Stack, Stage, job,
    secret, urn, wait_until,
};

const ALL: [&str; 1] = ["--continue-on-error"];

fn service() -> Script {
    Script::new("service", SERVE)
}

fn briefly_awaited(script: &Script) -> Resource {
    script.awaited().option("customTimeouts", json!({ "create": "1s", "update": "1s" }))
}

#[test]
fn a_one_shot_whose_end_nobody_saw_is_refused_in_the_preview_and_not_run_again() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    let stack = Stack::new(relay.address());
    let script = format!("{}; {}", stage.count_run(), stage.hang_until_fixed());
    let [forbidden, timed_out, unread] = [(); 3].map(|()| Script::new("batch", &script));
    let all = [("forbidden", &forbidden), ("timed-out", &timed_out), ("unread", &unread)];
    let deploy = |rerun: bool| {
        let declare =
            |script: &Script| if rerun { script.awaited().set("rerunIfDead", true) } else { briefly_awaited(script) };
        stack.resources(all.iter().map(|(name, script)| (*name, json!(declare(script)))).collect())
    };
    let denied = [format!("/v1/job/{}/evaluations", forbidden.id), format!("/v1/job/{}/versions", unread.id)];
    relay.on(move |call| match denied.contains(&call.request.path) {
        true => Reply::Send(Response::new(403, "Permission denied")),
        false => Reply::Pass,
    });
    deploy(false).try_up(&ALL).failure();
    relay.heal();
    stage.fix();
    for (_, script) in all {
        wait_until("the migration", || stage.runs(script) == 1 && nomad.job(&script.id)["Status"] == "dead");
        nomad.purge(&script.id);
    }

    stack.try_preview(&[]).failure().assert_says("rerunIfDead").assert_silent_on("will be");
    let run = stack.try_up(&ALL).failure();
    for (name, script) in all {
        assert!(run.messages(name).contains("rerunIfDead") && nomad.try_job(&script.id).is_none(), "{name} in {run}");
    }
    deploy(true).up();
    assert_eq!(all.map(|(_, script)| stage.runs(script)), [2; 3]);
}

#[test]
fn a_refresh_with_a_read_only_token_hides_no_drift_that_only_a_dry_run_shows() {
    let nomad = Agent::shared_with_acl();
    let connect = "network {\n mode = \"bridge\"\n}\nservice {\n name = \"api\"\n port = \"80\"\n connect {\n sidecar_service {}\n }\n}";
    let script = service().in_group(connect);
    let inputs = json!({ "jobspec": script.hcl() });
    let with = |token: &str| Plugin::with_config(&json!({ "address": nomad.address(), "secretId": token }));
    let state = with(nomad.token().unwrap()).create(JOB, "web", &inputs).unwrap();
    nomad.edit(&script.id, |job| job["TaskGroups"][0]["Tasks"][1]["Config"]["image"] = "by-hand".into());

    let reader = nomad.mint_token("namespace \"default\" { policy = \"read\" }");
    let (state, _) = with(&reader).refresh(&state, &[]).unwrap().unwrap();
    assert!(with(nomad.token().unwrap()).diff(&state, &inputs, &[]).unwrap().changes);
}

#[test]
fn the_preview_of_a_new_id_tells_of_the_job_that_has_it() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (ours, running, stopped) = (service(), service(), service());
    nomad.register(&running.count(5).hcl());
    nomad.register(&stopped.kind("batch").hcl());
    nomad.stop(&stopped.id);
    stack.resources(json!({ "web": ours.resource() })).up();

    stack.resources(json!({ "web": running.resource().option("deleteBeforeReplace", true) }));
    stack.try_preview(&[]).failure().assert_says("a job with that ID is running already");
    stack.try_up(&[]).failure().assert_says("a job with that ID is running already");
    assert_eq!([nomad.version(&ours.id), nomad.version(&running.id)], [0, 0]);

    stack.resources(json!({ "web": stopped.resource() })).preview().assert_says("will be purged with its history");
}

#[test]
fn a_new_id_borrows_a_job_that_differs_only_in_an_ignored_field() {
    let nomad = Agent::shared();
    let (stack, old, new) = (Stack::new(nomad.address()), service(), service());
    let declare = |script: &Script| stack.resources(json!({ "web": script.resource().ignore(&["priority"]) }));
    nomad.register(&new.in_job("priority = 70").hcl());
    declare(&old).up();

    declare(&new).preview().assert_says("is borrowed");
    stack.up();
    let adopted = nomad.job(&new.id);
    assert_eq!([&adopted["Version"], &adopted["Priority"]], [0, 70]);
    assert_eq!(nomad.job(&old.id)["Stop"], true);
    stack.assert_no_changes();
}

#[test]
fn the_preview_of_a_replacement_knows_that_delete_leaves_someone_elses_job() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let [retyped, edited, replaced] = [(); 3].map(|()| service());
    let declare = |is_edited: bool| {
        let (kind, count) = if is_edited { ("batch", 2) } else { ("service", 1) };
        let replaced = replaced.count(count).resource().option("replaceOnChanges", ["jobspec"]);
        let edited = edited.kind(kind).resource();
        stack.resources(json!({ "retyped": retyped.resource(), "edited": edited, "replaced": replaced }))
    };
    let [retyped_urn, edited_urn, replaced_urn] = ["retyped", "edited", "replaced"].map(|name| urn(JOB, name));
    declare(false).up();
    for theirs in [retyped.kind("batch"), edited.count(5), replaced.count(5)] {
        nomad.purge(&theirs.id);
        nomad.register(&theirs.hcl());
    }

    declare(true);
    for (name, urn, script) in [("retyped", &retyped_urn, &retyped), ("edited", &edited_urn, &edited)] {
        let refusal = "is not the one that this stack deployed, and has another type";
        stack.try_preview(&["--target", urn]).failure().assert_says(refusal);
        stack.try_up(&["--target", urn]).failure().assert_says(refusal);
        assert!(nomad.version(&script.id) == 0 && !stack.state(name).is_null());
    }
    let only_replaced = ["--target", replaced_urn.as_str()];
    stack.try_preview(&only_replaced).success().assert_says("leaves the job running");
    stack.try_up(&only_replaced).success();
    assert_eq!(nomad.version(&replaced.id), 1, "an update in place, with no stop before it");

    // A refresh accepts the other two as the stack's, as the hint says.
    stack.pulumi(&["refresh", "--yes"]).success();
    stack.up();
    assert_eq!([&retyped, &edited].map(|script| nomad.job(&script.id)["Type"].clone()), ["service", "batch"]);
}

#[test]
fn turning_detach_off_waits_with_and_without_a_new_comment() {
    let nomad = Agent::shared();
    let stack = Stack::new(nomad.address());
    let (plain, commented) = (service(), service());
    stack.resources(json!({ "plain": plain.resource(), "commented": commented.resource() })).up();
    stack.resources(
        json!({ "plain": briefly_awaited(&plain), "commented": briefly_awaited(&commented.in_job("# why")) }),
    );
    let (preview, run) = (stack.preview(), stack.try_up(&ALL).failure());
    for (name, script) in [("plain", &plain), ("commented", &commented)] {
        assert!(preview.messages(name).contains("waits for the job"), "{preview}");
        assert!(run.messages(name).contains("was not ready in time"), "{run}");
        assert_eq!(nomad.version(&script.id), 0);
    }
}

#[test]
fn a_replacement_that_may_not_stop_the_job_updates_it() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), service());
    let deploy = |count: u32| {
        let web = script.count(count).resource().set("deregisterOnDestroy", false);
        stack.resources(json!({ "web": web.option("replaceOnChanges", ["jobspec"]).ignore(&["priority"]) }))
    };
    deploy(1).up();
    nomad.edit(&script.id, |job| job["Priority"] = 70.into());
    let run = deploy(2).pulumi(&["up", "--yes"]).success().assert_says("leaves the job running");
    assert!(run.ops("web").iter().any(|op| op == "replace"), "{run}");
    let live = nomad.job(&script.id);
    assert_eq!([&live["Version"], &live["Priority"], &live["TaskGroups"][0]["Count"]], [2, 70, 2]);
    stack.assert_no_changes();
}

#[test]
fn after_an_auto_revert_the_preview_says_so_and_announces_only_what_will_happen() {
    let nomad = Agent::shared_with_client();
    let good = service().in_group(NO_RESCHEDULE).update("auto_revert = true\nmin_healthy_time = \"10ms\"");
    let inputs = |script: &Script| json!({ "jobspec": script.hcl(), "detach": false });
    let state = Plugin::new(nomad.address()).create(JOB, "web", &inputs(&good)).unwrap();
    let failure = Plugin::new(nomad.address()).update(&state, &inputs(&good.after("exit 3")), &[]).unwrap_err();
    let state = failure.partial.unwrap();
    wait_until("the revert", || nomad.version(&good.id) == 2 && nomad.job(&good.id)["Stable"] == true);

    let preview = |script: &Script| {
        let plugin = Plugin::new(nomad.address());
        assert!(plugin.diff(&state, &inputs(script), &[]).unwrap().changes);
        let messages = plugin.take_messages();
        assert!(messages.contains("Nomad reverted to version 0") && !messages.contains("outside Pulumi"), "{messages}");
        messages
    };
    assert!(preview(&good.after("true")).contains("tasks.setup   (reverted by Nomad)"));
    let old_text = preview(&good);
    assert!(old_text.contains("nothing will be written") && !old_text.contains("allocation"), "{old_text}");
    Plugin::new(nomad.address()).update(&state, &inputs(&good), &[]).unwrap();
    assert_eq!(nomad.version(&good.id), 2);
    nomad.stop(&good.id);
}

#[test]
fn get_reads_the_same_job_with_arguments_and_honours_them() {
    let nomad = Agent::shared_with_client();
    let (stack, script) = (Stack::new(nomad.address()), service());
    let shop = nomad.create_namespace(&script.id);
    nomad.register(&script.in_job(&format!("namespace = \"{}\"", script.id)).hcl());
    let allocations = shop.wait_for_running(&script.id, 1);
    let get = |state: Value| json!({ "type": JOB, "get": { "id": format!("{0}@{0}", script.id), "state": state } });
    stack.resources(json!({ "plain": get(json!({})), "asking": get(json!({ "readAllocationIds": true })) })).up();
    for _ in 0..2 {
        let [plain, asking] = ["plain", "asking"].map(|name| stack.state(name)["outputs"].take());
        assert_eq!((&asking["jobspec"], &asking["namespace"]), (&plain["jobspec"], &json!(script.id)));
        assert_eq!((&asking["allocationIds"], &plain["allocationIds"]), (&json!(allocations), &json!([])));
        stack.refresh();
    }
    shop.stop(&script.id);
}

#[test]
fn every_register_of_a_restart_has_the_override_and_the_tokens() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    let script = service().after(&stage.fail_until_fixed()).in_group(NO_RESCHEDULE);
    let inputs = json!({ "jobspec": script.hcl(), "detach": false, "policyOverride": true, "vaultToken": secret("v") });
    let state = Plugin::new(nomad.address()).create(JOB, "web", &inputs).unwrap_err().partial.unwrap();
    stage.fix();
    Plugin::new(relay.address()).update(&state, &inputs, &[]).unwrap();
    let registers: Vec<Value> =
        relay.take().iter().filter(|it| it.request.is_register()).map(|it| it.request.json()).collect();
    assert_eq!(registers.len(), 3);
    assert!(registers.iter().all(|body| body["PolicyOverride"] == true && body["Job"]["VaultToken"] == "v"));
    nomad.stop(&script.id);
}

#[test]
fn at_a_new_address_other_peoples_jobs_are_left_alone() {
    let (old, new) = (Agent::shared(), Agent::builder().start());
    let stack = Stack::new(old.address());
    let [clashing, dropped, equal, missing] = [(); 4].map(|()| service());
    let migration = Script::new("batch", "true");
    let mut program = json!({
        "clashing": clashing.resource(), "dropped": dropped.resource(), "equal": equal.resource(),
        "missing": missing.resource(), "migration": migration.resource(),
    });
    stack.resources(program.clone()).up();
    for theirs in [&clashing.count(5), &dropped, &equal] {
        new.register(&theirs.hcl());
    }
    program.as_object_mut().unwrap().remove("dropped");
    stack
        .resources(program.clone())
        .config("nomad:address", new.address())
        .try_preview(&[])
        .failure()
        .assert_says("not the one that this stack");
    let run = stack.try_up(&ALL).failure();
    assert!(run.messages("migration").contains("rerunIfDead"), "{run}");
    assert!(new.try_job(&missing.id).is_some() && new.try_job(&migration.id).is_none());

    // A refresh must not make their jobs ours.
    stack.refresh();
    program.as_object_mut().unwrap().remove("clashing");
    stack.resources(program).up().assert_says("is left alone");
    assert_eq!([&clashing, &dropped, &equal].map(|script| new.version(&script.id)), [0; 3]);
    stack.destroy();
    assert_eq!([&equal, &missing].map(|script| new.job(&script.id)["Stop"].take()), [false, true]);
}

#[test]
fn of_two_creates_that_both_pass_nomads_check_the_later_gives_way() {
    let nomad = Agent::shared();
    for (their_count, is_refused) in [(5, true), (1, false)] {
        let (relay, script) = (Relay::to(nomad.address()), service());
        let (theirs, is_first) = (script.count(their_count).hcl(), AtomicBool::new(true));
        relay.on(move |call| {
            if Request::is_register(&call.request) && is_first.swap(false, Ordering::Relaxed) {
                nomad.register(&theirs);
                let mut body = call.request.json();
                body["EnforceIndex"] = false.into();
                call.request.body = body.to_string().into_bytes();
            }
            Reply::Pass
        });
        let failure = Plugin::new(relay.address()).create(JOB, "web", &json!({ "jobspec": script.hcl() })).err();
        assert_eq!(failure.is_some(), is_refused);
        assert!(failure.is_none_or(|it| it.message.contains("is running already") && it.partial.is_none()));
        assert_eq!(nomad.job(&script.id)["TaskGroups"][0]["Count"], their_count);
    }
}

#[test]
fn a_revert_to_a_version_that_held_a_secret_prints_and_stores_nothing_of_it() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), service());
    let text = format!("variable \"key\" {{}}\n{}", script.in_group("meta { key = var.key }").hcl());
    let with_key = |key: Value| json!({ "web": job(&text).set("hcl2", json!({ "vars": { "key": key } })) });
    stack.resources(with_key(json!({ "fn::secret": "hunter2" }))).up();
    stack.resources(with_key("public".into())).up();
    nomad.revert(&script.id, 0);

    stack.preview().assert_says("~ taskGroups.web.meta.key").assert_silent_on("hunter2");
    stack.try_refresh(&["--diff"]).success().assert_silent_on("hunter2");
    assert!(!stack.state_file().contains("hunter2"));
    stack.try_up(&["--diff"]).success().assert_changes(&[("web", "update")]).assert_silent_on("hunter2");
}

#[test]
fn preserve_resources_keeps_what_a_tuner_has_set_until_it_is_turned_off() {
    let nomad = Agent::shared();
    let script = service();
    let inputs = |script: &Script, preserves: bool| json!({ "jobspec": script.hcl(), "preserveResources": preserves });
    let cpu = || nomad.job(&script.id)["TaskGroups"][0]["Tasks"][0]["Resources"]["CPU"].take();
    let plugin = || Plugin::new(nomad.address());
    let state = plugin().create(JOB, "web", &inputs(&script, true)).unwrap();
    let declared = cpu();
    nomad.edit(&script.id, |job| job["TaskGroups"][0]["Tasks"][0]["Resources"]["CPU"] = 777.into());
    assert!(!plugin().diff(&state, &inputs(&script, true), &[]).unwrap().changes);

    let edited = script.in_job("priority = 60");
    let state = plugin().update(&state, &inputs(&edited, true), &[]).unwrap();
    assert_eq!([cpu(), nomad.job(&script.id)["Priority"].take()], [777, 60]);
    plugin().update(&state, &inputs(&edited, false), &[]).unwrap();
    assert_eq!(cpu(), declared);
}

#[test]
fn a_job_that_is_registered_while_ours_exits_is_not_purged() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let relay = Relay::to(nomad.address());
    let ours = Script::new("service", &format!("trap '' INT TERM; {}", stage.hang_until_fixed()));
    let inputs = json!({ "jobspec": ours.hcl(), "detach": false, "purgeOnDestroy": true });
    let state = Plugin::new(nomad.address()).create(JOB, "web", &inputs).unwrap();
    let theirs = ours.running(SERVE).hcl();
    relay.once(
        |request| request.path.ends_with("/allocations"),
        move |_| {
            nomad.register(&theirs);
            stage.fix();
            Reply::Pass
        },
    );
    let plugin = Plugin::new(relay.address());
    plugin.delete(&state).unwrap();
    assert!(plugin.take_messages().contains("is not purged"));
    nomad.wait_for_running(&ours.id, 1);
    nomad.stop(&ours.id);
}

#[test]
fn drift_alone_replaces_nothing() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), service());
    stack.resources(json!({ "web": script.resource().option("replaceOnChanges", ["*"]) })).up();
    nomad.scale(&script.id, "web", 3);
    stack.up().assert_changes(&[("web", "update")]);
    assert_eq!(nomad.version(&script.id), 2);
}

#[test]
fn a_preserved_count_is_held_within_its_bounds_and_written_as_it_was_planned() {
    let (nomad, script) = (Agent::shared(), service());
    let relay = Relay::to(nomad.address());
    let inputs = |max: u32| {
        let script = script.in_group(&format!("scaling {{\nmin = 1\nmax = {max}\n}}"));
        json!({ "jobspec": script.hcl(), "preserveCounts": true })
    };
    let state = Plugin::new(nomad.address()).create(JOB, "web", &inputs(9)).unwrap();
    nomad.scale(&script.id, "web", 7);
    let plugin = Plugin::new(relay.address());
    plugin.update(&state, &inputs(5), &[]).unwrap();
    assert!(plugin.take_messages().contains("moves to the nearest bound"));
    assert_eq!(nomad.job(&script.id)["TaskGroups"][0]["Count"], 5);
    let requests = relay.take().into_iter().map(|exchange| exchange.request);
    let sent = requests.filter(|it| it.is_register() || it.path.ends_with("/plan")).map(|it| it.json()["Job"].take());
    let [planned, registered] = <[Value; 2]>::try_from(Vec::from_iter(sent)).unwrap();
    assert_eq!(planned, registered);
}

#[test]
fn a_record_that_cannot_be_read_does_not_turn_a_failed_run_into_a_success() {
    let (nomad, script) = (Agent::shared_with_client(), Script::new("batch", "exit 3").in_group(NO_RESCHEDULE));
    let inputs = json!({ "jobspec": script.hcl(), "detach": false });
    let mut state = Plugin::new(nomad.address()).create(JOB, "once", &inputs).unwrap_err().partial.unwrap();
    state.outputs["__memo"] = "{\"failed".into();
    let failure = Plugin::new(nomad.address()).update(&state, &inputs, &[]).unwrap_err();
    assert!(failure.message.contains("Exit Code: 3"), "{failure:?}");
}
