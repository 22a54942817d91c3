//! Decides whether a job has changed, and what to write if so.
