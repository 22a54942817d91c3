//! Drift in every resource but `Job`.

mod cases;
mod cost;
mod stacks;
mod table;
