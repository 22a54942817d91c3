//! Replays rollouts that `tools/record_rollouts.py` recorded on real agents.

use super::*;
use crate::job::Job;
use serde_json::Value;

const RECORDINGS: [(&str, &str); 3] = [
    ("1.11.3", include_str!("../../tests/data/rollouts/1.11.3.jsonl")),
    ("1.9.7", include_str!("../../tests/data/rollouts/1.9.7.jsonl")),
    ("1.6.3", include_str!("../../tests/data/rollouts/1.6.3.jsonl")),
];

struct Recording {
    nomad: &'static str,
    name: String,
    written: Job,
    looks: Vec<Observation>,
}

fn recordings() -> Vec<Recording> {
    let mut all: Vec<Recording> = Vec::new();
    for (nomad, line) in RECORDINGS.iter().flat_map(|(nomad, text)| text.lines().map(move |line| (*nomad, line))) {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if let Some(name) = line["scenario"].as_str() {
            let written = serde_json::from_value(line["written"].clone()).unwrap();
            all.push(Recording { nomad, name: name.to_owned(), written, looks: Vec::new() });
            continue;
        }
        let recording = all.last_mut().unwrap();
        line.as_object_mut().unwrap().entry("job").or_insert(Value::Object(recording.written.0.clone()));
        recording.looks.push(serde_json::from_value(line).unwrap());
    }
    all
}

#[test]
fn dump() {
    for r in recordings() {
        let mut v: Vec<_> = r
            .looks
            .iter()
            .map(|l| match judge(&r.written, l, false) {
                Verdict::Going(p) => format!("[{} {:?} {:?}]", p.line, p.patience, p.source).replace(" None", ""),
                Verdict::Failed(f) => format!(
                    "FAILED {}",
                    if r.nomad == "1.11.3" { f.to_string() } else { format!("{} {:?}", f.summary, f.findings.causes) }
                ),
                Verdict::Healthy(h) => format!("HEALTHY {:?} {:?}", h.deployment.map(|d| d.status), h.note),
                Verdict::Started(_) => "STARTED".into(),
            })
            .collect();
        v.dedup();
        println!("{} {}: {}", r.nomad, r.name, v.join(" "));
    }
}
