//! Check: validates a program's inputs, and adds defaults, a name and hidden inputs.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{observe::Observer, seen, state::Driver};
use crate::{
    error::{Error, Result},
    outside::Outside,
    property::Properties,
    provider::{Context, Entry, Naming, Resource, plan::Step, problems},
    schema::{self, DEFAULTS, Record},
};

pub(super) async fn run<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: &Entry,
    mut inputs: Properties,
    naming: &Naming,
) -> Result<Properties> {
    let record = &driver.signature().inputs;
    let old_inputs = &old.inputs;
    // Under `ignoreChanges: ["*"]` the engine hands back our own additions of the last run.
    let mut filled = defaulted(&inputs);
    record.hidden().chain([seen::ADDRESS]).for_each(|name| drop(inputs.remove(name)));
    refuse_empty_name(record, &inputs, old_inputs)?;
    problems(schema::check(record, &mut inputs))?;
    filled.extend(fill(record, &mut inputs, old_inputs, naming, cx.name())?);

    let declared = (!old_inputs.values.is_empty()).then(|| driver.known(old_inputs, None).ok()).flatten();
    if inputs.unknowns.is_empty() {
        let mut typed: R = schema::decode(inputs.values.clone())?;
        typed.settle();
        typed.validate()?;
        typed.check(cx, declared.as_ref(), &mut inputs).await?;
    } else if let Ok(typed) = driver.known(&inputs, None) {
        typed.check(cx, declared.as_ref(), &mut inputs).await?;
    }

    schema::mark_secrets(record, &mut inputs);
    if R::SECRET_SOURCES.iter().any(|source| inputs.is_secret(source)) {
        record.hidden().for_each(|name| inputs.mark_secret(name));
    }
    if R::DRIFT.is_some_and(|drift| !drift.has_random_id) {
        inputs.values.insert(seen::ADDRESS.into(), seen::address(cx).into());
    }
    inputs.values.insert(DEFAULTS.into(), filled.into_iter().collect());
    Ok(inputs)
}

/// What has changed outside Pulumi. A failure to look is Diff's to report, and leaves no change that a plan could allow.
pub(super) async fn review<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: &Entry,
    inputs: &mut Properties,
) -> Result<Outside> {
    let stored = (!old.outputs.values.is_empty()).then(|| driver.load(old).ok()).flatten();
    let Some(drift) = &R::DRIFT else {
        let Ok(new) = driver.known(inputs, None) else { return Ok(Outside::default()) };
        return new.review(cx, stored.as_ref(), &old.inputs, inputs).await;
    };
    let (Some(stored), Ok(new)) = (stored, driver.known(inputs, Some(old))) else { return Ok(Outside::default()) };
    let mut observer = Observer::new((driver, cx, drift), Step::Diff, (inputs, &new), Some((old, &stored)));
    observer.set_edits(&driver.changes(cx, &new, &stored, &cx.ignored));
    Ok(observer.changed_outside().await.unwrap_or_default())
}

/// An empty name is most likely a value that the program failed to look up. A resource that is in the state with no
/// name, as a token can be, or with one that was made up, stays as it is.
fn refuse_empty_name(record: &Record, inputs: &Properties, old: &Properties) -> Result<()> {
    let is_empty = |properties: &Properties, name| properties.values.get(name).is_some_and(|value| value == "");
    for (name, _) in record.public().filter(|(_, field)| field.auto_name) {
        if is_empty(inputs, name) && !is_empty(old, name) && !defaulted(old).contains(name) {
            return Err(Error::new(format_args!("`{name}` is empty"))
                .hint(format_args!("give it a value, or leave `{name}` out to have one made up")));
        }
    }
    Ok(())
}

/// The inputs that an earlier Check filled in.
pub(super) fn defaulted(inputs: &Properties) -> BTreeSet<String> {
    let names = inputs.values.get(DEFAULTS).and_then(Value::as_array).into_iter().flatten();
    names.filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Fills in what the program left out, and returns the names.
fn fill(
    record: &Record,
    inputs: &mut Properties,
    old: &Properties,
    naming: &Naming,
    resource: &str,
) -> Result<Vec<String>> {
    let mut filled = Vec::new();
    for (name, field) in record.public() {
        let value = match (&field.default, old.values.get(name)) {
            _ if inputs.values.contains_key(name) => continue,
            (Some(default), _) if field.deprecated.is_none() => default.clone(),
            (_, Some(earlier)) if field.auto_name => {
                inputs.secrets.extend(old.secrets.iter().filter(|path| path.0 == [name.into()]).cloned());
                earlier.clone()
            }
            (_, None) if field.auto_name => auto_name(naming, resource, name)?.into(),
            _ => continue,
        };
        inputs.values.insert(name.to_owned(), value);
        filled.push(name.to_owned());
    }
    Ok(filled)
}

fn auto_name(naming: &Naming, resource: &str, input: &str) -> Result<String> {
    match naming {
        Naming::Proposed(name) => Ok(name.clone()),
        Naming::Disabled => {
            Err(Error::new(format_args!("`{input}` is missing, and the stack has auto-naming turned off"))
                .hint(format_args!("set `{input}`, or change `pulumi:autonaming` in the stack's configuration")))
        }
        Naming::Suffix(seed) => {
            // The same seed must give the same name, or a saved plan would not hold.
            let drawn = match Sha256::digest(seed).first_chunk() {
                Some(bytes) if !seed.is_empty() => u32::from_be_bytes(*bytes),
                _ => fastrand::u32(..),
            };
            Ok(format!("{resource}-{:07x}", drawn >> 4))
        }
    }
}
