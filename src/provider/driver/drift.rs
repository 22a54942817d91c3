//! Holds the program against the live object, in Diff and in the preview of a Create.
//!
//! Drift is repaired by an update. It never replaces an object that exists: where Nomad can't change one back, or a new
//! one would lack the old one's secret or data, the user is warned and nothing is done.

use std::collections::BTreeSet;

use super::{
    Driver, ResourceHandler,
    report::{Report, at},
    seen::Seen,
};
use crate::{
    error::{Error, Result},
    nomad,
    property::{Path, Properties},
    provider::{Context, Diff, Drift, Entry, Identity, List, Namesake, Resource, Stamp, State, Stored, WhenGone, lock},
    schema::{self, Change},
};

/// One resource in one Diff.
pub(super) struct Examination<'a, R: Resource> {
    pub driver: &'a Driver<R>,
    pub cx: &'a Context,
    pub drift: &'a Drift,
    pub old: &'a Entry,
    pub stored: &'a Stored<R>,
    pub inputs: &'a Properties,
    pub new: &'a R,
}

enum Sighting<R: Resource> {
    /// As it is in the state.
    Unchanged,
    Found(State<R>),
    Gone,
    Unchecked,
}

impl<R: Resource> Examination<'_, R> {
    /// Adds drift to `diff`, which has the program's own changes, and tells the user of both.
    pub async fn run(&self, diff: &mut Diff) -> Result<()> {
        match self.look(&self.object()).await {
            Sighting::Unchecked => {}
            Sighting::Unchanged => self.announce_against_state(diff, |_| false),
            Sighting::Gone => self.gone(&self.report(), diff).await,
            Sighting::Found(live) => self.found(&self.report(), live, diff).await?,
        }
        Ok(())
    }

    /// A refresh has just read the object into the state, so all that `diff` has is drift.
    pub fn report_refresh(&self, diff: &Diff) {
        self.announce_against_state(diff, |_| true);
    }

    fn announce_against_state(&self, diff: &Diff, is_outside: impl Fn(&Path) -> bool) {
        if diff.changes.is_empty() {
            return;
        }
        let (Self { cx, stored, .. }, report) = (self, self.report());
        let (old, new) = (schema::encode(&stored.inputs), self.driver.wanted(cx, self.new, &stored.inputs));
        announce(cx, &report, &report.lines(&diff.changes, &old, &new, is_outside));
    }

    fn object(&self) -> Identity {
        R::identity(&self.stored.id, &self.stored.inputs, &self.stored.outputs)
    }

    fn report(&self) -> Report<'_> {
        let marked = [self.inputs, &self.old.inputs, &self.old.outputs];
        Report::new(self.cx, &self.driver.signature().inputs, &self.object(), &marked)
    }

    async fn look(&self, object: &Identity) -> Sighting<R> {
        let Self { cx, .. } = self;
        let known = Seen::of(self.old).and_then(|seen| seen.stamp).map(|stamp| stamp.revision);
        let listed = match &self.drift.list {
            Some(list) if known.is_some() => listed_revision::<R>(cx, list, object).await,
            _ => None,
        };
        if listed.is_some() && listed == known {
            return Sighting::Unchanged;
        }
        let forbidden = &cx.run.forbidden;
        if listed.is_none() && lock(forbidden).contains(R::NOUN) {
            return Sighting::Unchecked;
        }
        match self.new.observe(cx, self.stored).await {
            Ok(live) => live.map_or(Sighting::Gone, Sighting::Found),
            Err(error) => {
                if let Some(nomad::Error::Forbidden { capability: Some("management"), .. }) = error.nomad() {
                    lock(forbidden).insert(R::NOUN);
                }
                cx.warn_unchecked(&error.during(format_args!("read {} `{}`", R::NOUN, cx.name())));
                Sighting::Unchecked
            }
        }
    }

    async fn gone(&self, report: &Report<'_>, diff: &mut Diff) {
        let (cx, subject) = (self.cx, &report.subject);
        let how = match self.drift.when_gone {
            WhenGone::Warn { successor, following } => {
                following.iter().for_each(|key| diff.dismiss(key));
                let fate = if diff.changes.is_empty() { "stays gone" } else { "can't be updated" };
                return cx.warn(format_args!(
                    "{subject} is gone from Nomad, and {fate}\n\nhint: `pulumi up --refresh` makes {successor} in its \
                     place; if it is no longer needed, remove it from the program"
                ));
            }
            WhenGone::Rewrite => {
                if let Some(obstacle) = self.obstacle().await {
                    return cx.warn(format_args!("{subject} is gone from Nomad, and can't be made again: {obstacle}"));
                }
                diff.update_whole();
                ""
            }
            WhenGone::Replace => {
                diff.replace("id");
                diff.delete_first = false;
                ", with a new ID"
            }
        };
        cx.info(format_args!(
            "{subject}\n  it is gone from Nomad, and will be made again{how}   (changed outside Pulumi)"
        ));
    }

    async fn found(&self, report: &Report<'_>, live: State<R>, diff: &mut Diff) -> Result<()> {
        let Self { driver, cx, stored, .. } = self;
        let is_stranger = driver.is_stranger(cx, self.old, stored, &live).await?;
        let live = stored.with_live(&live);
        let mut found = if is_stranger {
            driver.difference_from_stranger(cx, self.new, &live).await?
        } else {
            driver.difference(cx, self.new, &live).await?
        };
        found.changes.retain(|change| !self.inputs.is_unknown(change.key()));
        let (old, new) = (schema::encode(&live.inputs), driver.wanted(cx, self.new, &live.inputs));

        if is_stranger {
            // Even one that equals the program takes an update, which is what makes it known to the state.
            diff.update_whole();
            let lines = report.lines(&found.changes, &old, &new, |_| false);
            match refusal_of_stranger(cx, self.drift, &found.changes) {
                Some(refusal) => {
                    cx.warn(format_args!("`pulumi up` will refuse to write {}: {refusal}", report.subject))
                }
                None if lines.is_empty() => cx.info(format_args!(
                    "{}\n  it exists at the provider's new address, equals the program, and will be adopted",
                    report.subject
                )),
                None => warn_of_overwrite(cx, report, &lines),
            }
            return Ok(());
        }

        let known = [schema::encode(&stored.inputs), schema::encode(&stored.declared)];
        let is_edited = |path: &Path| diff.changes.iter().any(|edit| edit.path.overlaps(path));
        let is_outside = |path: &Path| !is_edited(path) || known.iter().all(|known| at(known, path) != at(&old, path));
        let lines = report.lines(&found.changes, &old, &new, is_outside);
        if found.changes.iter().any(|change| is_outside(&change.path)) {
            let obstacle = match self.obstacle().await {
                None if found.replaces() => Some(
                    Error::new("Nomad can't change it back in place")
                        .hint("change the program to match, or run `pulumi up --refresh` to replace it"),
                ),
                other => other,
            };
            if let Some(obstacle) = obstacle {
                let fate = if diff.changes.is_empty() {
                    "this is left as it is"
                } else {
                    "the update may fail or lose something"
                };
                cx.warn(format_args!("{}{lines}\n  {fate}: {obstacle}", report.subject));
                return Ok(());
            }
            diff.update_whole();
        }
        announce(cx, report, &lines);
        Ok(())
    }

    async fn obstacle(&self) -> Option<Error> {
        let whole = self.driver.known(self.inputs, Some(self.old)).ok()?;
        let obstacle = whole.obstacle(self.cx, Some(self.stored)).await;
        obstacle.filter(|_| self.inputs.unknowns.is_empty()).map(|obstacle| self.cx.mask(obstacle))
    }
}

/// Why an update leaves alone someone else's object, which differs from the program by `changes`.
pub(super) fn refusal_of_stranger(cx: &Context, drift: &Drift, changes: &[Change]) -> Option<Error> {
    let is_spared = matches!(drift.namesake, Namesake::Spare(_)) && cx.options.adopt_existing != Some(true);
    (is_spared && !changes.is_empty()).then(|| {
        Error::new("the provider has a new address, and what has this name there is not what the state knows").hint(
            "check `nomad:address`; to take that one over, run `pulumi state delete` and import it, or set \
             `nomad:adoptExisting`",
        )
    })
}

async fn listed_revision<R: Resource>(cx: &Context, list: &List, object: &Identity) -> Option<String> {
    let entry = |entry: &serde_json::Value| {
        let text = |field| entry.get(field).and_then(serde_json::Value::as_str).map(str::to_owned);
        let namespace = object.namespace.as_ref().and_then(|_| text("Namespace"));
        Some(((text(list.id)?, namespace), Stamp::of(entry)?.revision))
    };
    let request = nomad::Request::get(list.route.iter().copied());
    let request = list.query.iter().fold(request, |request, (name, value)| request.query(name, value));
    let fetch = async { cx.nomad.list_or_nothing(request).await.iter().filter_map(entry).collect() };
    let key = (object.name.clone(), object.namespace.clone());
    cx.run.revisions.entry((R::NOUN, key), crate::list_cache::Purpose::Diff, list.is_long, fetch).await
}

/// Says what a Create would overwrite, or why it would be refused.
pub(super) async fn foretell_create<R: Resource>(driver: &Driver<R>, cx: &Context, drift: &Drift, inputs: &Properties) {
    let record = &driver.signature().inputs;
    let Ok(new) = driver.known(inputs, None) else { return };
    let is_unnamed =
        new.key() == Some("") || record.fields.iter().any(|(name, field)| field.replace && inputs.is_unknown(name));
    if is_unnamed
        || cx
            .replaced
            .as_ref()
            .and_then(|it| driver.load(&it.entry).ok())
            .is_some_and(|old| new.collides_with(&old.inputs))
    {
        return;
    }
    let planned = Stored::written(new.key().unwrap_or_default().into(), &new, R::Outputs::default());
    let live = match drift.namesake {
        Namesake::Impossible => None,
        Namesake::Overwrite | Namesake::Spare(_) => match new.observe(cx, &planned).await {
            Ok(Some(live)) => Some(planned.with_live(&live)),
            Ok(None) => return,
            Err(error) => return cx.warn_unchecked(&error.during(format_args!("read {} `{}`", R::NOUN, cx.name()))),
        },
    };
    let report = Report::new(cx, record, &R::identity(&planned.id, &new, &planned.outputs), &[inputs]);
    if inputs.unknowns.is_empty() {
        if let Some(obstacle) = new.obstacle(cx, None).await {
            return cx.warn(format_args!(
                "`pulumi up` will refuse to create {}: {}",
                report.subject,
                cx.mask(obstacle)
            ));
        }
    } else if matches!(drift.namesake, Namesake::Spare(_)) {
        return cx.warn(format_args!("{} exists already, and `pulumi up` may refuse to take it over", report.subject));
    }
    let Some(live) = live else { return };
    let (old, wanted) = (schema::encode(&live.inputs), schema::encode(&new));
    let mut changes = schema::compare(record, &old, &wanted);
    changes.retain(|change| !inputs.is_unknown(change.key()));
    let mut lines = report.lines(&changes, &old, &wanted, |_| false);
    let unknown: BTreeSet<_> = inputs.unknown_keys().collect();
    lines.extend(unknown.into_iter().map(|key| format!("\n  ~ {key}: not known yet")));
    if !lines.is_empty() {
        warn_of_overwrite(cx, &report, &lines);
    }
}

fn warn_of_overwrite(cx: &Context, report: &Report<'_>, lines: &str) {
    cx.warn(format_args!("{} exists already, and will be overwritten{lines}", report.subject));
}

fn announce(cx: &Context, report: &Report<'_>, lines: &str) {
    if !lines.is_empty() {
        cx.info(format_args!("{}{lines}", report.subject));
    }
}
