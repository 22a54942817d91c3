//! The rules for dispatching a parameterized job: when to do it, what the job accepts, and how to do it only once.

use std::collections::BTreeMap;

use serde_json::Value;

use super::state::digest;
use crate::{
    error::{Error, Result},
    nomad::Job,
};

/// The largest payload that Nomad takes, in bytes.
const PAYLOAD_LIMIT: usize = 16 * 1024;

/// What is known of the child that was dispatched last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nobody waits for it.
    Detached,
    /// The wait ended before the child did, or could not see it.
    Pending,
    Complete,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Detached => "detached",
            Self::Pending => "pending",
            Self::Complete => "complete",
            Self::Failed => "failed",
        }
    }

    /// A name that this release doesn't know is no verdict, so it never leads to another run.
    pub fn named(name: &str) -> Self {
        let verdicts = [Self::Detached, Self::Complete, Self::Failed];
        verdicts.into_iter().find(|status| status.name() == name).unwrap_or(Self::Pending)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Dispatch,
    /// Dispatch the same again, because the last child was seen to fail.
    Retry,
    /// Go on waiting for the last child.
    Await,
    /// Write nothing to Nomad, and store this status.
    Keep(Status),
}

/// What a run does. `last` is `None` if nothing has been dispatched with the program's present inputs.
pub fn plan(last: Option<Status>, detach: bool) -> Action {
    match last {
        None => Action::Dispatch,
        Some(status @ (Status::Complete | Status::Detached)) => Action::Keep(status),
        Some(_) if detach => Action::Keep(Status::Detached),
        Some(Status::Failed) => Action::Retry,
        Some(Status::Pending) => Action::Await,
    }
}

/// What a dispatch comes after.
#[derive(Clone, Copy)]
pub enum Past<'a> {
    /// The child that the state knows. With it, a change back to earlier inputs is a new dispatch.
    Stored(&'a str),
    /// In a Create, the child of the resource that is being replaced.
    Replaced(&'a str),
    /// In a Create that was shown no state: the `newest` child of the [`series`], and the parent's [`last_start`].
    Unknown { newest: Option<&'a Job>, last_start: u64 },
}

/// What all idempotency tokens of a resource begin with, by which its children can be found.
pub fn series(urn: &str) -> String {
    format!("pulumi-{}", digest(&Value::Null, urn))
}

/// The idempotency token. A run that repeats a killed one arrives at the same. Its form must stay as it is, or the run
/// that follows a killed one and an upgrade of the plugin would dispatch again.
///
/// Only a Create that is killed leaves no state, so a token tells whether a Create has sent it, and for which inputs.
pub fn token(urn: &str, inputs: &Value, past: Past<'_>) -> String {
    let created = format!("{}-{}", series(urn), digest(inputs, urn));
    let after = match past {
        Past::Stored(child) => return format!("{}-{}", series(urn), digest(inputs, child)),
        Past::Replaced(child) => Value::from(child),
        Past::Unknown { newest: Some(child), last_start } if child.number("CreateIndex") > last_start => {
            match child.0.get("DispatchIdempotencyToken").and_then(Value::as_str) {
                Some(token) if token.starts_with(&created) => return token.to_owned(),
                _ => child.id().into(),
            }
        }
        Past::Unknown { last_start, .. } => last_start.into(),
    };
    format!("{created}-{}", digest(&after, ""))
}

/// A Raft index that moves when the job is stopped or purged. `versions` is its history, and once edits have pushed the
/// stop out of that, the index falls back.
pub fn last_start(versions: &[Job]) -> u64 {
    let index = |job: &Job| if job.is_stopped() { job.modify_index() } else { job.number("CreateIndex") };
    versions.iter().map(index).max().unwrap_or(0)
}

/// A child as the batch job that it runs as. Nomad leaves the parent's `parameterized` block in it, and a job with that
/// block is taken to have nothing to wait for.
pub fn as_run(mut child: Job) -> Job {
    child.0.remove("ParameterizedJob");
    child
}

pub fn check_payload_size(payload: &str) -> Result<()> {
    if payload.len() <= PAYLOAD_LIMIT {
        return Ok(());
    }
    Err(Error::new(format_args!("`payload` has {} bytes, and Nomad takes at most {PAYLOAD_LIMIT}", payload.len()))
        .hint("store the data in a `Variable` or an artifact, and pass its name in `meta`"))
}

/// Refuses what Nomad would refuse of a dispatch of `parent`. An argument that is `None` is not known yet.
pub fn check_arguments(parent: &Job, meta: Option<&BTreeMap<String, String>>, payload: Option<&str>) -> Result<()> {
    let Some(block) = parent.0.get("ParameterizedJob").and_then(Value::as_object) else {
        return Err(Error::new("it is not a parameterized job").hint("give the job a `parameterized` block"));
    };
    let keys = |field: &str| -> Vec<&str> {
        block.get(field).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
    };
    let listed = |keys: Vec<&str>| (!keys.is_empty()).then(|| format!("`{}`", keys.join("`, `")));
    if let Some(meta) = meta {
        let (required, optional) = (keys("MetaRequired"), keys("MetaOptional"));
        if let Some(missing) = listed(required.iter().copied().filter(|key| !meta.contains_key(*key)).collect()) {
            return Err(Error::new(format_args!("`meta` lacks {missing}, which the job requires"))
                .hint("give `meta` every key in the job's `meta_required`"));
        }
        let is_unknown = |key: &&str| !required.contains(key) && !optional.contains(key);
        if let Some(unknown) = listed(meta.keys().map(String::as_str).filter(is_unknown).collect()) {
            return Err(Error::new(format_args!("`meta` has {unknown}, which the job does not accept"))
                .hint("check the spelling, or add the key to the job's `meta_optional`"));
        }
    }
    match (block.get("Payload").and_then(Value::as_str), payload.map(str::is_empty)) {
        (Some("required"), Some(true)) => Err(Error::new("the job requires a payload").hint("set `payload`")),
        (Some("forbidden"), Some(false)) => {
            Err(Error::new("the job forbids a payload").hint("remove `payload`, or allow it in the job"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Action::*, Status::*, *};

    fn job(fields: Value) -> Job {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn the_same_inputs_run_again_only_after_a_failure_that_was_seen() {
        for (last, awaited, detached) in [
            (None, Dispatch, Dispatch),
            (Some(Complete), Keep(Complete), Keep(Complete)),
            (Some(Detached), Keep(Detached), Keep(Detached)),
            (Some(Failed), Retry, Keep(Detached)),
            (Some(Pending), Await, Keep(Detached)),
        ] {
            assert_eq!((plan(last, false), plan(last, true)), (awaited, detached), "{last:?}");
            assert_eq!(last.map(|status| Status::named(status.name())), last);
        }
        assert_eq!(Status::named("from a later release"), Pending);
    }

    #[test]
    fn the_token_keeps_its_form() {
        // The starts of `printf nullu | sha256sum`, and of the same for `["seed"]seed/dispatch-1`.
        assert_eq!(
            token("u", &json!(["seed"]), Past::Stored("seed/dispatch-1")),
            "pulumi-679833c0a66eb6672c5df3dade631f93-930120e4164203e6c4897c4bcfa82d72"
        );
    }

    #[test]
    fn a_create_takes_over_only_what_a_killed_create_has_dispatched() {
        let (ours, others) = (json!(["a"]), json!(["b"]));
        let first = token("u", &ours, Past::Unknown { newest: None, last_start: 20 });
        let cases = [
            ("a killed first run", first.clone(), 20, true),
            ("the stop has left the history", first.clone(), 10, true),
            ("a killed replacement", token("u", &ours, Past::Replaced("old")), 20, true),
            ("a destroy has come since", first.clone(), 40, false),
            ("an update made it", token("u", &ours, Past::Stored("old")), 20, false),
            ("it had other inputs", token("u", &others, Past::Replaced("old")), 20, false),
        ];
        for (case, sent, last_start, is_taken) in cases {
            let child = job(json!({ "ID": "new", "CreateIndex": 30, "DispatchIdempotencyToken": sent }));
            let next = token("u", &ours, Past::Unknown { newest: Some(&child), last_start });
            assert_eq!(next == sent, is_taken, "{case}");
            assert!(sent.starts_with(&series("u")) && (is_taken || next != first), "{case}");
        }
    }

    #[test]
    fn a_stop_or_a_purge_is_a_new_start_and_an_edit_is_not() {
        let version =
            |created, index, stop| job(json!({ "CreateIndex": created, "JobModifyIndex": index, "Stop": stop }));
        assert_eq!(last_start(&[version(10, 20, false), version(10, 10, false)]), 10);
        assert_eq!(last_start(&[version(10, 30, false), version(10, 20, true), version(10, 10, false)]), 20);
        assert_eq!(last_start(&[version(40, 40, false)]), 40);
    }

    #[test]
    fn arguments_are_held_against_the_job_as_far_as_they_are_known() {
        for (rule, keys, payload, refusal) in [
            ("optional", Some(&["set"][..]), Some(""), None),
            ("required", Some(&["set", "size"]), Some("x"), None),
            ("required", None, None, None),
            ("optional", Some(&["size"]), None, Some("`meta` lacks `set`")),
            ("optional", Some(&["set", "Size", "z"]), None, Some("`meta` has `Size`, `z`")),
            ("required", None, Some(""), Some("the job requires a payload")),
            ("forbidden", None, Some("x"), Some("the job forbids a payload")),
        ] {
            let block = json!({ "Payload": rule, "MetaRequired": ["set"], "MetaOptional": ["size"] });
            let meta = keys.map(|keys| keys.iter().map(|key| ((*key).to_owned(), String::new())).collect());
            match (check_arguments(&job(json!({ "ParameterizedJob": block })), meta.as_ref(), payload), refusal) {
                (Ok(()), None) => {}
                (Err(error), Some(text)) if error.to_string().starts_with(text) => {}
                (outcome, _) => panic!("{rule} {keys:?} {payload:?}: {outcome:?}"),
            }
        }
        assert!(check_arguments(&job(json!({ "ParameterizedJob": null })), None, None).is_err());
        assert!(check_payload_size(&"x".repeat(16_384)).is_ok() && check_payload_size(&"é".repeat(8193)).is_err());
    }
}
