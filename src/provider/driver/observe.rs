//! Answers what the plan needs, and prints what it says.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{seen, state::Driver};
use crate::{
    error::{Error, Result},
    list_cache::Purpose,
    nomad::{self, Request},
    outside::Outside,
    property::{Ignored, Properties, show::printable},
    provider::{
        Context, Drift, Entry, Identity, Resource, Stamp, State, Stored,
        plan::{self, Desired, Difference, Found, Live, Need, Observed, Plan, Rules, Step},
        review::is_refreshed,
    },
    schema::{self, Change},
    sync::lock,
    units::{ago, is_uuid},
};

/// Makes plans for one object during one call of the engine.
pub(super) struct Observer<'a, R: Resource> {
    driver: &'a Driver<R>,
    cx: &'a Context,
    /// In a refresh and a delete, these are the last run's.
    inputs: &'a Properties,
    new: &'a R,
    old: Option<(&'a Entry, &'a Stored<R>)>,
    desired: Desired,
    pub rules: Rules<'a>,
    observed: Observed,
    /// The object that was read last.
    pub live: Option<State<R>>,
    pauses: Box<dyn Iterator<Item = Duration> + Send + Sync>,
    /// Why the cluster could not be read.
    unchecked: Option<Error>,
}

/// What Check leaves for Diff.
struct ReadInCheck<R: Resource> {
    revision: Option<Option<String>>,
    live: Option<Option<Option<State<R>>>>,
    unchecked: Option<Error>,
}

impl<'a, R: Resource> Observer<'a, R> {
    pub fn new(
        (driver, cx, drift): (&'a Driver<R>, &'a Context, &'a Drift),
        step: Step,
        (inputs, new): (&'a Properties, &'a R),
        old: Option<(&'a Entry, &'a Stored<R>)>,
    ) -> Self {
        let fields = &driver.signature().inputs.fields;
        let desired = Desired {
            edits: Vec::new(),
            has_unknowns: !inputs.unknowns.is_empty(),
            is_nameless: new.key() == Some("")
                || inputs
                    .unknown_keys()
                    .any(|key| fields.get(key).is_some_and(|field| field.replace || field.auto_name)),
            has_secrets: !inputs.secrets.is_empty(),
        };
        let (adopt_existing, ignores_drift) = (cx.options.adopt_existing == Some(true), cx.ignored.covers_drift());
        let (is_preview, may_undo) = (step == Step::Diff, &cx.may_undo);
        let rules = Rules { step, is_preview, drift, adopt_existing, ignores_drift, may_undo };
        let (observed, pauses) = (Observed::default(), Box::new(nomad::pauses()));
        Self { driver, cx, inputs, new, old, desired, rules, observed, live: None, pauses, unchecked: None }
    }

    /// Takes in how the program differs from the state.
    pub fn set_edits(&mut self, edits: &[Change]) -> &[Difference] {
        let Some((entry, stored)) = self.old else { return &[] };
        self.desired.edits = self.differences(edits, &stored.inputs, &self.cx.ignored);
        self.desired.edits.iter_mut().for_each(|edit| edit.is_outside = is_refreshed(&entry.inputs, &edit.path));
        &self.desired.edits
    }

    pub async fn plan(&mut self) -> Result<Plan> {
        let earlier = self.cx.record(|record| record.read_in_check.take()).filter(|_| self.rules.step == Step::Diff);
        if let Some(earlier) = earlier.and_then(|earlier| earlier.downcast::<ReadInCheck<R>>().ok()) {
            (self.observed.revision, self.unchecked) = (earlier.revision, earlier.unchecked);
            earlier.live.into_iter().for_each(|live| self.record_live(live));
        }
        let plan = self.decide(plan::plan).await;
        self.unchecked.take().filter(|_| !self.rules.ignores_drift).inspect(|error| self.cx.warn_unchecked(error));
        plan
    }

    pub async fn changed_outside(mut self) -> Result<Outside> {
        let outside = self.decide(plan::changed_outside).await;
        let live = self.observed.live.map(|live| (!matches!(live, Live::Unreadable)).then_some(self.live));
        let read = ReadInCheck { revision: self.observed.revision, live, unchecked: self.unchecked };
        self.cx.record(|record| record.read_in_check = Some(Box::new(read)));
        outside
    }

    /// Puts a question to the planner, and fetches what it needs until it can answer.
    async fn decide<T>(
        &mut self,
        question: impl Fn(&Desired, Option<&plan::Stored>, &Observed, &Rules) -> Result<T, Need>,
    ) -> Result<T> {
        let stored = self.old.map(|(entry, stored)| seen::stored(self.cx, entry, stored.identity()));
        loop {
            match question(&self.desired, stored.as_ref(), &self.observed, &self.rules) {
                Ok(answer) => return Ok(answer),
                Err(need) => self.fetch(need).await?,
            }
        }
    }

    /// After another writer has come first, gets ready to plan again. Any other error is returned.
    pub async fn recover_from(&mut self, error: Error) -> Result<()> {
        let is_race = matches!(error.nomad(), Some(nomad::Error::Conflict));
        self.cx.nomad.pause(self.pauses.next().filter(|_| is_race).ok_or(error)?).await?;
        let was_free = self.observed.was_free || self.live.take().is_none();
        self.observed = Observed { was_free, ..Observed::default() };
        Ok(())
    }

    /// The inputs to write, with the live value in each ignored place.
    pub fn wanted(&self) -> Result<R> {
        match self.live.as_ref().filter(|_| !self.cx.ignored.paths.is_empty()) {
            Some(live) => Ok(self.driver.decode(&self.driver.wanted(self.new, &live.inputs, &self.cx.ignored))?),
            None => Ok(self.new.clone()),
        }
    }

    pub fn print(&self, plan: &Plan) {
        let written = self.live.as_ref().and_then(|live| match live.document.get("ModifyTime")? {
            Value::String(time) => time.parse().ok(),
            nanoseconds => Timestamp::from_nanosecond(nanoseconds.as_i64()?.into()).ok(),
        });
        let age = written.filter(|time| time.as_second() > 0).map(|time| ago(time, Timestamp::now()));
        match plan.message(&self.subject(), age.as_deref()) {
            Some((text, true)) => self.cx.warn(text),
            Some((text, false)) => self.cx.show_changes(text),
            None => {}
        }
    }

    /// What messages call the object. One with a random ID or a secret name goes by the resource's name.
    pub fn subject(&self) -> String {
        let Identity { noun, name, namespace, .. } = match self.old.filter(|_| self.rules.step != Step::Create) {
            Some((_, stored)) => stored.identity(),
            None => R::identity(self.new.key().unwrap_or_default(), self.new, &R::Outputs::default()),
        };
        let is_public = |key: &str| self.driver.signature().inputs.fields.get(key).is_some_and(|field| !field.secret);
        let mut secrets = self.marked().into_iter().flat_map(|properties| properties.secret_texts(is_public));
        let is_secret = secrets.any(|text| namespace.iter().chain([&name]).any(|name| text.trim_matches('/') == name));
        printable(&match namespace {
            _ if name.is_empty() || is_uuid(&name) || is_secret => format!("{noun} {}", self.cx.name()),
            Some(namespace) => format!("{noun} {name} (namespace {namespace})"),
            None => format!("{noun} {name}"),
        })
    }

    async fn fetch(&mut self, need: Need) -> Result<()> {
        let (cx, new) = (self.cx, self.new);
        let stored = self.old.map(|(_, stored)| stored);
        match (need, stored) {
            (Need::Revision, _) => self.observed.revision = Some(self.listed_revision().await),
            (Need::Live, Some(stored)) => {
                let live = self.read(new.observe(cx, stored)).await?;
                self.record_live(live);
            }
            (Need::Live | Need::Namesake, _) => {
                let id = stored.filter(|_| self.rules.step != Step::Create).map(|stored| stored.id.clone());
                let planned = Stored::written(id.clone().unwrap_or_default(), new, R::Outputs::default());
                let read = async { if id.is_some() { new.observe(cx, &planned).await } else { new.find(cx).await } };
                let live = self.read(read).await?;
                // An ignored field tells whose object it is as well as any other, unless that is settled.
                let is_borrowed = self.old.is_some_and(|(entry, _)| entry.outputs.values.contains_key(seen::BORROWED));
                let ignored = if is_borrowed { &cx.ignored } else { &Ignored::default() };
                self.observed.namesake = Some(self.judge(live, &planned, ignored));
            }
            (Need::Preflight { is_own }, _) => {
                let (wanted, document) = (self.wanted()?, self.live.as_ref().map(|live| &live.document));
                self.observed.preflight = Some(match wanted.preflight(cx, stored.filter(|_| is_own), document).await {
                    Err(_) if self.rules.is_preview => None,
                    objection => objection?.map(|objection| objection.map(|error| cx.mask(error))),
                });
            }
        }
        Ok(())
    }

    /// Takes in the answer to [`Need::Live`]. The outer `None` stands for a cluster that can't be read.
    pub fn record_live(&mut self, live: Option<Option<State<R>>>) {
        let Some((_, stored)) = self.old else { return };
        let mut live = self.judge(live, stored, &self.cx.ignored);
        if let Live::Found(Found { changes, .. }) = &mut live
            && !changes.is_empty()
        {
            let known = [&stored.inputs, &stored.declared].map(schema::encode);
            for change in changes {
                let is_edited = self.desired.edits.iter().any(|it| !it.is_outside && it.path.overlaps(&change.path));
                change.is_outside = !is_edited || known.iter().all(|it| change.path.find_in(it) != change.old.as_ref());
            }
        }
        self.observed.live = Some(live);
    }

    /// Holds what was read against the program and the state. `base` is the resource that it was read for.
    fn judge(&mut self, live: Option<Option<State<R>>>, base: &Stored<R>, ignored: &Ignored) -> Live {
        let is_readable = live.is_some();
        self.live = live.flatten();
        let Some(live) = &self.live else { return if is_readable { Live::Gone } else { Live::Unreadable } };
        let (driver, cx, base) = (self.driver, self.cx, base.with_live(live));
        let mut changes = driver.changes(cx, self.new, &base, ignored);
        changes.retain(|change| !self.inputs.is_unknown(change.key()));
        let equals =
            |(_, it): (_, &Stored<R>)| driver.changes(cx, &it.declared, &it.with_live(live), &cx.ignored).is_empty();
        Live::Found(Found {
            object: base.identity(),
            stamp: live.stamp.clone(),
            changes: self.differences(&changes, &live.inputs, ignored),
            equals_state: self.old.is_some_and(equals),
            is_vacant: R::is_vacant(live),
        })
    }

    fn differences(&self, changes: &[Change], base: &R, ignored: &Ignored) -> Vec<Difference> {
        if changes.is_empty() {
            return Vec::new();
        }
        let values = [schema::encode(base), self.driver.wanted(self.new, base, ignored)];
        self.driver.differences(changes, values, &self.marked())
    }

    fn marked(&self) -> Vec<&'a Properties> {
        self.old.iter().flat_map(|(entry, _)| [&entry.inputs, &entry.outputs]).chain([self.inputs]).collect()
    }

    /// `None` if the cluster can't be read, and the step can do without.
    async fn read(&mut self, read: impl Future<Output = Result<Option<State<R>>>>) -> Result<Option<Option<State<R>>>> {
        let (cx, forbidden) = (self.cx, &self.cx.run.forbidden);
        let is_listed = matches!(self.observed.revision, Some(Some(_)));
        if self.rules.step == Step::Diff && !is_listed && lock(forbidden).contains(R::NOUN) {
            return Ok(None);
        }
        match read.await {
            Err(error) if self.rules.is_preview => {
                if let Some(nomad::Error::Forbidden { capability: Some("management"), .. }) = error.nomad() {
                    lock(forbidden).insert(R::NOUN);
                }
                self.unchecked = Some(error.during(format_args!("read {} `{}`", R::NOUN, cx.name())));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    async fn listed_revision(&self) -> Option<String> {
        let (list, Identity { name, namespace, .. }) = (self.rules.drift.list.as_ref()?, self.old?.1.identity());
        let entry = |entry: &Value| {
            let text = |field| entry.get(field).and_then(Value::as_str).map(str::to_owned);
            Some(((text(list.id)?, namespace.as_ref().and_then(|_| text("Namespace"))), Stamp::of(entry)?.revision))
        };
        let request = Request::get(list.route.iter().copied());
        let request = list.query.iter().fold(request, |request, (name, value)| request.query(name, value));
        let fetch = async { self.cx.nomad.list_or_nothing(request).await.iter().filter_map(entry).collect() };
        self.cx.run.revisions.entry((R::NOUN, (name, namespace.clone())), Purpose::Diff, list.is_long, fetch).await
    }
}
