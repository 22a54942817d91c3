//! What the nodes add to the error of a failed wait.

use serde_json::{Value, json};

use super::{DISPATCH, PROMOTION, parameterized, with_canary};
use crate::functions::NOMAD;
use crate::support::{Agent, JOB, NO_RESCHEDULE, Plugin, Relay, Reply, Response, SERVE, Script, Stage, secret, unique};

/// Nothing listens on the port that Nomad gives the task.
const DOOR: &str = r#"
    network {
      port "http" {}
    }
    service {
      provider = "nomad"
      name     = "shop"
      port     = "http"
      check {
        name     = "door"
        type     = "tcp"
        interval = "1s"
        timeout  = "1s"
      }
    }"#;

#[test]
fn a_failing_check_is_named_with_its_output_even_if_its_allocation_is_gone_by_the_verdict() {
    let nomad = Agent::shared_with_client();
    let update =
        "auto_revert = true\nmin_healthy_time = \"10ms\"\nhealthy_deadline = \"12s\"\nprogress_deadline = \"0s\"";
    let script = Script::new("service", SERVE).update(update).in_group(NO_RESCHEDULE).in_group(DOOR);
    // The node forgets the results when `auto_revert` stops the allocation. Here it does so as soon as the deployment fails.
    let (relay, id) = (Relay::to(nomad.address()), script.id.clone());
    relay.on(move |call| {
        let is_check = call.request.path.ends_with("/checks");
        let has_failed = is_check && super::latest_deployment(nomad, &id)["Status"] == "failed";
        if has_failed { Reply::Send(Response::ok(&json!({}))) } else { Reply::Pass }
    });
    let inputs = json!({ "jobspec": script.hcl(), "detach": false });
    let failure = Plugin::new(relay.address()).create(JOB, "web", &inputs).unwrap_err();
    let line = failure.message.lines().find(|line| line.contains("check `door`: "));
    assert!(line.is_some_and(|line| line.ends_with("connection refused")), "{}", failure.message);
    nomad.stop(&script.id);
}

#[test]
fn log_lines_are_quoted_only_when_asked_for_and_allowed() {
    let namespace = unique("shop");
    NOMAD.create_namespace(&namespace);
    let token = |more: &str| {
        NOMAD
            .mint_token(&format!("namespace {namespace:?} {{ capabilities = [\"read-job\", \"submit-job\", {more}] }}"))
    };
    let (reader, other) = (token("\"read-logs\""), token(""));
    let script = Script::new("batch", "echo started; seq 101 105 >&2; exit 3").in_group(NO_RESCHEDULE);
    let jobspec = script.in_job(&format!("namespace = {namespace:?}")).hcl();
    // Each create adopts the job that the first one ran.
    let error = |token: &str, lines: Value, variable: &str, jobspec: Value| {
        let config = json!({ "address": NOMAD.address(), "secretId": token, "failureLogLines": lines });
        let plugin = Plugin::prepared(&config, |command| {
            command.env("PULUMI_NOMAD_FAILURE_LOG_LINES", variable);
        });
        let message = plugin.create(JOB, "job", &json!({ "jobspec": jobspec, "detach": false })).unwrap_err().message;
        assert!(message.contains("Exit Code: 3"), "{message}");
        message
    };
    let quoted =
        |message: &str| message.lines().filter_map(|line| line.strip_prefix("    | ")).collect::<Vec<_>>().join(" ");

    let message = error(&reader, json!(2), "", json!(jobspec));
    assert!(quoted(&message) == "started 104 105" && message.contains("stderr of task `app`"), "{message}");
    assert_eq!(quoted(&error(&reader, Value::Null, "1", json!(jobspec))), "started 105");
    for (message, says) in [
        (error(&reader, Value::Null, "", json!(jobspec)), "hint: set `nomad:failureLogLines`"),
        (error(&other, json!(2), "", json!(jobspec)), "`read-logs`"),
        (error(&reader, json!(2), "", secret(jobspec.as_str())), "the logs are not quoted, as the job is secret"),
    ] {
        assert!(quoted(&message).is_empty() && message.contains(says), "{message}");
    }
}

#[test]
fn a_dispatch_of_a_typed_job_quotes_none_of_its_secret_fields() {
    let (nomad, id) = (Agent::shared_with_client(), unique("seed"));
    let task = json!({ "driver": "raw_exec", "config": { "command": secret("/hunter2") } });
    let group = json!({ "tasks": { "app": task }, "reschedule": { "attempts": 0 }, "restart": { "attempts": 0, "mode": "fail" } });
    let spec = json!({ "id": id, "type": "batch", "parameterized": {}, "groups": { "main": group } });
    let plugin = Plugin::new(nomad.address());
    plugin.create(JOB, "seeder", &json!({ "spec": spec })).unwrap();
    let failure = plugin.create(DISPATCH, "seed", &json!({ "jobId": id })).unwrap_err();
    assert!(failure.message.contains("Driver Failure") && !failure.message.contains("hunter2"), "{}", failure.message);

    // A process that has not seen the job, as under `--target` or with a second provider.
    let failure = Plugin::new(nomad.address()).create(DISPATCH, "other", &json!({ "jobId": id })).unwrap_err();
    assert!(failure.message.contains("Driver Failure") && !failure.message.contains("hunter2"), "{}", failure.message);
    nomad.stop(&id);
}

#[test]
fn logs_are_quoted_only_by_a_provider_that_has_seen_the_job_hold_no_secret() {
    let nomad = Agent::shared_with_client();
    let run = || Plugin::with_config(&json!({ "address": nomad.address(), "failureLogLines": 5 }));
    let (parent, web, declaring) = (parameterized(&Stage::empty(), "echo hunter2; exit 3"), with_canary(), run());
    declaring.create(JOB, "seeder", &json!({ "jobspec": parent.hcl() })).unwrap();
    let jobspec = web.after("echo hunter2; exit 3").hcl();
    declaring.create(JOB, "web", &json!({ "jobspec": jobspec })).unwrap();
    nomad.wait_for_evaluations(&web.id);
    let deployment = super::latest_deployment(nomad, &web.id)["ID"].take();
    for (token, inputs) in
        [(DISPATCH, json!({ "jobId": parent.id })), (PROMOTION, json!({ "deploymentId": deployment }))]
    {
        let message = declaring.create(token, "step", &inputs).unwrap_err().message;
        assert!(message.contains("| hunter2"), "{message}");
        let message = run().create(token, "step", &inputs).unwrap_err().message;
        assert!(!message.contains("hunter2") && message.contains("has not come to its `Job`"), "{message}");
    }
    nomad.stop(&web.id);
}
