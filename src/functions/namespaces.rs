//! Namespaces.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::{address_id, existing, newest_first};
use crate::{
    job::model::tree::Tree,
    nomad::Request,
    provider::{Answer, Context, Function, found},
    resources::namespace::Capabilities,
    schema::from_nomad,
};

/// Looks up a namespace.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNamespace {
    /// The namespace's name.
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Namespace {
    /// What the namespace is for.
    description: String,
    /// The quota specification that limits it, if any.
    quota: String,
    /// Its labels.
    meta: BTreeMap<String, String>,
    /// The task drivers and network modes that its jobs may use. At most one element.
    capabilities: Vec<Capabilities>,
    /// The node pools that its jobs may use. At most one element.
    #[schemars(extend("nomad" = "NodePoolConfiguration"))]
    node_pool_configs: Vec<Access>,
    /// The Vault clusters that its jobs may use. At most one element.
    #[schemars(extend("nomad" = "VaultConfiguration"))]
    vault_configs: Vec<Access>,
    /// The Consul clusters that its jobs may use. At most one element.
    #[schemars(extend("nomad" = "ConsulConfiguration"))]
    consul_configs: Vec<Access>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Access {
    /// The one that a job gets if it names none.
    default: String,
    /// The only names allowed besides the default.
    #[schemars(extend("nomad" = "Allowed"))]
    alloweds: Vec<String>,
    /// The names that are refused.
    #[schemars(extend("nomad" = "Denied"))]
    denieds: Vec<String>,
}

impl Function for GetNamespace {
    const TOKEN: &str = "nomad:index/getNamespace:getNamespace";
    type Output = Namespace;

    async fn call(&self, cx: &Context) -> Answer<Namespace> {
        let name = &self.name;
        let namespace = existing(cx, Request::get(["namespace", name]), format!("namespace `{name}`")).await?;
        found(address_id(cx, format_args!("/namespace/{name}")), from_nomad(&namespace)?)
    }
}

/// Lists the namespaces in which the token has any right.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNamespaces {}

#[derive(Serialize, JsonSchema)]
pub struct Namespaces {
    /// The namespaces' names, newest first.
    namespaces: Vec<String>,
}

impl Function for GetNamespaces {
    const TOKEN: &str = "nomad:index/getNamespaces:getNamespaces";
    type Output = Namespaces;

    async fn call(&self, cx: &Context) -> Answer<Namespaces> {
        let listed = newest_first(cx, Request::get(["namespaces"])).await?;
        let namespaces = listed.iter().map(|namespace| namespace.text("Name").to_owned()).collect();
        found(address_id(cx, "/namespaces"), Namespaces { namespaces })
    }
}
