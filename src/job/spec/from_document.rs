//! From Nomad's job document to a spec, field for field.

use std::{
    collections::{BTreeMap, BTreeSet},
    ptr,
};

use serde_json::{Value, json};
use unicode_normalization::is_nfc;

use super::{
    Spec,
    blocks::{JOB, NETWORK, PERIODIC, SCALING, TASK},
    check,
    shape::{Block, Kind},
    typed_driver::typed,
};
use crate::{
    job::model::tree::Tree,
    property::{Object, Path},
    units::{GoDuration, is_zero},
};

/// What keeps a job from being written in HCL. It names the place, and quotes no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{path}` {reason}")]
pub struct Inexpressible {
    pub path: Path,
    pub reason: String,
}

fn inexpressible<T>(path: &Path, reason: &str) -> Result<T, Inexpressible> {
    Err(Inexpressible { path: path.clone(), reason: reason.to_owned() })
}

/// The spec that states all that the document states.
pub fn read(job: Value, target: Target) -> Result<Spec, Inexpressible> {
    let mut reader = Reader { target, positions: BTreeMap::new(), literals: BTreeMap::new() };
    let mut value = reader.block(&JOB, job, &Path::default())?;
    match check(&mut value, Path::default(), &BTreeSet::new()).first() {
        Some(problem) => inexpressible(&problem.path, &problem.reason),
        None => Ok(Spec { value, positions: reader.positions, literals: reader.literals }),
    }
}

/// What the spec is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    TypedData,
    TypedDrivers,
    Hcl,
}

struct Reader {
    target: Target,
    positions: BTreeMap<Path, usize>,
    literals: BTreeMap<Path, Object>,
}

impl Reader {
    fn block(&mut self, shape: &'static Block, mut document: Value, path: &Path) -> Result<Value, Inexpressible> {
        undo_parser(shape, &mut document);
        let is_typed = self.target == Target::TypedDrivers && ptr::eq(shape, &TASK);
        let mut members = Object::from_iter(is_typed.then(|| typed(&document)).flatten());
        if !members.is_empty() {
            document.unset("Driver");
            document.unset("Config");
        }
        for (api, value) in document.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match shape.field_for_api(api) {
                Some(field) => {
                    members.insert(field.name.to_owned(), self.value(field.kind, value, &path.join(field.name))?);
                }
                None if is_zero(value) => {}
                None => return inexpressible(&path.join(api.as_str()), "is a field that HCL has no name for"),
            }
        }
        Ok(members.into())
    }

    fn value(&mut self, kind: Kind, value: &Value, path: &Path) -> Result<Value, Inexpressible> {
        match (kind, value) {
            (Kind::Duration, _) => Ok(value.as_i64().map_or_else(|| value.clone(), |it| short_duration(it).into())),
            (Kind::Block(shape), _) => self.block(shape, value.clone(), path),
            (Kind::Repeated(shape), Value::Array(items)) => {
                items.iter().enumerate().map(|(index, it)| self.block(shape, it.clone(), &path.join(index))).collect()
            }
            (Kind::Labelled(shape, label), Value::Array(items)) => {
                self.labelled(shape, label, items.iter().map(|item| (label_of(shape, item.text(label)), item)), path)
            }
            (Kind::Labelled(shape, label), Value::Object(members)) => {
                self.labelled(shape, label, members.iter().map(|(key, member)| (key.as_str(), member)), path)
            }
            (Kind::Free, Value::Object(members)) if self.target == Target::Hcl => {
                let fits = |(key, member): &(String, Value)| plain(&json!({ key: member }), path).is_ok();
                let (fitting, literals): (Object, Object) = members.clone().into_iter().partition(fits);
                self.literals.insert(path.clone(), literals);
                plain(&fitting.into(), path)
            }
            _ => plain(value, path),
        }
    }

    fn labelled<'a>(
        &mut self,
        shape: &'static Block,
        label_field: &str,
        blocks: impl Iterator<Item = (&'a str, &'a Value)>,
        path: &Path,
    ) -> Result<Value, Inexpressible> {
        let mut members = Object::new();
        for (position, (label, block)) in blocks.enumerate() {
            let (path, mut block) = (path.join(label), block.clone());
            block.unset(label_field);
            if members.insert(label.to_owned(), self.block(shape, block, &path)?).is_some() {
                return inexpressible(&path, "is the label of two blocks, and a map has room for one");
            }
            self.positions.insert(path, position);
        }
        Ok(members.into())
    }
}

/// The label that Nomad's parser turns into this value of the label's field.
fn label_of<'a>(shape: &Block, value: &'a str) -> &'a str {
    if ptr::eq(shape, &SCALING) { value.strip_prefix("vertical_").unwrap_or(value) } else { value }
}

/// Takes back what Nomad's parser does besides renaming.
fn undo_parser(shape: &Block, block: &mut Value) {
    block.unset_if("Operand", "=");
    if ptr::eq(shape, &PERIODIC) {
        block.unset_if("SpecType", "cron");
    }
    if ptr::eq(shape, &TASK)
        && let Some(identity) = block.unset("Identity").filter(|identity| !is_zero(identity))
    {
        block.set("Identities", [&[identity], block.items("Identities")].concat());
    }
    if ptr::eq(shape, &NETWORK)
        && let Some(Value::Array(reserved)) = block.unset("ReservedPorts")
    {
        block.set("DynamicPorts", [&reserved, block.items("DynamicPorts")].concat());
    }
}

/// Text, a list, a map, or any part of a driver's `config`.
fn plain(value: &Value, path: &Path) -> Result<Value, Inexpressible> {
    const DECOMPOSED: &str = "has text with a combining mark, which Nomad's parser would compose";
    match value {
        Value::Null => inexpressible(path, "is null, which a spec takes for unset"),
        Value::String(text) if !is_nfc(text) => inexpressible(path, DECOMPOSED),
        Value::Array(items) => items.iter().enumerate().map(|(index, it)| plain(it, &path.join(index))).collect(),
        Value::Object(members) => {
            let member = |(key, member): (&String, &Value)| {
                let path = path.join(key.as_str());
                let member = match member.as_array().map(Vec::as_slice) {
                    _ if !is_nfc(key) => inexpressible(&path, DECOMPOSED),
                    None if member.is_object() => inexpressible(&path, "is an object, which a spec would make a block"),
                    Some([only]) if only.is_object() => plain(only, &path),
                    _ => plain(member, &path),
                };
                Ok((key.clone(), member?))
            };
            members.iter().map(member).collect()
        }
        _ => Ok(value.clone()),
    }
}

/// `5m` where Go writes `5m0s`.
fn short_duration(nanoseconds: i64) -> String {
    let text = GoDuration(nanoseconds).to_string();
    let text = text.strip_suffix("m0s").map_or(text.clone(), |rest| format!("{rest}m"));
    text.strip_suffix("h0m").map_or(text.clone(), |rest| format!("{rest}h"))
}
