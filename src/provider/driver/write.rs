//! Create and Update, and their previews.

use std::time::Duration;

use super::{
    Driver, ResourceHandler,
    drift::{foretell_create, refusal_of_stranger},
    seen::{ADDRESS, Seen},
};
use crate::{
    error::{Error, Result},
    nomad::{self, WaitError, poll},
    property::Properties,
    provider::{Context, Entry, Namesake, Resource, Saved, State, Stored, Written},
    schema::{self, DEFAULTS},
    units::is_zero,
};

/// How long a region's replica of a shared object is waited for.
const REPLICATION: Duration = Duration::from_secs(20);

pub(super) async fn run<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: Option<&Entry>,
    inputs: &Properties,
) -> Result<Saved> {
    let verb = if old.is_some() { "update" } else { "create" };
    if let Some(key) = inputs.unknown_keys().next() {
        return Err(Error::new(format_args!("`{key}` is still unknown")).during(format_args!("{verb} {}", R::NOUN)));
    }
    let stored = old.map(|old| driver.load(old)).transpose()?;
    let new = driver.known(inputs, None)?;
    let action = format!("{verb} {} `{}`", R::NOUN, new.key().unwrap_or(cx.name()));
    let describe = |error: Error| error.during(&action);
    let (new, stored) = match old.zip(stored) {
        Some((old, stored)) => prepare_update(driver, cx, old, stored, new).await.map_err(describe)?,
        None => (new, None),
    };

    let written = new.write(cx, stored.as_ref()).await;
    let (state, failure) = match written.map_err(describe)? {
        Written::State(state) => (state, None),
        Written::Failed(state, error) => (state, Some(describe(error))),
        Written::Id(id) => {
            let outputs = stored.map(|stored| stored.outputs).unwrap_or_default();
            read_back(driver, cx, Stored::written(id, &new, outputs)).await
        }
    };
    let failure = failure.or_else(|| too_old(driver, &new, &state.inputs).map(describe));
    Ok(Saved { outputs: driver.save(cx, &state, &[inputs]), id: state.id, failure })
}

/// The inputs to write, with the live value in each ignored place, and the object to update. That is `None` where the
/// provider's new address has someone else's object in its place, which is then treated as a Create would treat it.
async fn prepare_update<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: &Entry,
    stored: Stored<R>,
    new: R,
) -> Result<(R, Option<Stored<R>>)> {
    let Some(drift) = &R::DRIFT else { return Ok((new, Some(stored))) };
    let may_be_stranger =
        !matches!(drift.namesake, Namesake::Impossible) && Seen::of(old).is_some_and(|seen| seen.is_elsewhere(cx));
    let ignores_input = driver.signature().inputs.public().any(|(name, _)| cx.ignores(name));
    let live = if may_be_stranger || ignores_input { new.observe(cx, &stored).await? } else { None };
    let Some(live) = live else { return Ok((new, Some(stored))) };

    let wanted = driver.decode(&driver.wanted(cx, &new, &live.inputs))?;
    if may_be_stranger && driver.is_stranger(cx, old, &stored, &live).await? {
        let found = driver.difference_from_stranger(cx, &new, &stored.with_live(&live)).await?;
        return refusal_of_stranger(cx, drift, &found.changes).map_or(Ok((wanted, None)), Err);
    }
    Ok((wanted, Some(stored)))
}

fn too_old<R: Resource>(driver: &Driver<R>, written: &R, read: &R) -> Option<Error> {
    let (path, release) = schema::dropped(&driver.signature().inputs, &schema::encode(written), &schema::encode(read))?;
    Some(nomad::Error::TooOld { release: release.into(), sign: format!("has ignored `{path}`") }.into())
}

/// The object exists by now, so it goes into the state even if it can't be read.
async fn read_back<R: Resource>(driver: &Driver<R>, cx: &Context, written: Stored<R>) -> (State<R>, Option<Error>) {
    let error = match read_once_replicated(driver, cx, &written).await {
        Ok(Some(state)) => return (state, None),
        Ok(None) => Error::new("it was gone right after it was written").hint("run `pulumi up --refresh`"),
        Err(error) => error,
    };
    let error = error.during(format_args!("read back {}", R::identity(&written.id, &written.inputs, &written.outputs)));
    (State::new(written.id, written.inputs, written.outputs), Some(error))
}

/// An object that regions share is written in the authoritative one, and reaches ours a moment later.
async fn read_once_replicated<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    written: &Stored<R>,
) -> Result<Option<State<R>>> {
    let is_current = |live: &State<R>| {
        schema::compare(&driver.signature().inputs, &schema::encode(&live.inputs), &schema::encode(&written.inputs))
            .is_empty()
    };
    let read = || R::read(cx, &written.id, Some(written));
    let mut replica = poll(|| async {
        let found = read().await?;
        let may_lag = R::GLOBAL
            && !found.as_ref().is_some_and(is_current)
            && cx.nomad.regions().await.is_ok_and(|regions| regions.len() > 1);
        Ok((!may_lag).then_some(found))
    });
    match cx.nomad.await_condition(&mut replica, REPLICATION).await {
        Ok(found) => Ok(found),
        Err(WaitError::CannotLook(error)) => Err(error),
        Err(WaitError::TimedOut | WaitError::Cancelled) => read().await,
    }
}

/// What is left out here is unknown to the resources that depend on this one. What stays the same must not be left
/// out, or they would show changes that never happen.
pub(super) async fn preview<R: Resource>(
    driver: &Driver<R>,
    cx: &Context,
    old: Option<&Entry>,
    inputs: &Properties,
) -> Result<Saved> {
    let signature = driver.signature();
    let stored = old.map(|old| driver.load(old)).transpose()?;
    let mut values = inputs.values.clone();
    values.remove(DEFAULTS);
    values.remove(ADDRESS);

    if let Some(stored) = &stored {
        let mut before = schema::encode(&stored.inputs);
        before.extend(schema::encode(&stored.outputs));
        let is_settled = |name: &str| match (signature.inputs.fields.get(name), signature.outputs.fields.get(name)) {
            (Some(input), _) => !values.contains_key(name) && (input.computed || before.get(name).is_some_and(is_zero)),
            (None, output) => output.is_some_and(|output| !output.volatile),
        };
        let settled: Vec<_> = before
            .iter()
            .filter(|(name, _)| is_settled(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        values.extend(settled);
    }
    if let Some(drift) = R::DRIFT.as_ref().filter(|_| old.is_none()) {
        foretell_create(driver, cx, drift, inputs).await;
    }
    if let Ok(mut new) = driver.known(inputs, old) {
        if let Some((old, stored)) = old.zip(stored.clone())
            && let Ok((wanted, _)) = prepare_update(driver, cx, old, stored, new.clone()).await
        {
            new = wanted;
        }
        // The outputs will have the type's spelling, such as `1h0m0s` for `1h`.
        let spelled = schema::encode(&new).into_iter();
        values.extend(spelled.filter(|(name, _)| !inputs.is_unknown(name)));
        values.extend(new.preview(cx, stored.as_ref()).await?);
    }

    let mut outputs = driver.seal(values, &[inputs]);
    outputs.unknowns.clone_from(&inputs.unknowns);
    Ok(Saved { id: stored.map(|stored| stored.id).unwrap_or_default(), outputs, failure: None })
}
