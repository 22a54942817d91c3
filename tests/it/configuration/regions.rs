//! Two federated regions, with one provider each.

use serde_json::json;

use crate::releases::PROMOTION;
use crate::support::{Agent, Declared, Plugin, Slot, Stack, job, provider, sleeper, wait_for, wait_until};

#[test]
fn jobs_with_one_id_in_two_regions_are_two_jobs() {
    let east = Agent::builder().region("east").start();
    let west = Agent::builder().region("west").join(&east).start();
    wait_until("the regions to meet", || [&east, &west].iter().all(|nomad| nomad.list("/v1/regions").len() == 2));

    // Both providers talk to the east, which passes the west's requests on.
    let stack = Stack::with_config(json!({}));
    let mut resources = json!({
        "in-east": provider(json!({ "address": east.address(), "region": "east" })),
        "in-west": provider(json!({ "address": east.address(), "region": "west" })),
        "web-east": job(&sleeper("web")).provider("in-east"),
        "web-west": job(&sleeper("web").replace("\"one\"", "\"two\"")).provider("in-west"),
    });
    let lookup =
        json!({ "function": "nomad:getJob", "arguments": { "jobId": "${web-west.name}" }, "return": "region" });
    let mut lookup = json!({ "fn::invoke": lookup });
    lookup["fn::invoke"]["options"] = json!({ "provider": "${in-west}", "dependsOn": ["${web-west}"] });
    stack.program(json!({ "resources": resources, "outputs": { "region": lookup } })).up();
    assert_eq!([&east, &west].map(|nomad| nomad.job("web")["Meta"]["release"].take()), ["one", "two"]);
    assert_eq!(stack.outputs()["region"], "west");
    stack.resources(resources.clone()).try_refresh(&["--expect-no-changes"]).success();

    // A promotion finds its deployment in whichever region it is.
    let deployment = wait_for("a deployment", || west.get("/v1/job/web/deployment")["ID"].as_str().map(str::to_owned));
    let promotion = Declared::new(PROMOTION, "promotion", json!({ "deploymentId": deployment, "groups": ["other"] }));
    promotion.preview(&Plugin::new(east.address()), &Slot::default()).failure("it has no group `other`");

    west.stamp("web", "release", "by hand");
    stack.refresh().assert_changes(&[("web-west", "refresh-update")]);
    stack.up().assert_changes(&[("web-west", "update")]);
    assert_eq!((west.job("web")["Meta"]["release"].as_str(), east.version("web")), (Some("two"), 0));

    // The job that the program still declares in the east must not shield its namesake.
    resources.as_object_mut().unwrap().remove("web-west");
    stack.resources(resources).up().assert_changes(&[("web-west", "delete")]);
    assert_eq!([&east, &west].map(|nomad| nomad.job("web")["Stop"].take()), [false, true]);
    stack.destroy();
    assert_eq!(east.job("web")["Stop"], true);
}
