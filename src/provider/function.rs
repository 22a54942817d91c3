//! Functions: the read-only lookups that a program calls as `getX`.

use std::{marker::PhantomData, sync::OnceLock};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::{Context, problems};
use crate::{
    error::Result,
    property::Properties,
    schema::{self, Signature},
};

/// A function. The implementing struct holds its arguments, which the driver repeats in the result.
pub trait Function: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TOKEN: &'static str;

    /// What the result holds besides the arguments and its `id`.
    type Output: Serialize + JsonSchema;

    fn call(&self, cx: &Context) -> impl Future<Output = Answer<Self::Output>> + Send;
}

/// `None` gives a result with no properties at all, which is how some functions say "not found".
pub type Answer<T> = Result<Option<Found<T>>>;

#[derive(Serialize, JsonSchema)]
pub struct Found<T> {
    /// Identifies what was looked up.
    id: String,
    #[serde(flatten)]
    output: T,
}

pub fn found<T>(id: impl Into<String>, output: T) -> Answer<T> {
    Ok(Some(Found { id: id.into(), output }))
}

/// A function with its types erased.
pub trait FunctionHandler: Send + Sync {
    fn token(&self) -> &'static str;
    fn signature(&self) -> &Signature;
    fn invoke<'a>(&'a self, cx: &'a Context, arguments: Properties) -> BoxFuture<'a, Result<Properties>>;
}

pub fn function<F: Function>() -> Box<dyn FunctionHandler> {
    Box::new(Caller::<F>(OnceLock::new(), PhantomData))
}

struct Caller<F>(OnceLock<Signature>, PhantomData<F>);

impl<F: Function> FunctionHandler for Caller<F> {
    fn token(&self) -> &'static str {
        F::TOKEN
    }

    fn signature(&self) -> &Signature {
        self.0.get_or_init(|| Signature::of::<F, Found<F::Output>>(F::TOKEN))
    }

    fn invoke<'a>(&'a self, cx: &'a Context, mut arguments: Properties) -> BoxFuture<'a, Result<Properties>> {
        Box::pin(async move {
            let signature = self.signature();
            problems(schema::check(&signature.inputs, &mut arguments))?;
            if !arguments.unknowns.is_empty() {
                return Ok(Properties::default());
            }
            let function: F = schema::decode(arguments.values.clone())?;
            let Some(found) = function.call(cx).await? else {
                return Ok(Properties::default());
            };
            let mut result = Properties::from(schema::encode(&function));
            result.inherit_secrets(&arguments);
            for (key, value) in schema::encode(&found) {
                // Any part of an answer may give a secret argument away: an `id` repeats it, a parsed job holds it.
                if !arguments.secrets.is_empty() {
                    result.mark_secret(&key);
                }
                result.values.insert(key, value);
            }
            schema::mark_secrets(&signature.outputs, &mut result);
            Ok(result)
        })
    }
}
