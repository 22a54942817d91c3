//! The library's decisions, held against what a real Nomad does with the same jobs. No plugin and no Pulumi take part.

mod mutants;
mod near_misses;
mod no_false_change;
mod no_missed_change;
mod properties;

use std::sync::LazyLock;

use pulumi_resource_nomad::job::diff::{Decision, DesiredJob, DryRun, IgnoreRules, Last, decide};
use pulumi_resource_nomad::nomad::Job;
use serde_json::{Value, json};

use crate::support::{Agent, Api, Relay, Response, data, encode, unique};

const SERVICE: &str = include_str!("jobs/service.hcl");
const PERIODIC: &str = include_str!("jobs/periodic.hcl");
const CONNECT: &str = include_str!("jobs/connect.hcl");
const GATEWAYS: &str = include_str!("jobs/gateways.hcl");
const IDENTITIES: &str = include_str!("jobs/identities.hcl");
const ODDITIES: &str = include_str!("jobs/oddities.hcl");

/// A server that stores jobs and schedules nothing. A stub stands in for its Consul and Vault.
struct Oracle {
    agent: Agent,
    _stub: Relay,
}

impl Oracle {
    fn plain() -> &'static Self {
        static ORACLE: LazyLock<Oracle> = LazyLock::new(|| Oracle::start("", ""));
        &ORACLE
    }

    /// One that gives identities to whatever uses Consul or Vault. Before Nomad 1.7 there is only the plain kind.
    fn with_default_identities() -> &'static Self {
        static ORACLE: LazyLock<Oracle> = LazyLock::new(|| {
            let identity = |block: &str| format!("{block} {{\naud = [\"example.com\"]\nttl = \"1h\"\n}}\n");
            Oracle::start(&(identity("service_identity") + &identity("task_identity")), &identity("default_identity"))
        });
        if Self::plain().agent.release() < (1, 7) { Self::plain() } else { &ORACLE }
    }

    fn start(consul: &str, vault: &str) -> Self {
        let stub = Relay::fake(|_| Response::new(200, "true"));
        let address = stub.address();
        let agent = Agent::builder()
            .config("server {\nnum_schedulers = 0\n}\nlimits {\nhttp_max_conns_per_client = 0\n}")
            .config(&format!("consul {{\naddress = {address:?}\n{consul}}}"))
            .config(&format!("vault {{\nenabled = true\naddress = {address:?}\ntoken = \"stub\"\n{vault}}}"))
            .start();
        data::prepare(&agent);
        agent.create_namespace("shop");
        Self { agent, _stub: stub }
    }

    /// One of the jobs above under a new ID, less each item that a `# since X.Y` line marks as too new for this Nomad.
    fn jobspec(&self, text: &str) -> String {
        let release = self.agent.release();
        let mut kept = String::new();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let since = line.split_once("# since ").and_then(|(indent, it)| Some((indent, it.split_once('.')?)));
            match since {
                Some((indent, (major, minor))) if release < (major.parse().unwrap(), minor.parse().unwrap()) => {
                    lines.find(|line| *line == format!("{indent}}}"));
                }
                _ => kept += &format!("{line}\n"),
            }
        }
        kept.replace("job \"ID\"", &format!("job {:?}", unique("job")))
    }

    fn api(&self, job: &Value) -> Api {
        self.agent.in_namespace(job["Namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or("default"))
    }

    /// Registers a job and reads it back. The error is Nomad's refusal.
    fn store(&self, job: &Value) -> Result<Value, String> {
        let reply = self.api(job).request("PUT", "/v1/jobs", Some(&json!({ "Job": job })));
        if reply.status == 200 { Ok(self.api(job).job(job["ID"].as_str().unwrap())) } else { Err(reply.text()) }
    }

    /// The decision as it stands with a token that may plan. `always` plans even if the decision doesn't ask for it.
    fn refereed(&self, decision: Decision, always: bool) -> Decision {
        self.try_refereed(decision, always).unwrap()
    }

    fn try_refereed(&self, mut decision: Decision, always: bool) -> Result<Decision, String> {
        if always || decision.needs_dry_run() {
            let job = json!(*decision.job);
            let path = format!("/v1/job/{}/plan", encode(decision.job.id()));
            let reply = self.api(&job).request("PUT", &path, Some(&json!({ "Job": job, "Diff": true })));
            decision.apply_dry_run(&serde_json::from_slice::<DryRun>(&reply.body).map_err(|_| reply.text())?);
        }
        Ok(decision)
    }
}

fn job(tree: &Value) -> Job {
    Job(tree.as_object().unwrap().clone())
}

/// The decision with nothing ignored, as it stands with a read-only token.
fn local(program: &DesiredJob, last: Last, live: &Value) -> Decision {
    decide(program, last, Some(&job(live)), &IgnoreRules::default())
}

fn changes(decision: &Decision) -> Vec<String> {
    let side = |value: &Option<Value>| value.as_ref().map_or("unset".to_owned(), Value::to_string);
    decision.changes.iter().map(|it| format!("{}: {} => {}", it.path, side(&it.old), side(&it.new))).collect()
}

/// What a stored job says, worked out with none of the library's rules: no bookkeeping, and nothing that is empty.
fn content(stored: &Value) -> Value {
    const BOOKKEEPING: [&str; 7] =
        ["CreateIndex", "ModifyIndex", "JobModifyIndex", "Version", "SubmitTime", "Status", "Stable"];
    const FELT_WHEN_EMPTY: [&str; 3] = ["CNI", "DNS", "Wait"];
    match stored {
        // Nomad 1.6 stores an empty `identity` block, which asks for nothing.
        Value::Object(members) if members.keys().eq(["Env", "File"]) && members.values().all(|flag| flag == false) => {
            Value::Null
        }
        Value::Object(members) => {
            let is_policy = members.contains_key("Target");
            let is_content = |name: &str| !(BOOKKEEPING.contains(&name) || is_policy && name == "ID");
            let members = members.iter().filter(|(name, _)| is_content(name));
            let says_something = |value: &Value| match value {
                Value::Array(items) => !items.is_empty(),
                Value::Object(members) => !members.is_empty(),
                other => !other.is_null(),
            };
            members
                .map(|(name, member)| (name, content(member)))
                .filter(|(name, value)| {
                    says_something(value) || (value.is_object() && FELT_WHEN_EMPTY.contains(&name.as_str()))
                })
                .collect()
        }
        Value::Array(items) => items.iter().map(content).collect(),
        scalar => scalar.clone(),
    }
}
