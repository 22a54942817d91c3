//! How much a jobspec may ask for. `docs/reference/jobspecs.md` states these.

use serde_json::Value;

const MIB: usize = 1 << 20;

/// The text of a jobspec.
pub const TEXT_BYTES: usize = 4 * MIB;
/// The values of all variables together.
pub const VARIABLE_BYTES: usize = 4 * MIB;
/// Blocks, brackets, strings and template directives within each other. Nomad's parser recurses on each.
/// It also holds for the job as JSON, which leaves room for what Nomad's replies put around a job.
pub const DEPTH: usize = 64;
/// Operators and indexes that build on each other in one expression. Nomad recurses on these too.
pub const CHAIN: usize = 1_000;
/// One file.
pub const FILE_BYTES: usize = 4 * MIB;
/// All files of one job.
pub const ALL_FILES_BYTES: usize = 16 * MIB;
/// The names in one `fileset`, and the distinct calls of file functions in one job.
pub const FILES: usize = 10_000;
/// The directory entries that one `fileset` looks at.
pub const ENTRIES: usize = 200_000;
/// The patterns that the `{a,b}` groups of one glob spell out.
pub const ALTERNATIVES: usize = 1_000;
/// Rounds of paths that are computed from the answers to other file functions.
pub const ROUNDS: usize = 16;

/// Whether the value has more than so many levels of arrays and objects.
pub(super) fn nests_deeper(value: &Value, levels: usize) -> bool {
    let is_deeper = |inner| nests_deeper(inner, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(is_deeper),
        Value::Object(members) => levels == 0 || members.values().any(is_deeper),
        _ => false,
    }
}

/// A limit that a jobspec is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the text is larger than the limit of {} MiB", TEXT_BYTES / MIB)]
    Text,
    #[error("the variables are larger than the limit of {} MiB", VARIABLE_BYTES / MIB)]
    Variables,
    #[error("the nesting is deeper than the limit of {DEPTH} levels")]
    Depth,
    #[error("as JSON, the job nests deeper than the limit of {DEPTH} levels")]
    JobDepth,
    #[error("an expression chains more than the limit of {CHAIN} operators")]
    Chain,
    #[error("the file is larger than the limit of {} MiB", FILE_BYTES / MIB)]
    File,
    #[error("the job's files are larger than the limit of {} MiB", ALL_FILES_BYTES / MIB)]
    AllFiles,
    #[error("there are more than the limit of {FILES} files")]
    Files,
    #[error("the pattern searches more than the limit of {ENTRIES} directory entries")]
    Entries,
    #[error("the pattern has more than the limit of {ALTERNATIVES} alternatives")]
    Alternatives,
    #[error("the paths of files still change after the limit of {ROUNDS} rounds")]
    Rounds,
    #[error("the expressions that compute paths pass the limit of {} MiB", TEXT_BYTES / MIB)]
    Probe,
}

impl Limit {
    pub(super) fn hint(self) -> &'static str {
        match self {
            Self::Text | Self::Variables | Self::File | Self::AllFiles => {
                "let the task fetch large content with an `artifact` block"
            }
            Self::Depth | Self::Chain | Self::Probe => "move parts of the expression into `locals`",
            Self::JobDepth => {
                "nest less deeply in `config` and `policy`, where each block and each label takes two levels"
            }
            Self::Files | Self::Entries | Self::Alternatives => "narrow the folder or the pattern",
            Self::Rounds => "keep `uuidv4()` and `bcrypt()` out of paths, and shorten chains of files that name files",
        }
    }
}
