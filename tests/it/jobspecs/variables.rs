//! `hcl2.vars` means what `-var` means.

use pulumi_resource_nomad::job::jobspec::Source;

use super::{Bench, showing, source, with_files, with_vars};

const TYPES: &[&str] = &[
    "string",
    "number",
    "bool",
    "list(string)",
    "set(number)",
    "map(string)",
    "tuple([string, bool])",
    "object({ a = string, b = list(number) })",
];

const DEFAULTS: &[&str] = &[
    r#""x""#,
    r#""${1}""#,
    r#""${true}""#,
    r#""a${true}""#,
    "<<E\nx\nE",
    "1",
    "-1.5",
    "1e400",
    "(1 + 2)",
    "1 < 2",
    r#"true ? "a" : 1"#,
    "1 > 2 ? false : true",
    "true",
    "null",
    r#"["a"]"#,
    "{ a = 1 }",
    r#"[for x in ["a"] : x]"#,
];

const VALUES: &[&str] = &[
    "",
    "plain",
    "007",
    "1 + 1",
    "true",
    "null",
    r#""quoted""#,
    "two\nlines\r\n\ttab \\n \"q\" é 世界 e\u{301} 🦀 \u{7f}",
    "${a} $${b} %{ if c } %%{d} $ % $$${e}",
    r#"["a"]"#,
    "[\n  1, # one\n  2,\n] # two",
    r#"["a", true]"#,
    r#"{ a = "1", a = "2" }"#,
    r#"{"a": "$${x}", "b": [1, 2], "c": 3}"#,
    "[<<E\n)\nE\n]",
    "true)\nother = (1",
    "upper(\"a\")",
];

fn declarations() -> Vec<String> {
    let block = |body: String| format!("variable \"NAME\" {{\n{body}\n}}\n");
    let mut all = vec![block(String::new()), block("type = list(string)\ndefault = [\"d\"]".to_owned())];
    all.extend(TYPES.iter().map(|kind| block(format!("type = {kind}"))));
    all.extend(DEFAULTS.iter().map(|default| block(format!("default = {default}"))));
    all.extend(DEFAULTS.iter().map(|default| format!("variables {{\nNAME = {default}\n}}\n")));
    all
}

/// One jobspec with a variable, and a meta key that shows it, for each case.
fn together(cases: &[(String, &str)]) -> Source {
    let (mut blocks, mut meta, mut all) = (String::new(), String::new(), Source::default());
    for (index, (declaration, value)) in cases.iter().enumerate() {
        blocks += &declaration.replace("NAME", &format!("v{index}"));
        meta += &format!("v{index} = jsonencode(var.v{index})\n");
        all.vars.insert(format!("v{index}"), (*value).to_owned());
    }
    Source { text: format!("{blocks}job \"j\" {{\nmeta {{\n{meta}}}\n}}\n"), ..all }
}

#[test]
fn every_declaration_takes_every_value_as_the_cli_does() {
    let bench = Bench::new();
    let cases = declarations().into_iter().flat_map(|it| VALUES.iter().map(move |value| (it.clone(), *value)));
    let (taken, refused): (Vec<_>, Vec<_>) =
        cases.partition(|case| bench.parse(&together(std::slice::from_ref(case))).is_ok());
    assert!(taken.len() > 200 && refused.len() > 200, "{} taken, {} refused", taken.len(), refused.len());
    bench.agree(&together(&taken));
    let complaints = bench.cli(&together(&refused)).unwrap_err();
    for (index, case) in refused.iter().enumerate() {
        let named = [format!("<value for var.v{index} from"), format!("arg value for v{index} is")];
        assert!(named.iter().any(|name| complaints.contains(name)), "only the CLI takes {case:?}");
    }
}

#[test]
fn the_variables_that_a_request_adds_do_not_show_in_var() {
    let bench = Bench::new();
    bench.sandbox.write("a.txt", "A");
    let expression = r#"[var, keys(var), [for var in [1] : var], { var = var["a"] }, var == var, file("a.txt")]"#;
    let text = format!("variable \"a\" {{}}\n{}", showing(expression));
    bench.agree(&with_vars(with_files(&text), &[("a", "1")]));
}

#[test]
fn a_fault_in_a_value_names_the_variable_and_not_a_line_of_the_jobspec() {
    let bench = Bench::new();
    let rule = "validation {\ncondition = var.size < 9\nerror_message = \"Too big.\"\n}";
    let text = format!("variable \"a\" {{}}\nvariable \"size\" {{\ntype = number\n{rule}\n}}\n{}", showing("1"));
    let error = |size| bench.both_refuse(&with_vars(source(&text), &[("a", "x\ny"), ("size", size)]));
    let prefix = "invalid jobspec: in the value of `hcl2.vars.size`: ";
    assert!(error("many").starts_with(&format!("{prefix}Invalid value for variable; ")), "{}", error("many"));
    assert!(error("10").starts_with(prefix) && error("10").contains("Too big."), "{}", error("10"));
}
