//! The everyday life of a job, through the real CLI. Each scenario ends on a preview that finds nothing to do.

mod errors;
mod languages;
mod meta;
mod moved_index;
mod namespaces;
mod no_false_diff;
mod older_programs;
