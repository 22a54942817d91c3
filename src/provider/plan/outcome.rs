//! What a plan says to do, and its words for the user.

use super::facts::Difference;
use crate::{
    error::Error,
    outside::Forbidden,
    ownership::{BORROWED, BORROWED_DIFFERS, BORROWED_STAYS, WAYS_TO_OWN},
    property::show::{self, ChangedValue, Detail},
};

pub struct Plan {
    pub action: Action,
    pub changes: Vec<Difference>,
    pub note: Option<Note>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Keep,
    /// Makes the object, for the first time or again.
    Create,
    /// Writes the program over the stack's own object.
    Update,
    /// Takes over an object that was not the stack's.
    Adopt {
        writes: bool,
    },
    /// Puts an object into the state that the stack may neither write nor delete.
    Borrow,
    Replace,
    Delete,
    /// The object is someone else's. A delete leaves it in Nomad, and a refresh leaves the state as it is.
    Leave,
    Refuse(Refusal),
}

#[derive(Clone, Debug)]
pub enum Refusal {
    /// The name is taken by an object that differs. It comes with its ID, if that is not its name.
    Taken(Option<String>),
    /// The same, at the provider's new address.
    NotTheStoredObject,
    Borrowed,
    /// An update can't give a resource another ID, a token its secret or a volume its data.
    Gone,
    Objection(Error),
    /// The step would undo the changes that `undone` names.
    Undoes {
        why: Forbidden,
        undone: String,
        replaces: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Note {
    MadeAgain {
        has_new_id: bool,
    },
    /// With what `pulumi up --refresh` would make in its place.
    StaysGone(&'static str),
    CannotBeMadeAgain(Error),
    DriftStays(Error),
    UpdateMayFail(Error),
    Overwrites,
    Adopted,
    Borrowed,
    MayBeRefused,
    NotRefreshed,
    BorrowedStays,
    ForeignStays,
}

impl Plan {
    pub(super) fn new(action: Action) -> Self {
        Self { action, changes: Vec::new(), note: None }
    }

    pub(super) fn changing(self, changes: &[Difference]) -> Self {
        Self { changes: changes.to_vec(), ..self }
    }

    pub(super) fn noting(self, note: Note) -> Self {
        Self { note: Some(note), ..self }
    }

    /// Whether the plan is a refusal whose error lists the changes.
    pub(super) fn is_told_by_error(&self) -> bool {
        matches!(&self.action, Action::Refuse(refusal) if !matches!(refusal, Refusal::Undoes { .. }))
    }

    /// What to tell the user about `subject`, and whether as a warning. `age` says when it was last written.
    pub fn message(&self, subject: &str, age: Option<&str>) -> Option<(String, bool)> {
        let list = |head: &str, last: Option<String>| show::message(head, lines(&self.changes, age).chain(last));
        let warning = match &self.note {
            _ if self.is_told_by_error() => return None,
            None => return Some((list(subject, None), false)).filter(|(text, _)| text.contains('\n')),
            Some(Note::MadeAgain { has_new_id }) => {
                let how = if *has_new_id { ", with a new ID" } else { "" };
                let line = format!("it is gone from Nomad, and will be made again{how}   (changed outside Pulumi)");
                return Some((list(subject, Some(line)), false));
            }
            Some(Note::Adopted) => {
                let line = "it exists already, equals the program, and becomes this stack's own";
                return Some((list(subject, Some(line.into())), false));
            }
            Some(Note::StaysGone(successor)) => format!(
                "{subject} is gone from Nomad, and stays gone\n\nhint: `pulumi up --refresh` makes {successor} in its \
                 place; if it is no longer needed, remove it from the program"
            ),
            Some(Note::CannotBeMadeAgain(why)) => {
                format!("{subject} is gone from Nomad, and can't be made again: {why}")
            }
            Some(Note::DriftStays(why)) => format!("{}\n  this is left as it is: {why}", list(subject, None)),
            Some(Note::UpdateMayFail(why)) => format!("{}\n  the update may fail: {why}", list(subject, None)),
            Some(Note::Overwrites) => list(&format!("{subject} exists already, and will be overwritten"), None),
            Some(Note::Borrowed) => format!("{subject} {BORROWED}\n\nhint: {WAYS_TO_OWN}"),
            Some(Note::MayBeRefused) => format!(
                "{subject} exists already, so `pulumi up` will borrow it if it equals the program, and fail if not\n\n\
                 hint: {WAYS_TO_OWN}"
            ),
            Some(Note::NotRefreshed) => format!(
                "{subject} was not refreshed: {NOT_STORED}\n\nhint: check `nomad:address`; `pulumi preview` says what \
                 `pulumi up` would do there"
            ),
            Some(Note::BorrowedStays) => format!("{subject} {BORROWED_STAYS}\n\nhint: {WAYS_TO_OWN}"),
            Some(Note::ForeignStays) => {
                format!("{subject} stays in place, because it is not the one that this stack made")
            }
        };
        Some((warning, true))
    }
}

const NOT_STORED: &str = "the provider has a new address, and what has this name there is not what the state knows";

impl Refusal {
    pub fn to_error(&self, changes: &[Difference]) -> Error {
        let listing = |cause| Error::new(show::message(cause, lines(changes, None)));
        match self {
            Self::Taken(id) => listing("it exists already, and differs from the program").hint(format_args!(
                "import it{}, or set `nomad:adoptExisting` to write the program over it; if the resource was renamed, \
                 give it an alias; if it is being replaced, set `deleteBeforeReplace`",
                id.as_ref().map(|id| format!(" by its ID, `{id}`")).unwrap_or_default()
            )),
            Self::NotTheStoredObject => listing(NOT_STORED).hint(format_args!("check `nomad:address`; {WAYS_TO_OWN}")),
            Self::Borrowed => {
                listing(BORROWED_DIFFERS).hint(format_args!("change the program to match; {WAYS_TO_OWN}"))
            }
            Self::Gone => Error::new("it no longer exists in Nomad").hint("run `pulumi up --refresh` to make it anew"),
            Self::Objection(error) => error.clone(),
            Self::Undoes { why, undone, .. } => why.to_error(undone),
        }
    }
}

/// A value may count as changed and read the same, as a size does that differs by less than its rounding.
fn lines(changes: &[Difference], age: Option<&str>) -> impl Iterator<Item = String> {
    let outside =
        format!("changed outside Pulumi{}", age.map(|age| format!(", last written {age}")).unwrap_or_default());
    changes.iter().filter(|change| change.old != change.new).flat_map(move |change| {
        let Difference { path, old, new, is_outside, .. } = change;
        let origin = is_outside.then_some(outside.as_str());
        let value = ChangedValue { path, old: old.as_ref(), new: new.as_ref(), origin };
        value.lines(if change.is_secret { Detail::PathAlone } else { Detail::Values })
    })
}
