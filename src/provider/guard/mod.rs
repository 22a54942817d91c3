//! The delete guard: never remove an object that the program still declares, or whose successor has not succeeded.
//!
//! The engine replaces or renames a resource by creating the new one and then deleting the old, and when both name one
//! object in Nomad, that delete would undo the create. Under `--continue-on-error` it even deletes the old one when the
//! new one has failed or was skipped. So each provider process records how far each resource has come, and a delete first asks
//! every process.

mod findings;
mod siblings;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::{
    findings::{Finding, findings},
    siblings::Siblings,
};
use super::{Identity, Run, Scope};
use crate::{
    error::{Error, Result},
    nomad::{self, Client, Fingerprint},
};

pub(super) struct Guard {
    server: Arc<GuardServer>,
    siblings: Siblings,
}

/// A delete that is neither of these is put off with an error, which keeps the resource in the state for the next run.
pub(super) enum Verdict {
    Delete,
    /// Another resource has the object now, so this one leaves the state and the object stays.
    Keep,
}

/// Tells the run's provider processes which objects this one has seen.
struct GuardServer {
    nomad: Client,
    run: Arc<Run>,
}

/// "What bears on this delete?", from the process that is about to make it.
#[derive(Serialize, Deserialize)]
struct Question {
    urn: String,
    object: Identity,
    address: String,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    finding: Finding,
    applies: Applies,
}

#[derive(Serialize, Deserialize)]
enum Applies {
    Yes,
    /// It was seen through another address or region, which may or may not lead to the same cluster.
    In(Fingerprint),
    Unsure(String),
}

impl Guard {
    pub fn new(nomad: Client, run: Arc<Run>, engine_address: &str) -> Self {
        Self { server: Arc::new(GuardServer { nomad, run }), siblings: Siblings::new(engine_address) }
    }

    /// Lets the run's other processes ask this one. A process that they can't ask must take on no resource.
    pub async fn join(&self) -> Result<()> {
        let server = Arc::clone(&self.server);
        self.siblings.join(move |question| Arc::clone(&server).answer(question)).await.map_err(|error| {
            Error::new(format_args!(
                "the providers of this run can't tell each other what the program declares: {error}"
            ))
            .hint("point TMPDIR or PULUMI_HOME at a folder that can be written to")
        })
    }

    pub async fn judge(&self, urn: &str, object: &Identity) -> Result<Verdict> {
        let unsure = |cause: &dyn std::fmt::Display| {
            Error::new(format_args!("it is unclear whether the program still declares it: {cause}"))
                .hint("nothing was deleted; run again")
        };
        let nomad = &self.server.nomad;
        let object = Identity { scope: self.server.resolve(object.scope.clone()), ..object.clone() };
        let question = || Question { urn: urn.to_owned(), object: object.clone(), address: nomad.address().to_owned() };
        let mut answers = Arc::clone(&self.server).answer(question()).await;
        let theirs: Vec<Vec<Answer>> = self.siblings.ask(&question()).await.map_err(|error| unsure(&error))?;
        answers.extend(theirs.into_iter().flatten());

        answers.sort_by(|a, b| a.finding.cmp(&b.finding));
        for Answer { finding, applies } in answers {
            match applies {
                Applies::In(cluster) if !cluster.may_be(&fingerprint(nomad, &object.scope).await?) => {}
                Applies::Yes | Applies::In(_) => return verdict(finding),
                Applies::Unsure(cause) => return Err(unsure(&cause)),
            }
        }
        Ok(Verdict::Delete)
    }

    pub fn leave(&self) {
        self.siblings.leave();
    }
}

fn verdict(finding: Finding) -> Result<Verdict> {
    match finding {
        Finding::Declared => Ok(Verdict::Keep),
        Finding::MakesWay => Ok(Verdict::Delete),
        Finding::Awaited(resource) => Err(Error::new(format_args!(
            "the delete is put off, because resource `{resource}` has failed or was skipped, and it may declare this \
             object or take its place"
        ))
        .hint("it stays in the state, and the next run that succeeds deletes it unless the program declares it")),
    }
}

impl GuardServer {
    fn resolve(&self, scope: Scope) -> Scope {
        match scope {
            Scope::Region(None) => Scope::Region(self.nomad.region().map(str::to_owned)),
            named => named,
        }
    }

    async fn answer(self: Arc<Self>, question: Question) -> Vec<Answer> {
        let Question { urn, object, address } = question;
        let findings = {
            let records = self.run.records();
            findings(records.iter().filter_map(|(urn, it)| Some((urn.as_str(), it.stage.as_ref()?))), &urn, &object)
        };
        let mut answers = Vec::new();
        for (finding, scope) in findings {
            let applies = match (scope.map(|scope| self.resolve(scope)), &object.scope) {
                (None, _) => Applies::Yes,
                (Some(Scope::Region(Some(ours))), Scope::Region(Some(theirs))) if ours != *theirs => continue,
                (Some(ours), theirs) if ours == *theirs && address == self.nomad.address() => Applies::Yes,
                (Some(ours), _) => fingerprint(&self.nomad, &ours)
                    .await
                    .map_or_else(|error| Applies::Unsure(error.to_string()), Applies::In),
            };
            answers.push(Answer { finding, applies });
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
