//! Judges a rollout from what was observed of it.
