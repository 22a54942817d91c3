//! Create and Update, which carry the plan out, and their previews, which print it.

use std::time::Duration;

use futures_util::future::join_all;

use super::{observe::Observer, seen::ADDRESS, state::Driver};
use crate::{
    error::{Error, Result},
    nomad,
    property::Properties,
    provider::{
        Context, Entry, Reference, Resource, Saved, State, Stored, Written,
        plan::{Action, Step},
    },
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
    let (new, previous) = (driver.known(inputs, None)?, previous(driver, cx, old)?);
    let action = format!("{verb} {} `{}`", R::NOUN, new.key().unwrap_or(cx.name()));
    let describe = |error: Error| error.during(&action);
    let stored = previous.as_ref().map(|(_, stored)| stored);
    let (wanted, written, action) = match observer(driver, cx, (inputs, &new), old, &previous) {
        Some(observer) => carry_out(cx, observer, stored).await.map_err(describe)?,
        None => (new.clone(), new.write(cx, stored, None).await.map_err(describe)?, Action::Update),
    };
    let (state, failure) = match written {
        Written::State(state) => (state, None),
        Written::Failed(state, error) => (state, Some(describe(error))),
        Written::IdAndOutputs(id, outputs) => read_back(driver, cx, Stored::written(id, &wanted, outputs)).await,
        Written::Id(id) => {
            let outputs = stored.map(|stored| stored.outputs.clone()).unwrap_or_default();
            read_back(driver, cx, Stored::written(id, &wanted, outputs)).await
        }
    };
    let failure = failure.or_else(|| too_old(driver, &wanted, &state.inputs).map(describe));
    let outputs = driver.save(cx, &state, matches!(action, Action::Borrow), &[inputs]);
    Ok(Saved { outputs, id: state.id, failure })
}

/// The state that an Update starts from, or for the plan of a Create that of the resource which it replaces.
fn previous<'a, R: Resource>(
    driver: &Driver<R>,
    cx: &'a Context,
    old: Option<&'a Entry>,
) -> Result<Option<(&'a Entry, Stored<R>)>> {
    let replaced = cx.replaced.as_ref().filter(|_| R::DRIFT.is_some()).map(|replaced| &replaced.entry);
    old.or(replaced).map(|entry| Ok((entry, driver.load(entry)?))).transpose()
}

/// `None` for a type that has a plan of its own.
fn observer<'a, R: Resource>(
    driver: &'a Driver<R>,
    cx: &'a Context,
    program: (&'a Properties, &'a R),
    old: Option<&Entry>,
    previous: &'a Option<(&'a Entry, Stored<R>)>,
) -> Option<Observer<'a, R>> {
    let step = if old.is_some() { Step::Update } else { Step::Create };
    let previous = previous.as_ref().map(|(entry, stored)| (*entry, stored));
    let mut observer = Observer::new((driver, cx, const { R::DRIFT.as_ref() }?), step, program, previous);
    if let Some((_, stored)) = previous.filter(|_| step == Step::Update) {
        observer.set_edits(&driver.changes(cx, program.1, stored, &cx.ignored));
    }
    Some(observer)
}

/// Returns the inputs that were written, with what came of it and the action that the plan chose.
async fn carry_out<R: Resource>(
    cx: &Context,
    mut observer: Observer<'_, R>,
    stored: Option<&Stored<R>>,
) -> Result<(R, Written<R>, Action)> {
    loop {
        let plan = observer.plan().await?;
        observer.print(&plan);
        let (wanted, live) = (observer.wanted()?, observer.live.as_ref());
        let written = match (&plan.action, live) {
            (Action::Refuse(refusal), _) => return Err(refusal.to_error(&plan.changes)),
            (Action::Borrow | Action::Adopt { writes: false }, Some(live)) => Ok(Written::State(live.clone())),
            (Action::Update, _) => wanted.write(cx, stored, live.map(|live| &live.document)).await,
            _ => wanted.write(cx, None, live.map(|live| &live.document)).await,
        };
        match written {
            Ok(written) => return Ok((wanted, written, plan.action)),
            Err(error) => observer.recover_from(error).await?,
        }
    }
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
    let error = error.during(format_args!("read back {}", written.identity()));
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
    let replica = || async {
        let found = read().await?;
        let may_lag = R::GLOBAL
            && !found.as_ref().is_some_and(is_current)
            && cx.nomad.regions().await.is_ok_and(|regions| regions.len() > 1);
        Ok::<_, Error>((!may_lag).then_some(found))
    };
    match cx.nomad.await_condition(replica, REPLICATION).await? {
        Ok(found) => Ok(found),
        Err(_) => read().await,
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
    let previous = previous(driver, cx, old)?;
    let stored = previous.as_ref().filter(|_| old.is_some()).map(|(_, stored)| stored);
    let mut values = inputs.values.clone();
    values.remove(DEFAULTS);
    values.remove(ADDRESS);

    if let Some(stored) = stored {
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
    if let Ok(new) = driver.known(inputs, old) {
        let new = match observer(driver, cx, (inputs, &new), old, &previous) {
            Some(observer) => print_plan(cx, observer).await?,
            None => new.clone(),
        };
        // The outputs will have the type's spelling, such as `1h0m0s` for `1h`.
        let spelled = schema::encode(&new).into_iter();
        values.extend(spelled.filter(|(name, _)| !inputs.is_unknown(name)));
        values.extend(new.preview(cx, stored).await?);
    }

    let mut outputs = driver.seal(values, &[inputs]);
    outputs.unknowns.clone_from(&inputs.unknowns);
    Ok(Saved { id: stored.map(|stored| stored.id.clone()).unwrap_or_default(), outputs, failure: None })
}

/// Returns the inputs that the step would write.
async fn print_plan<R: Resource>(cx: &Context, mut observer: Observer<'_, R>) -> Result<R> {
    observer.rules.is_preview = true;
    let (plan, subject) = (observer.plan().await?, observer.subject());
    observer.print(&plan);
    if let Action::Refuse(refusal) = &plan.action {
        let refusal = refusal.to_error(&plan.changes);
        if observer.rules.step == Step::Update {
            return Err(refusal.during(format_args!("update {subject}")));
        }
        // No error yet: a replacement that the engine doesn't tell of may remove the object that is in the way.
        cx.warn(format_args!("`pulumi up` will refuse to create {subject}: {refusal}"));
    }
    let wanted = observer.wanted()?;
    let references = wanted.references().into_iter().chain(wanted.namespace().map(Reference::namespace));
    join_all(Vec::from_iter(references).iter().map(|it| it.warn_if_missing(cx, &subject))).await;
    Ok(wanted)
}
