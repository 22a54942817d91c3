//! `SchedulerConfig`.

use serde_json::json;

use super::*;
use crate::support::{Api, Relay, Reply, Request};

const ROUTE: &str = "/v1/operator/scheduler/configuration";

#[test]
fn settings_that_are_not_ours_survive_even_a_race() {
    let nomad = Agent::builder().acl().region("north").start();
    let relay = Relay::to(nomad.address());
    // This token can't read `/v1/agent/self`.
    let operator = nomad.mint_token(r#"operator { policy = "write" }"#);
    let plugin = Plugin::with_config(&json!({ "address": relay.address(), "secretId": operator }));
    let other = Api::clone(&nomad);
    relay.once(Request::is_write, move |_| {
        other.put(ROUTE, json!({ "PauseEvalBroker": true, "RejectJobRegistration": true }));
        Reply::Pass
    });

    let inputs = json!({ "schedulerAlgorithm": "spread", "preemptionConfig": { "sysbatch_scheduler_enabled": true } });
    let state = plugin.create(SCHEDULER, "scheduler", &inputs).unwrap();
    assert_eq!(relay.writes().len(), 2);
    let live = nomad.get(ROUTE)["SchedulerConfig"].take();
    let want = json!({
        "PauseEvalBroker": true, "RejectJobRegistration": true, "SchedulerAlgorithm": "spread",
        "PreemptionConfig": { "SysBatchSchedulerEnabled": true, "SystemSchedulerEnabled": false },
    });
    assert_eq!(live, with(&live, want));
    assert_eq!(state.id, "nomad-scheduler-configuration-north");
    assert_eq!(state.outputs["preemptionConfig"].as_object().unwrap().len(), 4);
    assert_settled(&plugin, &state, &inputs);

    assert_fails(plugin.import(SCHEDULER, "found", "nomad-scheduler-configuration-south"), &state.id);
    super::plugin(&nomad, nomad.address()).delete(&state).unwrap();
    assert_eq!(nomad.get(ROUTE)["SchedulerConfig"], live);
}
