//! Which element of one list is which of another.
//!
//! Positions won't do. When a program puts a new service first, the ignored tags of the second must stay with it.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::job::model::schema::{Kind, Match};
use crate::job::model::tree::Tree;
use crate::units::is_zero;

/// Past this many pairs of elements, weighing each against each costs more than it is worth.
const MOST_PAIRS: usize = 40_000;

/// For each element of `new`, the position of its counterpart in `old`.
pub fn pair(
    old: &[Value],
    new: &[Value],
    kind: Kind,
    by: Match,
    alike: fn(&Value, &Value, Kind) -> bool,
) -> Vec<Option<usize>> {
    let key = match by {
        Match::Name => return by_name(old, new),
        Match::Likeness(key) if (2..=MOST_PAIRS).contains(&old.len().saturating_mul(new.len())) => key,
        _ => return (0..new.len()).map(|position| (position < old.len()).then_some(position)).collect(),
    };
    let mut candidates = Vec::new();
    for (n, new) in new.iter().enumerate() {
        for (o, old) in old.iter().enumerate() {
            let same_key = alike(old.at(key), new.at(key), Kind::Plain);
            if same_key || o == n {
                candidates.push((Reverse((same_key, alike(old, new, kind), likeness(old, new), o == n)), n, o));
            }
        }
    }
    candidates.sort_unstable();
    let mut partners = vec![None; new.len()];
    for (_, n, o) in candidates {
        if !partners.contains(&Some(o))
            && let Some(partner @ None) = partners.get_mut(n)
        {
            *partner = Some(o);
        }
    }
    partners
}

fn by_name(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut positions: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (position, item) in old.iter().enumerate() {
        positions.entry(item.text("Name")).or_default().push_back(position);
    }
    new.iter().map(|item| positions.get_mut(item.text("Name"))?.pop_front()).collect()
}

/// How many fields two blocks both set to the same value.
fn likeness(old: &Value, new: &Value) -> usize {
    let fields = new.as_object().into_iter().flatten();
    fields.filter(|(field, value)| !is_zero(value) && old.at(field) == *value).count()
}
