//! The questions that a jobspec asks of the file system, and their answers.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

use super::paths;

/// The digest of a call that fails.
const UNREADABLE: &str = "unreadable";

/// Nomad's file functions. The parse endpoint refuses them all, even the two that only cut a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Function {
    File,
    FileBase64,
    FileExists,
    FileSet,
    AbsPath,
    BaseName,
    DirName,
    PathExpand,
}

impl Function {
    const ALL: [Self; 8] = [
        Self::File,
        Self::FileBase64,
        Self::FileExists,
        Self::FileSet,
        Self::AbsPath,
        Self::BaseName,
        Self::DirName,
        Self::PathExpand,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|function| function.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::FileBase64 => "filebase64",
            Self::FileExists => "fileexists",
            Self::FileSet => "fileset",
            Self::AbsPath => "abspath",
            Self::BaseName => "basename",
            Self::DirName => "dirname",
            Self::PathExpand => "pathexpand",
        }
    }

    /// Whether the answer can change while the arguments stay the same.
    pub fn depends_on_machine(self) -> bool {
        !matches!(self, Self::BaseName | Self::DirName)
    }
}

/// A call whose arguments are known. It prints as it would be written: `file("app.conf")`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub function: Function,
    pub path: String,
    /// The second argument of `fileset`.
    pub pattern: Option<String>,
}

impl Query {
    /// `None` if the function takes another number of arguments.
    pub fn new(function: Function, arguments: Vec<String>) -> Option<Self> {
        let mut arguments = arguments.into_iter();
        let (path, pattern) = (arguments.next()?, arguments.next());
        let fits = pattern.is_some() == (function == Function::FileSet) && arguments.next().is_none();
        fits.then_some(Self { function, path, pattern })
    }

    /// The reverse of printing.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
        Self::new(Function::named(name)?, serde_json::from_str(&format!("[{arguments}]")).ok()?)
    }

    /// Says for a preview what has happened between two different digests of the answer.
    pub fn describe_change(&self, was: &str, now: &str) -> String {
        let is_absent = |digest| matches!(digest, UNREADABLE | "false");
        let path = &self.path;
        match (self.function, &self.pattern) {
            (_, Some(pattern)) => format!("other files now match {:?}", paths::clean(&format!("{path}/{pattern}"))),
            (Function::AbsPath | Function::PathExpand, _) => format!("{self} now gives another path"),
            _ if is_absent(now) => format!("file {path:?} is gone"),
            _ if is_absent(was) => format!("file {path:?} has appeared"),
            _ => format!("file {path:?} has changed"),
        }
    }

    /// The key of the answer in its function's table. No path holds a NUL.
    pub(super) fn key(&self) -> String {
        match &self.pattern {
            Some(pattern) => format!("{}\0{pattern}", self.path),
            None => self.path.clone(),
        }
    }

    pub(super) fn from_key(function: Function, key: &str) -> Option<Self> {
        let parts = if function == Function::FileSet { 2 } else { 1 };
        Self::new(function, key.splitn(parts, '\0').map(str::to_owned).collect())
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        write!(f, "{}({}", self.function.name(), quoted(&self.path))?;
        if let Some(pattern) = &self.pattern {
            write!(f, ", {}", quoted(pattern))?;
        }
        f.write_char(')')
    }
}

/// A query, and the lines of the call that makes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub query: Query,
    pub lines: RangeInclusive<usize>,
}

/// What a file function gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Text(String),
    Exists(bool),
    /// In order.
    Names(Vec<String>),
    /// Why the call fails, without the path. That is an error only where no `try` or `can` catches it.
    Failed(String),
}

impl Answer {
    /// The bytes that the answer adds to a request, before escaping.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Names(names) => names.iter().map(String::len).sum(),
            Self::Exists(_) | Self::Failed(_) => 0,
        }
    }

    /// For `file`, this is what `sha256sum` prints.
    pub fn digest(&self) -> String {
        let sha256 = |text: &str| Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
        match self {
            Self::Text(text) => sha256(text),
            Self::Names(names) => sha256(&names.join("\0")),
            Self::Exists(exists) => exists.to_string(),
            Self::Failed(_) => UNREADABLE.to_owned(),
        }
    }
}

pub type Answers = BTreeMap<Query, Answer>;

/// A digest of each answer that a job depends on, by its query as printed: `file("app.conf")`.
pub type Digests = BTreeMap<String, String>;
