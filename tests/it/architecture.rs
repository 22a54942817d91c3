//! The structure that `docs/architecture.md` describes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use regex::Regex;
use walkdir::WalkDir;

use crate::support::tools;

const PURE: [&str; 11] = [
    "job/diff",
    "job/jobspec",
    "job/spec",
    "job/model",
    "job/plan",
    "job/rollout",
    "job/state",
    "nomad/types",
    "property",
    "schema",
    "units",
];

/// Each source file, as its module's path and its code without comments and without the tests at its end.
fn modules() -> Vec<(Vec<String>, String)> {
    let root = tools::root().join("src");
    let files = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs")?.to_owned();
        let path: Vec<String> = name.split('/').filter(|part| *part != "mod").map(str::to_owned).collect();
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (!path.iter().any(|part| part == "tests") && name != "main" && name != "lib").then(|| (path, code.join("\n")))
    };
    files.filter_map(module).collect()
}

/// The paths in a use tree such as `a::{b, c::d}`, which `text` begins with, and the text after it.
fn expand<'a>(mut text: &'a str, prefix: &[String], paths: &mut Vec<Vec<String>>) -> &'a str {
    let mut path = prefix.to_vec();
    loop {
        text = text.trim_start();
        if let Some(mut rest) = text.strip_prefix('{') {
            while !rest.trim_start().starts_with('}') {
                rest = expand(rest, &path, paths);
                rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
            }
            return &rest.trim_start()[1..];
        }
        let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        match name {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            _ => path.push(name.to_owned()),
        }
        match rest.strip_prefix("::") {
            Some(rest) => text = rest,
            None => {
                paths.push(path);
                return rest;
            }
        }
    }
}

/// Which of the modules directly in `parent` import which others.
fn imports_within(parent: &[&str]) -> BTreeMap<String, BTreeSet<String>> {
    let child =
        |path: &[String]| path.get(parent.len()).filter(|_| path.iter().zip(parent).all(|(a, b)| a == b)).cloned();
    let (start, modules) = (Regex::new(r"(?:^|[^:\w])(crate|super)::").unwrap(), modules());
    let children: BTreeSet<String> = modules.iter().filter_map(|(module, _)| child(module)).collect();
    let mut graph = BTreeMap::<String, BTreeSet<String>>::new();
    for (module, code) in &modules {
        let Some(from) = child(module) else { continue };
        let mut paths = Vec::new();
        for found in start.captures_iter(code) {
            expand(&code[found.get(1).unwrap().start()..], module, &mut paths);
        }
        for to in paths.iter().filter_map(|path| child(path)).filter(|to| *to != from) {
            assert!(!parent.is_empty() || children.contains(&to), "{module:?} imports `{to}` from lib.rs");
            graph.entry(from.clone()).or_default().insert(to);
        }
    }
    graph
}

#[test]
fn imports_point_one_way() {
    for (parent, known) in [(&[][..], ("resources", "job")), (&["job"], ("apply", "observe"))] {
        let mut graph = imports_within(parent);
        assert!(graph[known.0].contains(known.1), "the imports were not found: {graph:?}");
        // Take away the modules that import none of those that are left. Only a circle outlasts that.
        while let Some(leaf) = graph.iter().find(|(_, to)| to.iter().all(|to| !graph.contains_key(to))) {
            let leaf = leaf.0.clone();
            graph.remove(&leaf);
        }
        assert_eq!(graph, BTreeMap::new(), "a circle of imports in {parent:?}");
    }
}

#[test]
fn the_transport_knows_no_typed_call_and_pure_code_does_no_io() {
    let io = Regex::new(r"\b(async|Instant|SystemTime|Timestamp::now|std::env|std::fs|Client)\b").unwrap();
    let typed = Regex::new(r"\b(JobKey|JobStub|Deployment|Allocation|api::)").unwrap();
    for (module, code) in modules() {
        let path = module.join("/");
        let banned = match () {
            () if PURE.iter().any(|pure| path.starts_with(pure)) => &io,
            () if path.starts_with("nomad/client") => &typed,
            () => continue,
        };
        assert_eq!(banned.find(&code).map(|found| found.as_str()), None, "in {path}");
    }
}
