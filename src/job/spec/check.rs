//! Holds a program's `spec` against the shape.

use std::{collections::BTreeSet, ptr};

use serde_json::Value;

use super::{
    blocks::{JOB, SCALING, TASK},
    shape::{Block, Kind, MapSyntax},
    typed_driver::typed_drivers,
};
use crate::{
    job::model::strings::is_name,
    property::{Object, Path, Step},
    schema::{Problem, Type, nearest, respell},
    units::GoDuration,
};

/// Pulumi carries every number as a double, which from here on can't tell one integer from the next.
const FIRST_ROUNDED: f64 = (1_u64 << 53) as f64;

/// Checks the spec that stands at `path` among a resource's inputs. Drops the nulls that aren't `unknowns`, and respells
/// a scalar that has another type than the one asked for, such as a number in `env`. No problem quotes a value.
pub fn check(spec: &mut Value, path: Path, unknowns: &BTreeSet<Path>) -> Vec<Problem> {
    let mut walk = Walk { path, unknowns, problems: Vec::new() };
    walk.value(Kind::Block(&JOB), spec);
    walk.problems
}

struct Walk<'a> {
    path: Path,
    unknowns: &'a BTreeSet<Path>,
    problems: Vec<Problem>,
}

impl Walk<'_> {
    fn value(&mut self, kind: Kind, value: &mut Value) {
        match (kind, &mut *value) {
            (_, Value::Null) => {}
            (Kind::Text, _) => self.scalar(&Type::String, value),
            (Kind::Integer(least, most), _) => self.integer(least, most, value),
            (Kind::Flag, _) => self.scalar(&Type::Boolean, value),
            (Kind::Duration, Value::String(text)) if text.parse::<GoDuration>().is_ok() => {}
            (Kind::Duration, _) => self.problem("must be a duration with a unit, such as `90s`, `15m` or `1h30m`"),
            (Kind::List(item), Value::Array(items)) => self.items(items, |walk, it| walk.value(*item, it)),
            (Kind::Repeated(block), Value::Array(items)) => {
                self.items(items, |walk, it| walk.value(Kind::Block(block), it));
            }
            (Kind::List(_) | Kind::Repeated(_), _) => self.problem("must be a list"),
            (Kind::Map(item, syntax), Value::Object(members)) => self.members(members, |walk, key, it| {
                if syntax == MapSyntax::Block {
                    walk.identifier(key);
                }
                walk.value(*item, it);
            }),
            (Kind::Free, Value::Object(members)) => self.members(members, |walk, key, it| {
                walk.identifier(key);
                walk.free(it);
            }),
            (Kind::Block(block), Value::Object(members)) => self.block(block, members),
            (Kind::Labelled(block, _), Value::Object(members)) => self.members(members, |walk, label, it| {
                if ptr::eq(block, &SCALING) && !matches!(label, "cpu" | "mem") {
                    walk.problem("is not a resource that Nomad scales; use `cpu` or `mem`");
                }
                walk.value(Kind::Block(block), it);
            }),
            (Kind::Labelled(..), _) => self.problem("must be an object that has each block under its name"),
            (Kind::Map(..) | Kind::Free | Kind::Block(_), _) => self.problem("must be an object"),
        }
    }

    fn block(&mut self, block: &'static Block, members: &mut Object) {
        self.members(members, |walk, name, value| match block.field(name) {
            Some(field) => walk.value(field.kind, value),
            None => walk.problem(&not_a_field(name, block)),
        });
        for field in block.fields.iter().filter(|field| field.is_required) {
            if members.get(field.name).is_none_or(|value| value == "") {
                self.at(field.name, |walk| walk.problem("is required"));
            }
        }
        if ptr::eq(block, &TASK) {
            self.one_driver(members);
        }
    }

    /// A field that is unknown as a whole may yet turn out to be unset.
    fn one_driver(&mut self, task: &Object) {
        let typed = Vec::from_iter(typed_drivers().map(|field| field.name));
        let mut given =
            typed.iter().chain(&["driver", "config"]).filter(|it| task.get(**it).is_some_and(|it| !it.is_null()));
        if let (Some(first), Some(second)) = (given.next().filter(|name| typed.contains(name)), given.next()) {
            self.problem(&format!(
                "has both `{first}` and `{second}`; give one typed driver, or else `driver` with `config`"
            ));
        } else if task.get("driver").is_none_or(|it| it == "") && !typed.iter().any(|name| task.contains_key(*name)) {
            let reason = format!("is required, unless the task has one of `{}`", typed.join("`, `"));
            self.at("driver", |walk| walk.problem(&reason));
        }
    }

    /// Nomad's parser names no field when a number doesn't fit its type, and cuts an affinity's weight to eight bits.
    fn integer(&mut self, least: i64, most: i64, value: &mut Value) {
        let found = self.problems.len();
        self.scalar(&Type::Integer, value);
        if self.problems.len() == found && value.as_i64().is_some_and(|number| !(least..=most).contains(&number)) {
            self.problem(&match most {
                i64::MAX => format!("must be {least} or more"),
                _ => format!("must be from {least} to {most}"),
            });
        }
    }

    fn free(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => self.items(items, Self::free),
            Value::Object(members) => self.members(members, |walk, _, it| walk.free(it)),
            _ => {}
        }
    }

    fn scalar(&mut self, kind: &Type, value: &mut Value) {
        if value.as_f64().is_some_and(|number| number.abs() >= FIRST_ROUNDED) {
            return self.problem("is too large a number for Pulumi to carry exactly; give it as a string");
        }
        match respell(kind, value) {
            Ok(Some(respelled)) => *value = respelled,
            Ok(None) => {}
            Err(wanted) => self.problem(&format!("must be {wanted}")),
        }
    }

    fn identifier(&mut self, key: &str) {
        if !is_name(key) {
            self.problem(
                "is a key that Nomad's jobspec language doesn't allow in this block; use letters, digits, `_` and `-`, \
                 and start with a letter or `_`",
            );
        }
    }

    /// Marks are kept by position, so a null among the items is refused and not dropped.
    fn items(&mut self, items: &mut [Value], check: impl Fn(&mut Self, &mut Value)) {
        for (index, item) in items.iter_mut().enumerate() {
            self.at(
                index,
                |walk| if walk.is_unset(item) { walk.problem("must not be null") } else { check(walk, item) },
            );
        }
    }

    fn members(&mut self, members: &mut Object, check: impl Fn(&mut Self, &str, &mut Value)) {
        members.retain(|key, member| {
            self.at(key.as_str(), |walk| {
                let is_set = !walk.is_unset(member);
                if is_set {
                    check(walk, key, member);
                }
                is_set
            })
        });
    }

    fn is_unset(&self, value: &Value) -> bool {
        value.is_null() && !self.unknowns.contains(&self.path)
    }

    fn at<T>(&mut self, step: impl Into<Step>, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.path.0.push(step.into());
        let result = visit(self);
        self.path.0.pop();
        result
    }

    fn problem(&mut self, reason: &str) {
        self.problems.push(Problem { path: self.path.clone(), reason: reason.to_owned() });
    }
}

/// The field's name in HCL or in the API is the surest sign of what was meant.
fn not_a_field(name: &str, block: &Block) -> String {
    let names = || block.fields.iter().filter(|field| field.deprecated.is_none()).map(|field| field.name);
    let renamed = block.field_for_hcl(name).or_else(|| block.field_for_api(name));
    match renamed.filter(|_| !name.is_empty()).map(|field| field.name).or_else(|| nearest(name, names())) {
        Some(meant) => format!("is not a known property; did you mean `{meant}`?"),
        None => format!("is not a known property; the known ones are `{}`", Vec::from_iter(names()).join("`, `")),
    }
}
