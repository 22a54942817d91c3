//! Read: a refresh, an import or a `get`.

use super::{observe::Observer, state::Driver};
use crate::{
    error::{Error, Result},
    nomad,
    property::Properties,
    provider::{
        Context, Entry, Resource, State, Stored,
        plan::{Action, Step},
        review,
    },
    schema,
};

pub(super) async fn run<R: Resource>(driver: &Driver<R>, cx: &Context, old: &Entry) -> Result<Option<Entry>> {
    let stored = (!old.outputs.values.is_empty()).then(|| driver.load(old)).transpose()?;
    let id = stored.as_ref().map_or(&old.id, |stored| &stored.id);
    let found = R::read(cx, id, stored.as_ref())
        .await
        .map_err(|error| explain(cx, error).during(format_args!("read {} `{id}`", R::NOUN)));
    let Some(state) = found? else {
        if cx.is_refresh {
            cx.show_changes(format_args!("{} {} is gone from Nomad, and leaves the state", R::NOUN, cx.name()));
        }
        return Ok(None);
    };

    let mut action = Action::Keep;
    if let (Some(stored), Some(drift), true) = (&stored, &R::DRIFT, cx.is_refresh) {
        let last_run = (&old.inputs, &stored.declared);
        let mut observer = Observer::new((driver, cx, drift), Step::Refresh, last_run, Some((old, stored)));
        observer.record_live(Some(Some(state.clone())));
        let plan = observer.plan().await?;
        observer.print(&plan);
        action = plan.action;
    }
    if matches!(action, Action::Leave) {
        return Ok(Some(old.clone()));
    }
    let outputs = driver.save(cx, &state, matches!(action, Action::Borrow), &[&old.inputs, &old.outputs]);
    let mut inputs = match stored.filter(|_| cx.is_refresh) {
        Some(stored) => refreshed_inputs(driver, &stored, &state, &old.inputs),
        None => imported_inputs(driver, &state),
    };
    schema::mark_secrets(&driver.signature().inputs, &mut inputs);
    Ok(Some(Entry { id: state.id, inputs, outputs }))
}

fn explain(cx: &Context, error: Error) -> Error {
    let is_refusal = |cause: &nomad::Error| {
        matches!(cause, nomad::Error::Forbidden { .. } | nomad::Error::Login(_)) && !cause.is_transient()
    };
    match error.nomad().filter(|cause| cx.is_refresh && is_refusal(cause)) {
        Some(cause) => {
            let hint = cause.hint().unwrap_or_default();
            error.hint(format_args!(
                "{hint}. A refresh takes `nomad:secretId` from the state, so after a change to it, add `--run-program`"
            ))
        }
        None => error,
    }
}

/// The stored inputs, with the live value wherever the object has changed. That is the value which `ignoreChanges` keeps.
fn refreshed_inputs<R: Resource>(
    driver: &Driver<R>,
    stored: &Stored<R>,
    live: &State<R>,
    old: &Properties,
) -> Properties {
    let record = &driver.signature().inputs;
    let live = schema::encode(&live.inputs);
    let mut inputs = old.clone();
    for change in schema::compare(record, &schema::encode(&stored.inputs), &live) {
        let key = change.key();
        let is_left_to_server =
            record.fields.get(key).is_some_and(|field| field.computed) && !old.values.contains_key(key);
        if !is_left_to_server && change.path.find_in(&live) != change.path.find_in(&old.values) {
            review::note_refreshed(&mut inputs, &change.path);
        }
        match live.get(key) {
            Some(_) if is_left_to_server => {}
            Some(value) => drop(inputs.values.insert(key.to_owned(), value.clone())),
            None => drop(inputs.values.remove(key)),
        }
    }
    inputs.inherit_secrets(old);
    inputs
}

/// The least that a program must say to get this object.
fn imported_inputs<R: Resource>(driver: &Driver<R>, live: &State<R>) -> Properties {
    let mut values = schema::encode(&live.inputs);
    schema::drop_defaults(&driver.signature().inputs, &mut values);
    values.into()
}
