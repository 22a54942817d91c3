//! The requests that read, write and delete a variable.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{Items, Variable};
use crate::{
    error::{Error, Result},
    nomad::{self, DEFAULT_NAMESPACE, Request},
    property::Object,
    provider::Context,
    schema::{from_nomad, keep_newer_fields},
};

/// The same run may be creating the namespace at this moment, if the program states no dependency.
const NAMESPACE_GRACE: Duration = Duration::from_secs(4);

/// A variable as Nomad has it now.
pub struct Live {
    pub items: Items,
    pub modify_index: u64,
    pub document: Value,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Fields {
    /// A variable that serves only as a lock has none.
    items: Option<Items>,
    modify_index: Option<u64>,
}

impl Live {
    pub fn parse(document: Value) -> Result<Self> {
        let Fields { items, modify_index } = from_nomad(&document)?;
        let modify_index = modify_index.ok_or_else(|| nomad::Error::Garbled("it has no `ModifyIndex`".into()))?;
        Ok(Self { items: items.unwrap_or_default(), modify_index, document })
    }

    /// Whether a later write may have put an item beside those that the variable was created with.
    pub fn may_have_gained_items(&self) -> bool {
        self.items.len() > 1 && self.document.get("CreateIndex") != Some(&self.modify_index.into())
    }
}

pub async fn fetch(cx: &Context, variable: &Variable) -> Result<Option<Live>> {
    let request = Request::get(route(variable)).namespace(&variable.namespace).needs("variables:read").since("1.4");
    cx.nomad.find(request).await?.map(Live::parse).transpose()
}

/// Writes the items on condition that the variable is still `live`, or still missing.
pub async fn put(cx: &Context, variable: &Variable, items: &Items, live: Option<&Live>) -> Result<()> {
    let mut body = Object::from_iter([("Items".to_owned(), items.clone().into_iter().collect())]);
    live.inspect(|live| keep_newer_fields::<Fields>(&mut body, &live.document, &["Namespace", "Path"]));
    let request = Request::put(route(variable), &body).namespace(&variable.namespace).needs("variables:write");
    let index = live.map_or(0, |live| live.modify_index);
    // A plain write would reset a lock's TTL, and its holder would lose it. Here the lock's ID is the check. Only a
    // management token is shown the lock.
    let request =
        if body.contains_key("Lock") { request.query("lock-acquire", "").once() } else { request.query("cas", index) };
    let sent = cx.nomad.send(request).await.map(drop);
    unless_locked(cx, variable, index, sent, "run again once the lock is released, or use a management token").await
}

/// Deletes the variable on condition that it is still `live`.
pub async fn delete(cx: &Context, variable: &Variable, live: &Live) -> Result<()> {
    let request = Request::delete(route(variable)).namespace(&variable.namespace).needs("variables:destroy");
    let sent = cx.nomad.remove(request.query("cas", live.modify_index)).await;
    unless_locked(cx, variable, live.modify_index, sent, "run again once the lock is released").await
}

/// Nomad answers a write to a locked variable as it does a lost race, but the variable is then still at its `index`.
async fn unless_locked(
    cx: &Context,
    variable: &Variable,
    index: u64,
    sent: Result<(), nomad::Error>,
    hint: &str,
) -> Result<()> {
    match sent {
        Err(nomad::Error::Conflict) if fetch(cx, variable).await?.is_some_and(|live| live.modify_index == index) => {
            Err(Error::new("someone holds a lock on it").hint(hint))
        }
        sent => Ok(sent?),
    }
}

/// Nomad writes a variable into a namespace that doesn't exist, where no job can read it.
pub async fn await_namespace(cx: &Context, namespace: &str) -> Result<()> {
    if namespace == DEFAULT_NAMESPACE {
        return Ok(());
    }
    let exists = || async {
        match cx.nomad.find::<Value>(Request::get(["namespace", namespace])).await {
            // A token may have rights to variables and none to their namespace.
            Err(nomad::Error::Forbidden { .. }) => Ok(Some(())),
            found => found.map(|found| found.map(drop)),
        }
    };
    let missing = nomad::Error::MissingParent(format!("namespace `{namespace}` doesn't exist"));
    cx.nomad.await_condition(exists, NAMESPACE_GRACE).await?.map_err(|ending| ending.into_error(missing.into()))
}

fn route(variable: &Variable) -> impl Iterator<Item = &str> {
    ["var"].into_iter().chain(variable.bare_path().split('/'))
}
