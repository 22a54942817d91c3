//! A live job as the shortest spec that gives it: no default, and nothing that the server adds.

use serde_json::Value;

use super::{Inexpressible, Spec, from_document};
use crate::{
    job::model::{
        defaults,
        normal::normalize,
        schema::{JOB, Kind, each_block, prune},
        tree::Tree,
    },
    nomad::{DEFAULT_NAMESPACE, Job},
    units::is_zero,
};

/// How deep the blocks of a job nest, down to the `sds` of an ingress gateway's service.
const DEPTH: usize = 10;

/// Blocks that Nomad adds to a job that lacks them, and that mean something when they are empty.
const ADDED_BLOCKS: [&str; 3] = ["Update", "Migrate", "Consul"];

impl Spec {
    /// The spec that registers as the same job. It takes a live job as [`crate::job::diff::importable`] gives it.
    ///
    /// [`Self::to_hcl`] then keeps the order of the groups, tasks and ports. A stopped job gives the spec that starts it.
    pub fn from_job(importable: &Job) -> Result<Self, Inexpressible> {
        Self::read(importable, from_document::Target::TypedData)
    }

    /// The spec with a typed driver in each task whose `config` fits one. It is no change to the job, though it may spell a
    /// value in another way that the driver reads alike.
    pub fn with_typed_drivers(importable: &Job) -> Result<Self, Inexpressible> {
        Self::read(importable, from_document::Target::TypedDrivers)
    }

    /// HCL for the job, also where a driver's `config` holds what no spec can. Nomad must confirm that it is that job.
    pub fn hcl_for(importable: &Job) -> Result<String, Inexpressible> {
        Self::read(importable, from_document::Target::Hcl).map(|spec| spec.to_hcl())
    }

    fn read(importable: &Job, target: from_document::Target) -> Result<Self, Inexpressible> {
        let mut job = Value::Object(importable.0.clone());
        job.unset("Stop");
        let mut job = without_defaults(&job).unwrap_or(job);
        job.unset_if("Namespace", DEFAULT_NAMESPACE);
        job.unset_if("Region", "global");
        from_document::read(job, target)
    }
}

/// Starts from the job's bare blocks, and states each value that Nomad would not arrive at by itself. Outer blocks go
/// first, since inner ones inherit from them. `None` if that gives another job.
fn without_defaults(job: &Value) -> Option<Value> {
    let wanted = form(job);
    let mut short = job.clone();
    each_block(&mut short, JOB, &mut |members, kind| members.retain(|name, _| !may_be_default(kind, name)));
    let mut got = form(&short);
    for depth in 0..DEPTH {
        if restore(&mut short, [job, &wanted, &got], JOB, depth) {
            got = form(&short);
        }
    }
    drop_empty_blocks(&mut short, "");
    for name in ADDED_BLOCKS {
        let mut shorter = short.clone();
        drop_empty_blocks(&mut shorter, name);
        if shorter != short && form(&shorter) == wanted {
            short = shorter;
        }
    }
    (form(&short) == wanted).then_some(short)
}

fn form(job: &Value) -> Value {
    let mut form = job.clone();
    defaults::fill(&mut form, None);
    normalize(&mut form);
    prune(&mut form, JOB);
    form
}

/// The bounds of a scaling policy stay stated, or an edit to the count would move them.
fn may_be_default(block: Kind, name: &str) -> bool {
    let is_scaling = block.member("Policy") != Kind::Unknown;
    let is_scalar = matches!(block.member(name).required(), Kind::Plain | Kind::Duration);
    (is_scalar || name == "Datacenters") && !(is_scaling && matches!(name, "Min" | "Max"))
}

/// Puts back, in the blocks down to `depth`, each field of `job` where `got` differs from `wanted`. Returns whether there
/// was any.
fn restore(short: &mut Value, [job, wanted, got]: [&Value; 3], kind: Kind, depth: usize) -> bool {
    let mut restored = false;
    match (kind.required(), short) {
        (Kind::Block(_), Value::Object(members)) => {
            for (name, value) in job.as_object().into_iter().flatten() {
                let (wanted, got) = (wanted.at(name), got.at(name));
                match (members.get_mut(name), depth.checked_sub(1)) {
                    (Some(member), Some(depth)) => {
                        restored |= restore(member, [value, wanted, got], kind.member(name), depth)
                    }
                    (None, _) if wanted != got => restored |= members.insert(name.clone(), value.clone()).is_none(),
                    _ => {}
                }
            }
        }
        (Kind::List(kind, _), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                restored |=
                    restore(item, [job, wanted, got].map(|it| it.get(index).unwrap_or(&Value::Null)), *kind, depth);
            }
        }
        (Kind::Map(kind), Value::Object(members)) => {
            for (key, member) in members {
                restored |= restore(member, [job, wanted, got].map(|it| it.at(key)), *kind, depth);
            }
        }
        _ => {}
    }
    restored
}

/// Drops the empty blocks that say nothing, and those under the name `also`.
fn drop_empty_blocks(job: &mut Value, also: &str) {
    fn says_nothing(value: &Value, kind: Kind) -> bool {
        let members = value.as_object().filter(|_| matches!(kind, Kind::Block(_)));
        members.is_some_and(|members| members.iter().all(|(name, member)| says_nothing(member, kind.member(name))))
    }
    each_block(job, JOB, &mut |members, kind| {
        members.retain(|name, member| !(says_nothing(member, kind.member(name)) || name == also && is_zero(member)));
    });
}
