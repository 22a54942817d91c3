//! What stands in the way of running a failed service again.
//!
//! A failed allocation keeps its place through every version that leaves its tasks alone, until Nomad reschedules it.
//! That can be forced, but only in a group whose policy allows rescheduling.

use serde_json::{Value, json};

use crate::job::model::tree::Tree;
use crate::nomad::{Allocation, Job};

/// The groups in which a failed allocation holds a place, each with whether Nomad can be made to reschedule it.
pub fn stranded_groups<'a>(job: &'a Job, allocations: &[Allocation]) -> Vec<(&'a str, bool)> {
    let is_stranded = |spec: &&Value| {
        allocations.iter().any(|each| each.task_group == spec.text("Name") && each.has_failed() && each.holds_a_place())
    };
    job.groups().filter(is_stranded).map(|spec| (spec.text("Name"), reschedules(spec))).collect()
}

/// `job` with rescheduling allowed in every group. Nomad applies such a change in place, so no task restarts.
pub fn with_rescheduling(job: &Job) -> Job {
    const HOUR: u64 = 3_600_000_000_000;
    let mut job = job.clone();
    let groups = job.0.get_mut("TaskGroups").and_then(Value::as_array_mut).into_iter().flatten();
    for group in groups.filter(|spec| !reschedules(spec)).filter_map(Value::as_object_mut) {
        let policy = json!({
            "Attempts": 1, "Interval": 2 * HOUR, "Delay": HOUR, "DelayFunction": "constant", "Unlimited": false,
        });
        group.insert("ReschedulePolicy".to_owned(), policy);
    }
    job
}

fn reschedules(spec: &Value) -> bool {
    spec.pointer("/ReschedulePolicy/Unlimited").and_then(Value::as_bool).unwrap_or(false)
        || spec.pointer("/ReschedulePolicy/Attempts").and_then(Value::as_u64).unwrap_or(0) > 0
}
