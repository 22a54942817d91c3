//! A seeded walk through program edits, outside edits, runs and faults, held against a [`model`] after every step.
//!
//! `SOAK_STEPS` and `SOAK_SEED` set its length and its course.

mod model;

use std::{collections::BTreeMap, fmt::Debug};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{chaos::Chaos, setting};
use crate::support::{Agent, Failure, JOB, Plugin, Relay, State, unique};
use model::{COUNT, Fields, IMAGE, Live, MODIFY_INDEX, Memory, OWNER, Program, RELEASE, SCALING, STAMP};

/// Enough for the plugin to answer from the job list.
const JOBS: usize = 5;

#[test]
fn the_contract_holds_after_every_step() {
    let (steps, seed) = (setting("SOAK_STEPS", 120), setting("SOAK_SEED", 1));
    let (nomad, mut dice) = (Agent::shared(), Rng::with_seed(seed));
    let (relay, chaos) = (Relay::to(nomad.address()), Chaos::new(seed).without_stalls());
    let mut subjects: Vec<Subject> = (0..JOBS).map(|number| Subject::new(nomad, number == 0, dice.fork())).collect();
    let mut tally = BTreeMap::<&str, usize>::new();
    let creator = Plugin::new(nomad.address());
    subjects.iter_mut().for_each(|subject| assert_eq!(subject.up(&creator), "create"));

    for step in 0..steps {
        if dice.u8(..3) == 0 {
            chaos.afflict(&relay)
        } else {
            relay.heal()
        }
        let action = subjects[dice.usize(..JOBS)].act(step, &|| Plugin::new(relay.address()));
        *tally.entry(action).or_default() += 1;

        let preview = Plugin::new(relay.address());
        dice.shuffle(&mut subjects);
        relay.take();
        subjects.iter().for_each(|subject| subject.preview(&preview));
        assert_eq!(relay.writes(), [""; 0], "a preview wrote");
        assert!(!preview.take_messages().contains("drift was not checked"));
    }
    eprintln!("{steps} steps from seed {seed}, {} faults: {tally:?}", chaos.faults());
}

/// One job: its program, its state, and what the model makes of them.
struct Subject {
    nomad: &'static Agent,
    id: String,
    is_batch: bool,
    dice: Rng,
    program: Program,
    comment: u8,
    managed: Option<(State, Memory)>,
    history: Vec<String>,
}

impl Subject {
    fn new(nomad: &'static Agent, is_batch: bool, mut dice: Rng) -> Self {
        let program = Program { fields: any_fields(&mut dice), ..Program::default() };
        Self { nomad, id: unique("soak"), is_batch, dice, program, comment: 0, managed: None, history: Vec::new() }
    }

    fn act(&mut self, step: u64, plugin: &dyn Fn() -> Plugin) -> &'static str {
        self.history.push(format!("before step {step}: {:?}\n  {:?}", self.program, self.live()));
        let action = match self.dice.u8(..40) {
            0..=11 => self.up(&plugin()),
            12..=16 => self.refresh(&plugin()),
            17 => self.destroy(&plugin()),
            18..=28 => self.edit_program(),
            _ => self.meddle(),
        };
        self.history.push(format!("  {action}"));
        action
    }

    fn edit_program(&mut self) -> &'static str {
        let (dice, live) = (&mut self.dice.fork(), self.live());
        let Program { fields, ignored, rerun_if_dead } = &mut self.program;
        match (dice.u8(..12), live) {
            (0..=3, _) => {
                let path = dice.choice([MODIFY_INDEX, COUNT, IMAGE, RELEASE]).unwrap();
                if !ignored.remove(path) && ignored.len() < 2 {
                    ignored.insert(path);
                }
                return "edit the ignore list";
            }
            (4, _) => self.comment = dice.u8(..),
            (5, _) => *rerun_if_dead = !*rerun_if_dead,
            (6, Some(live)) => fields.extend(live.fields.into_iter().filter(|(path, _)| [COUNT, IMAGE].contains(path))),
            _ => {
                let path = dice.choice([COUNT, IMAGE, SCALING, RELEASE, OWNER]).unwrap();
                fields.remove(path);
                fields.extend(any_fields(dice).remove_entry(path));
            }
        }
        "edit the program"
    }

    fn meddle(&mut self) -> &'static str {
        let (nomad, id, mut dice) = (self.nomad, &self.id, self.dice.fork());
        match (dice.u8(..12), self.live()) {
            (0..=2, Some(live)) if !live.is_stopped => {
                nomad.scale(id, "main", dice.u32(1..=4));
                "scale"
            }
            (3..=5, Some(_)) => {
                let key = dice.choice([STAMP, RELEASE, OWNER]).unwrap().trim_start_matches("meta.");
                nomad.stamp(id, key, &dice.u8(1..=3).to_string());
                "stamp"
            }
            (6 | 7, Some(live)) if live.version > 0 => {
                nomad.revert(id, live.version - dice.u64(1..=live.version.min(3)));
                "revert"
            }
            (8, Some(_)) => {
                nomad.stop(id);
                nomad.wait_for_evaluations(id);
                "stop"
            }
            (9, Some(_)) => {
                nomad.purge(id);
                "purge"
            }
            _ => {
                let fields = if dice.bool() { self.program.fields.clone() } else { any_fields(&mut dice) };
                nomad.register(&self.jobspec(&fields));
                "register"
            }
        }
    }

    fn preview(&self, plugin: &Plugin) {
        let Some((state, memory)) = &self.managed else { return };
        let live = self.live();
        let writes = self.program.update(memory, live.as_ref(), self.is_batch).is_some();
        let diff = plugin.diff(state, &self.inputs(), &ignore_list(&self.program)).unwrap_or_else(|e| self.fail(e));
        let expected = (writes || self.sets_option(memory), false);
        self.expect("a preview's update and replace", (diff.changes, diff.replaces), expected);
    }

    fn up(&mut self, plugin: &Plugin) -> &'static str {
        let before = self.live();
        let (state, written, saw_it_stopped, action) = match &self.managed {
            Some((state, memory)) => {
                let written = self.program.update(memory, before.as_ref(), self.is_batch);
                let saw_it_stopped = match &before {
                    _ if written.is_some() => false,
                    Some(live) if self.sets_option(memory) => live.is_stopped,
                    _ => memory.saw_it_stopped,
                };
                let action = if written.is_some() { "update" } else { "up with nothing to write" };
                (plugin.update(state, &self.inputs(), &ignore_list(&self.program)), written, saw_it_stopped, action)
            }
            None => {
                let created = plugin.create(JOB, &self.id, &self.inputs());
                let Ok(written) = self.program.create(before.as_ref()) else {
                    let is_refused = created.is_err_and(|failure| failure.message.contains("is running already"));
                    self.expect("a refused create", (is_refused, self.live()), (true, before));
                    self.nomad.purge(&self.id);
                    return "refused create";
                };
                let action = if written.is_some() { "create" } else { "adopt" };
                (created, written, false, action)
            }
        };
        let state = state.unwrap_or_else(|failure| self.fail(failure));
        let version = before.as_ref().map_or(0, |live| live.version + 1);
        let after = written.map(|fields| Live { fields, is_stopped: false, version });
        self.expect("the job after an up", self.live(), after.or(before));
        self.managed = Some((state, Memory { last_run: self.program.clone(), saw_it_stopped }));
        action
    }

    fn refresh(&mut self, plugin: &Plugin) -> &'static str {
        let Some((state, mut memory)) = self.managed.clone() else { return self.up(plugin) };
        let live = self.live();
        let found = plugin.refresh(&state, &ignore_list(&memory.last_run)).unwrap_or_else(|failure| self.fail(failure));
        let drifts = found.as_ref().map(|(_, diff)| diff.changes);
        self.expect("a refresh's drift", drifts, memory.refresh(live.as_ref(), self.is_batch));
        self.expect("the job after a refresh", &self.live(), &live);
        memory.saw_it_stopped = live.map_or(memory.saw_it_stopped, |live| live.is_stopped);
        self.managed = found.map(|(state, _)| (state, memory));
        "refresh"
    }

    fn destroy(&mut self, plugin: &Plugin) -> &'static str {
        let Some((state, _)) = self.managed.take() else { return self.up(plugin) };
        let expected = self.live().map(|live| (true, live.version + u64::from(!live.is_stopped)));
        plugin.delete(&state).unwrap_or_else(|failure| self.fail(failure));
        self.expect("the job after a delete", self.live().map(|live| (live.is_stopped, live.version)), expected);
        "delete"
    }

    fn sets_option(&self, memory: &Memory) -> bool {
        self.program.rerun_if_dead != memory.last_run.rerun_if_dead
    }

    fn live(&self) -> Option<Live> {
        self.nomad.try_job(&self.id).as_ref().map(Live::read)
    }

    fn inputs(&self) -> Value {
        json!({ "jobspec": self.jobspec(&self.program.fields), "rerunIfDead": self.program.rerun_if_dead })
    }

    /// No deployment stands in the way of a scale, and with no client a batch job never finishes.
    fn jobspec(&self, fields: &Fields) -> String {
        let Self { id, comment, .. } = self;
        let kind = if self.is_batch { "type = \"batch\"" } else { "update { max_parallel = 0 }" };
        let meta =
            fields.iter().filter_map(|(path, value)| Some(format!("{} = {value:?}\n", path.strip_prefix("meta.")?)));
        let scaling = if fields.contains_key(SCALING) { "scaling {\nmin = 1\nmax = 4\n}" } else { "" };
        let (meta, count, image) = (meta.collect::<String>(), &fields[COUNT], &fields[IMAGE]);
        format!(
            "# {comment}\njob {id:?} {{\n{kind}\nmeta {{\n{meta}}}\ngroup \"main\" {{\ncount = {count}\n{scaling}\n\
             task \"app\" {{\ndriver = \"docker\"\nconfig {{ image = {image:?} }}\n}}\n}}\n}}\n"
        )
    }

    #[track_caller]
    fn expect<T: PartialEq + Debug>(&self, what: &str, found: T, expected: T) {
        assert_eq!(found, expected, "{what}, after\n{}", self.story());
    }

    fn fail(&self, failure: Failure) -> ! {
        panic!("{}, after\n{}", failure.message, self.story())
    }

    fn story(&self) -> String {
        let recent = &self.history[self.history.len().saturating_sub(16)..];
        let memory = self.managed.as_ref().map(|(_, memory)| memory);
        format!(
            "{}\nnow: {:?}\n  {:?}\n  {memory:?}\nbatch: {}",
            recent.join("\n"),
            self.program,
            self.live(),
            self.is_batch
        )
    }
}

/// Few values, so that edits often meet.
fn any_fields(dice: &mut Rng) -> Fields {
    let mut fields = Fields::from([COUNT, IMAGE, RELEASE, OWNER].map(|path| (path, dice.u8(1..=3).to_string())));
    fields.insert(SCALING, "true".into());
    fields.retain(|path, _| [COUNT, IMAGE].contains(path) || dice.bool());
    fields
}

fn ignore_list(program: &Program) -> Vec<&str> {
    program.ignored.iter().copied().collect()
}
