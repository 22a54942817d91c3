//! `DeploymentPromotion`.

use std::thread;

use serde_json::{Value, json};

use super::{PROMOTION, deploy, latest_deployment, with_canary};
use crate::functions::NOMAD;
use crate::support::{Agent, Declared, Op, Plugin, Relay, Slot, unique, wait_until};

fn declare(inputs: Value) -> Declared {
    Declared::new(PROMOTION, "promotion", inputs)
}

#[test]
fn one_group_is_promoted_by_the_program_and_the_other_by_a_person() {
    let namespace = unique("shop");
    let (nomad, web) = (NOMAD.create_namespace(&namespace), with_canary());
    let rules = format!("namespace {namespace:?} {{ capabilities = [\"read-job\", \"submit-job\"] }}");
    let (relay, token) = (Relay::to(nomad.address()), NOMAD.mint_token(&rules));
    let plugin = Plugin::with_config(&json!({ "address": relay.address(), "secretId": token }));
    let two_groups = |jobspec: String| {
        let (head, group) = jobspec.trim_end().strip_suffix('}').unwrap().split_once("group \"web\"").unwrap();
        format!("{head}group \"web\"{group}group \"api\"{group}}}")
    };
    let promoted =
        || ["api", "web"].map(|group| latest_deployment(&nomad, &web.id)["TaskGroups"][group]["Promoted"] == true);
    let (mut api, mut rest) = (Slot::default(), Slot::default());

    // A first deployment has no canaries.
    let id = deploy(&nomad, &web.id, &two_groups(web.hcl()));
    declare(json!({ "deploymentId": id, "groups": ["apj"] })).preview(&plugin, &api).failure("it has no group `apj`");
    declare(json!({ "deploymentId": id, "groups": ["api"] })).up(&plugin, &mut api).success(Op::Create);
    assert_eq!(latest_deployment(&nomad, &web.id)["Status"], "successful");
    assert_eq!(relay.writes(), [""; 0]);

    let id = deploy(&nomad, &web.id, &two_groups(web.running("exec sleep 3601").hcl()));
    let one_group = declare(json!({ "deploymentId": id, "groups": ["api"] }));
    one_group.preview(&plugin, &api).success(Op::Update).assert_says("group `api` will be promoted");
    one_group.up(&plugin, &mut api).success(Op::Update).assert_says("1 canary became healthy");
    assert_eq!((promoted(), &api.current.unwrap().outputs["status"]), ([true, false], &json!("running")));

    relay.take();
    let reader = NOMAD.mint_token(&rules.replace(", \"submit-job\"", ""));
    let plugin = Plugin::with_config(&json!({ "address": relay.address(), "secretId": reader }));
    let manual = declare(json!({ "deploymentId": id, "manual": true }));
    let command = format!("nomad deployment promote -namespace={namespace} {}", &id[..8]);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| manual.up(&plugin, &mut rest));
        wait_until("the status line", || {
            waiting.is_finished() || plugin.take_logs().iter().any(|log| log.message.contains(&command))
        });
        assert_eq!((promoted(), waiting.is_finished()), ([true, false], false));
        nomad.put(&format!("/v1/deployment/promote/{id}"), json!({ "DeploymentID": id, "All": true }));
        waiting.join().unwrap().success(Op::Create);
    });
    assert_eq!(latest_deployment(&nomad, &web.id)["Status"], "successful");

    // Once it has succeeded, the deployment is not needed again.
    nomad.purge(&web.id);
    let (state, diff) = plugin.refresh(rest.current.as_ref().unwrap(), &[]).unwrap().unwrap();
    declare(json!({ "deploymentId": id })).up(&plugin, &mut rest).success(Op::Update);
    plugin.delete(&state).unwrap();
    assert_eq!((diff.changes, relay.writes()), (false, vec![]));
}

#[test]
fn a_deployment_that_cannot_be_promoted_is_an_error() {
    let (nomad, web) = (Agent::shared_with_client(), with_canary());
    let relay = Relay::to(nomad.address());
    let plugin = Plugin::new(relay.address());
    let of = |id: &str| declare(json!({ "deploymentId": id }));
    let up = |declared: Declared| declared.up(&plugin, &mut Slot::default());
    up(of(&deploy(nomad, &web.id, &web.hcl()))).success(Op::Create);

    let superseded = deploy(nomad, &web.id, &web.running("exec sleep 3601").hcl());
    wait_until("the canary", || latest_deployment(nomad, &web.id)["TaskGroups"]["web"]["HealthyAllocs"] == 1);
    let manual = declare(json!({ "deploymentId": superseded, "manual": true }));
    up(Declared { timeout: 2.0, ..manual }).failure("in time");

    let failed = deploy(nomad, &web.id, &web.after("exit 3").hcl());
    up(of(&failed)).failure("Exit Code: 3");
    of(&failed).preview(&plugin, &Slot::default()).failure("Failed due to unhealthy allocations");
    up(of(&superseded)).failure("Cancelled due to newer version of job");
    up(of("00000000-0000-0000-0000-000000000000")).failure("Nomad has no deployment");
    up(of(&failed[..8])).failure("is not a UUID");
    up(of("")).success(Op::Create).assert_says("`detach: false`");
    assert_eq!(relay.writes(), [""; 0]);
    nomad.stop(&web.id);
}
