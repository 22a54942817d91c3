//! What the Rust types say about resources and functions, and everything that follows from that alone: checking inputs,
//! comparing them, translating them for Nomad, and Pulumi's package schema.
//!
//! A field's doc comment is its description. These marks go in `#[schemars(extend("mark" = value))]`:
//!
//! | Mark | Meaning |
//! | --- | --- |
//! | `secret` | Always stored encrypted |
//! | `replace` | A change to it, or to anything in it, replaces the resource |
//! | `computed` | An optional input that the server fills in. Leaving it out is no change |
//! | `alwaysOutput` | An optional input whose output is empty, and not absent, when it is left out |
//! | `noOutput` | An input that the outputs don't repeat, because the engine's time grows with its many values |
//! | `autoName` | Made up from the resource's name when left out |
//! | `writeOnly` | An input that is neither compared nor stored. Only `check` and `write` see it |
//! | `choices` | The only texts that a program may give. The state and Nomad may hold others |
//! | `volatile` | An output that an update may change, and so is unknown in its preview. On a struct, all its fields |
//! | `deprecated` | The text that tells users what to do instead |
//! | `nomad` | The field's name in Nomad's API, for [`to_nomad`] and [`from_nomad`] |
//! | `nanoseconds` | A [`GoDuration`](crate::units::GoDuration) that Nomad wants as a number |
//! | `since` | The first release of Nomad that knows the field. A write fails if an older one has dropped it |
//! | `inputType` | An output whose nested type is declared as an input's would be |
//! | `named` | On a type: it is one of the [`NamedTypes`], which are declared as data |
//! | `typeName` | The end of a nested type's token, where the singular of the field's name won't do |
//!
//! A field whose name starts with `__` is ours alone and stays out of the schema. A `BTreeSet` is compared without order.
//! An `Option` has no default; a `#[serde(default)]` that is not empty text or an empty collection is filled in by Check.
//! Nomad can't tell a zero from a field that was left out, so neither does anything here.

mod compare;
mod conform;
mod dropped;
mod model;
mod newer_fields;
mod package;
#[cfg(test)]
mod tests;
mod wire;

pub use compare::{Change, ChangeKind, compare};
pub use conform::{
    DEFAULTS, Problem, check, decode, decode_stored, drop_defaults, encode, mark_secrets, nearest, respell,
};
pub use dropped::dropped;
pub use model::{Field, NamedTypes, Record, Signature, Type};
pub use newer_fields::{document_over, keep_newer_fields};
pub use package::{TERRAFORM_CONFIG, package};
pub use wire::{Misfit, capitalized, from_nomad, singular, snake_case, to_nomad};
