//! What a Job promises, for a job with six fields. It shares no code with the plugin.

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
    pub fields: Fields,
    pub ignored: BTreeSet<&'static str>,
    pub rerun_if_dead: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub fields: Fields,
    pub is_stopped: bool,
    pub version: u64,
}

/// What Pulumi knows of a job that it manages.
#[derive(Clone, Debug)]
pub struct Memory {
    pub last_run: Program,
    pub saw_it_stopped: bool,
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
            is_stopped: job["Stop"] == true,
            version: job["Version"].as_u64().unwrap(),
        }
    }
}

impl Program {
    /// The program's values for the fields that it owns, and the live ones for the rest.
    fn over(&self, last: &Self, live: &Live) -> Fields {
        let is_owned = |path: &str| match path {
            _ if self.ignored.contains(path) => false,
            COUNT => !self.fields.contains_key(SCALING) || self.fields[COUNT] != last.fields[COUNT],
            RELEASE | OWNER | STAMP => self.fields.contains_key(path) || last.fields.contains_key(path),
            _ => true,
        };
        let ours = self.fields.iter().filter(|(path, _)| is_owned(path));
        let theirs = live.fields.iter().filter(|(path, _)| !is_owned(path));
        ours.chain(theirs).map(|(path, value)| (*path, value.clone())).collect()
    }

    fn is_edited_since(&self, last: &Self) -> bool {
        let mut paths = self.fields.keys().chain(last.fields.keys());
        paths.any(|path| !self.ignored.contains(path) && self.fields.get(path) != last.fields.get(path))
    }

    /// What a create writes, if anything. It is refused where it would take over another job.
    pub fn create(&self, live: Option<&Live>) -> Result<Option<Fields>, ()> {
        let unignored = Self { ignored: BTreeSet::new(), ..self.clone() };
        match live.filter(|live| !live.is_stopped) {
            None => Ok(Some(self.fields.clone())),
            Some(live) if unignored.over(self, live) == live.fields => Ok(None),
            Some(_) => Err(()),
        }
    }

    /// What an update writes, if anything.
    pub fn update(&self, memory: &Memory, live: Option<&Live>, is_batch: bool) -> Option<Fields> {
        let is_edited = self.is_edited_since(&memory.last_run);
        let starts = is_edited || self.rerun_if_dead;
        let Some(live) = live else {
            return (starts || !(is_batch || memory.saw_it_stopped)).then(|| self.fields.clone());
        };
        let merged = self.over(&memory.last_run, live);
        let is_tolerated = self.ignored.contains(MODIFY_INDEX) && !is_edited;
        (if live.is_stopped { starts } else { merged != live.fields && !is_tolerated }).then_some(merged)
    }
}

impl Memory {
    /// Whether a refresh reports drift, or `None` if it drops the job from the state.
    pub fn refresh(&self, live: Option<&Live>, is_batch: bool) -> Option<bool> {
        let program = &self.last_run;
        let drifts = match live {
            None if is_batch => false,
            None if self.saw_it_stopped => true,
            None => return None,
            Some(live) => live.is_stopped || program.over(program, live) != live.fields,
        };
        Some(drifts && !program.ignored.contains(MODIFY_INDEX))
    }
}
