//! Another stack of the walk's project, which someone has copied and left pointing at the same cluster.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use super::{
    CANARY,
    object::{Key, Kind, Live, Object},
    program::Program,
    repair_dependencies,
};
use crate::support::{Agent, Run, Stack};

pub struct SecondStack {
    nomad: &'static Agent,
    stack: Stack,
    objects: Vec<Object>,
    /// Every key that it has declared.
    pub keys: BTreeSet<Key>,
}

impl SecondStack {
    pub fn new(nomad: &'static Agent) -> Self {
        let stack = Stack::named("copy", json!({}));
        stack.program(json!({})).secret_config("canary", CANARY);
        Self { nomad, stack, objects: Vec::new(), keys: BTreeSet::new() }
    }

    /// Runs a copy of the first stack's program, or else edits all of it or destroys it. Much of that is refused.
    pub fn step(&mut self, first: &Program, is_copy: bool, dice: &mut Rng) -> (&'static str, Run) {
        let done = if is_copy {
            // It keeps a few objects that the first has dropped, and so makes them again as its own.
            self.objects.retain(|it| !declares(first, &it.key) && it.key.namespace == "default" && dice.bool());
            self.objects.retain(|it| matches!(it.key.kind, Kind::Job | Kind::Variable));
            self.objects.iter_mut().for_each(|object| drop(object.rename()));
            self.objects.extend(first.objects.iter().cloned());
            self.objects.push(Object::new(Key::new(Kind::Variable, "default"), 0, false));
            "a copy"
        } else if dice.bool() {
            self.objects.iter_mut().for_each(|object| object.value += 100);
            "an edit of its copy"
        } else {
            "a destroy"
        };
        self.keys.extend(self.objects.iter().map(|object| object.key.clone()));
        let mut program = first.clone();
        program.objects.clone_from(&self.objects);
        self.stack.program(program.yaml(&[self.nomad.address(); 2]));
        let flags = ["--continue-on-error"];
        let run = if done == "a destroy" { self.stack.try_destroy(&flags) } else { self.stack.try_up(&flags) };
        assert!(!is_copy || self.made(first).next().is_some(), "the copy has not run:\n{run}");
        repair_dependencies(&self.stack);
        (done, run)
    }

    /// The live objects that this stack has made.
    pub fn made(&self, first: &Program) -> impl Iterator<Item = (Key, Live)> {
        let own = self.objects.iter().filter(|object| !declares(first, &object.key));
        own.filter_map(|object| Some((object.key.clone(), object.key.look(self.nomad)?)))
    }
}

fn declares(program: &Program, key: &Key) -> bool {
    program.objects.iter().any(|object| object.key == *key)
}
