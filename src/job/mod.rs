//! Everything about jobs that doesn't depend on Pulumi's calls. Each module imports only those above it here.
//!
//! | Module | Does | Pure |
//! | --- | --- | --- |
//! | [`model`] | Knows the job's fields, and what a server adds to them | yes |
//! | [`spec`] | Knows a job as typed data, and writes it as HCL | yes |
//! | [`jobspec`] | Prepares a jobspec for Nomad's parser | yes |
//! | [`state`] | Says what is stored between runs | yes |
//! | [`diff`] | Finds the fields that differ, and merges in those that others own | yes |
//! | [`rollout`] | Judges whether a version has succeeded | yes |
//! | [`dispatch`] | Decides when a parameterized job is dispatched | yes |
//! | [`templates`] | Finds the tasks that read a variable | yes |
//! | [`plan`] | Decides what to do | yes |
//! | [`observe`] | Fetches what the plan needs | no |
//! | [`apply`] | Carries a plan out: writes, waits and stops | no |

pub mod apply;
pub mod diff;
pub mod dispatch;
pub mod jobspec;
pub mod model;
pub mod observe;
pub mod plan;
pub mod rollout;
pub mod spec;
pub mod state;
pub mod templates;
