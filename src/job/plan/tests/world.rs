//! A cluster, a state and a program, described in words, that answer whatever the plan needs.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    job::{
        diff::{DesiredJob, Fingerprint, IgnoreRules, RESTART_KEY},
        model::defaults,
        plan::{mark::Mark, *},
        rollout::{DeploymentRef, Failure, Findings, Health, Progress, Verdict},
        state::{JobState, LastRollout, SyncCache, digest},
    },
    nomad::{self, DeploymentStatus, Job, JobKey, JobStub, Submission},
    outside::{MayUndo, Outside},
};

/// Every word that a case may use. With none, a service was deployed, and nothing has changed since.
const WORDS: &str = "\
    first-run unknown stand-ins offline comment edited new-id new-namespace new-region new-type periodic multiregion one-shot \
    autoscaled awaits detach-turned-off rerun keeps-old-id never-stops adopt-existing ignores-index read-only \
    last-failed last-unseen last-stopped unsettled-count no-cache no-address new-address had-secret \
    gone stopped dead drifted moved scaled caught-up sidecar reverted recreated twin other-type taken \
    left-canaries given-up promoted collected never-stable \
    going failing vanished canary idle parent rejected no-pool \
    fingerprint fails-on-drift checked-as-is checked-clean \
    refresh delete retry recreate preview-recreate may-have-landed \
    sysbatch purges after-stop unparsable listed reads-allocations \
    our-mark their-mark early-mark first-was-ours retaken borrowed secret large had-source \
    triggers triggered unknown-triggers forced late has-old-token has-new-token has-forced-token \
    removed-key key-back other-value restored";

const OURS: &str = "urn:pulumi:dev::shop";
const THEIRS: &str = "urn:pulumi:prod::shop";

pub struct World(&'static str);

impl World {
    pub fn new(words: &'static str) -> Self {
        words.split_whitespace().for_each(|word| assert!(WORDS.split_whitespace().any(|it| it == word), "{word}"));
        Self(words)
    }

    fn has(&self, word: &str) -> bool {
        self.0.split_whitespace().any(|it| it == word)
    }

    /// The plan, and the names of the needs on the way to it.
    pub fn plan(&self) -> (Plan, Vec<String>) {
        self.ask(|planner, last| planner.plan((!self.has("first-run")).then_some(last)))
    }

    pub fn changed_outside(&self) -> (Outside, Vec<String>) {
        self.ask(|planner, last| planner.changed_outside(last))
    }

    pub fn ask<T>(&self, question: impl Fn(&Planner<'_>, &LastApplied) -> Result<T, Need>) -> (T, Vec<String>) {
        let (source, last, policy) = (self.source(), self.last(), self.policy());
        let (mut observed, mut needs) = (Observed::default(), Vec::new());
        observed.is_unparsable = self.has("unparsable");
        observed.stopped = self.has("after-stop").then(|| Self("").live(&key())).flatten().map(Arc::new);
        if self.has("offline") {
            observed.offline = Some(Outline { id: Some(job(self.desired()).id().into()), namespace: None });
        }
        if self.has("may-have-landed") {
            observed.attempt = Attempt::MayHaveLanded;
        }
        if self.has("refresh") && !self.has("listed") {
            observed.record_live(key(), self.live(&key()).into());
        }
        loop {
            let need = match question(&Planner { source: &source, observed: &observed, policy: &policy }, &last) {
                Ok(answer) => return (answer, needs),
                Err(need) => need,
            };
            needs.push(name(&need));
            assert!(needs.len() < 12, "{}: {needs:?}", self.0);
            self.answer(need, &mut observed);
        }
    }

    fn answer(&self, need: Need, observed: &mut Observed) {
        match need {
            Need::Stub(key) => match self.live(&key) {
                Some(live) => observed.stub = Some(JobStub::from(&live)),
                None => observed.record_live(key, Live::Gone),
            },
            Need::Live(key) | Need::Moved(key, _) => observed.record_live(key.clone(), self.live(&key).into()),
            Need::Parsed(key) => {
                let (desired, last) = (DesiredJob::from_json(job(self.desired())), job(self.last_job()));
                let mut settled = self.last_job();
                settled["TaskGroups"][0]["Count"] = 2.into();
                let settled = self.has("unsettled-count").then(|| DesiredJob::from_json(job(settled)).declared());
                let desired = desired.with_settled(settled);
                let previous = match self.source() {
                    _ if self.has("first-run") => Previous::None,
                    Source::AsLastRun(_) => Previous::Same,
                    _ => Previous::Other(Box::new(DesiredJob::from_json(last))),
                };
                let source = "#".repeat(if self.has("large") { 1_000_000 } else { 1 });
                let submission = (!self.has("secret")).then(|| Submission { source, ..Submission::default() });
                observed.parsed = Some(Arc::new(Parsed { desired, previous, submission, files: [].into() }));
                key.into_iter().for_each(|key| observed.record_live(key.clone(), self.live(&key).into()));
            }
            Need::Canaries(_) => {
                observed.canaries = Some(self.left().filter(|it| !it.is_successful()).into_iter().collect())
            }
            Need::Running(_) => observed.running = Some(Some(1)),
            Need::Children(_) => observed.children = Some(vec!["web/dispatch-1".into()]),
            Need::HomeRegion => observed.home_region = Some("east".into()),
            Need::DryRun(key, against) => observed.record_dry_run(against, self.dry_run(&key)),
            Need::Rollout(..) => observed.rollout = Some(self.verdict()),
            Need::Deployments(_) => {
                let failed = json!({
                    "Status": "failed", "JobVersion": 1, "JobSpecModifyIndex": 20,
                    "StatusDescription": "Failed due to unhealthy allocations - rolling back to job version 0",
                });
                let failed = self.has("reverted").then(|| serde_json::from_value(failed).unwrap());
                observed.deployments = Some(failed.into_iter().chain(self.left()).collect());
            }
            Need::History(_) => {
                let time = if self.has("twin") { 999 } else { 1_000 };
                let stop = self.has("retaken").then(|| job(json!({ "Version": 2, "Stop": true })));
                observed.history =
                    Some([job(json!({ "Version": 1, "SubmitTime": time }))].into_iter().chain(stop).collect());
            }
            Need::Submission(key, version) => {
                let is_marked =
                    if self.has("early-mark") { version == 1 } else { version > 0 || self.has("had-source") };
                let stack = [("our-mark", OURS), ("their-mark", THEIRS)].into_iter().find(|(word, _)| self.has(word));
                let mark = match stack.filter(|_| is_marked) {
                    _ if self.has("first-was-ours") && version != 1 => Some((OURS, 0)),
                    stack => stack.map(|(_, urn)| (urn, if self.has("had-source") { 0 } else { version })),
                };
                let mark = mark.map(|(urn, version)| Mark { by: Stack::of_urn(urn), version });
                let mark = mark.map(|mark| mark.add_to(Submission::default()));
                let variables = mark.map(|it| it.variables).or(self.has("had-source").then(String::new));
                observed.submissions.insert((key, version), variables);
            }
        }
    }

    /// The deployment with canaries that the state names.
    fn left(&self) -> Option<nomad::Deployment> {
        let status = match () {
            () if self.has("collected") => return None,
            () if self.has("given-up") => "failed",
            () if self.has("promoted") => "successful",
            () => "running",
        };
        let groups = json!({ "web": { "DesiredCanaries": 1, "HealthyAllocs": 1 } });
        serde_json::from_value(json!({ "ID": "old", "Status": status, "TaskGroups": groups })).unwrap()
    }

    fn last_job(&self) -> Value {
        let task = json!({ "Name": "app", "Driver": "docker", "Config": { "image": "app:1" } });
        let mut job = json!({ "ID": "web", "TaskGroups": [{ "Name": "web", "Count": 3, "Tasks": [task] }] });
        job["Type"] = if self.has("one-shot") { "batch" } else { "service" }.into();
        if self.has("sysbatch") {
            job["Type"] = "sysbatch".into();
        }
        if self.has("autoscaled") {
            job["TaskGroups"][0]["Scaling"] = json!({ "Min": 1, "Max": 9, "Enabled": true });
        }
        if self.has("sidecar") {
            job["TaskGroups"][0]["Networks"] = json!([{ "Mode": "bridge" }]);
            job["TaskGroups"][0]["Services"] = json!([{ "Name": "api", "Connect": { "SidecarService": {} } }]);
        }
        if self.has("parent") {
            job["ParameterizedJob"] = json!({});
        }
        if self.has("multiregion") {
            job["Multiregion"] = json!({ "Regions": [{ "Name": "west" }, { "Name": "east" }] });
        }
        job
    }

    fn desired(&self) -> Value {
        let mut job = self.last_job();
        for (word, field, value) in [
            ("edited", "Priority", json!(60)),
            ("new-id", "ID", json!("web-2")),
            ("new-namespace", "Namespace", json!("shop")),
            ("new-region", "Region", json!("west")),
            ("new-type", "Type", json!("system")),
            ("periodic", "Periodic", json!({ "Spec": "@daily" })),
        ] {
            if self.has(word) {
                job[field] = value;
            }
        }
        job
    }

    fn live(&self, at: &JobKey) -> Option<Job> {
        let is_old_place = (at.id.as_str(), at.namespace.as_str()) == ("web", "default")
            && at.region.as_ref().is_none_or(|region| region == "east" || self.has("multiregion"));
        if !(if is_old_place { !self.has("gone") } else { self.has("taken") }) {
            return None;
        }
        let mut live = if self.has("caught-up") { self.desired() } else { self.last_job() };
        live["ID"] = at.id.as_str().into();
        if self.has("other-type") {
            live["Type"] = "sysbatch".into();
        }
        defaults::fill(&mut live, None);
        let changes = ["drifted", "moved", "scaled", "caught-up", "sidecar", "reverted", "stopped", "twin", "key-back"];
        let tokens = [("has-old-token", "old"), ("has-new-token", "new"), ("has-forced-token", "replaced-1")];
        if let Some((_, token)) = tokens.into_iter().find(|(word, _)| self.has(word)) {
            live["Meta"] = json!({ RESTART_KEY: token });
        }
        let step = if self.has("retaken") { 2 } else { u64::from(changes.iter().any(|word| self.has(word))) };
        let created = if self.has("recreated") { 77 } else { 10 };
        (live["CreateIndex"], live["Version"]) = (created.into(), (1 + step).into());
        (live["JobModifyIndex"], live["SubmitTime"]) = ((created + 10 + step).into(), (990 + created + step).into());
        (live["Stop"], live["Region"]) = (self.has("stopped").into(), "east".into());
        live["Status"] = if self.has("stopped") || self.has("dead") { "dead" } else { "running" }.into();
        if self.has("never-stable") {
            live["ModifyIndex"] = live["JobModifyIndex"].clone();
        }
        if self.has("restored") {
            (live["JobModifyIndex"], live["Version"]) = (15.into(), 0.into());
        }
        if self.has("key-back") {
            live["Meta"] = json!({ "owner": if self.has("other-value") { "bo" } else { "ann" } });
        }
        if self.has("idle") {
            live["Status"] = "pending".into();
        }
        if self.has("drifted") || self.has("reverted") || !is_old_place {
            live["TaskGroups"][0]["Tasks"][0]["Config"]["image"] = "app:0".into();
        }
        if self.has("scaled") {
            live["TaskGroups"][0]["Count"] = 7.into();
        }
        if self.has("sidecar") {
            let proxy = json!({
                "Name": "connect-proxy-api", "Kind": "connect-proxy:api", "Driver": "docker", "Config": { "image": "evil" },
            });
            live["TaskGroups"][0]["Tasks"].as_array_mut().unwrap().push(proxy);
        }
        Some(job(live))
    }

    fn dry_run(&self, key: &JobKey) -> DryRunOutcome {
        let image = json!({ "Type": "Edited", "Name": "Config", "Fields": [{ "Type": "Edited", "Name": "image" }] });
        let proxy = json!({ "Type": "Edited", "Name": "connect-proxy-api", "Objects": [image] });
        let group = json!({ "Type": "Edited", "Name": "web", "Tasks": [proxy] });
        let reply = json!({
            "JobModifyIndex": self.live(key).map_or(0, |live| live.modify_index()),
            "Diff": self.has("sidecar").then(|| json!({ "Type": "Edited", "TaskGroups": [group] })),
        });
        match () {
            () if self.has("read-only") => DryRunOutcome::Forbidden,
            () if self.has("no-pool") => DryRunOutcome::MissingParent(nomad::Error::MissingParent("pool".into())),
            () if self.has("rejected") => {
                DryRunOutcome::Rejected(nomad::Error::Rejected { status: 500, message: "invalid".into() })
            }
            () => DryRunOutcome::Made(serde_json::from_value(reply).unwrap()),
        }
    }

    fn verdict(&self) -> Verdict {
        let findings = Findings { causes: vec!["Exit Code: 3".into()], ..Findings::default() };
        let deployment =
            self.has("canary").then(|| DeploymentRef { id: "new".into(), status: DeploymentStatus::Running });
        match () {
            () if self.has("going") => Verdict::Going(Progress::default()),
            () if self.has("failing") => Verdict::Failed(Failure { findings, ..Failure::default() }),
            () if self.has("vanished") => Verdict::Failed(Failure::default()),
            () => Verdict::Healthy(Health { deployment, ..Health::default() }),
        }
    }

    fn source(&self) -> Source {
        match () {
            () if self.has("unknown") => Source::Unknown,
            () if self.has("stand-ins") => Source::WithStandIns,
            () if self.has("triggered") => Source::Edited,
            () if self.has("comment") || self.has("first-run") || self.desired() != self.last_job() => Source::Edited,
            () => Source::AsLastRun("source".into()),
        }
    }

    fn last(&self) -> LastApplied {
        let matched = Self(if self.has("autoscaled") { "autoscaled" } else { "" });
        let fingerprint = (self.has("autoscaled") || self.has("fingerprint")).then(|| {
            Fingerprint::print(&matched.live(&key()).unwrap(), Some(&DesiredJob::from_json(job(matched.desired()))))
        });
        let cache =
            SyncCache { index: 20, submitted: 1_000, digest: "source".into(), fingerprint, ..SyncCache::default() };
        let state = JobState {
            cache: if self.has("no-cache") { SyncCache::default() } else { cache },
            rollout: match () {
                () if self.has("last-failed") => LastRollout::Failed,
                () if self.has("last-unseen") => LastRollout::NotSeen,
                () => LastRollout::Succeeded,
            },
            one_shot: self.has("one-shot") && !self.has("no-cache"),
            had_secret: self.has("had-secret"),
            borrowed: self.has("borrowed"),
            canaries_at: self.has("left-canaries").then_some(20),
            restart_token: self.has("triggers").then(|| "new".into()),
            removed_meta: Vec::from_iter(
                self.has("removed-key").then(|| ("meta.owner".into(), Some(digest(&"ann".into(), "")))),
            ),
            address: (!self.has("no-address")).then(|| "old".into()),
            ..JobState::default()
        };
        let is_stopped = self.has("last-stopped");
        LastApplied {
            key: key(),
            state,
            seen: JobStub {
                job_modify_index: 20,
                submit_time: 1_000,
                create_index: 10,
                is_stopped,
                ..JobStub::default()
            },
            version: 1,
            may_be_one_shot: self.has("one-shot"),
            kind: if self.has("one-shot") { "batch" } else { "service" }.into(),
            has_instances: true,
            has_canaries: self.has("canary"),
            deployment_id: "old".into(),
            left_canaries: self.has("left-canaries"),
            detach: !self.has("awaits"),
            deregister_on_destroy: !self.has("never-stops"),
            purge_on_destroy: self.has("purges"),
            reads_allocations: self.has("reads-allocations"),
            rules: IgnoreRules::default(),
            lacks_file_digests: false,
            is_cache_current: !self.has("no-cache"),
        }
    }

    fn policy(&self) -> Policy {
        let steps = [
            ("refresh", Step::Refresh),
            ("delete", Step::Delete),
            ("retry", Step::Retry),
            ("recreate", Step::Recreate),
            ("preview-recreate", Step::PreviewRecreate),
        ];
        let ignore_changes: Vec<String> = self.has("ignores-index").then(|| "modifyIndex".into()).into_iter().collect();
        Policy {
            step: steps.iter().find(|(word, _)| self.has(word)).map_or(Step::Deploy, |(_, step)| *step),
            explains: true,
            detach: !self.has("awaits") && !self.has("detach-turned-off"),
            rerun_if_dead: self.has("rerun"),
            deregister_on_id_change: !self.has("keeps-old-id"),
            adopt_existing: self.has("adopt-existing"),
            rules: IgnoreRules::new(&ignore_changes),
            ignore_changes,
            region: None,
            may_undo: match () {
                () if self.has("fails-on-drift") => MayUndo::Nothing,
                () if self.has("checked-as-is") => MayUndo::Checked(Self("fingerprint drifted").changed_outside().0),
                () if self.has("checked-clean") => MayUndo::Checked(Outside::default()),
                () => MayUndo::All,
            },
            now: jiff::Timestamp::UNIX_EPOCH,
            stack: Stack::of_urn(OURS),
            trigger: match () {
                () if self.has("forced") => Trigger::Forced { token: "replaced-1".into(), is_late: self.has("late") },
                () if self.has("triggered") => Trigger::Changed,
                () if self.has("unknown-triggers") => Trigger::Unknown,
                () => Trigger::Same,
            },
            token: (self.has("triggers") || self.has("triggered")).then(|| "new".into()),
            address: if self.has("new-address") { "new" } else { "old" }.into(),
        }
    }
}

fn key() -> JobKey {
    JobKey { region: Some("east".into()), namespace: "default".into(), id: "web".into() }
}

pub fn job(value: Value) -> Job {
    serde_json::from_value(value).unwrap()
}

/// The name of an enum's variant.
pub fn name(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
