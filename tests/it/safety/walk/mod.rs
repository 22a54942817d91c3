//! A seeded walk through the real engine, over jobs, variables, namespaces and host volumes.
//!
//! A step edits the program and makes one `pulumi up`, which may meet a mishap. After each step, what the program
//! declares and was there before is still there with its data, nobody else's object has changed, and the secret is in no
//! output or state file. After a clean run, the cluster has what the program declares and nothing that it has dropped.
//!
//! A second stack on the same cluster now and then runs a copy of the program. Neither changes what the other made.
//!
//! `WALK_STEPS` and `WALK_SEED` set its length and its course. The seed doesn't decide the engine's order of steps.

mod object;
mod program;
mod second_stack;

use std::{
    collections::BTreeMap,
    fs, mem,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI32, Ordering},
    },
};

use fastrand::Rng;
use serde_json::{Value, json};

use self::{
    object::{Key, Kind, Live},
    program::Program,
    second_stack::SecondStack,
};
use crate::{
    faults::setting,
    support::{Agent, Relay, Reply, Run, Stack, wait_until},
};

const CANARY: &str = "canary-5f1d";
/// The walk's addresses are two of its own cluster, and then this one.
const ELSEWHERE: usize = 2;

#[test]
fn nothing_is_lost_on_a_walk_through_the_engine() {
    let (steps, seed) = (setting("WALK_STEPS", 11), setting("WALK_SEED", 1));
    let mut walk = Walk::new(seed);
    let mut tally = BTreeMap::<String, usize>::new();
    let mut next = Some(Course::Clean);
    for step in 0..steps {
        walk.story.push(format!("step {step} from seed {seed}"));
        let course = next.take().unwrap_or_else(|| walk.plan());
        if course == Course::Copied {
            walk.step_second_stack()
        } else {
            walk.step(course)
        }
        // After these, the state doesn't know the cluster's objects until the same program has run again.
        next = matches!(course, Course::Killed | Course::Astray).then_some(Course::Clean);
        *tally.entry(format!("{course:?}")).or_default() += 1;
    }
    eprintln!("{steps} steps from seed {seed}: {tally:?}");
}

/// How a step's run goes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Course {
    Clean,
    /// A clean run with `--replace`.
    Forced,
    /// A resource fails, and some depend on it.
    Blocked,
    /// A job has a new ID, and crashes.
    Crashed,
    /// A resource is renamed and edited at once, with no alias. The next step adds the alias.
    Refused,
    /// The CLI is killed right after one of its writes has reached Nomad.
    Killed,
    /// A provider points at another cluster, where other people have objects of the same names.
    Astray,
    /// The second stack runs a copy of the program, and then an edit of that or a destroy.
    Copied,
}

struct Walk {
    nomad: &'static Agent,
    elsewhere: &'static Agent,
    relays: [Relay; 2],
    stack: Stack,
    second: SecondStack,
    dice: Rng,
    /// The courses to come. Drawing from a deck lets a short walk meet each of them.
    deck: Vec<Course>,
    program: Program,
    /// Other people's objects, and whether each is in the other cluster.
    foreign: BTreeMap<(Key, bool), Live>,
    is_settled: bool,
    /// Whether a run since the last clean one may have borrowed an object, as a rename with no alias does.
    may_have_borrowed: bool,
    story: Vec<String>,
}

impl Walk {
    fn new(seed: u64) -> Self {
        let (nomad, mut dice) = (Agent::shared_with_client(), Rng::with_seed(seed));
        let mut kinds = vec![Kind::Namespace, Kind::Job, Kind::Job, Kind::Variable];
        kinds.extend((nomad.release() >= (1, 10)).then_some(Kind::Volume));
        let stack = Stack::with_config(json!({}));
        stack.secret_config("canary", CANARY);
        let mut walk = Self {
            nomad,
            elsewhere: Agent::shared(),
            relays: [(); 2].map(|()| Relay::to(nomad.address())),
            stack,
            second: SecondStack::new(nomad),
            program: Program::new(kinds.clone(), &mut dice),
            dice,
            deck: Vec::new(),
            foreign: BTreeMap::new(),
            is_settled: false,
            may_have_borrowed: false,
            story: Vec::new(),
        };
        kinds.into_iter().for_each(|kind| walk.add_foreign(Key::new(kind, "default"), false));
        walk
    }

    fn cluster(&self, is_elsewhere: bool) -> &'static Agent {
        if is_elsewhere { self.elsewhere } else { self.nomad }
    }

    fn add_foreign(&mut self, key: Key, is_elsewhere: bool) {
        let nomad = self.cluster(is_elsewhere);
        if key.look(nomad).is_none() {
            key.create_by_hand(nomad);
            self.foreign.insert((key.clone(), is_elsewhere), key.look(nomad).unwrap());
        }
    }

    /// Edits the program, and chooses how the run goes.
    fn plan(&mut self) -> Course {
        use Course::*;
        if self.deck.is_empty() {
            self.deck = vec![Clean, Forced, Blocked, Crashed, Refused, Killed, Astray, Copied];
            self.dice.shuffle(&mut self.deck);
        }
        let keeps_program = |course: Course| matches!(course, Astray | Copied);
        let course = self.deck.pop_if(|course| !keeps_program(*course) || self.is_settled).unwrap_or(Clean);
        for _ in 0..if keeps_program(course) { 0 } else { self.dice.u8(1..=3) } {
            self.story.push(self.program.edit(&mut self.dice));
        }
        course
    }

    fn step(&mut self, course: Course) {
        let (addresses, dice) = (self.program.addresses, &mut self.dice.fork());
        let mut flags = Vec::from_iter((dice.u8(..4) > 0).then(|| "--continue-on-error".to_owned()));
        let (mut must_succeed, mut mend) = (matches!(course, Course::Clean | Course::Forced), None);
        let subject = match course {
            Course::Forced => self.program.untouched(dice, &[Kind::Namespace, Kind::Job, Kind::Variable, Kind::Volume]),
            Course::Crashed => self.program.untouched(dice, &[Kind::Job]),
            Course::Refused => self.program.untouched(dice, &[Kind::Job, Kind::Variable, Kind::Volume]),
            _ => self.program.untouched(dice, &[Kind::Job, Kind::Variable]),
        };
        match (course, subject.map(|at| (at, &mut self.program.objects[at]))) {
            (Course::Forced, Some((_, object))) => {
                flags.extend(["--replace".to_owned(), object.urn()]);
                // A volume's successor would be empty, so it is refused.
                must_succeed = object.key.kind != Kind::Volume;
            }
            (Course::Crashed, Some((_, object))) => {
                object.succeed();
                object.crashes = true;
            }
            (Course::Refused, Some((at, object))) => {
                object.value += 1;
                mend = Some((at, object.rename()));
            }
            (Course::Crashed | Course::Refused, None) => must_succeed = true,
            (Course::Blocked, _) => {
                let objects = self.program.objects.iter().filter(|it| dice.u8(..4) < if it.is_touched { 3 } else { 1 });
                self.program.blocked = Some(objects.map(|it| it.resource.clone()).collect());
            }
            (Course::Astray, _) => self.go_astray(subject),
            _ => {}
        }
        self.story.push(format!("{course:?} {flags:?} {:?}", subject.and_then(|at| self.program.objects.get(at))));

        let before = self.look();
        let run = self.run(&flags, (course == Course::Killed).then(|| dice.i32(1..=2)));
        self.expect(&run, "the run to succeed", run.status.success() || !must_succeed);
        self.expect(&run, "the run to fail", !run.status.success() || (mend.is_none() && course != Course::Blocked));
        self.inspect(&run, &before, subject.filter(|_| course == Course::Forced));
        if !run.status.success() && flags.iter().any(|flag| flag == "--continue-on-error") {
            repair_dependencies(&self.stack);
        }
        self.may_have_borrowed |= course == Course::Killed || run.output().contains("borrowed");
        self.is_settled = run.status.success() && course != Course::Astray;
        if self.is_settled {
            self.inspect_settled(&run);
            self.adopt_borrowed();
        }

        match course {
            Course::Astray => self.remove_abandoned(),
            Course::Killed => self.import_unrecorded_volumes(),
            _ => {}
        }
        (self.program.addresses, self.program.blocked) = (addresses, None);
        self.program.objects.iter_mut().for_each(|object| object.crashes = false);
        if let Some((at, old_name)) = mend {
            self.program.objects[at].alias = Some(old_name);
        }
    }

    fn go_astray(&mut self, subject: Option<usize>) {
        let mut keys: Vec<Key> = self.program.objects.iter().map(|object| object.key.clone()).collect();
        keys.sort();
        for key in keys {
            match key.kind {
                Kind::Namespace | Kind::Job | Kind::Variable => self.add_foreign(key, true),
                Kind::Volume => {}
            }
        }
        let provider = subject.map_or(0, |at| self.program.objects[at].provider);
        self.program.addresses[provider] = ELSEWHERE;
        match subject {
            Some(at) if self.dice.bool() => self.story.push(self.program.remove(at)),
            Some(at) => self.program.objects[at].value += 1,
            None => {}
        }
    }

    /// Does as the warning says, so that later steps can edit and drop the object. That writes nothing.
    fn adopt_borrowed(&mut self) {
        if mem::take(&mut self.may_have_borrowed) {
            let before = self.look();
            let run = self.stack.env("PULUMI_NOMAD_ADOPT_EXISTING", "true").try_up(&[]);
            self.stack.unset_env("PULUMI_NOMAD_ADOPT_EXISTING");
            self.expect(&run, "an adoption that writes nothing", run.status.success() && self.look() == before);
        }
    }

    fn step_second_stack(&mut self) {
        let before = self.look();
        for is_copy in [true, false] {
            let (done, run) = self.second.step(&self.program, is_copy, &mut self.dice);
            self.story.push(format!("the second stack runs {done}"));
            self.expect(&run, &format!("the first stack's objects to stay {before:?}"), self.look() == before);
        }
        self.foreign.retain(|(key, _), _| !self.second.keys.contains(key));
        self.foreign.extend(self.second.made(&self.program).map(|(key, live)| ((key, false), live)));
    }

    /// What the program dropped while its provider pointed elsewhere stays in the first cluster, as the manual says.
    fn remove_abandoned(&self) {
        for Key { kind, namespace, name } in &self.program.dropped {
            let route = if *kind == Kind::Job { "job" } else { "var" };
            self.nomad.in_namespace(namespace).delete(&format!("/v1/{route}/{name}"));
        }
    }

    /// A Create adopts no volume, so one that a killed run has made must be imported, as its error says.
    fn import_unrecorded_volumes(&self) {
        for object in self.program.objects.iter().filter(|it| it.key.kind == Kind::Volume && it.alias.is_none()) {
            let Some(volume) = object.key.volume(self.nomad) else { continue };
            if self.stack.state(&object.resource).is_null() {
                let mut program = self.program.yaml(&self.addresses());
                let declared = &mut program["resources"][&object.resource];
                declared["options"]["import"] = format!("{}@default", volume["ID"].as_str().unwrap()).into();
                let targets = ["--target", &object.urn()];
                self.stack.program(program).try_up(&targets).success();
            }
        }
    }

    fn addresses(&self) -> [&str; 3] {
        [self.relays[0].address(), self.relays[1].address(), self.elsewhere.address()]
    }

    /// Runs `up`, and kills it after this many writes, if it makes that many.
    fn run(&self, flags: &[String], kill_after: Option<i32>) -> Run {
        self.stack.program(self.program.yaml(&self.addresses()));
        let writes_left = Arc::new(AtomicI32::new(kill_after.unwrap_or(i32::MAX)));
        let is_due = Arc::new(AtomicBool::new(false));
        for relay in &self.relays {
            let (writes_left, is_due) = (Arc::clone(&writes_left), Arc::clone(&is_due));
            relay.take();
            relay.on(move |call| match call.request.is_write().then(|| writes_left.fetch_sub(1, Ordering::SeqCst)) {
                None | Some(2..) => Reply::Pass,
                Some(1) => {
                    call.forward();
                    is_due.store(true, Ordering::SeqCst);
                    Reply::Stall
                }
                Some(_) => Reply::Stall,
            });
        }

        let flags = flags.iter().map(String::as_str);
        let mut running =
            self.stack.spawn(&["up", "--yes", "--skip-preview"].into_iter().chain(flags).collect::<Vec<_>>());
        wait_until("the run to end or write", || running.has_ended() || is_due.load(Ordering::SeqCst));
        if !running.has_ended() {
            let plugins = running.plugins();
            running.kill();
            // One that has ended and was not reaped yet has no command line.
            let has_left = |pid: &u32| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
            wait_until("the plugins to leave", || plugins.iter().all(has_left));
            fs::remove_dir_all(self.stack.root().join("state/.pulumi/locks")).unwrap();
            // The CLI renames its state into place, but writes the attributes beside it directly. A kill can leave them
            // empty, and then the state doesn't load.
            let attributes = self.stack.state_path().with_extension("json.attrs");
            if fs::read(&attributes).is_ok_and(|bytes| bytes.is_empty()) {
                fs::remove_file(attributes).unwrap();
            }
        }
        running.wait()
    }

    /// The objects that the program declares or is replacing, as far as they exist.
    fn look(&self) -> BTreeMap<Key, Live> {
        let keys = self.program.objects.iter().flat_map(|object| [&object.key].into_iter().chain(&object.predecessor));
        keys.filter_map(|key| Some((key.clone(), key.look(self.nomad)?))).collect()
    }

    fn inspect(&self, run: &Run, before: &BTreeMap<Key, Live>, forced: Option<usize>) {
        let now = self.look();
        for (at, object) in self.program.objects.iter().enumerate() {
            let (key, was, is) = (&object.key, before.get(&object.key), now.get(&object.key));
            let is_kept = |was: &Live| match is {
                Some(is) if is.value != was.value => (is.created, is.value) == (was.created, object.value),
                // A job whose value stays is written again only to restart it, or to mend its crash.
                Some(is) if key.kind == Kind::Job && forced == Some(at) => is.created == was.created && is != was,
                Some(is) if key.kind == Kind::Job && object.predecessor.is_none() => is == was,
                Some(is) => is.created == was.created,
                None => false,
            };
            self.expect(run, &format!("{key:?} to stay, which was {was:?} and is {is:?}"), was.is_none_or(is_kept));
            if key.kind == Kind::Volume && is.is_some() {
                self.expect(run, &format!("{key:?} to have its data"), key.fill(self.nomad) || was.is_none());
            }
            if let Some(old) = object.predecessor.as_ref().filter(|_| is.is_none() || object.crashes) {
                self.expect(run, &format!("{old:?} to wait for its successor"), now.get(old) == before.get(old));
            }
        }
        for ((key, is_elsewhere), was) in &self.foreign {
            let is = key.look(self.cluster(*is_elsewhere));
            self.expect(run, &format!("someone else's {key:?} to stay {was:?}, not {is:?}"), is.as_ref() == Some(was));
        }

        self.expect(run, "no secret in the output", !format!("{}{}", run.output(), json!(run.events)).contains(CANARY));
        let state = self.stack.root().join("state");
        for file in files(&state) {
            let is_clear = String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(CANARY);
            self.expect(run, &format!("no secret in {}", file.display()), !is_clear);
        }
        // So that the next step doesn't read these again.
        let _ = fs::remove_dir_all(state.join(".pulumi/history"));
    }

    fn inspect_settled(&mut self, run: &Run) {
        for key in self.program.settle() {
            self.expect(run, &format!("{key:?} to be gone"), key.look(self.nomad).is_none());
        }
        let now = self.look();
        for object in &self.program.objects {
            let is_deployed = now.get(&object.key).is_some_and(|live| live.value == object.value);
            self.expect(run, &format!("{object:?} to be deployed"), is_deployed);
        }
        let state: Value = serde_json::from_str(&self.stack.state_file()).unwrap();
        let resources = state["checkpoint"]["latest"]["resources"].as_array().unwrap();
        let stored = resources.iter().filter(|it| it["type"].as_str().unwrap().starts_with("nomad:")).count();
        self.expect(run, "the state to have the program's resources alone", stored == self.program.objects.len());
    }

    #[track_caller]
    fn expect(&self, run: &Run, what: &str, holds: bool) {
        let recent = &self.story[self.story.len().saturating_sub(25)..];
        assert!(holds, "expected {what}, after\n{}\n\n{run}", recent.join("\n"));
    }
}

/// The engine may drop a resource that a skipped one still depends on, and then refuses the state that it wrote.
fn repair_dependencies(stack: &Stack) {
    if stack.state_file().contains("refers to missing dependency") {
        eprintln!("repairing the state");
        stack.pulumi(&["state", "repair", "--yes"]).success();
    }
}

fn files(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> {
    walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
}
