//! Asks Nomad and the disk about a job.

pub mod parser;
