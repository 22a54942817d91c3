//! The one decision about an object other than a job.
//!
//! [`plan`] says whether to create, adopt, borrow, repair, leave, make again, delete or refuse. Diff and the previews
//! print its answer, and Create, Update and Delete carry it out. Where it lacks a fact it returns a [`Need`], and the
//! driver fetches that fact and calls it again.
//!
//! Drift is repaired by an update. It never replaces an object that exists: where Nomad can't change one back, or a new
//! one would lack the old one's secret or data, the user is warned and nothing is done.

mod facts;
mod outcome;
#[cfg(test)]
mod tests;

pub use facts::{Desired, Difference, Found, Live, Need, Objection, Observed, Rules, Step, Stored};
pub use outcome::{Action, Note, Plan, Refusal};

use serde_json::json;

use super::{WhenGone, digest};
use crate::{
    error::Error,
    outside::{MayUndo, Outside},
    property::{root_key, show::some_of},
};

pub fn plan(desired: &Desired, stored: Option<&Stored>, observed: &Observed, rules: &Rules) -> Result<Plan, Need> {
    let planner = Planner { desired, observed, rules };
    let mut plan = match (rules.step, stored) {
        (Step::Create, _) | (_, None) => planner.create(stored)?,
        (Step::Diff, Some(stored)) => planner.unless_undoing(planner.diff(stored)?, stored)?,
        (Step::Update, Some(stored)) => planner.unless_undoing(planner.update(stored)?, stored)?,
        (Step::Refresh, Some(stored)) => planner.refresh(stored)?,
        (Step::Delete, Some(stored)) => planner.delete(stored)?,
    };
    // Diff has told of an update, and the preview of an overwrite.
    let is_told = rules.step == Step::Update || (rules.step == Step::Create && !rules.is_preview);
    let is_news = rules.step == Step::Create && matches!(plan.action, Action::Borrow);
    if is_told && !is_news && !plan.is_told_by_error() {
        plan = Plan::new(plan.action);
    }
    Ok(plan)
}

/// What an update would undo. It asks for no more than the plan of a Diff does.
pub fn changed_outside(
    desired: &Desired,
    stored: Option<&Stored>,
    observed: &Observed,
    rules: &Rules,
) -> Result<Outside, Need> {
    stored.map_or(Ok(Outside::default()), |stored| Planner { desired, observed, rules }.outside(stored))
}

struct Planner<'a> {
    desired: &'a Desired,
    observed: &'a Observed,
    rules: &'a Rules<'a>,
}

impl<'a> Planner<'a> {
    fn create(&self, replaced: Option<&Stored>) -> Result<Plan, Need> {
        if self.desired.is_nameless {
            return Ok(Plan::new(Action::Create));
        }
        let found = match self.namesake()? {
            Live::Found(found) => found,
            Live::Gone if !self.desired.has_unknowns => return self.unless_forbidden(Plan::new(Action::Create), false),
            Live::Gone | Live::Unreadable => return Ok(Plan::new(Action::Create)),
        };
        match replaced.filter(|replaced| !replaced.is_borrowed && self.may_delete(replaced, found)) {
            // The replacement may begin with its delete, and a preview has not made that.
            Some(_) if self.rules.is_preview => Ok(Plan::new(Action::Create)),
            Some(_) => self.unless_forbidden(Plan::new(Action::Update), true),
            None => {
                let id = self.rules.drift.has_random_id.then(|| found.object.name.clone());
                self.claim(found, Refusal::Taken(id))
            }
        }
    }

    /// The name is taken by an object that is not known to be the stack's.
    fn claim(&self, found: &Found, refusal: Refusal) -> Result<Plan, Need> {
        let (is_equal, has_unknowns) = (found.changes.is_empty(), self.desired.has_unknowns);
        if !(self.rules.adopt_existing || found.is_vacant || (self.observed.was_free && is_equal)) {
            return Ok(match is_equal {
                true if has_unknowns => Plan::new(Action::Borrow).noting(Note::MayBeRefused),
                true => Plan::new(Action::Borrow).noting(Note::Borrowed),
                false => Plan::new(Action::Refuse(refusal)).changing(&found.changes),
            });
        }
        let plan = Plan::new(Action::Adopt { writes: !is_equal || found.is_vacant || self.desired.has_secrets });
        let plan = match is_equal && !has_unknowns {
            true if found.is_vacant => plan,
            true => plan.noting(Note::Adopted),
            false => plan.changing(&found.changes).noting(Note::Overwrites),
        };
        if has_unknowns { Ok(plan) } else { self.unless_forbidden(plan, false) }
    }

    /// Looks at the live object only if something may have happened to it.
    fn diff(&self, stored: &Stored) -> Result<Plan, Need> {
        let edits = &self.desired.edits;
        if edits.iter().any(|edit| edit.replaces) {
            return Ok(Plan::new(Action::Replace));
        }
        let is_due = stored.is_borrowed && (self.rules.adopt_existing || !edits.is_empty());
        if !is_due && (self.tolerates_drift() || self.is_unwritten(stored)?) {
            return Ok(self.by_inputs().changing(edits));
        }
        self.update(stored)
    }

    /// An edit writes all of the object, so then its preview lists what others have changed, ignored or not.
    fn tolerates_drift(&self) -> bool {
        self.rules.ignores_drift && self.desired.edits.is_empty()
    }

    fn outside(&self, stored: &Stored) -> Result<Outside, Need> {
        let edits = &self.desired.edits;
        let changes = match () {
            () if stored.is_borrowed || self.tolerates_drift() => return Ok(Outside::default()),
            () if self.rules.step == Step::Diff && self.is_unwritten(stored)? => edits,
            () => match self.live()? {
                Live::Found(found) => &found.changes,
                Live::Gone if !edits.iter().any(|edit| edit.replaces) => return Ok(Outside::gone()),
                Live::Gone | Live::Unreadable => edits,
            },
        };
        let changes = changes.iter().filter(|change| change.is_outside);
        let fields = changes.clone().map(|change| (change.path.to_string(), digest(&json!(change.old).to_string())));
        Ok(Outside { fields: fields.collect(), is_secret: changes.clone().any(|change| change.is_secret) })
    }

    fn unless_undoing(&self, plan: Plan, stored: &Stored) -> Result<Plan, Need> {
        let is_exempt = matches!(self.rules.may_undo, MayUndo::All) || self.rules.ignores_drift;
        if is_exempt || !matches!(plan.action, Action::Create | Action::Update | Action::Replace) {
            return Ok(plan);
        }
        let outside = self.outside(stored)?;
        let undone = some_of(outside.names());
        Ok(match self.rules.may_undo.judge(|| Ok(outside))?.filter(|_| !undone.is_empty()) {
            Some(why) => {
                let refusal = Refusal::Undoes { why, undone, replaces: matches!(plan.action, Action::Replace) };
                Plan { action: Action::Refuse(refusal), ..plan }
            }
            None => plan,
        })
    }

    fn is_unwritten(&self, stored: &Stored) -> Result<bool, Need> {
        let Some(stamp) = stored.stamp.as_ref().filter(|_| self.rules.drift.list.is_some()) else { return Ok(false) };
        Ok(self.observed.revision.as_ref().ok_or(Need::Revision)?.as_ref() == Some(&stamp.revision))
    }

    fn by_inputs(&self) -> Plan {
        Plan::new(if self.is_updating() { Action::Update } else { Action::Keep })
    }

    /// Whether there is an update whatever has happened to the object.
    fn is_updating(&self) -> bool {
        self.rules.step == Step::Update || !self.desired.edits.is_empty()
    }

    fn update(&self, stored: &Stored) -> Result<Plan, Need> {
        let found = match if stored.is_borrowed { self.namesake()? } else { self.live()? } {
            Live::Found(found) => found,
            Live::Gone => return self.gone(),
            Live::Unreadable => return Ok(self.by_inputs()),
        };
        if stored.is_borrowed {
            let plan = self.claim(found, Refusal::Borrowed)?;
            return Ok(match plan.action {
                Action::Borrow => Plan::new(if self.is_updating() { Action::Borrow } else { Action::Keep }),
                _ => plan,
            });
        }
        if !self.is_foreign(stored, found) {
            return self.repair(found);
        }
        match self.namesake()? {
            Live::Found(found) => self.claim(found, Refusal::NotTheStoredObject),
            Live::Gone => self.gone(),
            Live::Unreadable => Ok(self.by_inputs()),
        }
    }

    fn repair(&self, found: &Found) -> Result<Plan, Need> {
        let plan = |action| Plan::new(action).changing(&found.changes);
        let mut drift = found.changes.iter().filter(|change| change.is_outside).peekable();
        if drift.peek().is_none() && self.rules.step == Step::Diff {
            return Ok(self.by_inputs().changing(&found.changes));
        }
        let is_fixed = drift.any(|change| change.replaces);
        let fixed = || {
            let hint = "change the program to match, or run `pulumi up --refresh` to replace it";
            Objection::MayFail(Error::new("Nomad can't change it back in place").hint(hint))
        };
        Ok(match self.preflight(true)?.or_else(|| is_fixed.then(fixed)) {
            None => plan(Action::Update),
            Some(Objection::MayFail(why) | Objection::Forbids(why)) if !self.is_updating() => {
                plan(Action::Keep).noting(Note::DriftStays(why))
            }
            Some(Objection::MayFail(why)) => plan(Action::Update).noting(Note::UpdateMayFail(why)),
            Some(Objection::Forbids(why)) => plan(Action::Refuse(Refusal::Objection(why))),
        })
    }

    fn gone(&self) -> Result<Plan, Need> {
        let is_diff = self.rules.step == Step::Diff;
        let all_follow = |keys: &[&str]| {
            self.desired.edits.iter().all(|edit| root_key(&edit.path).is_some_and(|key| keys.contains(&key)))
        };
        Ok(match self.rules.drift.when_gone {
            WhenGone::Warn { successor, following } if is_diff && all_follow(following) => {
                Plan::new(Action::Keep).noting(Note::StaysGone(successor))
            }
            WhenGone::Replace if is_diff => Plan::new(Action::Replace).noting(Note::MadeAgain { has_new_id: true }),
            WhenGone::Warn { .. } | WhenGone::Replace => Plan::new(Action::Refuse(Refusal::Gone)),
            WhenGone::Rewrite => match self.preflight(true)? {
                Some(Objection::Forbids(why)) if self.is_updating() => {
                    Plan::new(Action::Refuse(Refusal::Objection(why)))
                }
                Some(Objection::Forbids(why)) => Plan::new(Action::Keep).noting(Note::CannotBeMadeAgain(why)),
                _ => Plan::new(Action::Create).noting(Note::MadeAgain { has_new_id: false }),
            },
        })
    }

    /// Someone else's object must not get into the state, where a later run would take it for ours.
    fn refresh(&self, stored: &Stored) -> Result<Plan, Need> {
        Ok(match self.live()? {
            _ if stored.is_borrowed => Plan::new(Action::Borrow),
            Live::Found(found) if self.is_foreign(stored, found) => Plan::new(Action::Leave).noting(Note::NotRefreshed),
            _ => Plan::new(Action::Keep),
        })
    }

    /// Removes only the object that the state knows, and no other that has taken its name.
    fn delete(&self, stored: &Stored) -> Result<Plan, Need> {
        if stored.is_borrowed {
            return Ok(Plan::new(Action::Leave).noting(Note::BorrowedStays));
        }
        if self.rules.drift.has_random_id || (stored.stamp.is_none() && !stored.has_new_address) {
            return Ok(Plan::new(Action::Delete));
        }
        Ok(match self.live()? {
            Live::Found(found) if self.may_delete(stored, found) => Plan::new(Action::Delete),
            Live::Found(_) => Plan::new(Action::Leave).noting(Note::ForeignStays),
            Live::Gone | Live::Unreadable => Plan::new(Action::Keep),
        })
    }

    fn is_foreign(&self, stored: &Stored, found: &Found) -> bool {
        stored.provenance(found, self.rules.drift).is_foreign().unwrap_or(!found.equals_state)
    }

    fn may_delete(&self, stored: &Stored, found: &Found) -> bool {
        stored.provenance(found, self.rules.drift).may_delete().unwrap_or(found.equals_state)
    }

    fn unless_forbidden(&self, plan: Plan, is_own: bool) -> Result<Plan, Need> {
        Ok(match self.preflight(is_own)? {
            Some(Objection::Forbids(why)) => Plan::new(Action::Refuse(Refusal::Objection(why))),
            _ => plan,
        })
    }

    fn live(&self) -> Result<&'a Live, Need> {
        self.observed.live.as_ref().ok_or(Need::Live)
    }

    fn namesake(&self) -> Result<&'a Live, Need> {
        self.observed.namesake.as_ref().ok_or(Need::Namesake)
    }

    fn preflight(&self, is_own: bool) -> Result<Option<Objection>, Need> {
        self.observed.preflight.clone().ok_or(Need::Preflight { is_own })
    }
}
