//! What a resource type tells the driver so that it can find and repair drift.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::ownership::Evidence;

/// How the driver compares a type's objects with the cluster.
pub struct Drift {
    /// `None` has each object read by itself.
    pub list: Option<List>,
    pub when_gone: WhenGone,
    /// Whether the server gives each object a random ID, so that no other can ever pass for it.
    pub has_random_id: bool,
}

impl Drift {
    pub const fn by_name(list: List) -> Self {
        Self { list: Some(list), when_gone: WhenGone::Rewrite, has_random_id: false }
    }

    pub const fn by_id(list: List, when_gone: WhenGone) -> Self {
        Self { list: Some(list), when_gone, has_random_id: true }
    }
}

/// A list of all the objects of a type, whose entries show whether an object has been written since it was last read.
pub struct List {
    /// What follows `/v1/`.
    pub route: &'static [&'static str],
    pub query: &'static [(&'static str, &'static str)],
    /// The field of an entry that holds the name in the object's [`Identity`](super::Identity).
    pub id: &'static str,
    /// Whether a cluster may have so many that the list is worth its cost only to a stack that has several itself.
    pub is_long: bool,
}

impl List {
    pub const fn new(route: &'static [&'static str], id: &'static str) -> Self {
        Self { route, query: &[], id, is_long: false }
    }
}

/// What a plain `up` does about an object that has been deleted outside Pulumi.
pub enum WhenGone {
    /// An update makes it again.
    Rewrite,
    /// The server would give it another ID, which an update can't hand to the engine. So the resource is replaced.
    Replace,
    /// A new one would lack the old one's secret or data, so the user is only warned.
    Warn {
        /// What `pulumi up --refresh` would make in its place.
        successor: &'static str,
        /// Inputs that change when another object is made again. That is drift too, and no reason to update this one.
        following: &'static [&'static str],
    },
}

/// Which object a document from Nomad is, and which revision of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stamp {
    pub(super) create_index: u64,
    /// Not every type has it. Unlike an index, it is not repeated by chance in another cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) create_time: Option<String>,
    /// The same in an object's own document and in its entry in a list.
    pub(super) revision: String,
}

impl Stamp {
    /// `None` for a document without Raft indexes.
    pub fn of(document: &Value) -> Option<Self> {
        let field = |name| document.get(name).filter(|value| !crate::units::is_zero(value));
        let (create_index, modify_index) = (field("CreateIndex")?.as_u64()?, field("ModifyIndex")?.as_u64()?);
        // A cluster that was rebuilt gives out the same indexes again.
        let content = field("Hash").or(field("ModifyTime")).or(field("ExternalID")).unwrap_or(document);
        Some(Self {
            create_index,
            create_time: field("CreateTime").map(|time| time.as_str().map_or_else(|| time.to_string(), str::to_owned)),
            revision: digest(&format!("{create_index} {modify_index} {content}")),
        })
    }

    /// What the two say of being one object. Two young clusters may well share an index.
    pub(super) fn evidence(&self, live: &Self) -> Evidence {
        match self.create_time.as_ref().zip(live.create_time.as_ref()) {
            Some((known, live)) if known == live => Evidence::Proves,
            None if self.create_index == live.create_index => Evidence::Allows,
            _ => Evidence::Contradicts,
        }
    }
}

/// Sixteen hexadecimal digits that stand for `text` in the state.
pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
