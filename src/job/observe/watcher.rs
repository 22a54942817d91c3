//! Follows one job's rollout, and looks at it only when there is something new.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    cluster::Cluster,
    rollout::Looker,
    shared_watch::{Lists, SharedWatch},
};
use crate::{
    job::rollout::{Observation, Source, Verdict, judge},
    nomad::{Client, Error, Evaluation, Job, JobKey},
};

/// The least time between two looks, and between two blocking queries.
const PACE: Duration = Duration::from_millis(100);
/// How long the shared lists get to catch up with each other, when together they seem to show an end.
const CATCH_UP: Duration = Duration::from_millis(500);
/// A wait on the shared lists looks by itself this often, in case they miss something.
const LONGEST_TRUST: Duration = Duration::from_secs(30);

/// Looks that no news has called for. They never queue, so that they can't get ahead of one that brings a verdict.
static ROUTINE: Semaphore = Semaphore::const_new(2);
static WAITS: AtomicU32 = AtomicU32::new(0);

pub struct RolloutWatcher<'a> {
    nomad: &'a Client,
    key: &'a JobKey,
    written: &'a Job,
    secret: bool,
    looker: Looker<'a>,
    shared: Arc<SharedWatch>,
    /// What the shared lists last held of the job.
    listed: Option<Observation>,
    trusted_until: Instant,
    _count: Counted,
}

impl<'a> RolloutWatcher<'a> {
    pub fn new(nomad: &'a Client, cluster: &Cluster, key: &'a JobKey, written: &'a Job, secret: bool) -> Self {
        let (looker, shared) = (Looker::new(nomad, key, written, secret), cluster.watches.join(key));
        let trusted_until = Instant::now() + LONGEST_TRUST;
        Self { nomad, key, written, secret, looker, shared, listed: None, trusted_until, _count: Counted::new() }
    }

    /// Whether the job was there at the last look.
    pub fn has_job(&self) -> bool {
        self.looker.seen().job.is_some()
    }

    /// How the rollout stands once `news` has come in that list or its time is up, or at once if there is none to wait
    /// for. `None` if a look came to nothing, and another is due.
    pub async fn next(&mut self, news: Option<(Source, Duration)>) -> Result<Option<Verdict>, Error> {
        let mut routine_turn = None;
        match (self.shared.subscribe(self.nomad, self.key), news) {
            (Some(_), None) if self.has_job() => {}
            (Some(lists), news) => {
                if let Some(progress) = self.follow_lists(lists, news.map_or(Duration::MAX, |(_, limit)| limit)).await {
                    return Ok(Some(progress));
                }
            }
            (None, Some((source, limit))) => routine_turn = self.follow_job(source, limit).await?,
            (None, None) => {}
        }
        let verdict = self.looker.look().await;
        drop(routine_turn);
        self.trusted_until = Instant::now() + LONGEST_TRUST;
        verdict
    }

    /// Progress that the shared lists show, or `None` when it is time for a look.
    async fn follow_lists(&mut self, mut lists: watch::Receiver<Lists>, limit: Duration) -> Option<Verdict> {
        let mut deadline = self.trusted_until.min(Instant::now() + limit.min(LONGEST_TRUST));
        loop {
            let job = self.looker.seen().job.as_ref().unwrap_or(self.written);
            let (is_usable, entries) = {
                let lists = lists.borrow_and_update();
                (lists.is_usable(), lists.entries(job))
            };
            if !is_usable {
                return None;
            }
            if let Some(entries) = entries.filter(|entries| self.listed.as_ref() != Some(entries)) {
                let is_known = |each: &Evaluation| self.looker.seen().evaluations.iter().any(|seen| seen.id == each.id);
                let is_rewritten =
                    entries.evaluations.iter().any(|each| each.is_of_a_write_after(job) && !is_known(each));
                let has_ended = entries.deployment_of(job).is_some_and(|deployment| !deployment.is_active());
                let verdict =
                    judge(self.written, &Observation { job: Some(job.clone()), ..entries.clone() }, self.secret);
                self.listed = Some(entries);
                match verdict {
                    _ if is_rewritten => return None,
                    Verdict::Going(_) => return Some(verdict),
                    Verdict::Failed(_) if !has_ended => deadline = deadline.min(Instant::now() + CATCH_UP),
                    Verdict::Failed(_) | Verdict::Healthy(_) | Verdict::Started(_) => return None,
                }
            }
            timeout_at(deadline, lists.changed()).await.ok()?.ok()?;
        }
    }

    /// Returns when `source` has changed, after `limit`, or with a turn for a routine look.
    async fn follow_job(&mut self, source: Source, limit: Duration) -> Result<Option<impl Send + use<>>, Error> {
        let began = Instant::now();
        let mut routine_at = began + Counted::interval();
        while let Some(left) = limit.checked_sub(began.elapsed()) {
            let now = Instant::now();
            if now >= routine_at {
                if let Ok(turn) = ROUTINE.try_acquire() {
                    return Ok(Some(turn));
                }
                routine_at = now + Counted::interval().mul_f32(fastrand::f32());
            }
            let left = left.min(routine_at - now);
            if self.looker.has_news(source, left).await? {
                sleep_until(began + PACE).await;
                break;
            }
            sleep_until(now + Counted::pace().min(left)).await;
        }
        Ok(None)
    }
}

/// Counts a wait for as long as it lasts.
struct Counted;

impl Counted {
    fn new() -> Self {
        WAITS.fetch_add(1, Ordering::Relaxed);
        Self
    }

    /// The least time between two queries for news. One returns at once while other jobs keep the table's index moving,
    /// or if it finds no connection to block on. All waits together make at most about 330 a second.
    fn pace() -> Duration {
        PACE.max(Duration::from_millis(3) * WAITS.load(Ordering::Relaxed))
    }

    /// The time until a routine look. A verdict shows in the list that we block on, but a task's troubles
    /// may not. It grows with the number of waits, so that together they make at most 25 such looks a second.
    fn interval() -> Duration {
        Duration::from_secs(1) + Duration::from_millis(40) * WAITS.load(Ordering::Relaxed)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        WAITS.fetch_sub(1, Ordering::Relaxed);
    }
}
