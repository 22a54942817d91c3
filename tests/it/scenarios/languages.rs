//! `ignoreChanges: ["modifyIndex"]` on a job with an explicit provider, from the SDKs.

use serde_json::{Value, json};

use crate::support::{Agent, Stack};

#[test]
fn typescript_ignores_the_index_until_it_is_told_not_to() {
    outside_changes_stay_until_the_option_goes(|config| {
        Stack::typescript(include_str!("../../drivers/typescript/hello.ts"), config)
    });
}

#[test]
fn go_ignores_the_index_until_it_is_told_not_to() {
    outside_changes_stay_until_the_option_goes(|config| {
        let stack = Stack::compiled("go", config);
        stack.env("DRIVER_PROGRAM", "hello");
        stack
    });
}

fn outside_changes_stay_until_the_option_goes(prepare: impl FnOnce(Value) -> Stack) {
    let agent = Agent::shared();
    let stack = prepare(json!({ "test:address": agent.address(), "test:keepOutsideChanges": true }));
    stack.write("hello.nomad.hcl", include_str!("../../drivers/hello.nomad.hcl"));
    stack.up().assert_changes(&[("team", "create"), ("hello", "create")]);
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
