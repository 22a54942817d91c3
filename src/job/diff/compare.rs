//! The differences between two jobs in normal form.

use std::collections::BTreeSet;

use serde_json::{Number, Value};

use super::pairing::pair;
use super::place::{Hop, Patterns, Place};
use crate::job::model::schema::{JOB, Kind, Match};
use crate::job::model::tree::Tree;
use crate::units::is_zero;

#[derive(Clone, Debug)]
pub struct Difference {
    pub place: Place,
    pub kind: Kind,
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub nature: Nature,
    /// A pattern covers it. Then it stands for all the differences below its place.
    pub ignored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Value,
    /// A list gains an element.
    Added,
    /// A list loses the element at this position.
    Removed(usize),
    /// A list's elements change places. The values are their labels.
    Order,
}

pub fn diff(old: &Value, new: &Value, ignored: &Patterns) -> Vec<Difference> {
    diff_as(JOB, old, new, ignored)
}

/// Whether Nomad would take two values to mean the same.
pub fn alike(old: &Value, new: &Value, kind: Kind) -> bool {
    diff_as(kind, old, new, &Patterns::default()).is_empty()
}

fn diff_as(kind: Kind, old: &Value, new: &Value, ignored: &Patterns) -> Vec<Difference> {
    let mut walk = Walk { ignored, place: Place::default(), found: Vec::new() };
    walk.values(Some(old), Some(new), kind);
    walk.found
}

struct Walk<'a> {
    ignored: &'a Patterns,
    place: Place,
    found: Vec<Difference>,
}

impl Walk<'_> {
    /// Compares two values, either of which may be absent.
    fn values(&mut self, old: Option<&Value>, new: Option<&Value>, kind: Kind) {
        let (a, b) = (old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
        if a == b || matches!(kind, Kind::Address | Kind::Discarded) {
            return;
        }
        if self.ignored.cover(&self.place) {
            if !alike(a, b, kind) {
                self.report(old, new, kind, Nature::Value);
            }
            return;
        }
        let both = |is: fn(&Value) -> bool| [a, b].iter().all(|value| is(value) || value.is_null());
        match kind {
            Kind::Optional(block) if b.is_null() && self.ignores_all_of(a, *block) => self.values(old, new, *block),
            Kind::Optional(_) if a.is_null() || b.is_null() => self.report(old, new, kind, Nature::Value),
            Kind::Optional(kind) => self.values(old, new, *kind),
            Kind::Block(_) if both(Value::is_object) => self.fields(a, b, kind),
            Kind::Map(kind) if both(Value::is_object) => self.entries(a, b, *kind),
            Kind::List(_, by) if both(Value::is_array) => self.list(old, new, kind, by),
            Kind::Free | Kind::Unknown if a.is_array() && b.is_array() => self.list(old, new, kind, free_match(a)),
            Kind::Free if a.is_object() && b.is_object() => self.entries(a, b, kind),
            Kind::Unknown if a.is_object() && b.is_object() => self.fields(a, b, kind),
            _ if same_leaf(a, b, kind) => {}
            _ => self.report(old, new, kind, Nature::Value),
        }
    }

    /// Whether a block holds nothing but ignored values. Then it is there for their sake, and stays with them.
    fn ignores_all_of(&self, block: &Value, kind: Kind) -> bool {
        let mut walk = Walk { ignored: self.ignored, place: self.place.clone(), found: Vec::new() };
        if self.ignored.reach_into(&self.place) {
            walk.values(Some(block), None, kind);
        }
        !walk.found.is_empty() && walk.found.iter().all(|difference| difference.ignored)
    }

    fn fields(&mut self, old: &Value, new: &Value, kind: Kind) {
        for name in differing_keys(old, new) {
            self.step(Hop::Field(name.clone()), |walk| walk.values(old.get(name), new.get(name), kind.member(name)));
        }
    }

    fn entries(&mut self, old: &Value, new: &Value, kind: Kind) {
        for key in differing_keys(old, new) {
            self.step(Hop::Key(key.clone()), |walk| match (old.get(key), new.get(key)) {
                (Some(old), None) => walk.removal(old, kind, Nature::Value),
                (None, new) => walk.report(None, new, kind, Nature::Value),
                (old, new) => walk.values(old, new, kind),
            });
        }
    }

    fn list(&mut self, old: Option<&Value>, new: Option<&Value>, kind: Kind, by: Match) {
        let [before, after] = [old, new].map(|list| list.and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
        // One argument more shifts all the others, so such a list reads best as a whole.
        if by == Match::Position && before.len() != after.len() && !self.ignored.reach_into(&self.place) {
            return self.report(old, new, kind, Nature::Value);
        }
        let element = kind.element();
        let partners = pair(before, after, element, by, alike);
        let hop = |item: &Value, position, in_new: bool| match by {
            Match::Name => Hop::Named(item.text("Name").to_owned(), in_new.then_some(position)),
            _ => Hop::Item(position),
        };
        for (position, (item, partner)) in after.iter().zip(&partners).enumerate() {
            self.step(hop(item, position, true), |walk| match partner.and_then(|partner| before.get(partner)) {
                Some(old) => walk.values(Some(old), Some(item), element),
                None => walk.report(None, Some(item), element, Nature::Added),
            });
        }
        let paired: BTreeSet<usize> = partners.iter().flatten().copied().collect();
        for (position, item) in before.iter().enumerate().filter(|(position, _)| !paired.contains(position)) {
            self.step(hop(item, position, false), |walk| {
                walk.report(Some(item), None, element, Nature::Removed(position))
            });
        }
        if !partners.iter().flatten().is_sorted() {
            let was = labels(before, paired.iter(), by);
            self.report(Some(&was), Some(&labels(before, partners.iter().flatten(), by)), Kind::Free, Nature::Order);
        }
    }

    /// A config block that only the old side has is taken apart where a pattern covers some of it.
    fn removal(&mut self, old: &Value, kind: Kind, nature: Nature) {
        let partly_ignored =
            kind == Kind::Free && !self.ignored.cover(&self.place) && self.ignored.reach_into(&self.place);
        match old {
            Value::Object(members) if partly_ignored && !members.is_empty() => self.entries(old, &Value::Null, kind),
            Value::Array(items) if partly_ignored && items.len() == 1 => {
                self.step(Hop::Item(0), |walk| {
                    items.iter().for_each(|only| walk.removal(only, kind, Nature::Removed(0)))
                });
            }
            _ => self.report(Some(old), None, kind, nature),
        }
    }

    fn step(&mut self, hop: Hop, visit: impl FnOnce(&mut Self)) {
        self.place.0.push(hop);
        visit(self);
        self.place.0.pop();
    }

    fn report(&mut self, old: Option<&Value>, new: Option<&Value>, kind: Kind, nature: Nature) {
        let (place, ignored) = (self.place.clone(), self.ignored.cover(&self.place));
        self.found.push(Difference { place, kind, old: old.cloned(), new: new.cloned(), nature, ignored });
    }
}

/// The keys whose values are not the very same in two objects.
pub fn differing_keys<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a String> {
    let members = |value: &'a Value| value.as_object().into_iter().flatten();
    let changed = members(old).filter(|(key, value)| new.get(key) != Some(value));
    changed.chain(members(new).filter(|(key, _)| old.get(key).is_none())).map(|(key, _)| key).collect()
}

/// HCL turns the repeated blocks of a config into a list of objects.
fn free_match(list: &Value) -> Match {
    if list.get(0).is_some_and(Value::is_object) { Match::Likeness("") } else { Match::Position }
}

fn labels<'a>(items: &[Value], positions: impl Iterator<Item = &'a usize>, by: Match) -> Value {
    let key = match by {
        Match::Likeness(key) => key,
        _ => "Name",
    };
    let label = |position: &usize| items.get(*position).map(|item| item.at(key)).filter(|label| !is_zero(label));
    positions.map(|position| label(position).cloned().unwrap_or_else(|| (*position).into())).collect()
}

fn same_leaf(a: &Value, b: &Value, kind: Kind) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if kind == Kind::Free => same_float(a, b),
        // An empty list or map may come back as null. In a config, `0`, `""` and `false` are values like any other.
        _ if kind == Kind::Free => {
            [a, b].iter().all(|v| v.is_null() || ((v.is_array() || v.is_object()) && is_zero(v)))
        }
        _ => is_zero(a) && is_zero(b),
    }
}

/// Nomad stores a config's numbers as floats, and reading a long fraction from JSON may miss its last bit.
fn same_float(a: &Number, b: &Number) -> bool {
    let (Some(a), Some(b)) = (a.as_f64(), b.as_f64()) else { return false };
    a == b || (a.fract() != 0.0 && a.to_bits().abs_diff(b.to_bits()) <= 2)
}
