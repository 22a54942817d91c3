//! The ways in which functions ask Nomad, and name their results.

use std::{cmp::Reverse, fmt::Display};

use serde_json::Value;

use crate::{
    error::{Error, Result},
    job::model::tree::Tree,
    nomad::{DEFAULT_NAMESPACE, Request},
    provider::Context,
    units::is_uuid,
};

/// An object that must exist. `what` names it, as in "node pool `gpu`".
pub async fn existing(cx: &Context, request: Request, what: impl Display) -> Result<Value> {
    cx.nomad.find(request).await?.ok_or_else(|| absent(what))
}

pub fn absent(what: impl Display) -> Error {
    Error::new(format_args!("there is no {what}"))
        .hint("check the spelling and the region; if this stack creates it, pass an output of that resource")
}

/// Every page of a list, with the object that was created last in front.
pub async fn newest_first(cx: &Context, request: Request) -> Result<Vec<Value>> {
    let mut items: Vec<Value> = cx.nomad.list(request).await?;
    items.sort_by_key(|item| Reverse(item.get("CreateIndex").and_then(Value::as_u64)));
    Ok(items)
}

/// Puts a request that names no namespace into that of `NOMAD_NAMESPACE`.
pub fn in_ambient_namespace(cx: &Context, request: Request) -> Request {
    request.namespace(cx.nomad.ambient_namespace().unwrap_or(DEFAULT_NAMESPACE))
}

/// The start of a UUID. Nomad looks these up byte by byte, and answers an odd number of digits with a 500.
pub struct IdPrefix(String);

impl IdPrefix {
    pub fn new(prefix: Option<&str>) -> Result<Self> {
        let digits = prefix.unwrap_or_default().replace('-', "").to_ascii_lowercase();
        if digits.len() > 32 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(
                Error::new("`prefix` is not the start of a UUID").hint("give the start of an ID, not of a name")
            );
        }
        Ok(Self(digits))
    }

    /// Asks for the whole bytes of the prefix.
    pub fn narrow(&self, request: Request) -> Request {
        request.query_opt("prefix", self.0.get(..self.0.len() / 2 * 2))
    }

    /// Drops the items whose `key` differs in the digit that Nomad was not told of.
    pub fn retain(&self, items: &mut Vec<Value>, key: &str) {
        items.retain(|item| item.text(key).replace('-', "").starts_with(&self.0));
    }
}

/// Nomad answers any other ID with a 500, or takes it for the name of another route.
pub fn require_uuid(argument: &str, id: &str) -> Result<()> {
    if is_uuid(id) {
        return Ok(());
    }
    Err(Error::new(format_args!("`{argument}` is not a UUID")).hint("give all 36 characters of the ID"))
}

/// An `id` that starts with the address as the user wrote it, but never with the credentials in it.
pub fn address_id(cx: &Context, rest: impl Display) -> String {
    let written = cx.options.address.as_deref().filter(|address| !address.contains('@'));
    format!("{}{rest}", written.unwrap_or(cx.nomad.address()))
}

/// An `id` that depends on the arguments alone.
pub fn checksum_id(arguments: &[Option<&str>]) -> String {
    let text: String = arguments.iter().flatten().copied().collect();
    crc32fast::hash(text.as_bytes()).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_prefix_may_end_within_a_byte() {
        for (prefix, want) in [("", 3), ("a", 2), ("AB", 2), ("abc", 1), ("abcdef01-2", 1), ("abcdef01-3", 0)] {
            let mut items = ["abcdef01-2345", "abd00000-0000", "00000000-0000"].map(|id| json!({ "ID": id })).to_vec();
            IdPrefix::new(Some(prefix)).unwrap().retain(&mut items, "ID");
            assert_eq!(items.len(), want, "{prefix}");
        }
        assert!(IdPrefix::new(Some("web")).is_err() && IdPrefix::new(Some(&"a".repeat(33))).is_err());
    }

    #[test]
    fn the_checksum_is_the_crc_32_of_the_joined_arguments() {
        assert_eq!(checksum_id(&[None, None]), "0");
        assert_eq!(checksum_id(&[Some("1234"), None, Some("56789")]), 0xcbf4_3926_u32.to_string());
    }
}
