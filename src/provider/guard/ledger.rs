//! What one provider process has seen of each resource in this run, and what that means for a delete.

use std::collections::BTreeMap;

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
    /// Its Create has failed or was skipped. This is the object that it was to create.
    Unmade(Identity),
    /// Has this object in the state, and an Update is due, has failed or was skipped.
    Outdated(Identity),
    /// Has this object in the state.
    Current(Identity),
}

#[derive(Default)]
pub struct Ledger {
    /// By URN.
    pub stages: BTreeMap<String, Stage>,
}

/// Something that bears on a delete. A resource is given by its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Finding {
    // In order of precedence: the first that applies decides.
    /// A resource has the object in the state.
    Declared,
    /// The delete is the first half of a replacement.
    MakesWay,
    /// A resource that may declare the object, or that is to take its place, has failed or was skipped.
    Awaited(String),
}

impl Ledger {
    /// What bears on the delete of `object`, which the resource `urn` has in the state. A finding that comes with a
    /// scope is about an object of the same name, and applies only if that scope is in the same cluster and region.
    pub fn findings(&self, urn: &str, object: &Identity) -> Vec<(Finding, Option<Scope>)> {
        let is_namesake = |ours: &Identity| {
            (&ours.name, &ours.namespace, &ours.noun) == (&object.name, &object.namespace, &object.noun)
        };
        let may_be_namesake =
            |ours: &Identity| is_namesake(ours) || (ours.noun == object.noun && ours.name == Identity::UNKNOWN);
        let of_stage = |(resource, stage): (&String, &Stage)| {
            match stage {
                Stage::Current(ours) | Stage::Outdated(ours) if is_namesake(ours) => {
                    Some((Finding::Declared, Some(ours.scope.clone())))
                }
                // In another cluster too, since the program may be moving the object there.
                Stage::New(ours) | Stage::Unmade(ours) if resource != urn && may_be_namesake(ours) => {
                    Some((Finding::Awaited(name(resource)), None))
                }
                _ => None,
            }
        };
        let own = match self.stages.get(urn) {
            Some(Stage::New(_) | Stage::Replacing) => Some(Finding::MakesWay),
            Some(Stage::Outdated(_) | Stage::Unmade(_)) => Some(Finding::Awaited(name(urn))),
            _ => None,
        };
        self.stages.iter().filter_map(of_stage).chain(own.map(|finding| (finding, None))).collect()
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
        let (unknown, awaited) = (|noun| object(noun, Identity::UNKNOWN), |name: &str| Some(Awaited(name.into())));
        for (case, stages, want) in [
            ("dropped from the program", vec![("api", Current(other()))], None),
            ("renamed", vec![("new", Current(web()))], Some(Declared)),
            ("renamed, adopted and not healthy", vec![("new", Outdated(web()))], Some(Declared)),
            ("a namespace of that name", vec![("new", Current(object("namespace", "web")))], None),
            ("renamed, checked and skipped", vec![("new", New(web()))], awaited("new")),
            ("renamed and refused", vec![("new", Unmade(web()))], awaited("new")),
            ("skipped with an unknown ID", vec![("new", Unmade(unknown("job")))], awaited("new")),
            ("another job has failed", vec![("new", Unmade(other()))], None),
            ("another type has failed", vec![("new", Unmade(unknown("ACL token")))], None),
            ("its successor is healthy", vec![("old", Current(other()))], None),
            ("its successor is not", vec![("old", Outdated(other()))], awaited("old")),
            ("its successor was refused", vec![("old", Unmade(other()))], awaited("old")),
            ("deleted first", vec![("old", Replacing), ("new", Unmade(unknown("job")))], Some(MakesWay)),
            ("deleted first by `--replace`", vec![("old", New(web()))], Some(MakesWay)),
            ("deleted first, but shared", vec![("old", Replacing), ("twin", Current(web()))], Some(Declared)),
        ] {
            let stages = stages.into_iter().map(|(urn, stage)| (urn.to_owned(), stage)).collect();
            let ledger = Ledger { stages };
            assert_eq!(ledger.findings("old", &web()).into_iter().map(|(finding, _)| finding).min(), want, "{case}");
        }
    }
}
