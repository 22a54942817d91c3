//! The engine replaces a resource by creating and then deleting, which must never end with the job stopped.

use serde_json::{Value, json};

use crate::support::{Agent, Api, JOB, Relay, Resource, SERVE, Script, Stack, provider, unique, urn, wait_until};

fn service() -> Script {
    Script::new("service", SERVE)
}

fn at(address: &str) -> Resource {
    provider(json!({ "address": address }))
}

/// A job's version and whether it is stopped.
fn standing(nomad: &Api, script: &Script) -> (u64, bool) {
    let job = nomad.job(&script.id);
    (job["Version"].as_u64().unwrap(), job["Stop"] == true)
}

const UNTOUCHED: (u64, bool) = (0, false);
const STOPPED: (u64, bool) = (1, true);

/// Jobs that are replaced in every way that keeps their identity.
struct SameJobs {
    nomad: &'static Agent,
    /// A second address of the same cluster.
    relay: Relay,
    stack: Stack,
    jobs: [Script; 6],
}

impl SameJobs {
    fn deploy() -> Self {
        let nomad = Agent::shared();
        let (relay, stack) = (Relay::to(nomad.address()), Stack::new(nomad.address()));
        let this = Self { nomad, relay, stack, jobs: std::array::from_fn(|_| service()) };
        this.stack.resources(this.program("old")).up();
        this
    }

    fn program(&self, age: &str) -> Value {
        let [forced, on_change, renamed, moved, rerouted, handed_over] = self.jobs.each_ref().map(Script::resource);
        let is_new = age == "new";
        let pick = |old, new| if is_new { new } else { old };
        json!({
            "first": at(self.nomad.address()),
            "second": at(self.nomad.address()),
            "relayed": at(self.relay.address()),
            "forced": forced.set("purgeOnDestroy", true),
            "on-change": on_change.set("policyOverride", is_new).option("replaceOnChanges", ["policyOverride"]),
            format!("renamed-{age}"): renamed,
            format!("moved-{age}"): moved.provider(pick("first", "second")),
            format!("rerouted-{age}"): rerouted.provider(pick("first", "relayed")),
            "handed-over": handed_over.provider(pick("first", "relayed")),
        })
    }

    #[track_caller]
    fn assert_all_run(&self, forced_version: u64) {
        // `replaceOnChanges` deletes first, which is a stop and a start.
        let want = [(forced_version, false), (2, false), UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED];
        assert_eq!(self.jobs.each_ref().map(|script| standing(self.nomad, script)), want);
    }

    fn assert_destroy_stops_all(&self) {
        self.stack.assert_no_changes();
        self.stack.destroy();
        assert_eq!(self.nomad.try_job(&self.jobs[0].id), None);
        assert!(self.jobs[1..].iter().all(|script| standing(self.nomad, script).1));
    }
}

#[test]
fn a_job_replaced_by_itself_is_running_afterwards() {
    let same = SameJobs::deploy();
    // With the preview, whose provider processes have the same parent as the update's.
    let run =
        same.stack.resources(same.program("new")).pulumi(&["up", "--yes", "--replace", &urn(JOB, "forced")]).success();
    assert!(run.messages("renamed-old").contains("still declares"), "{run}");
    same.assert_all_run(1);
    same.assert_destroy_stops_all();
}

#[test]
fn a_replacement_that_is_cut_short_is_finished_by_the_next_run() {
    let same = SameJobs::deploy();
    let mut program = same.program("new");
    let others = ["forced", "on-change", "renamed-new", "moved-new", "rerouted-new", "handed-over"];
    let doomed = service().in_job("namespace = \"nowhere\"").resource();
    program["doomed"] = json!(doomed.option("dependsOn", others.map(|name| format!("${{{name}}}"))));
    let run = same.stack.resources(program).try_up(&["--replace", &urn(JOB, "forced")]).failure();
    assert_eq!(run.ops("renamed-old"), [""; 0], "the deletes are put off");

    let run = same.stack.resources(same.program("new")).up();
    assert_eq!(run.ops("renamed-old"), ["delete"]);
    assert!(run.ops("forced").iter().any(|op| op.starts_with("delete")), "{run}");
    // The run that restarts a job is the one that was asked to.
    same.assert_all_run(0);
    same.assert_destroy_stops_all();
}

#[test]
fn a_rename_that_is_refused_leaves_the_job_running_though_the_run_goes_on() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), service());
    stack.resources(json!({ "old": script.resource() })).up();
    stack.resources(json!({ "new": script.count(2).resource() }));
    let run = stack.try_up(&["--continue-on-error"]).failure().assert_says("give it an alias");
    assert_eq!(run.ops("old"), ["delete"]);
    assert_eq!(standing(nomad, &script), UNTOUCHED);
}

#[test]
fn a_job_of_the_same_id_in_another_cluster_or_region_is_another_job() {
    let east = Agent::builder().region("east").start();
    let west = Agent::builder().region("west").join(&east).start();
    let apart = Agent::builder().region("east").start();
    wait_until("the regions to meet", || east.list("/v1/regions").len() == 2);
    let stack = Stack::new(east.address());
    let (emigrant, twin, traveller) = (service(), service(), service());
    let in_region = |region| traveller.in_job(&format!("region = \"{region}\"")).resource();
    stack.resources(json!({
        "apart": at(apart.address()),
        "emigrant-old": emigrant.resource(),
        "twin-here": twin.resource(),
        "twin-there": twin.resource().provider("apart"),
        "traveller": in_region("east"),
    }));
    stack.up();

    stack.resources(json!({
        "apart": at(apart.address()),
        "emigrant-new": emigrant.resource().provider("apart"),
        "twin-there": twin.resource().provider("apart"),
        "traveller": in_region("west"),
    }));
    stack.up();
    for (script, now) in [(&emigrant, &apart), (&twin, &apart), (&traveller, &west)] {
        assert_eq!((standing(&east, script), standing(now, script)), (STOPPED, UNTOUCHED), "{}", script.hcl());
    }
    stack.assert_no_changes();
    stack.destroy();
    assert_eq!(standing(&west, &traveller), STOPPED);
}

#[test]
fn a_new_id_namespace_or_type_orphans_nothing() {
    let nomad = Agent::shared_with_client();
    let (stack, name) = (Stack::new(nomad.address()), unique("shop"));
    let shop = nomad.create_namespace(&name);
    let idle = || service().count(0);
    let (old_id, new_id, left, successor, moving, left_too) = (idle(), idle(), idle(), idle(), idle(), idle());
    let (retyped, scheduled) = (service(), Script::new("batch", "true").count(0));
    let leaving = |script: &Script| script.resource().set("deregisterOnIdChange", false);
    stack.resources(json!({
        "id": old_id.resource(),
        "left": leaving(&left),
        "namespace": moving.resource(),
        "left-too": leaving(&left_too),
        "type": retyped.awaited(),
        "periodic": scheduled.resource(),
    }));
    stack.up();

    let into_shop = format!("namespace = \"{name}\"");
    stack.resources(json!({
        "id": new_id.resource(),
        "left": leaving(&successor),
        "namespace": moving.in_job(&into_shop).resource(),
        "left-too": leaving(&left_too.in_job(&into_shop)),
        "type": retyped.kind("system").awaited(),
        "periodic": scheduled.in_job("periodic { cron = \"0 0 1 1 *\" }").resource(),
    }));
    assert!(stack.preview().messages("type").contains("purged"));
    let run = stack.up();
    for name in ["id", "namespace", "left-too"] {
        assert_eq!(run.ops(name), ["create-replacement", "replace", "delete-replaced"], "{name}");
    }
    for name in ["type", "periodic"] {
        assert_eq!(run.ops(name), ["delete-replaced", "replace", "create-replacement"], "{name}");
    }
    assert_eq!(run.ops("left"), ["update"]);
    assert_eq!([&old_id, &moving, &left_too].map(|script| standing(nomad, script)), [STOPPED; 3]);
    assert_eq!([&new_id, &left, &successor].map(|script| standing(nomad, script)), [UNTOUCHED; 3]);
    assert_eq!([&moving, &left_too].map(|script| standing(&shop, script)), [UNTOUCHED; 2]);
    assert_eq!(nomad.job(&retyped.id)["Type"], "system");
    nomad.wait_for_running(&retyped.id, 1);
    assert!(nomad.job(&scheduled.id)["Periodic"].is_object());

    stack.assert_no_changes();
    stack.destroy();
    assert_eq!([&left, &successor].map(|script| standing(nomad, script)), [UNTOUCHED, STOPPED]);
}

#[test]
fn a_job_of_a_new_type_is_not_registered_while_nomad_still_tracks_the_old_tasks() {
    let nomad = Agent::shared_with_client();
    let stack = Stack::new(nomad.address());
    let slow_to_exit = || Script::new("service", "trap 'sleep 1; exit' INT TERM; while :; do sleep 0.1; done");
    let scripts = [(slow_to_exit(), false), (slow_to_exit(), true)];
    for kind in ["service", "system"] {
        let declare = |(script, purges): &(Script, bool)| {
            (script.id.clone(), json!(script.kind(kind).awaited().set("purgeOnDestroy", *purges)))
        };
        stack.resources(scripts.iter().map(declare).collect()).up();
    }

    // Only a server that keeps a purged job's allocations, such as 1.6, has any to list.
    for (script, _) in &scripts {
        let registered = i128::from(nomad.job(&script.id)["SubmitTime"].as_i64().unwrap());
        let mut old = nomad.list(&format!("/v1/job/{}/allocations?all=true", script.id));
        old.retain(|each| each["JobType"] == "service");
        assert!(nomad.release() > (1, 6) || !old.is_empty());
        for allocation in old {
            assert_eq!(allocation["ClientStatus"], "complete");
            let ended: jiff::Timestamp =
                allocation["TaskStates"]["app"]["FinishedAt"].as_str().unwrap().parse().unwrap();
            assert!(ended.as_nanosecond() < registered, "{allocation}");
        }
        let evaluations = nomad.list(&format!("/v1/job/{}/evaluations", script.id));
        assert_eq!(evaluations.iter().find(|each| each["Status"] == "failed"), None);
        nomad.wait_for_running(&script.id, 1);
    }
    stack.assert_no_changes();
    stack.destroy();
}

#[test]
fn a_change_of_type_is_refused_where_the_job_may_not_be_stopped() {
    let nomad = Agent::shared();
    let (stack, script) = (Stack::new(nomad.address()), service());
    let kept = |script: &Script| json!({ "web": script.resource().set("deregisterOnDestroy", false) });
    stack.resources(kept(&script)).up();
    stack.resources(kept(&script.kind("batch"))).try_up(&[]).failure().assert_says("deregisterOnDestroy");
    stack.destroy();
    assert_eq!(standing(nomad, &script), UNTOUCHED);
}
