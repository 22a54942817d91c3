//! The terms in which [`super::blocks`] declares the jobspec language.
//!
//! A field is declared under its name in `spec`. Its names in HCL and in Nomad's API follow from that, unless it gives them.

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
    hcl: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Integer,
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

    pub fn field_for_api(&self, api: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.api.eq_ignore_ascii_case(api))
    }
}

impl Kind {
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
        let name = match (self.hcl, self.kind, self.name.strip_suffix("ies")) {
            (Some(given), ..) => return given.to_owned(),
            (_, Kind::Repeated(_) | Kind::Labelled(..), Some(stem)) => format!("{stem}y"),
            (_, Kind::Repeated(_) | Kind::Labelled(..), None) => {
                self.name.strip_suffix('s').unwrap_or(self.name).to_owned()
            }
            _ => self.name.to_owned(),
        };
        let snake = |letter: char| letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter]);
        name.chars().flat_map(snake).collect::<String>().to_ascii_lowercase()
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
    Field { name, kind, about, is_required: false, deprecated: None, since: None, api: name, hcl: None }
}

pub const fn text(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::Text, about)
}

pub const fn integer(name: &'static str, about: &'static str) -> Field {
    field(name, Kind::Integer, about)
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

pub const fn repeated(name: &'static str, block: &'static Block, about: &'static str) -> Field {
    field(name, Kind::Repeated(block), about)
}

/// Blocks whose label is their `Name`.
pub const fn labelled(name: &'static str, block: &'static Block, about: &'static str) -> Field {
    field(name, Kind::Labelled(block, "Name"), about)
}
