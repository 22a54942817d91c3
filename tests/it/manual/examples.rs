//! The projects in `examples/`, each run from a copy as its README says.
//!
//! A README's `sh` block installs the SDK, which takes a language host that we don't have. [`Stack`] stands in for that.

use std::path::PathBuf;

use serde_json::json;

use super::{
    page::{Terminal, follow},
    playground::Playground,
};
use crate::support::{Agent, Run, Stack};

impl Terminal for Stack {
    fn run(&mut self, command: &str) -> (bool, String) {
        let run = match command.split(' ').collect::<Vec<_>>().as_slice() {
            ["pulumi", args @ ..] => self.pulumi(args),
            _ => Run::of(self.command("sh").args(["-c", command])),
        };
        if command.starts_with("pulumi up") {
            // The program doesn't change, so one check of its types is enough.
            self.without_type_check();
        }
        (run.status.success(), run.output())
    }

    fn dir(&self) -> PathBuf {
        Stack::dir(self)
    }
}

fn follow_readme(example: &str, nomad: &Agent) {
    let mut stack = Stack::copy_of(&format!("examples/{example}"), json!({}));
    stack.env("NOMAD_ADDR", nomad.address()).env("NOMAD_TOKEN", nomad.token().unwrap_or_default());
    follow(&format!("examples/{example}/README.md"), &mut stack);
}

fn the_shop_comes_and_goes(example: &str) {
    let nomad = Agent::builder().client().acl().start();
    follow_readme(example, &nomad);
    assert_eq!(nomad.try_get("/v1/namespace/shop-dev"), None);
    assert_eq!(nomad.list("/v1/acl/policies").len(), 0);
}

#[test]
fn typescript() {
    the_shop_comes_and_goes("typescript");
}

#[test]
fn go() {
    the_shop_comes_and_goes("go");
}

#[test]
fn python() {
    let nomad = Agent::shared_with_client();
    follow_readme("python", nomad);
    nomad.wait_for_running("hello", 0);
}

#[test]
fn yaml() {
    let mut playground = Playground::open();
    playground.prepare("cd examples/yaml");
    follow("examples/yaml/README.md", &mut playground);
}
