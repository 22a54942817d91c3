//! Nomad variables.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::existing;
use crate::{
    nomad::{Request, default_namespace},
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
};

/// Reads a Nomad variable.
///
/// In Go, call `LookupVariableOutput`: the plain form refuses a result that holds a secret.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetVariable {
    /// The variable's path.
    path: String,
    /// The variable's namespace.
    #[serde(default = "default_namespace")]
    namespace: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    /// The variable's keys and values.
    #[schemars(extend("secret" = true))]
    items: BTreeMap<String, String>,
}

impl Function for GetVariable {
    const TOKEN: &str = "nomad:index/getVariable:getVariable";
    type Output = Variable;

    async fn call(&self, cx: &Context) -> Answer<Variable> {
        let Self { path, namespace } = self;
        let route = ["var"].into_iter().chain(path.trim_matches('/').split('/'));
        let request = Request::get(route).namespace(namespace).needs("variables:read");
        let variable = existing(cx, request, format!("variable `{path}` in namespace `{namespace}`")).await?;
        found(format!("{path}@{namespace}"), from_nomad(&variable)?)
    }
}
