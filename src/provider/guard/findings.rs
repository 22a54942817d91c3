//! What the stages of a run's resources mean for a delete.

use serde::{Deserialize, Serialize};

use crate::provider::{Identity, Scope, identity::name_in, run::Stage};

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

/// What bears on the delete of `object`, which the resource `urn` has in the state. A finding that comes with a
/// scope is about an object of the same name, and applies only if that scope is in the same cluster and region.
pub fn findings<'a>(
    stages: impl Iterator<Item = (&'a str, &'a Stage)> + Clone,
    urn: &str,
    object: &Identity,
) -> Vec<(Finding, Option<Scope>)> {
    let is_namesake =
        |ours: &Identity| (&ours.name, &ours.namespace, &ours.noun) == (&object.name, &object.namespace, &object.noun);
    let may_be_namesake =
        |ours: &Identity| is_namesake(ours) || (ours.noun == object.noun && ours.name == Identity::UNKNOWN);
    let of_stage = |(resource, stage): (&str, &Stage)| {
        match stage {
            Stage::Current(ours) | Stage::Outdated(ours) if is_namesake(ours) => {
                Some((Finding::Declared, Some(ours.scope.clone())))
            }
            // In another cluster too, since the program may be moving the object there.
            Stage::New(ours) | Stage::Unmade(ours) if resource != urn && may_be_namesake(ours) => {
                Some((Finding::Awaited(name_in(resource).into()), None))
            }
            _ => None,
        }
    };
    let own = match stages.clone().find(|(resource, _)| *resource == urn).map(|(_, stage)| stage) {
        Some(Stage::New(_) | Stage::Replacing) => Some(Finding::MakesWay),
        Some(Stage::Outdated(_) | Stage::Unmade(_)) => Some(Finding::Awaited(name_in(urn).into())),
        _ => None,
    };
    stages.filter_map(of_stage).chain(own.map(|finding| (finding, None))).collect()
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
            let found = findings(stages.iter().map(|(urn, stage)| (*urn, stage)), "old", &web());
            assert_eq!(found.into_iter().map(|(finding, _)| finding).min(), want, "{case}");
        }
    }
}
