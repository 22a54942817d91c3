//! A Pulumi provider for HashiCorp Nomad.

pub mod job;

pub mod jobspec;

pub mod nomad;

pub mod parser;

pub mod plan;

pub mod property;

pub mod rollout;
