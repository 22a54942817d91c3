//! Diff: is it a change, and what does the user read about it?

use super::{
    Job,
    assess::{Assessment, Sighting, locate, situation},
    compare::{Comparer, Plan},
    files,
    report::{self, unchecked},
    source::{self, SOURCES},
    stored::StoredJob,
};
use crate::{
    error::{Error, Result},
    job::{apply, diff::Course, rollout::Verdict},
    nomad::{self, JobKey, JobStub, Purpose},
    provider::{Context, Diff, Stored},
    schema::Change,
};

/// No property has this name. It stands in the CLI's summary for a change that no input accounts for.
const DRIFT: &str = "drift";
const ROLLOUT: &str = "rollout";

/// Inputs that matter only through the job that they give, or that nothing is done about.
const NO_CHANGE_ALONE: [&str; 8] =
    ["jobspec", "hcl2", "json", files::KEY, "__imported", "hcl1", "consulToken", "vaultToken"];

/// `generic` has every input that differs from the outputs.
pub async fn run(cx: &Context, inputs: &Job, stored: &Stored<Job>, generic: Diff) -> Result<Diff> {
    if cx.is_refresh {
        return Differ { cx, inputs: stored.last_run(), stored, edits: Vec::new(), diff: Diff::default() }
            .finish()
            .await;
    }
    let (edits, changes) = generic.changes.into_iter().partition(|change| NO_CHANGE_ALONE.contains(&change.key()));
    let mut differ = Differ { cx, inputs, stored, edits, diff: Diff { changes, delete_first: false } };
    if stored.memo().failed {
        differ.diff.update(ROLLOUT);
    }
    if source::is_unknown(cx) {
        differ.report_edits();
        return Ok(differ.diff);
    }
    differ.finish().await
}

struct Differ<'a> {
    cx: &'a Context,
    inputs: &'a Job,
    stored: &'a Stored<Job>,
    /// The edits to the job's source, held back until it is clear that they change the job.
    edits: Vec<Change>,
    diff: Diff,
}

impl Differ<'_> {
    async fn finish(mut self) -> Result<Diff> {
        match self.compare().await {
            Err(error) if error.nomad().is_some() && !self.cx.is_refresh => {
                unchecked(self.cx, &error);
                self.compare_inputs()?;
            }
            compared => compared
                .map_err(|error| error.during(format_args!("compare {} with the program", self.stored.key())))?,
        }
        Ok(self.diff)
    }

    async fn compare(&mut self) -> Result<()> {
        let (cx, inputs, stored) = (self.cx, self.inputs, self.stored);
        let (memo, key) = (stored.memo(), stored.key());
        let mut seen = None;
        if inputs.has_source_of(stored.last_run()) && memo.is_about(cx, inputs) && memo.holds_under(&cx.ignore_changes)
        {
            let live = match self.glance(&key).await {
                Some(glance) => Ok(Some(glance)),
                None => cx.nomad.job(&key).await.map(|live| seen.insert(live).as_ref().map(JobStub::from)),
            };
            // A failed read is repeated below, where it may turn out that the job's region is the wrong one to ask.
            let is_as_it_was = |live: Option<JobStub>| {
                live.is_none_or(|live| memo.is_at(live)) && situation(cx, inputs, stored, live).course() == Course::Keep
            };
            match live {
                Ok(live) if is_as_it_was(live) => {
                    report::ignore_faults(cx, &inputs.rules(&cx.ignore_changes), None);
                    self.diff.delete_first = true;
                    return Ok(());
                }
                Ok(_) | Err(crate::nomad::Error::NoRegion(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        match locate(cx, inputs, stored, seen).await? {
            Sighting::Elsewhere(comparer) => self.moved(&comparer.key),
            Sighting::InPlace(comparer, live) => self.in_place(&comparer, live.as_ref()).await?,
        }
        Ok(())
    }

    /// What is known of the live job without a request of its own. The Diff of a refresh follows its Read.
    async fn glance(&self, key: &JobKey) -> Option<JobStub> {
        if self.cx.is_refresh { Some(self.stored.glance()) } else { self.cx.nomad.listed_job(key, Purpose::Diff).await }
    }

    fn moved(&mut self, new: &JobKey) {
        // A refresh reads the job where it is. Where it should be is for the next `up` to say.
        if self.cx.is_refresh {
            return;
        }
        let old = self.stored.key();
        let replaces = !self.inputs.leaves_behind(&old, new);
        report::moved(self.cx, &old, new, replaces && self.stored.inputs.deregister_on_destroy);
        self.report_edits();
        if replaces {
            self.replace();
        }
    }

    async fn in_place(&mut self, comparer: &Comparer<'_>, live: Option<&nomad::Job>) -> Result<()> {
        let assessment = Assessment::make(comparer, self.stored, live).await?;
        report::assessed(comparer, self.stored, &assessment, live).await;
        let is_refused = matches!(assessment.plan, Plan::Refused(_) | Plan::Early(_));
        // The old job must not make way for one that Nomad won't take.
        self.diff.delete_first = !is_refused;

        let course = assessment.course();
        if self.cx.is_refresh {
            let is_stop = course == Course::KeepStopped && !comparer.rules.ignores_modify_index();
            if course.is_change() || is_stop || assessment.is_reshaped {
                self.diff.update(DRIFT);
            }
        } else if assessment.is_reshaped {
            self.reshape(&comparer.key, assessment.plan)?;
        } else if course.is_change() && assessment.situation.program_changed {
            self.report_edits();
        } else if course.is_change() && course != Course::Retry {
            self.diff.update(DRIFT);
        } else if course == Course::Keep && assessment.situation.program_changed && self.is_unproven(live).await? {
            self.cx.info(format_args!("{} has the program's changes already, and is not healthy yet", comparer.key));
            self.diff.update(ROLLOUT);
        } else if live.is_some_and(|live| self.stored.key().region.is_some_and(|region| live.region() != Some(&region)))
        {
            self.diff.update("region");
        }
        Ok(())
    }

    /// Whether `detach: false` still has something to wait for. An update that is killed after its write leaves no trace
    /// in the state, and the next run must not take its rollout for a success.
    async fn is_unproven(&self, live: Option<&nomad::Job>) -> Result<bool> {
        let is_awaited =
            |live: &&nomad::Job| !self.inputs.detach && !live.shape().periodic && !live.shape().parameterized;
        let Some(live) = live.filter(is_awaited) else { return Ok(false) };
        Ok(matches!(apply::look(&self.cx.nomad, live, true).await?, Verdict::Going(_) | Verdict::Failed(_)))
    }

    fn reshape(&mut self, key: &JobKey, plan: Plan) -> Result<()> {
        if !self.stored.inputs.deregister_on_destroy {
            return Err(Error::new(
                "Nomad can't change a job's type or whether it is periodic or parameterized, so the job must be stopped \
                 and purged, which `deregisterOnDestroy: false` forbids",
            )
            .hint("give the job a new ID, or deploy `deregisterOnDestroy: true` first and change the type after that"));
        }
        // Nomad's own error would make this a cluster that can't be read.
        let explain = |error: crate::nomad::Error| Error::new(report::concealed(self.cx, error.into()));
        match plan {
            Plan::Refused(error) => return Err(explain(error).during(format_args!("replace {key}"))),
            Plan::Early(error) => self.cx.warn(explain(error).during(format_args!("replace {key} yet"))),
            Plan::Made(_) | Plan::None => {}
        }
        self.report_edits();
        self.replace();
        Ok(())
    }

    /// All that can be said without the cluster.
    fn compare_inputs(&mut self) -> Result<()> {
        if self.inputs.has_source_of(self.stored.last_run()) {
            return Ok(());
        }
        let (jobspec, old) = (self.inputs.read_jobspec(self.cx)?, self.stored.key());
        let or_old = |new: Option<&str>, old: &str| new.unwrap_or(old).to_owned();
        let new = JobKey {
            id: or_old(jobspec.id(), &old.id),
            namespace: or_old(jobspec.namespace(), &old.namespace),
            ..old.clone()
        };
        if new == old {
            self.report_edits()
        } else {
            self.moved(&new)
        }
        Ok(())
    }

    /// Names the inputs that the user has edited, so that `--diff` shows them and `replaceOnChanges` fires on them.
    fn report_edits(&mut self) {
        let last = self.stored.last_run();
        let is_edited = |key: &str| match key {
            "jobspec" => self.cx.is_unknown(key) || self.inputs.jobspec != last.jobspec,
            "hcl2" => self.cx.is_unknown(key) || self.inputs.vars() != last.vars(),
            files::KEY => !self.inputs.file_edits_since(last).is_empty(),
            _ => false,
        };
        let edited: Vec<&str> = SOURCES.into_iter().chain([files::KEY]).filter(|key| is_edited(key)).collect();
        self.diff
            .changes
            .extend(self.edits.drain(..).filter(|edit| edited.contains(&edit.key()) && edit.key() != files::KEY));
        edited.iter().for_each(|key| self.diff.update(if *key == files::KEY { "files" } else { key }));
        if edited.is_empty() {
            self.diff.update("jobspec");
        }
    }

    fn replace(&mut self) {
        let cause = ["jobspec", "hcl2", "files"].into_iter().find(|key| self.diff.touches(key));
        self.diff.replace(cause.unwrap_or("jobspec"));
    }
}

impl Job {
    /// Whether a move from `old` to `new` is an update that leaves the old job running.
    pub(super) fn leaves_behind(&self, old: &JobKey, new: &JobKey) -> bool {
        !self.deregister_on_id_change
            && new.namespace == old.namespace
            && (old.region.is_none() || new.region == old.region)
    }
}
