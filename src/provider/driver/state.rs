//! Moves a resource between its types and the state.
//!
//! The outputs repeat every input and the ID, as the official plugin's do. It diffs and deletes from the outputs alone,
//! so this is what lets a stack go back to it. Keys that we don't know, its bookkeeping among them, are never carried over.

use std::{marker::PhantomData, sync::OnceLock};

use serde_json::Value;

use super::seen::{self, Seen};
use crate::{
    error::{Error, Result},
    property::{Object, Properties},
    provider::{Context, Entry, Resource, State, Stored, withheld},
    schema::{self, Problem, Signature},
};

pub(super) struct Driver<R> {
    /// Derived on first use, which keeps it out of the plugin's start.
    signature: OnceLock<Signature>,
    resource: PhantomData<R>,
}

impl<R: Resource> Driver<R> {
    pub(super) fn new() -> Self {
        Self { signature: OnceLock::new(), resource: PhantomData }
    }

    pub(super) fn signature(&self) -> &Signature {
        self.signature.get_or_init(|| Signature::of::<R, R::Outputs>(R::TOKEN))
    }

    pub(super) fn load(&self, entry: &Entry) -> Result<Stored<R>> {
        let (signature, outputs) = (self.signature(), &entry.outputs.values);
        let unreadable = |problem: Problem| {
            Error::new(format_args!("its stored state is unreadable: {problem}"))
                .hint("mend the value with `pulumi stack export` and `pulumi stack import`")
        };
        let inputs = self.decode(outputs).map_err(unreadable)?;
        let declared = match &entry.inputs.values {
            none if none.is_empty() => inputs.clone(),
            declared => self.decode(declared).map_err(unreadable)?,
        };
        // An update can't change the engine's ID, so the output is the one to believe.
        let id = outputs.get("id").and_then(Value::as_str).filter(|id| !id.is_empty()).unwrap_or(&entry.id).to_owned();
        Ok(Stored {
            id,
            inputs,
            declared,
            is_checked: entry.inputs.values.contains_key(schema::DEFAULTS),
            outputs: schema::decode_stored(&signature.outputs, outputs).map_err(unreadable)?,
        })
    }

    /// The program's inputs as their type, with `fallback`'s value, or a zero, for each one that is unknown.
    pub(super) fn known(&self, inputs: &Properties, fallback: Option<&Entry>) -> Result<R> {
        let mut values = inputs.values.clone();
        for key in inputs.unknown_keys() {
            values.remove(key);
            values
                .extend(fallback.and_then(|old| old.outputs.values.get(key)).map(|old| (key.to_owned(), old.clone())));
        }
        Ok(self.decode(&values)?)
    }

    pub(super) fn decode(&self, values: &Object) -> Result<R, Problem> {
        let mut inputs: R = schema::decode_stored(&self.signature().inputs, values)?;
        inputs.settle();
        Ok(inputs)
    }

    /// The outputs to store. `marked` are the properties whose secrets carry over.
    pub(super) fn save(&self, cx: &Context, state: &State<R>, is_borrowed: bool, marked: &[&Properties]) -> Properties {
        let mut values = schema::encode(&state.inputs);
        values.extend(schema::encode(&state.outputs));
        values.insert("id".into(), state.id.as_str().into());
        if let Some(stamp) = &state.stamp {
            values.insert(
                seen::KEY.into(),
                schema::encode(&Seen { address: seen::address(cx), stamp: stamp.clone() }).into(),
            );
        }
        values.extend(is_borrowed.then(|| (seen::BORROWED.into(), true.into())));
        let mut outputs = self.seal(values, marked);
        state.secret_outputs.iter().for_each(|name| outputs.mark_secret(name));
        outputs
    }

    /// Drops what is write-only from outputs, and marks what is secret.
    pub(super) fn seal(&self, values: Object, marked: &[&Properties]) -> Properties {
        let signature = self.signature();
        let mut outputs = Properties::from(values);
        marked.iter().for_each(|source| outputs.inherit_secrets(source));
        withheld::strip(&signature.inputs, &mut outputs);
        schema::mark_secrets(&signature.inputs, &mut outputs);
        schema::mark_secrets(&signature.outputs, &mut outputs);
        if R::SECRET_SOURCES.iter().any(|source| outputs.is_secret(source)) {
            let are_all_secret = R::outputs_show_secret(&outputs);
            let derived = signature.outputs.fields.keys().filter(|name| are_all_secret || name.starts_with("__"));
            derived.for_each(|name| outputs.mark_secret(name));
        }
        outputs
    }
}
