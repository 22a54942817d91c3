//! Volumes: four resource types for CSI volumes and two for dynamic host volumes.
//!
//! The types of a family differ only in which inputs and outputs they have. Each is a plain struct, and one generic
//! resource per family does the work on a `Spec` and a `Status` that have the fields of them all.

mod address;
mod capability;
mod capacity;
pub mod csi;
mod fixed;
pub mod host;
mod wait;

use crate::provider::{Context, Diff, WhenGone};

/// An empty volume in place of a lost one would let its jobs start as if they had never had any data.
const WHEN_STORAGE_IS_GONE: WhenGone = WhenGone::Warn { successor: "an empty volume", following: &[] };

/// Takes back the changes in inputs that only spell the same thing in another way.
fn dismiss_if_same(cx: &Context, diff: &mut Diff, keys: &[&str], is_same: bool) {
    if is_same && !keys.iter().any(|key| cx.is_unknown(key)) {
        keys.iter().for_each(|key| diff.dismiss(key));
    }
}

/// A replacement is one short line in a preview, and easily missed.
fn warn_of_data_loss(cx: &Context, diff: &Diff) {
    let mut keys: Vec<_> = diff.changes.iter().filter(|it| it.replace).map(|it| format!("`{}`", it.key())).collect();
    keys.dedup();
    if !keys.is_empty() && !cx.is_refresh {
        cx.warn(format_args!("a change of {} replaces this volume, which deletes its data", keys.join(" and ")));
    }
}
