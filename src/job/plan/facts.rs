//! What a plan is made from, and what it can ask for.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;

use super::mark::Stack;
use crate::{
    job::{
        diff::{Decision, Declared, DesiredJob, DryRun, IgnoreRules, Last, decide},
        jobspec::Digests,
        rollout::Verdict,
        state::{JobState, RemovedMeta},
    },
    nomad::{self, Deployment, Job, JobKey, JobStub, Submission},
    outside::MayUndo,
};

/// What the inputs say of the program's job before anything is parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// Part of it is unknown, as it can be in a preview.
    Unknown,
    /// The text, variables and files of the last run, with their digest.
    AsLastRun(String),
    /// Another source than the last run's, or the first. It may still give the same job.
    Edited,
    /// An edited source in which other values stand in for the unknown ones.
    WithStandIns,
}

/// What the state says of the job.
#[derive(Clone, Debug)]
pub struct LastApplied {
    pub key: JobKey,
    pub state: JobState,
    /// The job as the last write or refresh saw it.
    pub seen: JobStub,
    /// Its `Version` then.
    pub version: u64,
    /// False only if the outputs rule it out. They don't show whether a job is parameterized.
    pub may_be_one_shot: bool,
    /// Its type.
    pub kind: String,
    /// Whether any group had a count above 0.
    pub has_instances: bool,
    /// Whether any group's updates begin with canaries.
    pub has_canaries: bool,
    pub deployment_id: String,
    /// Whether the last wait ended with canaries that awaited promotion.
    pub left_canaries: bool,
    pub detach: bool,
    pub deregister_on_destroy: bool,
    pub purge_on_destroy: bool,
    pub reads_allocations: bool,
    /// The ignore rules under which the job last matched the program.
    pub rules: IgnoreRules,
    /// The program's job reads files, and the state doesn't say what they held in the last run.
    pub lacks_file_digests: bool,
    /// Whether the cached match was made for the last run's source. A run with no change can't renew it.
    pub is_cache_current: bool,
}

/// The engine's call, and the options that say how to treat the job.
#[derive(Clone, Debug)]
pub struct Policy {
    pub step: Step,
    /// Whether someone will read the plan. If not, nothing is asked for that only a note needs.
    pub explains: bool,
    pub detach: bool,
    pub rerun_if_dead: bool,
    pub deregister_on_id_change: bool,
    pub adopt_existing: bool,
    pub ignore_changes: Vec<String>,
    pub rules: IgnoreRules,
    /// The provider's region.
    pub region: Option<String>,
    /// A digest of the provider's address.
    pub address: String,
    pub may_undo: MayUndo,
    pub now: Timestamp,
    pub stack: Stack,
    pub trigger: Trigger,
    /// The restart token for the program's `restartTriggers`, if it has any.
    pub token: Option<String>,
}

/// What asks for a restart. All but `Forced` say how `restartTriggers` compares with the last run's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    Same,
    Changed,
    Unknown,
    Forced {
        token: String,
        /// Only the Delete of the old resource has shown it, so nothing of this step is stored.
        is_late: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Diff, Create, Update and their previews.
    Deploy,
    /// An Update that changes no input. The engine sends one to retry a step that failed under the official plugin.
    Retry,
    /// The Create of a replacement. The last run is that of the resource which it replaces.
    Recreate,
    /// The preview of that Create, in which the old resource has not really been deleted.
    PreviewRecreate,
    /// The Read and the Diff of a refresh, which looks for drift and not for work to do.
    Refresh,
    Delete,
}

/// A fact that the plan lacks.
#[derive(Clone, Debug)]
pub enum Need {
    /// The index and status of the live job, from a list if there is one.
    Stub(JobKey),
    /// A job whose stub shows that it has moved since it matched at this index. It may have been read ahead.
    Moved(JobKey, u64),
    /// The program's job and the last run's, parsed. In the same round trip, this live job.
    Parsed(Option<JobKey>),
    Live(JobKey),
    /// The region of the agent that the provider talks to.
    HomeRegion,
    /// Nomad's plan for the job that a comparison would write.
    DryRun(JobKey, Against),
    /// How the rollout of the live version stands.
    Rollout(JobKey, Arc<Job>),
    Deployments(JobKey),
    /// The versions that Nomad still has.
    History(JobKey),
    /// The Submission of this version.
    Submission(JobKey, u64),
    /// The deployments that have not succeeded, which tell what has become of any canaries.
    Canaries(JobKey),
    /// How many allocations run or are starting.
    Running(JobKey),
    /// The children that have not ended.
    Children(JobKey),
}

/// The answers so far.
#[derive(Default)]
pub struct Observed {
    pub stub: Option<JobStub>,
    pub parsed: Option<Arc<Parsed>>,
    pub live: BTreeMap<JobKey, Live>,
    pub home_region: Option<String>,
    pub rollout: Option<Verdict>,
    pub deployments: Option<Vec<Deployment>>,
    pub history: Option<Vec<Job>>,
    /// The variables of each version's Submission, if it has one.
    pub submissions: BTreeMap<(JobKey, u64), Option<String>>,
    pub canaries: Option<Vec<Deployment>>,
    /// `Some(None)` means that Nomad was asked and there is nothing to tell.
    pub running: Option<Option<u64>>,
    pub children: Option<Vec<String>>,
    /// Set if the cluster can't be read: what the text alone says of where the job goes.
    pub offline: Option<Outline>,
    /// The last run's inputs no longer give a job, as when a file has gone.
    pub is_unparsable: bool,
    pub attempt: Attempt,
    /// The job as it was before this Delete stopped it.
    pub stopped: Option<Arc<Job>>,
    /// An earlier look of this run found the rollout unfinished, so the run has promised to wait for it.
    pub was_rolling_out: bool,
    /// Comparing is costly and the plan runs once for each need, so it keeps its comparisons here.
    pub(super) against_live: OnceLock<Arc<Comparison>>,
    pub(super) against_nothing: OnceLock<Arc<Comparison>>,
}

#[derive(Clone, Debug)]
pub enum Live {
    Found(Arc<Job>),
    Gone,
    /// The cluster has no path to the job's region.
    NoRegion,
}

/// A part is `None` if only Nomad can work it out.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub id: Option<String>,
    pub namespace: Option<String>,
}

/// What became of this step's last attempt to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attempt {
    #[default]
    None,
    /// Another writer came first.
    Lost,
    /// The reply was lost and the job has moved since, so the write may have been made.
    MayHaveLanded,
}

/// Whether Nomad has been given the program's job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    None,
    /// A reply was lost, and then the cluster was.
    Unconfirmed,
    Made,
}

pub struct Parsed {
    pub desired: DesiredJob,
    pub previous: Previous,
    /// The source that Nomad is to keep beside the job.
    pub submission: Option<Submission>,
    /// What the job depends on besides its source.
    pub files: Digests,
}

/// The job of the last run.
pub enum Previous {
    Same,
    Other(Box<DesiredJob>),
    /// What an import found. No program has declared its meta, so it stands in only for a job that has gone since.
    Imported(Box<DesiredJob>),
    /// Its files have changed since, so it can't be parsed again.
    Summary(Declared),
    None,
}

/// What the program's job is merged with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Against {
    Live,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub decision: Decision,
    /// `None` if Nomad has not been asked.
    pub dry_run: Option<DryRunOutcome>,
}

#[derive(Clone, Debug)]
pub enum DryRunOutcome {
    Made(DryRun),
    /// The token may not plan.
    Forbidden,
    /// The job's namespace or node pool doesn't exist. This run may be about to create it.
    MissingParent(nomad::Error),
    /// Nomad would not take the job.
    Rejected(nomad::Error),
}

/// Merges the program's job with any live version of it.
#[derive(Clone)]
pub struct Merger {
    pub parsed: Arc<Parsed>,
    pub rules: IgnoreRules,
    /// Whether the live job is one that the last run knew nothing of.
    pub is_first_run: bool,
    pub restart: Option<Restart>,
}

/// The restart token that a job must have, whatever the live one is.
#[derive(Clone)]
pub struct Restart {
    pub token: Option<String>,
    /// Whether it counts as an edit to the program's job, which also starts one that is over.
    pub is_edit: bool,
}

impl LastApplied {
    pub fn has_fingerprint(&self) -> bool {
        self.is_cache_current && self.state.cache.fingerprint.is_some()
    }

    /// Whether `key` names the job in the state. One with no region may be in any.
    pub(super) fn is_at(&self, key: &JobKey) -> bool {
        (&key.id, &key.namespace) == (&self.key.id, &self.key.namespace)
            && (key.region.is_none() || self.key.region.is_none() || key.region == self.key.region)
    }

    /// An index that has gone backwards comes from a restored snapshot, in which a removed key may have any value.
    pub fn removed_meta(&self, live: &Job) -> Vec<RemovedMeta> {
        let is_restored = live.modify_index() < self.seen.job_modify_index;
        let removed = self.state.removed_meta.iter().cloned();
        removed.map(|(path, value)| (path, value.filter(|_| !is_restored))).collect()
    }
}

impl Merger {
    pub fn merge(&self, live: Option<&Job>) -> Decision {
        let mut decision = self.merge_fields(live);
        if let Some(Restart { token, is_edit }) = &self.restart {
            decision.set_restart_token(token.as_deref(), live);
            decision.program_unchanged &= !is_edit;
        }
        decision
    }

    fn merge_fields(&self, live: Option<&Job>) -> Decision {
        if self.is_first_run {
            // What earlier runs declared says nothing of a job that they didn't write.
            return decide(&self.parsed.desired.clone().with_settled(None), Last::None, live, &self.rules);
        }
        let last = match (&self.parsed.previous, live) {
            (Previous::Imported(found), None) => Last::Job(found),
            _ => self.parsed.last(),
        };
        decide(&self.parsed.desired, last, live, &self.rules)
    }
}

impl Trigger {
    pub fn is_forced(&self) -> bool {
        matches!(self, Self::Forced { .. })
    }
}

impl Parsed {
    pub(super) fn knows_last_run(&self) -> bool {
        matches!(self.last(), Last::Job(_))
    }

    pub(super) fn last(&self) -> Last<'_> {
        match &self.previous {
            Previous::Same => Last::Job(&self.desired),
            Previous::Other(job) => Last::Job(job),
            Previous::Summary(declared) => Last::Declared(declared),
            Previous::Imported(_) | Previous::None => Last::None,
        }
    }
}

impl Observed {
    pub fn comparison(&self, against: Against) -> Option<&Comparison> {
        self.cell(against).get().map(Arc::as_ref)
    }

    /// Takes in the answer to [`Need::DryRun`], which corrects the comparison.
    pub fn record_dry_run(&mut self, against: Against, outcome: DryRunOutcome) {
        let cell = match against {
            Against::Live => &mut self.against_live,
            Against::Nothing => &mut self.against_nothing,
        };
        if let Some(comparison) = cell.get_mut().map(Arc::make_mut) {
            if let DryRunOutcome::Made(reply) = &outcome {
                comparison.decision.apply_dry_run(reply);
            }
            comparison.dry_run = Some(outcome);
        }
    }

    /// Takes in a new read of a live job. The comparisons stay if it still is the version that they were made with.
    pub fn record_live(&mut self, key: JobKey, live: Live) {
        let version = |live: &Live| live.job().map(|job| (job.modify_index(), job.number("SubmitTime")));
        if self.live.get(&key).is_some_and(|before| version(before) != version(&live)) {
            self.forget_comparisons();
            (self.history, self.submissions) = Default::default();
        }
        self.was_rolling_out |= matches!(self.rollout, Some(Verdict::Going(_) | Verdict::Failed(_)));
        (self.stub, self.rollout, self.deployments) = (None, None, None);
        self.live.insert(key, live);
    }

    pub fn forget_comparisons(&mut self) {
        (self.against_live, self.against_nothing) = Default::default();
    }

    pub(super) fn cell(&self, against: Against) -> &OnceLock<Arc<Comparison>> {
        match against {
            Against::Live => &self.against_live,
            Against::Nothing => &self.against_nothing,
        }
    }
}

impl Live {
    pub fn job(&self) -> Option<&Arc<Job>> {
        match self {
            Self::Found(job) => Some(job),
            Self::Gone | Self::NoRegion => None,
        }
    }
}

impl From<Option<Job>> for Live {
    fn from(job: Option<Job>) -> Self {
        job.map_or(Self::Gone, |job| Self::Found(Arc::new(job)))
    }
}
