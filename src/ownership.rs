//! Whose a live object is. The plan of a job and the plan of any other object go by the same rules and words.

/// What the marks on a live object, such as the time of its creation, say of it and the object in the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// They are one object, wherever it was found.
    Proves,
    /// Nothing tells them apart, but another cluster could show the same.
    Allows,
    Contradicts,
}

/// How a live object stands to the one of the same name that the state knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    Same,
    /// It was made anew at the same address. It counts as the resource's, but is deleted only if it equals the state.
    Remade,
    /// It is at another address, and counts as the resource's only if it equals the state.
    Unproven,
    /// Another object, at another address.
    Foreign,
}

impl Provenance {
    pub fn of(evidence: Evidence, has_new_address: bool) -> Self {
        match (evidence, has_new_address) {
            (Evidence::Proves, _) | (Evidence::Allows, false) => Self::Same,
            (Evidence::Contradicts, false) => Self::Remade,
            (Evidence::Allows, true) => Self::Unproven,
            (Evidence::Contradicts, true) => Self::Foreign,
        }
    }

    /// Whether an update must treat the object as a Create would. `None` if that depends on its equalling the state.
    pub fn is_foreign(self) -> Option<bool> {
        (self != Self::Unproven).then_some(self == Self::Foreign)
    }

    /// Whether a delete may remove the object. `None` if that depends on its equalling the state.
    pub fn may_delete(self) -> Option<bool> {
        matches!(self, Self::Same | Self::Foreign).then_some(self == Self::Same)
    }
}

/// Follows "it" or the object's name, when Create finds an equal object and no proof that it is the stack's.
pub const BORROWED: &str = "exists already and equals the program, so it is borrowed: this stack will neither change \
                            nor delete it";

/// Why a write to a borrowed object is refused.
pub const BORROWED_DIFFERS: &str = "it differs from the program, and this stack has only borrowed it";

/// Follows the object's name, when its resource is deleted.
pub const BORROWED_STAYS: &str = "stays in place, because this stack has only borrowed it";

/// The hint that goes with each of those.
pub const WAYS_TO_OWN: &str = "to make it this stack's own, import it (after `pulumi state delete`, if it is in the \
                               state) or run with `nomad:adoptExisting`; a resource that is renamed needs an alias";
