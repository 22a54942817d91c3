//! The ways in which jobs may use a volume.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub const CSI_ACCESS_MODES: &[&str] = &[
    "single-node-reader-only",
    "single-node-writer",
    "multi-node-reader-only",
    "multi-node-single-writer",
    "multi-node-multi-writer",
];
pub const HOST_ACCESS_MODES: &[&str] =
    &["single-node-reader-only", "single-node-writer", "single-node-single-writer", "single-node-multi-writer"];
const ATTACHMENT_MODES: &[&str] = &["file-system", "block-device"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capability {
    /// Who may use the volume at one time: `single-node-reader-only` or `single-node-writer`. A CSI volume also takes
    /// `multi-node-reader-only`, `multi-node-single-writer` and `multi-node-multi-writer`, and a host volume
    /// `single-node-single-writer` and `single-node-multi-writer`.
    pub access_mode: String,
    /// How a task sees the volume: as a `file-system` or as a `block-device`.
    pub attachment_mode: String,
}

pub fn validate<'a>(all: impl ExactSizeIterator<Item = &'a Capability>, access_modes: &[&str]) -> Result<()> {
    if all.len() == 0 {
        return Err(Error::new("a volume needs at least one entry in `capabilities`")
            .hint("add one, such as `{ accessMode: single-node-writer, attachmentMode: file-system }`"));
    }
    for capability in all {
        one_of("accessMode", &capability.access_mode, access_modes)?;
        one_of("attachmentMode", &capability.attachment_mode, ATTACHMENT_MODES)?;
    }
    Ok(())
}

fn one_of(key: &str, value: &str, allowed: &[&str]) -> Result<()> {
    if allowed.contains(&value) {
        return Ok(());
    }
    Err(Error::new(format_args!("`{value}` is no `{key}` of this kind of volume"))
        .hint(format_args!("use one of {}", allowed.join(", "))))
}
