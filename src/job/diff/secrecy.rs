//! Which values of a job a message may show.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::change::Change;
use crate::job::spec::job_paths;
use crate::property::{Path, Step};
use crate::units::GoDuration;

/// A shorter secret would turn up in other values by chance.
const SHORTEST_SOUGHT: usize = 4;

pub enum Secrecy {
    None,
    /// Some fields of a `spec` are secret, and hide only themselves.
    Fields(SecretFields),
    /// The job as a whole comes from a secret.
    All,
}

/// The secrets of a spec, by place and by value, since Nomad copies some values to other places. It has no `Debug`.
#[derive(Default)]
pub struct SecretFields {
    places: Vec<Path>,
    /// These count wherever they occur in a value.
    texts: Vec<String>,
    /// Numbers, flags and short texts. They count as the whole value of a field with the same name.
    scalars: Vec<(String, String)>,
}

impl Secrecy {
    /// Whether Nomad's warnings and task events, which may quote any value in any form, must be withheld.
    pub fn hides_nomads_words(&self) -> bool {
        !matches!(self, Self::None)
    }

    pub(super) fn hides(&self, change: &Change) -> bool {
        match self {
            Self::None => false,
            Self::Fields(fields) => fields.are_in(change),
            Self::All => true,
        }
    }
}

impl SecretFields {
    /// Adds the secret `value` that stands at this place in a spec.
    pub fn add(&mut self, place: &[Step], value: &Value) {
        let paths = job_paths(place);
        match value {
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, item)| self.add(&[place, &[index.into()]].concat(), item));
            }
            Value::Object(members) => {
                members.iter().for_each(|(key, member)| self.add(&[place, &[key.as_str().into()]].concat(), member));
            }
            Value::Null => {}
            scalar => {
                let text = scalar.as_str().filter(|text| text.len() >= SHORTEST_SOUGHT);
                self.texts.extend(text.map(folded));
                self.scalars.extend(paths.iter().map(|path| (field_name(path).to_owned(), spelled(scalar))));
            }
        }
        self.places.extend(paths);
    }

    fn are_in(&self, change: &Change) -> bool {
        self.places.iter().any(|place| place.overlaps(&change.path))
            || [&change.old, &change.new].into_iter().flatten().any(|it| self.occur_in(field_name(&change.path), it))
    }

    fn occur_in(&self, field: &str, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.occur_in(field, item)),
            Value::Object(members) => members.iter().any(|(key, member)| self.occur_in(key, member)),
            scalar => {
                let (text, spelled) = (scalar.as_str().map(folded).unwrap_or_default(), spelled(scalar));
                self.texts.iter().any(|secret| text.contains(secret))
                    || self.scalars.iter().any(|(name, secret)| name == field && *secret == spelled)
            }
        }
    }
}

fn field_name(path: &Path) -> &str {
    path.0.iter().rev().find_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None }).unwrap_or("")
}

/// Nomad composes every text, and puts signals into upper case.
fn folded(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase()
}

/// A duration comes back from Nomad in Go's spelling.
fn spelled(scalar: &Value) -> String {
    let text = scalar.as_str().map_or_else(|| scalar.to_string(), folded);
    text.parse::<GoDuration>().map_or(text, |duration| duration.to_string())
}
