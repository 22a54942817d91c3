//! The least policy for each resource and function, read from the tables in `docs/reference/permissions.md`.

use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use super::*;
use crate::support::{Spare, sleeper, tools, unique, wait_for};

/// The first three have tests of their own, and the last two need Nomad Enterprise.
const NOT_TRIED_HERE: [&str; 5] = ["Job", "DeploymentPromotion", "JobDispatch", "QuoteSpecification", "SentinelPolicy"];

/// As much as a client token can have.
const STRONGEST: &str = r#"
namespace "*" { policy = "write" }
node_pool "*" { policy = "write" }
node { policy = "write" }
operator { policy = "write" }
"#;

/// The cells that follow the name in its row.
fn row(name: &str) -> Vec<String> {
    let page = fs::read_to_string(tools::root().join("docs/reference/permissions.md")).unwrap();
    let mut rows = page.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |")?.split_once(" | "));
    let (_, cells) =
        rows.find(|(names, _)| names.contains(&format!("`{name}`"))).unwrap_or_else(|| panic!("no row for {name}"));
    cells.split(" | ").map(str::to_owned).collect()
}

/// Fails the test unless `works` holds with the rights in the cell, and with nothing less.
fn assert_least(name: &str, cell: &str, works: impl Fn(&dyn Fn() -> Plugin) -> bool) {
    let nomad = &Spare::shared().nomad;
    let works_with = |token: &str| {
        // A policy names its namespace or pool, so each try finds what the last one has left.
        let config = json!({ "address": nomad.address(), "secretId": token, "adoptExisting": true });
        works(&|| Plugin::prepared(&config, |command| _ = command.env("NOMAD_NAMESPACE", "shop")))
    };
    match cell {
        "Nothing" => return assert!(works_with(""), "{name} needs a token"),
        "A management token" => {
            assert!(works_with(nomad.token().unwrap()), "{name} fails");
            return assert!(!works_with(&nomad.mint_token(STRONGEST)), "{name} needs no management token");
        }
        _ => {}
    }
    let rules: Vec<&str> = cell.split('`').skip(1).step_by(2).collect();
    // A policy can't be empty, and this right is of no use to anything here.
    let works_under = |policy: &str| works_with(&nomad.mint_token(&format!("{policy}\nagent {{ policy = \"read\" }}")));
    let policy = rules.join("\n");
    assert!(works_under(&policy), "{name} needs more than {policy}");
    let lists = Regex::new(r"\[(.+?, .+?)\]").unwrap();
    let capabilities = lists.captures_iter(&policy).flat_map(|found| found.get(1).unwrap().as_str().split(", "));
    for part in capabilities.chain(rules.iter().copied()) {
        let weaker = policy.replacen(part, "", 1).replace("[, ", "[").replace(", ,", ",");
        assert!(!works_under(&weaker), "{name} can do without {part}");
    }
}

/// New inputs for a resource in the namespace `shop`, and an edit to them.
fn sample(kind: &str, base: &str) -> (Value, Value) {
    let (nomad, name) = (&Spare::shared().nomad, unique("least"));
    let described = json!({ "description": name });
    let host = json!({ "name": name, "namespace": "shop", "capabilities": writer() });
    let csi = with(&host, json!({ "volumeId": name, "pluginId": Spare::csi().id }));
    let (parameters, remounted) =
        (json!({ "parameters": { "mode": "0777" } }), json!({ "mountOptions": { "fsType": "xfs" } }));
    match kind {
        "AclAuthMethod" => (jwt_method(&name), json!({ "maxTokenTtl": "1h" })),
        "AclBindingRule" => (json!({ "authMethod": base, "bindType": "management" }), described),
        "AclPolicy" => (json!({ "name": name, "rulesHcl": RULES }), described),
        "AclRole" => (json!({ "name": name, "policies": [{ "name": base }] }), described),
        "AclToken" => (json!({ "type": "management" }), json!({ "name": name })),
        "CsiVolume" | "ExternalVolume" => (csi, remounted),
        "CsiVolumeRegistration" | "Volume" => (with(&csi, json!({ "externalId": name })), remounted),
        "DynamicHostVolume" => (with(&host, json!({ "pluginId": "mkdir" })), parameters),
        "DynamicHostVolumeRegistration" => {
            (with(&host, json!({ "nodeId": nomad.list("/v1/nodes")[0]["ID"], "hostPath": nomad.dir() })), parameters)
        }
        "Namespace" => (json!({ "name": "team" }), described),
        "NodePool" => (json!({ "name": "gpu" }), described),
        "SchedulerConfig" => (json!({}), json!({ "schedulerAlgorithm": "spread" })),
        "Variable" => {
            (json!({ "namespace": "shop", "path": name, "items": { "k": "1" } }), json!({ "items": { "k": "2" } }))
        }
        _ => panic!("no sample of {kind}"),
    }
}

#[test]
fn each_resource_works_with_its_policies_and_with_nothing_less() {
    let (spare, base) = (Spare::shared(), unique("base"));
    let (admin, _scheduler) = (plugin(&spare.nomad, spare.nomad.address()), spare.lock_scheduler());
    spare.nomad.create_namespace("shop");
    admin.create(POLICY, "base", &json!({ "name": base, "rulesHcl": RULES })).unwrap();
    admin.create(AUTH_METHOD, "base", &jwt_method(&base)).unwrap();
    for kind in kinds("resources") {
        let (cells, token) = (row(kind), token_of(kind));
        if NOT_TRIED_HERE.contains(&kind) {
            continue;
        }
        let (inputs, _) = sample(kind, &base);
        let state = admin.create(&token, "it", &inputs).unwrap();
        assert_least(kind, &cells[0], |start| {
            let plugin = start();
            !plugin.diff(&state, &inputs, &[]).unwrap().changes && plugin.take_messages().is_empty()
        });
        assert_least(kind, &cells[1], |start| {
            let (plugin, (inputs, edit)) = (start(), sample(kind, &base));
            let updated =
                plugin.create(&token, "it", &inputs).and_then(|state| plugin.update(&state, &with(&inputs, edit), &[]));
            updated.and_then(|state| start().delete(&state)).is_ok()
        });
    }
}

#[test]
fn each_function_works_with_its_policy_and_with_nothing_less() {
    let (csi, name) = (Spare::csi(), unique("looked-up"));
    let (nomad, shop) = (csi.nomad, csi.nomad.create_namespace("shop"));
    let admin = plugin(nomad, nomad.address());
    let create = |kind: &str, inputs: Value| admin.create(&token_of(kind), "it", &inputs).unwrap().id;
    create("AclPolicy", json!({ "name": name, "rulesHcl": RULES }));
    create("Variable", json!({ "namespace": "shop", "path": name, "items": { "k": name } }));
    let role = create("AclRole", json!({ "name": name, "policies": [{ "name": name }] }));
    let token = create("AclToken", json!({ "name": name, "type": "management" }));
    let volume = json!({ "name": name, "namespace": "shop", "capabilities": writer() });
    let host = create("DynamicHostVolume", with(&volume, json!({ "pluginId": "mkdir" })));
    create("CsiVolume", with(&volume, json!({ "volumeId": name, "pluginId": csi.id })));
    let more = format!("scaling {{\n min = 1\n max = 2\n}}\nservice {{\n name = {name:?}\n provider = \"nomad\"\n}}");
    let jobspec = sleeper(&name).replace("count = 1", &more).replacen("{\n", "{\n  namespace = \"shop\"\n", 1);
    shop.register(&jobspec);
    wait_for("the service", || shop.list(&format!("/v1/service/{name}")).pop());
    let scaling = shop.list(&format!("/v1/scaling/policies?job={name}"))[0]["ID"].take();
    let node = nomad.list("/v1/nodes")[0]["ID"].take();

    for function in kinds("functions") {
        // A list that the token may not see is empty, so the answer must also hold this text.
        let (arguments, mark) = match function {
            "getAclPolicy" => (json!({ "name": name }), name.as_str()),
            "getAclRole" => (json!({ "id": role }), name.as_str()),
            "getAclToken" => (json!({ "accessorId": token }), name.as_str()),
            "getDatacenters" | "getNodes" => (json!({}), "dc1"),
            "getDynamicHostVolume" => (json!({ "id": host, "namespace": "shop" }), name.as_str()),
            "getJob" => (json!({ "jobId": name, "namespace": "shop" }), "raw_exec"),
            "getJobParser" => (json!({ "hcl": jobspec }), "raw_exec"),
            "getJwks" => (json!({}), "RS256"),
            "getNamespace" => (json!({ "name": "shop" }), "shop"),
            "getNamespaces" => (json!({}), "shop"),
            "getNode" => (json!({ "nodeId": node }), "dc1"),
            "getNodePool" => (json!({ "name": "default" }), "default"),
            "getNodePools" => (json!({}), "\"default\""),
            "getPlugin" => (json!({ "pluginId": csi.id }), csi.id.as_str()),
            "getPlugins" => (json!({}), csi.id.as_str()),
            "getRegions" => (json!({}), "global"),
            "getScalingPolicy" => (json!({ "id": scaling }), name.as_str()),
            "getSchedulerPolicy" => (json!({}), "schedulerAlgorithm"),
            "getService" => (json!({ "serviceName": name, "namespace": "shop" }), "allocId"),
            "getServices" | "getVolumes" => (json!({ "namespace": "shop" }), name.as_str()),
            "getVariable" => (json!({ "path": name, "namespace": "shop" }), name.as_str()),
            _ => (json!({}), name.as_str()),
        };
        assert_least(function, &row(function)[0], |start| {
            start().invoke(&token_of(function), &arguments).is_ok_and(|answer| answer.to_string().contains(mark))
        });
    }
    shop.stop(&name);
}
