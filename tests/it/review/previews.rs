//! What `up` would run into, the preview says first.

use super::*;
use crate::{
    resources::{BINDING_RULE, NODE_POOL, POLICY, ROLE, TOKEN, VARIABLE},
    support::{Agent, Declared, JOB, NAMESPACE, Op, Plugin, Slot, unique},
};

fn managing(nomad: &Agent) -> Plugin {
    Plugin::with_config(&json!({ "address": nomad.address(), "secretId": nomad.token() }))
}

/// Each limit is met exactly by the first value, which Nomad takes, and passed by the second.
#[test]
fn nomads_fixed_limits_fail_the_preview() {
    let nomad = Agent::shared_with_acl();
    let (plugin, name) = (managing(nomad), unique("limit"));
    let long = |bytes: usize| json!(format!("{name:x<bytes$}"));
    let (policy, linked) = (json!({ "rulesHcl": "node { policy = \"read\" }" }), json!([{ "name": long(128) }]));
    let client = json!({ "type": "client", "policies": [long(128)] });
    let items = |bytes: usize| json!({ "k": "v".repeat(bytes - 1) });
    let variable = json!({ "path": name, "items": items(2) });
    for (token, base, input, [most, past], want) in [
        (POLICY, &policy, "name", [long(128), long(129)], "128 bytes"),
        (POLICY, &policy, "name", [long(20), json!("a_b")], "letters, digits and `-`"),
        (POLICY, &policy, "description", [long(256), long(257)], "256 bytes"),
        (ROLE, &json!({ "policies": linked }), "name", [long(128), json!("a.b")], "letters, digits and `-`"),
        (ROLE, &json!({}), "policies", [linked.clone(), json!([])], "`policies`"),
        (TOKEN, &client, "name", [long(256), long(257)], "256 bytes"),
        (TOKEN, &client, "policies", [json!(["any"]), json!([])], "no `policies` and no `roles`"),
        (TOKEN, &client, "type", [json!("client"), json!("management")], "takes no `policies`"),
        (TOKEN, &client, "expirationTtl", [json!("1h"), json!("-1h")], "negative"),
        (NAMESPACE, &json!({}), "name", [long(128), json!("a_b")], "letters, digits and `-`"),
        (NAMESPACE, &json!({}), "description", [long(256), long(257)], "256 bytes"),
        (NODE_POOL, &json!({}), "name", [json!(format!("{name}_a")), json!("a.b")], "letters, digits and `-_`"),
        (VARIABLE, &variable, "items", [items(65_536), items(65_537)], "64 KiB"),
        (VARIABLE, &variable, "path", [json!(format!("nomad/jobs/{name}")), json!("nomad/job")], "keeps for itself"),
    ] {
        let declared = |value: Value| {
            let mut inputs = base.clone();
            inputs[input] = value;
            Declared::new(token, &unique("limit"), inputs)
        };
        declared(most).up(&plugin, &mut Slot::default()).success(Op::Create);
        declared(past).preview(&plugin, &Slot::default()).failure(want);
    }
}

#[test]
fn a_name_that_leads_nowhere_draws_a_warning() {
    let nomad = Agent::shared_with_acl();
    let (plugin, [existing, declared]) = (managing(nomad), ["existing", "declared"].map(unique));
    let rules = "node { policy = \"read\" }";
    nomad.put(&format!("/v1/acl/policy/{existing}"), json!({ "Name": existing, "Rules": rules }));
    let preview = |token, inputs| {
        Declared::new(token, &unique("it"), inputs).preview(&plugin, &Slot::default()).success(Op::Create).messages
    };
    assert_eq!(preview(POLICY, json!({ "name": declared, "rulesHcl": rules })), "");
    assert_eq!(preview(TOKEN, json!({ "type": "client", "policies": [existing, declared] })), "");

    let rule = json!({ "authMethod": "nowhere", "bindType": "role", "bindName": "nobody" });
    let role = "00000000-0000-0000-0000-000000000001";
    for (token, inputs, want) in [
        (TOKEN, json!({ "type": "client", "policies": [existing, "raeders"] }), "ACL policy `raeders`"),
        (TOKEN, json!({ "type": "client", "roles": [{ "id": role }] }), &format!("ACL role `{role}`")),
        (BINDING_RULE, rule.clone(), "ACL auth method `nowhere`"),
        (BINDING_RULE, rule, "ACL role `nobody`"),
        (ROLE, json!({ "policies": [{ "name": "raeders" }] }), "ACL policy `raeders`"),
        (POLICY, json!({ "rulesHcl": rules, "jobAcl": { "namespace": "nowhere" } }), "namespace `nowhere`"),
        (VARIABLE, json!({ "path": "a", "namespace": "nowhere", "items": { "a": "b" } }), "namespace `nowhere`"),
    ] {
        let said = preview(token, inputs);
        assert!(said.contains(&format!("names the {want}, which doesn't exist")), "{said}");
    }
}

#[test]
fn a_system_job_with_no_node_cannot_be_placed() {
    let (nomad, update) = (Agent::shared_with_client(), regex::Regex::new(r"update \{[^}]*\}").unwrap());
    for (kind, datacenter) in [("system", "dc9"), ("sysbatch", "dc9"), ("system", "*")] {
        let settings = format!("type = {kind:?}\ndatacenters = [{datacenter:?}]\n  meta {{");
        let text = crate::support::sleeper(&unique("everywhere")).replace("  meta {", &settings);
        let text = update.replace(&text, "").into_owned();
        let declared = Declared::new(JOB, "agent", json!({ "jobspec": text }));
        let said = declared.preview(&Plugin::new(nomad.address()), &Slot::default()).success(Op::Create).messages;
        assert_eq!(said.contains("cannot be placed: no node is ready"), datacenter == "dc9", "{kind}: {said}");
    }
}

#[test]
fn an_edit_names_the_periodic_children_that_it_does_not_reach() {
    let (nomad, id, mut slot) = (Agent::shared(), unique("report"), Slot::default());
    let declared = |image: &str| {
        let settings = "type = \"batch\"\nparameterized {}\nperiodic { cron = \"@yearly\" }";
        let text = web(&id, image).replace("update { max_parallel = 0 }", settings);
        Declared::new(JOB, "report", json!({ "jobspec": text }))
    };
    declared("\"app:1\"").up(&Plugin::new(nomad.address()), &mut slot).success(Op::Create);
    let child = nomad.put(&format!("/v1/job/{id}/dispatch"), json!({}))["DispatchedJobID"].take();
    let preview = declared("\"app:2\"").preview(&Plugin::new(nomad.address()), &slot).success(Op::Update);
    preview.assert_says(&format!("go on launching the old job: `{}`", child.as_str().unwrap()));
}
