//! Tells which fields of a live job have changed since a version that matched the program, with no parse.
//!
//! Nomad keeps six versions, and the state has no room for a job. So it has ten bytes for each value: its depth, and
//! digests of its path and of itself, in the order of a walk through the job.

use std::collections::{HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::desired::{DesiredJob, compact_form};
use super::ignore::IgnoreRules;
use super::place::{Hop, Patterns, Place};
use crate::job::model::schema::{JOB, Kind, Match};
use crate::job::model::tree::Tree;
use crate::nomad::Job;
use crate::property::Path;
use crate::units::is_zero;

/// What lies deeper counts as one value. The depth has four bits.
const DEEPEST: usize = 15;

/// The depth and the digest of a path, and the digest of the value there.
type Entry = ([u8; 4], [u8; 6]);

/// Stands for the value of a block, map or list that says nothing but what its members say.
const HOLDER: [u8; 6] = [0; 6];

#[derive(Clone, Debug)]
pub struct Fingerprint(Vec<Entry>);

/// How a live job differs from the version that was fingerprinted.
#[derive(Default)]
pub struct Movement {
    /// Each place that the program may own, with a digest of what has become of it. For something that has gone, it is
    /// the place that held it.
    pub changed: Vec<(Path, String)>,
    /// Whether an ignore path covers a difference.
    pub keeps_ignored: bool,
    /// Whether others have changed anything that they may change, other than a count.
    pub keeps_values: bool,
}

impl Fingerprint {
    /// Other tools' meta keys are left out, so that they may change or go. An import has no program to tell them by.
    pub fn print(version: &Job, program: Option<&DesiredJob>) -> String {
        let (declared, mut bytes) = (program.map(DesiredJob::declared), Vec::new());
        walk(&compact_form(version), JOB, &mut Default::default(), &mut |(place, _), (path, value), is_set| {
            if is_set
                && place.meta_key().zip(declared.as_ref()).is_none_or(|(key, declared)| declared.meta.contains(&key))
            {
                bytes.extend(path.into_iter().chain(value));
            }
        });
        BASE64_STANDARD_NO_PAD.encode(bytes)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let bytes = BASE64_STANDARD_NO_PAD.decode(text).ok()?;
        let entry = |bytes: &[u8]| Some((*bytes.first_chunk()?, *bytes.last_chunk()?));
        bytes.chunks_exact(10).map(entry).collect::<Option<_>>().map(Self)
    }

    /// A meta key that `is_stamp` accepts is another tool's, unless the fingerprint has it.
    pub fn compare(&self, live: &Job, rules: &IgnoreRules, is_stamp: impl Fn(&str) -> bool) -> Movement {
        let (form, ignored) = (compact_form(live), Patterns(rules.entries()));
        let mut unmet: HashSet<&Entry> = self.0.iter().collect();
        let values: HashMap<_, _> = self.0.iter().copied().collect();
        // A `scaling` block that someone else has added or enabled is drift, and takes no count from the program.
        let was_autoscaled = |count: &Place| {
            let mut path = count.path();
            path.0.pop();
            path.0.extend(["scaling".into(), "enabled".into()]);
            values.get(&path_digest(&path)) == Some(&first_bytes("true"))
        };
        let (mut movement, mut holders, mut judged) = (Movement::default(), HashMap::new(), HashSet::new());
        let mut judge = |place: &Place, what: &[u8], is_new: bool| {
            let group = place.count_of().and_then(|name| form.named("TaskGroups", name));
            if ignored.cover(place) {
                (movement.keeps_ignored, movement.keeps_values) = (true, movement.keeps_values || group.is_none());
            } else if is_new && place.meta_key().is_some_and(|key| is_stamp(&key)) {
                movement.keeps_values = true;
            } else if !(group.is_some_and(is_autoscaled) && was_autoscaled(place) && rules.spares_scaling()) {
                movement.changed.push((place.path(), BASE64_STANDARD_NO_PAD.encode(what)));
            }
        };
        walk(&form, JOB, &mut Default::default(), &mut |(place, spelled), entry @ (path, value), is_set| {
            let is_known = values.contains_key(&path);
            if !unmet.remove(&entry) && value != HOLDER && (is_set || is_known) {
                judged.insert(path);
                judge(place, &value, !is_known);
            }
            if is_known {
                holders.insert(path, (!ignored.cover(place)).then(|| spelled.clone()));
            }
        });

        // Of a value that has gone, only the digest of its path is left. The entries before it lead to what held it.
        let named: HashSet<[u8; 4]> = ignored.0.iter().map(path_digest).collect();
        let mut way: Vec<[u8; 4]> = Vec::new();
        for entry @ (path @ [first, ..], value) in &self.0 {
            way.truncate(usize::from(first >> 4).saturating_sub(1));
            way.push(*path);
            if *value == HOLDER || !unmet.contains(entry) || judged.contains(path) {
                continue;
            }
            let holder = way.iter().rev().find_map(|path| holders.get(path).cloned()).unwrap_or(Some(Path::default()));
            match holder.filter(|_| !way.iter().any(|path| named.contains(path))) {
                Some(holder) => movement.changed.push((holder, BASE64_STANDARD_NO_PAD.encode(path))),
                None => (movement.keeps_ignored, movement.keeps_values) = (true, true),
            }
        }
        movement
    }
}

fn is_autoscaled(group: &Value) -> bool {
    let (scaling, count) = (group.at("Scaling"), group.int("Count").unwrap_or(0));
    scaling.flag("Enabled") && (scaling.int("Min").unwrap_or(0)..=scaling.int("Max").unwrap_or(0)).contains(&count)
}

/// A place with its path, which would be costly to spell anew for each value.
type Position = (Place, Path);

/// Visits all that lies below `at`, parents first. A field that holds what it would hold if unset is not set.
fn walk(value: &Value, kind: Kind, at: &mut Position, visit: &mut impl FnMut(&Position, Entry, bool)) {
    let members: Vec<(Hop, &Value, Kind)> = match (value, kind.required()) {
        (Value::Object(all), Kind::Block(_)) => {
            all.iter().map(|(name, it)| (Hop::Field(name.clone()), it, kind.member(name))).collect()
        }
        (Value::Object(all), Kind::Map(kind)) => {
            all.iter().map(|(key, it)| (Hop::Key(key.clone()), it, *kind)).collect()
        }
        (Value::Object(all), Kind::Free) => {
            all.iter().map(|(key, it)| (Hop::Key(key.clone()), it, Kind::Free)).collect()
        }
        (Value::Array(all), list @ (Kind::List(..) | Kind::Free)) => {
            all.iter().enumerate().map(|(index, it)| (Hop::to_element(list, it, index), it, list.element())).collect()
        }
        _ => Vec::new(),
    };
    for (hop, member, kind) in members.into_iter().filter(|it| !matches!(it.2, Kind::Address | Kind::Discarded)) {
        let is_plain_field = matches!(hop, Hop::Field(_)) && !matches!(kind, Kind::Optional(_));
        let is_set = !(matches!(hop, Hop::Field(_)) && member.is_null() || is_plain_field && is_zero(member));
        let (place, path) = at;
        path.0.push(hop.step());
        place.0.push(hop);
        let has_members = place.0.len() < DEEPEST
            && matches!(
                (member, kind.required()),
                (Value::Object(_), Kind::Block(_) | Kind::Map(_) | Kind::Free)
                    | (Value::Array(_), Kind::List(..) | Kind::Free)
            );
        let digest = match (member, kind) {
            // A map that has lost its last key. The keys' own entries say whether that is a change.
            (Value::Null, Kind::Map(_)) if is_plain_field => HOLDER,
            _ if !has_members => first_bytes(&member.to_string()),
            (Value::Array(items), Kind::List(_, Match::Name)) => {
                first_bytes(&Value::from_iter(items.iter().map(|item| item.text("Name"))).to_string())
            }
            _ if is_plain_field => HOLDER,
            _ => first_bytes(if member.is_array() { "[" } else { "{" }),
        };
        let entry = (path_digest(path), digest);
        visit(at, entry, is_set);
        if has_members {
            walk(member, kind, at, visit);
        }
        let (place, path) = at;
        place.0.pop();
        path.0.pop();
    }
}

fn path_digest(path: &Path) -> [u8; 4] {
    let [first, b, c, d, ..] = first_bytes(&path.to_string());
    [(path.0.len().min(DEEPEST) as u8) << 4 | first >> 4, b, c, d]
}

fn first_bytes(text: &str) -> [u8; 6] {
    Sha256::digest(text).first_chunk().copied().unwrap_or_default()
}
