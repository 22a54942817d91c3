//! Tokens with few rights. The policies come from `docs/reference/permissions.md`, so that page can't go stale.

use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{
    Agent, JOB, NO_RESCHEDULE, Plugin, Relay, SERVE, Script, Stack, Stage, State, job, sleeper, tools, unique,
};

/// The first HCL block under a heading of the page, for `namespace` in place of the page's `shop`.
fn policy(heading: &str, namespace: &str) -> String {
    let page = fs::read_to_string(tools::root().join("docs/reference/permissions.md")).unwrap();
    let (_, section) = page.split_once(&format!("\n## {heading}\n")).expect(heading);
    let (_, rest) = section.split_once("```hcl\n").unwrap();
    rest.split_once("```").unwrap().0.replace("\"shop\"", &format!("{namespace:?}"))
}

/// The policy without each of its capabilities in turn, and the name of the one that is left out.
fn weakened(policy: &str) -> Vec<(String, String)> {
    let capability = Regex::new(r#""(\w+-jobs?)",? ?"#).unwrap();
    capability.captures_iter(policy).map(|found| (policy.replace(&found[0], ""), found[1].to_owned())).collect()
}

fn plugin(address: &str, token: &str) -> Plugin {
    Plugin::with_config(&json!({ "address": address, "secretId": token }))
}

fn placed(id: &str, namespace: &str) -> String {
    sleeper(id).replacen("{\n", &format!("{{\n  namespace = {namespace:?}\n"), 1)
}

#[test]
fn the_policy_for_previewing_finds_drift_and_has_nothing_to_spare() {
    let (nomad, namespace) = (Agent::shared_with_acl(), unique("shop"));
    let (shop, rules) = (nomad.create_namespace(&namespace), policy("Previewing", &namespace));
    // The second names its namespace through a variable, so the plugin learns it only from the parse.
    let indirect =
        placed("api", "?").replace("\"?\"", "var.in") + &format!("variable \"in\" {{ default = {namespace:?} }}");
    let mut resources = json!({ "web": job(&placed("web", &namespace)), "api": job(&indirect) });
    let stack = Stack::new(nomad.address());
    stack.env("NOMAD_TOKEN", nomad.token().unwrap()).resources(resources.clone()).up();
    shop.stamp("web", "release", "by hand");
    shop.stamp("api", "release", "by hand");

    resources["new"] = json!(job(&placed("new", &namespace)));
    stack.env("NOMAD_TOKEN", &nomad.mint_token(&rules)).resources(resources);
    let run = stack.try_preview(&["--refresh"]).success().assert_silent_on("warning");
    assert!(["web", "api"].iter().all(|name| run.ops(name).contains(&"update".into())), "{run}");
    run.assert_says(r#"meta.release: "by hand" => "one""#);
    stack.try_up(&[]).failure().assert_says(&format!("`submit-job` on namespace `{namespace}`"));

    let weaker = weakened(&rules);
    assert_eq!(weaker.len(), 2);
    for (rules, missing) in weaker {
        let run = stack.env("NOMAD_TOKEN", &nomad.mint_token(&rules)).preview();
        run.assert_says("drift was not checked").assert_says(&format!("`{missing}`"));
    }
}

#[test]
fn the_policy_for_deploying_waits_retries_and_purges_and_has_nothing_to_spare() {
    let (nomad, stage) = (Agent::builder().acl().client().start(), Stage::empty());
    let (shop, rules) = (nomad.create_namespace("shop"), policy("Deploying", "shop"));
    let token = nomad.mint_token(&rules);
    let run = || plugin(nomad.address(), &token);
    let awaited = |script: &Script| {
        let jobspec = script.in_job("namespace = \"shop\"").hcl();
        json!({ "jobspec": jobspec, "detach": false, "purgeOnDestroy": true, "readAllocationIds": true })
    };

    let service = Script::new("service", SERVE).update("min_healthy_time = \"10ms\"\nprogress_deadline = \"0s\"");
    let scripts = [service, Script::new("batch", "true")];
    let scripts = scripts.map(|script| script.after(&stage.fail_until_fixed()).in_group(NO_RESCHEDULE));
    let failed = scripts.each_ref().map(|script| {
        let failure = run().create(JOB, "web", &awaited(script)).unwrap_err();
        assert!(failure.message.contains("Exit Code: 3"), "{}", failure.message);
        failure.partial.unwrap()
    });
    stage.fix();
    for (script, state) in scripts.iter().zip(failed) {
        let state = run().update(&state, &awaited(script), &[]).unwrap();
        let state = run().update(&state, &awaited(&script.in_job("priority = 60")), &[]).unwrap();
        assert!(!run().refresh(&state, &[]).unwrap().unwrap().1.changes);
        run().delete(&state).unwrap();
        assert_eq!(shop.try_job(&script.id), None);
    }

    let weaker = weakened(&rules);
    assert_eq!(weaker.len(), 2);
    for (rules, _) in weaker {
        let failure = plugin(nomad.address(), &nomad.mint_token(&rules)).create(JOB, "web", &awaited(&scripts[1]));
        assert!(failure.unwrap_err().message.contains("Nomad refused the token"), "{rules}");
    }
}

#[test]
fn a_token_that_cannot_list_every_job_gets_the_same_answers() {
    let nomad = Agent::shared_with_acl();
    let (relay, admin) = (Relay::to(nomad.address()), plugin(nomad.address(), nomad.token().unwrap()));
    let namespaces = [unique("east"), unique("west")];
    let mut jobs: Vec<(State, Value)> = Vec::new();
    for namespace in &namespaces {
        let api = nomad.create_namespace(namespace);
        for id in ["same", "stamped", "drifted", "stopped", "purged"] {
            let inputs = json!({ "jobspec": placed(id, namespace) });
            jobs.push((admin.create(JOB, &format!("{namespace}-{id}"), &inputs).unwrap(), inputs));
        }
        api.stamp("stamped", "by", "another");
        api.stamp("drifted", "release", "by hand");
        api.stop("stopped");
        api.purge("purged");
    }

    let expected = [(false, Some(false)), (false, Some(false)), (true, Some(true)), (false, Some(true)), (true, None)];
    for lists_in in [&namespaces[..], &namespaces[..1], &namespaces[1..], &[]] {
        let rules = namespaces.iter().map(|namespace| {
            let rules = policy("Previewing", namespace);
            if lists_in.contains(namespace) { rules.replace('[', "[\"list-jobs\", ") } else { rules }
        });
        let token = nomad.mint_token(&rules.collect::<String>());
        let (preview, refresh) = (plugin(relay.address(), &token), plugin(relay.address(), &token));
        let answers = jobs.iter().map(|(state, inputs)| {
            let drifts = refresh.refresh(state, &[]).unwrap().map(|(_, diff)| diff.changes);
            (preview.diff(state, inputs, &[]).unwrap().changes, drifts)
        });
        assert_eq!(answers.collect::<Vec<_>>(), expected.repeat(2), "with `list-jobs` in {lists_in:?}");
        assert!(!preview.take_messages().contains("drift was not checked"));
        assert!(relay.take().iter().any(|each| each.request.path == "/v1/jobs"), "no list was asked for");
    }
}
