//! The job that a program asks for, now and in its last run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::random::{Draw, draws};
use crate::job::model::normal::{normalize, place_like};
use crate::job::model::schema::{JOB, Kind, Match, camel_case, compact};
use crate::job::model::spelling::respell;
use crate::job::model::tree::Tree;
use crate::job::spec::arrange_like;
use crate::property::{Path, Step};
use crate::{
    job::model::defaults,
    nomad::{BOOKKEEPING, Job},
};

/// The program's job.
#[derive(Clone, Debug, Default)]
pub struct DesiredJob {
    pub(super) job: Arc<Job>,
    /// Whether Nomad has filled in its defaults.
    pub(super) canonical: bool,
    /// Whether its groups, tasks and ports come from maps, and so have no order of their own.
    pub(super) is_unordered: bool,
    /// The groups whose count is a default.
    unstated_counts: BTreeSet<String>,
    pub(super) draws: Vec<Draw>,
    /// What the last run that succeeded declared, if a failed one has come since.
    pub(super) settled: Option<Declared>,
}

/// What is known of the program's job in the last run.
#[derive(Clone, Copy, Debug)]
pub enum Last<'a> {
    Job(&'a DesiredJob),
    /// That job can't be parsed again, because the files that it read have changed.
    Declared(&'a Declared),
    /// There was no last run: the job is being created, adopted or imported.
    None,
}

/// What ownership needs to know of a program, small enough to keep in state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    /// The path of each meta key, with `*` for positions, which may shift.
    pub(super) meta: BTreeSet<String>,
    /// Each group's count, stated or not.
    pub(super) counts: BTreeMap<String, i64>,
}

impl DesiredJob {
    /// From the reply of `/v1/jobs/parse` with `Canonicalize: true`.
    pub fn from_hcl(canonical: Job) -> Self {
        Self { job: as_job(compact(&as_job(respelled(canonical)).0)).into(), canonical: true, ..Self::default() }
    }

    /// From API JSON, without any `{"Job": …}` around it.
    pub fn from_json(job: Job) -> Self {
        let mut job = respelled(job);
        for field in BOOKKEEPING {
            job.unset(field);
        }
        Self { unstated_counts: unstated_counts(&job), job: as_job(job).into(), ..Self::default() }
    }

    /// Whether [`Self::with_plain_parse`] would add anything: a count that equals `scaling.min` may be only a default.
    /// The last run's job never needs it.
    pub fn needs_plain_parse(&self) -> bool {
        let mut groups = self.job.groups();
        self.canonical && groups.any(|group| group.has("Scaling") && group.at("Scaling").at("Min") == group.at("Count"))
    }

    /// Adds the parse of the same text with `Canonicalize: false`.
    #[must_use]
    pub fn with_plain_parse(self, plain: &Job) -> Self {
        Self { unstated_counts: unstated_counts(&respelled(plain.clone())), ..self }
    }

    /// Adds another canonical parse of the same text, which shows the values that are random.
    /// The last run's job never needs it.
    #[must_use]
    pub fn with_second_parse(self, second: &Job) -> Self {
        let second = self.form_of(respelled(second.clone()), None);
        Self { draws: draws(&self.form(None), &second), ..self }
    }

    /// Adds what the last run that succeeded declared. Until an edit has been rolled out it stays the program's to make,
    /// since Nomad may have put the meta keys and counts from before it back.
    #[must_use]
    pub fn with_settled(self, settled: Option<Declared>) -> Self {
        Self { settled, ..self }
    }

    /// Leaves the order of groups, tasks and other labelled blocks to the live job.
    #[must_use]
    pub fn unordered(self) -> Self {
        Self { is_unordered: true, ..self }
    }

    /// The same job in the order of another.
    pub(super) fn arranged_like(&self, like: &Job) -> Self {
        let mut job = self.tree();
        arrange_like(&mut job, &compact(&like.0));
        Self { job: as_job(job).into(), ..self.clone() }
    }

    /// The job as the program gives it, with its fields spelled as Nomad spells them.
    pub fn job(&self) -> &Job {
        &self.job
    }

    pub fn declared(&self) -> Declared {
        Declared::of(&self.form(None))
    }

    pub(super) fn states_count(&self, group: &str) -> bool {
        !self.unstated_counts.contains(group)
    }

    pub(super) fn tree(&self) -> Value {
        Value::Object(self.job.0.clone())
    }

    /// The normal form. `like` is the same job as the cluster gave it, and settles what depends on the cluster.
    pub(super) fn form(&self, like: Option<&Value>) -> Value {
        self.form_of(self.tree(), like)
    }

    /// The normal form of a job that was made from this one.
    pub(super) fn form_of(&self, job: Value, like: Option<&Value>) -> Value {
        let mut form = self.with_defaults(job, like);
        if let Some(like) = like {
            place_like(&mut form, like);
        }
        normalize(&mut form);
        form
    }

    pub(super) fn with_defaults(&self, mut job: Value, like: Option<&Value>) -> Value {
        if !self.canonical {
            defaults::fill(&mut job, like);
        }
        job
    }
}

impl Declared {
    pub(super) fn of(form: &Value) -> Self {
        let mut meta = BTreeSet::new();
        collect_meta(form, JOB, &Path::default(), &mut meta);
        let count = |group: &Value| Some((group.text("Name").to_owned(), group.int("Count")?));
        Self { meta, counts: form.items("TaskGroups").iter().filter_map(count).collect() }
    }
}

impl<'a> Last<'a> {
    pub(super) fn program(self) -> Option<&'a DesiredJob> {
        match self {
            Self::Job(program) => Some(program),
            Self::Declared(_) | Self::None => None,
        }
    }
}

/// The normal form of a job that Nomad has stored.
pub(super) fn stored_form(job: &Job) -> Value {
    let mut form = respelled(job.clone());
    normalize(&mut form);
    form
}

/// The same without its nulls, which only the merging of a race needs.
pub(super) fn compact_form(job: &Job) -> Value {
    let mut form = respelled(as_job(compact(&job.0)));
    normalize(&mut form);
    form
}

/// All that a normal form takes from the same job as the cluster gave it.
pub(super) fn likeness(job: &Job) -> Value {
    job.0.iter().filter(|(name, _)| *name != "TaskGroups").map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub(super) fn as_job(tree: Value) -> Job {
    match tree {
        Value::Object(members) => Job(members),
        _ => Job::default(),
    }
}

fn respelled(job: Job) -> Value {
    let mut tree = Value::Object(job.0);
    respell(&mut tree);
    tree
}

fn unstated_counts(job: &Value) -> BTreeSet<String> {
    let groups = job.items("TaskGroups").iter();
    groups.filter(|group| !group.has("Count")).map(|group| group.text("Name").to_owned()).collect()
}

fn collect_meta(value: &Value, kind: Kind, path: &Path, found: &mut BTreeSet<String>) {
    match (value, kind.required()) {
        (Value::Object(members), Kind::Block(_)) => {
            for (name, member) in
                members.iter().filter(|(_, member)| member.is_object() || member.get(0).is_some_and(Value::is_object))
            {
                let path = path.join(camel_case(name));
                match member.as_object().filter(|_| name == "Meta") {
                    Some(meta) => found.extend(meta.keys().map(|key| path.join(key.as_str()).to_string())),
                    None => collect_meta(member, kind.member(name), &path, found),
                }
            }
        }
        (Value::Array(items), Kind::List(kind, by)) => {
            for item in items {
                let step = if by == Match::Name { item.text("Name").into() } else { Step::Any };
                collect_meta(item, *kind, &path.join(step), found);
            }
        }
        _ => {}
    }
}
