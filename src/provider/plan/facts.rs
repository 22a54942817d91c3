//! What a plan is made from, and what it can ask for.

use serde_json::Value;

use crate::{
    error::Error,
    outside::MayUndo,
    ownership::{Evidence, Provenance},
    property::Path,
    provider::{Drift, Identity, Stamp},
};

/// What the program says of the object.
#[derive(Default)]
pub struct Desired {
    /// How it differs from the state. A difference is from outside if a refresh has put it there.
    pub edits: Vec<Difference>,
    /// In a preview: an input is unknown, and with `is_nameless` one that says which object is meant.
    pub has_unknowns: bool,
    pub is_nameless: bool,
    /// Nomad may withhold a secret, so that an object which seems equal needs a write all the same.
    pub has_secrets: bool,
}

/// What the state says of the object. In a Create, that is the state of the resource which it replaces.
pub struct Stored {
    pub object: Identity,
    /// `None` in state that the official plugin or an early release wrote.
    pub stamp: Option<Stamp>,
    /// The provider has another address than at the last write or refresh, which may lead to another cluster.
    pub has_new_address: bool,
    /// A run with no change has accepted the object at this address, and could not say so in the outputs.
    pub has_run_here: bool,
    pub is_borrowed: bool,
}

pub struct Rules<'a> {
    pub step: Step,
    /// Whether this is a Diff or a preview, whose plan is printed and not carried out.
    pub is_preview: bool,
    pub drift: &'a Drift,
    pub adopt_existing: bool,
    /// `ignoreChanges` has `modifyIndex`.
    pub ignores_drift: bool,
    pub may_undo: &'a MayUndo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Diff,
    Create,
    Update,
    Refresh,
    Delete,
}

/// A fact that the plan lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The object's revision, from a list if there is one.
    Revision,
    /// The object that the state names.
    Live,
    /// The object that has the program's name for it, compared as if there were no state.
    Namesake,
    /// The resource type's objection to a write over what was read last.
    Preflight { is_own: bool },
}

/// The answers so far.
#[derive(Default)]
pub struct Observed {
    /// In these two, `Some(None)` means that there is nothing to tell.
    pub revision: Option<Option<String>>,
    pub preflight: Option<Option<Objection>>,
    pub live: Option<Live>,
    pub namesake: Option<Live>,
    /// An earlier attempt of this step found the name free and wrote, so the object may be the result of that.
    pub was_free: bool,
}

pub enum Live {
    Found(Found),
    Gone,
    /// The cluster can't be read, which only a Diff and a preview put up with.
    Unreadable,
}

pub struct Found {
    pub object: Identity,
    pub stamp: Option<Stamp>,
    /// How it differs from the program.
    pub changes: Vec<Difference>,
    /// Whether it is what the last run declared.
    pub equals_state: bool,
    /// Every cluster is born with it, or it holds nothing, so it is nobody's.
    pub is_vacant: bool,
}

/// One value that a write would change.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    pub path: Path,
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub is_secret: bool,
    /// Whether someone has changed it outside Pulumi.
    pub is_outside: bool,
    /// Whether Nomad can change it only in a new object.
    pub replaces: bool,
}

/// What a resource type has against a write. Drift that meets either is left as it is.
#[derive(Clone)]
pub enum Objection {
    /// Nomad may refuse the write, which is harmless.
    MayFail(Error),
    /// It is sure to fail, or would lose something, so it is not tried.
    Forbids(Error),
}

impl Stored {
    pub(super) fn provenance(&self, live: &Found, drift: &Drift) -> Provenance {
        let evidence = match self.stamp.as_ref().zip(live.stamp.as_ref()) {
            _ if live.object != self.object => return Provenance::Foreign,
            _ if drift.has_random_id => Evidence::Proves,
            Some((known, live)) => known.evidence(live),
            None => Evidence::Allows,
        };
        match Provenance::of(evidence, self.has_new_address) {
            Provenance::Unproven if self.has_run_here => Provenance::Remade,
            provenance => provenance,
        }
    }
}

impl Objection {
    pub fn map(self, rewrite: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::MayFail(error) => Self::MayFail(rewrite(error)),
            Self::Forbids(error) => Self::Forbids(rewrite(error)),
        }
    }
}
