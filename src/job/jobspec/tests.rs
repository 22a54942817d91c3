use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::syntax::scan;
use super::*;
use crate::job::model::strings;

fn source(text: &str, vars: &[(&str, &str)]) -> Source {
    let vars = vars.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
    Source { text: text.to_owned(), vars, allow_fs: true, ..Source::default() }
}

fn read(text: &str) -> Jobspec {
    Jobspec::read(&source(text, &[])).unwrap()
}

fn refusal(text: &str, vars: &[(&str, &str)]) -> String {
    Jobspec::read(&source(text, vars)).unwrap_err().to_string()
}

fn with_name(expression: &str) -> String {
    format!("job \"j\" {{\n  name = {expression}\n}}\n")
}

#[test]
fn the_form_is_told_from_the_text() {
    for (text, form) in [
        ("job \"j\" {}", Form::Hcl),
        (r#"{"job": {"j": {}}}"#, Form::HclJson),
        (r#"{"job": {"id": {"id": "j"}}}"#, Form::HclJson),
        (r#"{"job": [{"j": [{}]}], "locals": {}}"#, Form::HclJson),
        (r#"{"ID": "j"}"#, Form::ApiJson),
        (r#"{"Job": {"ID": "j"}, "EnforceIndex": true}"#, Form::ApiJson),
        (r#"{"job": {"id": "j"}}"#, Form::ApiJson),
    ] {
        assert_eq!((read(text).form(), read(text).id()), (form, Some("j")), "{text}");
    }
}

#[test]
fn var_as_a_whole_hides_the_added_variables_and_mends_no_mistake() {
    for (expression, is_edited) in [
        ("keys(var)", true),
        ("[for k, v in var : k]", true),
        ("[for k in [1] : k if var != null]", true),
        ("keys var", false),
        ("(file\nvar)", false),
    ] {
        let jobspec = read(&with_name(&format!("[file(\"a\"), {expression}]")));
        let Content::Hcl(prepared) = jobspec.content() else { panic!() };
        assert_eq!(!prepared.request(&Answers::new()).text.contains(expression), is_edited, "{expression}");
    }
}

#[test]
fn api_json_keeps_the_fields_of_a_later_nomad() {
    let jobspec = read(r#"{"Job": {"id": "j", "namespace": "shop", "newField": {"x": 1}}}"#);
    let Content::Document(job) = jobspec.content() else { panic!() };
    assert_eq!(json!(**job), json!({ "ID": "j", "Namespace": "shop", "newField": { "x": 1 } }));
}

#[test]
fn the_namespace_is_known_only_where_that_is_sure() {
    let prelude = "variable \"a\" {}\nvariable \"n\" { default = 1 }\nvariables { d = \"dev\" }\n\
                   locals {\n  l = \"${var.d}-\\u0041$${x}\"\n  round = local.round\n}\n";
    for (body, namespace) in [
        ("", Some("default")),
        ("namespace = \"\"", Some("default")),
        ("namespace = \"shop\"", Some("shop")),
        ("namespace = (var.a)", Some("given")),
        ("namespace = \"${ var.a }.${local.l}\"", Some("given.dev-A${x}")),
        ("namespace = var.n", None),
        ("namespace = lower(var.a)", None),
        ("namespace = \"a ${~ var.a}\"", None),
        ("namespace = local.round", None),
    ] {
        let source = source(&format!("{prelude}job \"j\" {{ {body} }}"), &[("a", "given"), ("n", "007")]);
        assert_eq!(Jobspec::read(&source).unwrap().namespace(), namespace, "{body}");
    }
    assert_eq!(read("job \"label\" { id = \"own\" }").id(), Some("own"));
    assert_eq!(read("job \"label\" { id = upper(\"own\") }").id(), None);
}

#[test]
fn only_real_calls_count() {
    for (expression, volatile, calls_files) in [
        ("uuidv4()", true, false),
        ("\"${bcrypt(file(\"a\"))}\"", true, true),
        ("<<E\n%{ if fileexists(\"a\") }%{ endif }\nE", false, true),
        ("\"uuidv4() $${file(1)}\" # file(\"a\")", false, false),
        ("my-file(a.file, uuidv5(1), { file = 1 })", false, false),
    ] {
        let jobspec = read(&with_name(expression));
        assert_eq!((jobspec.is_volatile(), jobspec.calls_files()), (volatile, calls_files), "{expression}");
    }
    assert!(read(r#"{"job": {"j": {"name": "\u0024{uuidv4()}"}}}"#).is_volatile());
}

#[test]
fn the_submission_is_the_text_as_given_unless_that_is_secret() {
    let submission = |source: &Source| json!(Jobspec::read(source).unwrap().submission(Job::default));
    let text = "variable \"a\" {}\nvariable \"b\" { type = list(string) }\njob \"j\" { name = var.a }";
    let plain = source(text, &[("a", "x"), ("b", "[\"y\"]")]);
    let sent = json!({ "Source": text, "Format": "hcl2", "VariableFlags": { "a": "x" }, "Variables": "b = [\"y\"]\n" });
    assert_eq!(submission(&plain), sent);
    assert_eq!(submitted_vars(&serde_json::from_value(sent).unwrap()).as_ref(), Some(&plain.vars));
    assert_eq!(submission(&Source { secret: true, ..plain }), json!(null));
    let sent = json!({ "Source": "{\"ID\": \"j\"}", "Format": "json", "VariableFlags": {}, "Variables": "" });
    assert_eq!(submission(&source("\u{feff}{\"ID\": \"j\"}", &[])), sent);
}

#[test]
fn a_json_job_has_whole_numbers_and_names_the_fields_that_nomad_lacks() {
    let task = r#"{"resources": {"Memory": 64, "cpu": 1e2}, "kill_timeout": 0, "Future": 0, "Config": {"any": 0.5}}"#;
    let group = format!(r#"{{"Count": 3.0, "Volumes": {{"v": {{"Zone": "a"}}}}, "Tasks": [{task}]}}"#);
    let jobspec = read(&format!(r#"{{"ID": "j", "Meta": {{"any": "x"}}, "TaskGroups": [{group}]}}"#));
    let found = Vec::from_iter(jobspec.stray_fields().iter().map(|it| format!("{} {:?}", it.path, it.nearest)));
    assert_eq!(
        found,
        [
            r#"TaskGroups[0].Tasks[0].Resources.Memory Some("MemoryMB")"#,
            r#"TaskGroups[0].Tasks[0].kill_timeout Some("KillTimeout")"#,
            "TaskGroups[0].Volumes.v.Zone None",
        ]
    );
    let Content::Document(job) = jobspec.content() else { panic!("it is API JSON") };
    let group = &job.0["TaskGroups"][0];
    let task = &group["Tasks"][0];
    assert_eq!(json!([group["Count"], task["Resources"]["CPU"], task["Config"]["any"]]).to_string(), "[3,100,0.5]");
}

#[test]
fn the_namespace_input_fills_in_and_never_overrides() {
    for (text, fits) in [
        ("job \"j\" {}", true),
        ("job \"j\" { namespace = \"shop\" }", true),
        ("job \"j\" { namespace = \"default\" }", false),
        (r#"{"job": {"j": {"namespace": "other"}}}"#, false),
        (r#"{"ID": "j", "Namespace": null}"#, true),
        (r#"{"ID": "j", "namespace": "other"}"#, false),
    ] {
        match Jobspec::read(&Source { namespace: Some("shop".into()), ..source(text, &[]) }) {
            Ok(jobspec) => assert!(fits && jobspec.namespace() == Some("shop"), "{text}"),
            Err(error) => {
                assert!(!fits && error.message.contains("the input `namespace` is `shop`"), "{text}: {error}")
            }
        }
    }
}

#[test]
fn a_fault_in_a_variable_file_names_the_file() {
    for (text, want) in [
        ("a = 1\na = 2", r#"invalid variable file "v.hcl", line 2: the file sets this variable twice"#),
        ("variable \"a\" {}", r#"invalid variable file "v.hcl", line 1: a variable file holds only"#),
        ("a =", r#"invalid variable file "v.hcl", line 1: expected an expression"#),
        ("{\"a\": }", r#"invalid variable file "v.hcl", line 1: not valid JSON"#),
        ("a\0 \0=\0 \0", r#"invalid variable file "v.hcl": the text looks like a UTF-16 file"#),
        ("aa = 1", r#"invalid jobspec: the variable file "v.hcl" sets `aa`, which the jobspec does not declare"#),
    ] {
        let var_files = vec![VarFile { path: "v.hcl".into(), text: text.into() }];
        let error = Jobspec::read(&Source { var_files, ..source("variable \"a\" {}\njob \"j\" {}", &[]) }).unwrap_err();
        assert!(error.message.starts_with(want), "{error}");
    }
}

#[test]
fn faults_are_named_with_their_line() {
    for (text, start) in [
        (" \n", "invalid jobspec: the text is empty"),
        ("job \"j\" {\n  group \"g\" {\n}", "invalid jobspec, line 1: this bracket is never closed\n  1 | job"),
        ("job \"j\" {}\n}", "invalid jobspec, line 2: this bracket closes nothing"),
        ("job \"j\" {\n  a = [1\n}", "invalid jobspec, line 2: this bracket is not closed"),
        ("job \"j\" {\n  a = \"b\n}", "invalid jobspec, line 2: this string is not closed"),
        ("job \"j\" {\n  a = <<E\n}", "invalid jobspec, line 2: this heredoc has no line"),
        ("job \"j\" {\n\u{a0} a = 1\n}", "invalid jobspec, line 2: this is not a plain space"),
        ("job \"j\" {\n  \"a\" = 1\n}", "invalid jobspec, line 2: a name in a block can't be quoted"),
        ("job \"j\" {\n  a.b = 1\n}", "invalid jobspec, line 2: a name in a block can't be quoted"),
        ("job \"j\" {\n  a = 1 }", "invalid jobspec, line 2: the `}` of a block"),
        ("job \"j\" {\n  a = <<E \nE\n}", "invalid jobspec, line 2: a heredoc opens with `<<NAME` at the very end"),
        ("\u{fffd}\u{fffd}j\0o\0b\0 \0", "invalid jobspec: the text looks like a UTF-16 file"),
        ("./web.nomad", "invalid jobspec, line 1: expected `name = value` or a block"),
        ("\nvariable \"a\" {}", "invalid jobspec, line 2: variable `a` has no value"),
        ("locals { a = [for var in [] : file(var)] }", "invalid jobspec, line 1: a file function is called in a loop"),
        ("{\n  \"ID\": \"j\",\n}", "invalid jobspec, line 3: not valid JSON: "),
        ("{\"job\": {\"j\": {\n\"name\": \"${(}\"}}}", "invalid jobspec, line 2: this bracket is not closed"),
        ("{}", "invalid jobspec: the JSON holds no job"),
        ("[{\"ID\": \"j\"}]", "invalid jobspec: the JSON holds no job"),
    ] {
        assert!(refusal(text, &[]).starts_with(start), "{}", refusal(text, &[]));
    }
    let error = Jobspec::read(&Source { json: true, ..source("job \"j\" {}", &[]) }).unwrap_err();
    assert_eq!(error.hint, "unset `json` if the jobspec is HCL");
}

#[test]
fn an_undeclared_variable_is_an_error_that_suggests_the_nearest() {
    let given = source("variables { count = 1 }\nvariable \"image_tag\" {}", &[("imageTag", "1")]);
    let error = Jobspec::read(&given).unwrap_err();
    assert_eq!(error.message, "invalid jobspec: `hcl2.vars` sets `imageTag`, which the jobspec does not declare");
    assert_eq!(error.hint, "did you mean `image_tag`?");
    let error = Jobspec::read(&Source { secret: true, ..given }).unwrap_err();
    assert_eq!(error.hint, "did you mean the variable declared on line 2?");
}

/// Expressions that make Nomad recurse `n` times.
fn deep(n: usize) -> Vec<String> {
    let nest = |open: &str, close: &str| format!("{}1{}", open.repeat(n), close.repeat(n));
    let mut all: Vec<String> = [("(", ")"), ("[", "]"), ("{a=", "}"), ("f(", ")"), ("\"${", "}\""), ("(", "")]
        .into_iter()
        .chain([("!", ""), ("- ", ""), ("a?b:", ""), ("", "+1"), ("", "[a]"), ("", "[*]"), ("", " .*")])
        .map(|(open, close)| nest(open, close))
        .collect();
    all.push(format!("\"{}\"", nest("%{if a}", "%{endif}")));
    all.push(format!("\"{}{}\"", "%{endif}".repeat(n), nest("%{for a in b}", "")));
    all.push(format!("{{for a in b : a => {}}}", nest("!\n", "")));
    all.push(format!("<<E\n${{{}}}\nE\n", nest("<<E\n${", "}\nE\n")));
    all
}

#[test]
fn deep_text_is_refused_wherever_it_stands() {
    for expression in deep(2_000) {
        let template = format!("${{{expression}}}");
        let escaped = json!({ "job": { "j": { "name": template } } }).to_string().replace('$', "\\u0024");
        for error in [
            refusal(&with_name(&expression), &[]),
            refusal(&format!("locals {{ a = {{ k = 1e400, k = 2 }} }}\n{}", with_name(&expression)), &[]),
            refusal("variable \"a\" { type = bool }", &[("a", &expression)]),
            refusal(&escaped, &[]),
            refusal(&json!({ "job": { "j": { "meta": { template.as_str(): "" } } } }).to_string(), &[]),
            refusal(&json!({ "variable": { "a": { "type": expression } } }).to_string(), &[]),
            refusal(&json!({ "variable": { "a": { "validation": { "condition": template } } } }).to_string(), &[]),
        ] {
            assert!(error.contains("the limit of") && error.len() < 600, "{expression:.20}: {error}");
        }
    }
    let arrays = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for text in [format!("{{\"ID\": \"j\", \"x\": {arrays}}}"), format!("{{\"job\": {arrays}}}"), "a {\n".repeat(99)] {
        assert!(refusal(&text, &[]).contains("deeper than the limit of 64 levels"));
    }
    // The brackets of this text are one deep, but Nomad's recovery from each error would skip a `}`.
    assert!(refusal(&"a {\n b = 1 }\n".repeat(1000), &[]).contains("needs its own line"));
    assert!(verbatim::check(&"a {\n b = 1 }\n".repeat(1000), "", false).is_err());
}

#[test]
fn a_comment_in_json_is_named() {
    let job = "{\n\"ID\": \"web\"\n}\n";
    for (text, line) in [
        (format!("// The shop\n{job}"), 1),
        (format!("\u{feff}\r\n  # The shop\r\n// again\r\n{job}"), 2),
        (format!("/* The\nshop */ {job}"), 1),
        (job.replace("\"\n", "\" // ours\n"), 2),
        (format!("{job}// The end"), 4),
    ] {
        let want = format!("line {line}: this is a comment, and JSON has none");
        let var_files = vec![VarFile { path: "a.json".into(), text: text.clone() }];
        for error in [
            Jobspec::read(&source(&text, &[])).unwrap_err(),
            Jobspec::read(&Source { json: true, ..source(&text, &[]) }).unwrap_err(),
            Jobspec::read(&Source { var_files, ..source("job \"web\" {}", &[]) }).unwrap_err(),
            verbatim::check(&text, "", false).unwrap_err(),
        ] {
            assert!(error.message.contains(&want), "{error}");
        }
    }
    read("// {\n/* [ */ job \"web\" {}");
}

#[test]
fn wide_text_is_not_deep() {
    let entries: String = (0..5000).map(|index| format!("k{index} = var.a[0] + 1\n")).collect();
    read(&with_name(&format!("[{{\n{entries}}}, {}]", "-1, ".repeat(5000))));
    read(&with_name(&format!("\"{}\"", "%{if a}${b.c}%{endif}".repeat(5000))));
}

#[test]
fn large_text_and_values_are_refused() {
    let large = "x".repeat(limits::TEXT_BYTES + 1);
    assert!(refusal(&large, &[]).contains("the text is larger than the limit of 4 MiB"));
    assert!(refusal("variable \"a\" {}", &[("a", &large)]).contains("variables are larger than the limit of 4 MiB"));
    let calls = format!("[for a in [{}] : [{}]]", "1,".repeat(5000), "file(a),".repeat(5000));
    assert!(refusal(&with_name(&calls), &[]).contains("the expressions that compute paths pass the limit"));
}

#[test]
fn a_long_chain_of_locals_takes_no_stack() {
    let chain: String = (0..20_000).map(|index| format!("l{index} = local.l{}\n", index + 1)).collect();
    let jobspec = read(&format!("locals {{\n{chain}}}\n{}", with_name("file(local.l0)")));
    let probe = jobspec.prepared().unwrap().probe(&Answers::new());
    assert!(probe.text.starts_with("locals {\nl19999 = "));
}

fn tricky_text() -> impl Strategy<Value = String> {
    prop_oneof![r#"[$%{}~"\\nu0-9\r\n\t\x00é ]{0,12}"#, any::<String>()]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_quoted_string_is_one_plain_literal_with_the_same_value(text in tricky_text()) {
        let quoted = strings::quote(&text);
        let tokens = scan::expression(&quoted).unwrap();
        prop_assert!(tokens.len() == 1 && tokens[0].children.is_empty() && !quoted.contains('\n'));
        prop_assert_eq!(strings::unescape(text::slice(&quoted, &tokens[0].inside())), Some(text));
    }

    #[test]
    fn a_query_is_read_back_from_its_print(path in tricky_text(), pattern in proptest::option::of(tricky_text())) {
        let function = if pattern.is_some() { Function::FileSet } else { Function::File };
        let query = Query { function, path, pattern };
        prop_assert_eq!(Query::parse(&query.to_string()), Some(query));
    }

    #[test]
    fn rewriting_leaves_no_call_and_moves_no_line(expression in expression()) {
        let text = with_name(&expression);
        let jobspec = read(&text);
        let prepared = jobspec.prepared().unwrap();
        let request = prepared.request(&Answers::new());
        let (rewritten, _declarations) = request.text.split_once("\nvariable \"").unwrap_or((&request.text, ""));
        prop_assert!(!read(rewritten).calls_files());
        let undone = rewritten.replace("var.__pulumi_", "").replace("[format(\"%s\", ", "(").replace(")]", ")");
        prop_assert_eq!(undone, text);
        if prepared.computes_paths() {
            prop_assert!(hcl_edit::parser::parse_body(&prepared.probe(&Answers::new()).text).is_ok());
        }
    }
}

fn expression() -> impl Strategy<Value = String> {
    const FORMS: &[&str] = &[
        "file(@)",
        "dirname (\n@, # )\n)",
        "\"file(a) $${file(a)} ${@}\"",
        "\"%{ for a in @ }${@}%{ endfor }\"",
        "[for a, b in @ : @ if @ ]",
        "(true ? @ : @)",
        "upper(<<-E\n  é${@}\n  E\n)",
    ];
    Just("\"é\"".to_owned()).prop_recursive(4, 16, 2, |inner| {
        (proptest::sample::select(FORMS), inner).prop_map(|(form, inner)| form.replace('@', &inner))
    })
}
