//! What is sent to get a job, and what is not.

use pulumi_resource_nomad::job::observe::parser;
use pulumi_resource_nomad::nomad::{self, Settings};
use serde_json::json;

use super::{Bench, showing, source, with_files, with_vars};
use crate::support::{Agent, Relay, Reply, Response, unique};

#[test]
fn only_computed_paths_cost_more_than_one_request() {
    let relay = Relay::to(Agent::shared().address());
    let bench = Bench::with(Settings::new(relay.address()));
    bench.sandbox.write("a", "A");
    let prelude = "variable \"name\" {}\nlocals { path = \"./${var.name}\" }\n";
    for (text, requests) in [
        (json!({ "ID": "j" }).to_string(), 0),
        (prelude.to_owned() + &showing("1"), 1),
        (prelude.to_owned() + &showing("[file(\"a\"), file(var.name), file(local.path)]"), 1),
        (prelude.to_owned() + &showing("file(lower(var.name))"), 3),
    ] {
        bench.parse(&with_vars(with_files(&text), &[("name", "a")])).unwrap();
        assert_eq!(relay.take().len(), requests, "{text}");
    }
}

#[test]
fn a_token_needs_rights_only_in_the_namespace_of_the_job() {
    let (agent, namespace) = (Agent::shared_with_acl(), unique("shop"));
    let token = agent.mint_token(&format!("namespace \"{namespace}\" {{ policy = \"read\" }}"));
    let bench = Bench::with(Settings { token: Some(token.into()), ..Settings::new(agent.address()) });
    for expression in ["var.n", "lower(var.n)"] {
        let text = format!("variable \"n\" {{}}\njob \"j\" {{ namespace = {expression} }}");
        assert_eq!(bench.parse(&with_vars(source(&text), &[("n", &namespace)])).unwrap().job.namespace(), namespace);
    }
    let Err(parser::Error::Cluster(error)) = bench.parse(&source("job \"j\" {}")) else { panic!("not refused") };
    assert!(error.hint().unwrap().contains("`parse-job` on namespace `default`"), "{error:?}");
}

#[test]
fn a_server_that_ignores_variables_is_found_out() {
    let relay = Relay::to(Agent::shared().address());
    relay.on(|call| {
        let mut body = call.request.json();
        body["Variables"] = json!("");
        call.request.body = body.to_string().into_bytes();
        let reply = call.forward();
        // Nor does such a server put anything before its diagnostics.
        Reply::Send(Response::new(reply.status, reply.text().replace("Failed to parse job: ", "")))
    });
    let bench = Bench::with(Settings::new(relay.address()));
    let text = format!("variable \"a\" {{ default = 1 }}\n{}", showing("var.a"));
    bench.parse(&source(&text)).unwrap();
    let json = json!({ "variable": { "a": { "default": 1 } }, "job": { "j": {} } }).to_string();
    for needs_variables in [
        with_vars(source(&text), &[("a", "2")]),
        with_vars(source(&json), &[("a", "2")]),
        with_files(&showing("try(file(lower(\"a\")), 1)")),
    ] {
        let error = bench.error(&needs_variables);
        assert!(error.starts_with("`hcl2.vars` and file functions need Nomad 1.6 or later"), "{error}");
    }
}

#[test]
fn a_reply_that_is_no_job_is_a_fault_of_the_cluster() {
    let server = Relay::fake(|_| Response::ok(&json!({ "status": "ok" })));
    let result = Bench::with(Settings::new(server.address())).parse(&source("job \"j\" {}"));
    assert!(matches!(result, Err(parser::Error::Cluster(nomad::Error::Garbled(_)))), "{result:?}");
}

#[test]
fn nomad_parses_text_at_the_limits() {
    let chain = format!("{}1", "false ? 0 : ".repeat(490));
    let nested = format!("{}{chain}{}", "(".repeat(61), ")".repeat(61));
    assert_eq!(Bench::new().agree(&source(&showing(&nested)))["Meta"]["v"], "1");
}
