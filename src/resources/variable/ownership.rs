//! Which items of a variable are the program's. Other tools may keep theirs in the same variable.

use std::collections::{BTreeMap, BTreeSet};

use super::{Items, Variable};
use crate::provider::{Stored, digest};

/// For the digest of each key that the program has removed, the last `ModifyIndex` at which the variable had it.
pub type Removed = BTreeMap<String, u64>;

/// How many removed keys the state remembers.
const MOST_REMOVED: usize = 64;

#[derive(Default)]
pub struct Ownership<'a> {
    declared: Declared<'a>,
    /// The digests of the removed keys that the variable has gone back to, as when Nomad is restored from a snapshot.
    restored: Vec<&'a str>,
}

/// The keys that the program declared in its last run.
#[derive(Default)]
enum Declared<'a> {
    /// It has had no run: the resource is new, or has only been imported.
    #[default]
    Nothing,
    Keys(&'a Items),
    /// The digests of the keys of `itemsWo`.
    Digests(&'a BTreeSet<String>),
    /// It had `itemsWo`, and the plugin that wrote the state kept no digests.
    Forgotten,
}

impl<'a> Ownership<'a> {
    /// For the variable as it is at `index`.
    pub fn of(stored: Option<&'a Stored<Variable>>, index: u64) -> Self {
        let Some(stored) = stored.filter(|stored| !is_imported(stored)) else { return Self::default() };
        let declared = match (&stored.declared.items, &stored.outputs.written_keys, stored.declared.items_wo_version) {
            (Some(items), ..) => Declared::Keys(items),
            (None, Some(digests), Some(_)) => Declared::Digests(digests),
            (None, None, Some(_)) => Declared::Forgotten,
            (None, _, None) => Declared::Nothing,
        };
        let restored = stored.outputs.removed_keys.iter().flatten().filter(|(_, had_it)| index <= **had_it);
        Self { declared, restored: restored.map(|(key, _)| key.as_str()).collect() }
    }

    pub fn is_forgotten(&self) -> bool {
        matches!(self.declared, Declared::Forgotten)
    }

    pub fn owns(&self, key: &str) -> bool {
        let is_declared = match self.declared {
            Declared::Keys(items) => items.contains_key(key),
            Declared::Digests(digests) => digests.contains(&digest(key)),
            Declared::Nothing | Declared::Forgotten => false,
        };
        is_declared || self.restored.contains(&digest(key).as_str())
    }

    /// The items to write: the program's, beside the live ones that it has never declared or that it ignores.
    pub fn merge(&self, live: &Items, wanted: &Items, is_ignored: impl Fn(&str) -> bool) -> Items {
        let kept = live.iter().filter(|(key, _)| is_ignored(key) || !self.owns(key));
        let ours = wanted.iter().filter(|(key, _)| !is_ignored(key));
        kept.chain(ours).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// What to remember once `written` has taken the place of `live`, which was at `index`.
pub fn removed(before: Option<&Removed>, live: &Items, index: u64, written: &Items) -> Option<Removed> {
    // After a restore, Nomad may give out the later indexes again.
    let earlier = before.into_iter().flatten().map(|(key, had_it)| (key.clone(), index.min(*had_it)));
    let now = live.keys().filter(|key| !written.contains_key(*key)).map(|key| (digest(key), index));
    let mut all = Vec::from_iter(earlier.chain(now).collect::<Removed>());
    all.sort_by_key(|(_, had_it)| std::cmp::Reverse(*had_it));
    (!all.is_empty()).then(|| all.into_iter().take(MOST_REMOVED).collect())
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
            for declared in [Declared::Keys(&last), Declared::Digests(&digests)] {
                let ownership = Ownership { declared, restored: Vec::new() };
                assert_eq!(ownership.merge(&items(live), &items(wanted), |key| key == ignored), items(want), "{case}");
            }
        }
    }
}
