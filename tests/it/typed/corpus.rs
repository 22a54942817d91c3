//! Real jobs, turned into specs. They are registered only on a server with no client.

use pulumi_resource_nomad::{
    job::{
        diff::{DesiredJob, IgnoreRules, Last, decide, importable},
        jobspec::{Jobspec, Source},
        observe::parser,
        spec::{Spec, check, driver_faults},
    },
    nomad::{Client, Job, Settings},
    property::Path,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::server;
use crate::support::{Agent, data, tools, unique};

/// Registers the job, and holds its spec against it: as `spec`, whose maps have no order and whose drivers are typed, and
/// as short HCL. Returns that `spec`.
fn round_trip(nomad: &Agent, mut job: Job) -> Result<Value, String> {
    job.0.insert("ID".into(), unique("job").into());
    let api = nomad.in_namespace(job.namespace());
    api.register_json(&json!(job));
    let live: Job = serde_json::from_value(api.job(job.id())).unwrap();
    let mut value = Spec::with_typed_drivers(&importable(&live)).map_err(|reason| reason.to_string())?.value().clone();
    assert_eq!(check(&mut value, Path::default(), &Default::default()), []);
    let desired = |text: &str| DesiredJob::from_hcl(serde_json::from_value(nomad.parse(text)).unwrap());
    let (text, typed) = (Spec::hcl_for(&importable(&live)).unwrap(), Spec::new(value.clone()).to_hcl());
    let original = DesiredJob::from_json(job);
    for desired in [desired(&typed).unordered(), desired(&text)] {
        let decision = decide(&desired, Last::Job(&original), Some(&live), &IgnoreRules::default());
        let changes: Vec<_> = decision.changes.iter().map(|it| (it.path.to_string(), &it.old, &it.new)).collect();
        assert!(changes.is_empty() && decision.program_unchanged, "{changes:?} for:\n{text}");
    }
    Ok(value)
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn every_real_jobspec_becomes_a_spec_that_is_no_change_and_none_draws_a_false_warning() {
    let (nomad, jobspecs) = (server(), data::jobspecs());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client = Client::new(Settings::new(nomad.address()), CancellationToken::new()).unwrap();
    let (mut left, mut faults, mut typed) = (Vec::new(), Vec::new(), 0);
    for it in &jobspecs {
        let source =
            Source { text: it.text.clone(), vars: it.vars.clone(), allow_fs: it.reads_files, ..Source::default() };
        let parsed = runtime.block_on(parser::parse(&client, &Jobspec::read(&source).unwrap(), it.dir())).unwrap();
        faults.extend(driver_faults(&parsed.job).iter().map(|fault| format!("{}: {}", it.name, fault.describe(true))));
        match round_trip(nomad, parsed.job) {
            Ok(spec) => typed += usize::from(!spec.to_string().contains("\"driver\":\"docker\"")),
            Err(reason) => left.push(format!("{}: {reason}", it.name)),
        }
    }
    assert!(typed * 10 >= jobspecs.len() * 8, "only {typed} have no `docker` task that is left untyped");
    // Its argument is `${NOMAD_META_TIME`, with no closing brace.
    let [fault] = &faults[..] else { panic!("{faults:#?}") };
    assert!(fault.starts_with("jrxFive+python-nomad/example_batch_parameterized.json: "), "{fault}");
    assert!(fault.contains("config.args[0] has a `${`"), "{fault}");
    assert!(jobspecs.len() >= 169 && left.is_empty(), "{left:#?}");
}

/// Sets every field that the package schema gives `spec`, so a name that Nomad's parser doesn't know fails here.
#[test]
fn nomad_parses_every_block_and_attribute() {
    fn sample(schema: &Value, types: &Value) -> Value {
        let defined = schema["$ref"].as_str().and_then(|token| types.get(token.strip_prefix("#/types/")?));
        let about = schema["description"].as_str().unwrap_or_default();
        match (defined, schema["type"].as_str()) {
            (Some(defined), _) => (defined["properties"].as_object().unwrap().iter())
                .filter(|(_, property)| !property["description"].as_str().unwrap().contains("Needs Nomad 2."))
                .filter(|(name, _)| !(*name == "type" && defined["properties"].get("policy").is_some()))
                .filter(|(_, property)| !property["description"].as_str().unwrap().contains("the place of `driver`"))
                .map(|(name, property)| (name, sample(property, types)))
                .collect(),
            (_, Some("array")) => json!([sample(&schema["items"], types)]),
            (_, Some("object")) if about.contains("empty object") => json!({}),
            (_, Some("object")) => json!({ "cpu": sample(&schema["additionalProperties"], types) }),
            (_, Some("integer")) => 10.into(),
            (_, Some("boolean")) => true.into(),
            _ => "1s".into(),
        }
    }
    let nomad = server();
    if nomad.release() < (1, 11) {
        return eprintln!("left out: this Nomad lacks some of the fields");
    }
    let schema: Value =
        serde_json::from_slice(&std::fs::read(tools::root().join("sdk-schema/schema.json")).unwrap()).unwrap();
    let mut spec = sample(&schema["resources"]["nomad:index/job:Job"]["inputProperties"]["spec"], &schema["types"]);
    assert_eq!(check(&mut spec, Path::default(), &Default::default()), []);
    let text = Spec::new(spec).to_hcl();
    assert!(text.lines().count() > 1_000, "{text}");
    assert_eq!(nomad.parse(&text)["TaskGroups"][1]["Tasks"][0]["Templates"][0]["LeftDelim"], "1s");
}

#[test]
fn our_own_jobs_of_every_shape_become_specs() {
    let nomad = server();
    if nomad.release() < (1, 11) {
        return eprintln!("left out: this Nomad lacks some of the fields");
    }
    for name in ["connect", "gateways", "periodic"] {
        let text = std::fs::read_to_string(tools::root().join(format!("tests/it/oracle/jobs/{name}.hcl"))).unwrap();
        let mut job: Job = serde_json::from_value(nomad.parse(&text.replace("job \"ID\"", "job \"ours\""))).unwrap();
        job.0.insert("Namespace".into(), "default".into());
        round_trip(nomad, job).unwrap_or_else(|reason| panic!("{name}: {reason}"));
    }
}
