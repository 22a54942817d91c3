//! A busy cluster: every job moved, one job edited, a very large edit, a hundred waits, and many binding rules.

use std::{thread, time::Duration};

use serde_json::{Value, json};

use crate::{
    measure::{distant, eight_at_a_time, jobspec, median, peak_mebibytes, quiet_server, row, seconds, succeed},
    stack::PREVIEW,
    support::{Agent, JOB, Plugin, Stack, job, tools, wait_until},
    turns::{by_turns, timed},
};

const ROUNDS: usize = 5;

pub fn run() {
    all_moved();
    one_edited();
    many_changed_values();
    many_groups();
    requests_of_waits();
    binding_rules();
}

fn preview(stack: &Stack, flags: &[&str]) -> f64 {
    seconds(|| succeed(stack.command(tools::pulumi()).arg("preview").args(flags)))
}

/// Stacks that differ only in what has been done to each of their jobs. They run by turns.
fn all_moved() {
    const JOBS: usize = 300;
    const IMAGE: &str = "taskGroups.web.tasks.app.config.image";
    type Write = fn(&Agent, &str);
    let writes: [(&str, Write); 5] = [
        ("left idle", |_, _| {}),
        ("autoscaled", |nomad, id| nomad.scale(id, "web", 5)),
        ("scaled from zero", |nomad, id| nomad.scale(id, "web", 5)),
        ("stamped", |nomad, id| nomad.stamp(id, "deployed-by", "ci")),
        ("edited in an ignored field", |nomad, id| {
            nomad.edit(id, |job| job["TaskGroups"][0]["Tasks"][0]["Config"]["image"] = "shop/web:2".into());
        }),
    ];
    let id = |number: usize| format!("web-{number:03}");
    let clusters = writes.map(|(what, write)| {
        let nomad = quiet_server();
        let relay = distant(&nomad);
        let stack = Stack::new(relay.address());
        let count = if what.contains("zero") { "count = 0" } else { "count = 2" };
        let web =
            |id: &str| job(&jobspec(id).replace("min = 1", "min = 0").replace("count = 2", count)).ignore(&[IMAGE]);
        stack.resources((0..JOBS).map(|number| (id(number), json!(web(&id(number))))).collect::<Value>());
        stack.env("GOGC", "100").env("PULUMI_SKIP_CHECKPOINTS", "true").up();
        eight_at_a_time(JOBS, |number| write(&nomad, &id(number)));
        relay.take();
        (nomad, relay, stack)
    });
    let sides = clusters.each_ref().map(|(.., stack)| move || timed(stack, PREVIEW));
    let times = by_turns(ROUNDS, sides.each_ref().map(|side| side as &dyn Fn() -> (f64, f64)));
    for (((what, _), (_, relay, _)), busy) in writes.iter().zip(&clusters).zip(&times).skip(1) {
        let (ratio, each) = (busy.against(&times[0]), relay.take().len() as f64 / (ROUNDS * JOBS) as f64);
        let work = format!("No-op preview of 300 jobs that were all {what}, against the same stack when idle");
        let is_met = ratio.median() <= 1.3 && each < 1.05;
        row(&work, "at most 1.3×, one request a job", &format!("{ratio}, {each:.2} requests a job"), is_met);
    }
}

fn one_edited() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    for (id, work, most) in [
        ("edited", "Requests for one edited job: preview, and `up`", [4, 7]),
        ("scaled", "The same for a job that has been autoscaled", [6, 9]),
    ] {
        let stack = Stack::new(relay.address());
        stack.resources(json!({ "web": job(&jobspec(id)) })).up();
        if id == "scaled" {
            nomad.scale(id, "web", 5);
        }
        stack.resources(json!({ "web": job(&jobspec(id).replace("web:1", "web:2")) }));
        relay.take();
        let [preview, up] = [Stack::preview, Stack::up].map(|run| (run(&stack), relay.take().len()).1);
        let target = format!("at most {} and {}", most[0], most[1]);
        row(work, &target, &format!("{preview} and {up}"), preview <= most[0] && up <= most[1]);
    }
}

fn many_changed_values() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    let [few, many] = [1_000, 4_000].map(|values| {
        let text = |release: u32| {
            let env: String = (0..values).map(|number| format!("KEY_{number} = \"value-{release}\"\n")).collect();
            json!({ "web": job(&jobspec(&format!("env-{values}")).replace("LOG_LEVEL = \"info\"", &env)) })
        };
        let stack = Stack::new(relay.address());
        stack.resources(text(1)).up();
        stack.resources(text(2));
        median((0..ROUNDS).map(|_| preview(&stack, &[])).collect())
    });
    let measured = format!("{:.2}× ({many:.2} s against {few:.2} s)", many / few);
    row("Preview of a job with 4,000 changed `env` values, against 1,000", "at most 3×", &measured, many / few <= 3.0);
}

fn many_groups() {
    let nomad = quiet_server();
    let relay = distant(&nomad);
    let inputs = |image: &str| {
        let group = |number| {
            format!(
                "group \"g{number}\" {{\ntask \"app\" {{\ndriver = \"docker\"\nconfig {{\nimage = \"{image}\"\n}}\n}}\n}}\n"
            )
        };
        json!({ "jobspec": format!("job \"large\" {{\n{}}}", (0..1_000).map(group).collect::<String>()) })
    };
    let state = Plugin::new(relay.address()).create(JOB, "large", &inputs("app:1")).unwrap();
    let [previewing, updating] = [(); 2].map(|()| Plugin::new(relay.address()));
    assert!(previewing.diff(&state, &inputs("app:2"), &[]).unwrap().changes);
    updating.update(&state, &inputs("app:2"), &[]).unwrap();
    let [preview, update] = [&previewing, &updating].map(peak_mebibytes);
    let measured = format!("{preview:.0} MiB to preview it, {update:.0} MiB to update it");
    row("Peak memory for an edited job of 1,000 groups", "at most 100 MiB", &measured, preview.max(update) <= 100.0);
}

/// Every request of the process counts, those that parse and register the jobs included.
fn requests_of_waits() {
    const WAITS: usize = 100;
    let nomad = Agent::builder().start();
    let relay = distant(&nomad);
    let plugin = &Plugin::new(relay.address());
    thread::scope(|scope| {
        for id in (0..WAITS).map(|number| format!("web-{number}")) {
            scope.spawn(move || {
                plugin.create(JOB, &id, &json!({ "jobspec": jobspec(&id), "detach": false })).unwrap_err()
            });
        }
        wait_until("the rollouts", || nomad.list("/v1/deployments").len() == WAITS);
        thread::sleep(Duration::from_secs(15));
        for deployment in nomad.list("/v1/deployments") {
            nomad.fail_deployment(&deployment["ID"]);
        }
    });
    let each = relay.take().len() as f64 / WAITS as f64;
    row("Requests for each wait of 15 s, with 100 waiting", "at most 15", &format!("{each:.1}"), each <= 15.0);
}

fn binding_rules() {
    const RULE: &str = "nomad:index/aclBindingRule:AclBindingRule";
    let [few, many] = [200, 2_000].map(|rules| {
        let nomad = Agent::builder().acl().start();
        let config = json!({ "JWKSURL": "https://127.0.0.1:1/keys" });
        let method =
            json!({ "Name": "ci", "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "10m", "Config": config });
        nomad.put("/v1/acl/auth-method", method);
        let relay = distant(&nomad);
        let plugin = Plugin::with_config(&json!({ "address": relay.address(), "secretId": nomad.token() }));
        let create = |number: usize| {
            let inputs = json!({ "authMethod": "ci", "bindType": "role", "bindName": format!("role-{number}") });
            plugin.create(RULE, &format!("rule-{number}"), &inputs).unwrap();
        };
        let seconds = seconds(|| drop(eight_at_a_time(rules, create)));
        let lists = relay.take().iter().filter(|exchange| exchange.request.path == "/v1/acl/binding-rules").count();
        (seconds, lists)
    });
    let measured = format!("{:.1} s and {:.1} s, with {} and {} lists", few.0, many.0, few.1, many.1);
    row("Creating 200 and 2,000 ACL binding rules", "linear", &measured, many.0 <= few.0 * 11.0);
}
