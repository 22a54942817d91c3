//! Whenever an edit makes Nomad store something else, there is a change at that path, and otherwise there is none.

use pulumi_resource_nomad::job::diff::{Decision, DesiredJob, Last, importable};
use pulumi_resource_nomad::property::Step;
use serde_json::Value;

use super::mutants::{Mutant, mutants};
use super::{CONNECT, GATEWAYS, IDENTITIES, Oracle, PERIODIC, SERVICE, changes, content, job, local};

#[test]
fn in_a_service() {
    every_edit_of_the_jobspec(SERVICE);
}

#[test]
fn in_a_periodic_job() {
    every_edit_of_the_jobspec(PERIODIC);
}

#[test]
fn in_a_connect_sidecar() {
    every_edit_of_the_jobspec(CONNECT);
}

#[test]
fn in_connect_gateways() {
    every_edit_of_the_jobspec(GATEWAYS);
}

#[test]
fn in_a_system_job_with_identities() {
    every_edit_of_the_jobspec(IDENTITIES);
}

#[test]
fn in_what_nomad_adds_for_connect() {
    every_edit_of_the_stored_job(Oracle::plain(), CONNECT);
}

#[test]
fn in_the_identities_that_a_server_adds() {
    every_edit_of_the_stored_job(Oracle::with_default_identities(), IDENTITIES);
}

/// Each edit is made in the program, and then by someone else. The answer must be right with a plan and without.
fn every_edit_of_the_jobspec(text: &str) {
    let oracle = Oracle::plain();
    let original = oracle.agent.parse(&oracle.jobspec(text));
    let program = DesiredJob::from_hcl(job(&original));
    let mut tally = Tally::default();
    let unedited = content(&oracle.store(&original).unwrap());
    for mutant in mutants(&original) {
        let Some((edited, after)) = first_accepted(oracle, &mutant, &original) else { continue };
        // Nomad 1.6 raises a system job's count of 0 to 1, which only a plan can tell.
        if mutant.pointer.ends_with("/Count") && edited.pointer(&mutant.pointer) != after.pointer(&mutant.pointer) {
            continue;
        }
        let edit = Edit::new(&mutant, &edited, &unedited, &after);
        let edited = DesiredJob::from_json(job(&edited));

        let drift = local(&program, Last::Job(&program), &after);
        // Only a meta key that the program never declared may go unreported.
        let is_stamp = mutant.pointer.ends_with("/Meta") && original.pointer(&mutant.pointer) == Some(&Value::Null);
        tally.check(&edit, "drift", &drift, edit.matters && !is_stamp);
        tally.check(&edit, "refereed drift", &oracle.refereed(drift, false), edit.matters && !is_stamp);
        tally.check(&edit, "once deployed", &local(&edited, Last::Job(&edited), &after), false);
        tally.check(
            &edit,
            "imported",
            &local(&DesiredJob::from_json(importable(&job(&after))), Last::None, &after),
            false,
        );

        let before = oracle.store(&original).unwrap();
        let update = local(&edited, Last::Job(&program), &before);
        tally.check(&edit, "update", &update, edit.matters);
        tally.check(&edit, "refereed update", &oracle.refereed(update, false), edit.matters);
        tally.count(&edit);
    }
    tally.finish();
}

/// As a tool does it: read the job, edit it and register it. This reaches the fields that Nomad has added.
fn every_edit_of_the_stored_job(oracle: &Oracle, text: &str) {
    let original = oracle.agent.parse(&oracle.jobspec(text));
    let program = DesiredJob::from_hcl(job(&original));
    let stored = oracle.store(&original).unwrap();
    let unedited = content(&oracle.store(&stored).unwrap());
    let mut tally = Tally::default();
    for mutant in mutants(&stored).into_iter().filter(|mutant| !mutant.pointer.ends_with("/Meta")) {
        let Some((edited, after)) = first_accepted(oracle, &mutant, &stored) else { continue };
        let edit = Edit::new(&mutant, &edited, &unedited, &after);
        // Where in a list Nomad's additions stand is no drift, and one that is taken away is only added again.
        if !["/Constraints", "/DynamicPorts", "/Tasks", "/Identities"].iter().any(|list| mutant.pointer.ends_with(list))
        {
            let drift = oracle.refereed(local(&program, Last::Job(&program), &after), false);
            tally.check(&Edit { path: None, ..edit.clone() }, "refereed drift", &drift, edit.matters);
            tally.count(&edit);
        }
    }
    tally.finish();
}

/// The edited job, and what Nomad stores for it.
fn first_accepted(oracle: &Oracle, mutant: &Mutant, job: &Value) -> Option<(Value, Value)> {
    let mut edited = mutant.candidates.iter().map(|candidate| mutant.apply(job, candidate));
    edited.find_map(|edited| oracle.store(&edited).ok().map(|stored| (edited, stored)))
}

#[derive(Clone)]
struct Edit {
    label: String,
    /// Whether Nomad stores other content for it.
    matters: bool,
    /// Where a change must be reported, in lower case. `None` if Nomad stores the edit in some other field.
    path: Option<Vec<String>>,
}

impl Edit {
    fn new(mutant: &Mutant, edited: &Value, was: &Value, after: &Value) -> Self {
        let pointer = mutant.pointer.as_str();
        let is = &content(after);
        let value = edited.pointer(pointer).unwrap().to_string();
        Self {
            label: format!("{pointer} = {}", value.chars().take(60).collect::<String>()),
            matters: was != is,
            path: (was.pointer(pointer) != is.pointer(pointer)).then(|| path(pointer, edited)),
        }
    }
}

/// Groups, tasks and identities go by name, so to rename one is to change their list.
fn path(pointer: &str, job: &Value) -> Vec<String> {
    let (mut path, mut value) = (Vec::<String>::new(), job);
    let mut steps = pointer.split('/').skip(1).peekable();
    while let Some(step) = steps.next() {
        value = value.pointer(&format!("/{step}")).unwrap();
        let by_name = path.last().is_some_and(|list| ["taskgroups", "tasks", "identities"].contains(&list.as_str()));
        match value["Name"].as_str() {
            Some(name) if by_name && steps.peek().is_some_and(|next| *next != "Name") => path.push(name.to_lowercase()),
            _ if by_name => break,
            _ => path.push(step.replace("~1", "/").to_lowercase()),
        }
    }
    path
}

#[derive(Default)]
struct Tally {
    accepted: usize,
    mattered: usize,
    faults: Vec<String>,
}

impl Tally {
    fn check(&mut self, edit: &Edit, case: &str, decision: &Decision, expects_change: bool) {
        let word = |step: &Step| match step {
            Step::Key(key) => key.to_lowercase(),
            Step::Index(index) => index.to_string(),
            Step::Any => "*".to_owned(),
        };
        let is_at_the_path =
            |steps: &[Step]| steps.iter().map(word).zip(edit.path.iter().flatten()).all(|(a, b)| a == *b);
        let is_right = match expects_change {
            true => decision.changes.iter().any(|change| is_at_the_path(&change.path.0)),
            false => decision.changes.is_empty(),
        };
        if !is_right {
            let fault = if expects_change { "missed" } else { "false" };
            self.faults.push(format!("{fault} ({case}): {}: {:?}", edit.label, changes(decision)));
        }
    }

    fn count(&mut self, edit: &Edit) {
        self.accepted += 1;
        self.mattered += usize::from(edit.matters);
    }

    fn finish(self) {
        eprintln!("{} edits accepted, of which {} changed what Nomad stores", self.accepted, self.mattered);
        assert!(self.faults.is_empty(), "{} faults:\n{}", self.faults.len(), self.faults.join("\n"));
        assert!(self.mattered > 100, "too few edits reached Nomad");
    }
}
