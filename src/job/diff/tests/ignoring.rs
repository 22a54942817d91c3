use super::*;

#[test]
fn every_spelling_keeps_the_live_value() {
    let memory = "/TaskGroups/0/Tasks/0/Resources/MemoryMB";
    for (path, pointer, value) in [
        ("meta.release", "/Meta/release", json!("two")),
        ("meta", "/Meta/release", json!("two")),
        ("meta.*", "/Meta/release", json!("two")),
        ("meta.release", "/Meta/release", Value::Null),
        ("taskGroups[*].count", COUNT, json!(7)),
        ("task_groups.*.count", COUNT, json!(0)),
        ("taskGroups[0].count", COUNT, json!(7)),
        ("TaskGroups.web.Count", COUNT, json!(7)),
        ("taskGroups.web", COUNT, json!(7)),
        ("taskGroups.web.tasks.app.config.image", IMAGE, json!("app:9")),
        ("taskGroups[*].tasks[*].config", IMAGE, json!("app:9")),
        (r#"taskGroups["db.1"].meta["a.b"]"#, "/TaskGroups/1/Meta/a.b", json!("2")),
        ("taskGroups.web.tasks[0].resources.memory_mb", memory, json!(512)),
        ("taskGroups.web.tasks.app.resources.memoryMB", memory, json!(512)),
        ("taskGroups.web.tasks.app.env.TOKEN", "/TaskGroups/0/Tasks/0/Env/TOKEN", json!("x")),
        ("taskGroups.web.tasks.app.config.labels[0].v", "/TaskGroups/0/Tasks/0/Config/labels", json!([{"v": "1"}])),
        ("ui.description", "/UI/Description", json!("deployed by a tool")),
    ] {
        let live = web().with(pointer, value.clone());
        assert_eq!(run(&web(), &web(), &live, &[]).changes.len(), 1, "{path} is drift unless ignored");
        assert_eq!(paths(&run(&web(), &web(), &live, &[path])), NONE, "{path}");
        let update = run(&web().with("/Priority", 70), &web(), &live, &[path]);
        assert_eq!(paths(&update), ["priority"], "{path}");
        assert_eq!(written(&update, pointer), value, "{path}");
        assert_eq!(IgnoreRules::new(&[path]).warnings(Some(program(&web()).job())), [], "{path}");
    }
}

#[test]
fn a_path_covers_nothing_beside_it() {
    let live = web().with("/Meta/release", "two").with(COUNT, 7);
    for path in ["meta.Release", "meta.rel", "taskGroups[1].count", "taskGroups.Web.count", "taskGroups.web.tasks", "*"]
    {
        assert_eq!(paths(&run(&web(), &web(), &live, &[path])), ["meta.release!", "taskGroups.web.count!"], "{path}");
    }
}

#[test]
fn an_ignored_value_stays_with_its_element_when_the_list_shifts() {
    let services = "/TaskGroups/0/Services";
    let last = web().with(services, json!([{"Name": "a", "Tags": ["a"]}, {"Name": "b", "Tags": ["b"]}]));
    let live = last.with("/TaskGroups/0/Services/1/Tags", json!(["moved"]));
    let now = last.with("/TaskGroups/0/Services/0", json!({"Name": "new", "Tags": ["new"]}));
    let decision = run(&now, &last, &live, &["taskGroups.web.services[*].tags"]);
    assert_eq!(paths(&decision), ["taskGroups.web.services[0]"]);
    let tags: Vec<Value> = (0..3).map(|n| written(&decision, &format!("{services}/{n}/Tags/0"))).collect();
    assert_eq!(tags, ["new", "a", "moved"]);
}

#[test]
fn one_argument_can_be_ignored_while_the_program_adds_another() {
    let args = "/TaskGroups/0/Tasks/0/Config/args";
    let [last, live, now] =
        [json!(["-v", "1"]), json!(["-v", "9"]), json!(["-v", "1", "-q"])].map(|list| web().with(args, list));
    let decision = run(&now, &last, &live, &["taskGroups.web.tasks.app.config.args[1]"]);
    assert_eq!(written(&decision, args), json!(["-v", "9", "-q"]));
}

#[test]
fn a_task_that_a_tool_adds_or_removes_can_be_ignored() {
    let added = web().with("/TaskGroups/0/Tasks/0", json!({"Name": "logger", "Driver": "exec"}));
    for (now, live, first) in [(&web(), &added, "logger"), (&added, &web(), "app")] {
        let decision = run(now, now, live, &["taskGroups.web.tasks.logger"]);
        assert_eq!(paths(&decision), NONE);
        assert_eq!(written(&decision, "/TaskGroups/0/Tasks/0/Name"), first);
    }
}

#[test]
fn a_new_group_uses_the_programs_values() {
    let last = web().with("/TaskGroups/0", Value::Null);
    let decision = run(&web(), &last, &last, &["taskGroups[*].count", "taskGroups[*].tasks[*].config.image"]);
    assert_eq!(paths(&decision), ["taskGroups.web"]);
    assert_eq!((json!(*decision.job), decision.warnings), (web(), vec![]));
}

#[test]
fn ignoring_a_block_ignores_its_copies_but_not_what_overrides_them() {
    let with_canary = |canary: u32| web().with("/Update/Canary", canary).with("/TaskGroups/1/Update/Canary", 5);
    let decision = run(&with_canary(2), &with_canary(1), &with_canary(1), &["update.canary"]);
    assert_eq!(paths(&decision), NONE);
    assert_eq!(written(&decision, "/TaskGroups/0/Update/Canary"), 1);

    let overridden = with_canary(1).with("/TaskGroups/1/Update/Canary", 6);
    let decision = run(&overridden, &with_canary(1), &with_canary(1), &["update.canary"]);
    assert_eq!(paths(&decision), [r#"taskGroups["db.1"].update.canary"#]);

    let live = web().with("/TaskGroups/0/RestartPolicy/Attempts", 9);
    assert_eq!(paths(&run(&web(), &web(), &live, &["taskGroups.web.restartPolicy"])), NONE);
}

#[test]
fn keeping_a_jobs_update_block_loses_nothing_that_its_groups_inherit() {
    let base = web().with("/Update/Canary", 1);
    let decision = run(&base, &base, &base.with("/Update/MaxParallel", 4), &["update"]);
    assert_eq!(canonical(&json!(*decision.job))["TaskGroups"][0]["Update"]["Canary"], 1);
}

#[test]
fn warns_of_an_edit_that_will_not_be_deployed() {
    let edited = web().with("/Meta/release", "two");
    let decision = run(&edited, &web(), &web(), &["meta.release"]);
    assert!(decision.changes.is_empty() && decision.program_unchanged);
    assert_eq!(decision.warnings, [Warning::EditIgnored("meta.release".parse().unwrap())]);
    assert_eq!(run(&edited, &web(), &edited, &["meta.release"]).warnings, [], "the live job has it already");
    assert_eq!(run(&web(), &web(), &edited, &["meta.release"]).warnings, []);
}

#[test]
fn warns_that_a_job_which_is_gone_falls_back() {
    let (program, rules) = (program(&web()), IgnoreRules::new(&["modifyIndex", "meta.release"]));
    let again = decide(&program, Last::Job(&program), None, &rules);
    assert_eq!(again.warnings, [Warning::FallsBack(vec!["meta.release".parse().unwrap()])]);
    assert!(again.program_unchanged && *again.job == *program.job());
    assert_eq!(decide(&program, Last::None, None, &rules).warnings, []);
}

#[test]
fn an_ignored_count_gives_way_to_new_bounds() {
    let last = web().with(SCALING, json!({"Min": 1, "Max": 10, "Enabled": false}));
    let decision =
        run(&last.with("/TaskGroups/0/Scaling/Max", 5), &last, &last.with(COUNT, 7), &["taskGroups[*].count"]);
    assert_eq!(paths(&decision), ["taskGroups.web.scaling.max"]);
    assert_eq!(written(&decision, COUNT), 5);
    assert_eq!(decision.warnings, [Warning::CountOutOfBounds("taskGroups.web.count".parse().unwrap())]);
}

#[test]
fn preserve_counts_ignores_every_count() {
    let (rules, live) = (IgnoreRules::default().preserving_counts(true), as_job(canonical(&web().with(COUNT, 7))));
    let decision = decide(&program(&web().with(COUNT, 4)), Last::Job(&program(&web())), Some(&live), &rules);
    assert!(decision.changes.is_empty() && decision.program_unchanged);
    assert_eq!((written(&decision, COUNT), decision.warnings.len()), (json!(7), 1));
}

#[test]
fn inputs_and_server_managed_outputs_pass_in_silence() {
    let quiet =
        ["jobspec", "hcl2.vars.image", "hcl2.allow_fs", "purge_on_destroy", "status", "version", "allocationIds[0]"];
    let rules = IgnoreRules::new(&quiet);
    assert!(rules.warnings(None).is_empty() && rules.entries().is_empty() && !rules.ignores_modify_index());
    for spelling in ["modifyIndex", "modify_index", "*"] {
        let rules = IgnoreRules::new(&[spelling]);
        assert!(rules.ignores_modify_index() && rules.warnings(None).is_empty(), "{spelling}");
    }
}

#[test]
fn offers_the_nearest_valid_path() {
    let job = as_job(web());
    for (given, nearest) in [
        ("taskGroups[web].count", Some("taskGroups.web.count")),
        ("taskGroups['web'].count", Some("taskGroups.web.count")),
        ("meta..release", Some("meta.release")),
        ("taskGroups[", Some("taskGroups")),
        ("taskgroup[*].cuont", Some("taskGroups[*].count")),
        ("group.web.task.app.config.image", Some("taskGroups.web.tasks.app.config.image")),
        ("taskGroups.count", Some("taskGroups[*].count")),
        ("taskGroups.wbe.count", Some("taskGroups.web.count")),
        ("taskGroups.db.1.count", Some(r#"taskGroups["db.1"].count"#)),
        ("taskGroups.web.count.value", Some("taskGroups.web.count")),
        ("taskGroups.web.services.tags", Some("taskGroups.web.services[*].tags")),
        ("taskGroups.web.services.http.tags", Some("taskGroups.web.services[*].tags")),
        ("taskGroups.web.tasks.app.template[0].data", Some("taskGroups.web.tasks.app.templates[0].embeddedTmpl")),
        ("taskGroups.web.tasks.app.resources.memory", Some("taskGroups.web.tasks.app.resources.memoryMB")),
        ("meta.deployed.by", Some(r#"meta["deployed.by"]"#)),
        ("updateStrategies[0].canary", Some("update.canary")),
        ("modifyIndx", Some("modifyIndex")),
        ("jobpsec", Some("jobspec")),
        ("count", Some("taskGroups[*].count")),
        ("config.image", Some("taskGroups[*].tasks[*].config.image")),
        ("zzz", None),
        ("", None),
    ] {
        match IgnoreRules::new(&[given]).warnings(Some(&job)).as_slice() {
            [Warning::Malformed { nearest: offered, .. } | Warning::Unknown { nearest: offered, .. }] => {
                assert_eq!(offered.as_ref().map(ToString::to_string).as_deref(), nearest, "{given}");
            }
            other => panic!("{given}: {other:?}"),
        }
    }
}

#[test]
fn a_job_vouches_for_newer_fields_and_need_not_have_every_group() {
    let rules = IgnoreRules::new(&["taskGroups[*].quantum.level", "taskGroups.cache.count", "taskGroups.web2.count"]);
    assert_eq!(rules.warnings(Some(&as_job(web().with("/TaskGroups/0/Quantum", 0)))), []);
    assert_eq!(rules.warnings(Some(&as_job(web()))).len(), 1);
}
