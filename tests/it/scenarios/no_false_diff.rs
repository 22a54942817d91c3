//! What changes nothing in the job is no change.

use serde_json::json;

use crate::support::{Agent, Stack, job, sleeper, wait_until};

#[test]
fn layout_overridden_defaults_and_the_life_of_a_cluster_are_no_change() {
    // No jobspec names the region, and it is not the one that Nomad's parser assumes.
    let nomad = Agent::builder().region("east").client().start();
    let stack = Stack::new(nomad.address());
    let declare = |edit: &dyn Fn(&str) -> String| {
        stack.resources(json!({
            "shop": job(&edit(include_str!("shop.nomad.hcl"))).vars(json!({ "tag": "1.0" })),
            "report": job(&edit(include_str!("report.nomad.hcl"))).vars(json!({ "tag": "1.0" })),
            "web": job(&edit(&sleeper("web"))).set("readAllocationIds", true),
        }));
    };
    let assert_nothing_to_do = |flags: &[&str]| {
        stack.try_up(flags).success().assert_changes(&[]);
        assert_eq!(["shop", "report.nightly", "web"].map(|id| nomad.version(id)), [0; 3]);
    };

    declare(&str::to_owned);
    stack.up().assert_changes(&[("shop", "create"), ("report", "create"), ("web", "create")]);
    let shop = nomad.job("shop");
    assert_eq!((shop["TaskGroups"].as_array().unwrap().len(), &shop["Region"]), (6, &json!("east")));

    // The job turns from pending to running and stable, and its allocation is replaced.
    let first = nomad.wait_for_running("web", 1);
    wait_until("a stable job", || nomad.job("web")["Stable"] == true);
    nomad.put(&format!("/v1/allocation/{}/stop", first[0]), json!({}));
    wait_until("another allocation", || nomad.wait_for_running("web", 1) != first);
    nomad.put("/v1/job/report.nightly/periodic/force", json!({}));
    assert_nothing_to_do(&[]);
    assert_nothing_to_do(&["--refresh"]);

    declare(&|text| text.replace("\n\n", "\n\n\n"));
    assert_nothing_to_do(&[]);
    declare(&|text| format!("# Owned by the shop team.\n{text}"));
    assert_nothing_to_do(&["--refresh"]);
    declare(&|text| text.replace("\"latest\"", "\"stable\""));
    assert_nothing_to_do(&[]);

    stack.try_refresh(&["--expect-no-changes"]).success();
    stack.assert_no_changes();
}
