//! Takes each row of [`cases`](super::cases) through its steps: change it outside, see it, repair it, see no change.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use regex::Regex;
use serde_json::{Value, json};

use super::cases::{self, Case, Place, Row};
use crate::{
    resources::{SCHEMA, enterprise, kinds, plugin, token_of},
    support::{Api, Plugin, Relay, Reply, Spare, State},
};

/// `Job` has tests of its own, and the other two leave nothing behind that could drift.
const WITHOUT_DRIFT: [&str; 3] = ["Job", "DeploymentPromotion", "JobDispatch"];

/// A field of a Nomad to come, which the relay adds to every document.
const NEWER: &str = "FieldOfALaterRelease";

/// The paths of a type's inputs, with `[]` after each list of blocks.
fn leaves(properties: &Value, prefix: &str, found: &mut BTreeSet<String>) {
    for (name, property) in properties.as_object().unwrap() {
        let (item, suffix) = property.get("items").map_or((property, ""), |item| (item, "[]"));
        match item["$ref"].as_str().and_then(|to| to.strip_prefix("#/types/")) {
            Some(block) => leaves(&SCHEMA["types"][block]["properties"], &format!("{prefix}{name}{suffix}."), found),
            None => drop(found.insert(format!("{prefix}{name}"))),
        }
    }
}

#[test]
fn every_input_is_changed_outside_seen_and_repaired() {
    let all = cases::all();
    for kind in kinds("resources").into_iter().filter(|kind| !WITHOUT_DRIFT.contains(kind)) {
        let mut inputs = BTreeSet::new();
        leaves(&SCHEMA["resources"][token_of(kind)]["inputProperties"], "", &mut inputs);
        let rows = all.iter().filter(|case| case.kind == kind).flat_map(|case| &case.rows);
        let covered: BTreeSet<String> = rows.flat_map(|row| row.inputs().split(' ')).map(str::to_owned).collect();
        assert_eq!(covered, inputs, "the rows of {kind}");
    }
    let _scheduler = Spare::shared().lock_scheduler();
    let failures: Vec<String> = all.iter().flat_map(run).collect();
    assert!(failures.is_empty(), "{} rows fail:\n{}", failures.len(), failures.join("\n"));
}

/// Returns what went wrong, a line for each row.
fn run(case: &Case) -> Vec<String> {
    let (real, fake) = (&Spare::shared().nomad, enterprise::fake());
    let nomad = if case.place == Place::Enterprise { Api::new(fake.address()) } else { Api::clone(real) };
    let (relay, forgery) = (Relay::to(nomad.address()), Arc::new(Mutex::new(json!({}))));
    let shown = Arc::clone(&forgery);
    relay.on(move |call| {
        let mut response = call.forward();
        if response.status == 200 && !call.request.is_write() && response.json().is_object() {
            let mut document = response.json();
            let object = if document.get("SchedulerConfig").is_some() {
                &mut document["SchedulerConfig"]
            } else {
                &mut document
            };
            patch(object, &shown.lock().unwrap());
            object[NEWER] = "kept".into();
            response.body = document.to_string().into_bytes();
        }
        Reply::Send(response)
    });
    let plugin = plugin(real, relay.address());
    let mut state = plugin.create(&token_of(case.kind), "it", &case.inputs).unwrap();
    let object = Object { nomad: &nomad, kind: case.kind, id: state.id.clone() };

    let mut failures = Vec::new();
    if case.place == Place::Real && case.kind != "SchedulerConfig" {
        failures.extend(answers_from_a_list(&relay, &state, case).err());
    }
    for row in &case.rows {
        let before = object.read();
        let outcome = match row {
            Row::Exempt(..) => continue,
            Row::Repaired(inputs, change) => {
                object.write(&before, change);
                repair(&plugin, &relay, &mut state, case, inputs)
            }
            Row::Warned(inputs, change) => {
                object.remake(&before, change);
                let outcome = preview(&plugin, &state, case, inputs, false);
                object.remake(&before, &json!({}));
                outcome
            }
            Row::Forged(inputs, change) => {
                *forgery.lock().unwrap() = change.clone();
                let outcome = preview(&plugin, &state, case, inputs, false);
                *forgery.lock().unwrap() = json!({});
                outcome
            }
        };
        failures.extend(outcome.err().map(|failure| format!("{}: {failure}", row.inputs())));
    }
    failures.into_iter().map(|failure| format!("{} {failure}", case.kind)).collect()
}

fn ensure(holds: bool, failure: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(failure()) }
}

/// A process reads its first three objects one by one, and lists from then on.
fn answers_from_a_list(relay: &Relay, state: &State, case: &Case) -> Result<(), String> {
    let plugin = plugin(&Spare::shared().nomad, relay.address());
    for _ in 0..4 {
        relay.take();
        ensure(!plugin.diff(state, &case.inputs, &[]).unwrap().changes, || plugin.take_messages())?;
    }
    let paths: Vec<_> = relay.take().into_iter().map(|exchange| exchange.request.path).collect();
    ensure(paths.len() == 1 && paths[0].ends_with('s'), || format!("is not answered from a list: {paths:?}"))
}

fn preview(plugin: &Plugin, state: &State, case: &Case, inputs: &str, is_change: bool) -> Result<(), String> {
    plugin.take_logs();
    let diff = plugin.diff(state, &case.inputs, &[]).map_err(|failure| failure.message)?;
    let message = plugin.take_messages();
    ensure(diff.changes == is_change && !diff.replaces, || {
        format!("the preview finds {:?} and says {message}", diff.response)
    })?;
    ensure(is_change || message.contains("this is left as it is"), || format!("no warning: {message}"))?;
    ensure(!message.contains("hunter2") && !message.contains("PRIVATE KEY"), || {
        format!("a secret is printed: {message}")
    })?;
    for input in inputs.split(' ') {
        let shown = regex::escape(input.split("[]").next().unwrap());
        let line = Regex::new(&format!(r"(?m)^  [-+~] {shown}\b.*\(changed outside Pulumi(, last written .* ago)?\)$"))
            .unwrap();
        ensure(line.is_match(&message), || format!("the preview doesn't show `{input}`: {message}"))?;
    }
    Ok(())
}

fn repair(plugin: &Plugin, relay: &Relay, state: &mut State, case: &Case, inputs: &str) -> Result<(), String> {
    let seen = preview(plugin, state, case, inputs, true);
    relay.take();
    let repaired = plugin.update(state, &case.inputs, &[]).map_err(|failure| failure.message)?;
    let writes: Vec<_> = relay.take().into_iter().filter(|exchange| exchange.request.is_write()).collect();
    let keeps_newer = writes.iter().all(|write| write.request.json().to_string().contains(NEWER));
    *state = repaired;
    seen?;
    ensure(!writes.is_empty() && keeps_newer, || "the repair is not written, or erases a newer field".into())?;
    plugin.take_logs();
    let diff = plugin.diff(state, &case.inputs, &[]).unwrap();
    let message = plugin.take_messages();
    ensure(!diff.changes && message.is_empty(), || format!("it differs after the repair: {message}"))
}

/// Lays `change` over a document at every depth. A number as a key is a position in a list.
fn patch(document: &mut Value, change: &Value) {
    let Value::Object(members) = change else { return *document = change.clone() };
    for (key, member) in members {
        match key.parse::<usize>() {
            Ok(index) => patch(&mut document[index], member),
            Err(_) => patch(&mut document[key], member),
        }
    }
}

/// An object as another tool reaches it.
struct Object<'a> {
    nomad: &'a Api,
    kind: &'a str,
    id: String,
}

impl Object<'_> {
    fn path(&self) -> String {
        let route = match self.kind {
            "SchedulerConfig" => return "/v1/operator/scheduler/configuration".into(),
            "Variable" => return format!("/v1/var/{}", self.id.trim_end_matches("@default")),
            "AclAuthMethod" => "acl/auth-method",
            "AclBindingRule" => "acl/binding-rule",
            "AclPolicy" => "acl/policy",
            "AclRole" => "acl/role",
            "AclToken" => "acl/token",
            "Namespace" => "namespace",
            "NodePool" => "node/pool",
            "QuoteSpecification" => "quota",
            "SentinelPolicy" => "sentinel/policy",
            "DynamicHostVolume" | "DynamicHostVolumeRegistration" => "volume/host",
            _ => "volume/csi",
        };
        format!("/v1/{route}/{}", self.id)
    }

    fn read(&self) -> Value {
        let document = self.nomad.get(&self.path());
        document.get("SchedulerConfig").cloned().unwrap_or(document)
    }

    fn write(&self, document: &Value, change: &Value) {
        let mut document = document.clone();
        patch(&mut document, change);
        match self.kind {
            "DynamicHostVolume" => self.nomad.put("/v1/volume/host/create", json!({ "Volume": document })),
            "DynamicHostVolumeRegistration" => {
                self.nomad.put("/v1/volume/host/register", json!({ "Volume": document }))
            }
            kind if kind.contains("Volume") => self.nomad.put(&self.path(), json!({ "Volumes": [document] })),
            _ => self.nomad.put(&self.path(), document),
        };
    }

    /// Like [`write`](Self::write), but a CSI volume is registered anew, which changes what an update can't.
    fn remake(&self, document: &Value, change: &Value) {
        if self.path().contains("/csi/") {
            self.nomad.delete(&self.path());
        }
        if self.kind != "AclBindingRule" || *change != json!({}) {
            self.write(document, change);
        }
    }
}
