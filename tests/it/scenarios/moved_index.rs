//! Others move a job's index all the time. That is never an error, and by itself no change.

use serde_json::{Value, json};

use crate::support::{Agent, Stack, job, sleeper, unique};

/// One job for each way to move the index, with and without `ignoreChanges: ["modifyIndex"]`.
struct Jobs {
    nomad: &'static Agent,
    stack: Stack,
    cases: Vec<Case>,
}

struct Case {
    id: String,
    way: Way,
    ignored: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Scale,
    Revert,
    Register,
}

impl Jobs {
    fn deploy() -> Self {
        let case = |way: Way, ignored| Case { id: unique(&format!("{way:?}")), way, ignored };
        let ways = [Way::Scale, Way::Revert, Way::Register];
        let cases = ways.into_iter().flat_map(|way| [case(way, &[]), case(way, &["modifyIndex"])]).collect();
        let nomad = Agent::shared();
        let jobs = Self { nomad, stack: Stack::new(nomad.address()), cases };
        jobs.declare("one");
        jobs.stack.up().assert_changes(&jobs.each("create"));
        jobs
    }

    fn declare(&self, release: &str) {
        let declare =
            |case: &Case| job(&sleeper(&case.id).replace("\"one\"", &format!("{release:?}"))).ignore(case.ignored);
        self.stack.resources(self.cases.iter().map(|case| (case.id.clone(), json!(declare(case)))).collect());
    }

    /// Moves every index, and leaves the scaled jobs with `count` and the others with `priority`.
    fn meddle(&self, count: u32, priority: u32) {
        for Case { id, way, .. } in &self.cases {
            let index = self.nomad.job(id)["JobModifyIndex"].take();
            let set_priority = |priority: u32| self.nomad.edit(id, |job| job["Priority"] = priority.into());
            match way {
                Way::Scale => self.nomad.scale(id, "main", count),
                Way::Register => [99, priority].into_iter().for_each(set_priority),
                Way::Revert => {
                    [priority, 99].into_iter().for_each(set_priority);
                    self.nomad.revert(id, self.nomad.version(id) - 1);
                }
            }
            assert_ne!(self.nomad.job(id)["JobModifyIndex"], index, "{id}");
        }
    }

    fn each(&self, op: &'static str) -> Vec<(&str, &str)> {
        self.cases.iter().map(|case| (case.id.as_str(), op)).collect()
    }

    fn live(&self) -> Vec<Value> {
        self.cases.iter().map(|case| self.nomad.job(&case.id)).collect()
    }
}

#[test]
fn an_update_succeeds_over_a_moved_index() {
    let jobs = Jobs::deploy();
    for (release, flags) in [("two", &[][..]), ("three", &["--refresh"])] {
        jobs.meddle(3, 70);
        jobs.declare(release);
        let run = jobs.stack.try_up(flags).success();

        for (case, live) in jobs.cases.iter().zip(jobs.live()) {
            assert_eq!(run.ops(&case.id).last().unwrap(), "update", "{} in {run}", case.id);
            let owned = json!([live["Meta"]["release"], live["TaskGroups"][0]["Count"], live["Priority"]]);
            assert_eq!(owned, json!([release, 1, 50]), "{} after up {flags:?}", case.id);
        }
        jobs.stack.assert_no_changes();
    }
}

#[test]
fn a_moved_index_with_the_same_content_is_no_change() {
    let jobs = Jobs::deploy();
    let versions = || jobs.live().iter().map(|job| job["Version"].clone()).collect::<Vec<_>>();
    for flags in [&["--expect-no-changes"][..], &["--expect-no-changes", "--refresh"]] {
        jobs.meddle(1, 50);
        let before = versions();
        jobs.stack.try_up(flags).success().assert_changes(&[]);
        assert_eq!(versions(), before);
    }
    jobs.meddle(1, 50);
    jobs.stack.try_refresh(&["--expect-no-changes"]).success();
    jobs.stack.assert_no_changes();
}
