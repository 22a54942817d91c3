//! What one provider process has seen of each resource in this run, and what that means for a delete.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::provider::{Identity, Scope};

/// How far the engine has come with a resource. No field of a call says why it is made, but the calls before it do.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// Checked against its state. A Diff follows, or a second Check if it is to be replaced.
    Checked,
    /// Checked with no state, so it is new or its replacement is forced. This is the object that it is to create.
    New(Identity),
    /// Is being replaced. Its old object may be deleted first.
    Replacing,
    /// Has this object in the state, and an Update is due.
    Outdated(Identity),
    /// Has this object in the state.
    Current(Identity),
}

#[derive(Default)]
pub struct Ledger {
    /// By URN.
    pub stages: BTreeMap<String, Stage>,
    /// The URNs of the resources whose last step has failed.
    pub failed: BTreeSet<String>,
}

/// Something that bears on a delete. A resource is given by its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Finding {
    // In order of precedence: the first that applies decides.
    /// A resource has the object in the state.
    Declared,
    /// The delete is the first half of a replacement.
    MakesWay,
    /// The engine skips whatever depends on a failed resource, and may not tell any provider what it has skipped.
    Failed(String),
    /// The engine has skipped a resource that may declare the object, or that is to take its place.
    Skipped(String),
}

impl Ledger {
    /// What bears on the delete of `object`, which the resource `urn` has in the state. A finding that comes with a
    /// scope is about an object of the same name, and applies only if that scope is in the same cluster and region.
    pub fn findings(&self, urn: &str, object: &Identity) -> Vec<(Finding, Option<Scope>)> {
        let is_namesake = |ours: &Identity| {
            (&ours.name, &ours.namespace, &ours.noun) == (&object.name, &object.namespace, &object.noun)
        };
        let of_stage = |(resource, stage): (&String, &Stage)| {
            let skipped = || Finding::Skipped(name(resource));
            match stage {
                Stage::Current(ours) | Stage::Outdated(ours) if is_namesake(ours) => {
                    Some((Finding::Declared, Some(ours.scope.clone())))
                }
                Stage::New(ours) if resource != urn && is_namesake(ours) => Some((skipped(), Some(ours.scope.clone()))),
                Stage::New(ours) if resource != urn && ours.noun == object.noun && ours.name == Identity::UNKNOWN => {
                    Some((skipped(), None))
                }
                _ => None,
            }
        };
        let own = match self.stages.get(urn) {
            Some(Stage::New(_) | Stage::Replacing) => Some(Finding::MakesWay),
            Some(Stage::Outdated(_)) => Some(Finding::Skipped(name(urn))),
            _ => None,
        };
        let failed = self.failed.first().map(|failed| Finding::Failed(name(failed)));
        let everywhere = own.into_iter().chain(failed).map(|finding| (finding, None));
        self.stages.iter().filter_map(of_stage).chain(everywhere).collect()
    }
}

/// A URN reads `urn:pulumi:stack::project::type::name`.
fn name(urn: &str) -> String {
    urn.splitn(4, "::").last().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::{Finding::*, Stage::*, *};

    fn object(noun: &str, name: &str) -> Identity {
        Identity { noun: noun.into(), name: name.into(), namespace: None, scope: Scope::Region(None) }
    }

    #[test]
    fn what_decides_the_delete_of_job_web_by_resource_old() {
        let (web, other) = (|| object("job", "web"), || object("job", "api"));
        let skipped = |name: &str| Some(Skipped(name.into()));
        for (case, stages, failed, want) in [
            ("dropped from the program", vec![("api", Current(other()))], None, None),
            ("renamed", vec![("new", Current(web()))], None, Some(Declared)),
            ("renamed, and something else failed", vec![("new", Outdated(web()))], Some("db"), Some(Declared)),
            ("a namespace of that name", vec![("new", Current(object("namespace", "web")))], None, None),
            ("renamed and skipped", vec![("new", New(web()))], None, skipped("new")),
            ("skipped with an unknown ID", vec![("new", New(object("job", Identity::UNKNOWN)))], None, skipped("new")),
            ("another job was skipped", vec![("new", New(other()))], None, None),
            ("another type was skipped", vec![("new", New(object("ACL token", Identity::UNKNOWN)))], None, None),
            ("skipped without a Check", vec![], Some("db"), Some(Failed("db".into()))),
            ("its successor is healthy", vec![("old", Current(other()))], None, None),
            ("its successor failed", vec![("old", Current(other()))], Some("old"), Some(Failed("old".into()))),
            ("its successor's retry was skipped", vec![("old", Outdated(other()))], None, skipped("old")),
            ("deleted first", vec![("old", Replacing)], Some("db"), Some(MakesWay)),
            ("deleted first by `--replace`", vec![("old", New(web()))], None, Some(MakesWay)),
            ("deleted first, but shared", vec![("old", Replacing), ("twin", Current(web()))], None, Some(Declared)),
        ] {
            let stages = stages.into_iter().map(|(urn, stage)| (urn.to_owned(), stage)).collect();
            let ledger = Ledger { stages, failed: failed.into_iter().map(str::to_owned).collect() };
            assert_eq!(ledger.findings("old", &web()).into_iter().map(|(finding, _)| finding).min(), want, "{case}");
        }
    }
}
