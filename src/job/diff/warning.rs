//! What a user should know about their ignore rules. No warning quotes a value, so all are safe for a secret job.

use std::fmt;

use crate::property::{Path, PathError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    /// An entry of `ignoreChanges` is no path.
    Malformed { text: String, error: PathError, nearest: Option<Path> },
    /// An entry of `ignoreChanges` names nothing in a job.
    Unknown { path: Path, nearest: Option<Path> },
    /// The program has changed a field that is ignored.
    EditIgnored(Path),
    /// There is no live job to take these ignored fields from.
    FallsBack(Vec<Path>),
    /// An ignored count lies outside the scaling bounds that are to be written.
    CountOutOfBounds(Path),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hint = |nearest: &Option<Path>| match nearest {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None => "Write it as a preview prints it, such as `taskGroups.web.count`.".to_owned(),
        };
        let text = match self {
            Self::Malformed { text, error, nearest } => {
                format!("`{text}` in ignoreChanges is not a path ({error}), so it ignores nothing. {}", hint(nearest))
            }
            Self::Unknown { path, nearest } => {
                format!(
                    "`{path}` in ignoreChanges names no field of this job, so it ignores nothing. {}",
                    hint(nearest)
                )
            }
            Self::EditIgnored(path) => format!(
                "the program changed `{path}`, but that field keeps its live value, so the edit will not be deployed. \
                 To deploy it, take the field out of ignoreChanges{}.",
                preserving_input(path)
            ),
            Self::FallsBack(paths) => format!(
                "the job is gone from Nomad, so these ignored fields go back to the program's values: {}",
                paths.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ")
            ),
            Self::CountOutOfBounds(path) => format!(
                "`{path}` is ignored or preserved, but Nomad refuses a count outside the group's scaling bounds, \
                 so it moves to the nearest bound."
            ),
        };
        f.write_str(&crate::property::show::without_markup(&text))
    }
}

/// The rest of the hint, for a field that an input may be holding back.
fn preserving_input(path: &Path) -> &'static str {
    match path.0.as_slice() {
        [_, _, last] if *last == "count".into() => " and turn preserveCounts off",
        [_, _, _, _, field, ..] if *field == "resources".into() => " and turn preserveResources off",
        _ => "",
    }
}
