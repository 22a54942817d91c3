//! The blocks as types of the package schema.

use super::{
    blocks::JOB,
    shape::{Block, Kind},
};
use crate::schema::{Field, NamedTypes, Record, Type};

/// The type of `spec`, and the start of the name of every type in it.
pub const TYPE_NAME: &str = "JobSpec";

pub fn types() -> NamedTypes {
    let mut types = NamedTypes::new();
    define(&JOB, &mut types);
    types
}

fn define(block: &Block, types: &mut NamedTypes) -> Type {
    let name = format!("{TYPE_NAME}{}", block.name);
    if !types.contains_key(&name) {
        let fields = block.fields.iter().map(|field| {
            let declared = Field {
                kind: type_of(field.kind, types),
                description: field.about.to_owned(),
                required: field.is_required,
                deprecated: field.deprecated.map(str::to_owned),
                since: field.since.map(str::to_owned),
                is_duration: matches!(field.kind, Kind::Duration),
                known_values: field.values.split_whitespace().map(str::to_owned).collect(),
                ..Field::default()
            };
            (field.name.to_owned(), declared)
        });
        let record = Record { description: block.about.to_owned(), fields: fields.collect(), ..Record::default() };
        types.insert(name.clone(), record);
    }
    Type::Named(name)
}

fn type_of(kind: Kind, types: &mut NamedTypes) -> Type {
    match kind {
        Kind::Text | Kind::Duration => Type::String,
        Kind::Integer(..) => Type::Integer,
        Kind::Flag => Type::Boolean,
        Kind::List(item) => Type::List(Box::new(type_of(*item, types))),
        Kind::Map(item, _) => Type::Map(Box::new(type_of(*item, types))),
        Kind::Free => Type::Map(Box::new(Type::Any)),
        Kind::Block(block) => define(block, types),
        Kind::Repeated(block) => Type::List(Box::new(define(block, types))),
        Kind::Labelled(block, _) => Type::Map(Box::new(define(block, types))),
    }
}
