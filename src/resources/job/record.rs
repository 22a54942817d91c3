//! Builds what goes into the state. It is true at every point, so that a failure anywhere can still be saved.

use super::{Job, Outputs, planning::JobObserver, secrets, stored::StoredJob};
use crate::{
    error::Result,
    job::{
        diff::Fingerprint,
        plan::{Parsed, Proof},
        state::{JobState, SyncCache},
    },
    nomad::{self, JobKey, JobStub},
    provider::{Context, State, Stored},
};

pub struct Record<'a> {
    cx: &'a Context,
    inputs: &'a Job,
    key: JobKey,
    pub outputs: Outputs,
    pub state: JobState,
}

impl<'a> Record<'a> {
    /// Starts from `stored`, which must be the state of this very job.
    pub fn new(observer: &JobObserver<'a>, key: &JobKey, stored: Option<&Stored<Job>>) -> Self {
        let (cx, inputs) = (observer.inputs.cx, observer.inputs.inputs);
        let mut state = stored.map(StoredJob::state).unwrap_or_default();
        state.address = Some(observer.policy.address.clone());
        // A replacement under the same ID leaves the old versions in the history.
        let is_namesake = |old: &JobKey| (&old.namespace, &old.id) == (&key.namespace, &key.id);
        let follows_a_secret =
            observer.last.as_ref().is_some_and(|last| last.state.had_secret && is_namesake(&last.key));
        state.had_secret |= follows_a_secret || secrets::leaves_one_unmarked(cx);
        if let Some(parsed) = &observer.observed.parsed {
            let job = parsed.desired.job();
            (state.one_shot, state.multiregion) = (job.shape().is_one_shot(), !job.regions().is_empty());
        }
        let outputs = stored.map(|stored| stored.outputs.clone()).unwrap_or_default();
        Self { cx, inputs, key: key.clone(), outputs, state }
    }

    /// Enough to find a job again that has been written and could not be read back.
    pub fn written_unseen(&mut self, job: &nomad::Job) {
        let outputs = &mut self.outputs;
        (outputs.namespace, outputs.name) = (self.key.namespace.clone(), self.key.id.clone());
        (outputs.region, outputs.kind) = (self.key.region.clone().unwrap_or_default(), job.shape().kind);
        // The job may be a new one, which the old index would disown.
        outputs.create_index = 0;
    }

    pub async fn read(&mut self, live: &nomad::Job) -> Result<()> {
        self.outputs.update(&self.key, live)?;
        self.state.cache.read_at = live.number("ModifyIndex");
        self.outputs.read_allocations(self.cx, self.inputs).await
    }

    /// Remembers that `version` matches the program, so that later runs needn't parse the job.
    pub fn prove(&mut self, version: &nomad::Job, parsed: Option<&Parsed>, proof: Proof) {
        let stub = JobStub::from(version);
        let files = parsed.map_or(self.inputs.file_digests(), |parsed| &parsed.files);
        // A match that the fingerprint itself has shown needs no new one.
        let kept = self.state.cache.fingerprint.take().filter(|_| parsed.is_none());
        let fingerprint = kept.unwrap_or_else(|| Fingerprint::print(version, parsed.map(|parsed| &parsed.desired)));
        // It would let a reader of the state test guesses at an earlier secret, unless it is encrypted.
        let is_safe = !self.state.had_secret || proof.is_verbatim || secrets::has_any(self.cx);
        self.state.cache = SyncCache {
            index: stub.job_modify_index,
            submitted: stub.submit_time,
            read_at: self.state.cache.read_at,
            digest: self.inputs.digest(self.cx, files),
            ignored: proof.ignored,
            fingerprint: is_safe.then_some(fingerprint),
            is_verbatim: proof.is_verbatim && self.state.had_secret,
        };
    }

    /// After a revert, the outputs may show a secret that the program no longer has.
    pub fn finish(mut self, mut inputs: Job) -> State<Job> {
        inputs.names_no_namespace = (self.state.is_unfinished() && inputs.namespace.is_none()).then_some(true);
        self.outputs.memo = self.state.print();
        let JobState { had_secret, cache, removed_meta, .. } = self.state;
        let is_programs = cache.is_verbatim && self.outputs.modify_index == cache.index.to_string();
        let secret_outputs: &[&str] = match (had_secret, removed_meta.is_empty(), is_programs) {
            (false, ..) | (_, true, true) => &[],
            (_, true, false) => &Outputs::CONTENT,
            // The digest of a removed meta value would let a reader of the state test guesses at it.
            (_, false, true) => &["__memo"],
            (_, false, false) => &["__memo", "constraints", "datacenters", "periodicConfigs", "taskGroups"],
        };
        State { secret_outputs, ..State::new(self.key.id, inputs, self.outputs) }
    }
}
