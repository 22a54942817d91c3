//! The calls that Pulumi's other tools make: the Terraform converter's, and a debugger's.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::support::{
    Agent, JOB, Plugin, Relay, SERVE, Script, Stack, provider,
    pulumirpc::{GetMappingRequest, GetMappingsRequest},
    tools,
};

#[test]
fn the_mapping_gives_terraforms_names_our_tokens() {
    let stack = Stack::with_config(json!({}));
    let run = stack.pulumi(&["package", "get-mapping", "terraform", tools::plugin().to_str().unwrap()]).success();
    let mapping: Value = serde_json::from_str(&run.stdout).unwrap();
    let tokens = |section: &str| mapping[section].as_object().unwrap().len();
    assert_eq!((tokens("resources"), tokens("dataSources")), (18, 29));
    for (at, want) in [
        ("/resources/nomad_job/tok", json!(JOB)),
        ("/resources/nomad_quota_specification/tok", json!("nomad:index/quoteSpecification:QuoteSpecification")),
        ("/dataSources/nomad_scheduler_config/tok", json!("nomad:index/getSchedulerPolicy:getSchedulerPolicy")),
        ("/provider/schema/auth_jwt/maxItems", json!(1)),
        ("/provider/resources/nomad_acl_policy/rules_hcl", json!({ "type": 4, "required": true })),
        ("/provider/resources/nomad_job/modify_index", json!({ "type": 4, "computed": true })),
        ("/provider/resources/nomad_job/hcl2/maxItems", json!(1)),
        ("/provider/resources/nomad_job/hcl2/element/resource/vars/element", json!({ "schema": { "type": 4 } })),
        ("/provider/resources/nomad_acl_role/policy/element/resource/name/type", json!(4)),
        ("/provider/resources/nomad_acl_token/policies/element/schema/type", json!(4)),
    ] {
        assert_eq!(mapping.pointer(at), Some(&want), "{at}");
    }

    let plugin = Plugin::start(|_| {});
    for (key, asked, providers, found) in [
        ("terraform", "nomad", vec!["nomad"], "nomad"),
        ("terraform", "aws", vec!["nomad"], ""),
        ("helm", "", vec![], ""),
    ] {
        let listed = plugin.rpc(async |client| client.get_mappings(GetMappingsRequest { key: key.into() }).await);
        assert_eq!(listed.unwrap().providers, providers);
        let request = GetMappingRequest { key: key.into(), provider: asked.into() };
        let reply = plugin.rpc(async |client| client.get_mapping(request).await).unwrap();
        assert_eq!((reply.provider.as_str(), reply.data.is_empty()), (found, found.is_empty()));
    }
}

#[test]
fn one_attached_process_serves_every_provider_of_several_runs() {
    let nomad = Agent::shared();
    let (relay, stack) =
        (Relay::to(nomad.address()), Stack::without_plugin(json!({ "nomad:address": nomad.address() })));
    let mut plugin = stack.command(tools::plugin()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let port = BufReader::new(plugin.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    stack.env("PULUMI_DEBUG_PROVIDERS", &format!("nomad:{port}"));

    let [direct, relayed] = [(); 2].map(|()| Script::new("service", SERVE));
    let program = |age: &str| {
        json!({
            "other": provider(json!({ "address": relay.address() })),
            format!("direct-{age}"): direct.resource().option("dependsOn", ["${other}"]),
            "relayed": relayed.resource().provider("other"),
        })
    };
    stack.resources(program("old")).up();
    let registered: Vec<Value> = relay
        .take()
        .iter()
        .filter(|it| it.request.is_register())
        .map(|it| it.request.json()["Job"]["ID"].take())
        .collect();
    assert_eq!(registered, [json!(relayed.id)], "each provider keeps its own address");

    // Messages reach the engine of this run, and the guard remembers nothing of the last.
    stack.resources(program("new")).up().assert_says("stays in place");
    stack.destroy();
    assert_eq!([&direct, &relayed].map(|script| nomad.version(&script.id)), [1, 1]);
    plugin.kill().unwrap();
    plugin.wait().unwrap();
}
