//! Changes made outside Pulumi, and which of them a step may undo. Jobs and all other objects go by the same rule.

use std::collections::BTreeSet;

use crate::error::Error;

/// What a write would undo.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outside {
    /// Each field that someone has changed, with a digest of what it holds now.
    pub fields: BTreeSet<(String, String)>,
    /// Whether those digests would let a reader test guesses at a secret.
    pub is_secret: bool,
}

impl Outside {
    pub fn gone() -> Self {
        Self { fields: [("it was deleted".to_owned(), String::new())].into(), is_secret: false }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        BTreeSet::from_iter(self.fields.iter().map(|(name, _)| name.as_str())).into_iter()
    }
}

#[derive(Clone, Debug, Default)]
pub enum MayUndo {
    #[default]
    All,
    /// The option `onDrift` is `fail`.
    Nothing,
    /// A saved plan may be in use, and the engine has held it against these changes alone.
    Checked(Outside),
}

/// Why a step may not undo a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forbidden {
    ByOption,
    Unchecked,
}

impl MayUndo {
    /// For a step that would undo something. `outside` is asked only if the answer depends on what that is.
    pub fn judge<E>(&self, outside: impl FnOnce() -> Result<Outside, E>) -> Result<Option<Forbidden>, E> {
        Ok(match self {
            Self::All => None,
            Self::Nothing => Some(Forbidden::ByOption),
            Self::Checked(checked) => (!outside()?.fields.is_subset(&checked.fields)).then_some(Forbidden::Unchecked),
        })
    }
}

impl Forbidden {
    /// `undone` names the changes.
    pub fn to_error(self, undone: &str) -> Error {
        match self {
            Self::ByOption => Error::new(format_args!(
                "`onDrift` is `fail`, and this would undo a change made outside Pulumi: {undone}"
            ))
            .hint(
                "to keep the change, put it into the program or list it in `ignoreChanges`. To undo it, run \
                         once with `onDrift` (PULUMI_NOMAD_ON_DRIFT) set to `repair`",
            ),
            Self::Unchecked => Error::new(format_args!(
                "this would undo a change made outside Pulumi that no saved plan could be held against: {undone}"
            ))
            .hint(
                "nothing was written; make a new plan. This happens if the change has only just come, or its path was \
                 taken out of `ignoreChanges`. If it happens again, upgrade Pulumi, or run without a plan and without \
                 PULUMI_EXPERIMENTAL",
            ),
        }
    }
}
