//! Creates an object whose ID the server chooses, and never creates it twice.

use std::sync::atomic::{AtomicUsize, Ordering};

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
pub async fn create_once<F: Future<Output = Result<Vec<String>, nomad::Error>>>(
    cx: &Context,
    request: Request,
    id_at: &str,
    likeness: &str,
    lookalikes: impl Fn() -> F,
) -> Result<String> {
    let _turn = cx.run.take_turn(likeness).await;
    let before = lookalikes().await?;
    let newcomers = || async { Ok(lookalikes().await?.into_iter().filter(|id| !before.contains(id)).collect()) };
    create_in_turn(cx, request, id_at, newcomers).await
}

/// [`create_once`] for a caller that has taken its turn, and knows by itself which objects were there before.
/// `newcomers` lists the IDs of the others that the request could have made. It is called only after a fault.
pub async fn create_in_turn<F: Future<Output = Result<Vec<String>, nomad::Error>>>(
    cx: &Context,
    request: Request,
    id_at: &str,
    newcomers: impl Fn() -> F,
) -> Result<String> {
    let attempts = AtomicUsize::new(0);
    let attempt = || {
        attempts.fetch_add(1, Ordering::Relaxed);
        send(cx, request.clone().once(), id_at)
    };
    let look = || async {
        match newcomers().await?.as_slice() {
            [] => Ok(None),
            [id] => Ok(Some(id.clone())),
            _ => Err(nomad::Error::Conflict),
        }
    };
    let id = cx.nomad.write_once(attempt, look).await.map_err(|error| match error {
        nomad::Error::Unconfirmed(cause) => unsure(&cause),
        other => other.into(),
    })?;
    if attempts.into_inner() > 1 {
        warn_of_twins(cx, &id, &newcomers().await.unwrap_or_default());
    }
    Ok(id)
}

/// The IDs, under the key `id`, of those entries of a list that pass `keep`.
pub async fn ids_where<T: DeserializeOwned + JsonSchema>(
    cx: &Context,
    list: Request,
    id: &str,
    keep: impl Fn(&T) -> bool,
) -> Result<Vec<String>, nomad::Error> {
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
