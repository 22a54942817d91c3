//! JSON in its forms, files as people save them, and errors.

use pulumi_resource_nomad::job::jobspec::{Form, Source};
use serde_json::json;

use super::{Bench, source, with_vars};

const HCL: &str = r#"# Приклад 例
variable "größe" { default = 1 }
job "wéb" {
  group "g" {
    count = var.größe
    task "t" {
      driver = "raw_exec"
      template {
        destination = "local/a"
        data        = <<EOT
one 世界
${NOMAD_TASK_DIR}
EOT
      }
    }
  }
}
"#;

/// Each of these must give the job of the text itself.
fn as_people_save_it(text: &str) -> [String; 7] {
    [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace("  ", "\t"),
        text.trim_end().to_owned(),
        format!("\n \n\t{text}\n\n"),
        format!("\u{feff}\r\n{}", text.replace('\n', "\r\n").replace("  ", "\t").trim_end()),
    ]
}

#[test]
fn a_file_gives_the_same_job_however_it_was_saved() {
    let bench = Bench::new();
    let vars = [("größe", "2")];
    let api = bench.agree(&with_vars(source(HCL), &vars));
    let template = json!({ "destination": "local/a", "data": "one 世界\n$${NOMAD_TASK_DIR}\n" });
    let task = json!({ "t": { "driver": "raw_exec", "template": template } });
    let hcl_json = json!({
        "variable": { "größe": { "default": 1 } },
        "job": { "wéb": { "group": { "g": { "count": "${var.größe}", "task": task } } } },
    });
    for (text, form) in [
        (HCL.to_owned(), Form::Hcl),
        (format!("{hcl_json:#}\n"), Form::HclJson),
        (format!("{api:#}\n"), Form::ApiJson),
        (format!("{:#}\n", json!({ "Job": api })), Form::ApiJson),
    ] {
        let clean = bench.parse(&with_vars(source(&text), &vars)).unwrap();
        assert_eq!((clean.form(), &clean.job.0["TaskGroups"][0]["Count"]), (form, &json!(2)));
        for saved in as_people_save_it(&text) {
            for json in [false, form != Form::Hcl] {
                let parsed = bench.parse(&Source { json, ..with_vars(source(&saved), &vars) });
                assert_eq!(parsed.unwrap_or_else(|error| panic!("{error}\n{saved:?}")).job, clean.job, "{saved:?}");
            }
        }
    }
}

#[test]
fn api_json_in_any_case_is_the_job_that_the_cli_reads() {
    let bench = Bench::new();
    let task = json!({ "CONFIG": { "name": { "id": 1 } }, "templates": [{ "uid": 5 }], "env": { "id": "x" } });
    let group = json!({ "name": "g", "tasks": [task], "volumes": { "name": { "readonly": true } } });
    let text = json!({ "job": { "id": "j", "taskGroups": [group], "periodic": { "timezone": "UTC" } } }).to_string();
    let (ours, theirs) = (bench.ours(&source(&text)).unwrap(), bench.cli(&source(&text)).unwrap());
    for field in [
        "/ID",
        "/Periodic/TimeZone",
        "/TaskGroups/0/Volumes/name/ReadOnly",
        "/TaskGroups/0/Tasks/0/Config/name/id",
        "/TaskGroups/0/Tasks/0/Env/id",
        "/TaskGroups/0/Tasks/0/Templates/0/Uid",
    ] {
        assert_eq!(ours.pointer(field), Some(theirs.pointer(field).unwrap()), "{field}");
    }
}

#[test]
fn an_error_from_nomad_shows_the_line_and_no_more_of_the_text() {
    let bench = Bench::new();
    let text = HCL.replace("driver =", "drivr =");
    let error = bench.both_refuse(&source(&text));
    let want = "invalid jobspec, line 7: Unsupported argument; An argument named \"drivr\" is not expected here. \
                Did you mean \"driver\"?\n  7 |       drivr = \"raw_exec\"\n    |       ^\n\nhint: correct the jobspec";
    assert!(error.starts_with(want), "{error}");

    let padding = "x".repeat(500);
    let one_line = json!({ "job": { "j": { "name": padding, "oops": 1, "region": padding } } }).to_string();
    let error = bench.both_refuse(&source(&one_line));
    assert!(error.contains(r#"x","oops":1,"#) && error.len() < 500, "{error}");
}

#[test]
fn no_error_quotes_a_secret_source() {
    let bench = Bench::new();
    let canary = "hunter2-canary";
    let rule = "validation {\ncondition = var.a == \"\"\nerror_message = \"Not hunter2-canary.\"\n}";
    for (declaration, body) in [
        ("", "hunter2-canary = 1"),
        ("", "hunter2-canary {}"),
        ("", "name = hunter2-canary(1)"),
        ("", "name = \"hunter2-canary"),
        ("", "name = {}.hunter2-canary"),
        ("", "priority = var.a"),
        ("", "update {\nstagger = var.a\n}"),
        ("", "name = parseint(var.a, 10)"),
        ("", "name = regex_replace(\"\", \"(\\ninput.hcl:1,1-2: ${var.a}; x\", \"\")"),
        ("", "name = file(var.a)"),
        ("", "name = fileset(\"[\", upper(var.a))"),
        ("type = number", ""),
        ("type = list(string)", ""),
        (rule, ""),
    ] {
        let text = format!("variable \"a\" {{\n{declaration}\n}}\njob \"j\" {{\n{body}\n}}\n");
        let source = Source { secret: true, allow_fs: true, ..with_vars(source(&text), &[("a", canary)]) };
        let error = bench.parse(&source).unwrap_err();
        let shown = format!("{error}\n{error:?}\n{source:?}").to_lowercase();
        assert!(!shown.contains("hunter2"), "{shown}");
        assert!(shown.contains(", line ") || shown.contains("`hcl2.vars.a`"), "{shown}");
    }
}
