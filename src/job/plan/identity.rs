//! Which job is meant: where the program's job goes, and whether the live one is the job that the state knows.

use std::sync::Arc;

use super::{
    Action, Cause, LastApplied, Live, Need, Note, Order, Parsed, Plan, Planner, Policy, Previous, Refusal, Step,
};
use crate::{
    job::diff::{DesiredJob, Last, Origin, decide},
    nomad::{Job, JobKey},
    ownership::{Evidence, Provenance},
};

/// In a job, this name stands for whichever region the agent is in.
const ANY_REGION: &str = "global";

/// Where the program's job belongs, compared with the job in the state.
pub(super) enum Location {
    Same,
    /// The same job, but the cluster has no path to its old region.
    Stranded(JobKey),
    /// The same multiregion job, which no longer lists the region that it was read in.
    OtherRegion(JobKey),
    Elsewhere(JobKey),
}

/// Where a new job goes. The provider's region beats the job's own, as it does in Nomad. A multiregion job goes to that
/// region if it lists it, and otherwise to the first that it lists.
pub(super) fn new_key(desired: &DesiredJob, policy: &Policy) -> JobKey {
    let job = desired.job();
    let (asked, listed) = (policy.region.as_deref().or(named_region(desired)), job.regions());
    let region = asked.filter(|asked| listed.is_empty() || listed.contains(asked)).or(listed.first().copied());
    JobKey { region: region.map(str::to_owned), namespace: job.namespace().to_owned(), id: job.id().to_owned() }
}

fn named_region(desired: &DesiredJob) -> Option<&str> {
    desired.job().region().filter(|region| *region != ANY_REGION)
}

impl Planner<'_> {
    pub(super) fn locate(&self, parsed: &Parsed, last: &LastApplied) -> Result<Location, Need> {
        let (old, mut key) = (&last.key, new_key(&parsed.desired, self.policy));
        let is_namesake = (&key.namespace, &key.id) == (&old.namespace, &old.id);
        let live = self.observed.live.get(old).ok_or_else(|| Need::Live(old.clone()))?;

        // The old job's region is down, or the provider has been pointed at a cluster that has no such region.
        if matches!(live, Live::NoRegion) && key.region != old.region {
            let is_moved_by_program = self.policy.region.is_none() && key.region.is_some();
            return Ok(if is_namesake && !is_moved_by_program {
                Location::Stranded(key)
            } else {
                Location::Elsewhere(key)
            });
        }
        // A multiregion job is one job in all of its regions, so it stays the same job while it keeps any of them.
        let (now, before) = (parsed.desired.job().regions(), live.job().map(|job| job.regions()).unwrap_or_default());
        let is_listed = |regions: &[&str], key: &JobKey| key.region.as_deref().is_some_and(|it| regions.contains(&it));
        if is_namesake && is_listed(&now, old) {
            return Ok(Location::Same);
        }
        let shared = now.iter().find(|region| before.contains(region)).map(|region| (*region).to_owned());
        if is_namesake && key.region != old.region && (shared.is_some() || is_listed(&before, &key)) {
            return Ok(Location::OtherRegion(JobKey { region: shared.or(key.region), ..key }));
        }

        if key.region.is_none() {
            // A job that never named a region stays where it is, whichever agent we talk to. One that stops naming it
            // goes to the agent's.
            key.region = match parsed.last() {
                Last::Job(last) if named_region(last).is_some() => {
                    Some(self.observed.home_region.clone().ok_or(Need::HomeRegion)?)
                }
                _ => old.region.clone(),
            };
        }
        let is_same = is_namesake && (old.region.is_none() || key.region == old.region);
        Ok(if is_same { Location::Same } else { Location::Elsewhere(key) })
    }

    /// The program's job has a new ID, namespace or region.
    pub(super) fn relocate(&self, parsed: &Arc<Parsed>, last: &LastApplied, key: JobKey) -> Result<Plan, Need> {
        // A refresh reads the job where it is. Where it should be is for the next `up` to say.
        if self.policy.step == Step::Refresh {
            return Ok(Plan::new(last.key.clone(), Action::Keep));
        }
        let old = self.observed.live.get(&last.key).and_then(Live::job).map(Arc::as_ref);
        let is_borrowed = old.map_or(Ok(false), |old| self.is_borrowed(last, &last.key, old))?;
        let notes = [vec![self.move_note(last, &key, is_borrowed)], self.lost_counts(&parsed.desired, old)].concat();
        if self.leaves_behind(last, &key) {
            return Ok(self.claim(parsed, &key, self.live(&key)?, false)?.because(Cause::Edit).noting(notes));
        }
        // The preview of the replacement's Create tells the rest. Only a refusal must be known before anything is deleted.
        let policy = Policy { explains: false, ..self.policy.clone() };
        let action = match (Planner { policy: &policy, ..*self }).claim(parsed, &key, self.live(&key)?, false)?.action {
            Action::Refuse(refusal) => return Ok(Plan::new(key, Action::Refuse(refusal)).because(Cause::Identity)),
            _ => Action::Replace,
        };
        Ok(Plan::new(key, action).because(Cause::Edit).noting(notes))
    }

    /// Whether a move to `key` is an update that leaves the old job running.
    pub(super) fn leaves_behind(&self, last: &LastApplied, key: &JobKey) -> bool {
        !self.policy.deregister_on_id_change
            && key.namespace == last.key.namespace
            && (last.key.region.is_none() || key.region == last.key.region)
    }

    pub(super) fn move_note(&self, last: &LastApplied, key: &JobKey, is_borrowed: bool) -> Note {
        let stops_old = last.deregister_on_destroy && !is_borrowed && !self.leaves_behind(last, key);
        Note::Moves { from: last.key.clone(), stops_old }
    }

    /// State from before `2.6.1+rs.002` has no address, so it is not known to be new.
    pub(super) fn has_new_address(&self, last: &LastApplied) -> bool {
        last.state.address.as_ref().is_some_and(|address| *address != self.policy.address)
    }

    fn provenance(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<Provenance, Need> {
        if self.is_taken_over(last, key, live)? {
            return Ok(Provenance::Foreign);
        }
        let evidence =
            if self.descends_from_stored(last, key, live)? { Evidence::Proves } else { Evidence::Contradicts };
        Ok(Provenance::of(evidence, self.has_new_address(last)))
    }

    /// Whether the job is someone else's: at a new address, or because another stack has taken its ID.
    pub(super) fn is_foreign(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<bool, Need> {
        if !self.has_new_address(last) {
            return self.is_taken_over(last, key, live);
        }
        Ok(self.provenance(last, key, live)?.is_foreign() == Some(true))
    }

    /// Whether `live` is the version in the state, or a later version of that very job.
    pub(super) fn descends_from_stored(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<bool, Need> {
        let seen = last.seen;
        // Early releases of the official plugin stored neither the index nor the time.
        if seen.create_index == 0 || seen.submit_time == 0 {
            return Ok(true);
        }
        if live.number("CreateIndex") != seen.create_index || live.version() < last.version {
            return Ok(false);
        }
        let is_stored = |job: &Job| job.number("SubmitTime") == seen.submit_time;
        if live.version() == last.version {
            return Ok(is_stored(live));
        }
        if last.state.address.as_ref() == Some(&self.policy.address) {
            return Ok(true);
        }
        // Two young clusters may well have created a job at the same index. Nomad keeps only the last six versions.
        Ok(self.history(key)?.iter().find(|job| job.version() == last.version).is_none_or(is_stored))
    }

    /// Someone else's job is treated as Create would treat it.
    pub(super) fn foreign(&self, parsed: &Arc<Parsed>, key: &JobKey, live: &Arc<Job>) -> Result<Plan, Need> {
        if self.policy.step == Step::Refresh {
            return Ok(Plan::new(key.clone(), Action::Keep).because(Cause::Cluster).noting([Note::SomeoneElses]));
        }
        let plan = self.claim(parsed, key, Some(live), false)?;
        Ok(match plan.action {
            Action::Refuse(Refusal::Taken) => Plan::new(key.clone(), Action::Refuse(Refusal::NotTheStoredJob)),
            Action::Refuse(_) => plan,
            _ => Plan { order: Order::DeleteFirst, ..plan },
        }
        .because(Cause::Cluster))
    }

    /// Whether `live` is the job that the state knows. At the same address, so is the last run's job registered anew.
    /// Delete leaves any other running, which a plan that counts on a delete must know.
    pub(super) fn is_ours(&self, last: &LastApplied, key: &JobKey, live: &Job) -> Result<bool, Need> {
        if let Some(is_ours) = self.provenance(last, key, live)?.may_delete() {
            return Ok(is_ours);
        }
        let parsed = self.parsed(None)?;
        let (job, run) = match &parsed.previous {
            Previous::Other(job) | Previous::Imported(job) => (job.as_ref(), Last::Job(job)),
            Previous::Same | Previous::Summary(_) | Previous::None => (&parsed.desired, parsed.last()),
        };
        let changes = decide(job, run, Some(live), &last.rules).changes;
        Ok(live.shape() == job.job().shape()
            && changes.iter().all(|change| change.origin == Origin::Program || change.is_stop()))
    }

    /// Stops only the job that the state knows. It is asked again after that, since the ID is then free for anyone.
    pub(super) fn delete(&self, last: &LastApplied) -> Result<Plan, Need> {
        let (key, stopped) = (&last.key, self.observed.stopped.as_deref());
        let plan = |action| Plan::new(key.clone(), action);
        if !last.deregister_on_destroy || (stopped.is_some() && !last.purge_on_destroy) {
            return Ok(plan(Action::Keep));
        }
        let Some(live) = self.live(key)? else { return Ok(plan(Action::Keep)) };
        let plan = |action| Plan { live: Some(Arc::clone(live)), ..plan(action) };
        Ok(match stopped {
            Some(stopped) if live.is_stop_of(stopped) => plan(Action::Purge),
            Some(_) => plan(Action::Keep).noting([Note::RegisteredAfterStop]),
            None if self.is_borrowed(last, key, live)? => plan(Action::Keep).noting([Note::LeavesBorrowed]),
            None if !self.is_ours(last, key, live)? => plan(Action::Keep).noting([Note::SomeoneElses]),
            None => {
                // A purge hides the allocations, so it comes after the wait.
                let action = if last.purge_on_destroy && last.detach { Action::Purge } else { Action::Stop };
                Plan { waits: !last.detach, ..plan(action) }.noting(self.running_children(key, live)?)
            }
        })
    }
}
