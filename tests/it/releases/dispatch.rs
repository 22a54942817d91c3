//! `JobDispatch`.

use serde_json::{Value, json};

use super::{DISPATCH, children, parameterized};
use crate::support::{
    Agent, Api, Declared, JOB, Op, Plugin, Relay, Report, Slot, Stack, Stage, UNKNOWN, secret, unique, wait_until,
};

/// One resource, with a new plugin for each run.
struct Subject<'a> {
    nomad: &'a Api,
    slot: Slot,
    timeout: f64,
}

impl<'a> Subject<'a> {
    fn new(nomad: &'a Api) -> Self {
        Self { nomad, slot: Slot::default(), timeout: 0.0 }
    }

    fn plugin(&self) -> Plugin {
        Plugin::with_config(&json!({ "address": self.nomad.address(), "secretId": self.nomad.token() }))
    }

    fn preview(&self, inputs: &Value) -> Report {
        Declared::new(DISPATCH, "seed", inputs.clone()).preview(&self.plugin(), &self.slot)
    }

    fn up(&mut self, inputs: &Value) -> Report {
        Declared { timeout: self.timeout, ..Declared::new(DISPATCH, "seed", inputs.clone()) }
            .up(&self.plugin(), &mut self.slot)
    }

    fn refresh(&mut self) {
        let (state, diff) = self.plugin().refresh(self.slot.current.as_ref().unwrap(), &[]).unwrap().unwrap();
        assert!(!diff.changes);
        self.slot.current = Some(state);
    }

    fn output(&self, name: &str) -> String {
        self.slot.current.as_ref().unwrap().outputs[name].as_str().unwrap().to_owned()
    }
}

fn with(inputs: &Value, name: &str, value: Value) -> Value {
    let mut inputs = inputs.clone();
    inputs[name] = value;
    inputs
}

#[test]
fn it_runs_once_for_each_change_of_its_inputs() {
    let (namespace, acl) = (unique("shop"), Agent::shared_with_acl());
    let nomad = acl.create_namespace(&namespace);
    let rules = format!("namespace {namespace:?} {{ capabilities = [\"read-job\", \"dispatch-job\"] }}");
    let (parent, team) = (parameterized(&Stage::empty(), "true"), nomad.with_token(&acl.mint_token(&rules)));
    nomad.register(&parent.hcl());
    let count = || children(&nomad, &parent.id).len();
    let first = json!({
        "jobId": parent.id, "namespace": namespace, "detach": true, "meta": { "dataset": "" },
        "payload": "\u{feff}é\r\n", "triggers": [1, { "a": null, "b": 0.5 }, ""],
    });
    let mut seed = Subject::new(&team);
    seed.up(&first).success(Op::Create);
    let child = nomad.job(&seed.output("dispatchedJobId"));
    assert_eq!([&child["Meta"], &child["Payload"]], [&json!({ "dataset": "" }), &json!("77u/w6kNCg==")]);
    seed.up(&first).success(Op::Same);

    // Each change is followed by the change back.
    for (name, value) in [("meta", json!({ "dataset": "x" })), ("payload", json!("")), ("triggers", json!({ "v": 2 }))]
    {
        for inputs in [&with(&first, name, value), &first] {
            let before = count();
            seed.up(inputs).success(Op::Update);
            assert_eq!(children(&nomad, &parent.id)[before..], [seed.output("dispatchedJobId")], "{name}");
        }
    }

    // Neither a collected child, nor an edit to the job, nor `detach` is a reason to run.
    nomad.purge(&seed.output("dispatchedJobId"));
    nomad.register(&parent.running("false").hcl());
    seed.refresh();
    seed.up(&first).success(Op::Same);
    seed.up(&with(&first, "detach", json!(false))).success(Op::Update);
    seed.plugin().delete(seed.slot.current.as_ref().unwrap()).unwrap();
    assert_eq!((count(), &nomad.job(&parent.id)["Stop"]), (6, &json!(false)));

    // A new resource looks like the run after a killed one, unless the job was stopped in between, as by a destroy.
    Subject::new(&team).up(&first).success(Op::Create).assert_says("change `triggers`");
    nomad.stop(&parent.id);
    Subject::new(&team).up(&first).failure("it is stopped");
    nomad.register(&parent.hcl());
    Subject::new(&team).up(&first).success(Op::Create);
    assert_eq!(count(), 7);

    // A token that can't see the child starts none that it would have to wait for.
    let blind = nomad.with_token(&acl.mint_token(&rules.replace("\"read-job\", ", "")));
    Subject::new(&blind).up(&with(&first, "detach", json!(false))).failure("`read-job`");
    Subject::new(&blind).up(&first).success(Op::Create);
    assert_eq!(count(), 8);
    assert!(seed.plugin().import(DISPATCH, "seed", &parent.id).unwrap_err().message.contains("cannot be imported"));
}

#[test]
fn the_preview_refuses_what_nomad_would() {
    let (nomad, stage) = (Agent::shared(), Stage::empty());
    let parent = parameterized(&stage, "true");
    let strict = parent.hcl().replace("meta_optional", "meta_required");
    let mut job = Slot::default();
    let declare = |jobspec: &str| Declared::new(JOB, "job", json!({ "jobspec": jobspec }));
    let bare = json!({ "jobId": parent.id, "detach": true });
    let preview_after = |jobspec: &str, job: &Slot| {
        let plugin = Plugin::new(nomad.address());
        assert!(declare(jobspec).preview(&plugin, job).failure.is_none());
        Declared::new(DISPATCH, "seed", bare.clone()).preview(&plugin, &Slot::default())
    };

    // What counts is the job as this run will leave it.
    preview_after(&strict, &job).failure("`meta` lacks `dataset`");
    declare(&strict).up(&Plugin::new(nomad.address()), &mut job).success(Op::Create);
    preview_after(&strict, &job).failure("`meta` lacks `dataset`");
    preview_after(&parent.hcl(), &job).success(Op::Create);
    preview_after(UNKNOWN, &job).success(Op::Create);

    let relay = Relay::to(nomad.address());
    let through = Api::new(relay.address());
    let mut seed = Subject::new(&through);
    let large = with(&bare, "payload", secret("hunter2 ".repeat(2049)));
    seed.preview(&with(&large, "jobId", json!(UNKNOWN))).failure("`payload` has 16392 bytes");
    seed.preview(&with(&bare, "meta", json!(UNKNOWN))).success(Op::Create);
    seed.preview(&with(&bare, "meta", json!({ "dataset": "a", "colour": "b" }))).failure("`meta` has `colour`");
    seed.up(&bare).failure("`meta` lacks `dataset`");
    let absent = with(&bare, "jobId", json!(unique("absent")));
    seed.preview(&absent).success(Op::Create);
    seed.up(&absent).failure("there is no such job");
    assert_eq!(relay.writes(), [""; 0]);
}

#[test]
fn a_child_that_failed_is_retried_and_one_that_nobody_saw_end_is_not() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let script = format!("[ $NOMAD_META_dataset != bad ] || exit 3; {}", stage.hang_until_fixed());
    let parent = parameterized(&stage, &script);
    nomad.register(&parent.hcl());
    let inputs = |dataset: &str| json!({ "jobId": parent.id, "meta": { "dataset": dataset } });

    let mut failing = Subject::new(nomad);
    failing.up(&inputs("bad")).failure("Exit Code: 3");
    nomad.purge(&failing.output("dispatchedJobId"));
    failing.refresh();
    failing.preview(&inputs("bad")).success(Op::Update).assert_says("will be dispatched again");
    failing.up(&inputs("bad")).failure("Exit Code: 3");
    assert_eq!((stage.runs(&parent), failing.output("status").as_str()), (2, "failed"));

    let [mut awaited, mut refreshed, mut lost] = ["awaited", "refreshed", "lost"].map(|dataset| {
        let mut subject = Subject { timeout: 0.05, ..Subject::new(nomad) };
        subject.up(&inputs(dataset)).failure("was not ready in time");
        Subject { timeout: 0.0, ..subject }
    });
    stage.fix();
    awaited.preview(&inputs("awaited")).success(Op::Update).assert_says("not repeated");
    awaited.up(&inputs("awaited")).success(Op::Update);
    for child in [&refreshed, &lost].map(|subject| subject.output("dispatchedJobId")) {
        wait_until("the child to end", || nomad.job(&child)["Status"] == "dead");
    }
    refreshed.refresh();
    [&refreshed, &lost].iter().for_each(|subject| nomad.purge(&subject.output("dispatchedJobId")));
    refreshed.up(&inputs("refreshed")).success(Op::Same);
    lost.refresh();
    lost.preview(&inputs("lost")).failure("nobody saw how it ended");
    lost.up(&inputs("lost")).failure("change `triggers`");
    lost.up(&with(&inputs("lost"), "detach", json!(true))).success(Op::Update);
    assert_eq!([&awaited, &refreshed, &lost].map(|it| it.output("status")), ["complete", "complete", "detached"]);
    assert_eq!(stage.runs(&parent), 5);
}

/// The YAML host has no `replacementTrigger`.
const REPLACED: &str = r#"
import json, os
import pulumi

for name, parent in json.load(open("parents.json")).items():
    options = pulumi.ResourceOptions(
        version="2.6.1",
        delete_before_replace=name.endswith("First"),
        replacement_trigger=os.environ["ROUND"] if name.startswith("triggered") else None,
    )
    pulumi.CustomResource("nomad:index/jobDispatch:JobDispatch", name, {"jobId": parent}, options)
"#;

#[test]
fn a_replacement_dispatches_once_more() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let parents = [(); 4].map(|()| parameterized(&stage, "true"));
    parents.iter().for_each(|parent| drop(nomad.register(&parent.hcl())));
    let named = || ["forced", "forcedFirst", "triggered", "triggeredFirst"].into_iter().zip(&parents);
    let stack = Stack::python(json!({ "nomad:address": nomad.address() }));
    stack
        .write("parents.json", named().map(|(name, parent)| (name, parent.id.as_str())).collect::<Value>().to_string());
    stack.write("__main__.py", REPLACED);
    stack.env("ROUND", "1").up();
    for round in [2, 3] {
        let run = stack.env("ROUND", &round.to_string()).try_up(&["--replace", "**::forced*"]).success();
        assert_eq!(parents.each_ref().map(|parent| stage.runs(parent)), [round; 4], "{run}");
        let run = run.assert_silent_on("stays in place");
        // The first plain `--replace` becomes known only once the state is stored.
        for (name, parent) in named().skip(usize::from(round == 2)) {
            let newest = children(nomad, &parent.id).pop().unwrap();
            assert_eq!(stack.state(name)["outputs"]["dispatchedJobId"], newest, "{run}");
        }
    }
    stack.up().assert_changes(&[]);
}

#[test]
fn a_forced_replacement_that_is_killed_dispatches_once() {
    let (nomad, parent) = (Agent::shared(), parameterized(&Stage::empty(), "true"));
    nomad.register(&parent.hcl());
    let (inputs, mut seed) = (json!({ "jobId": parent.id, "detach": true }), Subject::new(nomad));
    seed.up(&inputs).success(Op::Create);
    nomad.purge(&seed.output("dispatchedJobId"));
    // The killed run stores nothing. Under `--replace`, the engine shows the old state to the Delete alone.
    Subject::new(nomad).up(&inputs).success(Op::Create);
    seed.slot = Slot { current: None, replaced: Vec::from_iter(seed.slot.current.take()) };
    seed.up(&inputs).success(Op::Create);
    assert_eq!(children(nomad, &parent.id), [seed.output("dispatchedJobId")]);
}

#[test]
fn a_hooks_retry_dispatches_again() {
    let (nomad, stage) = (Agent::shared_with_client(), Stage::empty());
    let parent = parameterized(&stage, &stage.fail_until_fixed());
    nomad.register(&parent.hcl());
    let (plugin, inputs) = (Plugin::new(nomad.address()), json!({ "jobId": parent.id }));
    let failed = plugin.create(DISPATCH, "seed", &inputs).unwrap_err().partial.unwrap();
    // The engine makes the same Update twice, with the state from before the first.
    let checked = plugin.check(&failed, &inputs).unwrap();
    plugin.update_checked(&failed, checked.clone(), &[]).unwrap_err();
    stage.fix();
    plugin.update_checked(&failed, checked, &[]).unwrap();
    assert_eq!(stage.runs(&parent), 3);
}
