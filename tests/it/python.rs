//! `tests/programs/every-resource`: the official SDK, unmodified, drives every resource type that a community server has.

use serde_json::json;

use crate::support::{Agent, Csi, Stack, wait_until};

const RESOURCES: [&str; 16] = [
    "scheduler",
    "batch",
    "shop",
    "deploy",
    "deployer",
    "ci",
    "ci-deploys",
    "by-hand",
    "database",
    "archive",
    "scratch",
    "old-archive",
    "cache",
    "media",
    "settings",
    "web",
];

#[test]
fn the_official_sdk_drives_every_resource() {
    // An agent of its own, since the program sets the scheduler's configuration.
    let agent = Box::leak(Box::new(Agent::builder().client().acl().start()));
    let csi = Csi::on(agent);
    agent.register(&csi.jobspec());
    let stack = Stack::copy_of(
        "tests/programs/every-resource",
        json!({
            "nomad:address": agent.address(),
            "shop-python:jwksUrl": format!("{}/.well-known/jwks.json", agent.address()),
            "shop-python:csiPlugin": csi.id,
            "shop-python:archiveDisk": "theirs-1",
            "shop-python:oldArchiveDisk": "theirs-2",
            "shop-python:mediaPath": agent.dir(),
        }),
    );
    stack.env("NOMAD_TOKEN", agent.token().unwrap());

    stack.preview().assert_changes(&RESOURCES.map(|name| (name, "create")));
    stack.up().assert_changes(&RESOURCES.map(|name| (name, "create")));
    let namespace = stack.outputs()["namespace"].as_str().unwrap().to_owned();
    let nomad = agent.in_namespace(&namespace);
    let allocations = nomad.wait_for_running("web", 1);
    let logs = || agent.cli(&["alloc", "logs", "-namespace", &namespace, &allocations[0]]);
    wait_until("the greeting", || logs().starts_with("hello\n"));
    stack.assert_no_changes();

    stack.config("greeting", "hej").config("databaseSize", "20GB");
    stack.up().assert_changes(&[("settings", "update"), ("database", "update")]);
    assert_eq!(nomad.get("/v1/var/nomad/jobs/web")["Items"]["greeting"], "hej");
    assert_eq!(nomad.get("/v1/volume/csi/database")["Capacity"], 20_000_000_000_u64);
    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.assert_no_changes();
    assert_eq!((nomad.version("web"), nomad.wait_for_running("web", 1)), (0, allocations));

    let storage = stack.state("database")["outputs"]["externalId"].take();
    stack.destroy().assert_changes(&RESOURCES.map(|name| (name, "delete")));
    assert_eq!(csi.calls(storage.as_str().unwrap()), ["create", "expand", "delete"]);
    assert_eq!(agent.try_get(&format!("/v1/namespace/{namespace}")), None);
    for list in ["acl/policies", "acl/roles", "acl/auth-methods", "volumes?type=host&namespace=*"] {
        assert_eq!(agent.list(&format!("/v1/{list}")).len(), 0, "{list}");
    }
}
