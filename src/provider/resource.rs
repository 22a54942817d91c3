//! What a resource type provides to the driver.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Context, Drift, Identity, Objection, Reference, Scope, Stamp};
use crate::{
    error::{Error, Result},
    outside::Outside,
    property::{Object, Path, Properties},
    schema::{Change, ChangeKind},
};

/// A resource type. The implementing struct holds its inputs; [`crate::schema`] lists the marks that fields can carry.
///
/// The driver takes care of secrets, unknowns, defaults, auto-naming, previews, the diff, drift and the delete guard, so
/// most types need only [`write`](Self::write), [`read`](Self::read) and [`delete`](Self::delete).
pub trait Resource: Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static {
    const TOKEN: &'static str;

    /// What messages call it, such as "ACL policy". Types that manage the same kind of object share one noun.
    const NOUN: &'static str;

    /// Whether federated regions share the object.
    const GLOBAL: bool = false;

    /// Inputs that the outputs derive from. If one of them is secret, all outputs and hidden inputs are.
    const SECRET_SOURCES: &'static [&'static str] = &[];

    /// How the driver looks for drift. `None` opts out, for a type that has no drift or that compares by itself.
    const DRIFT: Option<Drift> = None;

    /// What the server adds to the inputs. Old states lack fields, so the struct takes `#[serde(default)]`.
    type Outputs: Serialize + DeserializeOwned + JsonSchema + Default + Clone + Send + Sync;

    /// The name under which Nomad keeps the object. `None` if that is an ID which the server assigns.
    fn key(&self) -> Option<&str> {
        None
    }

    fn namespace(&self) -> Option<&str> {
        None
    }

    /// Whether this, as the replacement of `old`, can't exist beside it. The old one is then deleted first.
    fn collides_with(&self, old: &Self) -> bool {
        self.key().is_some() && (self.key(), self.namespace()) == (old.key(), old.namespace())
    }

    /// Whether the outputs may show what is secret in the [`Self::SECRET_SOURCES`]. If not, only the hidden ones are secret.
    fn outputs_show_secret(_marked: &Properties) -> bool {
        true
    }

    fn identity(id: &str, inputs: &Self, _outputs: &Self::Outputs) -> Identity {
        Identity {
            noun: Self::NOUN.into(),
            name: inputs.key().unwrap_or(id).into(),
            namespace: inputs.namespace().map(Into::into),
            scope: if Self::GLOBAL { Scope::Federation } else { Scope::Region(None) },
        }
    }

    /// The object that a Create would make, as far as the inputs say without a request. The delete guard keeps that
    /// object if the engine skips the Create. Where the name is [`Identity::UNKNOWN`], it keeps all of the type.
    fn intended(&self, _cx: &Context) -> Identity {
        Self::identity(Identity::UNKNOWN, self, &Self::Outputs::default())
    }

    /// Brings values that mean the same into one form, where their types don't. The driver calls it on whatever it decodes.
    fn settle(&mut self) {}

    /// Rules that the types can't express. Called once every input is known, and so always before a write.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// Adds hidden inputs. `self` has zeroes where [`Context::is_unknown`] says so.
    fn check(
        &self,
        _cx: &Context,
        _declared: Option<&Self>,
        _inputs: &mut Properties,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// The objects that this one names, besides its own namespace.
    fn references(&self) -> Vec<Reference<'_>> {
        Vec::new()
    }

    /// The end of Check, for a type with no [`Self::DRIFT`]. It adds the [inputs for review](super::review) that are the
    /// type's own, and says what has changed outside Pulumi. `old` are the stored inputs.
    fn review(
        &self,
        _cx: &Context,
        _stored: Option<&Stored<Self>>,
        _old: &Properties,
        _inputs: &mut Properties,
    ) -> impl Future<Output = Result<Outside>> + Send {
        async { Ok(Outside::default()) }
    }

    /// Corrects the generic comparison of `self` with `stored.inputs`, which may be the live object's. It says nothing
    /// to the user. `self` has the stored values where [`Context::is_unknown`] says so.
    fn refine(&self, _cx: &Context, _stored: &Stored<Self>, _diff: &mut Diff) {}

    /// The last word on the program's edits, once in each Diff. `diff` has the unknown inputs too.
    fn diff(&self, _cx: &Context, _stored: &Stored<Self>, diff: Diff) -> impl Future<Output = Result<Diff>> + Send {
        async { Ok(diff) }
    }

    /// The stored object as it is now, to compare `self` with. Unlike a read, this says nothing to the user.
    fn observe(&self, cx: &Context, stored: &Stored<Self>) -> impl Future<Output = Result<Option<State<Self>>>> + Send {
        Self::read(cx, &stored.id, Some(stored))
    }

    /// The object that is in the way of a Create, observed as if `self` had just been written.
    fn find(&self, cx: &Context) -> impl Future<Output = Result<Option<State<Self>>>> + Send {
        async {
            let Some(key) = self.key() else { return Ok(None) };
            self.observe(cx, &Stored::written(key.into(), self, Self::Outputs::default())).await
        }
    }

    /// Whether a Create may write over the object, because every cluster is born with it or it holds nothing.
    fn is_vacant(_live: &State<Self>) -> bool {
        false
    }

    /// Why [`write`](Self::write), given the same arguments, would fail or lose something.
    fn preflight(
        &self,
        _cx: &Context,
        _stored: Option<&Stored<Self>>,
        _live: Option<&Value>,
    ) -> impl Future<Output = Result<Option<Objection>>> + Send {
        async { Ok(None) }
    }

    /// Outputs that can be foretold, on top of the inputs and the stored outputs that aren't volatile.
    fn preview(&self, _cx: &Context, _stored: Option<&Stored<Self>>) -> impl Future<Output = Result<Object>> + Send {
        async { Ok(Object::new()) }
    }

    /// Creates the object, or writes over the `live` document, which only a type with [`Self::DRIFT`] is given. `stored`
    /// is `None` unless that object is the stack's own already. Never called in a preview. After
    /// [`Conflict`](crate::nomad::Error::Conflict) the driver looks and plans again, here and in a delete.
    fn write(
        &self,
        cx: &Context,
        stored: Option<&Stored<Self>>,
        live: Option<&Value>,
    ) -> impl Future<Output = Result<Written<Self>>> + Send;

    /// The object as it is now, or `None` if it is gone. `stored` is `None` for an import, and `id` then what the user
    /// typed. After a write it holds the inputs just written, which is where to find what Nomad doesn't give back.
    fn read(
        cx: &Context,
        id: &str,
        stored: Option<&Stored<Self>>,
    ) -> impl Future<Output = Result<Option<State<Self>>>> + Send;

    /// Succeeds if the object is gone already.
    fn delete(cx: &Context, stored: &Stored<Self>) -> impl Future<Output = Result<()>> + Send;
}

/// The outputs of a resource that has none but its inputs.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoOutputs {}

/// An object as it goes into the state.
#[derive(Clone)]
pub struct State<R: Resource> {
    pub id: String,
    pub inputs: R,
    pub outputs: R::Outputs,
    /// Without one, every preview reads the object, and any object of its name passes for it.
    pub stamp: Option<Stamp>,
    /// What Nomad answered, for a write to carry over what it doesn't change.
    pub document: Value,
    /// Outputs to store encrypted this time, although no input is secret.
    pub secret_outputs: &'static [&'static str],
}

impl<R: Resource> State<R> {
    pub fn new(id: impl Into<String>, inputs: R, outputs: R::Outputs) -> Self {
        Self { id: id.into(), inputs, outputs, stamp: None, document: Value::Null, secret_outputs: &[] }
    }

    /// Records that the state was read from this document.
    #[must_use]
    pub fn stamped(self, document: &Value) -> Self {
        Self { stamp: Stamp::of(document), document: document.clone(), ..self }
    }
}

/// An object as it comes out of the state.
#[derive(Clone)]
pub struct Stored<R: Resource> {
    pub id: String,
    /// The inputs as of the last write or refresh.
    pub inputs: R,
    pub outputs: R::Outputs,
    /// The inputs of the last run that succeeded. A run with no change stores these and nothing else.
    pub declared: R,
    /// Whether `declared` has been through Check. What an import has found has not, until the program's next run.
    pub is_checked: bool,
}

impl<R: Resource> Stored<R> {
    /// An object as it would be stored right after `inputs` were written.
    pub fn written(id: String, inputs: &R, outputs: R::Outputs) -> Self {
        Self { id, inputs: inputs.clone(), outputs, declared: inputs.clone(), is_checked: true }
    }

    pub(super) fn identity(&self) -> Identity {
        R::identity(&self.id, &self.inputs, &self.outputs)
    }

    /// The same resource, with the live object in place of the stored one.
    pub(super) fn with_live(&self, live: &State<R>) -> Self {
        let (declared, is_checked) = (self.declared.clone(), self.is_checked);
        Self { id: live.id.clone(), inputs: live.inputs.clone(), outputs: live.outputs.clone(), declared, is_checked }
    }
}

pub enum Written<R: Resource> {
    /// The object's ID. The driver reads the rest back.
    Id(String),
    /// The same, with outputs that only the write knows, and that the read is given as the stored ones.
    IdAndOutputs(String, R::Outputs),
    State(State<R>),
    /// The object exists and belongs in the state, but the step has failed.
    Failed(State<R>, Error),
}

/// The answer to the engine's Diff. With no changes, the resource stays as it is.
#[derive(Debug, Default)]
pub struct Diff {
    pub changes: Vec<Change>,
    /// Whether a replacement, even one that the program forces, must delete the old object first.
    pub delete_first: bool,
    /// The inputs whose old values the engine must take from the stored inputs.
    pub without_output: Vec<String>,
}

impl Diff {
    /// Reports a property as updated, unless something in it is reported already.
    pub fn update(&mut self, key: &str) {
        if !self.touches(key) {
            self.changes.push(Change { path: Path(vec![key.into()]), kind: ChangeKind::Update, replace: false });
        }
    }

    /// Reports a property as changed in a way that replaces the resource.
    pub fn replace(&mut self, key: &str) {
        self.update(key);
        self.changes.iter_mut().filter(|change| change.key() == key).for_each(|change| change.replace = true);
    }

    /// Reports an update that is not due to any input. It names no property, so `replaceOnChanges` can't make a
    /// replacement of it.
    pub fn update_whole(&mut self) {
        if self.changes.is_empty() {
            self.changes.push(Change { path: Path::default(), kind: ChangeKind::Update, replace: false });
        }
    }

    /// Reports the changes as [one update](Self::update_whole), so that it is Update which is called, and no Delete.
    pub fn name_no_input(&mut self) {
        self.changes.clear();
        self.update_whole();
    }

    /// Takes back every change in a property.
    pub fn dismiss(&mut self, key: &str) {
        self.changes.retain(|change| change.key() != key);
    }

    pub fn touches(&self, key: &str) -> bool {
        self.changes.iter().any(|change| change.key() == key)
    }

    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.replace)
    }
}
