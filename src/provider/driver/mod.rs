//! The one driver behind every resource type. It stands between the engine's untyped properties and a [`Resource`].

mod check;
mod compare;
mod delete;
mod diff;
mod ignore;
mod observe;
mod read;
mod seen;
mod state;
mod write;

use futures_util::future::BoxFuture;

use self::state::Driver;
use super::{Context, Diff, Entry, Identity, Naming, Resource, Saved, Scope, Stored};
use crate::{error::Result, outside::Outside, property::Properties, schema::Signature};

/// A resource type with its types erased.
pub trait ResourceHandler: Send + Sync {
    fn token(&self) -> &'static str;
    fn signature(&self) -> &Signature;
    /// Whether an output is secret only for as long as the input that it comes from is.
    fn is_derived(&self, output: &str) -> bool;
    fn identity(&self, entry: &Entry) -> Result<Identity>;
    /// The object that a Create is for. A skipped resource's inputs are unchecked, and lack what a failed one was to give.
    fn intended(&self, cx: &Context, inputs: &Properties) -> Identity;
    fn check<'a>(
        &'a self,
        cx: &'a Context,
        old: &'a Entry,
        inputs: Properties,
        naming: &'a Naming,
    ) -> BoxFuture<'a, Result<Properties>>;
    fn review<'a>(
        &'a self,
        cx: &'a Context,
        old: &'a Entry,
        inputs: &'a mut Properties,
    ) -> BoxFuture<'a, Result<Outside>>;
    /// Also gives the identity of `old`, which would take as long again to decode a second time.
    fn diff<'a>(
        &'a self,
        cx: &'a Context,
        old: &'a Entry,
        inputs: &'a Properties,
    ) -> BoxFuture<'a, Result<(Diff, Identity)>>;
    fn preview<'a>(
        &'a self,
        cx: &'a Context,
        old: Option<&'a Entry>,
        inputs: &'a Properties,
    ) -> BoxFuture<'a, Result<Saved>>;
    fn write<'a>(
        &'a self,
        cx: &'a Context,
        old: Option<&'a Entry>,
        inputs: &'a Properties,
    ) -> BoxFuture<'a, Result<Saved>>;
    fn read<'a>(&'a self, cx: &'a Context, old: &'a Entry) -> BoxFuture<'a, Result<Option<Entry>>>;
    fn delete<'a>(&'a self, cx: &'a Context, old: &'a Entry) -> BoxFuture<'a, Result<()>>;
}

pub fn resource<R: Resource>() -> Box<dyn ResourceHandler> {
    Box::new(Driver::<R>::new())
}

/// A resource's entry in the state, as its types.
pub fn load<R: Resource>(entry: &Entry) -> Result<Stored<R>> {
    Driver::<R>::new().load(entry)
}

impl<R: Resource> ResourceHandler for Driver<R> {
    fn token(&self) -> &'static str {
        R::TOKEN
    }

    fn signature(&self) -> &Signature {
        Driver::signature(self)
    }

    fn is_derived(&self, output: &str) -> bool {
        !R::SECRET_SOURCES.is_empty() && self.signature().outputs.fields.get(output).is_some_and(|field| !field.secret)
    }

    fn identity(&self, entry: &Entry) -> Result<Identity> {
        self.load(entry).map(|stored| stored.identity())
    }

    fn intended(&self, cx: &Context, inputs: &Properties) -> Identity {
        match self.known(inputs, None) {
            Ok(known) if inputs.unknowns.is_empty() => known.intended(cx),
            _ => Identity {
                noun: R::NOUN.into(),
                name: Identity::UNKNOWN.into(),
                namespace: None,
                scope: Scope::Federation,
            },
        }
    }

    fn check<'a>(
        &'a self,
        cx: &'a Context,
        old: &'a Entry,
        inputs: Properties,
        naming: &'a Naming,
    ) -> BoxFuture<'a, Result<Properties>> {
        Box::pin(check::run(self, cx, old, inputs, naming))
    }

    fn review<'a>(
        &'a self,
        cx: &'a Context,
        old: &'a Entry,
        inputs: &'a mut Properties,
    ) -> BoxFuture<'a, Result<Outside>> {
        Box::pin(check::review(self, cx, old, inputs))
    }

    fn diff<'a>(
        &'a self,
        cx: &'a Context,
        old: &'a Entry,
        inputs: &'a Properties,
    ) -> BoxFuture<'a, Result<(Diff, Identity)>> {
        Box::pin(diff::run(self, cx, old, inputs))
    }

    fn preview<'a>(
        &'a self,
        cx: &'a Context,
        old: Option<&'a Entry>,
        inputs: &'a Properties,
    ) -> BoxFuture<'a, Result<Saved>> {
        Box::pin(write::preview(self, cx, old, inputs))
    }

    fn write<'a>(
        &'a self,
        cx: &'a Context,
        old: Option<&'a Entry>,
        inputs: &'a Properties,
    ) -> BoxFuture<'a, Result<Saved>> {
        Box::pin(write::run(self, cx, old, inputs))
    }

    fn read<'a>(&'a self, cx: &'a Context, old: &'a Entry) -> BoxFuture<'a, Result<Option<Entry>>> {
        Box::pin(read::run(self, cx, old))
    }

    fn delete<'a>(&'a self, cx: &'a Context, old: &'a Entry) -> BoxFuture<'a, Result<()>> {
        Box::pin(delete::run(self, cx, old))
    }
}
