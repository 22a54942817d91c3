//! A place in a job, and the patterns that match places.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::job::model::schema::{Kind, Match, camel_case, same_name};
use crate::job::model::tree::Tree;
use crate::property::{Path, Step};

/// The way from the root of a job to one of its values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place(pub Vec<Hop>);

#[derive(Clone, Debug, PartialEq)]
pub enum Hop {
    /// A block's field, as the API spells it.
    Field(String),
    /// A key that the user chose.
    Key(String),
    /// A group, task or identity, with its position in the program if the program has it.
    Named(String, Option<usize>),
    /// A position in the program's list, or in the other list for an element that the program lacks.
    Item(usize),
}

impl Hop {
    /// The hop to an element of one of the program's lists.
    pub fn to_element(list: Kind, element: &Value, position: usize) -> Self {
        match list {
            Kind::List(_, Match::Name) => Self::Named(element.text("Name").to_owned(), Some(position)),
            _ => Self::Item(position),
        }
    }

    pub fn is_field(&self, name: &str) -> bool {
        matches!(self, Self::Field(field) if field == name)
    }

    /// Where this hop leads from a value.
    pub fn follow<'a>(&self, from: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Field(name) | Self::Key(name) => from.get(name),
            Self::Named(..) | Self::Item(_) => from.get(self.position(from.as_array()?)?),
        }
    }

    /// The element of a list that this hop leads to.
    pub fn position(&self, items: &[Value]) -> Option<usize> {
        match self {
            Self::Named(name, _) => items.iter().position(|item| item.text("Name") == name),
            Self::Item(index) => (*index < items.len()).then_some(*index),
            Self::Field(_) | Self::Key(_) => None,
        }
    }

    pub(super) fn step(&self) -> Step {
        match self {
            Self::Field(name) => Step::Key(camel_case(name)),
            Self::Key(name) | Self::Named(name, _) => Step::Key(name.clone()),
            Self::Item(index) => Step::Index(*index),
        }
    }

    fn matches(&self, step: &Step) -> bool {
        match (self, step) {
            (_, Step::Any) => true,
            (Self::Field(field), Step::Key(name)) => same_name(field, name),
            (Self::Key(key) | Self::Named(key, _), Step::Key(name)) => key == name,
            (Self::Item(position) | Self::Named(_, Some(position)), Step::Index(index)) => position == index,
            _ => false,
        }
    }
}

impl Place {
    pub fn join(&self, hop: Hop) -> Self {
        Self(self.0.iter().cloned().chain([hop]).collect())
    }

    /// As previews print it and `ignoreChanges` takes it.
    pub fn path(&self) -> Path {
        Path(self.0.iter().map(Hop::step).collect())
    }

    pub fn is_field(&self, name: &str) -> bool {
        matches!(self.0.as_slice(), [only] if only.is_field(name))
    }

    /// The group that this place lies in, and the rest of the way from there.
    pub fn in_group(&self) -> Option<(&str, &[Hop])> {
        within("TaskGroups", &self.0)
    }

    /// The group and the task that this place lies in, and the rest of the way from there.
    pub fn in_task(&self) -> Option<(&str, &str, &[Hop])> {
        let (group, rest) = self.in_group()?;
        within("Tasks", rest).map(|(task, rest)| (group, task, rest))
    }

    /// The path of the meta key that this is, with `*` for positions, which may shift.
    pub fn meta_key(&self) -> Option<String> {
        let anywhere = |hop: &Hop| if let Hop::Item(_) = hop { Step::Any } else { hop.step() };
        matches!(self.0.as_slice(), [.., meta, Hop::Key(_)] if meta.is_field("Meta"))
            .then(|| Path(self.0.iter().map(anywhere).collect()).to_string())
    }

    /// The group whose count this is.
    pub fn count_of(&self) -> Option<&str> {
        self.in_group().filter(|(_, rest)| matches!(rest, [only] if only.is_field("Count"))).map(|(group, _)| group)
    }
}

fn within<'a>(list: &str, hops: &'a [Hop]) -> Option<(&'a str, &'a [Hop])> {
    match hops {
        [field, Hop::Named(name, _), rest @ ..] if field.is_field(list) => Some((name, rest)),
        _ => None,
    }
}

/// A list of places, sorted so that those around one place are found without a search through all.
#[derive(Default)]
pub struct Places(BTreeMap<Vec<Step>, Vec<usize>>);

impl Places {
    pub fn of<'a>(places: impl Iterator<Item = &'a Place>) -> Self {
        let mut index = Self::default();
        places.enumerate().for_each(|(position, place)| index.0.entry(place.path().0).or_default().push(position));
        index
    }

    /// The positions in the list of the places that hold `place`, or lie within it.
    pub fn overlapping(&self, place: &Place) -> impl Iterator<Item = usize> + use<'_> {
        let steps = place.path().0;
        let above: Vec<_> = (0..steps.len()).filter_map(|length| self.0.get(steps.get(..length)?)).collect();
        let within = self.0.range(steps.clone()..).take_while(move |(other, _)| other.starts_with(&steps));
        above.into_iter().chain(within.map(|(_, positions)| positions)).flatten().copied()
    }
}

/// Paths that may hold wildcards. Each covers all that lies below it.
#[derive(Clone, Debug, Default)]
pub struct Patterns(pub Vec<Path>);

impl Patterns {
    pub fn cover(&self, place: &Place) -> bool {
        self.along(place).any(|pattern| pattern.0.len() <= place.0.len())
    }

    /// Whether some pattern covers only a part of what lies at this place.
    pub fn reach_into(&self, place: &Place) -> bool {
        self.along(place).any(|pattern| pattern.0.len() > place.0.len())
    }

    fn along(&self, place: &Place) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|pattern| place.0.iter().zip(&pattern.0).all(|(hop, step)| hop.matches(step)))
    }
}
