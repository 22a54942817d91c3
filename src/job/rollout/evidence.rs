//! Puts into words what a node can tell of a failure: the output of a check, and the end of a log.

use super::explain::{CAUSE_IN_ERROR, short, shorten};
use crate::job::model::tree::Tree;
use crate::nomad::{Allocation, AllocationStatus, CheckResult, Job};

/// The most characters that are shown of one line of a log.
const LONGEST_LOG_LINE: usize = 400;

/// Whether the job has a check that Nomad runs itself. The results of Consul's checks are not in Nomad's API.
pub fn has_nomad_checks(job: &Job) -> bool {
    let owners = job.groups().flat_map(|group| group.items("Tasks").iter().chain([group]));
    let mut services = owners.flat_map(|owner| owner.items("Services"));
    services.any(|service| service.text("Provider") == "nomad" && !service.items("Checks").is_empty())
}

/// The allocations of this version of the job that run and have not been found healthy, newest first.
pub fn unproven<'a>(job: &Job, allocations: &'a [Allocation]) -> Vec<&'a Allocation> {
    let is_unproven = |each: &&Allocation| {
        each.job_version == job.version()
            && each.client_status == AllocationStatus::Running
            && each.deployment_status.healthy != Some(true)
    };
    let mut unproven: Vec<_> = allocations.iter().filter(is_unproven).collect();
    unproven.sort_by_key(|each| std::cmp::Reverse(each.create_index));
    unproven
}

/// One cause for each check that fails, however many allocations it fails in. A check that Nomad is told to ignore
/// holds up no deployment, and is left out.
pub fn failing_checks(results: &[(&Allocation, CheckResult)], secret: bool) -> Vec<String> {
    let mut failing: Vec<_> =
        results.iter().filter(|(_, result)| result.status == "failure" && result.mode != "readiness").collect();
    let name = |(allocation, result): &&(&Allocation, CheckResult)| {
        (allocation.task_group.clone(), result.service.clone(), result.check.clone())
    };
    failing.sort_by_key(name);
    failing.dedup_by_key(|each| name(each));
    let cause = |(allocation, result): &(&Allocation, CheckResult)| {
        let place = format!("group `{}`, allocation {}", allocation.task_group, short(&allocation.id));
        let status = if result.status_code == 0 { String::new() } else { format!("HTTP {} ", result.status_code) };
        if secret {
            return format!("{place}: a check fails: {status}(its name and output are hidden, as the job is secret)");
        }
        let output = printable(result.output.strip_prefix("nomad: ").unwrap_or(&result.output));
        format!("{place}, check `{}`: {}", result.check, shorten(&format!("{status}{output}"), CAUSE_IN_ERROR))
    };
    failing.into_iter().map(cause).collect()
}

/// How much of a log to fetch for its last `count` lines.
pub fn log_bytes(count: usize) -> usize {
    (count * LONGEST_LOG_LINE).max(16 * 1024)
}

/// The last `count` lines that are not blank, of a `tail` that was fetched with [`log_bytes`].
pub fn last_lines(tail: &[u8], count: usize) -> Vec<String> {
    let text = String::from_utf8_lossy(tail);
    let mut lines: Vec<_> = text.split(['\n', '\r']).map(printable).filter(|line| !line.trim().is_empty()).collect();
    // A tail of the full size starts somewhere within a line.
    let partial = usize::from(tail.len() >= log_bytes(count) && lines.len() > 1);
    let cut = |line: String| match line.chars().count() {
        ..=LONGEST_LOG_LINE => line,
        _ => line.chars().take(LONGEST_LOG_LINE - 1).chain(['…']).collect(),
    };
    lines.drain(partial.max(lines.len().saturating_sub(count))..).map(cut).collect()
}

/// `text` without what would steer a terminal: escape sequences, control characters and Pulumi's colour markup.
fn printable(text: &str) -> String {
    let mut shown = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\x1b' if letters.next_if_eq(&'[').is_some() => _ = letters.find(|last| ('@'..='~').contains(last)),
            '\t' | '\n' => shown.push(' '),
            '\u{feff}' => {}
            _ if letter.is_control() => {}
            _ => shown.push(letter),
        }
    }
    shown.trim_end().replace("<{%", "<{ %")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_cut_to_its_last_lines_and_cannot_steer_the_terminal() {
        let (long, full) = ("é".repeat(500), format!("{}\nwhole", "x".repeat(log_bytes(2))));
        for (tail, want) in [
            (&b""[..], &[][..]),
            (b"one\ntwo\n\nthree\n", &["two", "three"]),
            (b"\xef\xbb\xbfone\r\n  two\r\n", &["one", "  two"]),
            (b"\x1b[1;31mred\x1b[0m\x07\tbell", &["red bell"]),
            (b"<{%fg 1%}> \xff", &["<{ %fg 1%}> \u{fffd}"]),
            (long.as_bytes(), &[&format!("{}…", "é".repeat(399))]),
            (full.as_bytes(), &["whole"]),
        ] {
            assert_eq!(last_lines(tail, 2), want);
        }
    }

    #[test]
    fn a_check_is_named_once_and_only_if_it_holds_the_deployment_up() {
        let allocation = |id: &str| Allocation { id: id.into(), task_group: "web".into(), ..Allocation::default() };
        let (new, old) = (allocation("new"), allocation("old"));
        let result = |check: &str, status: &str, mode: &str, status_code, output: &str| {
            let [check, status, mode, output] = [check, status, mode, output].map(str::to_owned);
            CheckResult { check, status, mode, status_code, output, service: "web".into() }
        };
        let results = [
            (&new, result("door", "failure", "healthiness", 0, "connection refused")),
            (&new, result("page", "failure", "healthiness", 503, "no\ndatabase")),
            (&new, result("fine", "success", "healthiness", 200, "nomad: http ok")),
            (&new, result("ignored", "failure", "readiness", 0, "connection refused")),
            (&old, result("door", "failure", "healthiness", 0, "connection refused")),
        ];
        let want = [
            "group `web`, allocation new, check `door`: connection refused",
            "group `web`, allocation new, check `page`: HTTP 503 no database",
        ];
        assert_eq!(failing_checks(&results, false), want);
        let hidden = failing_checks(&results, true).concat();
        assert!(hidden.contains("HTTP 503") && !hidden.contains("page") && !hidden.contains("database"), "{hidden}");
    }
}
