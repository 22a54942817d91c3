//! The mark that says which stack has written a job.
//!
//! It is a comment among the variables of a version's Submission. That is no part of the job, so it restarts
//! nothing, and it can only arrive with a new version.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::nomad::Submission;

const PREFIX: &str = "# Registered by Pulumi: ";

/// A URN names no organization, so stacks of the same names in two backends look alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    project: String,
    stack: String,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    #[serde(flatten)]
    pub by: Stack,
    /// The version that the stack wrote. Nomad copies a Submission to later ones.
    pub version: u64,
}

impl Stack {
    /// A URN reads `urn:pulumi:stack::project::type::name`.
    pub fn of_urn(urn: &str) -> Self {
        let mut parts = urn.trim_start_matches("urn:pulumi:").split("::").map(str::to_owned);
        Self { stack: parts.next().unwrap_or_default(), project: parts.next().unwrap_or_default() }
    }
}

impl Mark {
    pub fn find(variables: &str) -> Option<Self> {
        variables.lines().rev().find_map(|line| serde_json::from_str(line.strip_prefix(PREFIX)?).ok())
    }

    pub fn add_to(&self, mut submission: Submission) -> Submission {
        submission.variables += &format!("{PREFIX}{}\n", serde_json::json!(self));
        submission
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stack `{}` of project `{}`", self.stack.escape_debug(), self.project.escape_debug())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_one_line_of_comment_whatever_the_names_hold() {
        let mark = Mark { by: Stack::of_urn("urn:pulumi:dev\"\nx = 1::shop::nomad:index/job:Job::web"), version: 3 };
        let variables = mark.add_to(Submission { variables: "a = 1\n".into(), ..Submission::default() }).variables;
        let comment = r#"# Registered by Pulumi: {"project":"shop","stack":"dev\"\nx = 1","version":3}"#;
        assert_eq!(variables, format!("a = 1\n{comment}\n"));
        assert_eq!(Mark::find(&variables.replace('\n', "\r\n")), Some(mark));
        assert_eq!(Mark::find("# Registered by Pulumi: someone\n"), None);
    }
}
