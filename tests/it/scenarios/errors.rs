//! Each common mistake is told with its cause and a next step, and taking that step is enough.

use serde_json::json;

use crate::support::{Agent, Relay, Reply, Run, Stack, job, sleeper, unique};

/// Checks that `up` fails, names the cause, has `next_step` in its hint, and stores nothing.
#[track_caller]
fn assert_refused(stack: &Stack, cause: &str, next_step: &str) -> Run {
    let run = stack.try_up(&[]).failure().assert_says(cause);
    let output = run.output();
    assert!(output.split_once("hint:").is_some_and(|(_, hint)| hint.contains(next_step)), "no `{next_step}` in {run}");
    assert_eq!(stack.state("web"), json!(null));
    run
}

#[track_caller]
fn assert_deploys(stack: &Stack) {
    stack.up().assert_changes(&[("web", "create")]);
    stack.assert_no_changes();
}

#[test]
fn bad_hcl() {
    let (stack, text) = (Stack::new(Agent::shared().address()), sleeper(&unique("web")));
    stack.resources(json!({ "web": job(&text.replace("count = 1", "cuont = 1")) }));
    let run = stack.try_up(&[]).failure().assert_says("line 7").assert_says("cuont = 1");
    run.assert_says("Did you mean \"count\"?").assert_silent_on("/bin/sleep");

    stack.resources(json!({ "web": job(&text) }));
    assert_deploys(&stack);
}

#[test]
fn a_missing_address() {
    let stack = Stack::with_config(json!({}));
    stack.resources(json!({ "web": job(&sleeper(&unique("web"))) }));
    assert_refused(&stack, "address", "NOMAD_ADDR").assert_says("nomad:address");

    stack.env("NOMAD_ADDR", Agent::shared().address());
    assert_deploys(&stack);
}

#[test]
fn an_unreachable_cluster() {
    let relay = Relay::to(Agent::shared().address());
    relay.on(|_| Reply::Reset);
    let stack = Stack::new(relay.address());
    stack.resources(json!({ "web": job(&sleeper(&unique("web"))) }));
    assert_refused(&stack, relay.address(), "address");

    relay.heal();
    assert_deploys(&stack);
}

#[test]
fn a_refused_token() {
    let nomad = Agent::shared_with_acl();
    let token = |policy: &str| nomad.mint_token(&format!(r#"namespace "default" {{ policy = "{policy}" }}"#));
    let stack = Stack::new(nomad.address());
    stack.resources(json!({ "web": job(&sleeper(&unique("web"))) }));
    assert_refused(&stack, "403", "secretId");

    let reader = token("read");
    stack.env("NOMAD_TOKEN", &reader);
    assert_refused(&stack, "403", "submit-job").assert_silent_on(&reader);

    stack.secret_config("nomad:secretId", &token("write"));
    assert_deploys(&stack);
}
