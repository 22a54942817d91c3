//! Diff: compares a program's inputs with the stored object, and then prints the plan and puts it into the engine's terms.

use super::{check::defaulted, observe::Observer, state::Driver};
use crate::{
    error::Result,
    property::{Path, Properties, Step},
    provider::{
        Context, Diff, Entry, Identity, Resource, Stored,
        plan::{self, Action, Difference, Plan, Refusal},
    },
    schema::{Field, Type},
};

pub(super) async fn run<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: &Entry,
    inputs: &Properties,
) -> Result<(Diff, Identity)> {
    let record = &driver.signature().inputs;
    let (stored, new) = (driver.load(old)?, driver.known(inputs, Some(old))?);
    let mut diff = driver.compare(&new, &stored.inputs, &cx.ignored);
    diff.delete_first = keeps_identity(driver, &stored, &new, inputs);

    for path in &inputs.unknowns {
        match fields_along(&record.fields, path).as_slice() {
            [(_, field), ..] if field.write_only => {}
            fields @ [(key, _), ..] if fields.iter().any(|(_, field)| field.replace) => diff.replace(key),
            [(key, _), ..] => diff.update(key),
            [] => {}
        }
    }

    new.refine(cx, &stored, &mut diff);
    let mut diff = new.diff(cx, &stored, diff).await?;
    if let Some(drift) = &R::DRIFT {
        let mut observer = Observer::new((driver, cx, drift), plan::Step::Diff, (inputs, &new), Some((old, &stored)));
        let edits = observer.set_edits(&diff.changes);
        let is_drift_alone = !edits.is_empty() && edits.iter().all(|edit| edit.is_outside);
        // A refresh has just read the object into the state, so all that differs is drift.
        let plan = if cx.is_refresh {
            let changes = edits.iter().map(|edit| Difference { is_outside: true, ..edit.clone() }).collect();
            Plan { action: Action::Keep, changes, note: None }
        } else {
            observer.plan().await?
        };
        observer.print(&plan);
        match plan.action {
            // The engine may delete the old object first, so this can't wait for the write.
            Action::Refuse(refusal @ Refusal::Undoes { replaces: true, .. }) => {
                return Err(refusal.to_error(&plan.changes).during(format_args!("replace {}", observer.subject())));
            }
            _ if cx.is_refresh || diff.replaces() => {}
            Action::Keep => diff.changes.clear(),
            Action::Refuse(Refusal::Undoes { .. }) => diff.name_no_input(),
            Action::Update if is_drift_alone => diff.name_no_input(),
            Action::Replace => {
                diff.replace("id");
                diff.delete_first = false;
            }
            _ => diff.update_whole(),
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
    diff.without_output = record.fields.iter().filter(|(_, it)| it.no_output).map(|(name, _)| name.clone()).collect();
    Ok((diff, stored.identity()))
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
