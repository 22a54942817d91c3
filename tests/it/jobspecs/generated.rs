//! Seeded, generated jobspecs, with Nomad as the judge.

use fastrand::Rng;
use pulumi_resource_nomad::job::jobspec::{Jobspec, Source};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::{Bench, source, with_files};
use crate::support::Agent;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

#[test]
fn any_string_arrives_as_it_was_given() {
    const PIECES: &[&str] = &[
        "$", "%", "{", "}", "~", "\"", "\\", "n", "u0024", "\n", "\r", "\t", "\0", "\u{85}", "\u{2028}", "\u{feff}",
        "\u{fffd}", "e", "\u{301}", "🦀", "\u{200d}", "\u{600}", "#", "/*", "<<E", " ",
    ];
    let mut rng = Rng::with_seed(1);
    let values: Vec<String> =
        (0..600).map(|_| (0..rng.usize(..10)).map(|_| pick(&mut rng, PIECES)).collect()).collect();
    let names = || (0..values.len()).map(|index| format!("v{index}"));
    let declared: String = names().map(|name| format!("variable \"{name}\" {{}}\n")).collect();
    let text = format!("{declared}job \"j\" {{ meta = var }}");
    let parsed = Bench::new().parse(&Source { vars: names().zip(values.clone()).collect(), ..source(&text) }).unwrap();
    for (name, value) in names().zip(&values) {
        assert_eq!(parsed.job.0["Meta"][name], value.nfc().collect::<String>(), "{value:?}");
    }
}

/// An expression for a string. The files `f0` to `f3` each hold the name of the next, and `f4` is missing.
fn expression(rng: &mut Rng, depth: usize, names: &[String]) -> String {
    if depth == 0 {
        return rng.choice(names).filter(|_| rng.bool()).cloned().unwrap_or_else(|| format!("\"f{}\"", rng.u8(..5)));
    }
    let element = format!("x{}", rng.u8(..2));
    let inner: Vec<String> = names.iter().cloned().chain([element.clone()]).collect();
    let (a, b) = (expression(rng, depth - 1, names), expression(rng, depth / 2, names));
    let looped = expression(rng, depth - 1, &inner);
    match rng.u8(..11) {
        0..=2 => format!("try(file({a}), {b})"),
        3 => format!("(fileexists({a}) ? file({a}) : {b})"),
        4 => format!("basename(\n\"d/${{{a}}}\", # file(\"f0\")\n)"),
        5 => format!("[for {element} in [{a}, {b}] : {looped}][1]"),
        6 => format!("try([for i, {element} in [{a}, {b}] : file({looped}) if fileexists({looped})][0], \"f0\")"),
        7 => format!("\"%{{ for {element} in [{a}] }}${{{looped}}}%{{ endfor }}\""),
        8 => format!("chomp(<<E{depth}\n${{{a}}}\nE{depth}\n)"),
        9 => format!("values({{for {element} in fileset(\".\", \"{{f0,${{{a}}}}}\") : {element} => {looped}}})[0]"),
        _ => format!("{{ file = {a} }}.file"),
    }
}

#[test]
fn rewritten_calls_give_what_the_calls_give() {
    let bench = Bench::new();
    for index in 0..4 {
        bench.sandbox.write(format!("f{index}"), format!("f{}", index + 1));
    }
    let mut rng = Rng::with_seed(2);
    let mut cases = Vec::new();
    for index in 0..80 {
        let local = format!("locals {{ l{index} = {} }}\n", expression(&mut rng, 2, &[]));
        cases.push((local, format!("e{index} = {}\n", expression(&mut rng, 3, &[format!("local.l{index}")]))));
    }
    let job = |locals: &str, entries: &str| with_files(&format!("{locals}job \"j\" {{\nmeta {{\n{entries}}}\n}}"));
    let (locals, entries): (String, String) = cases.iter().cloned().unzip();
    let theirs = bench.cli(&job(&locals, &entries)).unwrap();
    // One job would share its tables between all the expressions, and so hide a path that the probe missed.
    for (index, (local, entry)) in cases.iter().enumerate() {
        let ours = bench.parse(&job(local, entry)).unwrap_or_else(|error| panic!("{error}\n{local}{entry}"));
        assert_eq!(ours.job.0["Meta"][format!("e{index}")], theirs["Meta"][format!("e{index}")], "{local}{entry}");
    }
}

const SAMPLE: &str = r#"/* a */ variable "a" { default = "x" } // b
job "j" {
  meta {
    a = "$${a} %%{b} \" ${ var.a }%{ if true ~} c %{~ endif }"
    b = <<-E
      $ % "${ "}" }
      E
    c = jsonencode([1.5e+3, { for k in ["a"] : k => k }, {
      d = (1 +
        2)
    }])
  }
  group g {}
}
"#;

/// A syntax error that is found here is final, so it must be one to Nomad too. `JOBSPEC_CASES` makes a longer run.
#[test]
fn what_is_refused_without_asking_nomad_is_refused_by_nomad() {
    const PIECES: &[&str] = &[
        "", "", "\n", " ", "{", "}", "(", ")", "[", "]", "\"", "\\", "$", "%", "${", "%{", "~", "#", "//", "/*", "*/",
        "<<E\n", "\nE\n", "E", "=", ".", ",", "\u{a0}", "é", "$\n", "{}", "\nx {}", "for ",
    ];
    let cases = std::env::var("JOBSPEC_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let (mut rng, mut refused) = (Rng::with_seed(3), 0);
    for _ in 0..cases {
        let mut text = SAMPLE.to_owned();
        for _ in 0..rng.usize(1..3) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..3));
            text.replace_range(start..end, pick(&mut rng, PIECES));
        }
        let Err(error) = Jobspec::read(&source(&text)) else { continue };
        let reply = Agent::shared().request("POST", "/v1/jobs/parse", Some(&json!({ "JobHCL": text })));
        assert_eq!(reply.status, 400, "{error}\nfor:\n{text}");
        refused += 1;
    }
    assert!(refused > cases / 5, "only {refused} were refused");
    Bench::new().agree(&source(SAMPLE));
}
