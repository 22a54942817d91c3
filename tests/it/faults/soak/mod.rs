//! A seeded walk through program edits, outside edits, runs and faults. It is held against a [`model`] after every step,
//! and each `up` against the [`promise`] of its preview.
//!
//! `SOAK_STEPS` and `SOAK_SEED` set its length and its course.

mod model;
mod promise;
mod saved_plan;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{chaos::Chaos, setting};
use crate::support::{Agent, Declared, Force, JOB, Op, Plugin, Relay, Slot, State, sleeper, unique};
use model::{COUNT, Expected, Fields, IMAGE, Live, MODIFY_INDEX, Memory, OWNER, Program, RELEASE, SCALING, STAMP};

/// Enough for the plugin to answer from the job list.
const JOBS: usize = 5;

#[test]
fn the_contract_holds_after_every_step() {
    let (steps, seed) = (setting("SOAK_STEPS", 120), setting("SOAK_SEED", 1));
    let (nomad, mut dice) = (Agent::shared_with_acl(), Rng::with_seed(seed));
    let reader = nomad.mint_token(r#"namespace "default" { capabilities = ["read-job", "parse-job"] }"#);
    let cluster = Cluster { nomad, relay: Relay::to(nomad.address()), reader, triggers: triggers(nomad) };
    let (relay, chaos) = (&cluster.relay, Chaos::new(seed).without_stalls());
    let mut subjects: Vec<Subject> = (0..JOBS).map(|number| Subject::new(&cluster, number, dice.fork())).collect();
    let mut tally = BTreeMap::<&str, usize>::new();
    subjects.iter_mut().for_each(|subject| assert_eq!(subject.up(), "create"));

    for step in 0..steps {
        if dice.u8(..3) == 0 {
            chaos.afflict(relay)
        } else {
            relay.heal()
        }
        let action = subjects[dice.usize(..JOBS)].act(step);
        *tally.entry(action).or_default() += 1;

        let preview = cluster.plugin();
        dice.shuffle(&mut subjects);
        relay.take();
        subjects.iter().for_each(|subject| subject.diff(&preview));
        assert_eq!(relay.writes(), [""; 0], "a preview wrote");
        assert!(!preview.take_messages().contains("drift was not checked"));
    }
    eprintln!("{steps} steps from seed {seed}, {} faults: {tally:?}", chaos.faults());
}

/// The triggers that programs choose from, each with the token that it gives a job.
fn triggers(nomad: &Agent) -> [Option<(u8, String)>; 3] {
    let plugin = Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.token() }));
    let token = |trigger: u8| {
        let inputs = json!({ "jobspec": sleeper(&unique("soak")), "restartTriggers": [trigger] });
        Live::read(&nomad.job(&plugin.create(JOB, "any", &inputs).unwrap().id)).token.unwrap()
    };
    [None, Some((1, token(1))), Some((2, token(2)))]
}

struct Cluster {
    nomad: &'static Agent,
    relay: Relay,
    /// A token that can't write, or ask Nomad for a plan.
    reader: String,
    triggers: [Option<(u8, String)>; 3],
}

impl Cluster {
    fn plugin(&self) -> Plugin {
        self.plugin_with(self.nomad.token().unwrap())
    }

    fn plugin_with(&self, token: &str) -> Plugin {
        Plugin::with_config(&json!({ "address": self.relay.address(), "secretId": token }))
    }

    fn live(&self, id: &str) -> Option<Live> {
        self.nomad.try_job(id).as_ref().map(Live::read)
    }

    fn is_marked(&self, id: &str) -> bool {
        let submission = |version| self.nomad.try_get(&format!("/v1/job/{id}/submission?version={version}"));
        (0..=self.nomad.version(id)).filter_map(submission).any(|it| it.to_string().contains("Registered by Pulumi"))
    }

    /// Fails the deployment of a job with canaries, after which Nomad reverts to the version before.
    fn reject_canaries(&self, id: &str) -> bool {
        self.nomad.wait_for_evaluations(id);
        let deployment = self.nomad.get(&format!("/v1/job/{id}/deployment"));
        let is_current = deployment["Status"] == "running" && deployment["JobVersion"] == self.nomad.version(id);
        let before = deployment["JobVersion"].as_u64().and_then(|version| version.checked_sub(1));
        let Some(before) = before.filter(|_| is_current) else { return false };
        self.nomad.put(&format!("/v1/job/{id}/stable"), json!({ "JobID": id, "JobVersion": before, "Stable": true }));
        self.nomad.fail_deployment(&deployment["ID"]);
        self.nomad.wait_for_evaluations(id);
        true
    }
}

/// One resource: its program, its state, and what the model makes of them.
struct Subject<'a> {
    cluster: &'a Cluster,
    /// The program gives its job one or the other.
    ids: [String; 2],
    dice: Rng,
    program: Program,
    comment: u8,
    has_canaries: bool,
    slot: Slot,
    memory: Option<Memory>,
    history: Vec<String>,
}

impl<'a> Subject<'a> {
    fn new(cluster: &'a Cluster, number: usize, mut dice: Rng) -> Self {
        let (is_batch, has_canaries) = (number < 2, number > 2);
        let ids = [unique("soak"), unique("soak")];
        let program = Program { id: ids[0].clone(), is_batch, fields: any_fields(&mut dice), ..Program::default() };
        Self {
            cluster,
            ids,
            dice,
            program,
            comment: 0,
            has_canaries,
            slot: Slot::default(),
            memory: None,
            history: Vec::new(),
        }
    }

    fn act(&mut self, step: u64) -> &'static str {
        self.history.push(format!("before step {step}: {:?}\n  {:?}", self.program, self.live()));
        let action = match self.dice.u8(..46) {
            0..=7 => self.up(),
            8..=11 => self.apply_a_saved_plan(),
            12..=15 => self.refresh(),
            16 => self.destroy(),
            17..=30 => self.edit_program(),
            31..=33 => self.force(),
            34..=36 if self.live().is_some() && self.cluster.reject_canaries(&self.program.id) => "reject the canaries",
            _ => self.meddle(),
        };
        self.history.push(format!("  {action}"));
        action
    }

    fn edit_program(&mut self) -> &'static str {
        let (dice, live) = (&mut self.dice.fork(), self.live());
        let Program { id, is_batch, fields, ignored, rerun_if_dead, waits, trigger } = &mut self.program;
        match (dice.u8(..22), live) {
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
            (7 | 8, _) => {
                *id = self.ids[usize::from(*id == self.ids[0])].clone();
                return "change the ID";
            }
            (9, _) => {
                *is_batch = !*is_batch;
                return "change the type";
            }
            (10..=12, _) => {
                *waits = !*waits;
                return "change detach";
            }
            (13..=16, _) => {
                trigger.clone_from(dice.choice(&self.cluster.triggers).unwrap());
                return "edit the triggers";
            }
            _ => {
                let path = dice.choice([COUNT, IMAGE, SCALING, RELEASE, OWNER]).unwrap();
                fields.remove(path);
                fields.extend(any_fields(dice).remove_entry(path));
            }
        }
        "edit the program"
    }

    fn meddle(&mut self) -> &'static str {
        let (nomad, mut dice) = (self.cluster.nomad, self.dice.fork());
        let id = if dice.u8(..4) == 0 { &self.ids[dice.usize(..2)] } else { &self.program.id };
        match (dice.u8(..12), self.cluster.live(id)) {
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
            (_, live) => {
                let fields = if dice.bool() { self.program.fields.clone() } else { any_fields(&mut dice) };
                let is_batch = live.map_or(self.program.is_batch != (dice.u8(..4) == 0), |live| live.is_batch);
                nomad.register(&self.jobspec(&Program { id: id.clone(), is_batch, fields, ..Program::default() }));
                "register"
            }
        }
    }

    fn expected(&self) -> Expected {
        self.program.up(self.memory.as_ref(), self.live().as_ref(), || self.cluster.is_marked(&self.program.id))
    }

    fn diff(&self, plugin: &Plugin) {
        let Some((state, memory)) = self.slot.current.as_ref().zip(self.memory.as_ref()) else { return };
        let (expected, replaces) = (self.expected(), self.program.replaces(&memory.last_run));
        let diff = plugin.diff(state, &self.declared().inputs, &ignore_list(&self.program));
        if matches!(expected, Expected::Refuse | Expected::Unspecified) {
            return;
        }
        let diff = diff.unwrap_or_else(|failure| self.fail(&failure.message));
        // A program that catches up with a job whose rollout has not ended has that rollout to wait for.
        let may_await = self.program.waits && self.program.fields != memory.last_run.fields;
        let changes = expected != Expected::Keep || replaces || self.program.updates_state(memory);
        let changes = changes || (may_await && diff.changes);
        self.expect("a preview's update and replace", (diff.changes, diff.replaces), (changes, replaces));
    }

    fn up(&mut self) -> &'static str {
        let (cluster, declared) = (self.cluster, self.declared());
        let (before, expected, old) = (self.live(), self.expected(), self.slot.clone());
        let other_id = &self.ids[usize::from(self.program.id == self.ids[0])];
        let other = cluster.live(other_id);

        cluster.relay.take();
        let preview = declared.preview(&cluster.plugin(), &self.slot);
        self.expect("a preview's writes", cluster.relay.writes(), Vec::new());
        let up = declared.up(&cluster.plugin(), &mut self.slot);
        self.history
            .push(format!("  preview, {:?}: {}\n  up, {:?}: {}", preview.op, preview.messages, up.op, up.messages));

        let (after, sent_writes) = (self.live(), !cluster.relay.writes().is_empty());
        let had_leftovers = !old.replaced.is_empty();
        let change = promise::Change { before: before.as_ref(), after: after.as_ref(), sent_writes, had_leftovers };
        if let Some(fault) = promise::broken(&preview, &up, &change) {
            self.fail(&format!("the `up` broke its preview: {fault}"));
        }
        let is_refused = promise::is_refusal(&up);
        let running = after.as_ref().filter(|live| !live.is_stopped).map(|live| (&live.fields, live.is_batch));
        match &expected {
            Expected::Keep | Expected::Refuse => self.expect("the job after an up", &after, &before),
            Expected::Write(fields) | Expected::Retry(fields) => {
                self.expect("the job after an up", running, Some((fields, self.program.is_batch)));
            }
            Expected::Unspecified => {}
        }
        if expected != Expected::Unspecified {
            self.expect("a refusal", is_refused, expected == Expected::Refuse);
        }
        if let (Expected::Write(_), Some(new)) = (&expected, &after) {
            let version = before.as_ref().filter(|old| old.created == new.created).map_or(0, |old| old.version + 1);
            self.expect("the version after one write", new.version, version);
        }
        let kept = self.memory.clone().filter(|_| matches!(up.op, Some(Op::Same | Op::Update)));
        if let (Some(memory), Some(old), Some(new), Expected::Write(_)) = (&kept, &before, &after, &expected)
            && let Some(token) = self.program.token(memory, old)
        {
            self.expect("the restart token", &new.token, &token);
        }
        // The job under the other ID is stopped once its successor has succeeded, and never before.
        let predecessor = old.current.iter().chain(&old.replaced).find(|state| state.id == *other_id);
        match predecessor.filter(|_| up.failure.is_none()) {
            Some(state) => self.expect_deleted(state, other, &up.messages),
            None => self.expect("the job under the other ID", cluster.live(other_id), other),
        }
        if is_refused {
            // A refusal would otherwise last for many steps.
            if self.dice.bool() && after.is_some() {
                cluster.nomad.purge(&self.program.id);
            }
            return "refusal";
        }

        let has_stepped = up.op != Some(Op::Same);
        let wait_failed = has_stepped && self.program.waits && running.is_some() && up.failure.is_some();
        self.expect("a failure", up.failure.is_some(), wait_failed);
        if self.program.waits && matches!(expected, Expected::Write(_) | Expected::Retry(_)) {
            self.expect("the wait for a job that has no node", wait_failed, true);
        }
        let seen = after.as_ref().filter(|_| has_stepped).map(|live| live.is_stopped);
        let saw_it_stopped = seen.unwrap_or(self.memory.as_ref().is_some_and(|memory| memory.saw_it_stopped));
        let unsettled = self.memory.take().filter(|_| wait_failed && up.op == Some(Op::Update));
        let settled = unsettled.map_or_else(|| self.program.clone(), |memory| memory.settled);
        let (mut is_borrowed, mut token, mut removed) =
            kept.clone().map(|it| (it.is_borrowed && before == after, it.token, it.removed)).unwrap_or_default();
        if up.messages.contains("is borrowed") {
            is_borrowed = true;
            self.expect("a mark on a job that is borrowed", self.submitted_mark(), false);
        }
        if let Some(new) = after.as_ref().filter(|_| has_stepped) {
            token.clone_from(&new.token);
            let old = before.iter().filter(|_| kept.is_some()).flat_map(|old| old.fields.clone());
            removed.extend(old.filter(|(path, _)| !new.fields.contains_key(path)));
        }
        let last_run = self.program.clone();
        self.memory = Some(Memory { last_run, settled, saw_it_stopped, wait_failed, is_borrowed, token, removed });
        match (up.op, before == after) {
            _ if wait_failed => "failed wait",
            (Some(Op::Replace), _) => "replace",
            (Some(Op::Create), false) => "create",
            (Some(Op::Create), true) => "adopt",
            (_, false) => "update",
            (_, true) => "up with nothing to write",
        }
    }

    fn submitted_mark(&self) -> bool {
        let (nomad, id) = (self.cluster.nomad, &self.program.id);
        let submission = nomad.try_get(&format!("/v1/job/{id}/submission?version={}", nomad.version(id)));
        submission.is_some_and(|it| it.to_string().contains("Registered by Pulumi"))
    }

    /// Forces the replacement of a running job whose program is as it was. That restarts it, and changes no field.
    fn force(&mut self) -> &'static str {
        let is_settled = |it: &Memory| it.last_run == self.program && !it.wait_failed && !it.is_borrowed;
        let can_force = self.memory.as_ref().is_some_and(is_settled) && self.slot.replaced.is_empty();
        let is_running = |live: &Live| !live.is_stopped && live.is_batch == self.program.is_batch;
        let Some(before) = self.live().filter(|live| can_force && is_running(live) && !self.program.waits) else {
            return self.up();
        };
        // Under `--replace`, the Create refuses a job that differs.
        let is_flag = self.dice.bool() && self.program.create(Some(&before), false) == Expected::Keep;
        let declared = self.declared().forced(if is_flag { Force::Flag } else { Force::Trigger });
        declared.preview(&self.cluster.plugin(), &self.slot).success(Op::Replace);
        self.expect("the job after a preview", self.live().as_ref(), Some(&before));
        let up = declared.up(&self.cluster.plugin(), &mut self.slot).success(Op::Replace);
        self.history.push(format!("  {:?}: {}", declared.force, up.messages));

        let after = self.live().unwrap();
        let restarted = Live { version: before.version + 1, token: after.token.clone(), ..before.clone() };
        self.expect("the job after a forced replacement", (&after, after.token != before.token), (&restarted, true));
        self.memory = Some(Memory {
            last_run: self.program.clone(),
            settled: self.program.clone(),
            saw_it_stopped: false,
            wait_failed: false,
            is_borrowed: up.messages.contains("is borrowed"),
            token: if is_flag { before.token } else { after.token },
            removed: BTreeSet::new(),
        });
        if is_flag { "replace by the flag" } else { "replace by a trigger" }
    }

    fn refresh(&mut self) -> &'static str {
        let Some((state, mut memory)) = self.slot.current.clone().zip(self.memory.clone()) else { return self.up() };
        let (cluster, is_read_only) = (self.cluster, self.dice.bool());
        let plugin = if is_read_only { cluster.plugin_with(&cluster.reader) } else { cluster.plugin() };
        let live = cluster.live(&memory.last_run.id);
        let found = plugin.refresh(&state, &ignore_list(&memory.last_run));
        let found = found.unwrap_or_else(|failure| self.fail(&failure.message));
        let is_specified =
            |live: &Live| live.is_batch == memory.last_run.is_batch && memory.last_run.token(&memory, live).is_some();
        if live.as_ref().is_none_or(is_specified) {
            let drifts = found.as_ref().map(|(_, diff)| diff.changes);
            self.expect("a refresh's drift", drifts, memory.refresh(live.as_ref()));
        }
        self.expect("the job after a refresh", &cluster.live(&memory.last_run.id), &live);
        memory.saw_it_stopped = live.map_or(memory.saw_it_stopped, |live| live.is_stopped);
        (self.slot.current, self.memory) = found.map(|(state, _)| (state, memory)).unzip();
        if is_read_only { "refresh with a read-only token" } else { "refresh" }
    }

    fn destroy(&mut self) -> &'static str {
        let (Slot { current, replaced }, plugin) = (std::mem::take(&mut self.slot), self.cluster.plugin());
        for state in current.iter().chain(&replaced) {
            let before = self.cluster.live(&state.id);
            plugin.delete(state).unwrap_or_else(|failure| self.fail(&failure.message));
            self.expect_deleted(state, before, &plugin.take_messages());
        }
        self.memory = None;
        "delete"
    }

    /// A delete stops the job that the state knows. It may leave one that was registered anew, but must say so.
    fn expect_deleted(&self, state: &State, before: Option<Live>, messages: &str) {
        let after = self.cluster.live(&state.id);
        // Marking an old version as stable makes it Nomad's latest, so a rejection here gives out a number twice.
        let is_renumbered = |live: &Live| live.has_canaries && state.outputs["version"] == live.version;
        let is_rewritten = || {
            let index = self.cluster.nomad.job(&state.id)["JobModifyIndex"].to_string();
            state.outputs["modifyIndex"] != index.as_str()
        };
        let is_another = before.as_ref().is_some_and(|live| {
            state.outputs["createIndex"] != live.created || (is_renumbered(live) && is_rewritten())
        });
        let is_borrowed = state.outputs["__memo"].as_str().is_some_and(|memo| memo.contains("borrowed"));
        if is_borrowed && before.is_some() && (after == before || !self.cluster.is_marked(&state.id)) {
            let says_so = messages.contains("has only borrowed it")
                || before.as_ref().is_some_and(|it| it.is_stopped)
                || messages.contains("left alone");
            return self.expect("a borrowed job after a delete", (after, says_so), (before, true));
        }
        if is_another && after == before && messages.contains("left alone") {
            return;
        }
        let expected = before.map(|live| (true, live.version + u64::from(!live.is_stopped)));
        self.expect(
            &format!("the job after a delete that said {messages:?}"),
            after.map(|live| (live.is_stopped, live.version)),
            expected,
        );
    }

    fn live(&self) -> Option<Live> {
        self.cluster.live(&self.program.id)
    }

    fn declared(&self) -> Declared {
        let Program { rerun_if_dead, waits, ignored, trigger, .. } = &self.program;
        let mut inputs =
            json!({ "jobspec": self.jobspec(&self.program), "rerunIfDead": rerun_if_dead, "detach": !waits });
        inputs["restartTriggers"] = trigger.iter().map(|(trigger, _)| Value::from(*trigger)).collect();
        let ignore = ignored.iter().map(ToString::to_string).collect();
        Declared { ignore, timeout: 0.03, ..Declared::new(JOB, &self.ids[0], inputs) }
    }

    /// With no client, a batch job never finishes and a deployment never ends by itself.
    fn jobspec(&self, program: &Program) -> String {
        let (Program { id, fields, is_batch, .. }, comment) = (program, self.comment);
        let kind = match (is_batch, self.has_canaries) {
            (true, _) => "type = \"batch\"",
            (false, true) => "update {\ncanary = 1\nauto_revert = true\nprogress_deadline = \"24h\"\n}",
            (false, false) => "update { max_parallel = 0 }",
        };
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

    fn fail(&self, message: &str) -> ! {
        panic!("{message}, after\n{}", self.story())
    }

    fn story(&self) -> String {
        let recent = &self.history[self.history.len().saturating_sub(16)..];
        format!("{}\nnow: {:?}\n  {:?}\n  {:?}", recent.join("\n"), self.program, self.live(), self.memory)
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
