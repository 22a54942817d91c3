//! Finds the fields in which a job has changed, and the job to write.
//!
//! [`decide`] takes the [`DesiredJob`], the [`Last`] run's, the live one and the [`IgnoreRules`], and returns a
//! [`Decision`]. Nomad's own plan, where the token may ask for one, corrects it through [`Decision::apply_dry_run`], and
//! [`describe`] puts it into words. After a write, [`check_race`] tells whether another writer's work was lost.

mod change;
mod compare;
mod decide;
mod desired;
mod doubt;
mod dry_run;
mod fingerprint;
mod graft;
mod ignore;
mod import;
mod message;
mod ownership;
mod pairing;
mod place;
mod race;
mod random;
mod reply;
mod restart;
mod secrecy;
mod suggest;
#[cfg(test)]
mod tests;
mod warning;

pub use change::{Change, Origin, Since};
pub use decide::{Decision, decide};
pub use desired::{Declared, DesiredJob, Last};
pub use fingerprint::{Fingerprint, Movement};
pub use ignore::IgnoreRules;
pub use import::{importable, importable_on_same_cluster};
pub use message::{describe, describe_in_part, nomad_warnings};
pub use race::{Race, check_race, find_written, first_claim};
pub use reply::DryRun;
pub use restart::{RESTART_KEY, restart_token};
pub use secrecy::{Secrecy, SecretFields};
pub use warning::Warning;
