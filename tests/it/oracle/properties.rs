//! Random edits, drift and ignore rules from a fixed seed, with each decision written to a real Nomad.

use fastrand::Rng;
use pulumi_resource_nomad::job::diff::{DesiredJob, IgnoreRules, Last, decide};
use pulumi_resource_nomad::property::{Path, Step};
use serde_json::{Value, json};

use super::mutants::{Mutant, mutants};
use super::{CONNECT, Oracle, PERIODIC, SERVICE, changes, job, local};

const ROUNDS: u64 = 40;

#[test]
fn a_write_settles_the_job_and_keeps_what_is_ignored() {
    let oracle = Oracle::plain();
    let mut written = 0;
    for text in [SERVICE, PERIODIC, CONNECT] {
        let original = oracle.agent.parse(&oracle.jobspec(text));
        let mut mutants = mutants(&original);
        mutants.retain(|mutant| !original.pointer(&mutant.pointer).unwrap().is_null());
        written += (0..ROUNDS).filter(|seed| round(oracle, &original, &mutants, *seed).is_some()).count();
    }
    assert!(written > 100, "Nomad accepted only {written} of the merged jobs");
}

#[test]
fn a_proxy_goes_with_its_service_though_its_task_is_ignored() {
    let oracle = Oracle::plain();
    let original = oracle.agent.parse(&oracle.jobspec(CONNECT));
    let (mut unmeshed, mut released) = (original.clone(), original.clone());
    unmeshed["TaskGroups"][0]["Services"] = Value::Null;
    released["TaskGroups"][0]["Tasks"][0]["Config"]["image"] = "api:2".into();
    let [last, program] = [&original, &unmeshed].map(|tree| DesiredJob::from_hcl(job(tree)));

    for path in ["taskGroups.api.tasks", "taskGroups[*].tasks[*]", "taskGroups.api.tasks[*].config"] {
        let (live, rules) = (oracle.store(&released).unwrap(), IgnoreRules::new(&[path]));
        let decision = decide(&program, Last::Job(&last), Some(&job(&live)), &rules);
        let after = oracle.store(&json!(*decision.job)).unwrap();
        let images: Vec<_> =
            after["TaskGroups"][0]["Tasks"].as_array().unwrap().iter().map(|task| &task["Config"]["image"]).collect();
        assert_eq!(images, ["api:2"], "{path}");
        assert_eq!(changes(&decide(&program, Last::Job(&program), Some(&job(&after)), &rules)), [""; 0], "{path}");
    }
}

/// `None` if edits that are each valid make a job that Nomad refuses.
fn round(oracle: &Oracle, original: &Value, mutants: &[Mutant], seed: u64) -> Option<()> {
    let mut rng = Rng::with_seed(seed);
    let last = DesiredJob::from_hcl(job(original));
    let program = DesiredJob::from_json(job(&edited(oracle, original, mutants, &mut rng)));
    let live = oracle.store(&edited(oracle, original, mutants, &mut rng)).unwrap();

    let mut ignored = Vec::new();
    for change in local(&program, Last::Job(&last), &live).changes {
        assert_eq!(change.path.to_string().parse(), Ok(change.path.clone()), "seed {seed}");
        if rng.bool() {
            ignored.push(widened(change.path, &mut rng));
        }
    }
    let rules = IgnoreRules::new(&ignored.iter().map(Path::to_string).collect::<Vec<_>>());
    let case = format!("seed {seed}, ignoring {:?}", ignored.iter().map(Path::to_string).collect::<Vec<_>>());
    assert_eq!(rules.warnings(None), [], "{case}");

    let decision = decide(&program, Last::Job(&last), Some(&job(&live)), &rules);
    let decision = oracle.try_refereed(decision, false).ok()?;
    let is_ignored = |path: &Path| ignored.iter().any(|pattern| covers(pattern, path));
    assert!(!decision.changes.iter().any(|change| is_ignored(&change.path)), "{case}: {:?}", changes(&decision));

    let after = oracle.store(&json!(*decision.job)).ok()?;
    let again = decide(&program, Last::Job(&program), Some(&job(&after)), &rules);
    assert_eq!(changes(&again), [""; 0], "{case}");
    assert_eq!(changes(&oracle.refereed(again, false)), [""; 0], "{case}");

    // What the write really did is what was announced, so it touched nothing that is ignored.
    let (was, is) = (DesiredJob::from_json(job(&live)), DesiredJob::from_json(job(&after)));
    let done = local(&is, Last::Job(&was), &live);
    let announced = |path: &Path| decision.changes.iter().any(|it| covers(&it.path, path) || covers(path, &it.path));
    // Ignored or not, a proxy follows its service, a group's Consul namespace the job's, and a job's stagger goes
    // when its `max_parallel` is 0.
    let follows = |path: &Path| {
        ["connect-proxy-", "consul.namespace", "update.stagger"].iter().any(|part| path.to_string().contains(part))
    };
    // A check with no name of its own is named after its service.
    let is_renamed = decision.changes.iter().any(|change| change.path.to_string().ends_with("services[0].name"));
    let follows =
        |path: &Path| follows(path) || (is_renamed && path.to_string().ends_with("services[0].checks[0].name"));
    assert!(
        done.changes.iter().all(|change| announced(&change.path) || follows(&change.path)),
        "{case}: {:?}",
        changes(&done)
    );
    Some(())
}

/// The job with up to four edits that Nomad accepts.
fn edited(oracle: &Oracle, original: &Value, mutants: &[Mutant], rng: &mut Rng) -> Value {
    (0..4).fold(original.clone(), |job, _| {
        let mutant = rng.choice(mutants).unwrap();
        let next = job.pointer(&mutant.pointer).map(|_| mutant.apply(&job, &mutant.candidates[0]));
        next.filter(|next| oracle.store(next).is_ok()).unwrap_or(job)
    })
}

/// Sometimes the parent of a path, and sometimes with `*` for its group.
fn widened(mut path: Path, rng: &mut Rng) -> Path {
    if path.0.len() > 1 && rng.u8(..3) == 0 {
        path.0.pop();
    }
    if path.0.len() > 2 && path.0[0] == "taskGroups".into() && rng.bool() {
        path.0[1] = Step::Any;
    }
    path
}

fn covers(pattern: &Path, path: &Path) -> bool {
    pattern.0.len() <= path.0.len() && pattern.0.iter().zip(&path.0).all(|(a, b)| *a == Step::Any || a == b)
}
