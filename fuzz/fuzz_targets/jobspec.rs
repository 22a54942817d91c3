//! The input is a jobspec, then optionally a NUL and the value of the variable `a`.

#![no_main]

use pulumi_resource_nomad::job::jobspec::{Answer, Answers, Content, Glob, Jobspec, Query, Source, Step};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, value) = input.split_once('\0').map_or((input, None), |(text, value)| (text, Some(value)));
    let vars = value.map(|value| ("a".to_owned(), value.to_owned())).into_iter().collect();
    let source = Source { text: text.to_owned(), vars, allow_fs: true, ..Source::default() };
    let Ok(jobspec) = Jobspec::read(&source) else { return };
    let Content::Hcl(prepared) = jobspec.content() else { return };

    let mut answers = Answers::new();
    for need in prepared.known_needs() {
        assert_eq!(Query::parse(&need.query.to_string()).as_ref(), Some(&need.query));
        need.query.pattern.iter().for_each(|pattern| match_names(pattern, &need.query.path));
        answers.insert(need.query.clone(), Answer::Text(need.query.path.clone()));
    }
    let request = prepared.request(&answers);
    prepared.explain(&request, value.unwrap_or(text), prepared.known_needs(), &answers);

    // The variables hold one assignment for each value and table, whatever is in them.
    if let Err(error) = reread(format!("locals {{\n{}}}", request.variables)) {
        assert!(error.contains("the limit of"), "{error}");
    }
    // What is sent holds no call, and is well formed: it lacks only the values that travel beside it.
    let probe = prepared.computes_paths().then(|| prepared.probe(&answers).text);
    for sent in probe.into_iter().chain([request.text]) {
        match reread(sent.replace("variable \"", "declared \"").replace("\"variable\"", "\"declared\"")) {
            Ok(_) if text.contains("variable") => {}
            Ok(again) => assert!(!again.calls_files(), "a call is left in:\n{sent}"),
            Err(error) => assert!(error.contains("the limit of") || text.contains("variable"), "{error}\n{sent}"),
        }
    }
});

fn reread(text: String) -> Result<Jobspec, String> {
    Jobspec::read(&Source { text, ..Source::default() }).map_err(|error| error.message)
}

fn match_names(pattern: &str, name: &str) {
    for step in Glob::parse(pattern).into_iter().flatten().flatten().flat_map(|glob| glob.0) {
        if let Step::Wildcard(wildcard) = step {
            wildcard.matches(name);
        }
    }
}
