//! The terms in which [`super::blocks`] declares the jobspec language.
//!
//! A field is declared under its name in `spec`. Its names in HCL and in Nomad's API follow from that, unless it gives them.

use crate::schema::{singular, snake_case};

/// A kind of block. One table serves every place where the block may stand.
pub struct Block {
    /// The end of its type's name in the SDKs, after `JobSpec`.
    pub name: &'static str,
    pub about: &'static str,
    pub fields: &'static [Field],
}

/// An attribute or a nested block.
#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
    pub is_required: bool,
    /// What to use in its place.
    pub deprecated: Option<&'static str>,
    /// Set for the fields that Nomad 1.11 lacks.
    pub since: Option<&'static str>,
    /// Its name in Nomad's API, in any case. Empty for a shorthand, which the parser spreads over other fields.
    pub api: &'static str,
    /// The values that Nomad knows, with spaces between them. SDKs offer these, and any other text still passes.
    pub values: &'static str,
    /// Whether it stands for a task's `driver` and `config`. Its name in HCL is the driver's.
    pub is_driver: bool,
    hcl: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// With the least and the most that Nomad takes.
    Integer(i64, i64),
    Flag,
    /// Text such as `20s`.
    Duration,
    List(&'static Kind),
    /// Keys that the user chooses.
    Map(&'static Kind, MapSyntax),
    /// A block whose content Nomad passes on to a plugin.
    Free,
    Block(&'static Block),
    Repeated(&'static Block),
    /// Blocks with a label, and the field of the API that holds the label.
    Labelled(&'static Block, &'static str),
}

/// How Nomad's parser takes a map. The keys of a block must be identifiers, and those of an attribute may be any text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapSyntax {
    Block,
    Attribute,
    Either,
}

impl Block {
    pub fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn field_for_hcl(&self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.hcl_name() == name)
    }

    pub fn field_for_api(&self, api: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.api.eq_ignore_ascii_case(api))
    }
}

impl Kind {
    pub const INTEGER: Self = Self::Integer(i64::MIN, i64::MAX);
    pub const PORT: Self = Self::Integer(0, 65_535);

    /// The kind of block that a field holds one or several of.
    pub fn block(self) -> Option<&'static Block> {
        match self {
            Self::Block(block) | Self::Repeated(block) | Self::Labelled(block, _) => Some(block),
            _ => None,
        }
    }
}

impl Field {
    /// Its name in snake_case, and in the singular if it holds several blocks.
    pub fn hcl_name(&self) -> String {
        match (self.hcl, self.kind, snake_case(self.name)) {
            (Some(given), ..) => given.to_owned(),
            (_, Kind::Repeated(_) | Kind::Labelled(..), name) => singular(&name),
            (.., name) => name,
        }
    }

    pub const fn api(self, api: &'static str) -> Self {
        Self { api, ..self }
    }

    pub const fn shorthand(self) -> Self {
        self.api("")
    }

    pub const fn hcl(self, name: &'static str) -> Self {
        Self { hcl: Some(name), ..self }
    }

    pub const fn among(self, values: &'static str) -> Self {
        Self { values, ..self }
    }

    pub const fn within(self, least: i64, most: i64) -> Self {
        Self { kind: Kind::Integer(least, most), ..self }
    }

    pub const fn at_least(self, least: i64) -> Self {
        self.within(least, i64::MAX)
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn deprecated(self, advice: &'static str) -> Self {
        Self { deprecated: Some(advice), ..self }
    }

    pub const fn since(self, release: &'static str) -> Self {
        Self { since: Some(release), ..self }
    }
}

pub const fn field(name: &'static str, kind: Kind, about: &'static str) -> Field {
    Field {
        name,
        kind,
        about,
        is_required: false,
        deprecated: None,
        since: None,
        api: name,
        values: "",
        is_driver: false,
        hcl: None,
    }
}

pub const fn text(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::Text, about)
}

pub const fn integer(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::INTEGER, about)
}

pub const fn port(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::PORT, about)
}

pub const fn flag(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::Flag, about)
}

pub const fn duration(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::Duration, about)
}

pub const fn texts(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::List(&Kind::Text), about)
}

pub const fn map(name: &'static str, syntax: MapSyntax, about: &'static str) -> Field {
    field(name, Kind::Map(&Kind::Text, syntax), about)
}

pub const fn free(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::Free, about)
}

pub const fn one(name: &'static str, block: &'static Block, about: &'static str) -> Field {
    field(name, Kind::Block(block), about)
}

pub const fn driver(name: &'static str, config: &'static Block, about: &'static str) -> Field {
    Field { is_driver: true, ..one(name, config, about).shorthand() }
}

pub const fn repeated(name: &'static str, block: &'static Block, about: &'static str) -> Field {
    field(name, Kind::Repeated(block), about)
}

/// Blocks whose label is their `Name`.
pub const fn labelled(name: &'static str, block: &'static Block, about: &'static str) -> Field {
    field(name, Kind::Labelled(block, "Name"), about)
}
