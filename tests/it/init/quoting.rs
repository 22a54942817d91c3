//! Arbitrary text goes through each language's quoting, as a value and as a key, and then through its real parser.

use std::{collections::BTreeMap, process::Command};

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use pulumi_resource_nomad::codegen::{Language, Printer};
use serde_json::{Value, json};

use crate::support::{Run, Sandbox, Stack, tools};

const PIECES: [&str; 44] = [
    "\n", "\n", "\n", "\r", "\t", " ", "  ", "$", "$$", "${", "${a}", "{", "}", "\\", "\\n", "\\u", "\"", "\"\"\"",
    "'", "`", "#", ": ", "- ", "---", "|", "*/", "%", "a", "word", "no", "Null", "1", "0x1", "1e3", "~", "<<", "\0",
    "\u{7f}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "e\u{301}", "🦀",
];

/// Maps of one entry each, since Pulumi YAML takes only such a map for a call.
fn samples() -> Value {
    let piece = prop_oneof![9 => prop::sample::select(&PIECES[..]).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    let text = prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat());
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    let drawn = (0..1_000).map(|_| text.new_tree(&mut runner).unwrap().current());
    let calls =
        ["fn::readFile", "FN::toJSON", "fn::fileAsset", "fn::a:b", "a fn::a:b", "constructor"].map(String::from);
    // Between two words, most pieces can stay in a literal of several lines.
    drawn.chain(calls).map(|text| json!({ &text: [&text, format!("a\n{text}b"), format!("a\n{text}\n")] })).collect()
}

#[track_caller]
fn assert_survives(language: Language, samples: Value, parse: impl FnOnce(&str) -> Value) {
    let code =
        Printer { language, package: &Value::Null, sources: &BTreeMap::new() }.expression(&samples, &Value::Null);
    let (got, want) = (parse(&code), samples.as_array().unwrap());
    assert_eq!(got.as_array().unwrap().len(), want.len());
    got.as_array().unwrap().iter().zip(want).for_each(|(got, want)| assert_eq!(got, want));
}

fn printed(command: &mut Command) -> Value {
    serde_json::from_str(&Run::of(command).success().stdout).unwrap()
}

#[test]
fn typescript() {
    let mut samples = samples();
    samples.as_array_mut().unwrap().push(json!({ "__proto__": "text" }));
    assert_survives(Language::TypeScript, samples, |code| {
        let sandbox = Sandbox::new("quoting");
        sandbox.write("main.ts", format!("console.log(JSON.stringify({code}));"));
        let compile =
            "const ts = require(process.argv[1]); eval(ts.transpile(ts.sys.readFile('main.ts'), { target: 'es2020' }))";
        printed(
            sandbox
                .command("node")
                .args(["-e", compile])
                .arg(tools::made_by("drivers", ".tools/node/node_modules/typescript")),
        )
    });
}

#[test]
fn python() {
    assert_survives(Language::Python, samples(), |code| {
        let sandbox = Sandbox::new("quoting");
        let file = sandbox.write("main.py", format!("import json\nprint(json.dumps({code}))\n"));
        printed(sandbox.command(tools::python()).args(["-W", "error"]).arg(file))
    });
}

#[test]
fn go() {
    assert_survives(Language::Go, samples(), |code| {
        let sandbox = Sandbox::new("quoting");
        sandbox.write("go.mod", "module quoting\n");
        sandbox.write(
            "pulumi/types.go",
            "package pulumi\ntype String string\ntype Array []interface{}\ntype Map map[string]interface{}\n",
        );
        let imports = "import (\"encoding/json\"; \"os\"; \"quoting/pulumi\")";
        sandbox.write(
            "main.go",
            format!(
                "package main\n{imports}\nvar all = {code}\nfunc main() {{ json.NewEncoder(os.Stdout).Encode(all) }}\n"
            ),
        );
        printed(Command::new("go").current_dir(sandbox.path()).args(["run", "-gcflags=-N -l", "."]))
    });
}

#[test]
fn yaml() {
    assert_survives(Language::Yaml, samples(), |code| {
        let stack = Stack::with_config(json!({}));
        let code = code.replace('\n', "\n      ");
        let head = "name: test\nruntime: yaml\nvariables:\n  nothing: \"\"";
        stack.write("Pulumi.yaml", format!("{head}\noutputs:\n  all:\n    fn::toJSON:\n      {code}\n"));
        stack.up();
        serde_json::from_str(stack.outputs()["all"].as_str().unwrap()).unwrap()
    });
}
