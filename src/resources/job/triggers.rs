//! `restartTriggers` and forced replacements, as the restart token that they give the job.
//!
//! Anyone who can read the job can read its token, so secret triggers go into it only with a secret salt. A token is the
//! same in the run after a killed one, which then restarts nothing a second time.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Job, stored::StoredJob};
use crate::{
    error::{Error, Result},
    job::{
        plan::{FORCED, Trigger},
        state::digest,
    },
    property::Properties,
    provider::{Context, Stored},
};

pub const KEY: &str = "restartTriggers";
pub const SALT: &str = "__salt";

/// Adds the hidden input that holds the salt.
pub fn check(cx: &Context, declared: Option<&Job>, inputs: &mut Properties) -> Result<()> {
    if cx.is_secret(KEY) {
        let salt = declared.and_then(|declared| declared.salt.clone()).map_or_else(new_salt, Ok)?;
        inputs.values.insert(SALT.into(), salt.into());
    }
    Ok(())
}

fn new_salt() -> Result<String> {
    let mut bytes = [0; 24];
    #[allow(deprecated, reason = "that concerns key exchange, and not random numbers")]
    let filled = rustls::crypto::ring::default_provider().secure_random.fill(&mut bytes);
    filled.map_err(|_| Error::new("the system gives no random numbers to hide `restartTriggers` with"))?;
    Ok(BASE64_STANDARD.encode(bytes))
}

pub fn trigger(cx: &Context, inputs: &Job, stored: Option<&Stored<Job>>) -> Trigger {
    let Some(stored) = stored else { return Trigger::Same };
    let last = stored.last_run();
    match cx.replaced.as_ref().filter(|replaced| replaced.is_forced) {
        Some(replaced) => {
            // The state never learns a late token, so the next one can't be made from it.
            let seed = if replaced.is_late { json!(fastrand::u64(..)) } else { json!(stored.state().restart_token) };
            Trigger::Forced { token: format!("{FORCED}{}", digest(&seed, "")), is_late: replaced.is_late }
        }
        None if cx.is_unknown(KEY) => Trigger::Unknown,
        // An import takes the job as it runs.
        None if last.imported == Some(true) || last.triggers() == inputs.triggers() => Trigger::Same,
        None => Trigger::Changed,
    }
}

pub fn token(inputs: &Job, stored: Option<&Stored<Job>>) -> Option<String> {
    let seed = || match stored {
        // A killed run loses a salt that is not stored yet, so the first such token only differs from the one before.
        Some(stored) if inputs.salt.is_some() && inputs.salt != stored.declared.salt => {
            json!([stored.state().restart_token])
        }
        _ => json!([inputs.salt, inputs.triggers()]),
    };
    (!inputs.triggers().is_empty()).then(|| digest(&seed(), ""))
}

impl Job {
    fn triggers(&self) -> &[Value] {
        self.restart_triggers.as_deref().unwrap_or_default()
    }
}
