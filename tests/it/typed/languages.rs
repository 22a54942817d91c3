//! One typed job in each language, on SDKs that are generated from our schema.

use std::process::Command;

use serde_json::{Value, json};

use super::{server, spec, task};
use crate::support::{JOB, Run, Stack, literal, resource, tools, unique};

const TEMPLATE: &str = "port = \"$${x}\" %{if}\n";

/// Deploys the stack that `prepare` makes from the configuration, and previews a new image.
fn assert_deploys(prepare: impl FnOnce(Value) -> Stack) {
    let (nomad, id) = (server(), unique("web"));
    let stack = prepare(json!({ "nomad:address": nomad.address(), "test:id": id, "test:image": "app:1" }));
    stack.up().assert_changes(&[("web", "create")]).assert_silent_on("hunter2");

    let live = nomad.job(&id);
    let app = task(&live);
    let got = json!([live["TaskGroups"][0]["Count"], app["Config"], app["KillTimeout"], app["Resources"]["MemoryMB"]]);
    assert_eq!(got, json!([3, { "image": "app:1", "network_mode": "host" }, 20_000_000_000_u64, 64]));
    assert_eq!(app["Env"], json!({ "PORT": "${NOMAD_PORT_http}", "KEY": "hunter2" }));
    assert_eq!(app["Templates"][0]["EmbeddedTmpl"], TEMPLATE);
    assert!(!stack.state_file().contains("hunter2"));

    let run = stack.config("image", "app:2").preview().assert_changes(&[("web", "update")]).assert_silent_on("hunter2");
    let message = run.messages("web");
    assert!(message.contains("~ taskGroups.web.tasks.app.config.image: \"app:1\" => \"app:2\""), "{message}");
    assert_eq!(message.matches("~ ").count(), 1, "{message}");
}

#[test]
fn yaml() {
    assert_deploys(|config| {
        let mut spec = spec("${id}");
        let app = &mut spec["groups"]["web"]["tasks"]["app"];
        app.as_object_mut().unwrap().retain(|name, _| name != "driver" && name != "config");
        app["docker"] = json!({ "image": "${image}", "networkMode": "host" });
        app["env"] = json!({ "PORT": literal("${NOMAD_PORT_http}"), "KEY": { "fn::secret": "hunter2" } });
        app["templates"] = json!([{ "destination": "local/app.conf", "data": literal(TEMPLATE) }]);
        let stack = Stack::with_config(config);
        let settings = json!({ "id": { "type": "string" }, "image": { "type": "string" } });
        stack.program(json!({ "config": settings, "resources": { "web": resource(JOB, json!({ "spec": spec })) } }));
        stack
    });
}

/// The program also holds the mistakes that `tsc` must refuse, and `make drivers` checks them, along with the
/// example of release rs.002.
#[test]
fn typescript() {
    assert_deploys(|config| Stack::typescript(include_str!("../../drivers/typescript/typed.ts"), config));
}

#[test]
fn go() {
    assert_deploys(|config| {
        let stack = Stack::compiled("go", config);
        stack.env("DRIVER_PROGRAM", "typed");
        stack
    });
}

#[test]
fn go_refuses_a_wrong_type_and_a_wrong_name() {
    let mut build = Command::new("go");
    build.current_dir(tools::root().join("tests/drivers/go")).args(["build", "-tags", "mistakes", "-o", "/dev/null"]);
    let said = String::from_utf8(build.output().unwrap().stderr).unwrap();
    for want in ["as pulumi.IntPtrInput value", "unknown field Memroy", "unknown field NetwrokMode"] {
        assert!(said.contains(want), "{said}");
    }
}

#[test]
fn the_go_example_of_rs_002_still_compiles() {
    Run::of(Command::new("go").current_dir(tools::root().join("tests/drivers/go")).args(["vet", "./rs002"])).success();
}

#[test]
fn the_python_program_of_rs_002_still_runs() {
    let id = unique("web");
    let stack = Stack::python(json!({ "nomad:address": server().address(), "test:id": id, "test:image": "app:1" }));
    stack.env("PYTHONPATH", tools::made_by("drivers", "target/sdk/python").to_str().unwrap());
    stack.write("__main__.py", include_str!("../../drivers/python/rs002_typed.py"));
    stack.up().assert_changes(&[("web", "create")]);
    assert_eq!(task(&server().job(&id))["Config"], json!({ "image": "app:1" }));
}

#[test]
fn python() {
    assert_deploys(|config| {
        let stack = Stack::python(config);
        stack.env("PYTHONPATH", tools::made_by("drivers", "target/sdk/python").to_str().unwrap());
        stack.write("__main__.py", include_str!("../../drivers/python/typed.py"));
        stack
    });
}
