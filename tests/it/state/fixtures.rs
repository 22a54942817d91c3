//! Stacks that our releases exported, one for each resource type, which every later release must open.
//!
//! A fixture has the `program` with its `files`, the `writes` that deploying it sent, and the `export`. What differs from
//! one cluster to the next stands as `{{address}}` and the like, or as `{{2:/ID}}` for a value in the third write's reply.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use regex::{Captures, Regex};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Clusters, assert_every_type, entries, load, text, token};
use crate::support::{Api, Relay, Reply, Stack, provider, tools};

fn folder() -> PathBuf {
    tools::root().join("tests/fixtures/state")
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn relay_for<'a>(clusters: &'a Clusters, kind: &str) -> &'a Relay {
    // Only the cluster with storage has a client, which a deployment needs too.
    if kind.contains("Volume") || kind == "DeploymentPromotion" { &clusters.to_storage } else { &clusters.to_main }
}

/// The placeholders that have names, and what they stand for here.
fn surroundings(clusters: &Clusters, address: &str) -> [(String, String); 6] {
    let digest: String = Sha256::digest(address).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    [
        ("digest of address", digest.as_str()),
        ("address", address),
        ("token", clusters.main.token().unwrap()),
        ("plugin", &clusters.csi.id),
        ("node", text(&clusters.node())),
        ("agent", clusters.csi.nomad.dir().to_str().unwrap()),
    ]
    .map(|(name, value)| (format!("{{{{{name}}}}}"), value.to_owned()))
}

fn fill_in(template: &Value, named: &[(String, String)], replies: &[Value]) -> Value {
    let filled = named.iter().fold(template.to_string(), |all, (mark, value)| all.replace(mark, value));
    let reply =
        |found: &Captures| text(replies[found[1].parse::<usize>().unwrap()].pointer(&found[2]).unwrap()).to_owned();
    serde_json::from_str(&Regex::new(r"\{\{(\d+):([^}]+)\}\}").unwrap().replace_all(&filled, reply)).unwrap()
}

fn write_files(stack: &Stack, files: &Value) {
    for (name, contents) in files.as_object().into_iter().flatten() {
        stack.write(name, text(contents));
    }
}

#[test]
fn this_release_has_a_fixture_for_each_type() {
    let release = folder().join(tools::VERSION);
    assert!(release.exists(), "{} has no fixtures: run `make fixtures`", tools::VERSION);
    let current = list(&release);
    assert_every_type(current.iter().map(|file| token(file.file_stem().unwrap().to_str().unwrap())));
}

/// A release's stacks are opened as one, since a command costs far more than a resource.
#[test]
fn the_stacks_of_every_release_open_with_no_change() {
    for release in list(&folder()).iter().filter(|path| path.is_dir()) {
        let (clusters, stack) = (Clusters::start(), Stack::with_config(json!({})));
        let (mut program, mut state) = (serde_json::Map::new(), Vec::<Value>::new());
        for file in list(release) {
            let (fixture, relay) = (read(&file), relay_for(&clusters, file.file_stem().unwrap().to_str().unwrap()));
            let named = surroundings(&clusters, relay.address());
            let nomad = Api::new(relay.address()).with_token(clusters.main.token().unwrap());
            let mut replies = Vec::new();
            for write in fixture["writes"].as_array().unwrap() {
                let write = fill_in(write, &named, &replies);
                replies.push(nomad.put(text(&write["path"]), write["body"].clone()));
            }
            let fixture = fill_in(&fixture, &named, &replies);
            write_files(&stack, &fixture["files"]);
            program.extend(fixture["program"].as_object().unwrap().clone());
            let is_first = state.is_empty();
            state.extend(
                entries(&fixture["export"]).iter().filter(|entry| is_first || entry["custom"] == true).cloned(),
            );
        }
        load(stack.resources(program.into()), &state);
        clusters.take_writes();

        stack.assert_no_changes();
        stack.try_up(&["--refresh", "--expect-no-changes"]).success().assert_changes(&[]);
        assert_eq!(clusters.take_writes(), [""; 0], "{}", release.display());
        let ours = state.iter().filter(|entry| text(&entry["type"]).starts_with("nomad:")).count();
        assert_eq!(stack.destroy().changes().len(), ours);
        // The next release's stack has the same job, and the cluster with storage is shared.
        clusters.csi.nomad.request("DELETE", "/v1/job/promoted?purge=true", None);
    }
}

/// Deploys each program in `programs.json` that this release has no fixture of. `make fixtures` runs it.
#[test]
#[ignore = "writes into the checkout"]
fn record() {
    let (clusters, release) = (Clusters::start(), folder().join(tools::VERSION));
    fs::create_dir_all(&release).unwrap();
    for (kind, source) in read(&folder().join("programs.json")).as_object().unwrap() {
        let file = release.join(format!("{kind}.json"));
        if !file.exists() {
            fs::write(file, deploy(&clusters, kind, source)).unwrap();
        }
    }
}

fn deploy(clusters: &Clusters, kind: &str, source: &Value) -> String {
    let (relay, sent) = (Relay::to(relay_for(clusters, kind).address()), Arc::new(Mutex::new(Vec::new())));
    let record = Arc::clone(&sent);
    relay.on(move |call| {
        let (response, request) = (call.forward(), &call.request);
        if request.is_write() && response.status == 200 {
            let query = request.param("namespace").map(|name| format!("?namespace={name}")).unwrap_or_default();
            let write = json!({ "path": format!("{}{query}", request.path), "body": request.json() });
            record.lock().unwrap().push((write, response.json()));
        }
        Reply::Send(response)
    });

    let (mut program, own) = (source["resources"].clone(), format!("for{kind}"));
    for declared in program.as_object_mut().unwrap().values_mut() {
        declared["options"]["provider"] = format!("${{{own}}}").into();
    }
    program[own] = json!(provider(json!({ "address": "{{address}}", "secretId": "{{token}}" })));
    let mut marks = surroundings(clusters, relay.address()).to_vec();
    let stack = Stack::with_config(json!({}));
    write_files(&stack, &source["files"]);
    stack.resources(fill_in(&program, &marks, &[])).up();
    let (mut export, sent) = (stack.export(), sent.lock().unwrap().clone());
    stack.destroy();
    // These name files of the machine that built the YAML host.
    for entry in export["deployment"]["resources"].as_array_mut().unwrap() {
        entry.as_object_mut().unwrap().retain(|key, _| !["sourcePosition", "stackTrace"].contains(&key.as_str()));
    }

    for (number, (_, reply)) in sent.iter().enumerate() {
        for pointer in ["/ID", "/AccessorID", "/SecretID", "/Volume/ID"] {
            let id = reply.pointer(pointer).and_then(Value::as_str).filter(|id| id.len() == 36);
            marks.extend(id.map(|id| (format!("{{{{{number}:{pointer}}}}}"), id.to_owned())));
        }
    }
    let writes: Vec<_> = sent.into_iter().map(|(write, _)| write).collect();
    let fixture = json!({ "program": program, "files": source["files"], "writes": writes, "export": export });
    marks.iter().fold(format!("{fixture:#}\n"), |all, (mark, value)| all.replace(value, mark))
}
