//! Diff: the generic comparison of a program's inputs with the stored object, which a resource may then refine.
//! [`drift`](super::drift) then holds them against the live one.

use super::{Driver, ResourceHandler, check::defaulted, drift::Examination, ignore};
use crate::{
    error::Result,
    property::{Object, Path, Properties, Step},
    provider::{Context, Diff, Entry, Identity, Resource, Stored},
    schema::{self, Change, Field, Type},
};

pub(super) async fn run<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: &Entry,
    inputs: &Properties,
) -> Result<(Diff, Identity)> {
    let record = &driver.signature().inputs;
    let (stored, new) = (driver.load(old)?, driver.known(inputs, Some(old))?);

    let changes = driver.compare(cx, &new, &stored.inputs);
    let mut diff = Diff { changes, delete_first: keeps_identity(driver, &stored, &new, inputs) };

    for path in &inputs.unknowns {
        match fields_along(&record.fields, path).as_slice() {
            [(_, field), ..] if field.write_only => {}
            fields @ [(key, _), ..] if fields.iter().any(|(_, field)| field.replace) => diff.replace(key),
            [(key, _), ..] => diff.update(key),
            [] => {}
        }
    }

    let mut diff = new.diff(cx, &stored, diff).await?;
    if let Some(drift) = &R::DRIFT {
        let examination = Examination { driver, cx, drift, old, stored: &stored, inputs, new: &new };
        if cx.is_refresh {
            examination.report_refresh(&diff);
        } else if !diff.replaces() && !cx.ignored.covers_drift() {
            // What a replacement leaves behind is of no interest.
            examination.run(&mut diff).await?;
        }
    }
    // Only an update can rewrite the outputs that derive from an input which has become secret.
    let was_secret =
        R::SECRET_SOURCES.iter().any(|source| old.inputs.is_secret(source) || old.outputs.is_secret(source));
    if let Some(source) = R::SECRET_SOURCES.iter().find(|source| !was_secret && inputs.is_secret(source)) {
        diff.update(source);
    }
    // The engine encrypts an output whose input has become secret, but not a value within one.
    let is_marked =
        |path: &Path| old.inputs.secrets.iter().chain(&old.outputs.secrets).any(|secret| secret.covers(path));
    for path in inputs.secrets.iter().filter(|path| path.0.len() > 1 && !is_marked(path)) {
        let fields = fields_along(&record.fields, path);
        if let Some((key, _)) = fields.first().filter(|_| fields.iter().all(|(_, field)| !field.secret)) {
            diff.update(key);
        }
    }
    Ok((diff, R::identity(&stored.id, &stored.inputs, &stored.outputs)))
}

impl<R: Resource> Driver<R> {
    /// What an update of `base` would write: the program's inputs, with `base`'s own value in each ignored place.
    pub(super) fn wanted(&self, cx: &Context, new: &R, base: &R) -> Object {
        let patterns = &cx.ignored.paths;
        if R::DRIFT.is_none() || patterns.is_empty() {
            return schema::encode(new);
        }
        ignore::keep_live(&self.signature().inputs, schema::encode(new), &schema::encode(base), patterns)
    }

    /// How the program differs from an object, as the resource type judges it.
    pub(super) async fn difference(&self, cx: &Context, new: &R, base: &Stored<R>) -> Result<Diff> {
        new.diff(cx, base, Diff { changes: self.compare(cx, new, &base.inputs), delete_first: false }).await
    }

    /// Like [`difference`](Self::difference), in ignored places too. They tell whose object it is as well as any other.
    pub(super) async fn difference_from_stranger(&self, cx: &Context, new: &R, live: &Stored<R>) -> Result<Diff> {
        let changes = schema::compare(&self.signature().inputs, &schema::encode(&live.inputs), &schema::encode(new));
        new.diff(cx, live, Diff { changes, delete_first: false }).await
    }

    fn compare(&self, cx: &Context, new: &R, base: &R) -> Vec<Change> {
        let mut changes = schema::compare(&self.signature().inputs, &schema::encode(base), &self.wanted(cx, new, base));
        changes.retain(|change| !cx.ignored.covers(&change.path));
        changes
    }
}

/// Whether a replacement would be the very object that it replaces, so that the two can't exist side by side.
fn keeps_identity<R: Resource>(driver: &Driver<R>, stored: &Stored<R>, new: &R, inputs: &Properties) -> bool {
    // A replacement draws a new name where the program gives none.
    let mut replacement = inputs.clone();
    let made_up = defaulted(inputs);
    for (name, _) in
        driver.signature().inputs.public().filter(|(name, field)| field.auto_name && made_up.contains(*name))
    {
        replacement.remove(name);
    }
    let replacement = driver.known(&replacement, None);
    replacement.as_ref().unwrap_or(new).collides_with(&stored.inputs)
}

/// The fields that a path passes through, outermost first.
fn fields_along<'a>(top: &'a std::collections::BTreeMap<String, Field>, path: &Path) -> Vec<(&'a str, &'a Field)> {
    let mut along = Vec::new();
    let mut fields = top;
    for step in &path.0 {
        let Step::Key(key) = step else { continue };
        let Some((name, field)) = fields.get_key_value(key) else { break };
        along.push((name.as_str(), field));
        let kind = match &field.kind {
            Type::List(item) | Type::Set(item) => item,
            other => other,
        };
        let Type::Record(record) = kind else { break };
        fields = &record.fields;
    }
    along
}
