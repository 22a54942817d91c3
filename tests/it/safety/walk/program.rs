//! The walk's program, and the edits that a step makes to it.

use std::mem;

use fastrand::Rng;
use serde_json::{Value, json};

use super::object::{Key, Kind, Object};
use crate::{
    safety::doomed,
    support::{provider, unique},
};

const MOST_OBJECTS: usize = 9;

#[derive(Clone)]
pub struct Program {
    pub objects: Vec<Object>,
    /// Which of the walk's addresses each provider has.
    pub addresses: [usize; 2],
    /// The resources that depend on one which fails, if the program has that one.
    pub blocked: Option<Vec<String>>,
    /// The keys that it has declared since the last clean run, and declares no more.
    pub dropped: Vec<Key>,
    kinds: Vec<Kind>,
}

impl Program {
    /// One object of each kind.
    pub fn new(kinds: Vec<Kind>, dice: &mut Rng) -> Self {
        let mut program = Self { objects: Vec::new(), addresses: [0, 0], blocked: None, dropped: Vec::new(), kinds };
        program.kinds.clone().into_iter().for_each(|kind| drop(program.add(kind, dice)));
        program
    }

    pub fn yaml(&self, addresses: &[&str]) -> Value {
        let mut resources = json!({});
        for (number, address) in self.addresses.iter().enumerate() {
            resources[format!("provider{number}")] = json!(provider(json!({ "address": addresses[*address] })));
        }
        if self.blocked.is_some() {
            resources["doomed"] = json!(doomed().provider("provider1"));
        }
        for object in &self.objects {
            let space = self.objects.iter().find(|it| it.key.name == object.key.namespace).map(|it| &*it.resource);
            let doomed = self.blocked.iter().flatten().any(|name| *name == object.resource).then_some("doomed");
            let dependencies: Vec<String> =
                space.into_iter().chain(doomed).map(|name| format!("${{{name}}}")).collect();
            resources[&object.resource] = json!(object.declare().option("dependsOn", dependencies));
        }
        json!({ "config": { "canary": { "type": "string", "secret": true } }, "resources": resources })
    }

    /// An object that is as the last clean run left it. A second change could add up to one that is refused, such as a
    /// rename with an edit.
    pub fn untouched(&self, dice: &mut Rng, kinds: &[Kind]) -> Option<usize> {
        let fits = |at: &usize| !self.objects[*at].is_touched && kinds.contains(&self.objects[*at].key.kind);
        dice.choice((0..self.objects.len()).filter(fits).collect::<Vec<_>>())
    }

    /// Makes one edit that a run should carry out, and says which.
    pub fn edit(&mut self, dice: &mut Rng) -> String {
        let Some(at) = self.untouched(dice, &self.kinds) else { return self.readdress(dice) };
        let key = self.objects[at].key.clone();
        let is_empty = !self.objects.iter().any(|it| it.key.namespace == key.name);
        let (count, object) = (self.objects.len(), &mut self.objects[at]);
        let done = match dice.u8(..14) {
            0 => return self.readdress(dice),
            1 | 2 if count < MOST_OBJECTS => return self.add(dice.choice(self.kinds.clone()).unwrap(), dice),
            3 | 4 if is_empty && count > 3 => return self.remove(at),
            5 if is_empty && key.kind != Kind::Volume => {
                object.succeed();
                "give a new ID to"
            }
            6 => {
                (object.alias, object.value) = (Some(object.rename()), object.value + u64::from(dice.bool()));
                "rename with an alias"
            }
            7 => {
                object.provider = 1 - object.provider;
                "move"
            }
            // A volume is renamed only with an alias.
            8 | 9 if key.kind != Kind::Volume => {
                object.rename();
                object.provider = 1 - object.provider;
                "rename and move"
            }
            10 | 11 if key.kind != Kind::Volume => {
                object.rename();
                "rename"
            }
            _ => {
                object.value += 1;
                object.is_secret ^= dice.u8(..3) == 0;
                "edit"
            }
        };
        object.is_touched = true;
        format!("{done} {key:?}")
    }

    fn readdress(&mut self, dice: &mut Rng) -> String {
        let provider = dice.usize(..2);
        self.addresses[provider] = 1 - self.addresses[provider];
        format!("give provider {provider} the cluster's other address")
    }

    fn add(&mut self, kind: Kind, dice: &mut Rng) -> String {
        let spaces = self.objects.iter().filter(|it| it.key.kind == Kind::Namespace).map(|it| it.key.name.as_str());
        let space = dice.choice(spaces.collect::<Vec<_>>()).filter(|_| matches!(kind, Kind::Job | Kind::Variable));
        let key = Key::new(kind, space.filter(|_| dice.bool()).unwrap_or("default"));
        self.objects.push(Object::new(key.clone(), dice.usize(..2), dice.bool()));
        format!("add {key:?}")
    }

    pub fn remove(&mut self, at: usize) -> String {
        let key = self.objects.remove(at).key;
        self.dropped.push(key.clone());
        format!("drop {key:?}")
    }

    /// After a clean run: forgets what has changed, and returns the keys that must be gone.
    pub fn settle(&mut self) -> Vec<Key> {
        let mut gone = mem::take(&mut self.dropped);
        for object in &mut self.objects {
            (object.is_touched, object.alias) = (false, None);
            gone.extend(object.predecessor.take());
        }
        gone
    }
}

impl Object {
    /// Returns the old name.
    pub fn rename(&mut self) -> String {
        self.is_touched = true;
        mem::replace(&mut self.resource, unique("r"))
    }

    /// Gives it a new ID.
    pub fn succeed(&mut self) {
        let key = Key::new(self.key.kind, &self.key.namespace);
        (self.predecessor, self.is_touched) = (Some(mem::replace(&mut self.key, key)), true);
    }
}
