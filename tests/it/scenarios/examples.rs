//! The programs in `examples/`, as they stand.

use serde_json::json;

use crate::support::{Agent, Stack, wait_until};

#[test]
fn typescript_ignores_the_index_until_it_is_told_not_to() {
    outside_changes_stay_until_the_option_goes("typescript");
}

#[test]
fn go_ignores_the_index_until_it_is_told_not_to() {
    outside_changes_stay_until_the_option_goes("go");
}

fn outside_changes_stay_until_the_option_goes(example: &str) {
    let agent = Agent::shared();
    let key = |name: &str| format!("hello-{example}:{name}");
    let stack = Stack::example(example, json!({ key("address"): agent.address(), key("keepOutsideChanges"): true }));
    stack.up().assert_changes(&[("team", "create"), ("hello", "create")]);
    stack.without_type_check();
    let namespace = stack.outputs()["namespace"].as_str().unwrap().to_owned();
    let nomad = agent.in_namespace(&namespace);
    let count = || nomad.job("hello")["TaskGroups"][0]["Count"].take();

    nomad.scale("hello", "main", 3);
    stack.up().assert_changes(&[]);
    stack.try_up(&["--refresh"]).success().assert_changes(&[]);
    assert_eq!(count(), 3);

    stack.config("keepOutsideChanges", "false");
    stack.up().assert_changes(&[("hello", "update")]).assert_says("taskGroups.main.count: 3 => 1");
    assert_eq!(count(), 1);
    stack.assert_no_changes();

    stack.destroy().assert_changes(&[("team", "delete"), ("hello", "delete")]);
    assert_eq!(agent.try_get(&format!("/v1/namespace/{namespace}")), None);
}

#[test]
fn yaml_runs_its_task() {
    let nomad = Agent::shared_with_client();
    let stack = Stack::example("yaml", json!({ "nomad:address": nomad.address(), "hello-yaml:greeting": "hej" }));
    stack.up().assert_changes(&[("hello", "create")]);
    assert_eq!(stack.outputs()["job"], "hello");
    let allocation = &nomad.wait_for_running("hello", 1)[0];
    wait_until("the greeting", || nomad.cli(&["alloc", "logs", allocation]).starts_with("hej\n"));
    stack.assert_no_changes();

    stack.destroy();
    nomad.wait_for_running("hello", 0);
}
