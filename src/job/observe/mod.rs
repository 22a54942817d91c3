//! Answers what the plan needs: parses, reads and dry runs.

mod ahead;
mod cluster;
pub mod parser;
mod rollout;
mod shared_watch;
mod watcher;

use std::sync::Arc;

pub use cluster::Cluster;
use futures_util::future::try_join_all;
pub use rollout::look;
pub use watcher::RolloutWatcher;

use super::plan::{Against, DryRunOutcome, LastApplied, Live, Need, Observed, Parsed, Plan, Planner, Policy, Source};
use crate::{
    error::Result,
    list_cache::Purpose,
    nomad::{self, Client, JobKey, JobStatus, RegisterOptions},
};

/// Turns a resource's inputs into jobs.
pub trait Parse: Sync {
    fn parse(&self) -> impl Future<Output = Result<Parsed>> + Send;
}

/// Makes plans for one job during one call of the engine.
pub struct Observer<'a, P> {
    pub nomad: &'a Client,
    pub cluster: &'a Cluster,
    pub inputs: P,
    pub source: Source,
    pub last: Option<LastApplied>,
    pub policy: Policy,
    pub options: RegisterOptions<'a>,
    /// Set if the job list may stand in for a read. It never may before a write.
    pub list: Option<Purpose>,
    pub observed: Observed,
}

impl<P: Parse> Observer<'_, P> {
    pub async fn plan(&mut self) -> Result<Plan> {
        let last = self.last.clone();
        self.decide(|planner| planner.plan(last.as_ref())).await
    }

    /// Puts a question to the planner, and fetches what it needs until it can answer.
    pub async fn decide<T>(&mut self, question: impl Fn(&Planner<'_>) -> Result<T, Need>) -> Result<T> {
        loop {
            match question(&Planner { source: &self.source, observed: &self.observed, policy: &self.policy }) {
                Ok(answer) => return Ok(answer),
                Err(need) => self.fetch(need).await?,
            }
        }
    }

    /// Reads again every live job that has been read.
    pub async fn read_again(&mut self) -> Result<()> {
        let keys: Vec<JobKey> = self.observed.live.keys().cloned().collect();
        let jobs = try_join_all(keys.iter().map(|key| read(self.nomad, key))).await?;
        self.observed.stub = None;
        keys.into_iter().zip(jobs).for_each(|(key, live)| self.observed.record_live(key, live));
        Ok(())
    }

    /// The live job, which is read unless it has been.
    pub async fn live(&mut self, key: &JobKey) -> Result<Option<Arc<nomad::Job>>> {
        if matches!(self.observed.live.get(key), None | Some(Live::NoRegion)) {
            self.fetch(Need::Live(key.clone())).await?;
        }
        Ok(self.observed.live.get(key).and_then(Live::job).cloned())
    }

    async fn fetch(&mut self, need: Need) -> Result<()> {
        let (nomad, cluster) = (self.nomad, self.cluster);
        match need {
            Need::Stub(key) => {
                if let Some(purpose) = self.list {
                    self.observed.stub = cluster.listed_job(nomad, &key, purpose).await;
                }
                self.observed.running = self.observed.stub.and_then(|stub| stub.running).map(Some);
                if self.observed.stub.is_none() {
                    self.observed.record_live(key.clone(), read(nomad, &key).await?);
                }
            }
            Need::Moved(key, matched_at) => {
                let listed = self.observed.stub.unwrap_or_default();
                let live = match cluster.read_ahead(nomad, &key, listed, matched_at).await {
                    Some(job) => Some(job).into(),
                    None => read(nomad, &key).await?,
                };
                self.observed.record_live(key, live);
            }
            Need::Parsed(key) => {
                let key = key.filter(|key| !self.observed.live.contains_key(key));
                let (parsed, live) =
                    tokio::join!(self.inputs.parse(), try_join_all(key.iter().map(|key| read(nomad, key))));
                self.observed.parsed = Some(Arc::new(parsed?));
                key.into_iter().zip(live?).for_each(|(key, live)| self.observed.record_live(key, live));
            }
            Need::Live(key) => self.observed.record_live(key.clone(), nomad.job(&key).await?.into()),
            Need::HomeRegion => self.observed.home_region = Some(nomad.home_region().await?),
            Need::DryRun(key, against) => {
                let outcome = self.dry_run(&key, against).await?;
                self.observed.record_dry_run(against, outcome);
            }
            Need::Rollout(key, job) => self.observed.rollout = Some(look(nomad, &key, &job, true).await?),
            Need::History(key) => self.observed.history = Some(nomad.job_versions(&key, 0).await?),
            Need::Submission(key, version) => {
                let submitted = nomad.job_submission(&key, version).await?;
                self.observed.submissions.insert((key, version), submitted.map(|it| it.variables));
            }
            // The rest serve only a note, so a failure to read them is passed over.
            Need::Deployments(key) => {
                let deployments = nomad.job_list(&key, None).await;
                self.observed.deployments = Some(deployments.map(|list| list.items).unwrap_or_default());
            }
            Need::Canaries(key) => self.observed.canaries = Some(cluster.unsuccessful_deployments(nomad, &key).await),
            Need::Running(key) => self.observed.running = Some(nomad.running_allocations(&key).await.ok()),
            Need::Children(key) => {
                let jobs = nomad.jobs_in(&key.namespace, key.region.as_deref(), &format!("{}/", key.id)).await;
                let running =
                    jobs.into_iter().flatten().filter(|job| job.parent_id == key.id && job.status != JobStatus::Dead);
                self.observed.children = Some(running.map(|job| job.id).collect());
            }
        }
        Ok(())
    }

    async fn dry_run(&self, key: &JobKey, against: Against) -> Result<DryRunOutcome> {
        let comparison = self.observed.comparison(against);
        let comparison = comparison.ok_or_else(|| crate::error::Error::new("there is no job to plan"))?;
        match self.nomad.plan_job(key, &comparison.decision.job, &self.options).await {
            Ok(reply) => Ok(DryRunOutcome::Made(reply)),
            Err(nomad::Error::Forbidden { .. }) => Ok(DryRunOutcome::Forbidden),
            Err(error @ nomad::Error::MissingParent(_)) => Ok(DryRunOutcome::MissingParent(error)),
            Err(error @ (nomad::Error::Rejected { .. } | nomad::Error::Enterprise(_))) => {
                Ok(DryRunOutcome::Rejected(error))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// A region that can't be reached is no error yet, since the plan may find that it is the wrong one to ask.
async fn read(nomad: &Client, key: &JobKey) -> Result<Live, nomad::Error> {
    match nomad.job(key).await {
        Err(nomad::Error::NoRegion(_)) => Ok(Live::NoRegion),
        found => found.map(Live::from),
    }
}
