//! Tests that drive the built plugin against a real Pulumi CLI and real Nomad agents. `make test` runs them.
//!
//! They are modules of one binary so that they link once and share agents. Start reading at [`support`].

// A test fails by panicking, and so does any helper of one.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing, clippy::string_slice)]
// `json!` recurses once for each key of an object.
#![recursion_limit = "512"]

pub mod support;

mod accidents;
mod architecture;
mod cli;
mod configuration;
mod drift;
mod ecosystem;
mod faults;
mod functions;
mod harness;
mod init;
mod install;
mod job_import;
mod job_outputs;
mod job_owners;
mod job_versions;
mod jobspecs;
mod lifecycle;
mod manual;
mod multiregion;
mod oracle;
mod permissions;
mod plan;
mod python;
mod reference;
mod releases;
mod replacement;
mod requests;
mod resources;
mod restarts;
mod review;
mod safety;
mod scenarios;
mod schema;
mod standing;
mod state;
mod troubleshooting;
mod typed;
mod volumes;
mod waiting;
mod watch;
mod wire;
