//! What the user reads, and saved plans.

use insta::assert_snapshot;
use serde_json::json;

use super::{READ_ONLY, count, image, set_image, web};
use crate::support::{Agent, Stack, job, sleeper, unique};

#[test]
fn says_what_changes_what_restarts_and_what_will_not_fit() {
    let nomad = Agent::shared_with_client();
    let ids @ [rolling, canary, hungry, hidden] = &["rolling", "canary", "hungry", "hidden"].map(unique);
    let template =
        "template {\ndestination = \"local/conf\"\ndata = <<-E\nhost = a\nport = 80\nmode = live\nE\n}\nlogs {";
    let texts = [
        sleeper(rolling)
            .replace("count = 1", "count = 2")
            .replace("= 10\n      min", "= 1\n      min")
            .replace("logs {", template),
        sleeper(canary).replace("max_parallel     = 10", "canary = 1"),
        sleeper(hungry),
        sleeper(hidden),
    ];
    let stack = Stack::new(nomad.address());
    let program = |[rolling, canary, hungry, hidden]: &[String; 4]| {
        stack.resources(json!({
            "rolling": job(rolling), "canary": job(canary), "hungry": job(hungry), "hidden": job(hidden).secret("jobspec"),
        }))
    };
    program(&texts).up();
    nomad.scale(rolling, "main", 3);
    nomad.wait_for_running(rolling, 3);
    for id in [canary, hungry, hidden] {
        nomad.wait_for_running(id, 1);
    }

    let run = program(&[
        texts[0].replace("3600", "7200").replace("port = 80", "port = 8080"),
        texts[1].replace("\"one\"", "\"two\""),
        texts[2].replace("memory = 16", "memory = 900000\nmemory_max = 900001"),
        texts[3].replace("\"one\"", "\"hunter2\"").replace("memory = 16", "memory = 16\nmemory_max = 32"),
    ])
    .preview()
    .assert_silent_on("hunter2");
    assert_snapshot!(["rolling", "canary", "hungry", "hidden"].map(|name| run.messages(name)).join("\n"));
    ids.iter().for_each(|id| nomad.stop(id));
}

#[test]
fn a_read_only_token_sees_the_same_changes() {
    let nomad = Agent::shared_with_acl();
    let [drifted, quiet, minimal] = ["drifted", "quiet", "minimal"].map(unique);
    let as_json = json!({ "ID": minimal, "TaskGroups": [{ "Name": "web", "Tasks": [{ "Name": "app", "Driver": "exec", "Config": { "command": "true" } }] }] });
    let stack = Stack::new(nomad.address());
    let program = |text: &str| {
        let minimal = job(&as_json.to_string()).set("json", true);
        stack.resources(json!({ "drifted": job(text), "quiet": job(&web(&quiet)), "minimal": minimal }))
    };
    program(&web(&drifted)).env("NOMAD_TOKEN", nomad.token().unwrap()).up();
    nomad.scale(&drifted, "web", 7);
    nomad.scale(&quiet, "web", 3);
    nomad.edit(&minimal, |job| job["TaskGroups"][0]["Tasks"][0]["Resources"]["CPU"] = 500.into());

    let run =
        program(&web(&drifted).replace("app:1", "app:2")).env("NOMAD_TOKEN", &nomad.mint_token(READ_ONLY)).preview();
    let run = run.assert_changes(&[("drifted", "update"), ("minimal", "update")]).assert_silent_on("warning");
    assert_snapshot!(["drifted", "minimal"].map(|name| run.messages(name)).join("\n"));
}

#[test]
fn a_saved_plan_holds_while_others_work_on_their_fields() {
    let nomad = Agent::shared();
    let [edited, drifted, random, new] = ["edited", "drifted", "random", "new"].map(unique);
    let stack = Stack::new(nomad.address());
    let resources = |image: &str| {
        json!({
            "edited": job(&web(&edited).replace("app:1", image)).ignore(&["taskGroups.web.count"]),
            "drifted": job(&web(&drifted)),
            "random": job(&web(&random).replace("app:1", image).replace("\"one\"", "uuidv4()")),
        })
    };
    stack.env("PULUMI_EXPERIMENTAL", "true").resources(resources("app:1")).up();
    nomad.edit(&drifted, |job| set_image(job, "by-hand"));
    let mut next = resources("app:2");
    next["new"] = json!(job(&web(&new)));
    // No update has stored the ignore list yet, so only a refresh can tell Check of it.
    stack.resources(next).try_preview(&["--refresh", "--save-plan", "plan.json"]).success();

    nomad.scale(&edited, "web", 7);
    nomad.stamp(&drifted, "stamp", "now");
    let steps = [("edited", "update"), ("drifted", "update"), ("random", "update"), ("new", "create")];
    stack.try_up(&["--refresh", "--plan", "plan.json"]).success().assert_changes(&steps);
    assert_eq!((image(&nomad.job(&edited)), count(&nomad.job(&edited))), (&json!("app:2"), &json!(7)));
    assert_eq!(image(&nomad.job(&drifted)), "app:1");

    // Drift that nobody has reviewed is not repaired under the plan.
    stack.try_preview(&["--save-plan", "plan.json"]).success().assert_changes(&[]);
    nomad.edit(&drifted, |job| set_image(job, "by-hand"));
    stack.try_up(&["--plan", "plan.json"]).failure().assert_says("not allowed by the plan");
    assert_eq!(image(&nomad.job(&drifted)), "by-hand");
}
