//! A variable that running tasks read.

use serde_json::{Value, json};

use super::{PROMOTION, with_canary};
use crate::support::{
    Agent, Declared, JOB, Op, Plugin, Relay, SERVE, Script, Slot, Stack, Stage, UNKNOWN, resource, unique, wait_until,
};

const VARIABLE: &str = "nomad:index/variable:Variable";

/// The job, with a template that puts the item `word` into its task's environment.
fn reading(job: &Script, path: &str, mode: &str) -> String {
    let data = format!("WORD={{{{ with nomadVar {path:?} }}}}{{{{ .word }}}}{{{{ end }}}}");
    let template = format!(
        "template {{\ndata = {data:?}\ndestination = \"secrets/env\"\nenv = {}\nchange_mode = {mode:?}\n\
         change_signal = \"SIGHUP\"\nsplay = \"1ms\"\n}}\nlogs {{",
        mode != "signal"
    );
    job.hcl().replace("logs {", &template)
}

#[test]
fn with_the_recipe_a_change_reaches_the_canary_first_and_without_it_the_preview_warns() {
    let (nomad, stage, path) = (Agent::shared_with_client(), Stage::empty(), unique("settings"));
    let script = format!("{}; {SERVE}", stage.count_run());
    let (safe, hasty) = (with_canary().running(&script).count(2), Script::new("service", &script));
    let stack = Stack::new(nomad.address());
    let declare = |word: &str, promotes: bool| {
        let job = |jobspec: String| resource(JOB, json!({ "jobspec": jobspec.replace('$', "$$"), "detach": false }));
        let mut resources = json!({
            "settings": resource(VARIABLE, json!({ "path": path, "items": { "word": word } })),
            "safe": job(reading(&safe, &path, "noop")).set("restartTriggers", ["${settings.modifyIndex}"]),
            "hasty": job(reading(&hasty, &path, "restart")).option("dependsOn", ["${settings}"]),
        });
        if promotes {
            resources["promotion"] = json!(resource(PROMOTION, json!({ "deploymentId": "${safe.deploymentId}" })));
        }
        stack.resources(resources)
    };
    declare("one", false).up();

    let warning = declare("two", false).preview().messages("settings");
    assert!(warning.contains("task app: change_mode = \"restart\"") && !warning.contains("= \"noop\"\n"), "{warning}");
    assert_eq!(warning.matches("group web").count(), 1, "{warning}");
    stack.up();
    wait_until("Nomad to restart the task", || stage.runs(&hasty) == 2 && stage.runs(&safe) >= 3);
    assert_eq!(stage.runs(&safe), 3);
    declare("two", true).up();
    wait_until("the rest of the rollout", || stage.runs(&safe) == 4);
    [safe, hasty].iter().for_each(|job| nomad.stop(&job.id));
}

#[test]
fn jobs_are_read_once_in_a_run_only_for_a_change_and_up_to_a_limit() {
    let namespace = unique("readers");
    let nomad = Agent::shared().create_namespace(&namespace);
    let [reader, stopped] =
        [(); 2].map(|()| Script::new("service", SERVE).in_job(&format!("namespace = {namespace:?}")));
    [&reader, &stopped].iter().for_each(|job| drop(nomad.register(&reading(job, "db", "signal"))));
    nomad.stop(&stopped.id);
    let relay = Relay::to(nomad.address());
    let run = || Plugin::new(relay.address());
    let job_reads = || relay.take().iter().filter(|it| it.request.path.starts_with("/v1/job")).count();
    let variable = |path: &str, word: &str| {
        Declared::new(VARIABLE, path, json!({ "path": path, "namespace": namespace, "items": { "word": word } }))
    };
    let (mut db, mut other) = (Slot::default(), Slot::default());
    variable("db", "one").up(&run(), &mut db).success(Op::Create);
    variable("other", "one").up(&run(), &mut other).success(Op::Create);
    variable("db", "one").preview(&run(), &db).success(Op::Same);
    nomad.put("/v1/var/db", json!({ "Items": { "word": "by hand" } }));
    variable("db", "by hand").preview(&run(), &db).success(Op::Update);
    assert_eq!(job_reads(), 0);

    let (plugin, line) = (run(), format!("job {}, group web, task app: change_mode = \"signal\"", reader.id));
    for word in ["one", "two", UNKNOWN] {
        variable("db", word).preview(&plugin, &db).success(Op::Update).assert_says(&line);
    }
    let moved = Declared { name: "db".into(), ..variable("elsewhere", "one") };
    moved.preview(&plugin, &db).success(Op::Replace).assert_says(&line);
    assert!(!variable("other", "two").preview(&plugin, &other).success(Op::Update).messages.contains("template"));
    assert_eq!(job_reads(), 2);

    let mut filler = nomad.parse(&reader.hcl());
    for number in 0..201 {
        filler["ID"] = Value::from(format!("z-{number}"));
        nomad.register_json(&filler);
    }
    let plugin = run();
    plugin.delete(db.current.as_ref().unwrap()).unwrap();
    let messages = plugin.take_messages();
    assert!(messages.contains(&line) && messages.contains("the other 2 may restart too"), "{messages}");
    assert_eq!(job_reads(), 201);
    (0..201).for_each(|number| nomad.purge(&format!("z-{number}")));
}
