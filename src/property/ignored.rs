//! A resource's `ignoreChanges`, which the engine passes on as the program spelled it.

use super::{Path, PathError, Step, root_key};

#[derive(Clone, Debug, Default)]
pub struct Ignored {
    pub paths: Vec<Path>,
    /// The entries that are no paths.
    pub malformed: Vec<(String, PathError)>,
}

impl Ignored {
    pub fn new(list: &[impl AsRef<str>]) -> Self {
        let mut ignored = Self::default();
        for text in list.iter().map(AsRef::as_ref) {
            match text.parse() {
                Ok(path) => ignored.paths.push(path),
                Err(error) => ignored.malformed.push((text.to_owned(), error)),
            }
        }
        ignored
    }

    /// Whether a path names this place, or one that holds it.
    pub fn covers(&self, place: &Path) -> bool {
        self.paths.iter().any(|path| path.covers(place))
    }

    /// Whether a path names the property, or something in it.
    pub fn touches(&self, key: &str) -> bool {
        self.paths.iter().any(|path| path.0.first() == Some(&Step::Any) || root_key(path) == Some(key))
    }

    /// Whether changes made outside Pulumi are no drift.
    pub fn covers_drift(&self) -> bool {
        self.paths.iter().any(Self::means_drift)
    }

    /// True for `modifyIndex` in any SDK's spelling, and for `*`, which covers it as it covers every property.
    pub fn means_drift(path: &Path) -> bool {
        let is_index = |name: &str| name.replace('_', "").eq_ignore_ascii_case("modifyIndex");
        path.0.iter().skip(1).all(|step| *step == Step::Any)
            && (path.0.first() == Some(&Step::Any) || root_key(path).is_some_and(is_index))
    }
}
