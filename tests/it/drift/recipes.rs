//! The snippets of `docs/recipes.md`, as they stand there.

use serde_json::json;

use super::{count, image, set_image};
use crate::support::{Agent, Stack, unique};

const PAGE: &str = include_str!("../../../docs/recipes.md");

/// The first block in this language below a heading.
fn snippet(heading: &str, language: &str) -> &'static str {
    let (_, section) = PAGE.split_once(&format!("### {heading}\n")).unwrap();
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

fn deploy(stack: &Stack, resources: &str, id: &str) {
    let resources = resources.replace("job \"web\"", &format!("job {id:?}"));
    stack.write("Pulumi.yaml", format!("name: test\nruntime: yaml\n{resources}"));
    stack.up();
}

#[test]
fn an_autoscaler_owns_the_count() {
    let (nomad, id, program) = (Agent::shared(), unique("web"), snippet("An autoscaler owns the count", "yaml"));
    let stack = Stack::new(nomad.address());
    deploy(&stack, program, &id);
    nomad.scale(&id, "web", 7);
    deploy(&stack, &program.replace("app:1", "app:2"), &id);
    assert_eq!((image(&nomad.job(&id)), count(&nomad.job(&id))), (&json!("app:2"), &json!(7)));
    stack.assert_no_changes();
}

#[test]
fn a_release_tool_sets_the_image_and_a_scheduled_check_finds_the_rest() {
    let (nomad, id) = (Agent::shared_with_acl(), unique("web"));
    let program = snippet("A release tool sets the image", "yaml");
    let stack = Stack::new(nomad.address());
    stack.env("NOMAD_TOKEN", nomad.token().unwrap());
    deploy(&stack, program, &id);
    let release = |name: &str| {
        nomad.edit(&id, |job| {
            set_image(job, name);
            job["Meta"] = json!({ "release": name, "released_by": "the tool" });
        });
    };
    release("app:2");
    deploy(&stack, &program.replace("count = 2", "count = 4"), &id);
    let live = nomad.job(&id);
    assert_eq!((image(&live), count(&live)), (&json!("app:2"), &json!(4)));
    assert_eq!(live["Meta"], json!({ "release": "app:2", "released_by": "the tool" }));

    stack.env("NOMAD_TOKEN", &nomad.mint_token(snippet("A scheduled drift check", "hcl")));
    let command: Vec<&str> = snippet("A scheduled drift check", "sh").split_whitespace().skip(1).collect();
    let state = stack.state("web");
    release("app:3");
    stack.pulumi(&command).success();
    nomad.scale(&id, "web", 9);
    stack.pulumi(&command).failure().assert_says("taskGroups.web.count: 9 => 4");
    assert_eq!(stack.state("web"), state);
}
