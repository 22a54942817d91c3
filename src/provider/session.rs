//! A configured provider. It gives each call its context, and keeps what must be remembered from one call to the next.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use super::{
    Catalog, CheckCall, Context, Diff, DiffCall, Entry, ListCall, Options, Page, Saved, WriteCall, catalog, config,
    environment::process_environment,
    guard::{Guard, Stage, Verdict},
    list,
    log::Log,
    terraform::terraform_config,
};
use crate::{error::Result, nomad::Client, property::Properties, schema};

pub struct Session {
    catalog: Arc<Catalog>,
    given: Options,
    options: Arc<Options>,
    nomad: Client,
    log: Log,
    guard: Guard,
    /// By URN.
    histories: Mutex<HashMap<String, History>>,
}

/// What the earlier calls about a resource mean for the next. No field tells why the engine makes a call.
#[derive(Default)]
struct History {
    before_diff: Option<Before>,
    /// Whether its Diff found a change. A Create is then a replacement.
    has_changed: bool,
    /// The write-only inputs, which only Check is given. They must stay out of the errors of its Create or Update too.
    write_only: Properties,
}

#[derive(Clone, Copy, PartialEq)]
enum Before {
    /// The program declares the resource.
    Check,
    /// The resource is being refreshed.
    Read,
}

impl Session {
    /// Makes no request: many provider processes never need the cluster, and some run before it exists.
    pub fn configure(
        catalog: Arc<Catalog>,
        config: &Properties,
        log: Log,
        engine_address: &str,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let given = config::decode(config)?;
        let options = given.clone().completed(&process_environment)?;
        let nomad = Client::new(options.settings(&process_environment)?, cancel)?;
        let guard = Guard::new(nomad.clone(), engine_address);
        Ok(Self { catalog, given, options: Arc::new(options), nomad, log, guard, histories: Mutex::default() })
    }

    pub async fn check(&self, call: CheckCall) -> Result<Properties> {
        let (urn, has_state) = (call.urn.clone(), !call.old_inputs.values.is_empty());
        let resource = self.catalog.resource(&urn)?;
        self.guard.join().await?;
        let record = &resource.signature().inputs;
        let mut marked = call.inputs.clone();
        schema::mark_secrets(record, &mut marked);
        let cx = self.context(self.nomad.brief(), &urn, [&marked]);
        marked.values.retain(|name, _| record.fields.get(name).is_some_and(|field| field.write_only));
        self.history(&urn, |history| (history.before_diff, history.write_only) = (Some(Before::Check), marked));

        let checked = resource.check(&cx, call).await;
        let stage = match (&checked, self.guard.stage(&urn)) {
            _ if has_state => Stage::Checked,
            (Ok(inputs), None) => Stage::New(resource.intended(&cx, inputs)),
            // The engine checks a replacement for a second time, without its state.
            _ => Stage::Replacing,
        };
        self.guard.set_stage(&urn, stage);
        cx.finish(checked).await
    }

    pub async fn diff(&self, call: DiffCall) -> Result<Diff> {
        let DiffCall { urn, old, inputs, ignore_changes } = call;
        let resource = self.catalog.resource(&urn)?;
        let before = self.history(&urn, |history| history.before_diff.take());
        let is_refresh = before == Some(Before::Read);
        let nomad = if is_refresh { self.nomad.clone() } else { self.nomad.brief() };
        let mut cx = self.context(nomad, &urn, [&inputs, &old.inputs, &old.outputs]);
        cx.note_inputs(&inputs);
        (cx.ignore_changes, cx.is_refresh) = (ignore_changes, is_refresh);

        let (diff, identity) = cx.finish(resource.diff(&cx, &old, &inputs).await).await?;
        if !is_refresh {
            let stage = match before {
                // With no Check, the engine asks whether this must go before something that it depends on is replaced.
                _ if before.is_none() || diff.replaces() => Stage::Replacing,
                _ if diff.changes.is_empty() => Stage::Current(identity),
                _ => Stage::Outdated(identity),
            };
            self.guard.set_stage(&urn, stage);
            self.history(&urn, |history| history.has_changed |= !diff.changes.is_empty());
        }
        Ok(diff)
    }

    pub async fn write(&self, call: WriteCall) -> Result<Saved> {
        let WriteCall { urn, old, inputs, ignore_changes, timeout, is_preview } = call;
        let resource = self.catalog.resource(&urn)?;
        let nomad = if is_preview { self.nomad.brief() } else { self.nomad.clone() };
        let (has_changed, write_only) = self.history(&urn, |history| (history.has_changed, history.write_only.clone()));
        let stored = old.iter().flat_map(|old| [&old.inputs, &old.outputs]);
        let mut cx = self.context(nomad, &urn, stored.chain([&inputs, &write_only]));
        cx.note_inputs(&inputs);
        (cx.ignore_changes, cx.timeout) = (ignore_changes, timeout);
        cx.is_replacement = has_changed && old.is_none();
        self.guard.join().await?;
        let unfinished = || match &old {
            Some(old) => resource.identity(old).map(Stage::Outdated),
            None => Ok(Stage::Unmade(resource.intended(&cx, &inputs))),
        };
        if is_preview {
            // A real run asks for the preview of each resource that it skips, and makes no other call about it.
            self.guard.set_stage(&urn, unfinished()?);
            return cx.finish(resource.preview(&cx, old.as_ref(), &inputs).await).await;
        }

        if old.is_none() {
            // It was not skipped, and any later delete is not the first half of a replacement.
            self.guard.set_stage(&urn, Stage::Checked);
        }
        let mut saved = resource.write(&cx, old.as_ref(), &inputs).await;
        let stage = match &mut saved {
            Ok(Saved { id, outputs, failure }) => {
                *failure = failure.take().map(|failure| cx.mask(failure));
                let entry = Entry { id: id.clone(), outputs: outputs.clone(), ..Entry::default() };
                resource.identity(&entry).map(if failure.is_none() { Stage::Current } else { Stage::Outdated })
            }
            Err(_) => unfinished(),
        };
        if let Ok(stage) = stage {
            self.guard.set_stage(&urn, stage);
        }
        cx.finish(saved).await
    }

    pub async fn read(&self, urn: &str, old: Entry) -> Result<Option<Entry>> {
        let resource = self.catalog.resource(urn)?;
        let mut cx = self.context(self.nomad.clone(), urn, [&old.inputs, &old.outputs]);
        // An import comes with no inputs, and a `get` with its arguments as both inputs and outputs.
        cx.is_refresh = !old.inputs.values.is_empty() && old.inputs.values != old.outputs.values;
        self.history(urn, |history| history.before_diff = cx.is_refresh.then_some(Before::Read));
        cx.finish(resource.read(&cx, &old).await).await
    }

    pub async fn delete(&self, urn: &str, old: Entry, timeout: Option<Duration>) -> Result<()> {
        let resource = self.catalog.resource(urn)?;
        let identity = resource.identity(&old)?;
        let mut cx = self.context(self.nomad.clone(), urn, [&old.inputs, &old.outputs]);
        cx.timeout = timeout;
        let deleted = match self.guard.judge(urn, &identity).await {
            Ok(Verdict::Keep) => {
                cx.warn(format_args!("{identity} stays in place, because the program still declares it"));
                Ok(())
            }
            Ok(Verdict::Delete) => resource.delete(&cx, &old).await,
            Err(error) => Err(error),
        };
        cx.finish(deleted.map_err(|error| error.during(format_args!("delete {identity}")))).await
    }

    pub async fn invoke(&self, token: &str, arguments: Properties) -> Result<Properties> {
        let function = self.catalog.function(token)?;
        let cx = self.context(self.nomad.clone(), "", [&arguments]);
        let name = token.rsplit(':').next().unwrap_or(token);
        let result = function.invoke(&cx, arguments).await;
        cx.finish(result.map_err(|error| error.during(format_args!("run `{name}`")))).await
    }

    /// `None` if the query is not known yet.
    pub async fn list(&self, call: ListCall) -> Result<Option<Page>> {
        let cx = self.context(self.nomad.clone(), "", [&call.query]);
        cx.finish(list::run(&cx, call).await).await
    }

    /// A method of the provider itself.
    pub fn call(&self, token: &str) -> Result<Properties> {
        match token {
            crate::schema::TERRAFORM_CONFIG => Ok(terraform_config(&self.given, &self.options)),
            other => Err(catalog::missing(other)),
        }
    }

    /// Cleans up before the process ends.
    pub fn close(&self) {
        self.guard.leave();
    }

    fn context<'a>(&self, nomad: Client, urn: &str, marked: impl IntoIterator<Item = &'a Properties>) -> Context {
        let mut cx = Context::new(nomad, Arc::clone(&self.options), self.log.clone(), urn);
        let resource = self.catalog.resource(urn).ok();
        let versions = Vec::from_iter(marked);
        let marked = Vec::from_iter(versions.iter().map(|version| version.without_list_marks(&versions)));
        cx.note(marked.iter().map(AsRef::as_ref), |key| resource.is_some_and(|resource| resource.is_derived(key)));
        cx
    }

    fn history<T>(&self, urn: &str, visit: impl FnOnce(&mut History) -> T) -> T {
        visit(self.histories.lock().unwrap_or_else(PoisonError::into_inner).entry(urn.to_owned()).or_default())
    }
}
