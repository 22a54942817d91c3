//! What a Job promises, for a job with six fields and a restart trigger. It shares no code with the plugin.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub const COUNT: &str = "taskGroups.main.count";
pub const IMAGE: &str = "taskGroups.main.tasks.app.config.image";
pub const SCALING: &str = "taskGroups.main.scaling.enabled";
pub const RELEASE: &str = "meta.release";
pub const OWNER: &str = "meta.owner";
/// No program declares it.
pub const STAMP: &str = "meta.stamp";
pub const MODIFY_INDEX: &str = "modifyIndex";

/// Values by path. A field that the job lacks is absent.
pub type Fields = BTreeMap<&'static str, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub id: String,
    pub is_batch: bool,
    pub fields: Fields,
    pub ignored: BTreeSet<&'static str>,
    pub rerun_if_dead: bool,
    /// `detach: false`. The cluster has no client, so every wait runs out of time.
    pub waits: bool,
    /// Its one restart trigger, with the token that it gives any job.
    pub trigger: Option<(u8, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub fields: Fields,
    pub is_batch: bool,
    pub is_stopped: bool,
    pub has_canaries: bool,
    pub version: u64,
    /// `CreateIndex`, which tells a job from an earlier one of the same ID.
    pub created: u64,
    pub token: Option<String>,
}

/// What Pulumi knows of a job that it manages.
#[derive(Clone, Debug)]
pub struct Memory {
    pub last_run: Program,
    /// The last run that succeeded, or else the create. An edit since then stays the program's to make.
    pub settled: Program,
    pub saw_it_stopped: bool,
    pub wait_failed: bool,
    pub is_borrowed: bool,
    /// The restart token that the job had after the last step.
    pub token: Option<String>,
    /// The meta keys that updates have removed, with their values.
    pub removed: BTreeSet<(&'static str, String)>,
}

/// What an `up` must do.
#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    /// Nothing is written, to a job that is in the state or that is adopted.
    Keep,
    Write(Fields),
    /// The job ends up running with these fields, and may or may not get a new version on the way.
    Retry(Fields),
    Refuse,
    /// The contract leaves it open. The `up` is still held against its preview.
    Unspecified,
}

impl Live {
    pub fn read(job: &Value) -> Self {
        let group = &job["TaskGroups"][0];
        let values = [
            (COUNT, &group["Count"]),
            (IMAGE, &group["Tasks"][0]["Config"]["image"]),
            (SCALING, &group["Scaling"]["Enabled"]),
            (RELEASE, &job["Meta"]["release"]),
            (OWNER, &job["Meta"]["owner"]),
            (STAMP, &job["Meta"]["stamp"]),
        ];
        let present = values.into_iter().filter(|(_, value)| !value.is_null());
        Self {
            fields: present.map(|(path, value)| (path, value.to_string().replace('"', ""))).collect(),
            is_batch: job["Type"] == "batch",
            is_stopped: job["Stop"] == true,
            has_canaries: group["Update"]["Canary"] == 1,
            created: job["CreateIndex"].as_u64().unwrap(),
            version: job["Version"].as_u64().unwrap(),
            token: job["Meta"]["pulumi_restart"].as_str().map(str::to_owned),
        }
    }
}

impl Program {
    /// The program's values for the fields that it owns, and the live ones for the rest.
    fn over(&self, memory: Option<&Memory>, live: &Live) -> Fields {
        let earlier = Vec::from_iter(memory.into_iter().flat_map(|memory| [&memory.last_run, &memory.settled]));
        let mut removed = Vec::from_iter(memory.into_iter().flat_map(|memory| &memory.removed));
        removed.retain(|(path, value)| live.fields.get(path) == Some(value));
        let edits_count = earlier.iter().any(|run| run.fields[COUNT] != self.fields[COUNT]);
        let declared = |path: &str| {
            earlier.iter().any(|run| run.fields.contains_key(path)) || removed.iter().any(|(back, _)| *back == path)
        };
        let is_owned = |path: &str| match path {
            _ if self.ignored.contains(path) => false,
            COUNT => !self.fields.contains_key(SCALING) || edits_count,
            RELEASE | OWNER | STAMP => self.fields.contains_key(path) || declared(path),
            _ => true,
        };
        let ours = self.fields.iter().filter(|(path, _)| is_owned(path));
        let theirs = live.fields.iter().filter(|(path, _)| !is_owned(path));
        ours.chain(theirs).map(|(path, value)| (*path, value.clone())).collect()
    }

    fn is_edited_since(&self, last: &Self) -> bool {
        let mut paths = self.fields.keys().chain(last.fields.keys());
        self.trigger != last.trigger
            || paths.any(|path| !self.ignored.contains(path) && self.fields.get(path) != last.fields.get(path))
    }

    /// Whether the resource is replaced, and the new one created as any other is.
    pub fn replaces(&self, last: &Self) -> bool {
        (&self.id, self.is_batch) != (&last.id, last.is_batch)
    }

    /// A create takes over no other job. Only that of a replacement knows what the program ignores.
    pub fn create(&self, live: Option<&Live>, is_replacement: bool) -> Expected {
        let known = if is_replacement { self.clone() } else { Self { ignored: BTreeSet::new(), ..self.clone() } };
        match live.filter(|live| !live.is_stopped) {
            None => Expected::Write(self.fields.clone()),
            Some(live) if live.is_batch == self.is_batch && known.over(None, live) == live.fields => Expected::Keep,
            Some(_) => Expected::Refuse,
        }
    }

    /// The token that an update gives the job, or `None` if that depends on whether Nomad has reverted it.
    pub fn token(&self, memory: &Memory, live: &Live) -> Option<Option<String>> {
        let is_triggers = live.token.as_ref().is_some_and(|token| !token.starts_with("replaced"));
        Some(match &self.trigger {
            trigger if *trigger != memory.last_run.trigger => trigger.clone().map(|(_, token)| token),
            _ if memory.token.is_none() || memory.token == live.token || memory.is_borrowed => live.token.clone(),
            trigger if memory.wait_failed || (trigger.is_some() && is_triggers) => memory.token.clone(),
            Some(_) if live.has_canaries => return None,
            _ => live.token.clone(),
        })
    }

    /// `live` is the job under the program's ID. `is_marked` says whether any of its versions has the stack's mark.
    pub fn up(&self, memory: Option<&Memory>, live: Option<&Live>, is_marked: impl Fn() -> bool) -> Expected {
        let is_lent = live.is_some() && memory.is_some_and(|it| it.is_borrowed && it.last_run.id == self.id);
        match self.up_as_owner(memory, live) {
            Expected::Write(_) if is_lent && !is_marked() => Expected::Refuse,
            Expected::Write(_) | Expected::Retry(_) if is_lent => Expected::Unspecified,
            expected => expected,
        }
    }

    fn up_as_owner(&self, memory: Option<&Memory>, live: Option<&Live>) -> Expected {
        let Some(memory) = memory.filter(|memory| memory.last_run.id == self.id) else {
            return self.create(live, memory.is_some());
        };
        // Someone has purged the job, and registered one of another type.
        if live.is_some_and(|live| live.is_batch != memory.last_run.is_batch) {
            return Expected::Unspecified;
        }
        if self.is_batch != memory.last_run.is_batch {
            // A job that someone else has registered anew is not deleted, so it may be in the way.
            let may_be_foreign = live.is_some_and(|live| !live.is_stopped && live.fields != memory.last_run.fields);
            return if may_be_foreign { Expected::Unspecified } else { Expected::Write(self.fields.clone()) };
        }
        let is_edited = self.is_edited_since(&memory.last_run);
        let starts = is_edited || self.rerun_if_dead;
        let merged = live.map_or_else(|| self.fields.clone(), |live| self.over(Some(memory), live));
        // A restart alone leaves tolerated drift as it is, but not if a comment has changed, which the model can't see.
        let only_restarts = self.trigger != memory.last_run.trigger && self.fields == memory.last_run.fields;
        if only_restarts && self.ignored.contains(MODIFY_INDEX) && live.is_some_and(|live| merged != live.fields) {
            return Expected::Unspecified;
        }
        if memory.wait_failed && self.waits {
            let is_over = live.is_none_or(|live| live.is_stopped);
            return if self.is_batch && is_over && !starts { Expected::Refuse } else { Expected::Retry(merged) };
        }
        let is_tolerated = self.ignored.contains(MODIFY_INDEX) && !is_edited;
        let writes = match live {
            None => starts || !(self.is_batch || memory.saw_it_stopped),
            Some(live) if live.is_stopped => starts,
            Some(_) if is_tolerated => false,
            Some(live) if merged != live.fields => true,
            Some(live) => match self.token(memory, live) {
                Some(token) => token != live.token,
                None => return Expected::Unspecified,
            },
        };
        if writes { Expected::Write(merged) } else { Expected::Keep }
    }

    /// Whether an `up` that writes nothing is an update all the same.
    pub fn updates_state(&self, memory: &Memory) -> bool {
        let Memory { last_run, wait_failed, .. } = memory;
        let options = |run: &Self| (run.rerun_if_dead, run.waits, run.trigger.clone());
        *wait_failed || options(self) != options(last_run)
    }
}

impl Memory {
    /// Whether a refresh reports drift, or `None` if it drops the job from the state.
    pub fn refresh(&self, live: Option<&Live>) -> Option<bool> {
        let program = &self.last_run;
        let drifts = match live {
            None if program.is_batch => false,
            None if self.saw_it_stopped => true,
            // It stays in the state for its failure. The next `up` registers it again, whatever the program ignores.
            None if self.wait_failed => return Some(true),
            None => return None,
            Some(live) => {
                let is_undone = program.token(self, live).is_some_and(|token| token != live.token);
                live.is_stopped || program.over(Some(self), live) != live.fields || is_undone
            }
        };
        Some(drifts && !program.ignored.contains(MODIFY_INDEX))
    }
}
