//! `discover` and List, and the way from their output to a program that previews clean.

use std::{collections::HashSet, fs};

use pulumi_resource_nomad::{
    job::{
        jobspec::{Jobspec, Source},
        observe::parser,
    },
    nomad::{Client, Settings},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::run;
use crate::support::{
    Agent, Api, Csi, JOB, Plugin, Relay, Reply, Response, Run, Script, Stack, UNKNOWN, data, sleeper, unique,
};

/// A project for the cluster, with the connection in the environment.
fn project(address: &str, token: Option<&str>) -> Stack {
    let stack = Stack::with_config(json!({}));
    stack.env("NOMAD_ADDR", address).env("NOMAD_TOKEN", token.unwrap_or_default());
    // Pulumi would otherwise write the whole state again for each resource.
    stack.env("PULUMI_SKIP_CHECKPOINTS", "true");
    stack
}

fn discover(stack: &Stack, flags: &[&str]) -> Run {
    run(stack, &[&["discover"], flags].concat())
}

fn entries(run: &Run) -> Vec<Value> {
    serde_json::from_value(serde_json::from_str::<Value>(&run.stdout).unwrap()["resources"].take()).unwrap()
}

/// The names in the file, in its order.
fn names(run: &Run) -> String {
    entries(run).iter().map(|entry| entry["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn types(run: &Run) -> Vec<String> {
    let name = |entry: &Value| entry["type"].as_str().unwrap().rsplit(':').next().unwrap().to_owned();
    let mut types: Vec<_> = entries(run).iter().map(name).collect();
    types.dedup();
    types
}

/// Imports the file, makes the generated code the program, and previews it.
#[track_caller]
fn assert_imports_clean(stack: &Stack, discovered: &Run) {
    stack.write("import.json", &discovered.stdout);
    stack.pulumi(&["import", "--yes", "--skip-preview", "--file", "import.json", "--out", "code.yaml"]).success();
    let code = fs::read_to_string(stack.dir().join("code.yaml")).unwrap();
    stack.write("Pulumi.yaml", format!("name: test\nruntime: yaml\n{code}"));
    let preview = stack.assert_no_changes();
    let kept = preview.steps().into_iter().filter(|step| step.name != "test-dev").count();
    assert_eq!(kept, entries(discovered).len(), "{preview}");
}

/// A server with no scheduler, so that no job's status moves.
fn idle_server() -> Agent {
    Agent::builder().acl().config("server {\n  num_schedulers = 0\n}").start()
}

/// One object of each type that a community server with no client can have, apart from jobs.
fn add_one_of_each(nomad: &Api) {
    let shop = nomad.create_namespace("shop");
    nomad.put("/v1/node/pools", json!({ "Name": "gpu", "Meta": { "team": "ml" } }));
    nomad.put("/v1/operator/scheduler/configuration", json!({ "SchedulerAlgorithm": "spread" }));
    let rules = "# Deploys ${anything}\nnamespace \"shop\" {\n  policy = \"write\"\n}\n";
    nomad.put("/v1/acl/policy/deploy", json!({ "Name": "deploy", "Rules": rules }));
    nomad.put("/v1/acl/role", json!({ "Name": "deployer", "Policies": [{ "Name": "deploy" }] }));
    let config =
        json!({ "JWKSURL": format!("{}/.well-known/jwks.json", nomad.address()), "BoundAudiences": ["nomad"] });
    let method =
        json!({ "Name": "ci", "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "15m", "Config": config });
    nomad.put("/v1/acl/auth-method", method);
    nomad.put("/v1/acl/binding-rule", json!({ "AuthMethod": "ci", "BindType": "role", "BindName": "deployer" }));
    nomad.put("/v1/acl/token", json!({ "Name": "by hand", "Type": "client", "Policies": ["deploy"] }));
    shop.put("/v1/var/nomad/jobs/web", json!({ "Items": { "greeting": "hello" } }));

    // A job that declares a CSI plugin makes it known, although it never runs.
    let plugin = "csi_plugin {\n id = \"disks\"\n type = \"node\"\n mount_dir = \"/csi\"\n}\ndriver";
    nomad.register(&sleeper("disks").replacen("driver", plugin, 1));
    let capabilities = json!([{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }]);
    let volume = json!({ "ID": "db[0]", "Name": "db", "PluginID": "disks", "ExternalID": "disk-1", "RequestedCapabilities": capabilities });
    shop.put("/v1/volume/csi/db", json!({ "Volumes": [volume] }));
}

/// Passes requests on to the server, and adds a quota and a Sentinel policy as Nomad Enterprise gives them.
fn as_enterprise(address: &str) -> Relay {
    let quota = json!({ "Name": "small", "Limits": [{ "Region": "global", "RegionLimit": { "CPU": 100 } }] });
    let policy =
        json!({ "Name": "rule", "Scope": "submit-job", "EnforcementLevel": "advisory", "Policy": "main = true" });
    let relay = Relay::to(address);
    relay.on(move |call| match call.request.path.as_str() {
        "/v1/quotas" => Reply::Send(Response::ok(&json!([quota]))),
        "/v1/quota/small" => Reply::Send(Response::ok(&quota)),
        "/v1/sentinel/policies" => Reply::Send(Response::ok(&json!([policy]))),
        "/v1/sentinel/policy/rule" => Reply::Send(Response::ok(&policy)),
        _ => Reply::Pass,
    });
    relay
}

/// Registers the third-party jobs with no source text, as a tool on the API does, and returns how many they are.
fn register_jobspecs(nomad: &Api) -> usize {
    data::prepare(nomad);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let settings = Settings { token: nomad.token().map(Into::into), ..Settings::new(nomad.address()) };
    let client = Client::new(settings, CancellationToken::new()).unwrap();
    let mut taken = HashSet::new();
    for (index, it) in data::jobspecs().iter().enumerate() {
        let source =
            Source { text: it.text.clone(), vars: it.vars.clone(), allow_fs: it.reads_files, ..Source::default() };
        let parsed = runtime.block_on(parser::parse(&client, &Jobspec::read(&source).unwrap(), it.dir())).unwrap();
        let mut job = Value::from(runtime.block_on(parsed.again(&client, false)).unwrap().0);
        if !taken.insert(job["ID"].to_string()) {
            job["ID"] = format!("{}-{index}", job["ID"].as_str().unwrap()).into();
            taken.insert(job["ID"].to_string());
        }
        job["Region"] = Value::Null;
        nomad.register_json(&job);
    }
    taken.len()
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn a_cluster_run_by_hand_becomes_a_program_that_previews_clean() {
    let nomad = idle_server();
    let jobs = register_jobspecs(&nomad);
    add_one_of_each(&nomad);
    let relay = as_enterprise(nomad.address());
    let stack = project(relay.address(), nomad.token());

    let discovered = discover(&stack, &["--include-tokens", "--include-variables"]).success();
    let want = "SchedulerConfig QuoteSpecification SentinelPolicy NodePool Namespace AclPolicy AclRole AclAuthMethod \
                AclBindingRule AclToken CsiVolumeRegistration Variable Job";
    assert_eq!(types(&discovered).join(" "), want);
    assert_eq!(entries(&discovered).iter().filter(|entry| entry["type"] == JOB).count(), jobs + 1);
    assert_imports_clean(&stack, &discovered);
    assert_eq!(relay.writes(), [""; 0]);

    let state: Value = serde_json::from_str(&stack.state_file()).unwrap();
    let imported = state["checkpoint"]["latest"]["resources"].as_array().unwrap().iter().filter(|it| it["type"] == JOB);
    let as_json: Vec<_> = imported.filter(|job| job["inputs"]["json"] == true).map(|job| &job["id"]).collect();
    assert_eq!(as_json, [""; 0], "of {jobs} jobs, these are not in HCL");
}

#[test]
fn volumes_arrive_as_the_type_that_fits_them() {
    let (csi, name) = (Csi::shared(), unique("shop"));
    let (nomad, shop) = (csi.nomad, csi.nomad.create_namespace(&name));
    let capabilities = json!([{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }]);
    let cache = json!({ "Name": "cache", "PluginID": "mkdir", "RequestedCapabilities": capabilities });
    let node = shop.put("/v1/volume/host/create", json!({ "Volume": cache }))["Volume"]["NodeID"].take();
    let media =
        json!({ "Name": "media", "NodeID": node, "HostPath": nomad.dir(), "RequestedCapabilities": capabilities });
    shop.put("/v1/volume/host/register", json!({ "Volume": media }));
    csi.create(&name, json!({ "Namespace": name }));

    let stack = project(nomad.address(), None);
    let by_default = discover(&stack, &["--namespace", &name]).success().assert_silent_on("warning");
    assert_eq!(
        types(&by_default)[1..],
        ["CsiVolumeRegistration", "DynamicHostVolume", "DynamicHostVolumeRegistration"]
    );
    let flags = ["-n", &name, "-t", "CsiVolume,DynamicHostVolume,DynamicHostVolumeRegistration,AclPolicy"];
    let owned =
        discover(&stack, &flags).success().assert_says("AclPolicy: none, since the cluster has ACLs turned off");
    assert_eq!(names(&owned).replace(&name, "x"), "csi-volume-x-in-x host-volume-cache-in-x host-volume-media-in-x");
    assert_imports_clean(&stack, &owned);
}

#[test]
fn it_lists_what_a_program_would_own_and_says_what_the_token_could_not_see() {
    let nomad = idle_server();
    let relay = Relay::to(nomad.address());
    let stack = project(relay.address(), nomad.token());
    let empty = discover(&stack, &[]).success().assert_says("QuoteSpecification: none, since the cluster is not a");
    assert_eq!(names(&empty), "", "a new cluster has only built-in objects");

    add_one_of_each(&nomad);
    let batch = |id: &str, block| {
        let script = Script::new("batch", "true").in_job(block);
        nomad.register(&script.hcl().replace(&script.id, id));
    };
    batch("nightly", "periodic { cron = \"@daily\" }");
    batch("report", "parameterized {}");
    nomad.put("/v1/job/nightly/periodic/force", json!({}));
    nomad.put("/v1/job/report/dispatch", json!({}));
    for id in ["stopped", "a@b", "a.b"] {
        nomad.register(&sleeper(id));
    }
    nomad.delete("/v1/job/stopped");
    nomad.register(&sleeper("web").replacen('{', "{\n  namespace = \"shop\"", 1));
    assert_eq!(nomad.list("/v1/jobs").len(), 8);

    let all = discover(&stack, &[]).success().assert_says("  Job: 6\n").assert_silent_on("warning");
    let [dotted, at] =
        ["a.b@default", "a@b@default"].map(|id| format!("job-a-b-{:08x}", crc32fast::hash(id.as_bytes())));
    let want = format!(
        "scheduler node-pool-gpu namespace-shop policy-deploy role-deployer auth-method-ci binding-rule-ci \
         csi-volume-db-0-in-shop {dotted} {at} job-disks job-nightly job-report job-web-in-shop"
    );
    assert_eq!(names(&all), want);
    let in_shop = discover(&stack, &["--namespace", "shop", "--include-variables"]).success();
    assert_eq!(
        names(&in_shop),
        "namespace-shop csi-volume-db-0-in-shop variable-nomad-jobs-web-in-shop job-web-in-shop"
    );
    discover(&stack, &["--namespace", "shpo"]).failure().assert_says("there is no namespace `shpo`");

    let plugin = Plugin::with_config(&json!({ "address": relay.address(), "secretId": nomad.token() }));
    let jobs = entries(&all).into_iter().filter(|entry| entry["type"] == JOB);
    let jobs: Vec<_> = jobs.map(|entry| json!({ "id": entry["id"], "name": entry["name"] })).collect();
    assert_eq!(plugin.list(JOB, &json!({}), 4).unwrap(), [&jobs[..4], &jobs[4..]]);
    assert_eq!(plugin.list(JOB, &json!({ "namespace": "shop" }), 0).unwrap(), [&jobs[5..]]);
    assert_eq!(plugin.list(JOB, &json!({ "namespace": UNKNOWN }), 0).unwrap(), [[UNKNOWN]]);
    assert!(plugin.list(JOB, &json!({ "namespce": "shop" }), 0).unwrap_err().message.contains("did you mean"));
    assert_eq!(relay.writes(), [""; 0]);

    // It can list the jobs of `default`, but an import could not read them.
    let rules = "namespace \"shop\" { capabilities = [\"list-jobs\", \"read-job\"] }\n\
                 namespace \"default\" { capabilities = [\"list-jobs\"] }";
    stack.env("NOMAD_TOKEN", &nomad.mint_token(rules));
    let partial = discover(&stack, &["--type", "Job,AclAuthMethod,DynamicHostVolume"])
        .success()
        .assert_says("every Job in namespace `default`, which takes `list-jobs` and `read-job`")
        .assert_says("every AclAuthMethod, which takes a management token")
        .assert_says("every DynamicHostVolume in namespace `shop`")
        .assert_says("Those listed here are: default, shop");
    assert_eq!(names(&partial), "job-web-in-shop");
    let everything = discover(&stack, &["--include-tokens", "--include-variables"]).success();
    for kind in ["AclPolicy", "AclRole", "AclToken", "NodePool", "Namespace", "SchedulerConfig", "Variable"] {
        assert!(everything.stderr.contains(&format!("every {kind}")), "{kind}: {everything}");
    }
    everything.assert_silent_on("every Job in namespace `shop`");
    for (variable, value, cause) in [
        ("NOMAD_TOKEN", "", "token"),
        ("NOMAD_TOKEN", "00000000-0000-0000-0000-000000000001", "token"),
        ("NOMAD_ADDR", "", "set NOMAD_ADDR"),
    ] {
        let failed = discover(stack.env(variable, value), &[]).failure().assert_says(cause);
        assert_eq!(failed.stdout, "");
    }
}

#[test]
fn a_job_that_no_route_leads_to_is_left_out_with_a_warning() {
    let (nomad, name) = (Agent::shared(), unique("team"));
    let team = nomad.create_namespace(&name);
    let (readable, unreadable) = (["summary", "team", "team//web", "team/web"], ["..", "team/plan", "team/summary"]);
    for id in readable.iter().chain(&unreadable) {
        let mut job = nomad.parse(&Script::new("batch", "true").in_job("parameterized {}").hcl());
        (job["ID"], job["Namespace"]) = ((*id).into(), name.as_str().into());
        team.register_json(&job);
    }
    let found = discover(&project(nomad.address(), None), &["-n", &name, "-t", "Job"]).success();
    let plugin = Plugin::new(nomad.address());
    let listed = plugin.list(JOB, &json!({ "namespace": name }), 0).unwrap().concat();
    let warnings = plugin.take_messages();
    for id in unreadable {
        let warning = format!("Job \"{id}@{name}\" is left out");
        assert!(found.stderr.contains(&warning) && warnings.contains(&warning), "{found}\n{warnings}");
    }
    let import = |entry: &Value| plugin.import(JOB, "job", entry["id"].as_str().unwrap()).unwrap().unwrap().id;
    for entries in [entries(&found), listed] {
        let mut ids: Vec<_> = entries.iter().map(import).collect();
        ids.sort();
        assert_eq!(ids, readable);
    }
}
