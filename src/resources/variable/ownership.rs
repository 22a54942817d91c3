//! Which items of a variable are the program's. Other tools may keep theirs in the same variable.

use std::collections::BTreeSet;

use super::{Items, Variable};
use crate::provider::{Stored, digest};

/// The keys that the program declared in its last run.
pub enum Ownership<'a> {
    /// It has had no run: the resource is new, or has only been imported.
    Nothing,
    Keys(&'a Items),
    /// The digests of the keys of `itemsWo`.
    Digests(&'a BTreeSet<String>),
    /// It had `itemsWo`, and the plugin that wrote the state kept no digests.
    Forgotten,
}

impl<'a> Ownership<'a> {
    pub fn of(stored: Option<&'a Stored<Variable>>) -> Self {
        let Some(stored) = stored.filter(|stored| !is_imported(stored)) else { return Self::Nothing };
        match (&stored.declared.items, &stored.outputs.written_keys, stored.declared.items_wo_version) {
            (Some(items), ..) => Self::Keys(items),
            (None, Some(digests), Some(_)) => Self::Digests(digests),
            (None, None, Some(_)) => Self::Forgotten,
            (None, _, None) => Self::Nothing,
        }
    }

    pub fn is_known(&self) -> bool {
        matches!(self, Self::Keys(_) | Self::Digests(_))
    }

    pub fn owns(&self, key: &str) -> bool {
        match self {
            Self::Keys(items) => items.contains_key(key),
            Self::Digests(digests) => digests.contains(&digest(key)),
            Self::Nothing | Self::Forgotten => false,
        }
    }

    /// The keys of `live` that are not the program's.
    pub fn others<'b>(&self, live: &'b Items) -> Vec<&'b str> {
        live.keys().map(String::as_str).filter(|key| !self.owns(key)).collect()
    }

    /// The items to write: the program's, beside the live ones that it has never declared or that it ignores.
    pub fn merge(&self, live: &Items, wanted: &Items, is_ignored: impl Fn(&str) -> bool) -> Items {
        let kept = live.iter().filter(|(key, _)| is_ignored(key) || !self.owns(key));
        let ours = wanted.iter().filter(|(key, _)| !is_ignored(key));
        kept.chain(ours).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// Whether the stored inputs are still what an import found.
pub fn is_imported(stored: &Stored<Variable>) -> bool {
    stored.outputs.imported.is_some() && !stored.is_checked
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a1 b2` is `a = 1` and `b = 2`.
    fn items(text: &str) -> Items {
        text.split_whitespace().map(|item| item.split_at(1)).map(|(key, value)| (key.into(), value.into())).collect()
    }

    #[test]
    fn a_write_changes_only_what_the_program_owns() {
        for (case, last, live, wanted, ignored, want) in [
            ("another tool's item stays", "a1", "a1 x9", "a2", "", "a2 x9"),
            ("a dropped item goes", "a1 b1", "a1 b9 x9", "a1", "", "a1 x9"),
            ("the program takes an item over", "a1", "a1 x9", "a1 x1", "", "a1 x1"),
            ("an ignored item keeps its value", "a1 f1", "a1 f9", "a2 f1", "f", "a2 f9"),
            ("an ignored item stays deleted", "a1 f1", "a1", "a2 f1", "f", "a2"),
        ] {
            let last = items(last);
            let digests = last.keys().map(|key| digest(key)).collect();
            for ownership in [Ownership::Keys(&last), Ownership::Digests(&digests)] {
                assert_eq!(ownership.merge(&items(live), &items(wanted), |key| key == ignored), items(want), "{case}");
            }
        }
    }
}
