//! Every small edit that can be made to a job.

use serde_json::{Value, json};

/// Words that Nomad accepts where it refuses just any text.
const WORDS: [(&str, &[&str]); 17] = [
    ("AccessMode", &["multi-node-reader-only"]),
    ("AddressMode", &["host"]),
    ("ChangeMode", &["noop"]),
    ("DelayFunction", &["fibonacci"]),
    ("GetterMode", &["dir"]),
    ("HealthCheck", &["task_states"]),
    ("Hook", &["poststop"]),
    ("InitialStatus", &["warning"]),
    ("Mode", &["delay", "local", "cni/other"]),
    ("OnUpdate", &["ignore"]),
    ("Operand", &["!="]),
    ("Payload", &["required"]),
    ("Perms", &["0600"]),
    ("PropagationMode", &["host-to-task"]),
    ("Reconcile", &["keep_original"]),
    ("Spec", &["0 4 * * *"]),
    ("TimeZone", &["UTC"]),
];

/// A job's address and its tag are no part of its content, and a stopped job is another question.
const UNTOUCHED: [&str; 5] = ["/ID", "/Namespace", "/Region", "/Stop", "/VersionTag"];

/// One place in a job, and the values to try there until Nomad accepts one.
pub struct Mutant {
    pub pointer: String,
    pub candidates: Vec<Value>,
}

impl Mutant {
    pub fn apply(&self, job: &Value, candidate: &Value) -> Value {
        let mut job = job.clone();
        *job.pointer_mut(&self.pointer).unwrap() = candidate.clone();
        job
    }
}

/// Each leaf is changed and emptied. Each block is left out, each map loses a key, and each list an element or its order.
pub fn mutants(job: &Value) -> Vec<Mutant> {
    let mut found = Vec::new();
    walk(job, "", &mut found);
    found.retain(|mutant| !mutant.pointer.is_empty() && !UNTOUCHED.contains(&mutant.pointer.as_str()));
    found
}

fn walk(value: &Value, pointer: &str, found: &mut Vec<Mutant>) {
    let field = pointer.rsplit('/').next().unwrap();
    let mut add = |candidates: Vec<Value>| found.push(Mutant { pointer: pointer.to_owned(), candidates });
    match value {
        Value::Null => add(vec![json!(1), json!(true), json!("x"), json!(["x"]), json!({ "x": "" })]),
        Value::Bool(flag) => add(vec![json!(!flag)]),
        Value::Number(number) => {
            let number = number.as_f64().unwrap() as i64;
            add(vec![json!(number + 1), json!(number - 1), json!(number + 5_000_000_000)]);
            if number != 0 {
                add(vec![json!(0)]);
            }
        }
        Value::String(text) => {
            let words = WORDS.iter().filter(|(name, _)| *name == field).flat_map(|(_, words)| *words);
            add(words
                .filter(|word| *word != text)
                .map(|word| json!(word))
                .chain([json!(format!("{text}x"))])
                .collect());
            if !text.is_empty() {
                add(vec![json!("")]);
            }
        }
        Value::Array(items) => {
            if let [_, rest @ ..] = items.as_slice() {
                add(vec![json!(rest)]);
            }
            if items.len() > 1 {
                add(vec![items.iter().rev().cloned().collect()]);
            }
            items.iter().enumerate().for_each(|(index, item)| walk(item, &format!("{pointer}/{index}"), found));
        }
        Value::Object(members) => {
            // Nomad drops the connection for a mount with no destination, and for a sidecar with no config.
            if !pointer.contains("/VolumeMounts/") {
                add(vec![members.iter().skip(1).map(|(name, member)| (name, member.clone())).collect()]);
            }
            if field.parse::<usize>().is_err() && !members.get("args").is_some_and(|args| args[0] == "-c") {
                add(vec![Value::Null]);
            }
            for (name, member) in members {
                walk(member, &format!("{pointer}/{}", name.replace('/', "~1")), found);
            }
        }
    }
}
