//! A Pulumi provider for HashiCorp Nomad.
//!
//! Calls come in through [`grpc`], pass the generic driver in [`provider`], reach one of the [`resources`] or
//! [`functions`], and go out through [`nomad`]. `docs/contributing/architecture.md` has the whole picture.

pub mod cli;
pub mod codegen;
pub mod error;
pub mod functions;
pub mod grpc;
pub mod inventory;
pub mod job;
pub mod list_cache;
pub mod nomad;
pub mod outside;
pub mod ownership;
pub mod package;
pub mod project;
pub mod property;
pub mod provider;
pub mod resources;
pub mod schema;
mod sync;
pub mod units;
pub mod version;
