//! Reads moved jobs before the engine asks about them.
//!
//! The engine calls Diff for one job at a time, so on a cluster where an autoscaler has moved every index, each job
//! would cost a round trip in turn. The plugin doesn't know which jobs are in the stack. It guesses those that were
//! created around the same time, and guesses more boldly the more moved jobs it is asked about.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use futures_util::future::join_all;
use tokio::sync::{OnceCell, Semaphore};

use crate::nomad::{Client, Job, JobKey, JobStub};
use crate::sync::lock;

/// After `n` moved jobs, at most `n * min(2 * n, MOST_PER_MOVED_JOB)` others have been read.
const MOST_PER_MOVED_JOB: usize = 32;

/// Leaves connections for the job that the engine is waiting for.
static READS: Semaphore = Semaphore::const_new(10);

/// A job as JSON text, which takes a tenth of the memory, or `None` if it could not be read.
type Content = OnceCell<Option<Vec<u8>>>;

#[derive(Default)]
pub(super) struct ReadAhead(Mutex<Guesses>);

#[derive(Default)]
struct Guesses {
    moved: usize,
    guessed: HashSet<JobKey>,
    unclaimed: HashMap<JobKey, Arc<Content>>,
}

impl ReadAhead {
    /// A job that the list shows as `listed`, if it was read ahead. `candidates` are the other moved jobs.
    pub async fn job(
        &self,
        nomad: &Client,
        key: &JobKey,
        listed: JobStub,
        mut candidates: Vec<(JobKey, JobStub)>,
    ) -> Option<Job> {
        let claimed = {
            let mut guesses = lock(&self.0);
            // One moved job is no pattern yet.
            let allowed = guesses.moved * (2 * guesses.moved).min(MOST_PER_MOVED_JOB);
            guesses.moved += 1;
            candidates.retain(|(key, _)| !guesses.guessed.contains(key));
            candidates.sort_by_key(|(_, stub)| stub.create_index.abs_diff(listed.create_index));
            candidates.truncate(allowed.saturating_sub(guesses.guessed.len()));

            let reads = candidates.into_iter().map(|(key, _)| {
                let (nomad, content) = (nomad.clone(), Arc::<Content>::default());
                guesses.guessed.insert(key.clone());
                guesses.unclaimed.insert(key.clone(), Arc::clone(&content));
                async move {
                    let _turn = READS.acquire().await;
                    content.get_or_init(|| read(&nomad, &key)).await;
                }
            });
            tokio::spawn(join_all(reads.collect::<Vec<_>>()));
            guesses.unclaimed.remove(key)
        };
        // One that is still queued is read at once.
        let job: Job = serde_json::from_slice(claimed?.get_or_init(|| read(nomad, key)).await.as_ref()?).ok()?;
        (job.modify_index() >= listed.job_modify_index).then_some(job)
    }
}

async fn read(nomad: &Client, key: &JobKey) -> Option<Vec<u8>> {
    serde_json::to_vec(&nomad.job(key).await.ok()??).ok()
}
