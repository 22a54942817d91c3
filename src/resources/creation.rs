//! Creates an object whose ID the server chooses, and never creates it twice.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    provider::Context,
    schema::from_nomad,
};

/// Sends `request` and returns the new object's ID, which the reply has at the JSON pointer `id_at`, such as `/ID`.
///
/// Sending it again after a lost reply would make a second object, so we look first. `lookalikes` lists the IDs of the
/// objects that the request could have made, going by their name for example, and one that wasn't there before is ours.
/// Creates that could be taken for each other must give the same `likeness`, which makes them take turns.
pub async fn create_once<F: Future<Output = Result<Vec<String>>>>(
    cx: &Context,
    request: Request,
    id_at: &str,
    likeness: &str,
    lookalikes: impl Fn() -> F,
) -> Result<String> {
    let _turn = queue(likeness).lock_owned().await;
    let before = lookalikes().await?;
    let newcomers =
        || async { Ok::<Vec<_>, Error>(lookalikes().await?.into_iter().filter(|id| !before.contains(id)).collect()) };
    let mut pauses = nomad::pauses();
    let mut is_repeat = false;
    loop {
        let error = match send(cx, request.clone().once(), id_at).await {
            Ok(id) => {
                if is_repeat {
                    warn_of_twins(cx, &id, &newcomers().await.unwrap_or_default());
                }
                return Ok(id);
            }
            // A repeat may be refused as a duplicate of an attempt that arrived late.
            Err(error) if error.is_uncertain() || is_repeat => error,
            Err(error) => return Err(error.into()),
        };
        // The pause lets a write that is still under way land. A cancelled run skips it, but looks all the same.
        let may_repeat = match pauses.next().filter(|_| error.is_uncertain()) {
            Some(pause) => cx.nomad.pause(pause).await.is_ok(),
            None => false,
        };
        match newcomers().await.map_err(|_| unsure(&error))?.as_slice() {
            [id] => return Ok(id.clone()),
            [] if may_repeat => is_repeat = true,
            [] => return Err(error.into()),
            _ => return Err(unsure(&error)),
        }
    }
}

/// The IDs, under the key `id`, of those entries of a list that pass `keep`.
pub async fn ids_where<T: DeserializeOwned + JsonSchema>(
    cx: &Context,
    list: Request,
    id: &str,
    keep: impl Fn(&T) -> bool,
) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for entry in cx.nomad.list::<Value>(list).await? {
        if keep(&from_nomad(&entry)?) {
            ids.extend(entry.get(id).and_then(Value::as_str).map(str::to_owned));
        }
    }
    Ok(ids)
}

async fn send(cx: &Context, request: Request, id_at: &str) -> Result<String, nomad::Error> {
    let reply: Value = cx.nomad.json(request).await?;
    let id = reply.pointer(id_at).and_then(Value::as_str).filter(|id| !id.is_empty());
    id.map(str::to_owned).ok_or_else(|| nomad::Error::Garbled("it has no ID".into()))
}

fn queue(likeness: &str) -> Arc<tokio::sync::Mutex<()>> {
    static QUEUES: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut queues = QUEUES.lock().unwrap_or_else(PoisonError::into_inner);
    queues.retain(|_, queue| Arc::strong_count(queue) > 1);
    Arc::clone(queues.entry(likeness.to_owned()).or_default())
}

/// A twin may as well be someone else's, so it is not ours to delete.
fn warn_of_twins(cx: &Context, id: &str, newcomers: &[String]) {
    for twin in newcomers.iter().filter(|other| *other != id) {
        cx.warn(format_args!(
            "`{twin}` looks like a copy of this resource, made by a request that reached Nomad late\n\n\
             hint: delete it, unless it is someone else's"
        ));
    }
}

fn unsure(cause: &nomad::Error) -> Error {
    Error::new(format_args!("{cause}, and it is unclear whether Nomad created it"))
        .hint("look for it with the `nomad` command; if it is there, import or delete it before you run again")
}
