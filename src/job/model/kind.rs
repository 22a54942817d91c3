//! The kinds of value that a field of a job can hold.

pub type Fields = &'static [(&'static str, Kind)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A string, number or boolean. Unset is the same as its zero value.
    Plain,
    /// A number of nanoseconds.
    Duration,
    /// Named fields. Unset is the same as a block of zero values.
    Block(Fields),
    /// Keys that the user chose. A key with an empty value is still a key.
    Map(&'static Kind),
    List(&'static Kind, Match),
    /// Unset differs from zero or empty: `uid = 0`, `sidecar_service {}`.
    Optional(&'static Kind),
    /// Any JSON at all, which Nomad passes on to a plugin.
    Free,
    /// Part of the job's address and not of its content.
    Address,
    /// The server sets it or throws it away, whatever was sent.
    Discarded,
    /// A field of a newer Nomad, or of none.
    Unknown,
}

/// How to tell which elements of two lists are the same one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    Position,
    /// By a unique `Name`, which paths use too.
    Name,
    /// By this field where possible, and otherwise by likeness. Paths use the position.
    Likeness(&'static str),
}

impl Kind {
    /// The kind of a value that is set.
    pub fn required(self) -> Self {
        match self {
            Self::Optional(kind) => *kind,
            kind => kind,
        }
    }

    pub fn fields(self) -> Fields {
        match self.required() {
            Self::Block(fields) => fields,
            _ => &[],
        }
    }

    /// The kind of a block's field, or of a map's value.
    pub fn member(self, name: &str) -> Self {
        match self.required() {
            Self::Map(kind) => *kind,
            Self::Free => Self::Free,
            _ => self.fields().iter().find(|(field, _)| *field == name).map_or(Self::Unknown, |(_, kind)| *kind),
        }
    }

    /// The kind of a list's elements.
    pub fn element(self) -> Self {
        match self {
            Self::List(kind, _) => *kind,
            Self::Free => Self::Free,
            _ => Self::Unknown,
        }
    }

    /// Finds a field under any spelling of its name.
    pub fn field(self, spelling: &str) -> Option<(&'static str, Self)> {
        self.fields().iter().copied().find(|(field, _)| same_name(field, spelling))
    }
}

/// Whether two spellings name one field: `MemoryMB`, `memoryMB`, `memoryMb` and `memory_mb` all do.
pub fn same_name(a: &str, b: &str) -> bool {
    folded(a).eq(folded(b))
}

pub fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| *c != '_').map(|c| c.to_ascii_lowercase())
}
