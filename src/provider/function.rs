//! Functions: the read-only lookups that a program calls as `getX`.

use std::{marker::PhantomData, sync::OnceLock};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::{Context, problems};
use crate::{
    error::Result,
    nomad::Client,
    property::Properties,
    schema::{self, Signature},
};

/// A function. The implementing struct holds its arguments, which the driver repeats in the result.
pub trait Function: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TOKEN: &'static str;

    /// What the result holds besides the arguments, its `id` included.
    type Output: Serialize + JsonSchema;

    /// `None` gives a result with no properties at all.
    fn call(&self, nomad: &Client) -> impl Future<Output = Result<Option<Self::Output>>> + Send;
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
        self.0.get_or_init(|| Signature::of::<F, F::Output>(F::TOKEN))
    }

    fn invoke<'a>(&'a self, cx: &'a Context, mut arguments: Properties) -> BoxFuture<'a, Result<Properties>> {
        Box::pin(async move {
            let signature = self.signature();
            problems(schema::check(&signature.inputs, &mut arguments))?;
            if !arguments.unknowns.is_empty() {
                return Ok(Properties::default());
            }
            let function: F = schema::decode(arguments.values.clone())?;
            let Some(output) = function.call(&cx.nomad).await? else {
                return Ok(Properties::default());
            };
            let mut result = Properties::from(schema::encode(&function));
            result.values.extend(schema::encode(&output));
            result.inherit_secrets(&arguments);
            schema::mark_secrets(&signature.inputs, &mut result);
            schema::mark_secrets(&signature.outputs, &mut result);
            Ok(result)
        })
    }
}
