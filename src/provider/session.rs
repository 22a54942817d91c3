//! A configured provider. It gives each call its context, and keeps what must be remembered from one call to the next.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use super::{
    Catalog, CheckCall, Context, Diff, DiffCall, Entry, Identity, Options, Saved, WriteCall, catalog, config,
    environment::process_environment, guard::Guard, log::Log, terraform::terraform_config,
};
use crate::{error::Result, nomad::Client, property::Properties};

pub struct Session {
    catalog: Arc<Catalog>,
    given: Options,
    options: Arc<Options>,
    nomad: Client,
    log: Log,
    guard: Guard,
    /// No field tells why the engine calls Diff. The call before it for the same resource does.
    before_diff: Mutex<HashMap<String, Before>>,
    /// The resources whose Diff found a change. A Create of one of them is a replacement.
    changed: Mutex<HashSet<String>>,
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
        Ok(Self {
            catalog,
            given,
            options: Arc::new(options),
            nomad,
            log,
            guard,
            before_diff: Mutex::default(),
            changed: Mutex::default(),
        })
    }

    pub async fn check(&self, call: CheckCall) -> Result<Properties> {
        let resource = self.catalog.resource(&call.urn)?;
        self.remember(&call.urn, Some(Before::Check));
        self.guard.release(&call.urn);
        let cx = self.context(self.nomad.brief(), &call.urn, [&call.inputs]);
        cx.finish(resource.check(&cx, call).await).await
    }

    pub async fn diff(&self, call: DiffCall) -> Result<Diff> {
        let DiffCall { urn, old, inputs, ignore_changes } = call;
        let resource = self.catalog.resource(&urn)?;
        let before = self.remember(&urn, None);
        let is_refresh = before == Some(Before::Read);
        let nomad = if is_refresh { self.nomad.clone() } else { self.nomad.brief() };
        let mut cx = self.context(nomad, &urn, [&inputs, &old.inputs, &old.outputs]);
        (cx.ignore_changes, cx.is_refresh) = (ignore_changes, is_refresh);

        let diff = resource.diff(&cx, &old, &inputs).await;
        if before == Some(Before::Check) && diff.as_ref().is_ok_and(|diff| !diff.replaces()) {
            self.claim(&cx, resource.identity(&old)?).await;
        }
        if !is_refresh && diff.as_ref().is_ok_and(|diff| !diff.changes.is_empty()) {
            self.changed.lock().unwrap_or_else(PoisonError::into_inner).insert(urn);
        }
        cx.finish(diff).await
    }

    pub async fn write(&self, call: WriteCall) -> Result<Saved> {
        let WriteCall { urn, old, inputs, ignore_changes, timeout, is_preview } = call;
        let resource = self.catalog.resource(&urn)?;
        let nomad = if is_preview { self.nomad.brief() } else { self.nomad.clone() };
        let mut cx = self.context(nomad, &urn, old.iter().flat_map(|old| [&old.inputs, &old.outputs]).chain([&inputs]));
        (cx.ignore_changes, cx.timeout) = (ignore_changes, timeout);
        cx.is_replacement = self.changed.lock().unwrap_or_else(PoisonError::into_inner).remove(&urn) && old.is_none();
        if is_preview {
            return cx.finish(resource.preview(&cx, old.as_ref(), &inputs).await).await;
        }

        let mut saved = resource.write(&cx, old.as_ref(), &inputs).await;
        if let Ok(saved) = &mut saved {
            saved.failure = saved.failure.take().map(|failure| cx.mask(failure));
            let entry = Entry { id: saved.id.clone(), outputs: saved.outputs.clone(), ..Entry::default() };
            if let Ok(identity) = resource.identity(&entry) {
                self.claim(&cx, identity).await;
            }
        } else if let Some(object) = cx.declared.get() {
            self.claim(&cx, object.clone()).await;
        }
        cx.finish(saved).await
    }

    pub async fn read(&self, urn: &str, old: Entry) -> Result<Option<Entry>> {
        let resource = self.catalog.resource(urn)?;
        let mut cx = self.context(self.nomad.clone(), urn, [&old.inputs, &old.outputs]);
        // An import and a `get` come with no inputs.
        cx.is_refresh = !old.inputs.values.is_empty();
        self.remember(urn, cx.is_refresh.then_some(Before::Read));
        cx.finish(resource.read(&cx, &old).await).await
    }

    pub async fn delete(&self, urn: &str, old: Entry, timeout: Option<Duration>) -> Result<()> {
        let resource = self.catalog.resource(urn)?;
        let identity = resource.identity(&old)?;
        let mut cx = self.context(self.nomad.clone(), urn, [&old.inputs, &old.outputs]);
        cx.timeout = timeout;
        let deleted = match self.guard.is_declared(&identity).await {
            Ok(true) => {
                cx.warn(format_args!("{identity} stays in place, because the program still declares it"));
                Ok(())
            }
            Ok(false) => resource.delete(&cx, &old).await,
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
        cx.note(marked, |key| resource.is_some_and(|resource| resource.is_derived(key)));
        cx
    }

    /// Records what the next Diff of a resource follows, and returns what was recorded until now.
    fn remember(&self, urn: &str, call: Option<Before>) -> Option<Before> {
        let mut calls = self.before_diff.lock().unwrap_or_else(PoisonError::into_inner);
        match call {
            Some(call) => calls.insert(urn.to_owned(), call),
            None => calls.remove(urn),
        }
    }

    async fn claim(&self, cx: &Context, object: Identity) {
        if let Err(error) = self.guard.claim(&cx.urn, object).await {
            cx.warn_once(format_args!(
                "the other providers of this stack can't be told what this one declares ({error}), so renaming a \
                 resource while moving it to this provider would delete it\n\nhint: point TMPDIR at a writable directory"
            ));
        }
    }
}
