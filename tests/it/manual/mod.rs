//! The guides and the examples, what the binary says when run by hand, and the snippets that no other test runs.

mod examples;
mod guides;
mod links;
mod page;
mod playground;

use std::{fs, process::Command};

use serde_json::json;

use crate::support::{Agent, NAMESPACE, Relay, Response, Run, Stack, resource, sleeper, tools, unique};

/// Every block in this language on a page.
fn snippets(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(tools::root().join(page)).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

#[test]
fn run_by_hand_it_says_what_it_is_and_how_to_install_it() {
    let version = Command::new(tools::plugin()).arg("--version").output().unwrap();
    assert!(version.status.success());
    assert_eq!(String::from_utf8(version.stdout).unwrap(), format!("{}\n", tools::VERSION));

    let said = |flag| Run::of(Command::new(tools::plugin()).arg(flag));
    said("--help").success().assert_says("Pulumi provider").assert_says("Run `init` to start a project");
    said("instal").failure().assert_says("'install'");
}

#[test]
fn the_configuration_commands_give_the_header_and_the_login() {
    let server = Relay::fake(|_| Response::new(403, "Permission denied"));
    let stack = Stack::with_config(json!({}));
    let script = snippets("docs/reference/configuration.md", "sh")
        .concat()
        .replace("https://nomad.example.com:4646", server.address());
    let status = stack.command("sh").args(["-ec", &script]).env("TOKEN", "a-token").env("JWT", "a-jwt").status();
    assert!(status.unwrap().success());

    stack.resources(json!({ "team": resource(NAMESPACE, json!({})) })).try_up(&[]).failure();
    let login = server.take().remove(0).request;
    assert_eq!((login.path.as_str(), login.header("x-team")), ("/v1/acl/login", Some("shop")));
    assert_eq!(login.json(), json!({ "AuthMethodName": "ci", "LoginToken": "a-jwt" }));
}

#[test]
fn the_waiting_program_deploys_a_healthy_job() {
    let stack = Stack::new(Agent::shared_with_client().address());
    stack.write("web.nomad.hcl", sleeper(&unique("web")));
    let program = &snippets("docs/concepts/waiting.md", "yaml")[0];
    stack.write("Pulumi.yaml", format!("name: test\nruntime: yaml\n{program}"));
    stack.up();
    assert_eq!(stack.state("web")["outputs"]["deploymentStatus"], "successful");
    stack.destroy();
}
