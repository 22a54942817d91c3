//! `convert`.

use std::{collections::BTreeMap, fs};

use pulumi_resource_nomad::codegen::{Language, Printer};
use serde_json::{Value, json};

use super::{
    build_go, check_typescript,
    cluster::{AWKWARD, LARGE_TEAM, Team, idle_server, jobspec},
    empty_folder, run,
};
use crate::support::{Agent, JOB, Plugin, Run, Stack, data, tools, unique};

/// Prints the specs as the command does, without the cost of running it again for each language.
fn printed(language: Language, specs: &[Value]) -> String {
    let package: Value =
        serde_json::from_slice(&fs::read(tools::root().join("sdk-schema/schema.json")).unwrap()).unwrap();
    let schema = json!({ "type": "array", "items": package["resources"][JOB]["inputProperties"]["spec"] });
    let printer = Printer { language, package: &package, sources: &BTreeMap::new() };
    // The SDK for Go has no type for a list of specs.
    printer.expression(&json!(specs), &schema).replacen("nomad.JobSpecArray", "[]nomad.JobSpecArgs", 1)
}

/// Returns the specs of the team's other jobspecs, and the errors about those that have none.
fn convert_and_compile(team: &Team) -> (Vec<Value>, Vec<String>) {
    let stack = empty_folder("typescript", team.nomad.address());
    team.check_out(&stack);
    let plugin = Plugin::with_config(&json!({ "address": team.nomad.address(), "secretId": team.nomad.token() }));
    let (mut specs, mut refused) = (Vec::new(), Vec::new());
    for it in &team.others {
        let (path, mut command) = (stack.dir().join(&it.name), stack.command(tools::plugin()));
        command.current_dir(path.parent().unwrap()).args(["convert", "--language", "json"]).arg(&path);
        let output = command.args(it.vars.iter().map(|(name, value)| format!("-var={name}={value}"))).output().unwrap();
        let Ok(spec) = serde_json::from_slice::<Value>(&output.stdout) else {
            let said = String::from_utf8(output.stderr).unwrap();
            refused.push(format!("{}{}", it.name, said.lines().next().unwrap().split_once(&it.name).unwrap().1));
            continue;
        };
        let id = format!("{}@{}", spec["id"].as_str().unwrap(), spec["namespace"].as_str().unwrap_or("default"));
        let state = plugin.import(JOB, &unique("job"), &id).unwrap().unwrap();
        assert!(
            !plugin.diff(&state, &json!({ "spec": spec }), &[]).unwrap().changes,
            "{}: {}",
            it.name,
            plugin.take_messages()
        );
        specs.push(spec);
    }

    let list = printed(Language::TypeScript, &specs);
    stack.write(
        "index.ts",
        format!("import * as nomad from \"@pulumi/nomad\";\nexport const all: nomad.types.input.JobSpec[] = {list};\n"),
    );
    stack.write("tsconfig.json", fs::read(tools::root().join("examples/typescript/tsconfig.json")).unwrap());
    check_typescript(&stack);

    let imports =
        "\t\"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad\"\n\t\"github.com/pulumi/pulumi/sdk/v3/go/pulumi\"";
    let code = format!("package specs\n\nimport (\n{imports}\n)\n\nvar All = {}\n", printed(Language::Go, &specs));
    build_go(&stack.write("specs.go", code), &stack.dir().join("specs.a"));

    // Python checks no names, so this looks at what its SDK would send.
    stack.write("specs.py", format!("ALL = {}\n", printed(Language::Python, &specs)));
    stack.write("send.py", include_str!("../../drivers/python/send_specs.py"));
    stack.env("PYTHONPATH", tools::made_by("drivers", "target/sdk/python").to_str().unwrap());
    let sent: Vec<Value> =
        serde_json::from_str(&Run::of(stack.command(tools::python()).arg("send.py")).success().stdout).unwrap();
    assert_eq!(sent.len(), specs.len());
    sent.iter().zip(&specs).for_each(|(sent, spec)| assert_eq!(sent, spec));
    (specs, refused)
}

#[test]
fn our_own_jobspecs_become_specs_that_change_nothing_and_that_compile() {
    let mut team = Team { nomad: idle_server(), files: BTreeMap::new(), others: Vec::new() };
    // The others have fields that only the newest Nomad knows.
    let names = ["init/drivers", "oracle/jobs/connect", "oracle/jobs/periodic"];
    for name in &names[..if team.nomad.release() < (1, 11) { 1 } else { names.len() }] {
        let path = tools::root().join(format!("tests/it/{name}.hcl"));
        let text = fs::read_to_string(&path).unwrap().replace("job \"ID\"", &format!("job \"{}\"", unique("job")));
        team.nomad.register(&text);
        let name = format!("{name}.hcl");
        team.files.insert(name.clone(), text.clone().into());
        team.others.push(data::Jobspec { name, path, text, vars: BTreeMap::new(), reads_files: false, json: false });
    }
    let (specs, refused) = convert_and_compile(&team);
    assert_eq!(refused, [""; 0]);
    insta::assert_snapshot!("drivers", printed(Language::TypeScript, &specs[..1]));
}

#[test]
#[ignore = "takes minutes: run `make test-init`"]
fn every_real_jobspec_becomes_a_spec_that_changes_nothing_and_that_compiles() {
    let (specs, refused) = convert_and_compile(&LARGE_TEAM);
    insta::assert_snapshot!("refused", refused.join("\n"));
    let typed = specs.iter().filter(|spec| !spec.to_string().contains("\"driver\":\"docker\"")).count();
    assert!(typed * 10 >= specs.len() * 9, "only {typed} have no `docker` task that is left untyped");
}

#[test]
fn a_spec_takes_the_place_of_its_jobspec_and_nothing_is_written() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::new(nomad.address());
    stack.env("NOMAD_ADDR", nomad.address()).env("NOMAD_VAR_a", "environment").env("NOMAD_VAR_b", "loses");
    let variables = "variable \"a\" {}\nvariable \"b\" {}\nvariable \"c\" {}";
    let text = jobspec(&id, variables, "meta = { a = var.a, b = var.b, c = var.c }");
    stack.write("web.nomad", &text);
    stack.write("web.vars", "b = \"file\"\nc = \"loses\"\n");
    let vars = json!({ "a": "environment", "b": "file", "c": crate::support::literal(AWKWARD) });
    stack.resources(json!({ "web": crate::support::job(&text).vars(vars) })).up();

    let convert = |flags: &[&str]| run(&stack, &[&["convert", "--language", "yaml"], flags].concat());
    let spec = convert(&["-var-file", "web.vars", "-var", &format!("c={AWKWARD}"), "web.nomad"]).success().stdout;
    assert_eq!(convert(&["--job", &id]).success().stdout, spec);
    let head = "name: test\nruntime: yaml\nresources:\n  web:\n    type: nomad:Job\n    properties:\n      spec:";
    stack.write("Pulumi.yaml", format!("{head}\n        {}", spec.replace('\n', "\n        ")));
    stack.up().assert_changes(&[]);
    assert_eq!(nomad.version(&id), 0);

    stack.env("NOMAD_NAMESPACE", "elsewhere");
    convert(&["--job", &id]).failure().assert_says("elsewhere");
    stack.unset_env("NOMAD_NAMESPACE");

    stack.write("random.nomad", jobspec("web", "", "meta = { run = uuidv4() }"));
    let mut unknown = nomad.parse(&jobspec("web", "", ""));
    unknown["TaskGroups"][0]["Tasks"][0]["Config"]["labels"] = json!([{ "a": null }]);
    stack.write("null.json", unknown.to_string());
    for (flags, cause) in [
        (&["random.nomad"][..], "`meta.run` has a random value"),
        (&["null.json"], "labels"),
        (&["web.nomad"], "`-var`"),
        (&["-var", "c", "web.nomad"], "NAME=VALUE"),
        (&["missing.nomad"], "cannot convert missing.nomad"),
        (&["--job", "missing@default"], "there is no such job"),
    ] {
        assert_eq!(convert(flags).failure().assert_says(cause).stdout, "");
    }
}
