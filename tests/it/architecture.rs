//! The structure that `docs/contributing/architecture.md` describes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use regex::Regex;
use walkdir::WalkDir;

use crate::support::tools;

const PURE: [&str; 12] = [
    "codegen",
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
            "self" => {}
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

type Module = Vec<String>;

/// The paths that each module's code names, from the root of the crate.
fn named_paths() -> BTreeMap<Module, Vec<Module>> {
    let (start, modules) = (Regex::new(r"(?:^|[^:\w])(\w+)::").unwrap(), modules());
    let paths_of = |(module, code): &(Module, String)| {
        let is_child = |name: &str| modules.iter().any(|(it, _)| it.split_last() == Some((&name.to_owned(), module)));
        let mut paths = Vec::new();
        for first in start.captures_iter(code).map(|found| found.get(1).unwrap()) {
            if ["crate", "super", "self"].contains(&first.as_str()) || is_child(first.as_str()) {
                expand(&code[first.start()..], module, &mut paths);
            }
        }
        (module.clone(), paths)
    };
    modules.iter().map(paths_of).collect()
}

/// The module that defines what `path` names, which a folder's `mod.rs` may only pass on from one of its files.
fn definer<'a>(path: &'a [String], named: &'a BTreeMap<Module, Vec<Module>>) -> &'a [String] {
    let length = (1..=path.len()).rfind(|length| named.contains_key(&path[..*length]));
    let (module, item) = path.split_at(length.unwrap_or_else(|| panic!("{path:?} is imported from lib.rs")));
    let is_source = |it: &&Module| {
        it.last() == item.first()
            && it.len() > module.len() + 1
            && it.starts_with(module)
            && named.contains_key(&it[..=module.len()])
    };
    named[module].iter().find(is_source).map_or(module, |source| definer(source, named))
}

/// Within each folder, no files or subfolders import each other in a circle. What its `mod.rs` defines, they all share.
#[test]
fn imports_point_one_way() {
    let (named, mut graph) = (named_paths(), BTreeMap::<String, BTreeSet<String>>::new());
    for (from, paths) in &named {
        for to in paths.iter().map(|path| definer(path, &named)) {
            if let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) {
                graph.entry(from[..=fork].join("/")).or_default().insert(to[..=fork].join("/"));
            }
        }
    }
    for (from, to) in [("resources", "job"), ("job/apply", "job/observe"), ("job/plan/create", "job/plan/outcome")] {
        assert!(graph[from].contains(to), "the imports were not found: {graph:?}");
    }
    // Take away the modules that import none of the rest, or that none of the rest imports. Only a circle outlasts that.
    let is_end = |graph: &BTreeMap<String, BTreeSet<String>>, module: &String| {
        graph[module].iter().all(|to| !graph.contains_key(to)) || graph.values().all(|to| !to.contains(module))
    };
    while let Some(end) = graph.keys().find(|module| is_end(&graph, module)).cloned() {
        graph.remove(&end);
    }
    assert_eq!(Vec::from_iter(graph.into_keys()), [""; 0], "these import each other in a circle");
}

#[test]
fn the_transport_knows_no_typed_call_and_pure_code_does_no_io() {
    let io =
        Regex::new(r"\basync (fn|move|[{|])|\b(Instant|SystemTime|Timestamp::now|std::env|std::fs|Client)\b").unwrap();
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
