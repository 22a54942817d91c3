//! What happens when the cluster, the way to it, or the plugin itself fails.

mod chaos;
mod flaky;
mod killed;
mod leader;
mod outage;
mod releases;
mod requests;
mod soak;

use std::env;

use serde_json::{Value, json};

use crate::support::{Plugin, Response, sleeper};

/// A number from the environment, for a longer run by hand.
pub fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is no number")))
}

/// A plugin that allows each attempt at a request this long.
fn hasty_plugin(address: &str, timeout: &str) -> Plugin {
    Plugin::prepared(&json!({ "address": address }), |command| {
        command.env("PULUMI_NOMAD_TIMEOUT", timeout);
    })
}

/// A [`sleeper`] with this `release` in its meta.
fn release(id: &str, name: &str) -> String {
    sleeper(id).replace("\"one\"", &format!("{name:?}"))
}

fn inputs(jobspec: &str) -> Value {
    json!({ "jobspec": jobspec })
}

/// An error with the headers that Nomad gives its own.
fn nomad_error(status: u16, body: &str) -> Response {
    Response::new(status, body).with_header("vary", "Accept-Encoding")
}
