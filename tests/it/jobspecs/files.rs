//! The eight file functions answer as they do in the CLI.

use std::os::unix::fs::symlink;

use pulumi_resource_nomad::job::jobspec::{Jobspec, Source};
use pulumi_resource_nomad::job::observe::parser::file_digests;
use serde_json::json;

use super::{Bench, showing, source, with_files, with_vars};
use crate::support::Agent;

fn bench() -> Bench {
    let bench = Bench::new();
    for (name, contents) in [
        ("a.txt", &b"A ${x} $${y} %{z} \"q\" \\ \r\n"[..]),
        ("b.txt", b"B"),
        ("empty", b""),
        ("binary", b"\xff\x00\x01"),
        ("bom", "\u{feff}e\u{301}\0".as_bytes()),
        ("pointer", b"second"),
        ("second", b"b.txt"),
        ("conf/.hidden.tpl", b"hidden"),
        ("conf/one.tpl", b"one"),
        ("conf/é.tpl", b"accent"),
        ("conf/two.yml", b"two"),
        ("conf/deep/er/three.tpl", b"three"),
        ("odd/a b \"$%{}.txt", b"odd"),
    ] {
        bench.sandbox.write(name, contents);
    }
    symlink("../b.txt", bench.folder().join("conf/link.txt")).unwrap();
    symlink("../odd", bench.folder().join("conf/linked")).unwrap();
    symlink("nowhere", bench.folder().join("broken")).unwrap();
    bench
}

const PRELUDE: &str = r#"
variable "dir" { default = "nowhere" }
variable "names" { default = ["a.txt", "b.txt"] }
locals {
  last   = "${local["middle"]}.txt"
  middle = trimspace(local.first)
  read   = file(file("second"))
  nested = { path = "b.txt" }
  doc    = <<E
b.txt
E
}
locals { first = " b " }
"#;

const EXPRESSIONS: &[&str] = &[
    r#"[file("a.txt"), file("./empty"), file("bom"), file("conf/../b.txt"), file("no/../b.txt"), file("/dev/null")]"#,
    r#"[filebase64("binary"), filebase64("empty"), file("conf/link.txt"), file("conf/e\u0301.tpl")]"#,
    r#"[fileexists("a.txt"), fileexists("no"), fileexists("broken"), can(fileexists("conf")), can(fileset(".", "br*"))]"#,
    r#"[try(file("no"), "d"), can(file("conf")), can(file("binary")), can(file("a.txt/x")), can(file("~x/y"))]"#,
    r#"[can(file()), can(file("b.txt", "x")), can(file(null)), can(file(["b.txt"])), can(fileset("."))]"#,
    r#"[true ? "t" : file("no"), fileexists("no") ? file("no") : "absent"]"#,
    r#"[for p in ["", "/", "a", "a/b/", "/a/../b", "../x.y"] : [basename(p), dirname(p), abspath(p)]]"#,
    r#"[pathexpand("~"), pathexpand("~/a/../b"), pathexpand("a/../b"), pathexpand(""), basename(12), basename(true)]"#,
    r#"[for p in ["*", "*.tpl", "?.tpl", "**", "**/*.tpl", "*/*", "deep/**/t*", "o**"] : fileset("conf", p)]"#,
    r#"[for p in ["*.{tpl,yml}", "[a-o]*", "[^o]*", "one.tpl", "no/*"] : fileset("conf", p)]"#,
    r#"[fileset(".", "conf/*.yml"), fileset("conf/", "../*.txt"), fileset("c*", "*.yml"), fileset("no", "*")]"#,
    r#"[fileset(abspath("conf"), "*.yml"), fileset("", "b.*"), fileset("odd", "*"), can(fileset(".", "["))]"#,
    r#"[file("${var.dir}/one.tpl"), file(var.names[1]), file(local.last), file(local.nested.path), local.read]"#,
    r#"[file(file(file("pointer"))), file(try(file("second"), "a.txt")), file(abspath("b.txt"))]"#,
    r#"[file(["b.txt"]...), file ( /* ) */ "b.txt", ), file(chomp(local.doc)), file(lookup(local, "last", ""))]"#,
    r#"{ for i, name in var.names : "${i}${file("b.txt")}" => file(name) if fileexists(name) }"#,
    r#"{ for name in ["b.txt", "no"] : "k" => file(name)... if fileexists(name) }"#,
    r#"[for d in ["conf", "odd"] : { for f in fileset(d, "*.t*") : f => file("${d}/${f}") }]"#,
    r#"[for local in true ? [{ last = "a.txt" }] : [] : file(local.last)]"#,
    r#""%{ for f in var.names ~} ${file(f)} %{ if fileexists(f) }${basename(f)}%{ endif }%{~ endfor }${file("b.txt")}""#,
    "<<-E\n  #!x file(\"no\") $${file(\"no\")}\n  ${file(\n\"b.txt\" # )\n)}\n  E\n",
    "file(chomp(<<E\nb.txt\nE\n))",
    r#"[{ file = "b.txt" }.file, { a = file("b.txt"), a = file(lower("A.TXT")) }, 1e400 > 0]"#,
];

#[test]
fn expressions_give_what_they_give_in_the_cli() {
    let bench = bench();
    // The CLIs of older releases take a slash between braces for a syntax error.
    let newer = (Agent::shared().release() >= (1, 11)).then_some(&r#"fileset("conf", "{deep/er,no}/*.tpl")"#);
    let entries: String =
        EXPRESSIONS.iter().chain(newer).enumerate().map(|(i, it)| format!("e{i} = jsonencode({it})\n")).collect();
    let text = format!("{PRELUDE}job \"j\" {{\nmeta {{\n{entries}}}\n}}");
    let job = bench.agree(&with_vars(with_files(&text), &[("dir", "conf")]));
    assert_eq!(job["Meta"]["e13"], r#"["B","B","B"]"#);
}

#[test]
fn calls_in_dynamic_blocks_see_their_iterators() {
    let job = bench().agree(&with_files(
        r#"job "j" {
          dynamic "group" {
            for_each = { conf = "*.tpl", odd = "*.txt" }
            labels   = [basename("x/${group.key}")]
            content {
              task "t" {
                dynamic "template" {
                  for_each = fileset(group.key, group.value)
                  iterator = it
                  content {
                    data        = try(file("${group.key}/${it.value}"), "lost")
                    destination = "local/${basename(it.key)}"
                  }
                }
              }
            }
          }
        }"#,
    ));
    assert_eq!(job["TaskGroups"][1]["Tasks"][0]["Templates"][0]["EmbeddedTmpl"], "odd");
}

#[test]
fn calls_work_in_the_json_syntax() {
    let template = json!({
        "for_each": ["${local.name}", "a.txt"],
        "iterator": "it",
        "content": { "data": "\"\\\n${try(file(it.value), \"lost\")}", "destination": "${basename(it.value)}" },
    });
    let text = json!({
        "//": "a comment",
        "variable": {
            "dir": { "type": "string", "description": "${file(\"no\")" },
            "list": { "type": "list(string)", "default": ["${not a template"] },
            "plain": { "default": "${file(\"no\")}" },
        },
        "locals": [{ "name": "${var.dir}/${lower(\"ONE\")}.tpl" }],
        "job": { "j": {
            "meta": { "a": "${file(\"b.txt\")} $${file(\"no\")}", "b": "${jsonencode(var)}" },
            "group": { "g": { "task": { "t": { "dynamic": { "template": template } } } } },
        }},
    });
    let source = with_files(&format!("{text:#}"));
    let job = bench().agree(&with_vars(source, &[("dir", "conf"), ("list", "[\"x\"]")]));
    assert_eq!(job["TaskGroups"][0]["Tasks"][0]["Templates"][0]["EmbeddedTmpl"], "\"\\\none");
}

#[test]
fn a_large_file_of_template_text_arrives_whole() {
    let bench = Bench::new();
    let contents = "{{ env \"A\" }} ${b} 100% $c\n".repeat(10_000);
    bench.sandbox.write("large", &contents);
    let job = bench.parse(&with_files("job \"j\" {\nmeta {\nv = file(\"large\")\n}\n}")).unwrap().job;
    assert!(job.0["Meta"]["v"] == contents);
}

#[test]
fn errors_name_the_file_and_keep_the_line() {
    let bench = bench();
    for (expression, cause) in [
        (r#"file("no.txt")"#, r#"file("no.txt") failed: there is no such file"#),
        (r#"[for f in ["b.txt", "conf"] : file(f)]"#, r#"file("conf") failed: it is a folder"#),
        (r#"file(lower("BINARY"))"#, r#"file("binary") failed: it is not UTF-8 text; `filebase64` reads any file"#),
        (r#"fileset(".", "[")"#, r#"fileset(".", "[") failed: the pattern is malformed"#),
        (r#"[file(lower("B.TXT")), nope(1)]"#, "Call to unknown function; There is no function named \"nope\"."),
        (r#"file(lower("B.TXT") +)"#, "Invalid expression; "),
    ] {
        let error = bench.both_refuse(&with_files(&showing(expression)));
        assert!(error.starts_with(&format!("invalid jobspec, line 3: {cause}")), "{error}");
        assert!(error.contains(&format!("3 |     v = jsonencode({expression})\n")), "{error}");
        assert!(!error.contains("__pulumi") && error.matches("invalid jobspec").count() == 1, "{error}");
    }
}

#[test]
fn without_allow_fs_no_file_is_read_and_the_error_names_the_input() {
    let bench = bench();
    for call in [r#"file("b.txt")"#, r#"basename("b.txt")"#] {
        let error = bench.error(&source(&showing(call)));
        assert!(error.starts_with("invalid jobspec, line 3: a file function is called, but `hcl2.allowFs`"), "{error}");
    }
    let parsed = bench.parse(&source(&showing(r#"try(file("b.txt"), "unread")"#))).unwrap();
    assert_eq!((&parsed.job.0["Meta"]["v"], parsed.files.len()), (&json!("\"unread\""), 0));
}

#[test]
fn a_path_that_never_settles_is_an_error() {
    let error = Bench::new().error(&with_files(&showing("fileexists(uuidv4())")));
    assert!(error.contains("still change after the limit of 16 rounds"), "{error}");
}

#[test]
fn the_digests_of_computed_paths_hold_until_one_of_them_changes() {
    let bench = bench();
    let expression = r#"[[for f in fileset("conf", "*.yml") : file("conf/${f}")], file(try(file("second"), "a.txt"))]"#;
    let source: Source = with_files(&showing(expression));
    let jobspec = Jobspec::read(&source).unwrap();
    let local = |last| file_digests(&jobspec, bench.folder(), last).unwrap();
    let last = bench.parse(&source).unwrap().files;
    let read = [r#"file("b.txt")"#, r#"file("conf/two.yml")"#, r#"file("second")"#, r#"fileset("conf", "*.yml")"#];
    assert_eq!(last.keys().collect::<Vec<_>>(), read);

    assert_eq!(local(None), None);
    bench.sandbox.write("conf/one.tpl", "not read");
    assert_eq!(local(Some(&last)).as_ref(), Some(&last));
    bench.sandbox.write("conf/new.yml", "new");
    assert_eq!(local(Some(&last)), None);
}
