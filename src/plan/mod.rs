//! Decides whether a job has changed, and what to write if so.
//!
//! [`decide`] takes the [`Program`]'s job, the [`Last`] run's, the live one and the [`IgnoreRules`], and returns a
//! [`Decision`]. Nomad's own plan, where the token may ask for one, corrects it through [`Decision::referee`], and
//! [`describe`] puts it into words. After a write, [`check_race`] tells whether another writer's work was lost.

mod change;
mod course;
mod decide;
mod diff;
mod doubt;
mod graft;
mod ignore;
mod import;
mod message;
mod ownership;
mod pairing;
mod place;
mod program;
mod race;
mod random;
mod referee;
mod reply;
mod suggest;
#[cfg(test)]
mod tests;
mod warning;

pub use change::Change;
pub use course::{Course, Presence, Situation};
pub use decide::{Decision, decide};
pub use ignore::IgnoreRules;
pub use import::importable;
pub use message::{describe, nomad_warnings};
pub use program::{Declared, Last, Program};
pub use race::{Race, check_race, find_written};
pub use reply::PlanReply;
pub use warning::Warning;
