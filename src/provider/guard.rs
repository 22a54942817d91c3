//! The delete guard: never remove an object that the program still declares.
//!
//! The engine replaces or renames a resource by creating the new one and then deleting the old, and when both name one
//! object in Nomad, that delete would undo the create. So each provider process remembers the objects that it has
//! created, updated or found unchanged, and a delete first asks every process of the same run.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};

use super::{Identity, Scope, siblings::Siblings};
use crate::{
    error::{Error, Result},
    nomad::{self, Client, Fingerprint},
};

pub(super) struct Guard {
    claims: Arc<Claims>,
    siblings: Siblings,
}

struct Claims {
    nomad: Client,
    by_urn: Mutex<HashMap<String, Identity>>,
}

/// "Do you declare this object?", from the process that is about to delete it.
#[derive(Serialize, Deserialize)]
struct Question {
    object: Identity,
    address: String,
}

/// One answer for each object of that name which a process declares.
#[derive(Serialize, Deserialize)]
enum Answer {
    Yes,
    /// Through another address or region, which may or may not lead to the same cluster.
    In(Fingerprint),
    Unsure(String),
}

impl Guard {
    pub fn new(nomad: Client, engine_address: &str) -> Self {
        Self { claims: Arc::new(Claims { nomad, by_urn: Mutex::default() }), siblings: Siblings::new(engine_address) }
    }

    pub async fn claim(&self, urn: &str, object: Identity) -> std::io::Result<()> {
        self.claims.lock().insert(urn.to_owned(), self.claims.resolve(object));
        let claims = Arc::clone(&self.claims);
        self.siblings.join(move |question| Arc::clone(&claims).answer(question)).await
    }

    /// The engine is looking at this resource anew, and may be about to replace it by deleting first.
    pub fn release(&self, urn: &str) {
        self.claims.lock().remove(urn);
    }

    pub async fn is_declared(&self, object: &Identity) -> Result<bool> {
        let unsure = |cause: &dyn std::fmt::Display| {
            Error::new(format_args!("it is unclear whether the program still declares it: {cause}"))
                .hint("nothing was deleted; run again")
        };
        let nomad = &self.claims.nomad;
        let question = || Question { object: self.claims.resolve(object.clone()), address: nomad.address().to_owned() };
        let mut answers = Arc::clone(&self.claims).answer(question()).await;
        let theirs: Vec<Vec<Answer>> = self.siblings.ask(&question()).await.map_err(|error| unsure(&error))?;
        answers.extend(theirs.into_iter().flatten());

        for answer in answers {
            match answer {
                Answer::Yes => return Ok(true),
                Answer::In(cluster) if cluster.may_be(&fingerprint(nomad, &object.scope).await?) => return Ok(true),
                Answer::In(_) => {}
                Answer::Unsure(cause) => return Err(unsure(&cause)),
            }
        }
        Ok(false)
    }

    pub fn leave(&self) {
        self.siblings.leave();
    }
}

impl Claims {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Identity>> {
        self.by_urn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn resolve(&self, mut object: Identity) -> Identity {
        if let Scope::Region(region @ None) = &mut object.scope {
            *region = self.nomad.region().map(str::to_owned);
        }
        object
    }

    async fn answer(self: Arc<Self>, question: Question) -> Vec<Answer> {
        let Question { object, address } = question;
        let is_namesake = |ours: &&Identity| {
            (&ours.name, &ours.namespace, &ours.noun) == (&object.name, &object.namespace, &object.noun)
        };
        let scopes: Vec<Scope> = self.lock().values().filter(is_namesake).map(|ours| ours.scope.clone()).collect();
        let mut answers = Vec::new();
        if self.lock().values().any(|ours| ours.noun == object.noun && ours.name == Identity::UNKNOWN) {
            answers.push(Answer::Unsure(format!("a new {} has failed, and it may be this one", object.noun)));
        }
        for scope in scopes {
            answers.push(match (&scope, &object.scope) {
                (Scope::Region(Some(ours)), Scope::Region(Some(theirs))) if ours != theirs => continue,
                (ours, theirs) if ours == theirs && address == self.nomad.address() => Answer::Yes,
                _ => fingerprint(&self.nomad, &scope)
                    .await
                    .map_or_else(|error| Answer::Unsure(error.to_string()), Answer::In),
            });
        }
        answers
    }
}

async fn fingerprint(nomad: &Client, scope: &Scope) -> Result<Fingerprint, nomad::Error> {
    match scope {
        Scope::Federation => nomad.federation_fingerprint().await,
        Scope::Region(region) => nomad.fingerprint(region.as_deref()).await,
    }
}
