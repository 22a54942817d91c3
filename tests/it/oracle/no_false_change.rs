//! A job that has been deployed shows no change, however it is written and whichever token looks.

use pulumi_resource_nomad::job::diff::{DesiredJob, Last, importable};
use serde_json::{Value, json};

use super::{CONNECT, GATEWAYS, IDENTITIES, ODDITIES, Oracle, PERIODIC, SERVICE, changes, content, job, local};
use crate::support::{data, unique};

const OUR_JOBS: [&str; 6] = [SERVICE, PERIODIC, CONNECT, GATEWAYS, IDENTITIES, ODDITIES];

#[test]
fn in_our_own_jobs() {
    let oracle = Oracle::plain();
    assert_clean(OUR_JOBS.iter().flat_map(|text| faults(oracle, &oracle.jobspec(text))));
}

#[test]
fn where_the_server_adds_identities() {
    let oracle = Oracle::with_default_identities();
    assert_clean(OUR_JOBS.iter().flat_map(|text| faults(oracle, &oracle.jobspec(text))));
}

/// Those that need variables or files go through the plugin, in the drift tests.
#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn in_other_peoples_jobs() {
    let mut jobspecs = data::jobspecs();
    jobspecs.retain(|it| it.vars.is_empty() && !it.reads_files && !it.json);
    assert!(jobspecs.len() > 100);
    let named = |it: &data::Jobspec| {
        let name = it.name.clone();
        faults(Oracle::plain(), &it.text).into_iter().map(move |fault| format!("{name}: {fault}"))
    };
    assert_clean(jobspecs.iter().flat_map(named));
}

#[test]
fn in_minimal_json_with_keys_in_any_case() {
    let oracle = Oracle::plain();
    for kind in ["service", "batch", "system", "sysbatch"] {
        let id = unique("minimal");
        let task = json!({ "name": "t", "DRIVER": "exec", "config": { "Command": "x" }, "services": [{}], "typo": 1 });
        let given = json!({ "ID": id, "type": kind, "taskgroups": [{ "name": "g", "tasks": [task] }] });
        let live = oracle.store(&given).unwrap();
        let program = DesiredJob::from_json(job(&given));
        assert_clean(quiet(oracle, kind, &program, Last::Job(&program), &live));
    }
}

#[track_caller]
fn assert_clean(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<String> = faults.into_iter().collect();
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

/// Deploys a jobspec, and looks for changes in each spelling of it.
fn faults(oracle: &Oracle, text: &str) -> Vec<String> {
    let id = unique("job");
    let parse = |canonical: bool| {
        let reply =
            oracle.agent.request("PUT", "/v1/jobs/parse", Some(&json!({ "JobHCL": text, "Canonicalize": canonical })));
        let mut parsed = Some(reply).filter(|reply| reply.status == 200)?.json();
        parsed["ID"] = json!(id);
        Some(parsed)
    };
    let stored = parse(true).ok_or("no parse".to_owned()).and_then(|parsed| Ok((oracle.store(&parsed)?, parsed)));
    let (live, canonical) = match stored {
        Ok(stored) => stored,
        Err(refusal) if oracle.agent.release() < (1, 11) && !text.contains("job \"job-") => {
            eprintln!("left out, as too new for this Nomad: {refusal}");
            return Vec::new();
        }
        Err(refusal) => return vec![format!("{refusal}\n{text}")],
    };
    let again = || DesiredJob::from_hcl(job(&parse(true).unwrap())).with_second_parse(&job(&parse(true).unwrap()));
    let (last, program) = (DesiredJob::from_hcl(job(&canonical)), again());
    let mut faults = quiet(oracle, "HCL", &program, Last::Job(&last), &live);
    faults.extend(quiet(oracle, "HCL with a summary", &program, Last::Declared(&last.declared()), &live));
    faults.extend(quiet(oracle, "the stored job as JSON", &DesiredJob::from_json(job(&live)), Last::None, &live));
    if !text.contains("uuidv4") {
        let bare = DesiredJob::from_json(job(&parse(false).unwrap()));
        faults.extend(quiet(oracle, "JSON with no defaults", &bare, Last::Job(&last), &live));
    }

    let imported = importable(&job(&live));
    faults.extend(quiet(oracle, "imported", &DesiredJob::from_json(imported.clone()), Last::None, &live));
    let registered = oracle.store(&json!(imported)).unwrap();
    if without_chance(&registered) != without_chance(&live) {
        faults.push(format!("the import registers as another job:\n{}\n{}", content(&live), content(&registered)));
    }

    let round_trip = oracle.store(&live).unwrap();
    faults.extend(quiet(oracle, "after a tool's round trip", &program, Last::Job(&last), &round_trip));
    faults
}

fn quiet(oracle: &Oracle, case: &str, program: &DesiredJob, last: Last, live: &Value) -> Vec<String> {
    let decision = local(program, last, live);
    let mut faults: Vec<String> = changes(&decision).iter().map(|it| format!("{case}, with no plan: {it}")).collect();
    if !decision.program_unchanged {
        faults.push(format!("{case}: the program counts as changed"));
    }
    faults.extend(changes(&oracle.refereed(decision, true)).iter().map(|it| format!("{case}, with a plan: {it}")));
    faults
}

/// Less what Nomad leaves to chance: the suffix of a sidecar whose name is taken, and the order of some constraints.
fn without_chance(stored: &Value) -> Value {
    let mut job = content(stored);
    for group in job["TaskGroups"].as_array_mut().unwrap() {
        if let Some(constraints) = group["Constraints"].as_array_mut() {
            constraints.sort_by_key(Value::to_string);
        }
        for task in group["Tasks"].as_array_mut().unwrap() {
            if task["Kind"] == "connect-proxy:taken" {
                task["Name"].take();
            }
        }
    }
    job
}
