//! How many requests it takes, and what happens when they are refused.

use std::thread;

use serde_json::{Value, json};

use crate::{
    resources::*,
    support::{Relay, Reply, Response, unique},
};

#[test]
fn sixty_variables_and_sixty_policies_take_a_few_requests() {
    let nomad = Agent::shared_with_acl();
    let (relay, prefix) = (Relay::to(nomad.address()), unique("many"));
    let creator = plugin(nomad, relay.address());
    let pair = |number: usize| {
        let name = format!("{prefix}-{number}");
        [
            (VARIABLE, json!({ "path": name, "items": { "k": "v" } })),
            (POLICY, json!({ "name": name, "rulesHcl": RULES })),
        ]
        .map(|(token, inputs)| (creator.create(token, &name, &inputs).unwrap(), inputs))
    };
    let all: Vec<(State, Value)> = (0..60).flat_map(pair).collect();
    nomad.put(&format!("/v1/var/{prefix}-40"), json!({ "Items": { "k": "by hand" } }));
    let preview = |config: Value| {
        relay.take();
        let plugin = Plugin::with_config(&config);
        let changed = all.iter().filter(|(state, inputs)| plugin.diff(state, inputs, &[]).unwrap().changes);
        (changed.map(|(state, _)| state.id.clone()).collect::<Vec<_>>(), relay.take().len(), plugin.take_messages())
    };
    let as_holder_of = |token: &str| preview(json!({ "address": relay.address(), "secretId": token }));

    let (changed, requests, _) = as_holder_of(nomad.token().unwrap());
    assert_eq!(changed, [format!("{prefix}-40@default")]);
    assert!(requests <= 14, "{requests} requests");

    // A list that fails is no outage.
    for fault in [|| Reply::Send(Response::new(504, "Gateway Timeout")), || Reply::Stall] as [fn() -> Reply; 2] {
        relay.on(move |call| if call.request.path == "/v1/acl/policies" { fault() } else { Reply::Pass });
        let config = json!({ "address": relay.address(), "secretId": nomad.token() });
        let plugin = Plugin::prepared(&config, |command| _ = command.env("PULUMI_NOMAD_TIMEOUT", "3s"));
        let changed = all.iter().filter(|(state, inputs)| plugin.diff(state, inputs, &[]).unwrap().changes).count();
        let messages = plugin.take_messages();
        assert!(changed == 1 && !messages.contains("drift was not checked"), "{messages}");
    }
    relay.heal();

    // This token may read the variables, but neither list them nor read a policy.
    let rules = r#"namespace "default" { variables { path "*" { capabilities = ["read"] } } }"#;
    let (changed, requests, messages) = as_holder_of(&nomad.mint_token(rules));
    assert_eq!((changed.len(), messages.matches("drift was not checked").count()), (1, 1), "{messages}");
    assert!(requests <= 70, "{requests} requests");

    for address in ["http://127.0.0.1:1", Relay::fake(|_| Response::new(403, "Permission denied")).address()] {
        let (changed, _, messages) = preview(json!({ "address": address }));
        assert_eq!((changed.len(), messages.matches("drift was not checked").count()), (0, 1), "{messages}");
    }
}

#[test]
fn many_binding_rules_are_created_with_one_list() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let plugin = plugin(nomad, relay.address());
    let method = plugin.create(AUTH_METHOD, "method", &jwt_method(&unique("method"))).unwrap().id;
    relay.take();
    thread::scope(|scope| {
        for number in 0..20 {
            let inputs =
                json!({ "authMethod": method, "bindType": "role", "bindName": format!("role-{}", number % 10) });
            let plugin = &plugin;
            scope.spawn(move || plugin.create(BINDING_RULE, &format!("rule-{number}"), &inputs).unwrap());
        }
    });
    let requests = relay.take();
    let lists = requests.iter().filter(|exchange| exchange.request.path == "/v1/acl/binding-rules").count();
    assert_eq!((lists, requests.len()), (1, 1 + 2 * 20));
    assert_eq!(nomad.list("/v1/acl/binding-rules").iter().filter(|rule| rule["AuthMethod"] == method).count(), 20);
}
