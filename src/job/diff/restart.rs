//! The one meta key that is the provider's. Nomad replaces a job's allocations when its meta changes, so a new token
//! there restarts the job through its `update` block.
//!
//! No program declares the key, so a comparison keeps its live value like that of any other tool's key.

use std::sync::Arc;

use serde_json::Value;

use super::change::Change;
use super::decide::Decision;
use super::desired::as_job;
use super::place::{Hop, Place};
use crate::job::model::tree::Tree;
use crate::nomad::Job;

pub const RESTART_KEY: &str = "pulumi_restart";

pub fn restart_token(job: &Job) -> Option<&str> {
    job.0.get("Meta")?.get(RESTART_KEY)?.as_str()
}

fn place() -> Place {
    Place(vec![Hop::Field("Meta".into()), Hop::Key(RESTART_KEY.into())])
}

impl Decision {
    /// Gives the job this token, or none. That is a change if `live` has another.
    pub fn set_restart_token(&mut self, token: Option<&str>, live: Option<&Job>) {
        if restart_token(&self.job) != token {
            let mut job = Value::Object(self.job.0.clone());
            match token {
                Some(token) => job.slot("Meta").set(RESTART_KEY, token),
                None => drop(job.slot("Meta").unset(RESTART_KEY)),
            }
            self.job = Arc::new(as_job(job));
        }
        if live.is_some_and(|live| restart_token(live) != token) {
            self.changes.push(Change::at(place()));
        }
    }
}

impl Change {
    pub fn is_restart(&self) -> bool {
        self.place == place()
    }
}
